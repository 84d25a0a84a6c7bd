//! One step of a running operation.

use std::time::Instant;

use jiff::Timestamp;
use windlass_api::{Application, OperationPhase, OperationState};
use windlass_core::object::ObjectKey;
use windlass_core::options::SyncOptions;
use windlass_core::sync::{self, Ending, Outcome, Situation, Step, lifecycle};
use windlass_source::Freshness;

use super::act::Actor;
use super::pass::Gathered;
use super::scene::{Obstacle, Scene};
use super::track::Track;
use super::{Reconciler, Then};
use crate::writer::Update;

impl Reconciler {
    /// Makes `pinned` the render of the operation, unless the spec's render is that.
    pub(super) async fn pin(&mut self, scene: &Scene, state: Option<&OperationState>, requested_at: Instant) {
        let Some(state) = state.filter(|_| scene.may_render) else { return self.pinned = None };
        let target = lifecycle::target(&scene.application, state);
        let manifests = state.operation.sync.as_ref().map_or(&[][..], |sync| &sync.manifests);
        let is_refused = target.sources.iter().any(|source| scene.bounds().check_repository(&source.repo_url).is_err());
        if is_refused || (manifests.is_empty() && self.head.serves(&target)) {
            self.pinned = None;
        } else if state.sync_result.is_none()
            || !self
                .pinned
                .as_ref()
                .is_some_and(|track| track.error().is_none() && (track.serves(&target) || !manifests.is_empty()))
        {
            let has_begun = state.sync_result.as_ref().is_some_and(|result| !result.resources.is_empty());
            let freshness = if has_begun { Freshness::Cached } else { Freshness::Since(requested_at) };
            self.pinned = Some(Track::of_operation(scene, &target, manifests, freshness).await);
        }
    }

    /// The state is stored before anything is written, and the outcomes by the next pass.
    pub(super) async fn operate(
        &mut self,
        application: &Application,
        gathered: &mut Gathered,
        mut update: Update,
        mut state: OperationState,
    ) -> Then {
        let is_dry_run = state.operation.sync.as_ref().is_some_and(|sync| sync.dry_run);
        let (step, actor) = match self.plan(application, gathered, &mut state, is_dry_run).await {
            Ok((step, actor)) => (step, Some(actor)),
            Err(ending) => (Step { ending, ..Step::default() }, None),
        };
        let Step { housekeeping, batches, ending, wake_at } = step;
        let has_work = !housekeeping.is_empty() || !batches.is_empty();
        if let Some(ending) = ending.clone().filter(|_| !has_work) {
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
        let deadline = lifecycle::deadline(&state, self.context.options.sync_timeout);
        let wait = Then::Wait(wake_at.into_iter().chain(deadline).min());
        let Some(actor) = actor else { return Then::Retry };
        for (action, outcome) in actor.run(housekeeping.chunks(1)).await {
            if let Outcome::Failed(cause) = outcome {
                self.context.events.record(
                    application,
                    true,
                    "HookCleanupFailed",
                    &format!("cannot tidy up the hook {}: {cause}", action.subject.key),
                );
            }
        }
        if let Some(ending) = ending {
            return self
                .finish(&stored, Update { status: stored.status.clone(), ..Update::default() }, state, ending)
                .await;
        }
        if batches.is_empty() {
            return wait;
        }
        sync::record(&mut state, actor.run(batches.iter().map(Vec::as_slice)).await);
        self.unsaved = Some(state);
        Then::Again
    }

    /// An error is how the operation ends, or nothing if it waits for its cluster to come back.
    async fn plan<'g>(
        &self,
        application: &Application,
        gathered: &'g Gathered,
        state: &mut OperationState,
        is_dry_run: bool,
    ) -> Result<(Step, Actor<'g>), Option<Ending>> {
        let has_begun = state.sync_result.as_ref().is_some_and(|result| !result.resources.is_empty());
        let fail = |state: &mut OperationState, message: String| {
            let revisions = lifecycle::target(application, state).revisions.to_vec();
            // An automated sync names its commit, and must not be started for it again and again.
            let is_resolved = state.operation.initiated_by.automated;
            lifecycle::pin(state, application, if is_resolved { &revisions } else { &[] });
            Some(if state.phase == OperationPhase::Terminating { Ending::terminated() } else { Ending::error(message) })
        };
        let scene = match &gathered.scene {
            Ok(scene) => scene,
            // Failing now would run the hooks again.
            Err(Obstacle::Cluster(error)) if has_begun && state.phase == OperationPhase::Running => {
                state.message = format!("waiting for the cluster: {error}");
                return Err(None);
            }
            Err(obstacle) => return Err(fail(state, obstacle.message())),
        };
        let Some(sync) = state.operation.sync.clone() else {
            return Err(Some(Ending::error("the operation has no sync; set operation.sync")));
        };
        let target = lifecycle::target(application, state);
        let (is_pinned, refusal) = (
            !target.revisions.is_empty(),
            target.sources.iter().find_map(|source| scene.bounds().check_repository(&source.repo_url).err()),
        );
        let actor = refusal
            .map_or_else(|| Actor::new(scene, self.observer(scene), is_dry_run), Err)
            .map_err(|refusal| fail(state, refusal.to_string()))?;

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
        lifecycle::pin(state, application, &rendered.revisions);
        lifecycle::identify(state, &desired, fastrand::u64(..));
        let has_namespace =
            !SyncOptions::of_application(&sync.sync_options).creates_namespace() || has_namespace(scene).await;
        let situation = Situation { application, bounds: scene.bounds(), items, has_namespace, now: Timestamp::now() };
        Ok((sync::plan(state, &situation), actor))
    }

    async fn finish(
        &mut self,
        application: &Application,
        mut update: Update,
        mut state: OperationState,
        ending: Ending,
    ) -> Then {
        let unfinished = state.clone();
        lifecycle::finish(&mut state, ending, Timestamp::now());
        let is_over = state.phase.is_finished();
        if is_over {
            let is_served =
                application.operation.as_ref().is_some_and(|request| lifecycle::is_request_of(&state, request));
            update.operation = is_served.then_some(None);
            lifecycle::add_to_history(&mut update.status.history, &state, application.spec.revision_history_limit);
        }
        update.status.operation_state = Some(state.clone());
        match self.store(application, update).await {
            Ok(_) if is_over => self.slot.counts.lock().finished(&state),
            Ok(_) => {}
            Err(then) => {
                self.unsaved = Some(unfinished);
                return then;
            }
        }
        Then::Again
    }
}

/// A namespace that may not even be read is taken to exist: it could not be created either.
async fn has_namespace(scene: &Scene) -> bool {
    let key = ObjectKey::new("", "Namespace", "", &scene.application.spec.destination.namespace);
    matches!(scene.cluster.read(&key, "v1").await, Ok(Some(_)))
        || !matches!(scene.cluster.fetch(&key, "v1").await, Ok(None))
}
