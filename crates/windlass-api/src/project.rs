//! The AppProject resource.

use std::collections::BTreeMap;

use crate::application::Destination;
use crate::meta::ObjectMeta;

shapes! {
    /// Bounds where its Applications read from, where they deploy to, what they deploy and when.
    pub struct AppProject {
        pub api_version: String,
        pub kind: String,
        [required] pub metadata: ObjectMeta,
        [required] pub spec: ProjectSpec,
        pub status: ProjectStatus,
    }

    pub struct ProjectSpec {
        pub description: String,
        /// Globs of the repositories that may be read. A leading `!` denies.
        pub source_repos: Vec<String>,
        /// Globs of the namespaces, besides the control plane's, whose Applications may use this project.
        pub source_namespaces: Vec<String>,
        /// Globs of the clusters and namespaces that may be written. A leading `!` denies.
        pub destinations: Vec<Destination>,
        /// The service accounts to impersonate in a sync. The first match counts.
        pub destination_service_accounts: Vec<DestinationServiceAccount>,
        pub permit_only_project_scoped_clusters: bool,
        /// The cluster-scoped kinds that may be deployed. Empty means none.
        pub cluster_resource_whitelist: Vec<ClusterResourceRule>,
        pub cluster_resource_blacklist: Vec<ClusterResourceRule>,
        /// The namespaced kinds that may be deployed. Absent means all.
        pub namespace_resource_whitelist: Option<Vec<GroupKindRule>>,
        pub namespace_resource_blacklist: Vec<GroupKindRule>,
        /// Report the objects in a destination namespace that no Application manages.
        pub orphaned_resources: Option<OrphanedResources>,
        pub sync_windows: Vec<SyncWindow>,
        pub signature_keys: Vec<SignatureKey>,
        pub roles: Vec<ProjectRole>,
    }

    pub struct DestinationServiceAccount {
        [required] pub server: String,
        pub namespace: String,
        /// `NAME`, in the destination namespace, or `NAMESPACE:NAME`.
        [required] pub default_service_account: String,
    }

    pub struct ClusterResourceRule {
        [required] pub group: String,
        [required] pub kind: String,
        pub name: String,
    }

    pub struct GroupKindRule {
        [required] pub group: String,
        [required] pub kind: String,
    }

    pub struct OrphanedResources {
        pub warn: Option<bool>,
        pub ignore: Vec<OrphanedResourceKey>,
    }

    pub struct OrphanedResourceKey {
        pub group: String,
        pub kind: String,
        pub name: String,
    }

    /// A recurring span of time in which syncs are allowed or denied.
    pub struct SyncWindow {
        /// `allow` or `deny`.
        pub kind: String,
        /// When the window opens, as a cron expression.
        pub schedule: String,
        pub duration: String,
        /// An IANA time zone. The default is UTC.
        pub time_zone: String,
        pub applications: Vec<String>,
        pub namespaces: Vec<String>,
        pub clusters: Vec<String>,
        /// Demand a match in each of the given lists, not in any one.
        pub and_operator: bool,
        /// Let manual syncs through.
        pub manual_sync: bool,
        pub description: String,
    }

    pub struct SignatureKey {
        #[serde(rename = "keyID")]
        [required] pub key_id: String,
    }

    pub struct ProjectRole {
        [required] pub name: String,
        pub description: String,
        pub policies: Vec<String>,
        pub groups: Vec<String>,
        pub jwt_tokens: Vec<JwtToken>,
    }

    pub struct JwtToken {
        [required] pub iat: i64,
        pub exp: i64,
        pub id: String,
    }

    pub struct ProjectStatus {
        pub jwt_tokens_by_role: BTreeMap<String, JwtTokens>,
    }

    pub struct JwtTokens {
        pub items: Vec<JwtToken>,
    }
}

impl ProjectSpec {
    pub fn signature_key_ids(&self) -> Vec<String> {
        self.signature_keys.iter().map(|key| key.key_id.clone()).collect()
    }
}
