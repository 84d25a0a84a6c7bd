//! The ApplicationSet service.

mod plans;

use std::collections::BTreeMap;

use futures::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::watch as channel;
use tokio_util::task::AbortOnDropHandle;
use windlass_api::names::{self, annotation};
use windlass_api::{ApplicationSet, Generator, ObjectMeta, ProjectSpec, ResourceNode, ResourceRef, ResourceStatus};
use windlass_appset::{Options, Preview};
use windlass_cluster::watch::{self, Event, ordinal};
use windlass_cluster::{ApiError, Resource};
use windlass_core::object::text;
use windlass_core::options::Propagation;
use windlass_core::project::{matches_namespace, permits_repository};
use windlass_core::selector::LabelSelector;
use windlass_wire::messages::{ApplicationSetTree, ApplicationSetWatchEvent, List};

use super::stored;
use crate::{Caller, Code, Empty, Error, Registry};

const SETS: &str = "applicationsets";
const KIND: &str = "ApplicationSet";

pub fn register(registry: &mut Registry) {
    registry.unary("applicationset.List", list);
    registry.stream("applicationset.Watch", watch);
    registry.unary("applicationset.Get", get);
    registry.unary("applicationset.ResourceTree", tree);
    registry.unary("applicationset.ListResourceEvents", events);
    registry.unary("applicationset.Create", create);
    registry.unary("applicationset.Generate", generate);
    registry.unary("applicationset.Delete", delete);
    registry.unary("applicationset.SavePlan", plans::save_plan);
    registry.unary("applicationset.DeletionPlan", plans::deletion_plan);
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Query {
    name: String,
    #[serde(alias = "appSetNamespace")]
    appset_namespace: String,
    projects: Vec<String>,
    selector: String,
    resource_version: String,
    /// The id of the plan that was shown.
    plan: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    #[serde(alias = "applicationSet")]
    applicationset: ApplicationSet,
    upsert: Option<bool>,
    dry_run: bool,
    /// The id of the plan that was shown.
    plan: String,
}

/// As they would be stored, with any fields that Windlass does not know.
#[derive(Serialize)]
struct Generated {
    applications: Vec<Value>,
}

fn options(caller: &Caller) -> &Options {
    caller.server.applicationsets.get_or_init(Options::default)
}

fn is_served(caller: &Caller, namespace: &str) -> bool {
    namespace == caller.store().namespaces.control_plane
        || options(caller).namespaces.iter().any(|pattern| matches_namespace(pattern, namespace))
}

fn rbac_name(caller: &Caller, ApplicationSet { metadata, spec, .. }: &ApplicationSet) -> String {
    stored::rbac_name(caller.context(), &spec.template.spec.project, &metadata.namespace, &metadata.name)
}

fn known(object: &Value) -> Result<ApplicationSet, Error> {
    let mut set: ApplicationSet = stored::parse(object)?;
    set.metadata.annotations.remove(annotation::LAST_APPLIED);
    Ok(set)
}

impl Query {
    /// One that is missing and one that is forbidden give the same error.
    async fn find(&self, caller: &Caller, action: &str) -> Result<ApplicationSet, Error> {
        let namespace = stored::namespace_or_own(caller.context(), &self.appset_namespace);
        let found = match caller.store().api.get(&Resource::argo(SETS, namespace), &self.name).await {
            Err(ApiError::InvalidName(_)) => None,
            found => found?.filter(|_| is_served(caller, namespace)).and_then(|object| known(&object).ok()),
        };
        if let Some(set) = found.filter(|set| caller.can(SETS, action, &rbac_name(caller, set))) {
            return Ok(set);
        }
        // The stock CLI asks before it creates, and goes on only after NotFound. So that is the answer to whoever
        // could have one of this name in any project.
        let name_in = |project: &str| stored::rbac_name(caller.context(), project, namespace, &self.name);
        let could_have = caller
            .store()
            .projects
            .all()
            .iter()
            .any(|project| caller.can(SETS, action, &name_in(&project.metadata.name)));
        let missing = Error::not_found(format!("applicationsets.argoproj.io {:?} not found", self.name));
        Err(if could_have { missing } else { Error::denied() })
    }

    fn collection(&self, caller: &Caller) -> Resource {
        let own = &caller.store().namespaces.control_plane;
        Resource::argo(SETS, if options(caller).namespaces.is_empty() { own } else { &self.appset_namespace })
    }

    fn into_filter(self, caller: &Caller) -> Result<impl Fn(&ApplicationSet) -> bool + use<>, Error> {
        let (readable, caller) = (caller.filter(SETS, "get"), caller.clone());
        let selector = LabelSelector::parse(&self.selector).map_err(Error::invalid)?;
        Ok(move |set: &ApplicationSet| {
            let (metadata, project) = (&set.metadata, set.spec.template.spec.project_name());
            (self.name.is_empty() || self.name == metadata.name)
                && (self.appset_namespace.is_empty() || self.appset_namespace == metadata.namespace)
                && (self.projects.is_empty() || self.projects.iter().any(|wanted| wanted == project))
                && selector.matches(&metadata.labels)
                && is_served(&caller, &metadata.namespace)
                && readable.allows(&rbac_name(&caller, set))
        })
    }
}

async fn list(caller: Caller, query: Query) -> Result<List<ApplicationSet>, Error> {
    let (resource, shows) = (query.collection(&caller), query.into_filter(&caller)?);
    let all = match caller.store().api.list(&resource, "").await {
        // The CRD is optional.
        Err(error) if error.is_not_found() => Vec::new(),
        all => all?,
    };
    let mut sets: Vec<ApplicationSet> = all.iter().filter_map(|object| known(object).ok()).filter(shows).collect();
    sets.sort_by(|a, b| a.metadata.name.cmp(&b.metadata.name));
    Ok(List::from_iter(sets))
}

type Sets = BTreeMap<String, std::sync::Arc<ApplicationSet>>;

/// Each stream has a watch of its own. The client is sent the difference from what it has, so nothing queues up.
async fn watch(
    caller: Caller,
    query: Query,
) -> Result<impl Stream<Item = Result<ApplicationSetWatchEvent, Error>>, Error> {
    let since = if query.name.is_empty() { ordinal(&query.resource_version) } else { 0 };
    let (api, resource, shows) = (caller.store().api.clone(), query.collection(&caller), query.into_filter(&caller)?);
    let (mirror, changes) = channel::channel(Sets::new());
    let task = AbortOnDropHandle::new(tokio::spawn(async move {
        let parse = |json: &str| {
            watch::value(json).map(|object| known(&object).ok().map(|set| (set.metadata.uid.clone(), set.into())))
        };
        watch::follow(&api, &resource.into(), parse, |event| match event {
            Event::Listed(all, _) => drop(mirror.send_replace(all.into_iter().flatten().collect())),
            Event::Applied(set) => mirror.send_modify(|sets| sets.extend(set)),
            Event::Deleted(Some((uid, _))) => mirror.send_modify(|sets| drop(sets.remove(&uid))),
            _ => {}
        })
        .await;
    }));
    let states = stream::unfold((changes, task), async |(mut changes, task)| {
        changes.changed().await.ok()?;
        let sets = changes.borrow_and_update().clone();
        Some((sets, (changes, task)))
    });
    let mut sent = Sets::new();
    Ok(states.flat_map(move |mut sets| {
        sets.retain(|_, set| shows(set));
        let gone = sent.iter().filter(|(uid, _)| !sets.contains_key(*uid)).map(|(_, set)| ("DELETED", set));
        let changed = sets.iter().filter_map(|(uid, set)| match sent.get(uid) {
            None => (ordinal(&set.metadata.resource_version) > since).then_some(("ADDED", set)),
            Some(old) => (old.metadata.resource_version != set.metadata.resource_version).then_some(("MODIFIED", set)),
        });
        let events: Vec<_> = gone.chain(changed).map(|(change, set)| (change, set.clone())).collect();
        sent = sets;
        stream::iter(events).map(|(change, set)| {
            Ok(ApplicationSetWatchEvent { r#type: change.into(), application_set: ApplicationSet::clone(&set) })
        })
    }))
}

async fn get(caller: Caller, query: Query) -> Result<ApplicationSet, Error> {
    query.find(&caller, "get").await
}

async fn tree(caller: Caller, query: Query) -> Result<ApplicationSetTree, Error> {
    let ApplicationSet { metadata, status, .. } = query.find(&caller, "get").await?;
    let parent = ResourceRef {
        group: names::GROUP.into(),
        version: names::VERSION.into(),
        kind: KIND.into(),
        namespace: metadata.namespace,
        name: metadata.name,
        uid: metadata.uid,
    };
    let node = |ResourceStatus { group, version, kind, name, health, .. }| {
        let (namespace, parent_refs) = (parent.namespace.clone(), vec![parent.clone()]);
        ResourceNode { group, version, kind, name, health, namespace, parent_refs, ..ResourceNode::default() }
    };
    Ok(ApplicationSetTree { nodes: status.resources.into_iter().map(node).collect() })
}

async fn events(caller: Caller, query: Query) -> Result<List<Value>, Error> {
    let metadata = query.find(&caller, "get").await?.metadata;
    stored::events(&caller.store().api, &metadata.namespace, &metadata.uid).await
}

/// What a client may choose of an ApplicationSet, if the caller may create that.
async fn admit(caller: &Caller, given: ApplicationSet) -> Result<ApplicationSet, Error> {
    let namespace = stored::namespace_or_own(caller.context(), &given.metadata.namespace);
    let mut set = ApplicationSet {
        api_version: names::API_VERSION.into(),
        kind: KIND.into(),
        metadata: stored::chosen_metadata(&given.metadata, namespace),
        spec: given.spec,
        ..ApplicationSet::default()
    };
    set.metadata.annotations.remove(annotation::LAST_APPLIED);
    caller.require(SETS, "create", &rbac_name(caller, &set))?;
    let project = set.spec.template.spec.project_name();
    let is_unknown = |generator: &Generator| Generator { selector: None, ..generator.clone() } == Generator::default();
    if !is_served(caller, namespace) {
        Err(Error::invalid(format!("ApplicationSets in the namespace {namespace} are not served")))
    } else if project.contains("{{")
        || names_other_project(&json!(set.spec.generators), &set.spec.template.spec.project)
    {
        Err(Error::invalid(
            "the policy can judge only an ApplicationSet with one literal project; apply this one with kubectl",
        ))
    } else if set.spec.generators.iter().any(is_unknown) {
        Err(Error::invalid("an entry of spec.generators names no known generator"))
    } else {
        let missing =
            || Error::invalid(format!("the ApplicationSet names the project {project}, which does not exist"));
        let project =
            caller.store().effective_project(&*caller.store().find_project(project).await?.ok_or_else(missing)?);
        match reach_beyond(&json!(set.spec.generators), &project.spec).filter(|_| !caller.can(SETS, "create", "*/*")) {
            Some(what) => Err(Error::new(
                Code::PermissionDenied,
                format!("{what} needs the right to create ApplicationSets in every project"),
            )),
            None => Ok(set),
        }
    }
}

/// What in these generators would use credentials that are not the project's own.
fn reach_beyond(generators: &Value, project: &ProjectSpec) -> Option<String> {
    let inside = |part| reach_beyond(part, project);
    let beyond = |(name, value): (&String, &Value)| match (name.as_str(), value["repoURL"].as_str()) {
        ("template" | "elements" | "values", _) => None,
        ("secretName" | "appSecretName", _) => Some("a generator that names a Secret".to_owned()),
        ("git", Some(url)) if url.contains("{{") || !permits_repository(project, url) => {
            Some("a Git generator for a repository outside the project's sourceRepos".to_owned())
        }
        _ => reach_beyond(value, project),
    };
    match generators {
        Value::Object(fields) => fields.iter().find_map(beyond),
        Value::Array(items) => items.iter().find_map(inside),
        _ => None,
    }
}

/// A generator's own template wins over the ApplicationSet's, at any depth.
fn names_other_project(generators: &Value, project: &str) -> bool {
    let own = text(&generators["template"]["spec"]["project"]);
    let is_inside = |part| names_other_project(part, project);
    match generators {
        Value::Object(fields) => (!own.is_empty() && own != project) || fields.values().any(is_inside),
        Value::Array(items) => items.iter().any(is_inside),
        _ => false,
    }
}

async fn applications(caller: &Caller, set: &ApplicationSet) -> Result<Vec<Value>, Error> {
    let generated = Preview::of(caller.context(), options(caller).generators.clone()).applications(set).await;
    generated.map_err(|fault| Error::invalid(format!("cannot generate the Applications: {fault}")))
}

async fn generate(caller: Caller, request: Request) -> Result<Generated, Error> {
    Ok(Generated { applications: applications(&caller, &admit(&caller, request.applicationset).await?).await? })
}

async fn create(caller: Caller, request: Request) -> Result<ApplicationSet, Error> {
    let mut given = admit(&caller, request.applicationset.clone()).await?;
    if request.dry_run {
        let entry = |application: &Value| ResourceStatus {
            group: names::GROUP.into(),
            version: names::VERSION.into(),
            kind: "Application".into(),
            namespace: given.metadata.namespace.clone(),
            name: text(&application["metadata"]["name"]).into(),
            ..ResourceStatus::default()
        };
        given.status.resources = applications(&caller, &given).await?.iter().map(entry).collect();
        return Ok(given);
    }
    let mut planned_for = None;
    if !request.plan.is_empty() {
        let plan = plans::of_save(&caller, &given, &request).await?;
        plan.check(&request.plan)?;
        planned_for = Some(plan.basis);
    }
    let mut record = None;
    let change = |object: &mut Value| {
        let old = (!object.is_null()).then(|| known(object)).transpose()?;
        if planned_for.as_ref().is_some_and(|basis| *basis != old.as_ref().map(plans::written).unwrap_or_default()) {
            return Err(plans::stale());
        }
        let Some(old) = old else {
            (*object, record) = (json!(given), Some(("ResourceCreated", "created ApplicationSet")));
            return Ok(());
        };
        // Whoever confirms a plan has seen the stored metadata, so what they left out is meant to go.
        let ObjectMeta { labels, annotations, finalizers, .. } = match planned_for {
            Some(_) => given.metadata.clone(),
            None => stored::merged_metadata(&old.metadata, &given.metadata),
        };
        let metadata = ObjectMeta { labels, annotations, finalizers, ..old.metadata.clone() };
        let new = ApplicationSet { metadata, spec: given.spec.clone(), ..old.clone() };
        record = (new != old).then_some(("ResourceUpdated", "updated ApplicationSet"));
        if record.is_some() && request.upsert != Some(true) {
            return Err(stored::exists(&format!("the ApplicationSet {}", old.metadata.name), request.upsert));
        } else if record.is_some()
            && ![&old, &new].iter().all(|set| caller.can(SETS, "update", &rbac_name(&caller, set)))
        {
            return Err(Error::denied());
        }
        stored::carry_over(object, &old, &new);
        Ok(())
    };
    let resource = Resource::argo(SETS, &given.metadata.namespace);
    let set = known(&stored::modify(&caller.store().api, &resource, &given.metadata.name, change).await?)?;
    if let Some((reason, action)) = record {
        caller.audit(KIND, &set.metadata, reason, action).await;
    }
    Ok(set)
}

async fn delete(caller: Caller, query: Query) -> Result<Empty, Error> {
    let set = query.find(&caller, "delete").await?;
    // Planning takes a look at each Application's cluster, which is wasted if nothing could refuse.
    if !query.plan.is_empty() || !caller.store().policies.borrow().is_empty() {
        plans::of_deletion(&caller, &set).await.check(&query.plan)?;
    }
    let (resource, metadata) = (Resource::argo(SETS, &set.metadata.namespace), set.metadata);
    caller.store().api.delete(&resource, &metadata.name, &metadata.uid, Propagation::Background).await?;
    caller.audit(KIND, &metadata, "ResourceDeleted", "deleted ApplicationSet").await;
    Ok(Empty {})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generator_may_use_only_what_is_its_projects() {
        let project = ProjectSpec { source_repos: vec!["https://host/team/*".into()], ..ProjectSpec::default() };
        let is_beyond = |generator| reach_beyond(&json!([{"matrix": {"generators": [generator]}}]), &project).is_some();
        assert!(!is_beyond(json!({"git": {"repoURL": "https://host/team/shop"}})));
        assert!(!is_beyond(json!({"list": {"elements": [{"secretName": "only data"}]}})));
        assert!(is_beyond(json!({"git": {"repoURL": "https://host/other/shop"}})));
        assert!(is_beyond(json!({"pullRequest": {"gitea": {"tokenRef": {"secretName": "argocd-secret"}}}})));
    }
}
