//! The next step of a sync.

mod actions;
mod dry_run;
mod hook_runs;

use jiff::Timestamp;
use windlass_api::{
    Application, HealthCode, OperationPhase, OperationState, ResultCode, SyncCode, SyncOperation, SyncPhase,
};

use super::action::Action;
use super::guard::{DeletionGuard, Route};
use super::results::{Results, listed};
use super::tasks::{self, Stage, Task, Work};
use super::{hooks, lifecycle};
use crate::approval::{Hold, Scope};
use crate::item::{Item, Ownership};
use crate::moves::Clearance;
use crate::options::SyncOptions;
use crate::project::{Bounds, windows};
use crate::record::EndReason;
use crate::release::Kind;

pub struct SyncSnapshot<'a> {
    pub application: &'a Application,
    pub bounds: Bounds<'a>,
    /// The Application's objects, as the operation's own revision declares them.
    pub items: &'a [Item],
    /// Whether the destination namespace exists.
    pub has_namespace: bool,
    pub now: Timestamp,
}

/// What the guardrails do not allow yet.
#[derive(Debug, Default)]
pub struct Guardrails {
    pub hold: Option<Hold>,
    pub clearance: Clearance,
    /// Why a policy denies the rest of the operation.
    pub denial: Option<String>,
    /// When the delay after the last wave ends.
    pub next_wave_at: Option<Timestamp>,
}

/// An action that is still to come.
#[derive(Clone, Debug)]
pub struct Pending {
    pub action: Action,
    /// Whether it may delete an object with a confirm option.
    pub is_guarded: bool,
}

impl From<Action> for Pending {
    fn from(action: Action) -> Self {
        Self { is_guarded: action.is_guarded(), action }
    }
}

/// What an operation waits for. Its message gives the details.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Its objects and hooks, or the delay between waves.
    Progress,
    Approval,
    /// Applications that may declare what it would prune.
    OtherApplications,
    SyncWindow,
}

#[derive(Debug, Default)]
pub struct Step {
    /// Tidies up hooks, one action after the other. It comes first, and a failure here changes no result.
    pub housekeeping: Vec<Action>,
    /// Each batch runs after the one before; the actions of a batch run concurrently.
    pub batches: Vec<Vec<Action>>,
    /// How the operation ends, once the housekeeping is done.
    pub result: Option<OperationResult>,
    pub wait: Option<Wait>,
    pub wake_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OperationResult {
    pub phase: OperationPhase,
    pub message: String,
    /// An operation that ends for such a reason is not retried.
    pub reason: Option<EndReason>,
}

impl OperationResult {
    pub fn error(message: impl ToString) -> Self {
        Self { phase: OperationPhase::Error, message: message.to_string(), reason: None }
    }

    fn denied(denial: &str) -> Self {
        Self { reason: Some(EndReason::Denied), ..Self::failed(format!("denied by policy: {denial}")) }
    }

    pub fn terminated() -> Self {
        Self::failed("Operation terminated".into())
    }

    pub fn failed(message: String) -> Self {
        Self { phase: OperationPhase::Failed, message, reason: None }
    }
}

/// Every action that the operation has yet to take, in order, if nothing goes wrong, and then its SyncFail hooks.
pub fn pending_actions(state: &OperationState, snapshot: &SyncSnapshot<'_>) -> Vec<Pending> {
    let (sync, mut state, guardrails) =
        (lifecycle::request(snapshot.application, state), state.clone(), Guardrails::default());
    let tasks = tasks::list(snapshot, &sync, &lifecycle::attempt(&state));
    let mut planner = Planner::new(snapshot, &sync, &guardrails, &mut state);
    planner.observe_hooks(&tasks);
    let mut pending = Vec::new();
    for task in &tasks {
        if planner.is_pending(task) && !planner.skip_prune(task) {
            pending.extend(planner.action(task).map(Pending::from));
        }
    }
    pending
}

/// Updates `state` with what the items show, and returns what to do next.
pub fn plan(state: &mut OperationState, snapshot: &SyncSnapshot<'_>, guardrails: &Guardrails) -> Step {
    let sync = lifecycle::request(snapshot.application, state);
    let tasks = tasks::list(snapshot, &sync, &lifecycle::attempt(state));
    let is_terminating = state.phase == OperationPhase::Terminating;
    let closed =
        windows::check(snapshot.bounds, snapshot.application, !state.operation.initiated_by.automated, snapshot.now)
            .err();
    let mut planner = Planner::new(snapshot, &sync, guardrails, state);
    planner.observe_hooks(&tasks);
    match closed {
        _ if is_terminating => planner.terminate(&tasks),
        _ if let Some(denial) = &guardrails.denial => planner.step.result = Some(OperationResult::denied(denial)),
        Some(invalid @ windows::Closed::Invalid { .. }) => planner.step.result = Some(OperationResult::error(invalid)),
        Some(closed) if !sync.dry_run => {
            planner.wait(Wait::SyncWindow, format!("blocked by a sync window: {closed}"));
            planner.step.wake_at = Some(windows::next_check(snapshot.now));
        }
        _ => planner.proceed(&tasks),
    }
    let Planner { step, message, .. } = planner;
    if let Some(message) = message {
        state.message = message;
    }
    step
}

struct Planner<'a> {
    snapshot: &'a SyncSnapshot<'a>,
    sync: &'a SyncOperation,
    guard: DeletionGuard<'a>,
    results: Results<'a>,
    guardrails: &'a Guardrails,
    may_recreate: bool,
    step: Step,
    message: Option<String>,
}

impl<'a> Planner<'a> {
    fn new(
        snapshot: &'a SyncSnapshot<'a>,
        sync: &'a SyncOperation,
        guardrails: &'a Guardrails,
        state: &'a mut OperationState,
    ) -> Self {
        let guard = DeletionGuard::bound(snapshot.items, &sync.sync_options, super::Shown::of(&state.operation));
        let may_recreate = Kind::of(&state.operation) != Kind::AutomaticRollback;
        Self {
            snapshot,
            sync,
            guard,
            results: Results::of(state),
            guardrails,
            may_recreate,
            step: Step::default(),
            message: None,
        }
    }

    fn wait(&mut self, wait: Wait, message: String) {
        (self.step.wait, self.message) = (Some(wait), Some(message));
    }

    /// Whether it is a prune that waits for other Applications. The rest of the sync goes on without it, unless an
    /// approval holds its wave anyway.
    fn is_deferred(&self, task: &Task<'a>) -> bool {
        let Work::Prune(item, _) = task.work else { return false };
        let is_held = self.guardrails.hold.is_some();
        matches!(self.guardrails.clearance, Clearance::Waiting(_))
            && self.sync.prune
            && self.guard.check(item, Route::Prune).is_ok_and(|permit| !(is_held && permit.needs_approval()))
    }

    fn is_guarded(&self, task: &Task<'a>) -> bool {
        self.action(task).is_some_and(|action| action.is_guarded())
    }

    fn options(&self, task: &Task<'a>) -> SyncOptions<'a> {
        let own = task.declared().map(|declared| &declared.directives).or(task.live().map(|live| &live.directives));
        SyncOptions::of_application(&self.sync.sync_options)
            .with(own.map_or(&[], |directives| &directives.sync_options))
    }

    fn is_pending(&self, task: &Task<'a>) -> bool {
        let is_left_out = matches!(task.work, Work::Resource(_))
            && self.options(task).applies_out_of_sync_only()
            && task.item.is_some_and(|item| item.sync_code() == SyncCode::Synced);
        !is_left_out && self.results.get(&task.subject).is_none()
    }

    fn proceed(&mut self, tasks: &[Task<'a>]) {
        let (on_failure, regular): (Vec<&Task<'a>>, Vec<&Task<'a>>) =
            tasks.iter().partition(|task| task.subject.phase == SyncPhase::SyncFail);
        let has_started = tasks.iter().any(|task| self.results.get(&task.subject).is_some());
        let objections: Vec<_> = tasks
            .iter()
            .filter(|task| self.is_pending(task))
            .filter_map(|task| Some((task, self.objection(task)?)))
            .collect();
        for (task, objection) in objections {
            self.results.fail(&task.subject, objection);
        }
        if let (Some(failures), false) = (self.results.failures(), has_started) {
            self.step.result = Some(OperationResult::failed(format!("nothing was synced: {failures}")));
            return;
        }
        if matches!(self.guardrails.clearance, Clearance::CatchingUp(_)) {
            let pruned = regular
                .iter()
                .filter(|task| matches!(task.work, Work::Prune(..)))
                .map(|task| task.subject.key.to_string());
            self.message = Some(format!("checking whether another Application declares {}", listed(pruned)));
            return;
        }
        if self.sync.dry_run {
            return self.dry_run(&regular);
        }
        if !self.run(&regular, true) {
            return;
        }
        let failures = self.results.failures();
        if failures.is_some() && !self.run(&on_failure, false) {
            return;
        }
        self.apply_delete_policies(tasks, failures.is_none());
        self.step.result = Some(self.result());
    }

    fn result(&self) -> OperationResult {
        let message =
            if self.sync.dry_run { "successfully synced (dry run)" } else { "successfully synced (all tasks run)" };
        self.results.failures().map_or(
            OperationResult { phase: OperationPhase::Succeeded, message: message.into(), reason: None },
            OperationResult::failed,
        )
    }

    /// Why a task cannot be carried out, where that is known beforehand.
    fn objection(&self, task: &Task<'a>) -> Option<String> {
        let refusal = match &task.work {
            Work::Namespace(_) => {
                return self
                    .snapshot
                    .bounds
                    .check_object(&task.subject.key, false)
                    .err()
                    .map(|refusal| refusal.to_string());
            }
            Work::Prune(..) => return None,
            Work::Resource(_) => task.item.and_then(|item| item.refusal.as_deref()),
            Work::Hook { refusal, .. } => *refusal,
        };
        let (declared, options) = (task.declared()?, self.options(task));
        let cause = match (refusal, task.live().map(|live| &live.ownership)) {
            (Some(refusal), _) => refusal.to_owned(),
            _ if !declared.is_served && !declared.has_declared_kind && !options.tolerates_missing_kind() => format!(
                "the cluster does not serve this kind in version {}; check apiVersion and kind, or install its CRD first",
                declared.version
            ),
            (_, Some(Ownership::Other(owner))) if options.fails_on_shared() => {
                format!("it belongs to the Application {}, and FailOnSharedResource is set", owner.replace('_', "/"))
            }
            _ => return None,
        };
        Some(format!("{} ({}): {cause}", task.subject.key, declared.manifest.origin))
    }

    /// Takes `tasks` one stage further, and says whether they are through.
    fn run(&mut self, tasks: &[&Task<'a>], stops_on_failure: bool) -> bool {
        loop {
            let (deferred, pending): (Vec<&Task<'a>>, Vec<&Task<'a>>) =
                tasks.iter().copied().filter(|task| self.is_pending(task)).partition(|task| self.is_deferred(task));
            let next = pending.first().map(|task| task.stage());
            let mut waits = Vec::new();
            if let Some(moment) = self.guardrails.next_wave_at.filter(|moment| self.snapshot.now < *moment)
                && tasks.iter().any(|task| Some(task.stage()) < next && self.results.get(&task.subject).is_some())
            {
                self.step.wake_at = Some(moment);
                self.wait(Wait::Progress, "waiting for the delay between waves to pass".into());
                return false;
            }
            // The last wave's objects are not waited for: their health is reported apart from the sync.
            for task in tasks.iter().filter(|task| next.is_some_and(|next| task.stage() < next)) {
                waits.extend(self.await_object(task));
            }
            let next = next
                .filter(|next| !stops_on_failure || self.results.failures().is_none() || self.is_resumed(tasks, *next));
            if next.is_none() {
                waits.clear();
            }
            let running_hooks =
                tasks.iter().filter(|task| task.subject.hook_type.is_some() && self.results.is_running(&task.subject));
            let earlier_hooks = running_hooks.filter(|task| next.is_none_or(|next| task.stage() < next));
            waits.extend(earlier_hooks.map(|task| format!("the hook {} to finish", task.subject.key)));
            if !waits.is_empty() {
                self.wait(Wait::Progress, format!("waiting for {}", listed(waits.into_iter())));
                return false;
            }
            let Some(next) = next else { return !self.awaits_others(deferred.first().copied()) };
            if self.start(&pending.into_iter().filter(|task| task.stage() == next).collect::<Vec<_>>()) {
                return false;
            }
        }
    }

    /// Whether the only failures are writes of this stage, which was cut short. A wave is written to its end all the same,
    /// since the fix for a webhook that fails may be later in it.
    fn is_resumed(&self, tasks: &[&Task<'a>], stage: Stage) -> bool {
        let is_failed_write = |task: &&&Task<'a>| {
            task.stage() == stage
                && matches!(task.work, Work::Resource(_))
                && self.results.get(&task.subject).is_some_and(|result| result.status == Some(ResultCode::SyncFailed))
                && self.objection(task).is_none()
        };
        !self.results.has_reached(SyncPhase::SyncFail)
            && tasks.iter().filter(is_failed_write).count() == self.results.failed().count()
    }

    /// Whether a deferred prune keeps the operation from finishing, once all else is done.
    fn awaits_others(&mut self, deferred: Option<&Task<'a>>) -> bool {
        let (Some(task), Clearance::Waiting(blocker), None) =
            (deferred, &self.guardrails.clearance, self.results.failures())
        else {
            return false;
        };
        let message = format!("waiting for another Application before {} is pruned: {blocker}", task.subject.key);
        self.wait(Wait::OtherApplications, message);
        true
    }

    /// What an object of an earlier stage is still waited for.
    fn await_object(&mut self, task: &Task<'a>) -> Option<String> {
        let key = &task.subject.key;
        match (&task.work, task.live()) {
            (Work::Prune(_, live), _) => {
                let is_pruned =
                    self.results.get(&task.subject).is_some_and(|result| result.status == Some(ResultCode::Pruned));
                (is_pruned && live.is_deleting).then(|| format!("{key} to be deleted"))
            }
            (Work::Resource(_), Some(live))
                if self.results.is_running(&task.subject)
                    && let Some(moment) = live.settling_until(self.snapshot.now) =>
            {
                self.step.wake_at = self.step.wake_at.max(Some(moment));
                Some(format!("{key} to report on its change"))
            }
            (Work::Resource(_), live) if self.results.is_running(&task.subject) => {
                let (progress, message) = match live.map(|live| live.health.as_ref()) {
                    None => (OperationPhase::Failed, "it was deleted during the sync".to_owned()),
                    Some(None) => (OperationPhase::Succeeded, String::new()),
                    Some(Some(health)) if health.status == HealthCode::Healthy => {
                        (OperationPhase::Succeeded, String::new())
                    }
                    Some(Some(health)) if health.status == HealthCode::Degraded => {
                        (OperationPhase::Failed, health.message.clone())
                    }
                    Some(Some(_)) => return Some(format!("{key} to become healthy")),
                };
                self.results.advance(&task.subject, progress, message);
                None
            }
            _ => None,
        }
    }

    /// Starts the tasks of one stage, and says whether there is anything to do or to wait for.
    fn start(&mut self, stage: &[&Task<'a>]) -> bool {
        let stage: Vec<&Task<'a>> = stage.iter().copied().filter(|task| !self.skip_prune(task)).collect();
        let holds = |hold: &&Hold| stage.iter().any(|task| hold.scope == Scope::Everything || self.is_guarded(task));
        if let Some(hold) = self.guardrails.hold.as_ref().filter(holds) {
            self.wait(Wait::Approval, hold.message(self.snapshot.application));
            return true;
        }
        let mut leftovers = Vec::new();
        let mut deletions = Vec::new();
        for task in &stage {
            if let (Work::Hook { hook, .. }, Some((item, live))) = (&task.work, task.item.zip(task.live()))
                && hooks::is_in_the_way(&self.guard, hook, item)
            {
                leftovers.push(format!("the earlier hook {} to be deleted", item.key));
                self.step.housekeeping.extend(hooks::release(item, live));
                deletions.extend(hooks::make_way(&self.guard, hook, item, &task.subject));
            }
        }
        if leftovers.is_empty() {
            self.step.batches = self.batches(&stage);
            self.message = self.progress(&stage).or(self.message.take());
        } else {
            self.step.batches.extend((!deletions.is_empty()).then_some(deletions));
            self.wait(Wait::Progress, format!("waiting for {}", listed(leftovers.into_iter())));
        }
        !stage.is_empty()
    }

    /// The message while these tasks are carried out.
    fn progress(&self, stage: &[&Task<'a>]) -> Option<String> {
        let phase = stage.first()?.subject.phase;
        let left = listed(stage.iter().map(|task| task.subject.key.to_string()));
        let failures =
            self.results.failures().map(|failures| format!(". Failed so far: {failures}")).unwrap_or_default();
        Some(format!("running the {phase} phase, with these left: {left}{failures}"))
    }

    fn skip_prune(&mut self, task: &Task<'a>) -> bool {
        let Work::Prune(item, _) = task.work else { return false };
        let reason =
            if self.sync.prune { self.guard.protection(item) } else { Some("ignored (requires pruning)".to_owned()) };
        reason
            .inspect(|reason| {
                self.results.set(
                    &task.subject,
                    ResultCode::PruneSkipped,
                    OperationPhase::Succeeded,
                    reason.clone(),
                    &[],
                )
            })
            .is_some()
    }
}
