//! The Leases through which controllers divide the clusters and talk to each other, and the copy of them in memory.

mod notes;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1 as stored;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use windlass_cluster::watch::{self, Event, Watch, ordinal};
use windlass_cluster::{Api, ApiError, ClusterInfo, Resource};
use windlass_core::shards::{self, Holder, LEASE_DURATION};
use windlass_core::why::Controller;

pub use self::notes::{ClusterReport, Notes};
use crate::{Change, Role, Store, pushes};

/// Short enough for a second try before the renewal deadline.
pub const TIMEOUT: Duration = Duration::from_secs(3);
const LIST_TIMEOUT: Duration = Duration::from_secs(15);
const SELECTOR: &str = "windlass.dev/lease in (controller,cluster,pushes)";
const LABEL: &str = "windlass.dev/lease";
const NOTES: &str = "windlass.dev/notes";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// One for each controller, which renews it.
    Controller,
    /// One for each shard. It is not renewed, so a thousand clusters cost no more requests than one.
    Cluster,
    /// Carries webhooks to the controllers.
    Pushes,
}

#[derive(Clone)]
pub struct Lease {
    pub name: String,
    kind: Option<Kind>,
    pub version: u64,
    pub identity: String,
    pub renewed_at: Option<Timestamp>,
    pub notes: Notes,
    /// When this version arrived here.
    pub seen_at: Instant,
}

pub struct Leases {
    api: Api,
    resource: Resource,
    known: Mutex<Known>,
    /// Whether they are followed. A command does not, nor does a controller that has no right to and works alone.
    pub is_watched: bool,
}

#[derive(Default)]
pub struct Known(BTreeMap<String, Lease>);

impl Kind {
    fn label(self) -> &'static str {
        match self {
            Self::Controller => "controller",
            Self::Cluster => "cluster",
            Self::Pushes => "pushes",
        }
    }

    fn object(self, name: &str, version: Option<u64>, identity: &str, notes: &Notes) -> Value {
        json!(stored::Lease {
            metadata: ObjectMeta {
                name: Some(name.to_owned()),
                resource_version: version.map(|version| version.to_string()),
                labels: Some([(LABEL.to_owned(), self.label().to_owned())].into()),
                annotations: Some([(NOTES.to_owned(), json!(notes).to_string())].into()),
                ..ObjectMeta::default()
            },
            spec: Some(stored::LeaseSpec {
                holder_identity: Some(identity.to_owned()),
                lease_duration_seconds: LEASE_DURATION.as_secs().try_into().ok().filter(|_| self == Self::Controller),
                renew_time: Some(MicroTime(Timestamp::now())),
                ..stored::LeaseSpec::default()
            }),
        })
    }
}

impl From<stored::Lease> for Lease {
    fn from(stored::Lease { metadata, spec }: stored::Lease) -> Self {
        let (spec, label) = (spec.unwrap_or_default(), metadata.labels.and_then(|mut labels| labels.remove(LABEL)));
        let notes = metadata.annotations.and_then(|annotations| serde_json::from_str(annotations.get(NOTES)?).ok());
        Self {
            name: metadata.name.unwrap_or_default(),
            kind: [Kind::Controller, Kind::Cluster, Kind::Pushes]
                .into_iter()
                .find(|kind| label.as_deref() == Some(kind.label())),
            version: metadata.resource_version.as_deref().map_or(0, ordinal),
            identity: spec.holder_identity.unwrap_or_default(),
            renewed_at: spec.renew_time.map(|time| time.0),
            notes: notes.unwrap_or_default(),
            seen_at: Instant::now(),
        }
    }
}

impl Lease {
    fn read(object: Value) -> Result<Self, ApiError> {
        Ok(serde_json::from_value::<stored::Lease>(object)?.into())
    }

    pub fn holder(&self) -> Holder<'_> {
        Holder { identity: &self.identity, term: &self.notes.term }
    }
}

impl Leases {
    /// Fails where the process needs Leases and may not list them.
    pub(crate) async fn open(api: &Api, namespace: &str, role: &Role) -> Result<Self, ApiError> {
        let resource = Resource::new("coordination.k8s.io", "v1", "leases", namespace);
        let is_watched = *role != Role::Command
            && match api.probe(&resource, LIST_TIMEOUT).await {
                Err(error)
                    if error.code() == Some(403) && matches!(role, Role::Controller { may_be_alone: true, .. }) =>
                {
                    tracing::warn!(
                        "this account may not use Leases, so nothing keeps a second Windlass from reconciling the same Applications; \
                         allow it every verb on leases.coordination.k8s.io in its namespace, and restart"
                    );
                    false
                }
                outcome => outcome.map(|()| true)?,
            };
        Ok(Self { api: api.unqueued(TIMEOUT), resource, known: Mutex::default(), is_watched })
    }

    pub fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock()
    }

    /// Creates the Lease, or replaces the one with this version. Where that is no longer so, it gives a conflict.
    pub async fn write(
        &self,
        kind: Kind,
        name: &str,
        version: Option<u64>,
        identity: &str,
        notes: &Notes,
    ) -> Result<Lease, ApiError> {
        let lease = kind.object(name, version, identity, notes);
        self.keep(match version {
            None => self.api.create(&self.resource, &lease).await?,
            Some(_) => self.api.merge_patch(&self.resource, name, &lease).await?,
        })
    }

    /// Writes the Lease whatever it holds, for one whose every version matters only to the watches.
    pub(crate) async fn overwrite(
        &self,
        kind: Kind,
        name: &str,
        identity: &str,
        notes: &Notes,
    ) -> Result<(), ApiError> {
        let lease = kind.object(name, None, identity, notes);
        match self.api.merge_patch(&self.resource, name, &lease).await {
            Err(error) if error.is_not_found() => match self.api.create(&self.resource, &lease).await {
                Err(error) if error.is_conflict() => self.api.merge_patch(&self.resource, name, &lease).await,
                outcome => outcome,
            },
            outcome => outcome,
        }
        .map(drop)
    }

    /// Asks the API server.
    pub async fn fetch(&self, name: &str) -> Result<Option<Lease>, ApiError> {
        self.api.get(&self.resource, name).await?.map(|found| self.keep(found)).transpose()
    }

    /// Deletes the Lease unless it has changed since this version.
    pub async fn delete(&self, name: &str, version: u64) -> Result<(), ApiError> {
        self.api.delete_unchanged(&self.resource, name, &version.to_string()).await?;
        self.known().remove(name, version);
        Ok(())
    }

    fn keep(&self, reply: Value) -> Result<Lease, ApiError> {
        Lease::read(reply).inspect(|lease| self.known().insert(lease.clone()))
    }

    /// What the controllers other than `identity` say of the clusters that they work on.
    pub fn reported_clusters(&self, identity: &str) -> Vec<ClusterInfo> {
        let known = self.known();
        let in_force =
            known.of(Kind::Cluster).filter(|lease| lease.identity != identity && known.controller_of(lease).is_some());
        in_force.flat_map(|lease| lease.notes.clusters.iter().map(ClusterReport::info)).collect()
    }

    /// Whether a controller is at work on the shard of this cluster.
    pub async fn controller(&self, server: &str) -> Controller {
        if self.is_watched {
            return self.known().controller(server, |lease| lease.seen_at.elapsed() >= LEASE_DURATION);
        }
        let Ok(listed) = self.api.list(&self.resource, SELECTOR).await else { return Controller::Unknown };
        let mut known = Known::default();
        listed.into_iter().flat_map(Lease::read).for_each(|lease| known.insert(lease));
        // One look has only the holder's own clock to go by, which may be a little behind.
        let is_old =
            |at: Timestamp| Timestamp::now().duration_since(at).as_secs_f64() >= 1.5 * LEASE_DURATION.as_secs_f64();
        known.controller(server, |lease| lease.renewed_at.is_none_or(is_old))
    }
}

impl Known {
    pub fn get(&self, name: &str) -> Option<&Lease> {
        self.0.get(name)
    }

    pub fn of(&self, kind: Kind) -> impl Iterator<Item = &Lease> {
        self.0.values().filter(move |lease| lease.kind == Some(kind))
    }

    fn controller_of(&self, shard: &Lease) -> Option<&Lease> {
        self.of(Kind::Controller).find(|member| member.holder() == shard.holder())
    }

    fn controller(&self, server: &str, is_silent: impl Fn(&Lease) -> bool) -> Controller {
        match self.get(&shards::name(server)).and_then(|shard| self.controller_of(shard)) {
            _ if self.of(Kind::Controller).next().is_none() => Controller::Unknown,
            Some(holder) if !is_silent(holder) && holder.notes.is_wary => Controller::Conflicting,
            Some(holder) if !is_silent(holder) => Controller::Running,
            _ => Controller::Absent,
        }
    }

    /// Replies arrive ahead of the watch, so older versions are ignored.
    fn insert(&mut self, lease: Lease) {
        if self.get(&lease.name).is_none_or(|known| known.version < lease.version) {
            self.0.insert(lease.name.clone(), lease);
        }
    }

    fn remove(&mut self, name: &str, version: u64) {
        if self.get(name).is_some_and(|known| known.version <= version) {
            self.0.remove(name);
        }
    }

    fn replace(&mut self, all: Vec<Lease>, version: u64) {
        self.0.retain(|name, known| known.version > version || all.iter().any(|lease| lease.name == *name));
        all.into_iter().for_each(|lease| self.insert(lease));
    }
}

/// Returns once the Leases are known.
pub(crate) async fn start(store: &Arc<Store>) {
    if store.leases.is_watched {
        let (listed, is_listed) = oneshot::channel();
        tokio::spawn(follow(store.clone(), listed));
        tokio::spawn(pushes::send(store.clone()));
        let _ = is_listed.await;
    }
}

async fn follow(store: Arc<Store>, listed: oneshot::Sender<()>) {
    let (leases, mut listed) = (&store.leases, Some(listed));
    let watch = Watch { selector: SELECTOR.into(), ..leases.resource.clone().into() };
    let parse = |json: &str| serde_json::from_str::<stored::Lease>(json).map(Lease::from);
    watch::follow(&store.api.unqueued(LIST_TIMEOUT), &watch, parse, |event| {
        let mut known = leases.known();
        let before = known.of(Kind::Pushes).next().map(|lease| lease.version);
        match event {
            Event::Listed(all, version) => {
                known.replace(all, version);
                listed.take().map(|listed| listed.send(()));
            }
            Event::Applied(lease) => known.insert(lease),
            Event::Deleted(lease) => known.remove(&lease.name, lease.version),
            Event::Failed(error) => return tracing::warn!(%error, "cannot watch the Leases; trying again"),
            Event::Listing | Event::Resumed => return,
        }
        let relayed =
            known.of(Kind::Pushes).find(|lease| Some(lease.version) != before && lease.identity != store.identity());
        let push = relayed.and_then(|lease| lease.notes.push.clone());
        drop(known);
        push.iter().for_each(|push| store.hear(push));
        store.observers.notify(Change::Leases);
    })
    .await;
}
