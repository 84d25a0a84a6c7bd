//! Lists of Applications, filtered, sorted, paged and cut from memory.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::json;
use windlass_api::{Application, ApplicationStatus, ObjectMeta, Time};
use windlass_cluster::watch::ordinal;
use windlass_core::record::{self, Record};
use windlass_core::repo_url;
use windlass_core::selector::LabelSelector;
use windlass_wire::messages::activity::Activity;
use windlass_wire::messages::k8s::ListMeta;

use super::facets::{self, Addresses, Counts, Facet};
use super::{APPLICATIONS, activity, rbac_name};
use crate::services::fields::Fields;
use crate::services::{listing, stored};
use crate::{Caller, Error};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Query {
    pub name: String,
    pub app_namespace: String,
    pub refresh: Option<String>,
    pub resource_version: String,
    pub fields: String,
    pub activity: bool,
    /// Each is `NAMESPACE/NAME`.
    names: BTreeSet<String>,
    projects: Vec<String>,
    project: Vec<String>,
    selector: String,
    repo: String,
    search: String,
    sync_statuses: Vec<String>,
    health_statuses: Vec<String>,
    clusters: Vec<String>,
    namespaces: Vec<String>,
    operations: Vec<String>,
    holds: Vec<String>,
    facets: bool,
    sort: String,
    offset: usize,
    limit: usize,
}

/// The part of a query that selects.
pub struct Selection {
    pub query: Query,
    selector: LabelSelector,
    addresses: Addresses,
}

/// An Application that is written with the chosen fields only.
pub struct Shown(pub Arc<Application>, pub Arc<Fields>);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct List {
    metadata: ListMeta,
    items: Option<Vec<Shown>>,
    /// Over all pages. It is given only to those who page.
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    facets: Option<BTreeMap<&'static str, Counts>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    cluster_names: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    activities: BTreeMap<String, Activity>,
}

#[derive(Default, Serialize)]
struct Summary {
    total: usize,
    sync: Counts,
    health: Counts,
}

type Order = fn(&Application, &Application) -> Ordering;

impl Query {
    pub fn projects(&self) -> &[String] {
        if self.project.is_empty() { &self.projects } else { &self.project }
    }
}

impl Selection {
    pub fn of(caller: &Caller, query: Query) -> Result<Self, Error> {
        let mut addresses = Addresses::default();
        if query.facets || !query.clusters.is_empty() {
            let (settings, readable) = (caller.store().settings.borrow().clone(), caller.filter("clusters", "get"));
            addresses = Addresses::of(&settings.clusters, |cluster| {
                readable.allows(&stored::scoped_name(&cluster.project, &cluster.server))
            });
        }
        Self::new(query, addresses)
    }

    fn new(mut query: Query, addresses: Addresses) -> Result<Self, Error> {
        (query.search, query.repo) = (query.search.trim().to_lowercase(), repo_url::normalize(&query.repo));
        query.clusters = query.clusters.iter().map(|cluster| addresses.resolve(cluster).to_owned()).collect();
        Ok(Self { selector: LabelSelector::parse(&query.selector).map_err(Error::invalid)?, query, addresses })
    }

    pub fn matches(&self, application: &Application) -> bool {
        self.passes(application).iter().all(|passes| *passes) && self.matches_but_for_facets(application)
    }

    /// For each facet, whether the Application has a value that is asked for.
    fn passes(&self, application: &Application) -> [bool; facets::ALL.len()] {
        facets::ALL.map(|(facet, _)| {
            let wanted: &[String] = match facet {
                Facet::Sync => &self.query.sync_statuses,
                Facet::Health => &self.query.health_statuses,
                Facet::Operation => &self.query.operations,
                Facet::Hold => &self.query.holds,
                Facet::Project => self.query.projects(),
                Facet::Cluster => &self.query.clusters,
                Facet::Namespace => &self.query.namespaces,
            };
            wanted.is_empty()
                || facet.values(application, &self.addresses).any(|value| wanted.iter().any(|one| one == value))
        })
    }

    fn matches_but_for_facets(&self, Application { metadata, spec, .. }: &Application) -> bool {
        let (query, is) = (&self.query, |wanted: &str, value: &str| wanted.is_empty() || wanted == value);
        let mut repositories = spec.all_sources().iter().map(|source| repo_url::normalize(&source.repo_url));
        is(&query.name, &metadata.name)
            && is(&query.app_namespace, &metadata.namespace)
            && (query.names.is_empty() || query.names.contains(&full_name(metadata)))
            && metadata.name.contains(&query.search)
            && self.selector.matches(&metadata.labels)
            && (query.repo.is_empty() || repositories.any(|url| url == query.repo))
    }
}

fn full_name(metadata: &ObjectMeta) -> String {
    format!("{}/{}", metadata.namespace, metadata.name)
}

pub async fn list(caller: Caller, query: Query) -> Result<List, Error> {
    let (readable, fields) = (caller.filter(APPLICATIONS, "get"), Arc::new(Fields::parse(&query.fields, "items")?));
    let (selection, mut found) = (Selection::of(&caller, query)?, caller.store().applications.all());
    let Query { sort: key, offset, limit, facets: wants_facets, .. } = &selection.query;
    found.retain(|one| {
        let is_needed = if *wants_facets { selection.matches_but_for_facets(one) } else { selection.matches(one) };
        is_needed && readable.allows(&rbac_name(&caller, one))
    });
    let facets = wants_facets
        .then(|| facets::count(found.iter().map(|one| (&**one, selection.passes(one))), &selection.addresses));
    let clusters = facets.as_ref().and_then(|facets| facets.get("clusters"));
    let cluster_names = clusters.map(|clusters| selection.addresses.names(clusters)).unwrap_or_default();
    found.retain(|one| !wants_facets || selection.passes(one).iter().all(|passes| *passes));
    sort(&mut found, key)?;

    let version = found.iter().map(|application| ordinal(&application.metadata.resource_version)).max();

    let mut summary = Summary { total: found.len(), ..Summary::default() };
    for status in found.iter().map(|application| &application.status) {
        facets::add(&mut summary.sync, status.sync_code().as_str());
        facets::add(&mut summary.health, status.health_code().as_str());
    }
    let (page, remaining) = listing::page(found, *offset, *limit);
    let (now, described) = (Timestamp::now(), page.iter().filter(|_| selection.query.activity));
    let activities = described.map(|one| (full_name(&one.metadata), activity::of(one, now))).collect();
    let items: Vec<Shown> = page.into_iter().map(|application| Shown(application, fields.clone())).collect();
    let metadata = ListMeta {
        resource_version: version.unwrap_or_default().to_string(),
        remaining_item_count: remaining.and_then(|count| count.try_into().ok()),
        ..ListMeta::default()
    };
    let items = Some(items).filter(|items| !items.is_empty());
    Ok(List { metadata, items, summary: (*limit > 0).then_some(summary), facets, cluster_names, activities })
}

/// A leading `-` reverses. Ties go by name, so that pages do not overlap.
fn sort(applications: &mut [Arc<Application>], key: &str) -> Result<(), Error> {
    fn synced_at(application: &Application) -> Option<Time> {
        match &application.status.operation_state {
            Some(state) if !record::is_dry_run(state) => Some(state.finished_at.unwrap_or(state.started_at)),
            None if application.status.history.is_empty() => None,
            _ => Record::of(application).journal.last_sync(&application.status).map(|last| last.at),
        }
    }
    let by_name: Order =
        |a, b| (&a.metadata.name, &a.metadata.namespace).cmp(&(&b.metadata.name, &b.metadata.namespace));
    let order: Order = match key.trim_start_matches('-') {
        "" | "name" => by_name,
        "project" => |a, b| a.spec.project_name().cmp(b.spec.project_name()),
        "sync" => |a, b| a.status.sync_code().as_str().cmp(b.status.sync_code().as_str()),
        "health" => |a, b| a.status.health_code().cmp(&b.status.health_code()),
        "createdAt" => |a, b| a.metadata.creation_timestamp.cmp(&b.metadata.creation_timestamp),
        "syncedAt" => |a, b| synced_at(a).cmp(&synced_at(b)),
        other => {
            let known = "name, project, sync, health, createdAt or syncedAt";
            return Err(Error::invalid(format!("cannot sort by {other:?}; use {known}")));
        }
    };
    let is_reversed = key.starts_with('-');
    applications
        .sort_unstable_by(|a, b| if is_reversed { order(b, a) } else { order(a, b) }.then_with(|| by_name(a, b)));
    Ok(())
}

impl Serialize for Shown {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(application, fields) = self;
        if matches!(**fields, Fields::All) {
            return application.serialize(serializer);
        }
        // The long lists of the status are most of an Application, so those that are not wanted are never encoded.
        fn wanted<T: Clone + Default>(fields: &Fields, path: &[&str], part: &T) -> T {
            if fields.wants(path) { part.clone() } else { T::default() }
        }
        let Application { api_version, kind, metadata, spec, operation, status } = &**application;
        let mut light = ApplicationStatus {
            resources: wanted(fields, &["status", "resources"], &status.resources),
            history: wanted(fields, &["status", "history"], &status.history),
            operation_state: wanted(fields, &["status", "operationState"], &status.operation_state),
            sync: status.sync.clone(),
            health: status.health.clone(),
            conditions: status.conditions.clone(),
            source_type: status.source_type.clone(),
            source_types: status.source_types.clone(),
            summary: status.summary.clone(),
            resource_health_source: status.resource_health_source.clone(),
            controller_namespace: status.controller_namespace.clone(),
            source_hydrator: status.source_hydrator.clone(),
            ..*status
        };
        if let Some(state) = &mut light.operation_state {
            state.sync_result.take_if(|_| !fields.wants(&["status", "operationState", "syncResult"]));
        }
        let mut value = json!(Application {
            api_version: api_version.clone(),
            kind: kind.clone(),
            metadata: metadata.clone(),
            spec: wanted(fields, &["spec"], spec),
            operation: operation.clone(),
            status: light,
        });
        fields.cut(&mut value);
        value.serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applications() -> Vec<Arc<Application>> {
        let application = |(name, project, health)| {
            let spec = json!({"project": project, "source": {"repoURL": format!("https://git/{project}.git")}});
            let status = json!({"health": {"status": health}, "resources": [{"name": "a"}]});
            serde_json::from_value(json!({"metadata": {"name": name}, "spec": spec, "status": status})).unwrap()
        };
        [("web-b", "red", "Healthy"), ("db", "", "Degraded"), ("web-a", "blue", "Healthy")].map(application).into()
    }

    #[test]
    fn filters_add_up_and_ties_are_sorted_by_name() {
        for (query, wanted) in [
            (json!({}), "db web-a web-b"),
            (json!({"sort": "-health"}), "web-a web-b db"),
            (json!({"sort": "-name", "search": "WEB"}), "web-b web-a"),
            (json!({"projects": ["default", "red"], "healthStatuses": ["Degraded"]}), "db"),
            (json!({"repo": "https://git/blue"}), "web-a"),
            (json!({"clusters": ["east"]}), ""),
            (json!({"names": ["/db", "/web-b", "other/web-a"]}), "db web-b"),
        ] {
            let (selection, mut found) =
                (Selection::new(Query::deserialize(&query).unwrap(), Addresses::default()).unwrap(), applications());
            found.retain(|application| selection.matches(application));
            sort(&mut found, &selection.query.sort).unwrap();
            assert_eq!(
                found.iter().map(|found| &*found.metadata.name).collect::<Vec<_>>().join(" "),
                wanted,
                "{query}"
            );
        }
        assert!(sort(&mut applications(), "colour").is_err());
    }

    #[test]
    fn leaving_parts_unencoded_gives_what_cutting_the_whole_gives() {
        for text in ["items.metadata.name,items.status.health", "-items.status.resources,items.spec", "items.status"] {
            let (fields, application) = (Fields::parse(text, "items").unwrap(), applications().remove(0));
            let mut whole = json!(application);
            fields.cut(&mut whole);
            assert_eq!(json!(Shown(application, Arc::new(fields))), whole, "{text}");
        }
    }
}
