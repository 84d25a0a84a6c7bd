//! The Leases as they are stored, and the copy of them in memory.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use windlass_cluster::watch::ordinal;
use windlass_cluster::{ApiError, ClusterInfo, Resource};
use windlass_core::object::text;
use windlass_core::push::Push;
use windlass_core::shares::{Holder, LEASE_DURATION};

use super::inquiries::Answer;
use crate::Context;

/// Short enough for a second try before the renewal deadline.
pub const TIMEOUT: Duration = Duration::from_secs(3);
pub const SELECTOR: &str = "windlass.dev/lease in (controller,cluster,pushes)";
const LABEL: &str = "windlass.dev/lease";
const NOTES: &str = "windlass.dev/notes";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// One for each controller, which renews it.
    Controller,
    /// One for each share. It is not renewed, so a thousand clusters cost no more requests than one.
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

/// What a Lease's own fields have no place for.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Notes {
    pub term: String,
    /// The controller has not ruled out that Argo CD is running.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_wary: bool,
    /// The repository that each inquiry is about, by its id.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub inquiries: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub answers: BTreeMap<String, Answer>,
    /// The shares that the answers speak for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answers_for: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<ClusterReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub push: Option<Push>,
}

/// A cluster's state, for the servers.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterReport {
    name: String,
    server: String,
    version: String,
    failure: Option<String>,
    connected_at: Option<Timestamp>,
    kinds: usize,
    objects: usize,
}

#[derive(Default)]
pub struct Leases(BTreeMap<String, Lease>);

pub fn resource(context: &Context) -> Resource {
    Resource::new("coordination.k8s.io", "v1", "leases", &context.options.namespace)
}

pub fn new_id() -> String {
    format!("{:016x}", fastrand::u64(..))
}

impl Kind {
    fn label(self) -> &'static str {
        match self {
            Self::Controller => "controller",
            Self::Cluster => "cluster",
            Self::Pushes => "pushes",
        }
    }

    /// Identities and addresses may hold what a name may not.
    pub fn name(self, subject: &str) -> String {
        format!("windlass-{}-{}", self.label(), hex::encode(&Sha256::digest(subject)[..8]))
    }

    /// Creates the Lease, or replaces the one with this version. Where that is no longer so, it gives a conflict.
    pub async fn write(
        self,
        context: &Context,
        name: &str,
        version: Option<u64>,
        identity: &str,
        notes: &Notes,
    ) -> Result<Lease, ApiError> {
        let api = context.api.unqueued(TIMEOUT);
        let mut lease = self.object(name, identity, notes);
        let written = match version {
            None => api.create(&resource(context), &lease).await?,
            Some(version) => {
                lease["metadata"]["resourceVersion"] = version.to_string().into();
                api.merge_patch(&resource(context), name, &lease).await?
            }
        };
        let written = Lease::read(&written);
        context.replicas.leases.lock().insert(written.clone());
        Ok(written)
    }

    pub fn object(self, name: &str, identity: &str, notes: &Notes) -> Value {
        let duration = (self == Self::Controller).then_some(LEASE_DURATION.as_secs());
        json!({
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": name, "labels": {LABEL: self.label()}, "annotations": {NOTES: json!(notes).to_string()}},
            "spec": {
                "holderIdentity": identity,
                "leaseDurationSeconds": duration,
                "renewTime": format!("{:.6}", Timestamp::now()),
            },
        })
    }
}

/// Deletes the Lease unless it has changed since this version.
pub async fn delete(context: &Context, name: &str, version: u64) -> Result<(), ApiError> {
    context.api.unqueued(TIMEOUT).delete_unchanged(&resource(context), name, &version.to_string()).await?;
    context.replicas.leases.lock().remove(name, version);
    Ok(())
}

impl Lease {
    pub fn read(object: &Value) -> Self {
        let (metadata, spec) = (&object["metadata"], &object["spec"]);
        let kinds = [Kind::Controller, Kind::Cluster, Kind::Pushes];
        Self {
            name: text(&metadata["name"]).to_owned(),
            kind: kinds.into_iter().find(|kind| metadata["labels"][LABEL] == kind.label()),
            version: ordinal(text(&metadata["resourceVersion"])),
            identity: text(&spec["holderIdentity"]).to_owned(),
            renewed_at: text(&spec["renewTime"]).parse().ok(),
            notes: serde_json::from_str(text(&metadata["annotations"][NOTES])).unwrap_or_default(),
            seen_at: Instant::now(),
        }
    }

    pub fn holder(&self) -> Holder<'_> {
        Holder { identity: &self.identity, term: &self.notes.term }
    }
}

impl Leases {
    pub fn get(&self, name: &str) -> Option<&Lease> {
        self.0.get(name)
    }

    pub fn of(&self, kind: Kind) -> impl Iterator<Item = &Lease> {
        self.0.values().filter(move |lease| lease.kind == Some(kind))
    }

    /// Replies arrive ahead of the watch, so older versions are ignored.
    pub fn insert(&mut self, lease: Lease) {
        if self.get(&lease.name).is_none_or(|known| known.version < lease.version) {
            self.0.insert(lease.name.clone(), lease);
        }
    }

    pub fn remove(&mut self, name: &str, version: u64) {
        if self.get(name).is_some_and(|known| known.version <= version) {
            self.0.remove(name);
        }
    }

    pub fn replace(&mut self, all: Vec<Lease>, version: u64) {
        self.0.retain(|name, known| known.version > version || all.iter().any(|lease| lease.name == *name));
        all.into_iter().for_each(|lease| self.insert(lease));
    }
}

impl ClusterReport {
    pub fn of(info: &ClusterInfo) -> Self {
        Self {
            name: info.name.clone(),
            server: info.server.clone(),
            version: info.version.clone(),
            failure: info.failure.as_ref().map(ToString::to_string),
            connected_at: info.connected_for.and_then(|span| Timestamp::now().checked_sub(span).ok()),
            kinds: info.kind_count,
            objects: info.object_count,
        }
    }

    /// What is worth a write as soon as it changes.
    pub fn state(&self) -> impl PartialEq {
        (&self.name, &self.version, self.failure.is_some(), self.connected_at.is_some())
    }

    pub fn info(&self) -> ClusterInfo {
        ClusterInfo {
            name: self.name.clone(),
            server: self.server.clone(),
            version: self.version.clone(),
            failure: self.failure.clone().map(ApiError::Credentials),
            connected_for: self.connected_at.map(|at| Timestamp::now().duration_since(at).unsigned_abs()),
            kind_count: self.kinds,
            object_count: self.objects,
            event_counts: Vec::new(),
        }
    }
}
