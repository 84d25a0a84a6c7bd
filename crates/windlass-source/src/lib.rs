//! Turns an Application's sources into manifests: revisions, fetches, renderers and the render cache.
//!
//! A render has three steps. It resolves each source to a [`tree::Tree`], from Git, a chart or an OCI artifact. It
//! gathers every input from trees, which can't name anything outside themselves. Then it looks the inputs' digest up
//! in the cache, and only on a miss hands those inputs, and nothing else, to the renderer.

mod address;
mod browse;
mod cache;
mod connections;
mod credentials;
mod digest;
mod error;
mod fresh;
mod git;
mod git_tree;
mod http;
mod job;
mod limits;
mod metrics;
mod published;
mod render;
mod settings;
mod tree;

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use prometheus_client::registry::Registry;
use secrecy::SecretString;
use tokio_util::task::AbortOnDropHandle;
use windlass_api::{AppProject, ApplicationSource, SourceType};
use windlass_core::manifest::Manifest;
use windlass_sandbox::Sandbox;

pub use crate::browse::{Commit, RefNames};
pub use crate::error::SourceError;
pub use crate::git::github::github_app_proof;
pub use crate::git_tree::GitTree;
use crate::job::{Job, Shared};
pub use crate::metrics::ConnectionState;
use crate::settings::Settings;
pub use crate::settings::SourceSettings;

pub struct Config {
    /// Holds the repositories and the render cache. It may be deleted at any time.
    pub data_dir: PathBuf,
    /// Repositories on this machine are refused unless they lie in one of these folders.
    pub allowed_local_roots: Vec<PathBuf>,
    pub cache_limit_bytes: u64,
    /// The cache is encrypted and authenticated with keys derived from this. With another, every entry is a miss.
    pub cache_key: SecretString,
    pub sandbox: Sandbox,
}

/// How old the knowledge of a remote may be.
#[derive(Clone, Copy, Debug)]
pub enum Freshness {
    /// Whatever was last fetched. A fetch is made only if there has been none, or it lacks the revision.
    Cached,
    /// Only a fetch that began at or after this instant will do, even if it failed. So any number of requests with
    /// one instant cost one fetch.
    Since(Instant),
}

#[derive(Clone, Debug)]
pub struct RenderRequest {
    /// `NAME`, or `NAMESPACE_NAME` for an Application outside the control plane's namespace.
    pub app_name: String,
    pub project: Arc<AppProject>,
    pub destination_namespace: String,
    pub sources: Vec<ApplicationSource>,
    /// For each source, what to render in place of its `targetRevision`. Missing or empty means no override.
    pub revisions: Vec<String>,
    pub cluster: Arc<ClusterFacts>,
    pub freshness: Freshness,
    /// Bypass and overwrite the render cache.
    pub hard: bool,
}

/// What a chart may know about its destination.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClusterFacts {
    /// Such as `v1.34.3`.
    pub kube_version: String,
    /// Sorted, such as `apps/v1` and `apps/v1/Deployment`.
    pub api_versions: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Rendered {
    /// For each source: a commit, a chart's version or an artifact's digest.
    pub revisions: Vec<String>,
    pub source_types: Vec<SourceType>,
    /// In order, with duplicates kept and Lists flattened. No tracking or namespace is added.
    pub manifests: Vec<Manifest>,
    pub warnings: Vec<String>,
}

/// A folder on this machine that stands in for a Git repository, at any revision.
#[derive(Clone, Debug)]
pub struct WorkingTree {
    pub repo_url: String,
    pub folder: PathBuf,
}

/// A cheap handle. Every future that it returns may be dropped at any time.
#[derive(Clone)]
pub struct Sources {
    shared: Arc<Shared>,
    workers: Arc<Workers>,
}

impl Sources {
    pub fn open(config: Config) -> Result<Self, SourceError> {
        if !windlass_sandbox::tool::kernel_confines() {
            tracing::warn!("this kernel has no Landlock: Helm and Kustomize are confined only by what they are given");
        }
        let workers = Workers::start().map_err(|error| SourceError::storage(&config.data_dir, error))?;
        Ok(Self { shared: Arc::new(Shared::open(config)?), workers: Arc::new(workers) })
    }

    /// Returns whether anything changed that could change a render.
    pub fn configure(&self, mut settings: SourceSettings) -> bool {
        let mut current = self.shared.settings.lock();
        let changed = settings.reduce() != current.digest;
        if changed {
            *current = Arc::new(Settings::new(settings));
        }
        changed
    }

    pub async fn render(&self, request: &RenderRequest) -> Result<Rendered, SourceError> {
        self.render_with(request, &[]).await
    }

    /// As [`Sources::render`], but reads the given repositories from their working trees.
    pub async fn render_with(
        &self,
        request: &RenderRequest,
        working_trees: &[WorkingTree],
    ) -> Result<Rendered, SourceError> {
        let attempt = |freshness| {
            let job = Job::new(&self.shared, &request.project.metadata.name, freshness);
            let job = Job { project: Some(request.project.clone()), hard: request.hard, ..job };
            self.workers.run(render::render(Arc::new(job), request.clone(), working_trees.to_vec()))
        };
        match attempt(request.freshness).await {
            Err(error) if error.is_damage() => attempt(Freshness::Since(Instant::now())).await,
            outcome => outcome,
        }
    }

    /// A repository at a revision, from the same fetch that renders use.
    pub async fn git_tree(
        &self,
        repo_url: &str,
        revision: &str,
        project: &str,
        freshness: Freshness,
    ) -> Result<GitTree, SourceError> {
        let job = Arc::new(Job::new(&self.shared, project, freshness));
        let (remote, revision) = (job.remote(address::Address::parse(repo_url)?), revision.to_owned());
        let tree = self.workers.run(async move { git::open(&job, remote, &revision).await }).await?;
        Ok(GitTree::new(tree, self.workers.clone()))
    }

    /// The repositories that were tried within the last day, by address.
    pub fn connection_states(&self) -> Vec<ConnectionState> {
        self.shared.metrics.connection_states()
    }

    /// Tries every repository that has a Secret, in use or not, and returns the states afterwards.
    pub async fn check_connections(&self) -> Vec<ConnectionState> {
        // The states are all that there is to report, whether or not every check has ended.
        let _ = self.workers.run(connections::check_all(self.shared.clone())).await;
        self.connection_states()
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        self.shared.metrics.register(registry);
    }
}

/// Renders parse, inflate and write files between their waits for the network. They do so on threads of their own,
/// where that holds up nothing but other renders.
struct Workers(Option<tokio::runtime::Runtime>);

impl Workers {
    fn start() -> std::io::Result<Self> {
        let threads = std::thread::available_parallelism().map_or(2, NonZero::get).clamp(2, 8);
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(threads).thread_name("source").thread_stack_size(8 << 20).enable_all();
        Ok(Self(Some(builder.build()?)))
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, SourceError>> + Send + 'static,
    ) -> Result<T, SourceError> {
        let runtime = self.0.as_ref().ok_or(SourceError::Interrupted)?;
        AbortOnDropHandle::new(runtime.spawn(work)).await.unwrap_or(Err(SourceError::Interrupted))
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        // Dropping a runtime waits for its threads, which is not allowed inside another runtime.
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
