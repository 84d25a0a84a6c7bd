//! What people ask about a repository, apart from its manifests.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use serde_json::Value;
use windlass_api::ApplicationSource;
use windlass_core::secret::SettingsSecret;
use windlass_core::yaml;

use crate::address::Address;
use crate::credentials::Remote;
use crate::error::{Result, SourceError};
use crate::job::Job;
use crate::render::{self, Fetched};
use crate::{ConnectionState, Freshness, Sources, connections, git};

#[derive(Debug, Default)]
pub struct Commit {
    /// `NAME <EMAIL>`.
    pub author: String,
    pub date: Option<Timestamp>,
    pub message: String,
    pub tags: Vec<String>,
}

#[derive(Debug, Default)]
pub struct RefNames {
    pub branches: Vec<String>,
    pub tags: Vec<String>,
}

impl Sources {
    fn job(&self, project: &str, freshness: Freshness) -> Arc<Job> {
        Arc::new(Job::new(&self.shared, project, freshness))
    }

    /// The commit, chart version or digest that the source's `targetRevision` means now.
    pub async fn resolve(&self, source: ApplicationSource, project: &str) -> Result<String> {
        let job = self.job(project, Freshness::Since(Instant::now()));
        let resolve = async move {
            Ok(match render::fetch(&job, &source, &source.target_revision, &[]).await? {
                Fetched::Tree(tree) => tree.revision,
                Fetched::Package(package) => package.revision,
            })
        };
        self.workers.run(resolve).await
    }

    pub async fn commit(&self, repo_url: &str, revision: &str, project: &str) -> Result<Commit> {
        let (job, revision) = (self.job(project, Freshness::Cached), revision.to_owned());
        let remote = job.remote(Address::parse(repo_url)?);
        self.workers.run(async move { git::commit(&job, remote, &revision).await }).await
    }

    pub async fn refs(&self, repo_url: &str, project: &str) -> Result<RefNames> {
        let job = self.job(project, Freshness::Since(Instant::now()));
        let remote = job.remote(Address::parse(repo_url)?);
        self.workers.run(async move { git::ref_names(&job, remote).await }).await
    }

    /// The `Chart.yaml` of the source's chart at its `targetRevision`.
    pub async fn chart_metadata(&self, source: ApplicationSource, project: &str) -> Result<Value> {
        const FILE: &str = "Chart.yaml";
        let job = self.job(project, Freshness::Cached);
        let read = async move {
            let fetched = render::fetch(&job, &source, &source.target_revision, &[]).await?;
            let _permit = job.shared.archives.acquire().await;
            let tree = match fetched {
                Fetched::Tree(tree) => tree,
                Fetched::Package(package) => package.unpack()?,
            };
            let bytes = tree.file(FILE).await?.read().await?;
            yaml::decode(&bytes).and_then(|text| yaml::parse(&text)).map_err(|error| SourceError::file(FILE, error))
        };
        self.workers.run(read).await
    }

    /// Whether the repository answers to this Secret, which need not be stored. One without credentials takes those
    /// of a template.
    pub async fn check_access(&self, secret: &SettingsSecret) -> Result<()> {
        let (job, remote) = self.trial(secret)?;
        self.workers.run(async move { connections::probe(&job, &remote).await }).await
    }

    /// How the last contact with a stored repository went. It is contacted now if it never was, or if `is_forced`.
    pub async fn connection_state(&self, secret: &SettingsSecret, is_forced: bool) -> Result<ConnectionState> {
        let remote = self.trial(secret)?.1;
        let (url, metrics) = (remote.address.shown(), &self.shared.metrics);
        if let Some(state) = metrics.connection_state(url).filter(|_| !is_forced) {
            return Ok(state);
        }
        metrics.attempted(url, &self.check_access(secret).await);
        metrics.connection_state(url).ok_or(SourceError::Interrupted)
    }

    fn trial(&self, secret: &SettingsSecret) -> Result<(Arc<Job>, Arc<Remote>)> {
        let (url, project) = (secret.plain("url"), secret.plain("project"));
        let may_be_registry = matches!(secret.plain("type"), "helm" | "oci");
        let address = if may_be_registry { Address::parse_registry(url) } else { Address::parse(url) }?;
        let job = self.job(project, Freshness::Cached);
        let credentials = job.settings.secrets.with_only(secret, &address).find(&address, project);
        Ok((job, Arc::new(Remote::new(address, credentials))))
    }
}
