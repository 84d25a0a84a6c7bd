//! The Application resource and its spec.

use crate::meta::{ObjectMeta, StringMap};
use crate::operation::Operation;
use crate::source::{ApplicationSource, NameValue, SourceHydrator};
use crate::status::ApplicationStatus;

shapes! {
    /// A set of objects that Windlass keeps equal to what their sources declare.
    pub struct Application {
        pub api_version: String,
        pub kind: String,
        [required] pub metadata: ObjectMeta,
        [required] pub spec: ApplicationSpec,
        /// A requested sync. The controller removes it when the sync ends.
        pub operation: Option<Box<Operation>>,
        pub status: ApplicationStatus,
    }

    pub struct ApplicationSpec {
        /// The AppProject that bounds this Application.
        [required] pub project: String,
        pub source: Option<ApplicationSource>,
        /// Several sources, rendered together. Replaces `source`.
        pub sources: Vec<ApplicationSource>,
        pub source_hydrator: Option<Box<SourceHydrator>>,
        [required] pub destination: Destination,
        pub sync_policy: Option<SyncPolicy>,
        /// Fields that do not count as drift.
        pub ignore_differences: Vec<IgnoreDifferences>,
        /// Notes and links for people.
        pub info: Vec<NameValue>,
        /// How many past syncs to keep in the history. The default is 10.
        pub revision_history_limit: Option<i64>,
        /// A health check of this Application's own.
        pub health: Option<HealthCheck>,
    }

    pub struct HealthCheck {
        /// A script that is given `obj` and returns its `status` and `message`.
        pub lua: String,
        /// The kinds that it judges, as `KIND` or `GROUP/KIND`. Empty means every object that has `spec.replicas`.
        pub kinds: Vec<String>,
    }

    /// A cluster, by address or by name, and a namespace in it.
    pub struct Destination {
        pub server: String,
        pub name: String,
        /// The namespace of the objects that name none.
        pub namespace: String,
    }

    pub struct SyncPolicy {
        /// Sync without being asked.
        pub automated: Option<Automated>,
        /// Options such as `CreateNamespace=true`.
        pub sync_options: Vec<String>,
        pub retry: Option<RetryStrategy>,
        /// Labels and annotations for the namespace that `CreateNamespace=true` makes.
        pub managed_namespace_metadata: Option<ManagedNamespaceMetadata>,
    }

    pub struct Automated {
        /// `false` turns automated sync off.
        pub enabled: Option<bool>,
        /// Delete the objects that the sources no longer declare.
        pub prune: Option<bool>,
        /// Undo changes made in the cluster.
        pub self_heal: Option<bool>,
        /// Prune even when that deletes every object.
        pub allow_empty: Option<bool>,
    }

    pub struct RetryStrategy {
        /// How often to try again. A negative number means without end.
        pub limit: i64,
        pub backoff: Option<Backoff>,
        /// Try again at the newest revision.
        pub refresh: bool,
    }

    pub struct Backoff {
        /// The first wait, in seconds or as a duration such as `2m`.
        pub duration: String,
        pub factor: Option<i64>,
        pub max_duration: String,
    }

    pub struct ManagedNamespaceMetadata {
        pub labels: StringMap,
        pub annotations: StringMap,
    }

    pub struct IgnoreDifferences {
        pub group: String,
        [required] pub kind: String,
        pub name: String,
        pub namespace: String,
        pub json_pointers: Vec<String>,
        pub jq_path_expressions: Vec<String>,
        /// Ignore every field that these field managers own.
        pub managed_fields_managers: Vec<String>,
    }
}

impl ApplicationSpec {
    /// The sources to render: `sources` where it has any, else `source`.
    pub fn all_sources(&self) -> &[ApplicationSource] {
        one_or_many(&self.source, &self.sources)
    }

    /// The automated policy, unless it is absent or turned off.
    pub fn automated(&self) -> Option<&Automated> {
        self.sync_policy.as_ref()?.automated.as_ref().filter(|automated| automated.enabled != Some(false))
    }

    pub fn sync_options(&self) -> &[String] {
        self.sync_policy.as_ref().map_or(&[], |policy| &policy.sync_options)
    }

    pub fn project_name(&self) -> &str {
        if self.project.is_empty() { crate::names::DEFAULT_PROJECT } else { &self.project }
    }
}

pub(crate) fn one_or_many<'a, T>(one: &'a Option<T>, many: &'a [T]) -> &'a [T] {
    if many.is_empty() { one.as_slice() } else { many }
}
