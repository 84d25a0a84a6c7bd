//! The plan of a sync or a deletion, before it is asked for. Nothing is written.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use windlass_api::names::annotation::{INSTALLATION_ID, TRACKING_ID};
use windlass_api::{Application, Operation, OperationState, names};
use windlass_core::object::ApplicationKey;
use windlass_core::object::ObjectKey;
use windlass_core::sync::lifecycle;
use windlass_core::tracking::Marks;
use windlass_inspect::{Context, Inspector, Visible};
use windlass_reconcile::plan::Plan;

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

#[derive(Serialize)]
pub struct DeletionPlan {
    #[serde(flatten)]
    plan: Plan,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<Parent>,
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
pub async fn plan(
    caller: &Caller,
    application: Arc<Application>,
    operation: Option<&OperationState>,
    stage: Stage,
) -> Result<Plan, Error> {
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
        Some(state) => Box::pin(inspector.plan_operation(state)).await?,
        None => Box::pin(inspector.plan_deletion()).await?,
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
    let refusal = verdict.and(operation::check_may_start(&caller, &application).await).err();
    let state = lifecycle::begin(Operation { sync: Some(sync), ..Operation::default() }, Timestamp::now());
    let mut plan = plan(&caller, application, Some(&state), Stage::Proposed).await?;
    plan.errors.splice(..0, refusal.map(|refusal| refusal.message));
    Ok(plan)
}

/// An Application whose cluster or project is gone can still be deleted, so that is an entry of `errors`.
pub async fn deletion_plan(caller: Caller, request: edit::Request) -> Result<DeletionPlan, Error> {
    let mut application = Arc::unwrap_or_clone(request.named.find(&caller, "get").await?);
    let (context, metadata) = (caller.context(), &mut application.metadata);
    metadata.finalizers = edit::finalizers(metadata, request.finalizer()?);
    metadata.deletion_timestamp.get_or_insert(Timestamp::now().into());
    let parent = parent(context, &application);
    let plan = match plan(&caller, Arc::new(application), None, Stage::Proposed).await {
        Ok(plan) => plan,
        Err(error) => Plan { errors: vec![format!("its objects cannot be listed: {error}")], ..Plan::default() },
    };
    Ok(DeletionPlan { plan, parent })
}

fn parent(context: &Context, Application { metadata, .. }: &Application) -> Option<Parent> {
    if let Some(set) = metadata.owner_references.iter().find(|owner| owner.kind == "ApplicationSet") {
        return Some(Parent { kind: "ApplicationSet", name: set.name.clone(), namespace: metadata.namespace.clone() });
    }
    let tracking = context.store.settings.borrow().tracking.clone();
    let marks = Marks {
        tracking_id: metadata.annotation(TRACKING_ID),
        installation_id: metadata.annotation(INSTALLATION_ID),
        label: metadata.labels.get(&tracking.label_key).map(String::as_str),
        has_owner: false,
        was_applied: true,
    };
    let own = ObjectKey::new(names::GROUP, "Application", &metadata.namespace, &metadata.name);
    let instance = tracking.owner(&own, &marks)?;
    let (namespace, name) = instance.split_once('_').unwrap_or((&context.store.namespaces.control_plane, instance));
    let key = ApplicationKey { namespace: namespace.to_owned(), name: name.to_owned() };
    context.store.applications.get(&key).filter(|parent| parent.metadata.uid != metadata.uid)?;
    Some(Parent { kind: "Application", name: key.name, namespace: key.namespace })
}
