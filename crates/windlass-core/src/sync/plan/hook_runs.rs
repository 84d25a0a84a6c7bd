//! Follows the hooks of an operation: their progress, their termination and their deletion.

use windlass_api::{OperationPhase, ResultCode, SyncPhase};

use super::{OperationResult, Planner};
use crate::sync::hooks;
use crate::sync::tasks::{Task, Work};

impl<'a> Planner<'a> {
    pub(super) fn observe_hooks(&mut self, tasks: &[Task<'a>]) {
        for task in tasks {
            let Work::Hook { run, .. } = &task.work else { continue };
            let ours = task.item.zip(task.live()).filter(|(_, live)| live.run.as_ref() == Some(run));
            if ours.is_some() && self.results.get(&task.subject).is_none() {
                // It was created just before a restart, which came before its result was stored.
                self.results.set(&task.subject, ResultCode::Synced, OperationPhase::Running, "created".into(), &[]);
            }
            if self.results.is_running(&task.subject) {
                let (progress, message) = match task.live().map(|live| (live.is_deleting, hooks::progress(live))) {
                    None | Some((true, (OperationPhase::Running, _))) => {
                        (OperationPhase::Failed, "it was deleted before it finished".into())
                    }
                    Some((_, progress)) => progress,
                };
                self.results.advance(&task.subject, progress, message);
            }
            if !self.results.is_running(&task.subject) {
                self.step.housekeeping.extend(ours.and_then(|(item, live)| hooks::release(item, live)));
            }
        }
    }

    pub(super) fn terminate(&mut self, tasks: &[Task<'a>]) {
        for task in tasks.iter().filter(|task| matches!(task.work, Work::Hook { .. })) {
            if let (true, Some((item, live))) = (self.results.is_running(&task.subject), task.item.zip(task.live())) {
                self.step
                    .housekeeping
                    .extend(hooks::delete(&self.guard, item, live).into_iter().chain(hooks::release(item, live)));
                self.results.advance(&task.subject, OperationPhase::Failed, "terminated".into());
            }
        }
        self.step.result = Some(OperationResult::terminated());
    }

    /// The outcome of the whole operation counts, so that a hook may serve later ones. A SyncFail hook also has its own.
    pub(super) fn apply_delete_policies(&mut self, tasks: &[Task<'a>], has_succeeded: bool) {
        for task in tasks {
            let (Work::Hook { hook, run, .. }, Some((item, live))) = (&task.work, task.item.zip(task.live())) else {
                continue;
            };
            let own = self.results.get(&task.subject).and_then(|result| result.hook_phase);
            let counts_as_success =
                has_succeeded || (task.subject.phase == SyncPhase::SyncFail && own == Some(OperationPhase::Succeeded));
            if live.run.as_ref() == Some(run)
                && ((hook.deletes_on_success && counts_as_success) || (hook.deletes_on_failure && !has_succeeded))
            {
                self.step.housekeeping.extend(hooks::delete(&self.guard, item, live));
            }
        }
    }
}
