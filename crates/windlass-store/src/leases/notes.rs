//! What a Lease's own fields have no place for. It is stored as JSON in one annotation.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use windlass_cluster::{ApiError, ClusterInfo};
use windlass_core::push::Push;
use windlass_reconcile::ownership::Exchange;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Notes {
    pub term: String,
    /// The controller has not ruled out that Argo CD is running.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_wary: bool,
    #[serde(flatten)]
    pub exchange: Exchange,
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_notes_of_format_version_1_are_read_whole() {
        let answer = json!({"version": 7, "spawning": [["argocd", "root"]], "broken": [["shop", 40]]});
        let cluster = json!({
            "name": "edge", "server": "https://edge", "version": "v1.34.3", "failure": null,
            "connectedAt": "2026-03-01T10:00:00Z", "kinds": 3, "objects": 9,
        });
        let stored = json!({
            "term": "1f", "isWary": true, "inquiries": {"a": "host/shop"}, "answers": {"b": answer},
            "answersFor": ["windlass-cluster-00"], "clusters": [cluster],
            "push": {"repositories": ["host/shop"], "folders": ["", "web"]},
        });
        assert_eq!(json!(serde_json::from_value::<Notes>(stored.clone()).unwrap()), stored);
    }
}
