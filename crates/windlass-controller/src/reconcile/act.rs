//! Carries out the planner's actions.

use futures::StreamExt;
use serde_json::Value;
use windlass_cluster::{Applying, ClusterError, Executor, RequestObserver};
use windlass_core::diff::{Method, ServerOwned};
use windlass_core::options::Propagation;
use windlass_core::project::Refusal;
use windlass_core::sync::{Action, Apply, Force, Outcome, Subject, Verb};

use super::compare::{CompareError, Comparer};
use super::scene::Scene;

/// How many writes of one sync are in flight. It is below a cluster's limit, so one large sync leaves room for others.
const CONCURRENCY: usize = 8;

/// How often a write is worked out again because the object changed under it.
const MAX_TRIES: usize = 20;

pub struct Actor<'a> {
    scene: &'a Scene,
    executor: Executor<'a>,
    /// Removing our own finalizer is no part of what the impersonated account must be allowed.
    housekeeper: Executor<'a>,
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
        })
    }

    pub async fn run<'b>(&self, batches: impl IntoIterator<Item = &'b [Action]>) -> Vec<(&'b Action, Outcome)> {
        let _syncing = self.scene.context.writer.syncing();
        let mut outcomes = Vec::new();
        for batch in batches.into_iter().collect::<Vec<_>>() {
            let running: Vec<_> = batch.iter().map(|action| self.carry_out(action)).collect();
            outcomes.extend(
                batch.iter().zip(futures::stream::iter(running).buffered(CONCURRENCY).collect::<Vec<_>>().await),
            );
        }
        outcomes
    }

    async fn carry_out(&self, Action { subject, verb }: &Action) -> Outcome {
        tokio::task::coop::consume_budget().await;
        let Subject { key, version, .. } = subject;
        for _ in 0..MAX_TRIES {
            let outcome = match verb {
                Verb::Prune { uid, propagation } => return self.executor.delete(key, version, uid, *propagation).await,
                Verb::DeleteHook { uid } => {
                    return self.executor.delete(key, version, uid, Propagation::Background).await;
                }
                Verb::Release { uid } => Ok(self.housekeeper.release(key, version, uid).await),
                // These are boxed so that a batch of thousands waits in little memory.
                Verb::Apply(apply) => Box::pin(self.apply(subject, apply)).await,
                Verb::ApplyNamespace(object) => {
                    Box::pin(self.apply_namespace(subject, object)).await.map_err(CompareError::from)
                }
            };
            match outcome {
                Ok(Outcome::Outdated) => {}
                outcome => return outcome.unwrap_or_else(|error| Outcome::Failed(error.to_string())),
            }
        }
        Outcome::Failed(format!("it changed under each of {MAX_TRIES} attempts to write it"))
    }

    async fn apply(&self, Subject { key, version, .. }: &Subject, apply: &Apply) -> Result<Outcome, CompareError> {
        let (scene, cluster) = (self.scene, &self.scene.cluster);
        cluster.await_kind(key, version, apply.declared.has_declared_kind).await?;
        let comparer = Comparer::new(scene, &apply.declared).await?;
        let live = cluster.read(key, version).await?;
        let mut desired = apply.object(&key.name, scene.placement());
        if let Some(live) = live.as_ref().filter(|_| apply.respects_ignored) {
            desired = comparer.sides(&desired, live, &apply.method).await?.respected();
        }
        let applying = Applying {
            key,
            version,
            desired: &desired,
            live: live.as_ref(),
            schema: &comparer.schema,
            method: &apply.method,
            owned: scene.placement().server_owned(key, version),
            force: apply.force,
            validates: apply.validates,
        };
        Ok(self.executor.apply(&applying).await)
    }

    async fn apply_namespace(
        &self,
        Subject { key, version, .. }: &Subject,
        desired: &Value,
    ) -> Result<Outcome, ClusterError> {
        let cluster = &self.scene.cluster;
        let (live, schema) = (cluster.fetch(key, version).await?, cluster.schema(key, version).await?);
        let method = &Method::ServerSide { migrate_from: None };
        let applying = Applying {
            key,
            version,
            desired,
            live: live.as_ref(),
            schema: &schema,
            method,
            owned: ServerOwned::default(),
            force: Force::Never,
            validates: true,
        };
        Ok(self.executor.apply(&applying).await)
    }
}
