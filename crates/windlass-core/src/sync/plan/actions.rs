//! Turns tasks into the actions that carry them out.

use windlass_api::names::annotation;

use super::Planner;
use crate::diff::Method;
use crate::sync::action::{Action, Apply, Force, Verb};
use crate::sync::guard::Route;
use crate::sync::hooks;
use crate::sync::tasks::{Task, Work};

impl<'a> Planner<'a> {
    pub(super) fn batches(&self, tasks: &[&Task<'a>]) -> Vec<Vec<Action>> {
        let batch = |tasks: &[&Task<'a>]| tasks.iter().filter_map(|task| self.action(task)).collect();
        tasks.chunk_by(|a, b| a.tier() == b.tier()).map(batch).collect()
    }

    /// None for a prune that the guard refuses.
    pub(super) fn action(&self, task: &Task<'a>) -> Option<Action> {
        let options = self.options(task);
        let action = |verb| Some(Action { subject: task.subject.clone(), verb });
        let (declared, run) = match &task.work {
            Work::Namespace(object) => return action(Verb::ApplyNamespace(object.clone())),
            Work::Prune(item, _) => return action(Verb::Prune(self.guard.check(item, Route::Prune).ok()?)),
            Work::Resource(declared) => (*declared, None),
            Work::Hook { declared, run, .. } => (*declared, Some(run.clone())),
        };
        let method = options.method(self.snapshot.application.metadata.annotation(annotation::MIGRATION_MANAGER));
        action(Verb::Apply(Apply {
            declared: declared.clone(),
            force: self.force(task, &method).unwrap_or(Force::Never),
            method,
            validates: options.validates(),
            respects_ignored: options.respects_ignored(),
            run,
            hook_digest: None,
            is_cleaned_up: hooks::is_cleaned_up(declared),
        }))
    }

    fn force(&self, task: &Task<'a>, method: &Method) -> Option<Force> {
        // Nobody has looked at an automatic rollback, so it deletes nothing, not even to create it anew.
        if !self.may_recreate {
            return None;
        }
        let (item, asks_itself) = (task.item?, self.options(task).forces());
        // Only a dry run or a plan gets here with the earlier hook still in place.
        if let Work::Hook { hook, .. } = task.work
            && let Some(permit) = hooks::replacement(&self.guard, hook, item)
        {
            return Some(Force::Always(permit));
        }
        let permit = |route| self.guard.check(item, route).ok();
        match method {
            // A binding's role cannot change. Argo CD applies bindings with `kubectl auth reconcile`, which recreates them.
            Method::ClientSide | Method::ServerSide { .. } if item.changes_role() => {
                permit(Route::Force).map(Force::OnImmutableField)
            }
            _ if !asks_itself && !self.sync.is_forced() => None,
            Method::Replace => permit(if asks_itself { Route::Rerun } else { Route::Force }).map(Force::Always),
            Method::ClientSide => permit(Route::Force).map(Force::OnImmutableField),
            // kubectl, and so Argo CD, recreates an object only in a client-side apply:
            // https://github.com/kubernetes/kubectl/blob/v0.34.0/pkg/cmd/apply/patcher.go
            Method::ServerSide { .. } => None,
        }
    }
}
