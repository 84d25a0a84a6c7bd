//! What a repository holds, for someone who is filling in an Application's source.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Deserialize;

use windlass_api::AppProject;
use windlass_api::names::DEFAULT_PROJECT;
use windlass_core::project::{Refusal, permits_repository};
use windlass_core::redact;
use windlass_source::Freshness;
use windlass_wire::messages::repository::{AppInfo, RepoAppsResponse};
use windlass_wire::messages::source::Refs;

use super::{REPOSITORIES, SECRET_TYPE, identity, rbac_name};
use crate::services::{secrets, stored};
use crate::{Caller, Code, Error};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Query {
    repo: String,
    app_project: String,
    app_name: String,
    revision: String,
}

impl Query {
    pub(super) fn about(repo: &str, app_project: &str) -> Self {
        Self { repo: repo.into(), app_project: app_project.into(), ..Self::default() }
    }
}

/// The project whose credentials may be used, if any. The repository need not be registered. If it is, the policy is
/// asked about it as it is stored, so that no other spelling gets past a denial and is lent its credentials.
pub(super) async fn reach<'q>(caller: &Caller, query: &'q Query) -> Result<&'q str, Error> {
    let (url, project) = (query.repo.as_str(), query.app_project.as_str());
    let mut registered = secrets::list(caller.context(), SECRET_TYPE).await?;
    registered.retain(|secret| identity(secret.plain("url")) == identity(url));
    let of = |project: &str| registered.iter().find(|secret| secret.plain("project") == project);
    match of(project).or_else(|| of("")) {
        // The error of `require` would tell how it is registered.
        Some(secret) if !caller.can(REPOSITORIES, "get", &rbac_name(secret)) => return Err(Error::denied()),
        None if !caller.can(REPOSITORIES, "get", url) => return Err(Error::denied()),
        _ => {}
    }
    let is_scoped = of(project).is_some() || caller.can(REPOSITORIES, "get", &stored::scoped_name(project, url));
    Ok(if is_scoped { project } else { "" })
}

pub async fn refs(caller: Caller, query: Query) -> Result<Refs, Error> {
    let project = reach(&caller, &query).await?;
    let refs = caller.context().sources.refs(&query.repo, project).await.map_err(Error::precondition)?;
    Ok(Refs { branches: refs.branches, tags: refs.tags })
}

/// The project, with what it inherits, if it permits the repository.
pub(super) async fn permitting_project(caller: &Caller, query: &Query) -> Result<AppProject, Error> {
    let name = if query.app_project.is_empty() { DEFAULT_PROJECT } else { &query.app_project };
    let missing = || Error::not_found(format!("appprojects.argoproj.io {name:?} not found"));
    let project = caller.store().effective_project(&*caller.store().find_project(name).await?.ok_or_else(missing)?);
    if !permits_repository(&project.spec, &query.repo) {
        let refusal = Refusal::Repository { project: name.to_owned(), url: redact::url(&query.repo) };
        return Err(Error::new(Code::PermissionDenied, refusal));
    }
    Ok(project)
}

/// The directories that hold a chart or a kustomization. It is for those who could deploy them.
pub async fn apps(caller: Caller, query: Query) -> Result<RepoAppsResponse, Error> {
    let project = reach(&caller, &query).await?;
    let application = stored::rbac_name(caller.context(), &query.app_project, "", &query.app_name);
    if !caller.can("applications", "update", &application) {
        caller.require("applications", "create", &application)?;
    }
    permitting_project(&caller, &query).await?;
    let (sources, freshness) = (&caller.context().sources, Freshness::Since(Instant::now()));
    let files = async { sources.git_tree(&query.repo, &query.revision, project, freshness).await?.files().await };
    let files = files.await.map_err(Error::precondition)?;
    let mut found = BTreeMap::new();
    for (directory, name) in files.iter().map(|file| file.rsplit_once('/').unwrap_or((".", file))) {
        match name {
            "Chart.yaml" => _ = found.insert(directory, "Helm"),
            "kustomization.yaml" | "kustomization.yml" | "Kustomization" => {
                _ = found.entry(directory).or_insert("Kustomize")
            }
            _ => {}
        }
    }
    Ok(RepoAppsResponse {
        items: found.into_iter().map(|(path, kind)| AppInfo { r#type: kind.into(), path: path.into() }).collect(),
    })
}
