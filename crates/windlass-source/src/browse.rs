//! What people ask about a repository, apart from its manifests.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use windlass_api::{AppProject, ApplicationSource, StringMap};
use windlass_core::yaml;

use crate::address::{Address, Scheme};
use crate::error::{Result, SourceError};
use crate::git_tree::Revision;
use crate::job::Job;
use crate::render::{self, Fetched};
use crate::request::{SourceRequest, Topic};
use crate::{Freshness, Sources, git, published};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Commit {
    /// `NAME <EMAIL>`.
    pub author: String,
    pub date: Option<Timestamp>,
    pub message: String,
    pub tags: Vec<String>,
    /// Who has signed it, or why its signature does not count. Empty where the project asks for none.
    pub signature: String,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RefNames {
    pub branches: Vec<String>,
    pub tags: Vec<String>,
}

impl Sources {
    /// The commit, chart version or digest that the source's `targetRevision` means now.
    pub async fn resolve(&self, source: ApplicationSource, project: &str) -> Result<String> {
        self.ask(Resolve(source), project, Freshness::Since(Instant::now())).await
    }

    pub async fn commit(&self, repo_url: &str, revision: &str, project: &AppProject) -> Result<Commit> {
        let request = DescribeCommit(Revision::new(repo_url, revision), project.spec.signature_key_ids());
        self.ask(request, &project.metadata.name, Freshness::Cached).await
    }

    pub async fn refs(&self, repo_url: &str, project: &str) -> Result<RefNames> {
        self.ask(ListRefs(repo_url.to_owned()), project, Freshness::Since(Instant::now())).await
    }

    /// The `Chart.yaml` of the source's chart at its `targetRevision`.
    pub async fn chart_metadata(&self, source: ApplicationSource, project: &str) -> Result<Value> {
        self.ask(DescribeChart(source), project, Freshness::Cached).await
    }

    /// The versions of each chart of a Helm repository, in the order of its index.
    pub async fn charts(&self, repo_url: &str, project: &str) -> Result<BTreeMap<String, Vec<String>>> {
        self.ask(ListCharts(repo_url.to_owned()), project, Freshness::Since(Instant::now())).await
    }

    /// The tags of a repository in an OCI registry.
    pub async fn tags(&self, repo_url: &str, project: &str) -> Result<Vec<String>> {
        self.ask(ListTags(repo_url.to_owned()), project, Freshness::Since(Instant::now())).await
    }

    /// The annotations of the source's OCI artifact at its `targetRevision`, by what follows
    /// `org.opencontainers.image.` in their keys. It downloads no layer.
    pub async fn artifact_annotations(&self, source: ApplicationSource, project: &str) -> Result<StringMap> {
        self.ask(DescribeArtifact(source), project, Freshness::Cached).await
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Resolve(ApplicationSource);

impl SourceRequest for Resolve {
    const NAME: &'static str = "Resolve";
    type Answer = String;

    fn topic(&self) -> Topic<'_> {
        Topic::source(&self.0)
    }

    async fn answer(&self, job: Job) -> Result<String> {
        Ok(match render::fetch(&Arc::new(job), &self.0, &self.0.target_revision, &[]).await? {
            Fetched::Tree(tree) => tree.revision,
            Fetched::Package(package) => package.revision,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct DescribeCommit(Revision, Vec<String>);

impl SourceRequest for DescribeCommit {
    const NAME: &'static str = "DescribeCommit";
    type Answer = Commit;

    fn topic(&self) -> Topic<'_> {
        Topic::repository(&self.0.repo_url)
    }

    async fn answer(&self, job: Job) -> Result<Commit> {
        let remote = job.remote(Address::parse(&self.0.repo_url)?);
        let (job, Self(Revision { revision, .. }, key_ids)) = (Arc::new(job), self);
        let mut commit = git::commit(&job, remote.clone(), revision).await?;
        if !key_ids.is_empty() {
            let tree = git::open(&job, remote, revision).await?;
            let verdict = git::verify(&job, &tree, revision, key_ids).await;
            commit.signature =
                verdict.map_or_else(|error| error.to_string(), |key| format!("Good signature from key {key}"));
        }
        Ok(commit)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ListRefs(String);

impl SourceRequest for ListRefs {
    const NAME: &'static str = "ListRefs";
    type Answer = RefNames;

    fn topic(&self) -> Topic<'_> {
        Topic::repository(&self.0)
    }

    async fn answer(&self, job: Job) -> Result<RefNames> {
        let remote = job.remote(Address::parse(&self.0)?);
        git::ref_names(&Arc::new(job), remote).await
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct DescribeChart(ApplicationSource);

impl SourceRequest for DescribeChart {
    const NAME: &'static str = "DescribeChart";
    type Answer = Value;

    fn topic(&self) -> Topic<'_> {
        Topic::source(&self.0)
    }

    async fn answer(&self, job: Job) -> Result<Value> {
        const FILE: &str = "Chart.yaml";
        let job = Arc::new(job);
        let fetched = render::fetch(&job, &self.0, &self.0.target_revision, &[]).await?;
        let _permit = job.shared.archives.acquire().await;
        let tree = fetched.into_tree()?;
        let bytes = tree.file(FILE).await?.read().await?;
        yaml::decode(&bytes).and_then(|text| yaml::parse(&text)).map_err(|error| SourceError::file(FILE, error))
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ListCharts(String);

impl SourceRequest for ListCharts {
    const NAME: &'static str = "ListCharts";
    type Answer = BTreeMap<String, Vec<String>>;

    fn topic(&self) -> Topic<'_> {
        Topic::repository(&self.0)
    }

    async fn answer(&self, job: Job) -> Result<Self::Answer> {
        let remote = job.remote(Address::parse_registry(&self.0)?);
        published::charts(&Arc::new(job), &remote).await
    }
}

fn registry_address(url: &str) -> Result<Address> {
    let address = Address::parse_registry(url.trim())?;
    if address.scheme == Scheme::Oci {
        return Ok(address);
    }
    Err(SourceError::Address { url: address.shown().into(), reason: "it is not in an OCI registry".into() })
}

#[derive(Serialize, Deserialize)]
pub(crate) struct ListTags(String);

impl SourceRequest for ListTags {
    const NAME: &'static str = "ListTags";
    type Answer = Vec<String>;

    fn topic(&self) -> Topic<'_> {
        Topic::repository(&self.0)
    }

    async fn answer(&self, job: Job) -> Result<Vec<String>> {
        let remote = job.remote(registry_address(&self.0)?);
        published::tags(&Arc::new(job), &remote).await
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct DescribeArtifact(ApplicationSource);

impl SourceRequest for DescribeArtifact {
    const NAME: &'static str = "DescribeArtifact";
    type Answer = StringMap;

    fn topic(&self) -> Topic<'_> {
        Topic::source(&self.0)
    }

    async fn answer(&self, job: Job) -> Result<StringMap> {
        let ApplicationSource { repo_url, chart, target_revision, .. } = &self.0;
        let (remote, job) = (job.remote(registry_address(repo_url)?), Arc::new(job));
        if repo_url.trim().starts_with("oci://") {
            published::artifact_annotations(&job, &remote, chart, target_revision).await
        } else {
            published::chart_annotations(&job, &job.registry(remote, chart), chart, target_revision).await
        }
    }
}
