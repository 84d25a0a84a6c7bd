//! The properties by which a list of Applications is narrowed, and how many have each value.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use windlass_api::names::{IN_CLUSTER_NAME, IN_CLUSTER_SERVER};
use windlass_api::{Application, Destination};
use windlass_core::cluster::ClusterSpec;
use windlass_core::record::{self, Record};
use windlass_core::redact;
use windlass_reconcile::Hold;

#[derive(Clone, Copy)]
pub enum Facet {
    Sync,
    Health,
    Operation,
    Hold,
    Project,
    Cluster,
    Namespace,
}

pub const ALL: [(Facet, &str); 7] = [
    (Facet::Sync, "sync"),
    (Facet::Health, "health"),
    (Facet::Operation, "operations"),
    (Facet::Hold, "holds"),
    (Facet::Project, "projects"),
    (Facet::Cluster, "clusters"),
    (Facet::Namespace, "namespaces"),
];

pub type Counts = BTreeMap<String, usize>;

/// The address of each cluster by its name, so that a cluster is one value however a destination names it.
#[derive(Default)]
pub struct Addresses(HashMap<String, String>);

impl Addresses {
    /// Which name has which address is known only to those who may read the cluster, but for the built-in pair.
    pub fn of(clusters: &[Arc<ClusterSpec>], may_read: impl Fn(&ClusterSpec) -> bool) -> Self {
        let mut by_name: HashMap<&str, Vec<&ClusterSpec>> = HashMap::new();
        for cluster in clusters.iter().filter(|cluster| !cluster.is_tenants && !cluster.name.is_empty()) {
            by_name.entry(&cluster.name).or_default().push(cluster);
        }
        let known = by_name.into_iter().filter_map(|(name, named)| {
            let server = &named.first()?.server;
            let is_built_in = name == IN_CLUSTER_NAME && server == IN_CLUSTER_SERVER;
            let is_plain = named.iter().all(|cluster| cluster.server == *server) && redact::url(server) == *server;
            (is_plain && (is_built_in || named.iter().any(|cluster| may_read(cluster))))
                .then(|| (name.to_owned(), server.clone()))
        });
        Self(known.collect())
    }

    pub fn resolve<'a>(&'a self, name_or_address: &'a str) -> &'a str {
        self.0.get(name_or_address).map_or(name_or_address.trim_end_matches('/'), String::as_str)
    }

    /// The names of these addresses. Of several, the first in the alphabet.
    pub fn names(&self, addresses: &Counts) -> BTreeMap<String, String> {
        let mut pairs = Vec::from_iter(self.0.iter().filter(|(_, address)| addresses.contains_key(*address)));
        pairs.sort();
        pairs.into_iter().rev().map(|(name, address)| (address.clone(), name.clone())).collect()
    }
}

impl Facet {
    /// An Application may have several holds or none, and has one value of every other facet.
    pub fn values<'a>(self, application: &'a Application, addresses: &'a Addresses) -> impl Iterator<Item = &'a str> {
        let (status, Destination { name, server, namespace, .. }) =
            (&application.status, &application.spec.destination);
        let one = |value| [Some(value), None, None];
        let values = match self {
            Self::Sync => one(status.sync_code().as_str()),
            Self::Health => one(status.health_code().as_str()),
            Self::Operation => one(operation(application)),
            Self::Hold => [(Hold::Pause, "Paused"), (Hold::Rollback, "Rollback"), (Hold::Dependency, "Dependency")]
                .map(|(hold, value)| hold.message(application).map(|_| value)),
            Self::Project => one(application.spec.project_name()),
            Self::Cluster => one(addresses.resolve(if name.is_empty() { server } else { name })),
            Self::Namespace => one(namespace.as_str()),
        };
        values.into_iter().flatten()
    }
}

/// A dry run that has ended says nothing of the Application.
fn operation(application: &Application) -> &'static str {
    let status = &application.status;
    match &status.operation_state {
        _ if application.metadata.deletion_timestamp.is_some() => "Deleting",
        Some(state) if !state.phase.is_finished() => state.phase.as_str(),
        _ if application.operation.is_some() => "Pending",
        Some(state) if !record::is_dry_run(state) => state.phase.as_str(),
        _ => Record::of(application).journal.last_sync(status).map_or("None", |last| last.phase.as_str()),
    }
}

pub fn add(counts: &mut Counts, value: &str) {
    match counts.get_mut(value) {
        Some(count) => *count += 1,
        None => drop(counts.insert(value.to_owned(), 1)),
    }
}

/// Each Application comes with whether it passes each facet's filter. A facet counts those that pass all the others,
/// so a count is what choosing that value would show.
pub fn count<'a>(
    applications: impl Iterator<Item = (&'a Application, [bool; ALL.len()])>,
    addresses: &Addresses,
) -> BTreeMap<&'static str, Counts> {
    let mut facets: [Counts; ALL.len()] = Default::default();
    for (application, passes) in applications {
        let failures = passes.iter().filter(|passes| !**passes).count();
        for ((counts, (facet, _)), passes) in facets.iter_mut().zip(ALL).zip(passes) {
            if failures == usize::from(!passes) {
                facet.values(application, addresses).filter(|value| !value.is_empty()).for_each(|one| add(counts, one));
            }
        }
    }
    ALL.into_iter().map(|(_, name)| name).zip(facets).collect()
}
