//! Carries out the planner's actions.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::StreamExt;
use tokio::sync::Semaphore;
use windlass_api::Application;
use windlass_cluster::{Applying, Executor, RequestObserver};
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::desired::Declared;
use windlass_core::object::text;
use windlass_core::sync::{Action, Force, Outcome, Subject, Verb};
use windlass_inspect::changes::{self, Prepared};
use windlass_inspect::{AppContext, CompareError, safeguards};
use windlass_policy::Stage;
use windlass_reconcile::ownership::Event;
use windlass_reconcile::{Purpose, Work};

use crate::Controller;

/// How many writes of one sync are in flight. One is its own, and the rest come from lanes that all syncs of the cluster
/// share, so that a few with slow writes cannot take every request from the others.
const CONCURRENCY: usize = 8;

/// How often a write is worked out again because the object changed under it.
const MAX_TRIES: usize = 20;

/// After a write that took this long, a sync stores its results before it goes on. A wave of writes that each time out
/// would otherwise show nothing for many minutes.
const SLOW_WRITE: Duration = Duration::from_secs(5);

pub struct Actor<'a> {
    controller: &'a Arc<Controller>,
    work: &'a Work,
    app: &'a AppContext,
    executor: Executor<'a>,
    /// Removing our own finalizer is no part of what the impersonated account must be allowed.
    housekeeper: Executor<'a>,
}

impl<'a> Actor<'a> {
    pub fn new(
        controller: &'a Arc<Controller>,
        app: &'a AppContext,
        work: &'a Work,
        observer: RequestObserver,
    ) -> Self {
        let (cluster, api, is_dry_run) = (&*app.cluster, app.cluster.api().observed(observer), work.is_dry_run);
        let executor = Executor { cluster, api: api.impersonating(work.user.as_deref()), is_dry_run };
        Self { controller, work, app, executor, housekeeper: Executor { cluster, api, is_dry_run } }
    }

    /// Stops after a batch that met something which the plan did not expect, and begins no write once `should_stop`
    /// says so. `stored` holds the approvals.
    pub async fn run(&self, stored: &Application, should_stop: impl Fn() -> bool) -> Vec<(&'a Action, Outcome)> {
        let _syncing = self.controller.store.writer.syncing();
        let (mut outcomes, own_lane) = (Vec::new(), Semaphore::new(1));
        let (is_sync, is_slow) = (matches!(self.work.purpose, Purpose::Sync { .. }), AtomicBool::new(false));
        let in_turn = async |action: &Action| {
            let _lane = tokio::select! {
                biased;
                lane = own_lane.acquire() => lane,
                lane = self.app.cluster.shared_lanes().acquire() => lane,
            };
            if should_stop() || is_slow.load(Ordering::Relaxed) {
                return Outcome::Outdated;
            }
            let started = Instant::now();
            let outcome = Box::pin(self.carry_out(stored, action)).await;
            is_slow.fetch_or(is_sync && started.elapsed() >= SLOW_WRITE, Ordering::Relaxed);
            let Verb::Apply(apply) = &action.verb else { return outcome };
            // The API server quotes what it refuses, or warns of.
            let masked = |message: String| apply.declared.manifest.decrypted.masker().text(&message);
            match outcome {
                Outcome::Done(message) => Outcome::Done(masked(message)),
                Outcome::Failed(message) => Outcome::Failed(masked(message)),
                Outcome::Outdated => outcome,
            }
        };
        let batches = async {
            for batch in &self.work.batches {
                // Boxed when their turn comes, so that a batch of thousands waits in little memory.
                let running: Vec<_> = batch.iter().map(&in_turn).collect();
                let finished: Vec<Outcome> = futures::stream::iter(running).buffered(CONCURRENCY).collect().await;
                let is_outdated = finished.contains(&Outcome::Outdated);
                outcomes.extend(batch.iter().zip(finished));
                if is_outdated {
                    break;
                }
            }
        };
        tokio::select! {
            biased;
            () = batches => {}
            never = self.read_schemas_ahead() => match never {},
        }
        outcomes
    }

    /// Each batch would otherwise wait for the schemas of its own kinds. A failure is met again by the write.
    async fn read_schemas_ahead(&self) -> Infallible {
        let later = self.work.batches.iter().skip(1).flatten().filter(|action| matches!(action.verb, Verb::Apply(_)));
        let kinds: HashMap<_, _> =
            later.map(|Action { subject, .. }| ((&subject.key.group, &subject.key.kind), subject)).collect();
        let reads: Vec<_> =
            kinds.into_values().map(|subject| self.app.cluster.schemas(&subject.key, &subject.version)).collect();
        futures::future::join_all(reads).await;
        std::future::pending().await
    }

    async fn carry_out(&self, stored: &Application, action: &Action) -> Outcome {
        tokio::task::coop::consume_budget().await;
        for attempt in 0..MAX_TRIES {
            match self.try_once(stored, action, attempt > 0).await {
                Ok(None) => {}
                Ok(Some(outcome)) => return outcome,
                Err(error) => return Outcome::Failed(error.to_string()),
            }
        }
        Outcome::Failed(format!("it changed under each of {MAX_TRIES} attempts to write it"))
    }

    /// None where the object changed under the write, which is then worked out again.
    async fn try_once(
        &self,
        stored: &Application,
        action: &Action,
        is_contended: bool,
    ) -> Result<Option<Outcome>, CompareError> {
        let (app, Subject { key, version, .. }) = (self.app, &action.subject);
        let policies = self.controller.store.policies.borrow().clone();
        // Whether Force will delete the object shows only now, and may not have at the review.
        let is_guarded = matches!(action.verb, Verb::Apply(_)) && action.is_guarded();
        let is_policed = !self.executor.is_dry_run
            && (is_guarded
                || safeguards::may_hold(app, &policies, key)
                || policies.select(stored, &app.spec).has(Stage::Change));
        let stop = async |change: Option<Change>, prepared: Option<&Prepared>| {
            let Some(change) = change else { return Ok::<_, CompareError>(None) };
            let safeguards = safeguards::verdicts(app, &policies, &change, prepared).await?;
            Ok(self.work.gate.check(
                (stored, &app.spec),
                (&policies, &app.context.approval_key),
                &change,
                is_guarded,
                safeguards,
            ))
        };
        let is_settled = |outcome: &Outcome| *outcome != Outcome::Outdated;
        let permit = match &action.verb {
            Verb::Prune(permit) | Verb::DeleteHook { permit, .. } => permit,
            Verb::Release { uid } => {
                return Ok(Some(self.housekeeper.release(key, version, uid).await).filter(is_settled));
            }
            Verb::Apply(_) | Verb::ApplyNamespace(_) => {
                let is_expected =
                    matches!(&action.verb, Verb::Apply(apply) if self.is_being_defined(&apply.declared).await);
                app.cluster.await_kind(key, version, is_expected).await?;
                let Some(mut prepared) = Prepared::new(app, action).await? else {
                    return Ok(Some(Outcome::Outdated));
                };
                if is_policed {
                    let change = prepared.change(app, &action.subject).await?;
                    if change.as_ref().is_none_or(|change| change.verb != ChangeVerb::Replace) {
                        prepared.force = Force::Never;
                    }
                    if let Some(outcome) = stop(change, Some(&prepared)).await? {
                        return Ok(Some(outcome));
                    }
                }
                let outcome = self.executor.apply(&Applying { is_contended, ..prepared.applying() }).await;
                self.announce_child(&action.subject).await;
                return Ok(Some(outcome).filter(is_settled));
            }
        };
        if is_policed && let Some(outcome) = stop(changes::deletion(app, action).await?, None).await? {
            return Ok(Some(outcome));
        }
        Ok(Some(self.executor.delete(key, version, permit).await))
    }

    /// Whether the object's kind is about to be served, because its CRD has been accepted.
    async fn is_being_defined(&self, declared: &Declared) -> bool {
        let Some(crd) = declared.crd_key().filter(|_| !declared.is_served) else { return false };
        matches!(self.app.cluster.read(&crd, "v1").await, Ok(Some(_)))
    }

    /// A child must be known before its parent's sync ends, since deletions elsewhere wait only for that.
    async fn announce_child(&self, Subject { key, version, .. }: &Subject) {
        let (store, cluster) = (&self.controller.store, &self.app.cluster);
        let is_child = key.makes_applications()
            && cluster.api().server() == store.api.server()
            && store.namespaces.reconciles(&key.namespace);
        if !is_child || self.executor.is_dry_run {
            return;
        }
        let Ok(Some(child)) = cluster.read(key, version).await else { return };
        if key.kind == "ApplicationSet" {
            let metadata = &child["metadata"];
            let version = (text(&metadata["uid"]).to_owned(), metadata["generation"].as_i64().unwrap_or_default());
            self.controller.tell(Event::SetWritten(version));
        } else if let Ok(child) = serde_json::from_value(child) {
            store.applications.applied(child, Instant::now());
        }
    }
}
