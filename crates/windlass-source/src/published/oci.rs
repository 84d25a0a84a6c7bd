//! Pulls from a registry by the OCI distribution specification.

use std::sync::Arc;

use bytes::Bytes;
use http::header::LINK;
use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::Value;
use windlass_api::StringMap;
use windlass_core::version::Range;

use super::{Format, Package, download_once, registry};
use crate::Freshness;
use crate::credentials::Remote;
use crate::digest::{Digest, sha256_hex};
use crate::error::{Result, SourceError};
use crate::fresh::{Fresh, Table};
use crate::http::Response;
use crate::job::Job;
use crate::limits;

const MANIFEST_TYPES: &str =
    "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";
const LAYER_TYPES: [(&str, Format); 6] = [
    (LEGACY_CHART_TYPE, Format::GzippedTar),
    ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", Format::Chart),
    ("application/vnd.oci.image.layer.v1.tar+gzip", Format::GzippedTar),
    ("application/vnd.oci.image.layer.v1.tar", Format::Tar),
    ("application/vnd.docker.image.rootfs.diff.tar.gzip", Format::GzippedTar),
    ("application/vnd.cncf.flux.content.v1.tar+gzip", Format::GzippedTar),
];
/// Helm before 3.7 pushed charts with this type, and still pulls them.
const LEGACY_CHART_TYPE: &str = "application/tar+gzip";
const CHART_CONFIG_TYPE: &str = "application/vnd.cncf.helm.config.v1+json";
const MOST_TAG_PAGES: usize = 1000;
/// <https://github.com/opencontainers/image-spec/blob/v1.1.1/annotations.md#pre-defined-annotation-keys>
const ANNOTATIONS: [&str; 7] = ["authors", "created", "description", "documentation", "source", "url", "version"];
/// Manifests stay in memory, so what is kept of one is bounded.
const ANNOTATION_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct State {
    tags: Table<Fresh<Arc<Vec<String>>>>,
    manifests: Table<Fresh<Option<Manifest>>>,
}

/// What matters of an artifact's manifest.
#[derive(Clone)]
struct Manifest {
    digest: String,
    is_of_chart: bool,
    layers: Vec<Layer>,
    annotations: StringMap,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Layer {
    media_type: String,
    digest: String,
}

/// What is pulled: a chart that a Helm source or a file names, or an `oci://` source.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Chart,
    Artifact,
}

impl Layer {
    /// `None` unless it is an archive of an allowed type. The operator may list types that are not known here.
    fn format(&self, allowed: Option<&[String]>) -> Option<Format> {
        let name = &self.media_type;
        let known = LAYER_TYPES.iter().find(|(known, _)| known == name).map(|(_, format)| *format);
        match allowed {
            None => known,
            Some(allowed) if !allowed.contains(name) => None,
            Some(_) if name.ends_with("tar+gzip") || name.ends_with("tar.gzip") => known.or(Some(Format::GzippedTar)),
            Some(_) => name.ends_with("tar").then_some(Format::Tar),
        }
    }
}

/// The artifact at a tag, a digest or the highest tag in a range. `chart` may complete the address.
pub(crate) async fn artifact(job: &Arc<Job>, remote: &Arc<Remote>, chart: &str, revision: &str) -> Result<Package> {
    let revision = or_latest(revision);
    let mut pulled = Repository::new(job, remote, "")?.pull(revision, Purpose::Artifact).await;
    if !chart.is_empty() && !matches!(pulled, Ok(Some(_))) {
        pulled = Repository::new(job, remote, chart)?.pull(revision, Purpose::Artifact).await;
    }
    Ok(pulled?.ok_or_else(|| not_found(remote, revision))?.1)
}

fn or_latest(revision: &str) -> &str {
    if matches!(revision.trim(), "" | "HEAD") { "latest" } else { revision.trim() }
}

fn not_found(remote: &Remote, revision: &str) -> SourceError {
    SourceError::RevisionNotFound { url: remote.address.shown().into(), revision: revision.into() }
}

/// Of what [`artifact`] would pull.
pub(crate) async fn artifact_annotations(
    job: &Arc<Job>,
    remote: &Arc<Remote>,
    chart: &str,
    revision: &str,
) -> Result<StringMap> {
    let revision = or_latest(revision);
    let mut found = Repository::new(job, remote, "")?.find(revision, Purpose::Artifact).await;
    if !chart.is_empty() && !matches!(found, Ok(Some(_))) {
        found = Repository::new(job, remote, chart)?.find(revision, Purpose::Artifact).await;
    }
    Ok(found?.ok_or_else(|| not_found(remote, revision))?.1.annotations)
}

pub(crate) async fn chart_annotations(
    job: &Arc<Job>,
    remote: &Arc<Remote>,
    name: &str,
    version: &str,
) -> Result<StringMap> {
    let found = Repository::new(job, remote, name)?.find(version.trim(), Purpose::Chart).await?;
    Ok(found.ok_or_else(|| not_found(remote, version))?.1.annotations)
}

pub(crate) async fn tags(job: &Arc<Job>, remote: &Arc<Remote>) -> Result<Vec<String>> {
    Ok(Repository::new(job, remote, "")?.tags().await?.to_vec())
}

pub(super) async fn chart(job: &Arc<Job>, remote: &Arc<Remote>, name: &str, version: &str) -> Result<Option<Package>> {
    let Some((tag, package)) = Repository::new(job, remote, name)?.pull(version, Purpose::Chart).await? else {
        return Ok(None);
    };
    if package.format != Format::Chart {
        return Err(remote.failed(format!("{name} {tag} is no Helm chart")));
    }
    Ok(Some(Package { revision: tag, ..package }))
}

/// Asks for the registry's root, since the address may be only the path above some repositories.
pub(super) async fn probe(job: &Arc<Job>, remote: &Arc<Remote>) -> Result<()> {
    registry::send(job, remote, "", Method::GET, "", "application/json").await?.check(remote).map(drop)
}

#[derive(Clone)]
struct Repository {
    job: Arc<Job>,
    remote: Arc<Remote>,
    name: String,
}

impl Repository {
    fn new(job: &Arc<Job>, remote: &Arc<Remote>, chart: &str) -> Result<Self> {
        let name = [remote.address.path(), chart].join("/").trim_matches('/').to_owned();
        if !name.split('/').all(is_plain) {
            return Err(remote.failed(format!("'{name}' is no name of a repository in a registry")));
        }
        Ok(Self { job: job.clone(), remote: remote.clone(), name })
    }

    fn key(&self, purpose: &str, detail: &str) -> Digest {
        self.remote.key(purpose).with(&self.name).with(detail).finish()
    }

    async fn tags(&self) -> Result<Arc<Vec<String>>> {
        let (job, state) = (&self.job, &self.job.shared.published.oci);
        state.tags.get(self.key("tags", "")).get(job.freshness, job.asked, self.clone().list_tags()).await
    }

    /// The tag that `revision` came to, and the manifest there. `None` if there is no such thing.
    async fn find(&self, revision: &str, purpose: Purpose) -> Result<Option<(String, Manifest)>> {
        let (job, state) = (&self.job, &self.job.shared.published.oci);
        let mut tag = revision.to_owned();
        if let Some(range) = Range::parse_inexact(revision) {
            let tags = self.tags().await?;
            tag = range.highest(tags.iter().map(String::as_str)).unwrap_or(revision).to_owned();
        }
        // A tag can't hold the `+` of a version, so Helm writes `_`.
        let reference = tag.replace('+', "_");
        let is_digest = reference.strip_prefix("sha256:").is_some_and(is_plain);
        if !is_digest && !is_plain(&reference) {
            return Ok(None);
        }

        let fresh = state.manifests.get(self.key("manifest", &reference));
        let tags_are_fixed = purpose == Purpose::Chart;
        let may_reuse = !job.hard && (is_digest || tags_are_fixed || matches!(job.freshness, Freshness::Cached));
        let manifest = match fresh.last_good().flatten().filter(|_| may_reuse) {
            Some(manifest) => Some(manifest),
            None => {
                fresh.since(job.since(), self.clone().read_manifest(reference, fresh.last_good().flatten())).await?
            }
        };
        Ok(manifest.map(|manifest| (tag, manifest)))
    }

    /// As [`Self::find`], with the artifact itself.
    async fn pull(&self, revision: &str, purpose: Purpose) -> Result<Option<(String, Package)>> {
        let (job, found) = (&self.job, self.find(revision, purpose).await?);
        let Some((tag, Manifest { digest, is_of_chart, layers, .. })) = found else { return Ok(None) };
        let (allowed, max_bytes) = match purpose {
            Purpose::Chart => (None, job.parameters.max_chart_bytes),
            Purpose::Artifact => (job.parameters.layer_media_types.as_deref(), job.parameters.max_artifact_bytes),
        };
        let (Layer { digest: layer_digest, media_type }, mut format) = self.content(&tag, &layers, allowed)?;
        if media_type == LEGACY_CHART_TYPE && (is_of_chart || purpose == Purpose::Chart) {
            format = Format::Chart;
        }
        job.saw(&[self.remote.address.shown(), &self.name, revision], &digest);
        let archive = download_once(job, self.key("layer", layer_digest), self.read_blob(layer_digest)).await?;
        let name = format!("{}/{} at {tag}", self.remote.address.authority(), self.name);
        Ok(Some((tag, Package { revision: digest, archive, name, format, max_bytes })))
    }

    async fn list_tags(self) -> Result<Arc<Vec<String>>> {
        #[derive(Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }
        let mut tags = Vec::new();
        let mut path = "tags/list".to_owned();
        for _ in 0..MOST_TAG_PAGES {
            let Some(response) = self.get(&path, "application/json").await? else { return Ok(Arc::new(tags)) };
            let page: Page = serde_json::from_slice(&response.body).map_err(|error| self.remote.failed(error))?;
            tags.extend(page.tags.into_iter().flatten().map(|tag| tag.replace('_', "+")));
            // Only the query of the next page's address is used, so that the token stays with this registry.
            match response.header(LINK).split('>').next().and_then(|next| next.split_once('?')) {
                Some((_, query)) if tags.len() <= limits::ENTRIES => path = format!("tags/list?{query}"),
                Some(_) => break,
                None => return Ok(Arc::new(tags)),
            }
        }
        Err(SourceError::too_many(format!("the list of the tags of {}", self.name), limits::ENTRIES, "tags"))
    }

    async fn read_manifest(self, reference: String, known: Option<Manifest>) -> Result<Option<Manifest>> {
        #[derive(Deserialize)]
        struct Document {
            #[serde(default)]
            config: Layer,
            #[serde(default)]
            layers: Vec<Layer>,
            #[serde(default)]
            annotations: Value,
        }
        let path = format!("manifests/{reference}");
        // A GET counts as a pull, and a HEAD does not: https://docs.docker.com/docker-hub/usage/pulls/
        if let Some(known) = known {
            let head = registry::send(&self.job, &self.remote, &self.name, Method::HEAD, &path, MANIFEST_TYPES).await;
            self.job.attempted(self.remote.address.shown(), &head);
            let head = head?;
            if head.status.is_success() && head.header("docker-content-digest") == known.digest {
                return Ok(Some(known));
            }
        }
        let Some(response) = self.get(&path, MANIFEST_TYPES).await? else { return Ok(None) };
        let digest = format!("sha256:{}", sha256_hex(&response.body));
        if reference.starts_with("sha256:") && reference != digest {
            return Err(self.remote.failed(format!("the manifest that was sent for {reference} has another digest")));
        }
        let document: Document = serde_json::from_slice(&response.body).map_err(|error| self.remote.failed(error))?;
        let annotation = |name: &str| {
            let text = document.annotations.get(format!("org.opencontainers.image.{name}"))?.as_str()?;
            Some((name.to_owned(), text.split_at(text.floor_char_boundary(ANNOTATION_BYTES)).0.to_owned()))
        };
        Ok(Some(Manifest {
            digest,
            annotations: ANNOTATIONS.into_iter().filter_map(annotation).collect(),
            is_of_chart: document.config.media_type == CHART_CONFIG_TYPE,
            layers: document.layers,
        }))
    }

    /// The one layer that holds the files, and its format.
    fn content<'a>(&self, tag: &str, layers: &'a [Layer], allowed: Option<&[String]>) -> Result<(&'a Layer, Format)> {
        let mut contents = layers.iter().filter_map(|layer| Some((layer, layer.format(allowed)?)));
        match (contents.next(), contents.next()) {
            (Some((layer, format)), None) if layer.digest.strip_prefix("sha256:").is_some_and(is_plain) => {
                Ok((layer, format))
            }
            _ => {
                let found: Vec<&str> = layers.iter().map(|layer| layer.media_type.as_str()).take(10).collect();
                let kind = match allowed {
                    Some(_) => "an archive of a type in reposerver.oci.layer.media.types",
                    None => "a tar archive or a Helm chart",
                };
                let wanted = format!("exactly one layer that is {kind}, with a SHA-256 digest");
                Err(self.remote.failed(format!("{tag} must have {wanted}, but has [{}]", found.join(", "))))
            }
        }
    }

    async fn read_blob(&self, digest: &str) -> Result<Bytes> {
        let blob = self.get(&format!("blobs/{digest}"), "*/*").await?.map(|response| response.body);
        let blob = blob.filter(|blob| digest.strip_prefix("sha256:") == Some(&sha256_hex(blob)));
        blob.ok_or_else(|| self.remote.failed(format!("the layer {digest} is missing, or does not match its digest")))
    }

    /// `None` where the registry has no such thing.
    async fn get(&self, path: &str, accept: &str) -> Result<Option<Response>> {
        let outcome = match registry::send(&self.job, &self.remote, &self.name, Method::GET, path, accept).await {
            Ok(response) if response.status == StatusCode::NOT_FOUND => Ok(None),
            Ok(response) => response.check(&self.remote).map(Some),
            Err(error) => Err(error),
        };
        self.job.attempted(self.remote.address.shown(), &outcome);
        outcome
    }
}

/// Whether `text` is safe as one segment of an address.
fn is_plain(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('.')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}
