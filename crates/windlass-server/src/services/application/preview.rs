//! The plan of a sync or a deletion, before it is asked for. Nothing is written.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::Semaphore;
use windlass_api::names::annotation::{INSTALLATION_ID, TRACKING_ID};
use windlass_api::{Application, Operation, OperationState, names};
use windlass_controller::{ApplicationKey, Context, Foreseen, Foresight, Inspector, Visible};
use windlass_core::object::ObjectKey;
use windlass_core::sync::lifecycle;
use windlass_core::tracking::Marks;
use windlass_plan::without_bookkeeping;
use windlass_policy::Verdict;

use super::{edit, may, operation};
use crate::{Caller, Error};

/// A plan may make a dry run for each object, so further ones wait.
static TURNS: Semaphore = Semaphore::const_new(4);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncQuery {
    #[serde(flatten)]
    request: operation::SyncRequest,
    /// Asks for the plan of a rollback to this entry of the history.
    history_id: Option<i64>,
}

#[derive(Default, Serialize)]
pub struct Plan {
    revisions: Vec<String>,
    changes: Vec<Change>,
    kept: Vec<Kept>,
    verdicts: Vec<Verdict>,
    notes: Vec<String>,
    errors: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<Parent>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    verb: &'static str,
    #[serde(flatten)]
    key: ObjectKey,
    uid: String,
    reason: String,
    hook: bool,
    wave: i64,
    needs_approval: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    held_by: Option<String>,
    before: Value,
    after: Value,
}

#[derive(Serialize)]
struct Kept {
    #[serde(flatten)]
    key: ObjectKey,
    reason: String,
}

/// What declares an Application, and may bring it back.
#[derive(Serialize)]
struct Parent {
    kind: &'static str,
    name: String,
    namespace: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// Someone asks what would happen.
    Proposed,
    /// It is under way, and waits for approval.
    Held,
}

/// Without an operation, it is the Application's deletion.
pub async fn foresee(
    caller: &Caller,
    application: Arc<Application>,
    operation: Option<&OperationState>,
    stage: Stage,
) -> Result<Foresight, Error> {
    let _turn = TURNS.acquire().await.map_err(Error::internal)?;
    let mut inspector = Inspector::open(caller.context(), application.clone()).await?;
    // Whoever may update it could aim it at any object within its project's bounds, and see that in its diff.
    if !may(caller, "update", &application) {
        let visible = Visible::new(caller.context(), |other| may(caller, "get", other));
        inspector = match stage {
            Stage::Proposed => inspector.for_reader(visible, Some(application)),
            Stage::Held => inspector.concealing(visible),
        };
    }
    Ok(match operation {
        Some(state) => Box::pin(inspector.foresee_sync(state)).await?,
        None => Box::pin(inspector.foresee_deletion()).await?,
    })
}

pub async fn sync_plan(caller: Caller, SyncQuery { request, history_id }: SyncQuery) -> Result<Plan, Error> {
    let application = request.named.find(&caller, "get").await?;
    // A reader must not be able to try guesses against the values of a Secret.
    if !request.manifests.is_empty() {
        return Err(Error::invalid("local manifests cannot be planned; ask for a sync with dryRun"));
    }
    let (verdict, sync) = match history_id {
        Some(id) => (operation::check_may_roll_back(&application), operation::rollback_to(id, &application, &request)?),
        None => {
            let chosen = request.chosen_revisions(&application)?;
            (request.check_revisions(&application, &chosen), request.resolve(&caller, &application, chosen).await?)
        }
    };
    let obstacle = verdict.and(operation::check_may_start(&caller, &application).await).err();
    let state = lifecycle::begin(Operation { sync: Some(sync), ..Operation::default() }, Timestamp::now());
    let mut plan = Plan::from(foresee(&caller, application, Some(&state), Stage::Proposed).await?);
    plan.errors.splice(..0, obstacle.map(|obstacle| obstacle.message));
    Ok(plan)
}

/// An Application whose cluster or project is gone can still be deleted, so that is an entry of `errors`.
pub async fn deletion_plan(caller: Caller, request: edit::Request) -> Result<Plan, Error> {
    let mut application = Arc::unwrap_or_clone(request.named.find(&caller, "get").await?);
    let (context, metadata) = (caller.context(), &mut application.metadata);
    metadata.finalizers = edit::finalizers(metadata, request.finalizer()?);
    metadata.deletion_timestamp.get_or_insert(Timestamp::now().into());
    let parent = parent(context, &application);
    let plan = match foresee(&caller, Arc::new(application), None, Stage::Proposed).await {
        Ok(foresight) => foresight.into(),
        Err(error) => Plan { errors: vec![format!("its objects cannot be listed: {error}")], ..Plan::default() },
    };
    Ok(Plan { parent, ..plan })
}

fn parent(context: &Context, Application { metadata, .. }: &Application) -> Option<Parent> {
    if let Some(set) = metadata.owner_references.iter().find(|owner| owner.kind == "ApplicationSet") {
        return Some(Parent { kind: "ApplicationSet", name: set.name.clone(), namespace: metadata.namespace.clone() });
    }
    let tracking = context.settings.borrow().tracking.clone();
    let marks = Marks {
        tracking_id: metadata.annotation(TRACKING_ID),
        installation_id: metadata.annotation(INSTALLATION_ID),
        label: metadata.labels.get(&tracking.label_key).map(String::as_str),
        has_owner: false,
        was_applied: true,
    };
    let own = ObjectKey::new(names::GROUP, "Application", &metadata.namespace, &metadata.name);
    let instance = tracking.owner(&own, &marks)?;
    let (namespace, name) = instance.split_once('_').unwrap_or((&context.options.namespace, instance));
    let key = ApplicationKey { namespace: namespace.to_owned(), name: name.to_owned() };
    context.applications.get(&key).filter(|parent| parent.metadata.uid != metadata.uid)?;
    Some(Parent { kind: "Application", name: key.name, namespace: key.namespace })
}

impl From<Foresight> for Plan {
    fn from(Foresight { revisions, changes, kept, verdicts, notes, errors, .. }: Foresight) -> Self {
        Self {
            revisions,
            changes: changes.into_iter().map(Change::from).collect(),
            kept: kept.into_iter().map(|(key, reason)| Kept { key, reason }).collect(),
            verdicts,
            notes,
            errors,
            parent: None,
        }
    }
}

impl From<Foreseen> for Change {
    fn from(Foreseen { change, wave, is_held, held_by, sides }: Foreseen) -> Self {
        let [before, after] = sides.map(without_bookkeeping);
        Self {
            verb: change.verb.as_str(),
            key: change.key,
            uid: change.uid,
            reason: change.reason,
            hook: change.is_hook,
            wave,
            needs_approval: is_held,
            held_by,
            before,
            after,
        }
    }
}
