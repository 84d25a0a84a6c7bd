//! One step of a running operation.

use std::collections::HashSet;

use jiff::Timestamp;
use windlass_api::{OperationPhase, OperationState};
use windlass_core::approval::Hold;
use windlass_core::options::SyncOptions;
use windlass_core::project::windows;
use windlass_core::record::Ended;
use windlass_core::sync::{self, Action, Guardrails, OperationResult, Step, SyncSnapshot, Wait, lifecycle, supersede};
use windlass_core::{autosync, heal, release, status};
use windlass_policy::Stage;

use super::{Checked, Pass, Writer};
use crate::{Compared, Event, PlanError, Purpose, ReconcileError, Request, Requeue, plan};

/// The next step, with the writes of self-heal where the operation waits for something that has nothing to do with them.
#[derive(Default)]
struct Planned {
    step: Step,
    heals: Vec<Action>,
    writer: Writer,
}

/// Why no step could be planned.
enum Unplanned {
    Needs(Request),
    Failed(String),
    /// Failing now would run the hooks again, so an operation that has begun waits for the cluster.
    Unreachable(String),
    /// A policy denies an automated operation that is not stored yet, so it never starts.
    Denied,
}

impl From<Request> for Unplanned {
    fn from(request: Request) -> Self {
        Self::Needs(request)
    }
}

impl Pass<'_> {
    /// The state is stored before anything is written, and the outcomes by the next pass.
    pub(super) fn operate(
        &mut self,
        checked: Result<&Checked<'_>, &ReconcileError>,
        mut state: OperationState,
    ) -> Result<Requeue, Request> {
        let releases = self.update.record.releases.clone();
        let planned = match checked {
            Ok(checked) => self.plan_step(checked, &mut state),
            Err(error @ ReconcileError::Cluster { .. }) => Err(Unplanned::Unreachable(error.message())),
            Err(error) => Err(Unplanned::Failed(error.message())),
        };
        let mut is_paused = false;
        let Planned { step, heals, writer } = match planned {
            Ok(planned) => planned,
            Err(Unplanned::Needs(request)) => return Err(request),
            Err(Unplanned::Denied) => {
                self.update.record.releases = releases;
                self.update.operation = self.application.operation.is_some().then_some(None);
                return Ok(Requeue::Never);
            }
            Err(Unplanned::Unreachable(cause))
                if lifecycle::has_begun(&state) && state.phase == OperationPhase::Running =>
            {
                (state.message, is_paused) = (format!("paused until the cluster can be read: {cause}"), true);
                Planned::default()
            }
            Err(Unplanned::Unreachable(cause) | Unplanned::Failed(cause)) => Planned {
                step: Step { result: Some(self.failure(&mut state, cause)), ..Step::default() },
                ..Planned::default()
            },
        };
        let Step { housekeeping, batches, result, wait, wake_at } = step;
        (self.decision.memory.wait, self.update.record.ended) = (wait, None);
        if let Some(compared) = self.update.status.sync.as_mut().and_then(|sync| sync.compared_to.as_mut()) {
            compared.destination = self.application.spec.destination.clone();
        }
        if housekeeping.is_empty()
            && let Some(result) = result
        {
            return Ok(self.finish(state, result));
        }

        let deadline = self.deadline(&state);
        self.add_work(Purpose::HookCleanup, &writer, housekeeping.into_iter().map(|action| vec![action]).collect());
        let requeue = match checked {
            _ if is_paused => Requeue::Backoff,
            _ if result.is_some() => Requeue::Now,
            // Its hook has ended in this step. Once that is stored, the next pass stops it.
            _ if !batches.is_empty() && self.stop(&state).is_some() => Requeue::Backoff,
            _ if !batches.is_empty() => {
                if let Some(checked) = checked.ok().filter(|_| autosync::is_self_heal(&state.operation)) {
                    self.note_drift(checked);
                }
                self.add_work(Purpose::Sync { deadline }, &writer, batches);
                Requeue::Now
            }
            Ok(checked) if self.superseded(checked.compared, &state, self.update.record.hold.as_ref())?.is_some() => {
                Requeue::Now
            }
            _ if heals.is_empty() => Requeue::at([wake_at, deadline]),
            _ => match self.heal_beside(&writer, heals) {
                Ok(()) => {
                    checked.into_iter().for_each(|checked| self.note_drift(checked));
                    Requeue::Now
                }
                Err(due) => Requeue::at([wake_at, deadline, Some(due)]),
            },
        };
        self.update.status.operation_state = Some(state.clone());
        (self.decision.memory.operation, self.decision.memory.result) = (Some(Box::new(state)), result);
        Ok(requeue)
    }

    pub(super) fn deadline(&self, state: &OperationState) -> Option<Timestamp> {
        lifecycle::deadline(state, self.snapshot.installation.sync_timeout)
    }

    fn failure(&self, state: &mut OperationState, cause: String) -> OperationResult {
        // An automated sync names its commit, and must not be started for it again and again.
        let named = lifecycle::target(self.application, state).revisions.to_vec();
        let revisions = if state.operation.initiated_by.automated { named } else { Vec::new() };
        lifecycle::pin(state, self.application, &revisions);
        if state.phase == OperationPhase::Terminating {
            OperationResult::terminated()
        } else {
            OperationResult::error(cause)
        }
    }

    /// Makes sure that the operation may and can be carried out, and stores what it syncs to.
    fn resolve(&mut self, checked: &Checked<'_>, state: &mut OperationState) -> Result<Writer, Unplanned> {
        let (application, version, bounds) = (self.application, checked.version, checked.compared.admitted.bounds());
        let failed = |cause: &dyn ToString| Unplanned::Failed(cause.to_string());
        let sync =
            state.operation.sync.as_ref().ok_or_else(|| failed(&"the operation has no sync; set operation.sync"))?;
        let target = lifecycle::target(application, state);
        let permitted = target.sources.iter().try_for_each(|source| bounds.check_repository(&source.repo_url));
        let writer = permitted.and_then(|()| self.writer(checked, sync.dry_run)).map_err(|refusal| failed(&refusal))?;
        let desired = match (&version.desired, &version.error) {
            (Some(desired), None) => desired,
            // The last good render will do only for an operation that names its revision.
            (Some(desired), Some(_)) if !target.revisions.is_empty() => desired,
            (_, Some(error)) => return Err(failed(&error.message)),
            (None, None) => return Err(failed(&"the sources cannot be rendered")),
        };
        if state.sync_result.is_none() {
            self.decision.memory.began_at_newest = (!checked.is_pinned).then_some(state.started_at);
            self.drop_plan_warnings();
            self.begin_release(checked, state);
        }
        lifecycle::pin(state, application, version.revisions());
        lifecycle::identify(state, desired, self.snapshot.nonce);
        Ok(writer)
    }

    fn plan_step(&mut self, checked: &Checked<'_>, state: &mut OperationState) -> Result<Planned, Unplanned> {
        let mut writer = self.resolve(checked, state)?;
        let (application, items, bounds) =
            (self.application, checked.version.items(), checked.compared.admitted.bounds());
        let options = lifecycle::request(application, state).sync_options;
        let has_namespace = !SyncOptions::of_application(&options).creates_namespace()
            || self.snapshot.answers.has_namespace.ok_or(Request::HasNamespace)?;
        let snapshot = SyncSnapshot { application, bounds, items, has_namespace, now: self.now.time };
        let (memory, delay) = (&self.decision.memory, self.snapshot.settings.sync_wave_delay());
        let mut guardrails = Guardrails {
            clearance: checked.clearance.clone(),
            denial: plan::denial(&checked.verdicts),
            hold: None,
            next_wave_at: memory.last_wave_at.and_then(|at| at.checked_add(delay).ok()),
        };

        let has_rules = self.selected(checked).has(Stage::Change);
        let may_wait = has_rules || self.stored.hold.is_some() || memory.wait == Some(Wait::OtherApplications);
        let mut drift = if may_wait { self.drift(checked, state)? } else { HashSet::new() };
        let may_be_held = has_rules
            || items.iter().any(|item| item.needs_confirmation(&options) || self.may_meet_safeguard(&item.key));
        let is_stored =
            application.status.operation_state.as_ref().is_some_and(|stored| stored.started_at == state.started_at);
        if state.phase == OperationPhase::Running && guardrails.clearance.is_catching_up() {
            // No plan can be reviewed until the others have caught up, and the hold must not seem to end meanwhile.
            self.show_hold(self.stored.hold.clone().filter(|_| is_stored));
        } else if state.phase == OperationPhase::Running && may_be_held && guardrails.denial.is_none() {
            let actions = sync::pending_actions(state, &snapshot);
            writer.gate = match self.review(checked, actions, state.started_at, &mut drift, &mut guardrails)? {
                Ok(gate) => gate.into(),
                Err(PlanError::Cluster(cause)) => return Err(Unplanned::Unreachable(cause)),
                Err(PlanError::Object(cause)) => {
                    return Err(Unplanned::Failed(format!("cannot work out the plan: {cause}")));
                }
            };
        }
        if guardrails.denial.is_some() && matches!(self.update.operation, Some(Some(_))) {
            return Err(Unplanned::Denied);
        }

        let step = sync::plan(state, &snapshot, &guardrails);
        let may_heal = matches!(step.wait, Some(Wait::Approval | Wait::OtherApplications))
            && !drift.is_empty()
            && !self.is_paused()
            && self.update.record.releases.rollback.is_none()
            && windows::check(bounds, application, false, self.now.time).is_ok();
        let heals = if may_heal { heal::actions(&snapshot, &drift) } else { Vec::new() };
        Ok(Planned { step, heals, writer })
    }

    /// Ends the attempt, and the operation unless it is retried.
    pub(super) fn finish(&mut self, mut state: OperationState, mut result: OperationResult) -> Requeue {
        let (application, now) = (self.application, self.now.time);
        // Should the update not be stored, the next pass ends it from here.
        self.decision.memory.operation = Some(Box::new(state.clone()));
        let deadline = self.deadline(&state);
        lifecycle::note_timeout(&mut result, &state, deadline, now);
        if state.phase == OperationPhase::Terminating {
            self.update.record.journal.note_termination(&state, deadline.is_some_and(|deadline| now >= deadline));
        }
        self.update.record.ended = result.reason.map(|reason| Ended { started_at: state.started_at, reason });
        lifecycle::finish(&mut state, result, now);
        if state.phase.is_finished() {
            // An automated operation that ends in its first pass has replaced whatever request was stored.
            let is_served = |request| self.update.operation.is_some() || lifecycle::is_request_of(&state, request);
            self.update.operation = application.operation.as_deref().is_some_and(is_served).then_some(None);
            self.use_up_approvals();
            self.show_hold(None);
            lifecycle::add_to_history(&mut self.update.status.history, &state, application.spec.revision_history_limit);
            let memory = &mut self.decision.memory;
            (memory.wait, memory.last_wave_at, memory.heals) = Default::default();
        }
        self.update.status.operation_state = Some(state);
        status::fit_history(&application.spec, &mut self.update.status);
        Requeue::Now
    }

    /// Ends an operation that has been superseded.
    pub(super) fn abandon(&mut self, mut state: OperationState, result: OperationResult) {
        self.decision.events.push(Event::OperationSuperseded { message: result.message.clone() });
        self.update.record.ended = result.reason.map(|reason| Ended { started_at: state.started_at, reason });
        lifecycle::abandon(&mut state, result, self.now.time);
        self.decision.memory.wait = None;
        (self.update.status.operation_state, self.update.operation) = (Some(state), Some(None));
        self.use_up_approvals();
    }

    /// How the operation ends, if a newer commit makes it pointless to wait any longer.
    pub(super) fn superseded(
        &self,
        Compared { head, pinned, .. }: &Compared,
        state: &OperationState,
        hold: Option<&Hold>,
    ) -> Result<Option<OperationResult>, Request> {
        let (spec, memory) = (&self.application.spec, &self.decision.memory);
        // An operation that starts in this pass is of the newest commit, whatever was pinned for the one before.
        let is_new = matches!(self.update.operation, Some(Some(_)));
        let Some(pinned) = pinned.as_ref().filter(|_| head.comparison.is_current && !is_new) else { return Ok(None) };
        // A sync to an earlier version must not make way for a render that is rolled back, or then waits for a dependency.
        let is_of_earlier = autosync::is_self_heal(&state.operation) || release::holds(&state.operation);
        let is_healing_ahead = is_of_earlier
            && (self.is_held_by(self.stored.releases.rollback.as_ref(), head)
                || self.unmet_dependency(head)?.is_some());
        let versions = supersede::Versions {
            pinned: pinned.items(),
            newest: head.items(),
            revisions: head.revisions(),
            is_automated: spec.automated().is_some() && !is_healing_ahead,
            application_options: spec.sync_options(),
            hold,
            wait: memory.wait,
            began_at_newest: memory.began_at_newest == Some(state.started_at),
        };
        Ok(supersede::result(state, &versions))
    }
}
