//! One step of a running operation.

use std::collections::HashSet;
use std::time::Instant;

use jiff::Timestamp;
use windlass_api::{Application, OperationPhase, OperationState};
use windlass_core::project::windows;
use windlass_core::record::{Ended, Record};
use windlass_core::sync::{self, Action, Ending, Outcome, Restraint, Situation, Step, Wait, lifecycle, supersede};
use windlass_core::{approval, autosync, heal, status};
use windlass_policy::Stage;
use windlass_source::Freshness;

use super::act::Actor;
use super::compare::CompareError;
use super::gather::Gathered;
use super::scene::{Obstacle, Scene};
use super::track::Track;
use super::{Reconciler, Then, changes, exits, guard};
use crate::writer::Update;

/// Why no step could be planned.
enum Halt {
    End(Ending),
    /// The cluster does not answer. Failing now would run the hooks again, so the operation waits.
    Retry,
    /// A policy denies an automated operation that is not stored yet, so it never starts.
    Unstarted,
}

pub(super) fn has_begun(state: &OperationState) -> bool {
    state.sync_result.as_ref().is_some_and(|result| !result.resources.is_empty())
}

impl Reconciler {
    /// Makes `pinned` the render of the operation, unless the spec's render is that.
    pub(super) async fn pin(&mut self, scene: &Scene, state: Option<&OperationState>, requested_at: Instant) {
        let Some(state) = state.filter(|_| scene.may_render) else { return self.pinned = None };
        let target = lifecycle::target(&scene.application, state);
        let manifests = state.operation.sync.as_ref().map_or(&[][..], |sync| &sync.manifests);
        let is_refused = target.sources.iter().any(|source| scene.bounds().check_repository(&source.repo_url).is_err());
        let is_reusable = |track: &Track| track.error().is_none() && (track.serves(&target) || !manifests.is_empty());
        if is_refused || (manifests.is_empty() && self.head.serves(&target)) {
            self.pinned = None;
        } else if state.sync_result.is_none() || !self.pinned.as_ref().is_some_and(is_reusable) {
            let freshness = if has_begun(state) { Freshness::Cached } else { Freshness::Since(requested_at) };
            self.pinned = Some(Track::of_operation(scene, &target, manifests, freshness).await);
        }
    }

    /// The state is stored before anything is written, and the outcomes by the next pass.
    pub(super) async fn operate(
        &mut self,
        application: &Application,
        gathered: &Gathered,
        mut update: Update,
        mut state: OperationState,
    ) -> Then {
        let (Step { housekeeping, batches, ending, wait, mut wake_at }, heals, actor) =
            match self.plan(application, gathered, &mut state, &mut update).await {
                Ok((step, heals, actor)) => (step, heals, Some(actor)),
                Err(Halt::End(ending)) => (Step { ending: Some(ending), ..Step::default() }, Vec::new(), None),
                Err(Halt::Retry) => (Step::default(), Vec::new(), None),
                Err(Halt::Unstarted) => {
                    update.operation = application.operation.is_some().then_some(None);
                    return self.store(application, update).await.map_or_else(|then| then, |_| Then::Wait(None));
                }
            };
        (self.wait, update.record.ended) = (wait, None);
        if let Some(compared) = update.status.sync.as_mut().and_then(|sync| sync.compared_to.as_mut()) {
            compared.destination = application.spec.destination.clone();
        }
        if let Some(ending) = ending.clone().filter(|_| housekeeping.is_empty()) {
            return self.finish(application, update, state, ending).await;
        }
        update.status.operation_state = Some(state.clone());
        let stored = match self.store(application, update).await {
            Ok(stored) => stored,
            Err(then) => {
                self.unsaved = Some(state);
                return then;
            }
        };
        let Some(mut actor) = actor else { return Then::Retry };
        let mut is_tidy = true;
        for (action, outcome) in actor.run(&stored, housekeeping.chunks(1)).await {
            if let Outcome::Failed(cause) = outcome {
                is_tidy = false;
                let message = format!("cannot tidy up the hook {}: {cause}", action.subject.key);
                self.context.events.record(application, true, "HookCleanupFailed", &message);
            }
        }
        if let Some(ending) = ending {
            return self.finish(&stored, Update::keeping(&stored), state, ending).await;
        }
        if batches.is_empty() && !is_tidy {
            return Then::Retry;
        }
        let deadline = lifecycle::deadline(&state, self.context.options.sync_timeout);
        if batches.is_empty() {
            if self.superseded(&stored, gathered, &state).is_some() {
                return Then::Again;
            }
            let self_heal = self.context.settings.borrow().self_heal();
            match self.heals.next(&self_heal, Timestamp::now()) {
                _ if heals.is_empty() => {}
                Err(due) => wake_at = wake_at.into_iter().chain([due]).min(),
                Ok(streak) => {
                    self.heals = streak;
                    self.heal(&mut actor, &stored, &heals).await;
                    return Then::Again;
                }
            }
            return Then::Wait(wake_at.into_iter().chain(deadline).min());
        }
        let should_stop = || {
            deadline.is_some_and(|deadline| Timestamp::now() >= deadline)
                || self.slot.seen().is_none_or(|seen| lifecycle::is_withdrawn(&seen.application))
        };
        let outcomes = self.write(&actor, &stored, &batches, should_stop).await;
        let has_progressed = outcomes.iter().any(|(_, outcome)| *outcome != Outcome::Outdated);
        self.last_wave_at = Some(Timestamp::now());
        sync::record(&mut state, outcomes);
        self.unsaved = Some(state);
        if has_progressed { Then::Again } else { Then::Retry }
    }

    /// Carries out a step, and lets the other Applications know for how long it has been at that.
    pub(super) async fn write<'b>(
        &self,
        actor: &Actor<'_>,
        stored: &Application,
        batches: &'b [Vec<Action>],
        should_stop: impl Fn() -> bool,
    ) -> Vec<(&'b Action, Outcome)> {
        *self.slot.writing_since.lock() = Some(Instant::now());
        let outcomes = actor.run_until(stored, batches.iter().map(Vec::as_slice), should_stop).await;
        *self.slot.writing_since.lock() = None;
        outcomes
    }

    /// Puts drift back while the operation waits. That is no result of the operation, so Events tell of it.
    async fn heal(&self, actor: &mut Actor<'_>, stored: &Application, actions: &[Action]) {
        actor.gate.distrust();
        for action in actions {
            let key = &action.subject.key;
            match actor.run(stored, [std::slice::from_ref(action)]).await.pop() {
                Some((_, Outcome::Done(_))) => {
                    self.context.events.record(stored, false, "SelfHealed", &format!("Put back {key}"))
                }
                Some((_, Outcome::Failed(cause))) => {
                    self.context.events.record(stored, true, "SelfHealFailed", &format!("{key}: {cause}"))
                }
                Some((_, Outcome::Outdated)) | None => {}
            }
        }
    }

    /// Also returns the writes of self-heal, where the operation waits for something that has nothing to do with them.
    async fn plan<'g>(
        &mut self,
        application: &Application,
        gathered: &'g Gathered,
        state: &mut OperationState,
        update: &mut Update,
    ) -> Result<(Step, Vec<Action>, Actor<'g>), Halt> {
        let fail = |state: &mut OperationState, message: String| {
            // An automated sync names its commit, and must not be started for it again and again.
            let named = lifecycle::target(application, state).revisions.to_vec();
            let revisions = if state.operation.initiated_by.automated { named } else { Vec::new() };
            lifecycle::pin(state, application, &revisions);
            Halt::End(if state.phase == OperationPhase::Terminating {
                Ending::terminated()
            } else {
                Ending::error(message)
            })
        };
        let wait = |state: &mut OperationState, cause: String| {
            if !has_begun(state) || state.phase != OperationPhase::Running {
                return fail(state, cause);
            }
            state.message = format!("paused until the cluster can be read: {cause}");
            Halt::Retry
        };
        let scene = match &gathered.scene {
            Ok(scene) => scene,
            Err(Obstacle::Cluster(error)) => return Err(wait(state, error.to_string())),
            Err(obstacle) => return Err(fail(state, obstacle.message())),
        };
        let sync = state
            .operation
            .sync
            .clone()
            .ok_or(Halt::End(Ending::error("the operation has no sync; set operation.sync")))?;
        let target = lifecycle::target(application, state);
        let is_pinned = !target.revisions.is_empty();
        let refusal = target.sources.iter().find_map(|source| scene.bounds().check_repository(&source.repo_url).err());
        let actor = refusal.map_or_else(|| Actor::new(scene, self.observer(scene), sync.dry_run), Err);
        let mut actor = actor.map_err(|refusal| fail(state, refusal.to_string()))?;

        let track = self.pinned.as_ref().unwrap_or(&self.head);
        let items = gathered.pinned_items.as_ref().or(gathered.findings.items.as_ref());
        // The last good render will do only for an operation that names its revision.
        let usable =
            track.desired().zip(track.rendered_at()).zip(items).filter(|_| is_pinned || track.error().is_none());
        let Some(((desired, rendered), items)) = usable else {
            return Err(fail(
                state,
                track.error().map_or_else(|| "the sources cannot be rendered".into(), |error| error.message),
            ));
        };
        if state.sync_result.is_none() {
            self.began_at_newest = self.pinned.is_none().then_some(state.started_at);
            guard::forget(update);
        }
        lifecycle::pin(state, application, &rendered.revisions);
        lifecycle::identify(state, &desired, fastrand::u64(..));

        let has_namespace = changes::has_namespace(scene, &sync).await;
        let situation = Situation { application, bounds: scene.bounds(), items, has_namespace, now: Timestamp::now() };
        let mut restraint = Restraint {
            clearance: gathered.clearance.clone(),
            denial: guard::denial(&gathered.verdicts),
            hold: None,
            next_wave_at: self.last_wave_at.and_then(|at| at.checked_add(scene.settings.sync_wave_delay()).ok()),
        };
        let options = lifecycle::request(application, state).sync_options;
        let may_be_held = scene.policies.select(application, &scene.spec).has(Stage::Change)
            || items
                .iter()
                .any(|item| item.needs_confirmation(&options) || exits::may_cause(scene, &scene.policies, &item.key));
        let stored_hold = Record::of(application).hold;
        let may_wait = scene.policies.select(application, &scene.spec).has(Stage::Change)
            || stored_hold.is_some()
            || self.wait == Some(Wait::OtherApplications);
        let mut drift = if may_wait { self.drift(scene, items, state).await } else { HashSet::new() };
        if may_be_held
            && restraint.denial.is_none()
            && !restraint.clearance.is_catching_up()
            && state.phase == OperationPhase::Running
        {
            actor.gate = match self
                .review(scene, sync::outline(state, &situation), state.started_at, &mut drift, &mut restraint, update)
                .await
            {
                Ok(gate) => gate,
                Err(CompareError::Cluster(error)) => return Err(wait(state, error.to_string())),
                Err(error) => return Err(fail(state, format!("cannot work out the plan: {error}"))),
            };
        }
        // No plan can be reviewed until the others have caught up, and the hold must not seem to end meanwhile.
        let is_stored =
            application.status.operation_state.as_ref().is_some_and(|stored| stored.started_at == state.started_at);
        if restraint.clearance.is_catching_up() && is_stored && state.phase == OperationPhase::Running {
            guard::show_hold(application, stored_hold, update);
        }
        if restraint.denial.is_some() && matches!(update.operation, Some(Some(_))) {
            return Err(Halt::Unstarted);
        }
        let step = sync::plan(state, &situation, &restraint);
        let may_heal = matches!(step.wait, Some(Wait::Approval | Wait::OtherApplications))
            && !drift.is_empty()
            && windows::check(scene.bounds(), application, false, situation.now).is_ok();
        let heals = if may_heal { heal::actions(&situation, &drift) } else { Vec::new() };
        Ok((step, heals, actor))
    }

    async fn finish(
        &mut self,
        application: &Application,
        mut update: Update,
        mut state: OperationState,
        mut ending: Ending,
    ) -> Then {
        let unfinished = state.clone();
        let deadline = lifecycle::deadline(&state, self.context.options.sync_timeout);
        lifecycle::note_timeout(&mut ending, &state, deadline, Timestamp::now());
        update.record.ended = ending.reason.map(|reason| Ended { started_at: state.started_at, reason });
        lifecycle::finish(&mut state, ending, Timestamp::now());
        let is_over = state.phase.is_finished();
        if is_over {
            // An automated operation that ends in its first pass has replaced whatever request was stored.
            let is_served = |request| update.operation.is_some() || lifecycle::is_request_of(&state, request);
            update.operation = application.operation.as_deref().is_some_and(is_served).then_some(None);
            update.annotations = approval::use_up(application);
            guard::show_hold(application, None, &mut update);
            lifecycle::add_to_history(&mut update.status.history, &state, application.spec.revision_history_limit);
        }
        update.status.operation_state = Some(state.clone());
        status::fit_history(&application.spec, &mut update.status);
        match self.store(application, update).await {
            Ok(_) if is_over => {
                self.slot.counts.lock().finished(&state);
                self.reported.lock().clear();
                (self.wait, self.last_wave_at, self.heals) = Default::default();
            }
            Ok(_) => {}
            Err(then) => {
                self.unsaved = Some(unfinished);
                return then;
            }
        }
        Then::Again
    }

    /// How the operation ends, if a newer commit makes it pointless to wait any longer.
    pub(super) fn superseded(
        &self,
        application: &Application,
        gathered: &Gathered,
        state: &OperationState,
    ) -> Option<Ending> {
        let findings = Some(&gathered.findings).filter(|findings| findings.is_current)?;
        let hold = Record::of(application).hold;
        // A self-heal must not make way for a commit that then waits for a dependency.
        let is_healing_ahead = autosync::is_self_heal(&state.operation) && self.unmet(application, findings).is_some();
        let versions = supersede::Versions {
            pinned: gathered.pinned_items.as_ref()?,
            newest: findings.items.as_ref()?,
            revisions: &findings.rendered.as_ref()?.revisions,
            is_automated: application.spec.automated().is_some() && !is_healing_ahead,
            application_options: application.spec.sync_options(),
            hold: hold.as_ref(),
            wait: self.wait,
            began_at_newest: self.began_at_newest == Some(state.started_at),
        };
        supersede::ending(state, &versions)
    }
}
