//! What a repository holds, for someone who is filling in an Application's source.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::Deserialize;
use serde_json::{Value, json};
use windlass_source::Freshness;

use super::{REPOSITORIES, SECRET_TYPE, identity, shape};
use crate::services::{secrets, stored};
use crate::{Caller, Error};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Query {
    repo: String,
    app_project: String,
    app_name: String,
    revision: String,
}

/// The project whose credentials may be used, if any. The repository need not be registered.
async fn reach<'q>(caller: &Caller, query: &'q Query) -> Result<&'q str, Error> {
    let (url, project) = (shape::without_login(&query.repo), query.app_project.as_str());
    let is_scoped = !project.is_empty() && caller.can(REPOSITORIES, "get", &stored::scoped_name(project, &url));
    let is_its_own = |secret: &windlass_core::secret::SettingsSecret| {
        secret.plain("project") == project && identity(secret.plain("url")) == identity(&url)
    };
    if !(is_scoped && secrets::list(caller.context(), SECRET_TYPE).await?.iter().any(is_its_own)) {
        caller.require(REPOSITORIES, "get", &url)?;
    }
    Ok(if is_scoped { project } else { "" })
}

pub async fn refs(caller: Caller, query: Query) -> Result<Value, Error> {
    let project = reach(&caller, &query).await?;
    let refs = caller.context().sources.refs(&query.repo, project).await.map_err(Error::precondition)?;
    Ok(json!({"branches": refs.branches, "tags": refs.tags}))
}

/// The folders that hold a chart or a kustomization. It is for those who could deploy them.
pub async fn apps(caller: Caller, query: Query) -> Result<Value, Error> {
    let project = reach(&caller, &query).await?;
    let application = stored::rbac_name(caller.context(), &query.app_project, "", &query.app_name);
    if !caller.can("applications", "update", &application) {
        caller.require("applications", "create", &application)?;
    }
    let (sources, freshness) = (&caller.context().sources, Freshness::Since(Instant::now()));
    let files = async { sources.git_tree(&query.repo, &query.revision, project, freshness).await?.files().await };
    let files = files.await.map_err(Error::precondition)?;
    let mut found = BTreeMap::new();
    for (folder, name) in files.iter().map(|file| file.rsplit_once('/').unwrap_or((".", file))) {
        match name {
            "Chart.yaml" => _ = found.insert(folder, "Helm"),
            "kustomization.yaml" | "kustomization.yml" | "Kustomization" => {
                _ = found.entry(folder).or_insert("Kustomize")
            }
            _ => {}
        }
    }
    Ok(json!({"items": found.iter().map(|(path, kind)| json!({"type": kind, "path": path})).collect::<Vec<_>>()}))
}
