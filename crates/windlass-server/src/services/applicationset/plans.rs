//! What saving or deleting an ApplicationSet would do to its Applications and their objects. Nothing is written.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use windlass_api::names::finalizer;
use windlass_api::{Application, ApplicationSet};
use windlass_appset::SetPlanner;
use windlass_cluster::Resource;
use windlass_core::applicationset::plan::{owns, releases_on_deletion};
use windlass_core::cluster;
use windlass_core::object::{ApplicationKey, text};
use windlass_reconcile::plan::Plan;

use super::{Query, Request, SETS, admit, known, options, rbac_name};
use crate::services::{application, stored};
use crate::{Caller, Code, Error};

const PLANS_AT_ONCE: usize = 4;
/// Further Applications are planned and bound too, but the reply leaves out their objects.
const MAX_SHOWN_PLANS: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
enum Verb {
    Create,
    Update,
    Keep,
    /// It exists, and becomes the ApplicationSet's.
    Adopt,
    /// It is generated, but not written.
    Refuse,
    /// It is deleted, and its objects with it.
    Cascade,
    /// It is deleted, and its objects stay.
    Delete,
    /// It stays, as no ApplicationSet's.
    Release,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    name: String,
    verb: Verb,
    /// Why it is not written or deleted, or why its project will not let it sync.
    #[serde(skip_serializing_if = "String::is_empty")]
    problem: String,
    /// Whether a policy denies its deletion.
    denied: bool,
    /// Whether its objects are deleted, but cannot be listed.
    unplanned: bool,
    /// Of its deletion, if the caller may read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    plan: Option<Plan>,
    /// The UID and the plan of one that is deleted.
    #[serde(skip)]
    identity: Value,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetPlan {
    /// Empty where some deletion cannot be planned, so that nobody confirms it.
    id: String,
    applications: Vec<Outcome>,
    /// How many deletions wait until the refused Applications can be written.
    withheld: usize,
    /// As it would be stored, so without any field that the server does not know.
    #[serde(skip_serializing_if = "Option::is_none")]
    application_set: Option<ApplicationSet>,
    /// What was stored when this was planned.
    #[serde(skip)]
    pub basis: Value,
}

impl Outcome {
    fn new(name: &str, verb: Verb) -> Self {
        let (name, problem) = (name.to_owned(), String::new());
        Self { name, verb, problem, denied: false, unplanned: false, plan: None, identity: Value::Null }
    }
}

/// The part that people write. The resource version will not do, since it changes with each Application's status.
pub fn written(set: &ApplicationSet) -> Value {
    json!([set.metadata.uid, stored::chosen_metadata(&set.metadata, &set.metadata.namespace), set.spec])
}

impl SetPlan {
    fn new(basis: Value, application_set: Option<ApplicationSet>, mut applications: Vec<Outcome>) -> Self {
        applications.sort_by(|a, b| a.name.cmp(&b.name));
        let outcomes: Vec<_> = applications.iter().map(|one| (&one.name, one.verb, &one.identity)).collect();
        let id = hex::encode(Sha256::digest(json!([basis, application_set, outcomes]).to_string()));
        let id = if applications.iter().any(|one| one.unplanned) { String::new() } else { id };
        Self { id, applications, withheld: 0, application_set, basis }
    }

    /// `shown` is the id of the plan that the caller confirmed, or empty.
    pub fn check(&self, shown: &str) -> Result<(), Error> {
        if !shown.is_empty() && shown != self.id {
            return Err(stale());
        }
        let Some(Outcome { name, problem, .. }) = self.applications.iter().find(|one| one.denied) else {
            return Ok(());
        };
        let cause = if problem.is_empty() { "refused by a policy" } else { problem };
        Err(Error::new(Code::PermissionDenied, format!("this would delete the Application {name}: {cause}")))
    }
}

pub fn stale() -> Error {
    Error::new(Code::Aborted, "the plan has changed since it was shown, so nothing was done; review it again")
}

/// It goes by the Application's own finalizers, whatever the ApplicationSet says of preserving resources today.
async fn deletion(caller: &Caller, found: Arc<Application>) -> Outcome {
    let cascades = found.metadata.finalizers.iter().any(|name| name.starts_with(finalizer::RESOURCES));
    let mut outcome = Outcome::new(&found.metadata.name, if cascades { Verb::Cascade } else { Verb::Delete });
    outcome.identity = json!(found.metadata.uid);
    // Without a finalizer it is gone at once, and no hook runs.
    if !found.metadata.finalizers.is_empty() {
        let plan = Box::pin(application::plan_of_deletion(caller, Application::clone(&found))).await;
        outcome.identity = json!([found.metadata.uid, plan.id]);
        let (is_readable, refusal) = (application::may(caller, "get", &found), application::refuse_denied(&plan).err());
        (outcome.denied, outcome.unplanned) = (refusal.is_some(), plan.id.is_empty());
        outcome.problem = refusal.filter(|_| is_readable).map(|refusal| refusal.message).unwrap_or_default();
        outcome.plan = is_readable.then_some(plan);
    }
    outcome
}

async fn deletions(caller: &Caller, applications: Vec<Arc<Application>>) -> Vec<Outcome> {
    let pending: Vec<_> = applications.into_iter().map(|found| deletion(caller, found)).collect();
    let (mut planned, mut outcomes, mut shown) = (stream::iter(pending).buffered(PLANS_AT_ONCE), Vec::new(), 0);
    while let Some(mut outcome) = planned.next().await {
        shown += usize::from(outcome.plan.is_some());
        outcome.plan.take_if(|_| shown > MAX_SHOWN_PLANS);
        outcomes.push(outcome);
    }
    outcomes
}

pub async fn of_deletion(caller: &Caller, set: &ApplicationSet) -> SetPlan {
    let mut owned = caller.store().applications.all();
    owned.retain(|found| owns(set, found) && found.metadata.deletion_timestamp.is_none());
    let outcomes = if options(caller).rules.policy(&set.spec).is_ok_and(|policy| releases_on_deletion(set, policy)) {
        owned.iter().map(|found| Outcome::new(&found.metadata.name, Verb::Release)).collect()
    } else {
        deletions(caller, owned).await
    };
    SetPlan::new(json!(set.metadata.uid), None, outcomes)
}

pub async fn deletion_plan(caller: Caller, query: Query) -> Result<SetPlan, Error> {
    Ok(of_deletion(&caller, &query.find(&caller, "delete").await?).await)
}

/// The stored ApplicationSet that `given` would replace, if the caller may do that.
async fn replaced(caller: &Caller, given: &ApplicationSet, request: &Request) -> Result<Option<ApplicationSet>, Error> {
    let (name, resource) = (&given.metadata.name, Resource::argo(SETS, &given.metadata.namespace));
    let Some(object) = caller.store().api.get(&resource, name).await? else { return Ok(None) };
    let old = known(&object)?;
    if request.upsert != Some(true) {
        return Err(stored::exists(&format!("the ApplicationSet {name}"), request.upsert));
    }
    let may_update = [&old, given].iter().all(|set| caller.can(SETS, "update", &rbac_name(caller, set)));
    may_update.then_some(Some(old)).ok_or_else(Error::denied)
}

pub async fn save_plan(caller: Caller, request: Request) -> Result<SetPlan, Error> {
    let given = admit(&caller, request.applicationset.clone()).await?;
    let old = replaced(&caller, &given, &request).await?;
    let read_at = &request.applicationset.metadata.resource_version;
    if !read_at.is_empty() && old.as_ref().is_none_or(|old| old.metadata.resource_version != *read_at) {
        return Err(Error::new(Code::Aborted, "the ApplicationSet has changed since it was read; read it again"));
    }
    of_change(&caller, old, given).await
}

pub async fn of_save(caller: &Caller, given: &ApplicationSet, request: &Request) -> Result<SetPlan, Error> {
    of_change(caller, replaced(caller, given, request).await?, given.clone()).await
}

async fn of_change(caller: &Caller, old: Option<ApplicationSet>, given: ApplicationSet) -> Result<SetPlan, Error> {
    let mut set = given.clone();
    set.metadata.uid = old.as_ref().map(|old| old.metadata.uid.clone()).unwrap_or_default();
    let planner = SetPlanner::new(caller.context().clone(), options(caller).clone());
    let planned = Box::pin(planner.plan_with_manifests(&set, Instant::now())).await;
    let (manifests, mut plan) =
        planned.map_err(|fault| Error::invalid(format!("cannot generate the Applications: {fault}")))?;
    planner.refuse_exits(&set, &mut plan);
    let dropped = plan.delete.iter().map(|found| as_dropped(caller, found)).collect();
    let mut outcomes = deletions(caller, dropped).await;
    let updated: HashSet<&str> = plan.update.iter().map(|(name, _)| name.as_str()).collect();
    let mut seen = HashSet::new();
    for manifest in manifests.iter().filter(|manifest| seen.insert(text(&manifest["metadata"]["name"]))) {
        let name = text(&manifest["metadata"]["name"]);
        let key = ApplicationKey { namespace: set.metadata.namespace.clone(), name: name.to_owned() };
        let found = caller.store().applications.get(&key);
        let (verb, refusal) = match (found, plan.refused.get(name)) {
            // The reason would name its project or its owner.
            (Some(found), Some(_)) if !owns(&set, &found) && !application::may(caller, "get", &found) => {
                (Verb::Refuse, Some("another Application has this name".to_owned()))
            }
            (_, Some(reason)) => (Verb::Refuse, Some(reason.clone())),
            (None, None) => (Verb::Create, None),
            (Some(_), None) if !updated.contains(name) => (Verb::Keep, None),
            (Some(found), None) => (if owns(&set, &found) { Verb::Update } else { Verb::Adopt }, None),
        };
        let problem = match refusal {
            Some(reason) => reason,
            None => projects_objection(caller, manifest).await.unwrap_or_default(),
        };
        outcomes.push(Outcome { problem, ..Outcome::new(name, verb) });
    }
    let basis = old.as_ref().map(written).unwrap_or_default();
    Ok(SetPlan { withheld: plan.withheld, ..SetPlan::new(basis, Some(given), outcomes) })
}

/// The loop takes the resources finalizer off an Application whose cluster is gone, before it deletes that.
fn as_dropped(caller: &Caller, found: &Arc<Application>) -> Arc<Application> {
    let (settings, mut found) = (caller.store().settings.borrow().clone(), found.clone());
    if cluster::resolve(&settings.clusters, &found.spec.destination, &found.metadata.namespace).is_err() {
        Arc::make_mut(&mut found).metadata.finalizers.retain(|name| !name.starts_with(finalizer::RESOURCES));
    }
    found
}

/// Such an Application is written, but never syncs.
async fn projects_objection(caller: &Caller, manifest: &Value) -> Option<String> {
    let application = Application::deserialize(manifest).ok()?;
    caller.context().admit(&application).await.err().map(|error| error.to_string())
}
