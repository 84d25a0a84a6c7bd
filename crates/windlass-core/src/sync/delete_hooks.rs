//! The PreDelete or the PostDelete hooks of an Application that is being deleted.

use std::sync::Arc;

use sha2::{Digest, Sha256};
use windlass_api::{Application, HookType, OperationPhase, SyncPhase};

use super::action::{Action, Apply, Force, Verb};
use super::deletion::{Next, in_turn, waiting};
use super::guard::{DeletionGuard, Permit, Route};
use super::hooks;
use super::plan::Pending;
use super::tasks::{Task, Work, hooks_of};
use crate::approval::Hold;
use crate::desired::Declared;
use crate::item::{Item, Observed};
use crate::object::ObjectKey;
use crate::options::SyncOptions;

/// Enough to notice a change, and too little to tell what a Secret among the hooks holds.
const DIGEST_BYTES: usize = 2;

pub(super) struct DeleteHooks<'a> {
    application: &'a Application,
    guard: &'a DeletionGuard<'a>,
    tasks: Vec<Task<'a>>,
    /// Of all their manifests, since the fix for a Job may be in its script or its Role.
    digest: String,
    /// Whether one has failed, and the manifests have changed since it started.
    is_fixed: bool,
}

/// How a hook that has started runs again after a fix.
enum Rerun {
    InPlace,
    Anew(Permit),
}

/// The object of a hook, if this deletion has made it.
fn started<'a>(task: &Task<'a>) -> Option<(&'a Item, &'a Observed)> {
    let Work::Hook { run, .. } = &task.work else { return None };
    task.item.zip(task.live()).filter(|(_, live)| live.run.as_ref() == Some(run))
}

fn has_failed(live: &Observed) -> bool {
    hooks::progress(live).0 == OperationPhase::Failed
}

/// The namespaces among the Application's objects that are gone or going. Nothing will create them again, so a hook in
/// one would be waited for forever.
fn lost_namespaces(items: &[Item]) -> Vec<&str> {
    let is_lost = |item: &&Item| {
        item.is_resource() && item.refusal.is_none() && item.live.as_ref().is_none_or(|live| live.is_deleting)
    };
    items.iter().filter(is_lost).filter_map(Item::as_namespace).collect()
}

impl<'a> DeleteHooks<'a> {
    pub fn new(
        application: &'a Application,
        guard: &'a DeletionGuard<'a>,
        items: &'a [Item],
        hook_type: HookType,
    ) -> Self {
        let mut tasks = hooks_of(items, hook_type, SyncPhase::Sync, &application.metadata.uid);
        tasks.sort_by_key(|task| (task.wave, task.rank()));
        let manifests = tasks.iter().filter_map(Task::declared).map(|declared| declared.manifest.json());
        let digest =
            hex::encode(manifests.fold(Sha256::new(), Digest::chain_update).finalize().split_at(DIGEST_BYTES).0);
        let is_fixed = tasks
            .iter()
            .filter_map(started)
            .any(|(_, live)| has_failed(live) && live.hook_digest.as_deref() != Some(&digest));
        Self { application, guard, tasks, digest, is_fixed }
    }

    pub fn that_can_run(mut self, items: &[Item]) -> Self {
        let lost = lost_namespaces(items);
        self.tasks.retain(|task| !lost.contains(&task.subject.key.namespace.as_str()));
        self
    }

    /// Those that [`Self::that_can_run`] leaves out.
    pub fn that_cannot_run(&self, items: &[Item]) -> Vec<ObjectKey> {
        let (lost, keys) = (lost_namespaces(items), self.tasks.iter().map(|task| &task.subject.key));
        keys.filter(|key| lost.contains(&key.namespace.as_str())).cloned().collect()
    }

    pub fn run_in(&self, namespace: &str) -> bool {
        self.tasks.iter().any(|task| task.subject.key.namespace == namespace)
    }

    pub fn has_started(&self, key: &ObjectKey) -> bool {
        self.tasks.iter().any(|task| task.subject.key == *key && started(task).is_some())
    }

    /// The starts that are still to come.
    pub fn pending(&self) -> Vec<Pending> {
        let start = |task: &Task<'a>| {
            let Work::Hook { declared, run, .. } = &task.work else { return None };
            let force = match started(task) {
                None => self.replacement(task),
                Some((item, live)) => match self.rerun(item, live)? {
                    Rerun::InPlace => Force::Never,
                    Rerun::Anew(permit) => Force::Always(permit),
                },
            };
            Some(Pending::from(self.start(task, declared, run, force)))
        };
        self.tasks.iter().filter_map(start).collect()
    }

    /// What has run to its end with success does not run twice. What has no health, such as a script, is brought up to date.
    fn rerun(&self, item: &Item, live: &Observed) -> Option<Rerun> {
        match () {
            () if !self.is_fixed || live.is_deleting || live.hook_digest.as_deref() == Some(&self.digest) => None,
            () if has_failed(live) => self.guard.check(item, Route::Rerun).ok().map(Rerun::Anew),
            () => live.health.is_none().then_some(Rerun::InPlace),
        }
    }

    fn replacement(&self, task: &Task<'a>) -> Force {
        let earlier = task.item.zip(task.declared().and_then(|declared| declared.directives.hook()));
        earlier.and_then(|(item, hook)| hooks::replacement(self.guard, hook, item)).map_or(Force::Never, Force::Always)
    }

    fn start(&self, task: &Task<'a>, declared: &Arc<Declared>, run: &str, force: Force) -> Action {
        let options =
            SyncOptions::of_application(self.application.spec.sync_options()).with(&declared.directives.sync_options);
        let apply = Apply {
            declared: declared.clone(),
            method: options.method(None),
            force,
            validates: options.validates(),
            respects_ignored: false,
            run: Some(run.to_owned()),
            hook_digest: Some(self.digest.clone()),
            is_cleaned_up: hooks::is_cleaned_up(declared),
        };
        Action { subject: task.subject.clone(), verb: Verb::Apply(apply) }
    }

    /// None once they have all succeeded.
    pub fn run(&self, hold: Option<&Hold>) -> Option<Next> {
        for wave in self.tasks.chunk_by(|a, b| a.wave == b.wave) {
            let (mut actions, mut waits) = (Vec::new(), Vec::new());
            for task in wave {
                if let Err(cause) = self.advance(task, &mut actions, &mut waits) {
                    return Some(Next::Blocked(cause));
                }
            }
            if let Some(hold) = hold.filter(|_| actions.iter().any(Action::is_guarded)) {
                return Some(Next::Wait(hold.message(self.application)));
            }
            if let Some(next) = in_turn(actions).or_else(|| waiting(waits)) {
                return Some(next);
            }
        }
        None
    }

    /// Adds what one hook needs next. An error says why the deletion cannot go on.
    fn advance(&self, task: &Task<'a>, actions: &mut Vec<Action>, waits: &mut Vec<String>) -> Result<(), String> {
        let Work::Hook { declared, hook, run, refusal } = &task.work else { return Ok(()) };
        let (guard, subject, key) = (self.guard, &task.subject, &task.subject.key);
        if let Some(refusal) = refusal {
            return Err(format!("the hook {key} cannot run: {refusal}"));
        }
        let Some((item, live)) = started(task) else {
            match task.item.zip(task.live()).filter(|(item, _)| hooks::is_in_the_way(guard, hook, item)) {
                Some((item, live)) => {
                    actions.extend(
                        hooks::release(item, live).into_iter().chain(hooks::make_way(guard, hook, item, subject)),
                    );
                    waits.push(format!("the earlier hook {key} to be deleted"));
                }
                None => actions.push(self.start(task, declared, run, self.replacement(task))),
            }
            return Ok(());
        };
        match (self.rerun(item, live), hooks::progress(live)) {
            (Some(Rerun::InPlace), _) => actions.push(self.start(task, declared, run, Force::Never)),
            (Some(Rerun::Anew(permit)), _) => {
                actions.extend(hooks::release(item, live));
                actions.push(Action { subject: subject.clone(), verb: Verb::DeleteHook { permit, is_replaced: true } });
            }
            (None, (OperationPhase::Succeeded, _)) => {}
            // Deleting a hook that hangs or has failed is how it is run again.
            _ if live.is_deleting => {
                actions.extend(hooks::release(item, live));
                waits.push(format!("the hook {key} to be deleted"));
            }
            (None, (OperationPhase::Running, _)) => waits.push(format!("the hook {key} to finish")),
            (None, (_, cause)) => {
                return Err(format!(
                    "the hook {key} failed: {cause}; to run it again, fix it in the source or delete it"
                ));
            }
        }
        Ok(())
    }

    /// The hooks have succeeded by now, or their finalizer would still be there.
    pub fn clean_up(&self) -> Option<Next> {
        let mut actions = Vec::new();
        for task in &self.tasks {
            if let (Work::Hook { hook, .. }, Some((item, live))) = (&task.work, started(task)) {
                actions.extend(hooks::release(item, live));
                actions.extend(hooks::delete(self.guard, item, live).filter(|_| hook.deletes_on_success));
            }
        }
        in_turn(actions)
    }
}
