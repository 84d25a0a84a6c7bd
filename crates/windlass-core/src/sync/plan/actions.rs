//! Turns tasks into the actions that carry them out.

use windlass_api::names::annotation;

use super::Planner;
use crate::diff::Method;
use crate::options::SyncOptions;
use crate::sync::action::{Action, Apply, Force, Verb};
use crate::sync::hooks;
use crate::sync::tasks::{Task, Work};

impl<'a> Planner<'a> {
    pub(super) fn batches(&self, tasks: &[&Task<'a>]) -> Vec<Vec<Action>> {
        let batch = |tasks: &[&Task<'a>]| tasks.iter().map(|task| self.action(task)).collect();
        tasks.chunk_by(|a, b| a.rank() == b.rank()).map(batch).collect()
    }

    pub(super) fn action(&self, task: &Task<'a>) -> Action {
        let options = self.options(task);
        let (declared, run) = match &task.work {
            Work::Namespace(object) => {
                return Action { subject: task.subject.clone(), verb: Verb::ApplyNamespace(object.clone()) };
            }
            Work::Prune(_, live) => {
                let verb = Verb::Prune { uid: live.uid.clone(), propagation: options.propagation() };
                return Action { subject: task.subject.clone(), verb };
            }
            Work::Resource(declared) => (*declared, None),
            Work::Hook { declared, run, .. } => (*declared, Some(run.clone())),
        };
        let method = options.method(self.situation.application.metadata.annotation(annotation::MIGRATION_MANAGER));
        let is_replaced_hook = matches!((&task.work, task.live()), (Work::Hook { hook, .. }, Some(live)) if hooks::is_in_the_way(hook, live));
        let force = match () {
            // Only a dry run or an outline gets here with the earlier hook still in place.
            () if is_replaced_hook => Force::Always,
            // Deleting one of these would delete everything in it.
            () if task.subject.key.is_namespace() || task.subject.key.is_crd() => Force::Never,
            // An Application's Force=true is no reason to recreate all that it has, volumes included.
            () if method == Method::Replace
                && (self.sync.is_forced()
                    || SyncOptions::default().with(&declared.directives.sync_options).forces()) =>
            {
                Force::Always
            }
            () if options.forces() || self.sync.is_forced() => Force::OnImmutableField,
            () => Force::Never,
        };
        let apply = Apply {
            declared: declared.clone(),
            method,
            force,
            validates: options.validates(),
            respects_ignored: options.respects_ignored(),
            run,
        };
        Action { subject: task.subject.clone(), verb: Verb::Apply(apply) }
    }
}
