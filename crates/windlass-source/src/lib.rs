//! Turns an Application's sources into manifests: revisions, fetches, renderers and the render cache.
//!
//! A render resolves each source to a `tree::Tree`, from Git, a chart or an OCI artifact, and verifies its signature if
//! the project asks for one. A renderer gathers every input from trees, which can't name anything outside themselves.
//! The driver looks the inputs' digest up in the cache, and only on a miss has the renderer run on those inputs.

mod address;
mod browse;
mod cache;
mod cloud;
mod connections;
mod credentials;
mod digest;
mod edits;
mod error;
mod fresh;
mod git;
mod git_tree;
mod http;
mod job;
mod limits;
mod local;
mod metrics;
mod plugins;
mod published;
mod remote;
mod render;
mod request;
mod settings;
mod signature;
mod sops;
mod tree;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use prometheus_client::registry::Registry;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use windlass_api::{AppProject, ApplicationSource, SourceType};
use windlass_core::manifest::Manifest;
use windlass_core::settings::parameters::SourceParameters;
use windlass_sandbox::Sandbox;

pub use crate::browse::{Commit, RefNames};
pub use crate::cache::{Redis, RedisConfig, RedisConfigError};
pub use crate::error::SourceError;
pub use crate::git::github::github_app_proof;
pub use crate::git_tree::{GitTree, Listing};
use crate::local::Local;
pub use crate::metrics::ConnectionState;
pub use crate::remote::RepoServer;
pub use crate::render::details::{Details, DetailsRequest};
pub use crate::render::upload::{Upload, Uploader};
pub use crate::settings::SourceSettings;
pub use crate::signature::read_public_keys;

pub struct Config {
    /// Holds the repositories and the render cache. It may be deleted at any time.
    pub data_dir: PathBuf,
    /// Repositories on this machine are refused unless they lie in one of these directories.
    pub allowed_local_roots: Vec<PathBuf>,
    pub cache_limit_bytes: u64,
    /// The cache is encrypted and authenticated with keys derived from this. With another, every entry is a miss.
    pub cache_key: SecretString,
    pub sandbox: Sandbox,
    /// Where config management plugins have their sockets.
    pub plugin_sockets: PathBuf,
}

/// Which process fetches and renders.
pub enum Sourcing {
    Here(Storage),
    /// The repo role, which need not be running yet. Of the [`Config`] only the cache key counts, and the repo role is
    /// given no more than a key that derives from it.
    Remote(RepoServer),
}

impl Default for Sourcing {
    fn default() -> Self {
        Self::Here(Storage::default())
    }
}

/// What a process that keeps running adds to its [`Config`].
#[derive(Clone, Default)]
pub struct Storage {
    /// For all copies of Git repositories together. 0 means no limit.
    pub repositories_limit_bytes: u64,
    pub redis: Option<Redis>,
    /// How long Helm, Kustomize or SOPS may run, in place of the usual limit.
    pub render_timeout: Option<Duration>,
}

/// How old the knowledge of a remote may be.
#[derive(Clone, Copy, Debug, Default)]
pub enum Freshness {
    /// Whatever was last fetched. A fetch is made only if there has been none, or it lacks the revision.
    #[default]
    Cached,
    /// Only a fetch that began at or after this instant will do, even if it failed. So any number of requests with
    /// one instant cost one fetch.
    Since(Instant),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RenderRequest {
    /// `NAME`, or `NAMESPACE_NAME` for an Application outside the control plane's namespace.
    pub app_name: String,
    pub project: Arc<AppProject>,
    pub destination_namespace: String,
    pub sources: Vec<ApplicationSource>,
    /// For each source, what to render in place of its `targetRevision`. Missing or empty means no override.
    pub revisions: Vec<String>,
    /// For each source, the plugin that last claimed it by discovery. Its name is empty where that is not known.
    pub discovered_plugins: Vec<Option<String>>,
    /// The Application's `manifest-generate-paths`.
    pub generate_paths: String,
    pub cluster: Arc<ClusterFacts>,
    #[serde(skip)]
    pub freshness: Freshness,
    /// Bypass and overwrite the render cache.
    pub hard: bool,
}

/// What a chart may know about its destination.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterFacts {
    /// Such as `v1.34.3`.
    pub kube_version: String,
    /// Sorted, such as `apps/v1` and `apps/v1/Deployment`.
    pub api_versions: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rendered {
    /// For each source: a commit, a chart's version or an artifact's digest.
    pub revisions: Vec<String>,
    pub source_types: Vec<SourceType>,
    /// For each source, the plugin that claimed it by discovery, or nothing. Empty where no plugin rendered any.
    pub plugins: Vec<String>,
    /// In order, with duplicates kept and Lists flattened. No tracking or namespace is added.
    pub manifests: Vec<Manifest>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub outputs: render::Outputs,
}

/// A directory on this machine that stands in for a Git repository, at any revision.
#[derive(Clone, Debug)]
pub struct WorkingTree {
    pub repo_url: String,
    pub directory: PathBuf,
}

/// A cheap handle. Every future that it returns may be dropped at any time.
#[derive(Clone)]
pub struct Sources {
    backend: Backend,
    parameters: Arc<OnceLock<SourceParameters>>,
    awaited_plugins: Arc<plugins::Awaited>,
}

#[derive(Clone)]
enum Backend {
    Local(Arc<Local>),
    Remote(Arc<remote::Client>),
}

impl Sources {
    pub fn open(config: Config) -> Result<Self, SourceError> {
        Self::open_as(Sourcing::default(), config)
    }

    pub fn open_as(sourcing: Sourcing, config: Config) -> Result<Self, SourceError> {
        let backend = match sourcing {
            Sourcing::Here(storage) => Backend::Local(Arc::new(Local::open(config, storage)?)),
            Sourcing::Remote(server) => Backend::Remote(Arc::new(remote::Client::start(server, &config.cache_key))),
        };
        Ok(Self { backend, parameters: Arc::default(), awaited_plugins: Arc::default() })
    }

    /// Binds every later request. Only the first call counts, since these keys are read once, at the start.
    pub fn restrict(&self, parameters: SourceParameters) {
        self.parameters.get_or_init(|| parameters);
    }

    fn parameters(&self) -> SourceParameters {
        self.parameters.get().cloned().unwrap_or_default()
    }

    /// Returns whether anything changed that could change a render.
    pub fn configure(&self, settings: SourceSettings) -> bool {
        match &self.backend {
            Backend::Local(local) => local.configure(settings),
            Backend::Remote(client) => client.configure(settings),
        }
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
        if matches!(self.backend, Backend::Remote(_)) && !working_trees.is_empty() {
            return Err(SourceError::Unsupported("a working tree in the repo role".into()));
        }
        let render = render::Render { request: request.clone(), working_trees: working_trees.to_vec() };
        let outcome = self.ask(render, &request.project.metadata.name, request.freshness).await;
        outcome.inspect_err(|error| self.awaited_plugins.note(request, error))
    }

    /// Waits until the repo role or a plugin answers again after requests have failed for want of it, and returns the
    /// addresses of their repositories.
    pub async fn await_recovery(&self) -> Vec<String> {
        let Backend::Remote(client) = &self.backend else { return self.await_plugins().await };
        tokio::select! {
            repositories = client.await_recovery() => repositories,
            repositories = self.await_plugins() => repositories,
        }
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        match &self.backend {
            Backend::Local(local) => {
                local.shared.metrics.register(registry);
                local.shared.redis.iter().for_each(|redis| redis.register_metrics(registry));
            }
            Backend::Remote(client) => client.register_metrics(registry),
        }
    }
}
