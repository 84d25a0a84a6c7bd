//! What the controller reports of an Application.

use crate::application::{Destination, IgnoreDifferences, one_or_many};
use crate::meta::Time;
use crate::operation::{Initiator, OperationState, revisions};
use crate::source::{ApplicationSource, SourceHydrator};

shapes! {
    pub struct ApplicationStatus {
        /// Whether the cluster holds what the sources declare.
        pub sync: Option<SyncStatus>,
        /// Whether what the cluster holds is working.
        pub health: Option<ApplicationHealth>,
        pub resources: Vec<ResourceStatus>,
        pub conditions: Vec<Condition>,
        pub operation_state: Option<OperationState>,
        pub history: Vec<RevisionHistory>,
        /// When the sources were last compared with the cluster.
        pub reconciled_at: Option<Time>,
        pub observed_at: Option<Time>,
        pub source_type: String,
        pub source_types: Vec<String>,
        pub summary: Summary,
        pub resource_health_source: String,
        pub controller_namespace: String,
        pub source_hydrator: Option<Box<SourceHydratorStatus>>,
    }

    pub struct SyncStatus {
        [required] pub status: SyncCode,
        pub compared_to: Option<ComparedTo>,
        pub revision: String,
        pub revisions: Vec<String>,
    }

    /// The parts of the spec that the sync status is about.
    pub struct ComparedTo {
        pub source: Option<ApplicationSource>,
        pub sources: Vec<ApplicationSource>,
        [required] pub destination: Destination,
        pub ignore_differences: Vec<IgnoreDifferences>,
    }

    pub struct ApplicationHealth {
        pub status: Option<HealthCode>,
        pub message: String,
        pub last_transition_time: Option<Time>,
    }

    pub struct ResourceStatus {
        pub group: String,
        pub version: String,
        pub kind: String,
        pub namespace: String,
        pub name: String,
        pub status: Option<SyncCode>,
        pub health: Option<Health>,
        pub hook: bool,
        pub requires_pruning: bool,
        pub requires_deletion_confirmation: bool,
        pub sync_wave: i64,
        /// The first fields that differ from the sources. Values are never stored.
        pub differences: Vec<FieldDifference>,
    }

    pub struct FieldDifference {
        /// The field, such as `spec.template.spec.containers[name=web].image`.
        [required] pub path: String,
        /// The field manager that last wrote the field in the cluster.
        pub manager: String,
    }

    pub struct Condition {
        #[serde(rename = "type")]
        [required] pub kind: String,
        [required] pub message: String,
        pub last_transition_time: Option<Time>,
    }

    pub struct RevisionHistory {
        [required] pub id: i64,
        pub revision: String,
        pub revisions: Vec<String>,
        pub source: Option<ApplicationSource>,
        pub sources: Vec<ApplicationSource>,
        pub deploy_started_at: Option<Time>,
        [required] pub deployed_at: Time,
        pub initiated_by: Initiator,
    }

    pub struct Summary {
        #[serde(rename = "externalURLs")]
        pub external_urls: Vec<String>,
        pub images: Vec<String>,
    }

    pub struct SourceHydratorStatus {
        pub current_operation: Option<HydrateOperation>,
        pub last_successful_operation: Option<SuccessfulHydrateOperation>,
    }

    pub struct HydrateOperation {
        [required] pub phase: String,
        [required] pub message: String,
        pub started_at: Option<Time>,
        pub finished_at: Option<Time>,
        #[serde(rename = "drySHA")]
        pub dry_sha: String,
        #[serde(rename = "hydratedSHA")]
        pub hydrated_sha: String,
        pub source_hydrator: Option<SourceHydrator>,
    }

    pub struct SuccessfulHydrateOperation {
        #[serde(rename = "drySHA")]
        pub dry_sha: String,
        #[serde(rename = "hydratedSHA")]
        pub hydrated_sha: String,
        pub source_hydrator: Option<SourceHydrator>,
    }
}

/// The health of one object.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Health {
    pub status: HealthCode,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
}

words! {
    pub enum SyncCode {
        Unknown,
        Synced,
        OutOfSync,
    }

    /// Ordered from worst to best, so the health of a group is the minimum of its members'.
    pub enum HealthCode {
        Unknown,
        Degraded,
        Missing,
        Progressing,
        Suspended,
        Healthy,
    }
}

impl Health {
    pub fn new(status: HealthCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }
}

impl SyncStatus {
    pub fn all_revisions(&self) -> &[String] {
        revisions(&self.revision, &self.revisions)
    }
}

impl ComparedTo {
    pub fn all_sources(&self) -> &[ApplicationSource] {
        one_or_many(&self.source, &self.sources)
    }
}

impl RevisionHistory {
    pub fn all_sources(&self) -> &[ApplicationSource] {
        one_or_many(&self.source, &self.sources)
    }

    pub fn all_revisions(&self) -> &[String] {
        revisions(&self.revision, &self.revisions)
    }
}

impl ApplicationStatus {
    pub fn sync_code(&self) -> SyncCode {
        self.sync.as_ref().map_or(SyncCode::Unknown, |sync| sync.status)
    }

    pub fn health_code(&self) -> HealthCode {
        self.health.as_ref().and_then(|health| health.status).unwrap_or(HealthCode::Unknown)
    }
}
