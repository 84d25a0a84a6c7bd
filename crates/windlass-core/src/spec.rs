//! What makes an Application's spec unusable, whatever its project says.

use std::sync::Arc;

use windlass_api::names::annotation::SKIP_RECONCILE;
use windlass_api::{Application, ApplicationSource, ApplicationSpec, StringMap};

use crate::cluster::{self, ClusterSpec};
use crate::record::Record;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidSpec {
    #[error("the spec has no source; set spec.source or spec.sources")]
    NoSource,
    #[error("a source has no repoURL")]
    NoRepository,
    #[error("spec.sourceHydrator is not supported; use spec.source")]
    Hydrator,
    #[error("the project {0} does not exist; create it, or change spec.project")]
    UnknownProject(String),
    #[error(
        "local manifests have no signature, and the project {0} deploys only what one of its signatureKeys has signed"
    )]
    UnsignedManifests(String),
}

pub fn check(spec: &ApplicationSpec) -> Result<(), InvalidSpec> {
    match spec.all_sources() {
        _ if spec.source_hydrator.is_some() => Err(InvalidSpec::Hydrator),
        [] => Err(InvalidSpec::NoSource),
        sources if sources.iter().any(|source| source.repo_url.trim().is_empty()) => Err(InvalidSpec::NoRepository),

        _ => Ok(()),
    }
}

/// For each source, the plugin that claimed it by discovery when it was last rendered. Its name is empty where only the
/// status that Argo CD left tells of it. Deploying the files as they are would overwrite whatever it filled in.
pub fn discovered_plugins(application: &Application, sources: &[ApplicationSource]) -> Vec<Option<String>> {
    let status = &application.status;
    let types =
        if status.source_types.is_empty() { std::slice::from_ref(&status.source_type) } else { &status.source_types };
    let compared = status.sync.as_ref().and_then(|sync| sync.compared_to.as_ref());
    let compared = compared.map_or(&[][..], |compared| compared.all_sources());
    if !types.iter().any(|kind| kind == "Plugin") {
        return Vec::new();
    }
    let recorded = Record::of(application).plugins;
    let claim = |source: &ApplicationSource| {
        // A commit may have put the sources in another order.
        let is_same = |other: &ApplicationSource| (&other.repo_url, &other.path) == (&source.repo_url, &source.path);
        let position = compared.iter().position(is_same).or(sources.iter().position(is_same))?;
        if !recorded.is_empty() {
            return recorded.get(position).filter(|name| !name.is_empty()).cloned();
        }
        let was_named = compared.get(position).is_some_and(|source| source.plugin.is_some());
        (*types.get(position)? == "Plugin" && !was_named).then(String::new)
    };
    sources.iter().map(claim).collect()
}

/// Whether the Application, or its cluster's Secret, asks that it be left alone.
pub fn is_skipped(application: &Application, clusters: &[Arc<ClusterSpec>]) -> bool {
    let asks = |annotations: &StringMap| {
        annotations.get(SKIP_RECONCILE).is_some_and(|flag| flag.eq_ignore_ascii_case("true") || flag == "1")
    };
    let cluster = cluster::resolve(clusters, &application.spec.destination, &application.metadata.namespace);
    asks(&application.metadata.annotations) || cluster.is_ok_and(|cluster| asks(&cluster.annotations))
}
