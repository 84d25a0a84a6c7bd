//! Which server has whose tunnel. Each server that has any keeps one Lease, which lists them.
//!
//! A Lease is only a hint where to ask: mutual TLS proves the server, and the server knows what it holds.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::{Value, json};
use windlass_cluster::watch::{self, Event, Watch};
use windlass_cluster::{Api, ApiError, Resource};
use windlass_core::object::{annotation, text};

const LABEL: &str = "windlass.dev/tunnels";
const AGENTS: &str = "windlass.dev/agents";
pub const RENEWAL: Duration = Duration::from_secs(10);
const DURATION: SignedDuration = SignedDuration::from_secs(30);
/// A Lease this old is deleted by any other server. If its own still runs, the next renewal makes it anew.
const ABANDONED: SignedDuration = SignedDuration::from_secs(120);

pub struct Leases {
    api: Api,
    resource: Resource,
    known: Mutex<BTreeMap<String, Lease>>,
}

struct Lease {
    version: String,
    address: String,
    agents: BTreeSet<String>,
    renewed_at: Timestamp,
}

impl Lease {
    fn parse(json: &str) -> Result<(String, Self), serde_json::Error> {
        let object = watch::value(json)?;
        let lease = Self {
            version: text(&object["metadata"]["resourceVersion"]).to_owned(),
            address: text(&object["spec"]["holderIdentity"]).to_owned(),
            agents: annotation(&object, AGENTS).unwrap_or_default().split(',').map(str::to_owned).collect(),
            renewed_at: text(&object["spec"]["renewTime"]).parse().unwrap_or_default(),
        };
        Ok((text(&object["metadata"]["name"]).to_owned(), lease))
    }

    fn age(&self) -> SignedDuration {
        Timestamp::now().duration_since(self.renewed_at)
    }
}

impl Leases {
    pub fn new(api: Api, namespace: &str) -> Self {
        Self { api, resource: Resource::new("coordination.k8s.io", "v1", "leases", namespace), known: Mutex::default() }
    }

    pub async fn follow(&self) {
        let watch = Watch { selector: LABEL.into(), ..self.resource.clone().into() };
        watch::follow(&self.api, &watch, Lease::parse, |event| match event {
            Event::Listed(all, _) => *self.known.lock() = all.into_iter().collect(),
            Event::Applied((name, lease)) => drop(self.known.lock().insert(name, lease)),
            Event::Deleted((name, _)) => drop(self.known.lock().remove(&name)),
            Event::Failed(error) => tracing::warn!(%error, "cannot watch the Leases that say where agents are"),
            Event::Listing | Event::Resumed => {}
        })
        .await;
    }

    /// The addresses of the servers that claim the agent, the latest claim first, and whether each is current. An
    /// expired one may still be true: tunnels survive an outage of the cluster that holds the Leases.
    pub fn holders(&self, agent: &str) -> Vec<(String, bool)> {
        let known = self.known.lock();
        let mut claims: Vec<&Lease> = known.values().filter(|lease| lease.agents.contains(agent)).collect();
        claims.sort_by_key(|lease| std::cmp::Reverse(lease.renewed_at));
        claims.into_iter().map(|lease| (lease.address.clone(), lease.age() < DURATION)).collect()
    }

    /// The name follows from the address, so a restarted server replaces what it claimed before.
    pub async fn advertise(&self, address: &str, agents: &[String]) -> Result<(), ApiError> {
        let hash = windlass_core::cluster::token_hash(address);
        let own = format!("windlass-tunnels-{}", hash.get(..16).unwrap_or_default());
        if !agents.is_empty() {
            let lease = lease(&own, address, agents);
            match self.api.merge_patch(&self.resource, &own, &lease).await {
                Err(error) if error.is_not_found() => self.api.create(&self.resource, &lease).await?,
                renewed => renewed?,
            };
        }
        let is_over = |name: &str, lease: &Lease| if name == own { agents.is_empty() } else { lease.age() > ABANDONED };
        let over: Vec<_> = (self.known.lock().iter())
            .filter(|(name, lease)| is_over(name, lease))
            .map(|(name, lease)| (name.clone(), lease.version.clone()))
            .collect();
        for (name, version) in over {
            match self.api.delete_unchanged(&self.resource, &name, &version).await {
                Err(error) if !error.is_not_found() && !error.is_conflict() => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}

fn lease(name: &str, address: &str, agents: &[String]) -> Value {
    json!({
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": name, "labels": {LABEL: "true"}, "annotations": {AGENTS: agents.join(",")}},
        "spec": {
            "holderIdentity": address,
            "leaseDurationSeconds": DURATION.as_secs(),
            "renewTime": format!("{:.6}", Timestamp::now()),
        },
    })
}
