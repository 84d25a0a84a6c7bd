//! From the planner's actions to the plan: the changes that they would make to the cluster as it is.

use futures::{StreamExt, TryStreamExt};
use serde_json::Value;
use windlass_api::SyncPhase;
use windlass_cluster::{ApiError, Applying, ClusterError};
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::diff::{KindSchema, Method, ServerOwned};
use windlass_core::namespace;
use windlass_core::object::{ObjectKey, text};
use windlass_core::sync::{Action, Force, Pending, Subject, Verb};
use windlass_policy::Verdict;
use windlass_reconcile::plan::Changes;

use crate::AppContext;
use crate::compare::{CompareError, Comparer};
use crate::safeguards;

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
pub(crate) type Planned = (Change, bool);

impl Prepared {
    /// None for an action that is no write of a declaration, or that would recreate an object which the guard has not
    /// seen as it is now.
    pub async fn new(
        app: &AppContext,
        Action { subject: Subject { key, version, .. }, verb }: &Action,
    ) -> Result<Option<Self>, CompareError> {
        let (cluster, owned) = (&app.cluster, app.placement().server_owned(key, version));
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
                    (apply.object(&key.name, app.placement()), None, KindSchema::default());
                // A kind that the sync itself defines has no objects yet.
                if cluster.resource(key, version).is_ok() {
                    let comparer = Comparer::new(app, &apply.declared).await?;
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
            is_contended: false,
        }
    }

    /// What the API server would store. None where that is the declaration alone, or the server refuses it.
    pub async fn merged(&self, app: &AppContext) -> Result<Option<Value>, CompareError> {
        let Some(live) = self.live.as_ref().filter(|_| self.method != Method::Replace) else { return Ok(None) };
        match app.dry_runner().predict(&self.applying(), live).await {
            Err(ClusterError::Request(ApiError::Status { .. })) => Ok(None),
            predicted => Ok(Some(predicted?)),
        }
    }

    /// None where the object would not change.
    pub async fn change(&self, app: &AppContext, subject: &Subject) -> Result<Option<Change>, CompareError> {
        let executor = app.dry_runner();
        let Some(verb) = executor.predict_verb(&self.applying()).await? else { return Ok(None) };
        let reason = match (subject.hook_type, verb) {
            (Some(_), _) if subject.phase == SyncPhase::SyncFail => "a hook that runs if the sync fails".into(),
            (Some(hook_type), _) => format!("a {hook_type} hook"),
            (None, ChangeVerb::Create) => "it is declared, and does not exist".into(),
            (None, ChangeVerb::Replace) if matches!(self.force, Force::Always(_)) => {
                "it has Force=true and Replace=true".into()
            }
            (None, ChangeVerb::Replace) if subject.key.is_binding() => "its roleRef cannot change in place".into(),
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
pub async fn deletion(app: &AppContext, Action { subject, verb }: &Action) -> Result<Option<Change>, CompareError> {
    let (permit, reason, is_hook) = match verb {
        Verb::Prune(permit) if app.application.metadata.deletion_timestamp.is_some() => {
            (permit, "its Application is deleted", false)
        }
        Verb::Prune(permit) => (permit, "it is no longer declared", false),
        Verb::DeleteHook { permit, is_replaced: false } => (permit, HOOK_DELETION, true),
        _ => return Ok(None),
    };
    let live = app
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

pub async fn plan(app: &AppContext, actions: &[Pending]) -> Result<Changes, CompareError> {
    let planning = futures::stream::iter(actions).map(|pending| changes_of(app, pending)).boxed();
    let planned: Vec<Vec<Planned>> = planning.buffered(CONCURRENCY).try_collect().await?;
    Ok(planned.into_iter().flatten().collect())
}

/// The holds on those of the plan's changes that meet a safeguard.
pub async fn safeguard_verdicts(app: &AppContext, actions: &[Pending]) -> Result<Vec<Verdict>, CompareError> {
    let (policies, mut verdicts) = (&*app.policies, Vec::new());
    for Pending { action, .. } in
        actions.iter().filter(|pending| safeguards::may_hold(app, policies, &pending.action.subject.key))
    {
        let prepared = Box::pin(Prepared::new(app, action)).await?;
        let change = match &prepared {
            Some(prepared) => Box::pin(prepared.change(app, &action.subject)).await?,
            None => Box::pin(deletion(app, action)).await?,
        };
        if let Some(change) = change {
            verdicts.extend(Box::pin(safeguards::verdicts(app, policies, &change, prepared.as_ref())).await?);
        }
    }
    Ok(verdicts)
}

async fn changes_of(app: &AppContext, Pending { action, is_guarded }: &Pending) -> Result<Vec<Planned>, CompareError> {
    tokio::task::coop::consume_budget().await;
    let mut changes = Vec::new();
    match Box::pin(Prepared::new(app, action)).await? {
        Some(prepared) => changes.extend(Box::pin(prepared.change(app, &action.subject)).await?),
        None => changes.extend(Box::pin(deletion(app, action)).await?),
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
    let guarded: Vec<bool> = changes.iter().map(|change| *is_guarded && deletes(change)).collect();
    Ok(changes.into_iter().zip(guarded).collect())
}

/// Whether the destination namespace exists. One that may not even be read is taken to: it could not be created either.
pub async fn has_namespace(app: &AppContext) -> bool {
    let key = namespace::key(&app.application.spec);
    matches!(app.cluster.read(&key, "v1").await, Ok(Some(_)))
        || !matches!(app.cluster.fetch(&key, "v1").await, Ok(None))
}
