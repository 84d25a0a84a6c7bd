//! From an Application's sources to its manifests.

mod directory;
mod environment;
mod flight;
mod helm;
mod jsonnet;
mod kustomize;
mod overrides;
mod stage;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::SemaphorePermit;
use windlass_api::{ApplicationSource, SourceType};
use windlass_core::manifest::Manifest;
use windlass_core::{repo_url, yaml};

use self::environment::BuildEnvironment;
pub(crate) use self::flight::Flights;
use crate::address::{Address, Scheme};
use crate::error::{Result, SourceError};
use crate::job::Job;
use crate::published::{self, Package};
use crate::request::{SourceRequest, Topic};
use crate::tree::{Directory, File, Tree, path};
use crate::{RenderRequest, Rendered, WorkingTree, git};

/// What one source renders to. This is what the cache holds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Output {
    manifests: Vec<Manifest>,
    warnings: Vec<String>,
}

/// One source, resolved and ready to be rendered.
struct Subject<'a> {
    job: &'a Arc<Job>,
    request: &'a RenderRequest,
    /// With the overrides from the repository applied.
    source: ApplicationSource,
    tree: &'a Tree,
    /// The source's directory in `tree`, without symlinks.
    directory: String,
    environment: BuildEnvironment,
    /// The sources that have a `ref`, by that name.
    references: &'a BTreeMap<&'a str, &'a Tree>,
}

pub(crate) enum Fetched {
    Tree(Tree),
    Package(Package),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Render {
    pub request: RenderRequest,
    /// No caller can name a directory of the repo role's.
    #[serde(skip)]
    pub working_trees: Vec<WorkingTree>,
}

impl SourceRequest for Render {
    const NAME: &'static str = "Render";
    type Answer = Rendered;

    fn topic(&self) -> Topic<'_> {
        self.request.sources.first().map(Topic::source).unwrap_or_default()
    }

    async fn answer(&self, job: Job) -> Result<Rendered> {
        let job = Job { project: Some(self.request.project.clone()), hard: self.request.hard, ..job };
        render(Arc::new(job), &self.request, &self.working_trees).await
    }
}

async fn render(job: Arc<Job>, request: &RenderRequest, working_trees: &[WorkingTree]) -> Result<Rendered> {
    let count = request.sources.len();
    let locate = |index: usize| {
        move |cause| {
            if count > 1 { SourceError::InSource { position: index + 1, count, cause: Box::new(cause) } } else { cause }
        }
    };
    if count == 0 {
        return Err(SourceError::Spec { field: "repoURL", reason: "is missing: give 'source' or 'sources'".into() });
    }

    let mut fetched = Vec::new();
    for (index, source) in request.sources.iter().enumerate() {
        let pinned = request.revisions.get(index).filter(|revision| !revision.is_empty());
        let revision = pinned.unwrap_or(&source.target_revision);
        fetched.push(fetch(&job, source, revision, working_trees).await.map_err(locate(index))?);
    }
    let mut _permit: Option<SemaphorePermit> = None;
    if fetched.iter().any(|fetched| matches!(fetched, Fetched::Package(_))) {
        _permit = job.shared.archives.acquire().await.ok();
    }
    let mut trees = Vec::new();
    for (index, fetched) in fetched.into_iter().enumerate() {
        trees.push(match fetched {
            Fetched::Tree(tree) => tree,
            Fetched::Package(package) => package.unpack().map_err(locate(index))?,
        });
    }

    let references = references(&request.sources, &trees)?;
    let mut rendered = Rendered::default();
    for (index, (source, tree)) in request.sources.iter().zip(&trees).enumerate() {
        let (source_type, output) =
            render_source(&job, request, source, tree, &references).await.map_err(locate(index))?;
        rendered.revisions.push(tree.revision.clone());
        rendered.source_types.push(source_type);
        rendered.manifests.extend(output.manifests);
        rendered.warnings.extend(output.warnings);
    }
    Ok(rendered)
}

pub(crate) async fn fetch(
    job: &Arc<Job>,
    source: &ApplicationSource,
    revision: &str,
    working_trees: &[WorkingTree],
) -> Result<Fetched> {
    let url = source.repo_url.trim();
    let is_this = |tree: &&WorkingTree| repo_url::normalize(&tree.repo_url) == repo_url::normalize(url);
    if let Some(WorkingTree { directory, .. }) = working_trees.iter().find(is_this).filter(|_| source.chart.is_empty())
    {
        let (root, name) = (Directory::Disk(directory.clone()), directory.display().to_string());
        let remote = Address::parse(url).ok().map(|address| job.remote(address));
        return Ok(Fetched::Tree(Tree { root, revision: revision.to_owned(), name, remote }));
    }
    if !source.chart.is_empty() && !url.starts_with("oci://") {
        let remote = job.remote(Address::parse_registry(url)?);
        let remote = if remote.address.scheme == Scheme::Oci { job.registry(remote, &source.chart) } else { remote };
        let pass_credentials = source.helm.as_ref().is_some_and(|helm| helm.pass_credentials);
        return Box::pin(published::chart(job, &remote, &source.chart, revision, pass_credentials))
            .await
            .map(Fetched::Package);
    }
    let remote = job.remote(Address::parse(url)?);
    if remote.address.scheme == Scheme::Oci {
        return Box::pin(published::artifact(job, &remote, &source.chart, revision)).await.map(Fetched::Package);
    }
    git::open(job, remote, revision).await.map(Fetched::Tree)
}

fn references<'a>(sources: &'a [ApplicationSource], trees: &'a [Tree]) -> Result<BTreeMap<&'a str, &'a Tree>> {
    let mut references = BTreeMap::new();
    for (source, tree) in sources.iter().zip(trees).filter(|(source, _)| !source.reference.is_empty()) {
        let name = source.reference.as_str();
        let refuse = |reason: &str| Err(SourceError::Spec { field: "ref", reason: format!("is '{name}', {reason}") });
        if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) {
            return refuse("but may hold only letters, digits, '_' and '-'");
        }
        if references.insert(name, tree).is_some() {
            return refuse("in more than one source");
        }
    }
    Ok(references)
}

async fn render_source(
    job: &Arc<Job>,
    request: &RenderRequest,
    source: &ApplicationSource,
    tree: &Tree,
    references: &BTreeMap<&str, &Tree>,
) -> Result<(SourceType, Output)> {
    if request.sources.len() > 1 && source.path.is_empty() && source.chart.is_empty() {
        let mut output = Output::default();
        if source.reference.is_empty() {
            output
                .warnings
                .push(format!("the source {} has no path, chart or ref, so nothing is rendered from it", tree.name));
        }
        return Ok((SourceType::Directory, output));
    }
    if source.path.starts_with('/') {
        let reason = format!("is '{}', but must be relative to the repository's root", source.path);
        return Err(SourceError::Spec { field: "path", reason });
    }
    let wanted = if source.chart.is_empty() { path::resolve("", &source.path)? } else { String::new() };
    let (directory, entries) = tree.directory(&wanted).await?;
    let environment = BuildEnvironment::new(request, source, &tree.revision);
    let source = overrides::apply(source, tree, &directory, &request.app_name).await?;
    let source_type = detect(job, &source, &entries).await?;
    let subject = Subject { job, request, source, tree, directory, environment, references };
    let output = match source_type {
        SourceType::Directory => directory::render(&subject).await?,
        SourceType::Helm => Box::pin(helm::render(&subject)).await?,
        SourceType::Kustomize => Box::pin(kustomize::render(&subject)).await?,
        SourceType::Plugin => {
            return Err(SourceError::Unsupported("a config management plugin ('source.plugin')".into()));
        }
    };
    Ok((source_type, output))
}

/// The tool that the source names, or else the one that the directory's files call for.
async fn detect(job: &Job, source: &ApplicationSource, directory: &Directory) -> Result<SourceType> {
    let is_enabled = |tool: &SourceType| job.settings.enables(&tool.as_str().to_lowercase());
    // Argo CD drops these sections when they are empty. An empty `plugin` asks for a plugin all the same.
    fn is_set<T: Default + PartialEq>(section: Option<&T>) -> bool {
        section.is_some_and(|section| *section != T::default())
    }
    let named = [
        (SourceType::Kustomize, is_set(source.kustomize.as_ref())),
        (SourceType::Helm, is_set(source.helm.as_ref())),
        (SourceType::Directory, is_set(source.directory.as_ref())),
        (SourceType::Plugin, source.plugin.is_some()),
    ];
    match named.iter().filter(|(_, is_named)| *is_named).map(|(tool, _)| *tool).collect::<Vec<_>>()[..] {
        [] => {}
        [tool] => return Ok(if is_enabled(&tool) { tool } else { SourceType::Directory }),
        [first, second, ..] => {
            let reason = format!("has settings for both {first} and {second}: keep one");
            return Err(SourceError::Spec { field: "source", reason });
        }
    }
    let markers = kustomize::FILE_NAMES.map(|name| (name, SourceType::Kustomize));
    for (name, tool) in markers.into_iter().chain([("Chart.yaml", SourceType::Helm)]) {
        if is_enabled(&tool) && directory.get(name).await?.is_some() {
            return Ok(tool);
        }
    }
    Ok(SourceType::Directory)
}

/// The first document of a file that configures a tool. `Null` where it has none.
async fn read_yaml(path: &str, file: &File) -> Result<Value> {
    let documents = yaml::parse_documents(&file.read().await?).map_err(|error| SourceError::file(path, error))?;
    Ok(documents.into_iter().next().map(|document| document.value).unwrap_or_default())
}
