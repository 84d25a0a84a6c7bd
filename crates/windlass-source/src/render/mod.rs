//! From an Application's sources to its manifests.

mod choose;
mod decrypt;
pub(crate) mod details;
mod directory;
mod driver;
mod environment;
mod helm;
mod imports;
mod in_use;
mod invocation;
mod jsonnet;
mod kustomize;
mod overrides;
mod plugin;
mod stage;
pub(crate) mod upload;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::SemaphorePermit;
use windlass_api::{ApplicationSource, SourceType};
use windlass_core::manifest::Manifest;
use windlass_core::{repo_url, yaml};

use self::choose::Choice;
pub(crate) use self::driver::Flights;
use self::environment::BuildEnvironment;
pub(crate) use self::in_use::InUse;
pub use self::in_use::Outputs;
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
    /// Whether anything was decrypted for it.
    took_keys: bool,
    expires_at: Option<Timestamp>,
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
    entries: Directory,
    environment: BuildEnvironment,
    /// The sources that have a `ref`, by that name.
    references: &'a BTreeMap<&'a str, &'a Tree>,
}

pub(crate) enum Fetched {
    Tree(Tree),
    Package(Package),
}

impl Fetched {
    /// The caller holds a permit of `archives`.
    pub fn into_tree(self) -> Result<Tree> {
        match self {
            Self::Tree(tree) => Ok(tree),
            Self::Package(package) => package.unpack(),
        }
    }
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

/// Says which of several sources an error is about.
fn locate(request: &RenderRequest, index: usize) -> impl Fn(SourceError) -> SourceError {
    let count = request.sources.len();
    move |cause| {
        if count > 1 { SourceError::InSource { position: index + 1, count, cause: Box::new(cause) } } else { cause }
    }
}

/// The tree of each source. The permit is for the memory that archives take.
async fn resolve<'a>(
    job: &'a Arc<Job>,
    request: &RenderRequest,
    working_trees: &[WorkingTree],
) -> Result<(Vec<Tree>, Option<SemaphorePermit<'a>>)> {
    if request.sources.is_empty() {
        return Err(SourceError::Spec { field: "repoURL", reason: "is missing: give 'source' or 'sources'".into() });
    }
    let mut fetched = Vec::new();
    for (index, source) in request.sources.iter().enumerate() {
        fetched.push(fetch(job, source, request.revision(index), working_trees).await.map_err(locate(request, index))?);
    }
    let mut permit = None;
    if fetched.iter().any(|fetched| matches!(fetched, Fetched::Package(_))) {
        permit = job.shared.archives.acquire().await.ok();
    }
    let unpack = |(index, fetched): (usize, Fetched)| fetched.into_tree().map_err(locate(request, index));
    Ok((fetched.into_iter().enumerate().map(unpack).collect::<Result<_>>()?, permit))
}

/// It comes before the cache, which so holds nothing that could stand in for a signature.
async fn verify(job: &Arc<Job>, request: &RenderRequest, trees: &[Tree]) -> Result<()> {
    let key_ids = request.project.spec.signature_key_ids();
    // A working tree is looked at, and never deployed.
    let is_checked = |tree: &Tree| !key_ids.is_empty() && !matches!(tree.root, Directory::Disk(_));
    for (index, tree) in trees.iter().enumerate() {
        if is_checked(tree) {
            Box::pin(git::verify(job, tree, request.revision(index), &key_ids))
                .await
                .map_err(locate(request, index))?;
        }
    }
    Ok(())
}

async fn render(job: Arc<Job>, request: &RenderRequest, working_trees: &[WorkingTree]) -> Result<Rendered> {
    let (trees, _permit) = resolve(&job, request, working_trees).await?;
    verify(&job, request, &trees).await?;
    render_trees(&job, request, &trees).await
}

/// `trees` has one for each source.
async fn render_trees(job: &Arc<Job>, request: &RenderRequest, trees: &[Tree]) -> Result<Rendered> {
    let references = references(&request.sources, trees)?;
    let mut rendered = Rendered::default();
    for (index, tree) in trees.iter().enumerate() {
        rendered.revisions.push(tree.revision.clone());
        add_source(job, request, index, tree, &references, &mut rendered).await.map_err(locate(request, index))?;
    }
    if !rendered.source_types.contains(&SourceType::Plugin) {
        rendered.plugins = Vec::new();
    }
    Ok(rendered)
}

impl RenderRequest {
    fn revision(&self, index: usize) -> &str {
        let pinned = self.revisions.get(index).filter(|revision| !revision.is_empty());
        pinned.or(self.sources.get(index).map(|source| &source.target_revision)).map_or("", String::as_str)
    }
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

async fn add_source(
    job: &Arc<Job>,
    request: &RenderRequest,
    index: usize,
    tree: &Tree,
    references: &BTreeMap<&str, &Tree>,
    rendered: &mut Rendered,
) -> Result<()> {
    let source = &request.sources[index];
    if request.sources.len() > 1 && source.path.is_empty() && source.chart.is_empty() {
        let unused = || format!("the source {} has no path, chart or ref, so nothing is rendered from it", tree.name);
        rendered.warnings.extend(source.reference.is_empty().then(unused));
        rendered.source_types.push(SourceType::Directory);
        rendered.plugins.push(String::new());
        return Ok(());
    }
    let subject = Subject::new(job, request, source, tree, references).await?;
    let last_plugin = request.discovered_plugins.get(index).and_then(Option::as_deref);
    let (choice, warnings) = Choice::of(&subject, last_plugin).await?;
    rendered.source_types.push(choice.source_type());
    rendered.plugins.push(match &choice {
        Choice::Plugin(chosen) if chosen.is_discovered => chosen.plugin.name.clone(),
        _ => String::new(),
    });
    let output = choice.render(&subject).await?;
    rendered.manifests.extend_from_slice(&output.manifests);
    rendered.warnings.extend(warnings.into_iter().chain(output.warnings.iter().cloned()));
    rendered.outputs.0.push(output);
    Ok(())
}

impl<'a> Subject<'a> {
    async fn new(
        job: &'a Arc<Job>,
        request: &'a RenderRequest,
        source: &ApplicationSource,
        tree: &'a Tree,
        references: &'a BTreeMap<&'a str, &'a Tree>,
    ) -> Result<Self> {
        if source.path.starts_with('/') {
            let reason = format!("is '{}', but must be relative to the repository's root", source.path);
            return Err(SourceError::Spec { field: "path", reason });
        }
        let wanted = if source.chart.is_empty() { path::resolve("", &source.path)? } else { String::new() };
        let (directory, entries) = tree.directory(&wanted).await?;
        let environment = BuildEnvironment::new(request, source, &tree.revision);
        let source = overrides::apply(source, tree, &directory, &request.app_name).await?;
        Ok(Self { job, request, source, tree, directory, entries, environment, references })
    }
}

/// The first document of a file that configures a tool. `Null` where it has none.
async fn read_yaml(path: &str, file: &File) -> Result<Value> {
    let documents = yaml::parse_documents(&file.read().await?).map_err(|error| SourceError::file(path, error))?;
    Ok(documents.into_iter().next().map(|document| document.value).unwrap_or_default())
}
