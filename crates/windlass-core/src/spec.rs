//! What makes an Application's spec unusable, whatever its project says.

use std::sync::Arc;

use windlass_api::names::annotation::SKIP_RECONCILE;
use windlass_api::{AppProject, Application, ApplicationSpec, StringMap};

use crate::cluster::{self, ClusterSpec};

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
        "the project {0} demands signed commits (signatureKeys), which Windlass cannot verify, so nothing is deployed"
    )]
    SignedCommits(String),
    #[error(
        "Argo CD rendered this Application with a plugin that it discovered, and Windlass has no plugins; if the files are right without it, remove status.sourceType and status.sourceTypes"
    )]
    DiscoveredPlugin,
}

pub fn check(spec: &ApplicationSpec, project: &AppProject) -> Result<(), InvalidSpec> {
    match spec.all_sources() {
        _ if spec.source_hydrator.is_some() => Err(InvalidSpec::Hydrator),
        [] => Err(InvalidSpec::NoSource),
        sources if sources.iter().any(|source| source.repo_url.trim().is_empty()) => Err(InvalidSpec::NoRepository),
        _ if !project.spec.signature_keys.is_empty() => Err(InvalidSpec::SignedCommits(project.metadata.name.clone())),
        _ => Ok(()),
    }
}

/// Only the status that Argo CD left tells of a plugin that no source names. Syncing the files as they are would
/// overwrite whatever it filled in.
pub fn check_renderer(application: &Application) -> Result<(), InvalidSpec> {
    let status = &application.status;
    let compared = status.sync.iter().flat_map(|sync| &sync.compared_to).flat_map(|compared| compared.all_sources());
    let was_named = compared.chain(application.spec.all_sources()).any(|source| source.plugin.is_some());
    let was_plugin = status.source_types.iter().chain([&status.source_type]).any(|kind| kind == "Plugin");
    if was_plugin && !was_named { Err(InvalidSpec::DiscoveredPlugin) } else { Ok(()) }
}

/// Whether the Application, or its cluster's Secret, asks that it be left alone.
pub fn is_skipped(application: &Application, clusters: &[Arc<ClusterSpec>]) -> bool {
    let asks = |annotations: &StringMap| {
        annotations.get(SKIP_RECONCILE).is_some_and(|flag| flag.eq_ignore_ascii_case("true") || flag == "1")
    };
    let cluster = cluster::resolve(clusters, &application.spec.destination, &application.metadata.namespace);
    asks(&application.metadata.annotations) || cluster.is_ok_and(|cluster| asks(&cluster.annotations))
}
