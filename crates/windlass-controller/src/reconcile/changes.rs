//! From the planner's actions to the plan: the changes that they would make to the cluster as it is.

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde_json::Value;
use windlass_api::{Operation, SyncOperation, SyncPhase};
use windlass_cluster::{ApiError, Applying, ClusterError};
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::diff::{KindSchema, Method, ServerOwned};
use windlass_core::item::Item;
use windlass_core::object::{ObjectKey, text};
use windlass_core::options::SyncOptions;
use windlass_core::sync::{self, Action, Force, Pending, Situation, Subject, Verb, lifecycle};
use windlass_policy::Verdict;

use super::compare::{CompareError, Comparer};
use super::exits;
use super::scene::Scene;

const CONCURRENCY: usize = 4;

/// A write with both of its sides read, so that what a policy checks is exactly what is sent.
pub struct Prepared {
    key: ObjectKey,
    version: String,
    desired: Value,
    live: Option<Value>,
    schema: KindSchema,
    method: Method,
    owned: ServerOwned,
    pub force: Force,
    validates: bool,
}

/// A change of the plan, and whether a confirm option guards it.
pub struct Planned {
    pub change: Change,
    pub is_guarded: bool,
}

impl Prepared {
    /// None for an action that is no write of a declaration, or that would recreate an object which the guard has not
    /// seen as it is now.
    pub async fn new(
        scene: &Scene,
        Action { subject: Subject { key, version, .. }, verb }: &Action,
    ) -> Result<Option<Self>, CompareError> {
        let (cluster, owned) = (&scene.cluster, scene.placement().server_owned(key, version));
        match verb {
            Verb::ApplyNamespace(object) => Ok(Some(Self {
                key: key.clone(),
                version: version.clone(),
                desired: object.clone(),
                live: cluster.fetch(key, version).await?,
                schema: cluster.schema(key, version).await?,
                method: Method::ServerSide { migrate_from: None },
                owned,
                force: Force::Never,
                validates: true,
            })),
            Verb::Apply(apply) => {
                let (mut desired, mut live, mut schema) =
                    (apply.object(&key.name, scene.placement()), None, KindSchema::default());
                // A kind that the sync itself defines has no objects yet.
                if cluster.resource(key, version).is_ok() {
                    let comparer = Comparer::new(scene, &apply.declared).await?;
                    live = cluster.read(key, version).await?;
                    if let Some(live) = live.as_ref().filter(|_| apply.respects_ignored) {
                        desired = comparer.sides(&desired, live, &apply.method).await?.respected();
                    }
                    schema = comparer.schema;
                }
                if live
                    .as_ref()
                    .zip(apply.force.permit())
                    .is_some_and(|(live, permit)| !cluster.is_permitted(key, live, permit))
                {
                    return Ok(None);
                }
                Ok(Some(Self {
                    key: key.clone(),
                    version: version.clone(),
                    desired,
                    live,
                    schema,
                    method: apply.method.clone(),
                    owned,
                    force: apply.force.clone(),
                    validates: apply.validates,
                }))
            }
            Verb::Prune(_) | Verb::DeleteHook { .. } | Verb::Release { .. } => Ok(None),
        }
    }

    pub fn applying(&self) -> Applying<'_> {
        Applying {
            key: &self.key,
            version: &self.version,
            desired: &self.desired,
            live: self.live.as_ref(),
            schema: &self.schema,
            method: &self.method,
            owned: self.owned,
            force: &self.force,
            validates: self.validates,
        }
    }

    /// What the API server would store. None where that is the declaration alone, or the server refuses it.
    pub async fn merged(&self, scene: &Scene) -> Result<Option<Value>, CompareError> {
        let Some(live) = self.live.as_ref().filter(|_| self.method != Method::Replace) else { return Ok(None) };
        match scene.rehearser().predict(&self.applying(), live).await {
            Err(ClusterError::Request(ApiError::Status { .. })) => Ok(None),
            predicted => Ok(Some(predicted?)),
        }
    }

    /// None where the object would not change.
    pub async fn change(&self, scene: &Scene, subject: &Subject) -> Result<Option<Change>, CompareError> {
        let executor = scene.rehearser();
        let Some(verb) = executor.foresee(&self.applying()).await? else { return Ok(None) };
        let reason = match (subject.hook_type, verb) {
            (Some(_), _) if subject.phase == SyncPhase::SyncFail => "a hook that runs if the sync fails".into(),
            (Some(hook_type), _) => format!("a {hook_type} hook"),
            (None, ChangeVerb::Create) => "it is declared, and does not exist".into(),
            (None, ChangeVerb::Replace) if matches!(self.force, Force::Always(_)) => {
                "it has Force=true and Replace=true".into()
            }
            (None, ChangeVerb::Replace) => "a field that cannot change is forced".into(),
            (None, _) => "it differs from what is declared".into(),
        };
        let uid = self.live.as_ref().map_or("", |live| text(&live["metadata"]["uid"])).to_owned();
        let (object, old_object) = (Some(self.desired.clone()), self.live.clone());
        Ok(Some(Change {
            verb,
            key: subject.key.clone(),
            uid,
            reason,
            is_hook: subject.hook_type.is_some(),
            object,
            old_object,
        }))
    }
}

/// None for an action that deletes nothing, or whose object is gone.
pub async fn deletion(scene: &Scene, Action { subject, verb }: &Action) -> Result<Option<Change>, CompareError> {
    let (permit, reason, is_hook) = match verb {
        Verb::Prune(permit) if scene.application.metadata.deletion_timestamp.is_some() => {
            (permit, "its Application is deleted", false)
        }
        Verb::Prune(permit) => (permit, "it is no longer declared", false),
        Verb::DeleteHook { permit, is_replaced: false } => (permit, HOOK_DELETION, true),
        _ => return Ok(None),
    };
    let live = scene
        .cluster
        .read(&subject.key, &subject.version)
        .await?
        .filter(|live| live["metadata"]["deletionTimestamp"].is_null());
    let change = |live| Change {
        verb: ChangeVerb::Delete,
        key: subject.key.clone(),
        uid: permit.uid().to_owned(),
        reason: reason.into(),
        is_hook,
        object: None,
        old_object: Some(live),
    };
    Ok(live.map(change))
}

const HOOK_DELETION: &str = "the hook's delete policy";

pub async fn plan(scene: &Scene, outline: &[Pending]) -> Result<Vec<Planned>, CompareError> {
    let planning: Vec<_> = outline.iter().map(|pending| changes_of(scene, pending)).collect();
    let planned: Vec<Vec<Planned>> = futures::stream::iter(planning).buffered(CONCURRENCY).try_collect().await?;
    Ok(planned.into_iter().flatten().collect())
}

/// The holds on those of the plan's changes that take an Application out of a policy.
pub async fn exit_verdicts(scene: &Scene, outline: &[Pending]) -> Result<Vec<Verdict>, CompareError> {
    let (policies, mut verdicts) = (&*scene.policies, Vec::new());
    for Pending { action, .. } in
        outline.iter().filter(|pending| exits::may_cause(scene, policies, &pending.action.subject.key))
    {
        let prepared = Box::pin(Prepared::new(scene, action)).await?;
        let change = match &prepared {
            Some(prepared) => Box::pin(prepared.change(scene, &action.subject)).await?,
            None => Box::pin(deletion(scene, action)).await?,
        };
        if let Some(change) = change {
            verdicts.extend(Box::pin(exits::verdicts(scene, policies, &change, prepared.as_ref())).await?);
        }
    }
    Ok(verdicts)
}

async fn changes_of(scene: &Scene, Pending { action, is_guarded }: &Pending) -> Result<Vec<Planned>, CompareError> {
    tokio::task::coop::consume_budget().await;
    let mut changes = Vec::new();
    match Box::pin(Prepared::new(scene, action)).await? {
        Some(prepared) => changes.extend(Box::pin(prepared.change(scene, &action.subject)).await?),
        None => changes.extend(Box::pin(deletion(scene, action)).await?),
    }
    // Without this, marking an object as a hook would be a way to delete it unreviewed.
    if let (Verb::Apply(apply), Some(start)) = (&action.verb, changes.first())
        && apply.is_cleaned_up
    {
        changes.push(Change {
            verb: ChangeVerb::Delete,
            reason: HOOK_DELETION.into(),
            object: None,
            old_object: start.object.clone(),
            ..start.clone()
        });
    }
    let deletes = |change: &Change| matches!(change.verb, ChangeVerb::Replace | ChangeVerb::Delete);
    Ok(changes.into_iter().map(|change| Planned { is_guarded: *is_guarded && deletes(&change), change }).collect())
}

/// The plan of a sync of these items with the Application's own options, as the controller would make it.
pub async fn of_sync(scene: &Scene, items: &[Item], prune: bool) -> Result<Vec<Planned>, CompareError> {
    let (application, now) = (&scene.application, Timestamp::now());
    let sync =
        SyncOperation { prune, sync_options: application.spec.sync_options().to_vec(), ..SyncOperation::default() };
    let situation =
        Situation { application, bounds: scene.bounds(), items, has_namespace: has_namespace(scene, &sync).await, now };
    plan(
        scene,
        &sync::outline(&lifecycle::begin(Operation { sync: Some(sync), ..Operation::default() }, now), &situation),
    )
    .await
}

/// Only a sync that would create it asks. One that may not even be read is taken to exist: it could not be created either.
pub async fn has_namespace(scene: &Scene, sync: &SyncOperation) -> bool {
    let key = ObjectKey::new("", "Namespace", "", &scene.application.spec.destination.namespace);
    !SyncOptions::of_application(&sync.sync_options).creates_namespace()
        || matches!(scene.cluster.read(&key, "v1").await, Ok(Some(_)))
        || !matches!(scene.cluster.fetch(&key, "v1").await, Ok(None))
}
