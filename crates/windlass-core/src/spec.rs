//! What makes an Application's spec unusable, whatever its project says.

use windlass_api::{AppProject, ApplicationSpec};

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
