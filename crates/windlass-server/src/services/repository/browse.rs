//! What a repository holds, for someone who is filling in an Application's source.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Deserialize;

use windlass_api::AppProject;
use windlass_api::names::DEFAULT_PROJECT;
use windlass_core::project::{Refusal, permits_repository};
use windlass_core::redact;
use windlass_core::secret::SettingsSecret;
use windlass_source::Freshness;
use windlass_wire::messages::repository::{AppInfo, RepoAppsResponse};
use windlass_wire::messages::source::{HelmChart, HelmChartsResponse, Refs};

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

pub async fn charts(caller: Caller, query: Query) -> Result<HelmChartsResponse, Error> {
    let project = reach(&caller, &query).await?;
    let charts = caller.context().sources.charts(&query.repo, project).await.map_err(Error::precondition)?;
    Ok(HelmChartsResponse { items: charts.into_iter().map(|(name, versions)| HelmChart { name, versions }).collect() })
}

pub async fn oci_tags(caller: Caller, query: Query) -> Result<Refs, Error> {
    let project = reach(&caller, &query).await?;
    let registered = secrets::list(caller.context(), SECRET_TYPE).await?;
    let lender = registry_secret(&registered, &query.repo, project);
    if lender.is_some_and(|secret| !caller.can(REPOSITORIES, "get", &rbac_name(secret))) {
        return Err(Error::denied());
    }
    let tags = caller.context().sources.tags(&query.repo, project).await.map_err(Error::precondition)?;
    Ok(Refs { branches: Vec::new(), tags })
}

/// The Secret whose credentials open a repository of a registry. It may be that of a path above it, and either address
/// may lack its `oci://`.
fn registry_secret<'a>(registered: &'a [SettingsSecret], url: &str, project: &str) -> Option<&'a SettingsSecret> {
    let place = |url: &str| format!("{}/", identity(&format!("oci://{}", url.trim().trim_start_matches("oci://"))));
    let (wanted, own) = (place(url), |secret: &SettingsSecret| place(secret.plain("url")));
    let serves = |secret: &&SettingsSecret| ["", project].contains(&secret.plain("project"));
    let above = registered.iter().filter(serves).filter(|secret| wanted.starts_with(&own(secret)));
    above.max_by_key(|secret| (own(secret).len(), secret.plain("project").len()))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_secret_of_a_registry_is_found_under_either_spelling() {
        let secret = |(url, project): (&str, &str)| SettingsSecret {
            data: [("url".to_owned(), url.into()), ("project".to_owned(), project.into())].into(),
            ..SettingsSecret::default()
        };
        let registered = [("r.test", ""), ("oci://r.test/team", ""), ("r.test/team/shop", "shop")].map(secret);
        let found = |url, project| registry_secret(&registered, url, project).map(|secret| secret.plain("url"));
        assert_eq!(found("r.test/team/shop", ""), Some("oci://r.test/team"));
        assert_eq!(found("oci://r.test/team/shop/", "shop"), Some("r.test/team/shop"));
        assert_eq!(found("oci://r.test/teams", ""), Some("r.test"));
        assert_eq!(found("oci://r.test.example/team", ""), None);
    }
}
