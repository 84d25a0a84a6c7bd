//! A sync as it is requested, and its progress.

use crate::application::{ManagedNamespaceMetadata, RetryStrategy, one_or_many};
use crate::meta::Time;
use crate::source::{ApplicationSource, NameValue};

shapes! {
    pub struct Operation {
        pub sync: Option<SyncOperation>,
        pub initiated_by: Initiator,
        pub info: Vec<NameValue>,
        pub retry: RetryStrategy,
    }

    pub struct Initiator {
        pub username: String,
        pub automated: bool,
    }

    pub struct SyncOperation {
        /// The revision to sync to, in place of the source's `targetRevision`.
        pub revision: String,
        pub revisions: Vec<String>,
        /// The source to sync from, in place of the spec's.
        pub source: Option<ApplicationSource>,
        pub sources: Vec<ApplicationSource>,
        /// Manifests to sync in place of what the sources render.
        pub manifests: Vec<String>,
        /// Sync only these objects.
        pub resources: Vec<SyncOperationResource>,
        pub prune: bool,
        pub dry_run: bool,
        pub sync_strategy: Option<SyncStrategy>,
        pub sync_options: Vec<String>,
        /// How many self-heals came in a row.
        pub auto_heal_attempts_count: i64,
    }

    pub struct SyncOperationResource {
        pub group: String,
        [required] pub kind: String,
        [required] pub name: String,
        pub namespace: String,
    }

    pub struct SyncStrategy {
        /// Apply the objects and run no hooks.
        pub apply: Option<SyncStrategyOptions>,
        /// Apply the objects and run the hooks. This is the default.
        pub hook: Option<SyncStrategyOptions>,
    }

    pub struct SyncStrategyOptions {
        /// Delete and create an object whose immutable field changed.
        pub force: bool,
    }

    /// The running or last operation.
    pub struct OperationState {
        [required] pub operation: Operation,
        [required] pub phase: OperationPhase,
        pub message: String,
        pub sync_result: Option<SyncResult>,
        [required] pub started_at: Time,
        pub finished_at: Option<Time>,
        pub retry_count: i64,
    }

    pub struct SyncResult {
        pub resources: Vec<ResourceResult>,
        [required] pub revision: String,
        pub revisions: Vec<String>,
        pub source: Option<ApplicationSource>,
        pub sources: Vec<ApplicationSource>,
        pub managed_namespace_metadata: Option<ManagedNamespaceMetadata>,
    }

    /// What an operation did with one object.
    pub struct ResourceResult {
        [required] pub group: String,
        [required] pub version: String,
        [required] pub kind: String,
        [required] pub namespace: String,
        [required] pub name: String,
        pub status: Option<ResultCode>,
        pub message: String,
        pub hook_type: Option<HookType>,
        /// How far the object or hook has come.
        pub hook_phase: Option<OperationPhase>,
        pub sync_phase: Option<SyncPhase>,
        pub images: Vec<String>,
    }
}

words! {
    pub enum OperationPhase {
        Running,
        Terminating,
        Failed,
        Error,
        Succeeded,
    }

    pub enum ResultCode {
        SyncFailed,
        Synced,
        Pruned,
        PruneSkipped,
    }

    pub enum HookType {
        Skip,
        PreSync,
        Sync,
        PostSync,
        SyncFail,
        PreDelete,
        PostDelete,
    }

    /// The stages of a sync, in the order in which they run.
    pub enum SyncPhase {
        PreSync,
        Sync,
        PostSync,
        SyncFail,
    }
}

impl OperationPhase {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Running | Self::Terminating)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Error)
    }
}

impl SyncOperation {
    pub fn all_sources(&self) -> &[ApplicationSource] {
        one_or_many(&self.source, &self.sources)
    }

    pub fn all_revisions(&self) -> &[String] {
        revisions(&self.revision, &self.revisions)
    }

    pub fn is_forced(&self) -> bool {
        self.sync_strategy.iter().flat_map(|strategy| [&strategy.apply, &strategy.hook]).flatten().any(|o| o.force)
    }
}

impl SyncResult {
    pub fn all_sources(&self) -> &[ApplicationSource] {
        one_or_many(&self.source, &self.sources)
    }

    pub fn all_revisions(&self) -> &[String] {
        revisions(&self.revision, &self.revisions)
    }
}

pub(crate) fn revisions<'a>(one: &'a String, many: &'a [String]) -> &'a [String] {
    if many.is_empty() && !one.is_empty() { std::slice::from_ref(one) } else { many }
}
