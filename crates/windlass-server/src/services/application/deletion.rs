//! Deleting an Application or one of its objects: the plan, and the checks that it is the one shown and is allowed.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use windlass_api::names::annotation::{INSTALLATION_ID, TRACKING_ID};
use windlass_api::{Application, names};
use windlass_core::object::{ApplicationKey, ObjectKey, set_field};
use windlass_core::options::Propagation;
use windlass_core::sync::deletion::{FINALIZERS, propagation};
use windlass_core::tracking::Marks;
use windlass_inspect::Context;
use windlass_reconcile::plan::{Deleted, Plan};
use windlass_store::applications_in;

use super::direct::Subject;
use super::effects::is_application_set;
use super::preview::{self, Planner, Stage};
use super::resources::ObjectQuery;
use super::{audit, edit, known, require};
use crate::services::stored;
use crate::{Caller, Code, Empty, Error};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Request {
    #[serde(flatten)]
    how: edit::Request,
    /// The id of the plan that was shown.
    plan: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ObjectRequest {
    #[serde(flatten)]
    object: ObjectQuery,
    orphan: bool,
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

/// The deletion by the finalizers that the Application has. One whose cluster or project is gone can still be deleted,
/// so a failure is an entry of `errors`. The plan then has an id only if it deletes no object.
pub async fn plan_of_deletion(caller: &Caller, mut application: Application) -> Plan {
    application.metadata.deletion_timestamp.get_or_insert(Timestamp::now().into());
    let application = Arc::new(application);
    preview::plan(caller, application.clone(), None, Stage::Proposed).await.unwrap_or_else(|error| {
        let plan = Plan { errors: vec![format!("its objects cannot be listed: {error}")], ..Plan::default() };
        let cascades = propagation(&application).is_some();
        if cascades { plan } else { preview::identified(plan, &application, &json!(application.metadata.finalizers)) }
    })
}

/// Kubernetes cannot take a deletion back, so one that a policy denies would wait for good.
pub fn refuse_denied(plan: &Plan) -> Result<(), Error> {
    plan.denial().map_or(Ok(()), |denial| Err(Error::new(Code::PermissionDenied, format!("refused by {denial}"))))
}

fn has_policies(caller: &Caller) -> bool {
    !caller.store().policies.borrow().is_empty()
}

fn with_finalizer(application: &Application, finalizer: Option<&str>) -> Application {
    let mut application = application.clone();
    application.metadata.finalizers = edit::finalizers(&application.metadata, finalizer);
    application
}

pub async fn plan(caller: Caller, request: edit::Request) -> Result<DeletionPlan, Error> {
    let application = with_finalizer(&*request.named.find(&caller, "get").await?, request.finalizer()?);
    let parent = parent(caller.context(), &application);
    Ok(DeletionPlan { plan: plan_of_deletion(&caller, application).await, parent })
}

pub async fn delete(caller: Caller, Request { how, plan: shown }: Request) -> Result<Empty, Error> {
    let (key, application) = (how.named.key(&caller), how.named.fetch(&caller, "get").await?);
    require(&caller, "delete", &application)?;
    let finalizer = how.finalizer()?;
    let asked = with_finalizer(&application, finalizer);
    let writes = asked.metadata.finalizers.iter().any(|name| FINALIZERS.contains(&name.as_str()));
    // Asking again without cascade is the way out of a deletion that waits.
    let is_judged = writes && has_policies(&caller) && application.metadata.deletion_timestamp.is_none();
    if is_judged || !shown.is_empty() {
        let plan = plan_of_deletion(&caller, asked).await;
        if is_judged {
            refuse_denied(&plan)?;
        }
        preview::check_shown(&shown, &plan)?;
    }
    let set_finalizers = |object: &mut Value| {
        let Some(current) = known(object).ok().filter(|current| current.metadata.uid == application.metadata.uid)
        else {
            return Ok(());
        };
        require(&caller, "delete", &current)?;
        if !shown.is_empty() && current.spec != application.spec {
            return Err(preview::stale());
        }
        let wanted = edit::finalizers(&current.metadata, finalizer);
        if !wanted.is_empty() {
            super::activity::note_deletion(object, &current, &caller);
        }
        if wanted != current.metadata.finalizers {
            set_field(object, &["metadata", "finalizers"], json!(wanted));
        }
        Ok(())
    };
    let (api, resource) = (&caller.store().api, applications_in(&key.namespace));
    stored::modify(api, &resource, &key.name, set_finalizers).await?;
    match api.delete(&resource, &key.name, &application.metadata.uid, Propagation::Background).await {
        Err(error) if !error.is_not_found() => return Err(error.into()),
        _ => audit(&caller, &application, "ResourceDeleted", "deleted application").await,
    }
    Ok(Empty {})
}

/// It has only effects. The policies judge the object's own deletion when that is asked for.
async fn plan_of_object(
    caller: &Caller,
    application: &Arc<Application>,
    Subject { key, uid, .. }: &Subject,
    orphans: bool,
) -> Result<Plan, Error> {
    let planner = Planner::new(caller, Stage::Proposed).await?;
    // Its Applications go as what it owns. A finalizer, a Namespace or a CRD takes its contents in any case.
    let deleted = if orphans && is_application_set(key) { Vec::new() } else { vec![Deleted::new(key.clone(), uid)] };
    let effects = planner.effects(planner.open(application.clone()).await?, deleted).await;
    Ok(preview::identified(Plan { effects, ..Plan::default() }, application, &json!([uid, orphans])))
}

pub async fn object_plan(caller: Caller, ObjectRequest { object, orphan }: ObjectRequest) -> Result<Plan, Error> {
    let (inspector, subject) = object.find(&caller, "get").await?;
    plan_of_object(&caller, inspector.application(), &subject, orphan).await
}

/// Refuses the deletion of one object if its plan is not the one `shown`, or has an Application that may not go.
pub async fn check_object(
    caller: &Caller,
    application: &Arc<Application>,
    subject: &Subject,
    orphans: bool,
    shown: &str,
) -> Result<(), Error> {
    if shown.is_empty() && !has_policies(caller) {
        return Ok(());
    }
    let plan = plan_of_object(caller, application, subject, orphans).await?;
    refuse_denied(&plan)?;
    preview::check_shown(shown, &plan)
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
