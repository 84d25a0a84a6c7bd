//! What is published rather than committed: charts in Helm repositories, OCI artifacts, and single files.
//!
//! All of it is downloaded here, before a tool runs, and kept in the cache. Tools never use the network.

mod index;
mod oci;
mod registry;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use url::Url;
use windlass_core::version::{Range, Version};

use self::index::Index;
use crate::address::{Address, Scheme};
use crate::credentials::Remote;
use crate::digest::{Digest, Key};
use crate::error::{Result, SourceError};
use crate::fresh::{Fresh, Table};
use crate::http::{self, Request};
use crate::job::Job;
use crate::tree::{Tree, archive};
use crate::{Freshness, cache, cloud, limits};

#[derive(Default)]
pub(crate) struct State {
    indexes: Table<Fresh<Arc<Index>>>,
    /// The cache key of what each address last gave.
    files: Table<Fresh<Digest>>,
    downloads: Table<tokio::sync::Mutex<()>>,
    oci: oci::State,
    logins: registry::Logins,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Chart,
    Tar,
    GzippedTar,
}

/// A downloaded archive.
pub(crate) struct Package {
    /// A chart's version, or an artifact's digest.
    pub revision: String,
    pub archive: Bytes,
    name: String,
    format: Format,
    /// The operator's limit for what it holds.
    max_bytes: Option<usize>,
}

impl Package {
    pub fn unpack(self) -> Result<Tree> {
        let max_bytes = self.max_bytes.unwrap_or(usize::MAX).min(limits::INPUT_BYTES);
        let root = match self.format {
            Format::Chart => archive::unpack_chart(&self.name, &self.archive, max_bytes)?,
            format => archive::unpack(&self.name, &self.archive, format == Format::GzippedTar, max_bytes)?,
        };
        Ok(Tree { root, revision: self.revision, name: self.name, remote: None })
    }
}

pub(crate) use oci::{artifact, artifact_annotations, chart_annotations, tags};

/// The versions of each chart in a Helm repository.
pub(crate) async fn charts(job: &Arc<Job>, remote: &Arc<Remote>) -> Result<BTreeMap<String, Vec<String>>> {
    if !remote.address.is_http() {
        return Err(remote.failed("only a Helm repository that is reached by http or https lists its charts"));
    }
    let fresh = job.shared.published.indexes.get(remote.key("index").finish());
    Ok(fresh.since(job.since(), read_index(job.clone(), remote.clone())).await?.versions())
}

/// The chart `name` at an exact version or the highest in a range, from a Helm repository or an OCI registry.
pub(crate) async fn chart(
    job: &Arc<Job>,
    remote: &Arc<Remote>,
    name: &str,
    version: &str,
    pass_credentials: bool,
) -> Result<Package> {
    let version = if version.trim().is_empty() { "*" } else { version.trim() };
    let not_found = || SourceError::ChartNotFound {
        url: remote.address.shown().into(),
        chart: name.into(),
        version: version.into(),
    };
    if remote.address.scheme == Scheme::Oci {
        return oci::chart(job, remote, name, version).await?.ok_or_else(not_found);
    }
    if !remote.address.is_http() {
        return Err(remote.failed("a Helm repository is reached by http, https or oci"));
    }

    // A published version does not change, so an index that has it need not be read again.
    let fresh = job.shared.published.indexes.get(remote.key("index").finish());
    let may_reuse = !job.hard && (Version::parse(version).is_some() || matches!(job.freshness, Freshness::Cached));
    let index = match fresh.last_good().filter(|index| may_reuse && index.find(name, version).is_some()) {
        Some(index) => index,
        None => fresh.since(job.since(), read_index(job.clone(), remote.clone())).await?,
    };
    let release = index.find(name, version).ok_or_else(not_found)?;
    job.saw(&[remote.address.shown(), name, version], &release.version);

    let mut url = directory_url(remote)?.join(&release.url).map_err(|error| remote.failed(error))?;
    let is_own_origin = url.origin() == directory_url(remote)?.origin();
    // Helm gives a relative address the repository's query, which may be its signature:
    // https://github.com/helm/helm/blob/v3.19.0/pkg/repo/chartrepo.go
    if is_own_origin
        && Url::parse(&release.url).is_err()
        && let Some(query) = directory_url(remote)?.query()
    {
        url.set_query(Some(query));
    }
    let key = remote.key("chart").with(url.as_str()).with(&*release.digest).finish();
    let archive = if url.scheme() == "oci" {
        let elsewhere =
            url.as_str().rsplit_once(':').and_then(|(repository, tag)| Some((repository.rsplit_once('/')?, tag)));
        let ((registry, name), tag) = elsewhere.ok_or_else(not_found)?;
        let registry = job.indirect_remote(Address::parse(registry)?, None);
        oci::chart(job, &registry, name, tag).await?.ok_or_else(not_found)?.archive
    } else {
        let authorization = http::authorization(remote).filter(|_| is_own_origin || pass_credentials);
        let request = Request { authorization, ..Request::get(remote, url.as_str())? };
        download_once(job, key, async { request.send(job).await?.success(remote) }).await?
    };
    let name = format!("the chart {name} {}", release.version);
    let max_bytes = job.parameters.max_chart_bytes;
    Ok(Package { revision: release.version.to_string(), archive, name, format: Format::Chart, max_bytes })
}

/// A chart that a file names. From a repository that the project does not list, it is fetched without credentials.
pub(crate) async fn indirect_chart(
    job: &Arc<Job>,
    address: Address,
    name: &str,
    version: &str,
    pass_credentials: bool,
) -> Result<Package> {
    let is_registry = address.scheme == Scheme::Oci;
    let whole = if is_registry { format!("{}/{name}", address.shown()) } else { address.shown().to_owned() };
    if job.denies(&[address.shown(), &whole]) {
        return Err(SourceError::NotPermitted { url: address.shown().to_owned(), project: job.project_name.clone() });
    }
    let is_listed = job.permits(&[address.shown(), &whole]);
    let remote = match (is_listed, is_registry) {
        (true, _) => job.remote(address),
        (false, true) => job.below_listed_registry(address),
        (false, false) => job.indirect_remote(address, None),
    };
    chart(job, &if is_registry { job.registry(remote, name) } else { remote }, name, version, pass_credentials).await
}

/// The repository's address with a final slash, so that relative addresses resolve inside it.
fn directory_url(remote: &Remote) -> Result<Url> {
    let mut url = Url::parse(&remote.address.url).map_err(|error| remote.failed(error))?;
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    Ok(url)
}

/// Whether the Helm repository or registry answers to these credentials.
pub(crate) async fn probe(job: &Arc<Job>, remote: &Arc<Remote>) -> Result<()> {
    if remote.address.scheme == Scheme::Oci {
        oci::probe(job, remote).await
    } else {
        download_index(job, remote).await.map(drop)
    }
}

async fn download_index(job: &Job, remote: &Remote) -> Result<Bytes> {
    cloud::refuse_identity(remote)?;
    let mut url = directory_url(remote)?;
    url.set_path(&format!("{}index.yaml", url.path()));
    let request = Request { authorization: http::authorization(remote), ..Request::get(remote, url.as_str())? };
    request.send(job).await?.success(remote)
}

async fn read_index(job: Arc<Job>, remote: Arc<Remote>) -> Result<Arc<Index>> {
    let read = async {
        let body = download_index(&job, &remote).await?;
        // A large index takes long enough to hold up other renders.
        let parsed = tokio::task::spawn_blocking(move || Index::parse(&String::from_utf8_lossy(&body))).await;
        let index = parsed.map_err(|_| SourceError::Interrupted)?;
        index.map(Arc::new).map_err(|error| remote.failed(format!("its index.yaml can't be read: {error}")))
    };
    let outcome = read.await;
    job.attempted(remote.address.shown(), &outcome);
    outcome
}

/// The version that `wanted` means among `versions`: the one that is spelt the same, or else the highest that fits.
fn choose<'a>(wanted: &str, versions: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    versions.clone().find(|version| *version == wanted).or_else(|| Range::parse(wanted)?.highest(versions))
}

/// The contents of the file at the remote's address.
pub(crate) async fn file(job: &Arc<Job>, remote: Arc<Remote>) -> Result<Bytes> {
    async fn download(job: &Job, remote: &Remote) -> Result<Bytes> {
        let request =
            Request { authorization: http::authorization(remote), ..Request::get(remote, &remote.address.url)? };
        request.send(job).await?.success(remote)
    }
    let read = {
        let (job, remote) = (job.clone(), remote.clone());
        async move {
            let contents = download(&job, &remote).await?;
            let key = Key::new("file").with(&contents).finish();
            cache::put(&job, &key, contents.into());
            Ok(key)
        }
    };
    let key = job.shared.published.files.get(remote.key("file").finish()).get(job.freshness, job.asked, read).await?;
    job.saw(&[&remote.address.url], &hex::encode(key));
    match cache::get(job, &key) {
        Some(contents) => Ok(contents.into()),
        None => download(job, &remote).await,
    }
}

/// Runs `download` unless its result is in the cache. Those who want the same thing meanwhile wait for it.
async fn download_once(job: &Job, key: Digest, download: impl Future<Output = Result<Bytes>>) -> Result<Bytes> {
    let lock = job.shared.published.downloads.get(key);
    let _turn = lock.lock().await;
    if let Some(contents) = cache::get(job, &key).filter(|_| !job.hard) {
        return Ok(contents.into());
    }
    let contents = download.await?;
    cache::put(job, &key, contents.to_vec());
    Ok(contents)
}
