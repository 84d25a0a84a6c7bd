//! Carries out the planner's actions.

use futures::StreamExt;
use tokio::sync::Semaphore;
use windlass_api::Application;
use windlass_cluster::{Executor, RequestObserver};
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::desired::Declared;
use windlass_core::object::{ObjectKey, text};
use windlass_core::project::Refusal;
use windlass_core::sync::{Action, Force, Outcome, Subject, Verb};
use windlass_policy::Stage;

use super::changes::{self, Prepared};
use super::compare::CompareError;
use super::exits;
use super::guard::Gate;
use super::scene::Scene;

/// How many writes of one sync are in flight. One is its own, and the rest come from lanes that all syncs of the cluster
/// share, so that a few with slow writes cannot take every request from the others.
const CONCURRENCY: usize = 8;

/// How often a write is worked out again because the object changed under it.
const MAX_TRIES: usize = 20;

pub struct Actor<'a> {
    scene: &'a Scene,
    executor: Executor<'a>,
    /// Removing our own finalizer is no part of what the impersonated account must be allowed.
    housekeeper: Executor<'a>,
    pub gate: Gate,
}

impl<'a> Actor<'a> {
    pub fn new(scene: &'a Scene, observer: RequestObserver, is_dry_run: bool) -> Result<Self, Refusal> {
        let user =
            scene.settings.impersonates.then(|| scene.bounds().service_account(&scene.application)).transpose()?;
        let api = scene.cluster.api().observed(observer);
        Ok(Self {
            scene,
            executor: Executor { cluster: &scene.cluster, api: api.impersonating(user.as_deref()), is_dry_run },
            housekeeper: Executor { cluster: &scene.cluster, api, is_dry_run },
            gate: Gate::default(),
        })
    }

    /// Stops after a batch that met something which the plan did not foresee. `stored` holds the approvals.
    pub async fn run<'b>(
        &self,
        stored: &Application,
        batches: impl IntoIterator<Item = &'b [Action]>,
    ) -> Vec<(&'b Action, Outcome)> {
        self.run_until(stored, batches, || false).await
    }

    /// As [`Self::run`], but begins no write once `should_stop` says so.
    pub async fn run_until<'b>(
        &self,
        stored: &Application,
        batches: impl IntoIterator<Item = &'b [Action]>,
        should_stop: impl Fn() -> bool,
    ) -> Vec<(&'b Action, Outcome)> {
        let batches: Vec<&[Action]> = batches.into_iter().filter(|batch| !batch.is_empty()).collect();
        let _syncing = (!batches.is_empty()).then(|| self.scene.context.writer.syncing());
        let (mut outcomes, own_lane) = (Vec::new(), Semaphore::new(1));
        let in_turn = async |action: &Action| {
            let _lane = tokio::select! {
                biased;
                lane = own_lane.acquire() => lane,
                lane = self.scene.cluster.shared_lanes().acquire() => lane,
            };
            if should_stop() { Outcome::Outdated } else { Box::pin(self.carry_out(stored, action)).await }
        };
        for batch in batches {
            // Boxed when their turn comes, so that a batch of thousands waits in little memory.
            let running: Vec<_> = batch.iter().map(&in_turn).collect();
            let finished: Vec<Outcome> = futures::stream::iter(running).buffered(CONCURRENCY).collect().await;
            let is_outdated = finished.contains(&Outcome::Outdated);
            outcomes.extend(batch.iter().zip(finished));
            if is_outdated {
                break;
            }
        }
        outcomes
    }

    async fn carry_out(&self, stored: &Application, action: &Action) -> Outcome {
        tokio::task::coop::consume_budget().await;
        for _ in 0..MAX_TRIES {
            match self.try_once(stored, action).await {
                Ok(None) => {}
                Ok(Some(outcome)) => return outcome,
                Err(error) => return Outcome::Failed(error.to_string()),
            }
        }
        Outcome::Failed(format!("it changed under each of {MAX_TRIES} attempts to write it"))
    }

    /// None where the object changed under the write, which is then worked out again.
    async fn try_once(&self, stored: &Application, action: &Action) -> Result<Option<Outcome>, CompareError> {
        let (scene, Subject { key, version, .. }) = (self.scene, &action.subject);
        let policies = scene.context.policies.borrow().clone();
        // Whether Force will delete the object shows only now, and may not have at the review.
        let is_guarded = matches!(action.verb, Verb::Apply(_)) && action.is_guarded();
        let is_policed = !self.executor.is_dry_run
            && (is_guarded
                || exits::may_cause(scene, &policies, key)
                || policies.select(stored, &scene.spec).has(Stage::Change));
        let stop = async |change: Option<Change>, prepared: Option<&Prepared>| {
            let Some(change) = change else { return Ok::<_, CompareError>(None) };
            let exits = exits::verdicts(scene, &policies, &change, prepared).await?;
            Ok(self.gate.check(scene, stored, &policies, &change, is_guarded, exits))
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
                scene.cluster.await_kind(key, version, is_expected).await?;
                let Some(mut prepared) = Prepared::new(scene, action).await? else {
                    return Ok(Some(Outcome::Outdated));
                };
                if is_policed {
                    let change = prepared.change(scene, &action.subject).await?;
                    if change.as_ref().is_none_or(|change| change.verb != ChangeVerb::Replace) {
                        prepared.force = Force::Never;
                    }
                    if let Some(outcome) = stop(change, Some(&prepared)).await? {
                        return Ok(Some(outcome));
                    }
                }
                let outcome = self.executor.apply(&prepared.applying()).await;
                self.announce_child(&action.subject).await;
                return Ok(Some(outcome).filter(is_settled));
            }
        };
        if is_policed && let Some(outcome) = stop(changes::deletion(scene, action).await?, None).await? {
            return Ok(Some(outcome));
        }
        Ok(Some(self.executor.delete(key, version, permit).await))
    }

    /// Whether the object's kind is about to be served, because its CRD has been accepted.
    async fn is_being_defined(&self, declared: &Declared) -> bool {
        let crd = ObjectKey::new("apiextensions.k8s.io", "CustomResourceDefinition", "", &declared.crd_name);
        declared.has_declared_kind
            && !declared.is_served
            && matches!(self.scene.cluster.read(&crd, "v1").await, Ok(Some(_)))
    }

    /// A child must be known before its parent's sync ends, since deletions elsewhere wait only for that.
    async fn announce_child(&self, Subject { key, version, .. }: &Subject) {
        let Scene { context, cluster, .. } = self.scene;
        let is_child = key.makes_applications()
            && cluster.api().server() == context.api.server()
            && context.options.reconciles(&key.namespace);
        if !is_child || self.executor.is_dry_run {
            return;
        }
        let Ok(Some(child)) = cluster.read(key, version).await else { return };
        if key.kind == "ApplicationSet" {
            let metadata = &child["metadata"];
            context
                .siblings
                .expect((text(&metadata["uid"]).to_owned(), metadata["generation"].as_i64().unwrap_or_default()));
        } else if let Ok(child) = serde_json::from_value(child) {
            context.applications.applied(context, child, std::time::Instant::now());
        }
    }
}
