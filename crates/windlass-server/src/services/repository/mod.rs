//! The repository service, and that of credential templates.

mod browse;
mod checks;
mod details;
mod shape;
mod templates;

use futures::future::join_all;
use serde::Deserialize;

use windlass_core::object::text;
use windlass_core::repo_url;
use windlass_core::secret::SettingsSecret;
use windlass_inspect::Context;
use windlass_wire::messages::{List, Repository};

pub use self::checks::ConnectionChecks;
use self::shape::Given;
pub use self::shape::without_login;
use super::{secrets, stored};
use crate::{Caller, Empty, Error, Registry};

const REPOSITORIES: &str = "repositories";
const SECRET_TYPE: &str = "repository";

pub fn register(registry: &mut Registry) {
    registry.unary("repository.GetAppDetails", details::details);
    for name in ["repository.List", "repository.ListRepositories"] {
        registry.unary(name, list);
    }
    for name in ["repository.Create", "repository.CreateRepository"] {
        registry.unary(name, create);
    }
    for name in ["repository.Update", "repository.UpdateRepository"] {
        registry.unary(name, update);
    }
    for name in ["repository.Delete", "repository.DeleteRepository"] {
        registry.unary(name, delete);
    }
    registry.unary("repository.Get", get);
    registry.unary("repository.ValidateAccess", validate_access);
    registry.unary("repository.ListRefs", browse::refs);
    registry.unary("repository.ListApps", browse::apps);
    registry.unary("repository.GetHelmCharts", browse::charts);
    registry.unary("repository.ListOCITags", browse::oci_tags);
    templates::register(registry);
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Query {
    repo: String,
    app_project: String,
    force_refresh: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    #[serde(alias = "creds")]
    repo: Given,
    upsert: Option<bool>,
    /// Empty means all.
    updated_fields: Vec<String>,
}

fn identity(url: &str) -> String {
    repo_url::normalize(&shape::without_login(url))
}

/// As in Argo CD, the address is spelt as it is stored, with any login in it, and a template has no project.
fn rbac_name(secret: &SettingsSecret) -> String {
    let project = if secret.secret_type() == SECRET_TYPE { secret.plain("project") } else { "" };
    stored::scoped_name(project, secret.plain("url"))
}

fn shown_name(secret: &SettingsSecret) -> String {
    stored::scoped_name(secret.plain("project"), &shape::without_login(secret.plain("url")))
}

/// A Secret, not yet stored, for what is given, if the caller may do `action` to that.
fn candidate(caller: &Caller, action: &str, secret_type: &str, given: &Given) -> Result<SettingsSecret, Error> {
    let [url, project] = ["url", "project"].map(|key| text(shape::field(given, key)).trim());
    let mut secret = secrets::new(caller.context(), secret_type, &format!("{project}/{}", identity(url)));
    shape::fill(&mut secret, given);
    caller.require(REPOSITORIES, action, &rbac_name(&secret))?;
    if url.is_empty() { Err(Error::invalid("the request has no URL")) } else { Ok(secret) }
}

/// The stored Secret of the same type, address and project. A final slash changes what a template covers, so the one
/// that is spelt the same comes first.
async fn counterpart(context: &Context, secret: &SettingsSecret) -> Result<Option<SettingsSecret>, Error> {
    let place = |secret: &SettingsSecret| (identity(secret.plain("url")), secret.plain("project").to_owned());
    let all = secrets::list(context, secret.secret_type()).await?;
    let found = all.into_iter().filter(|stored| place(stored) == place(secret));
    Ok(found.min_by_key(|stored| shape::without_login(stored.plain("url")) != secret.plain("url")))
}

/// Stores a candidate, or what is given in place of its counterpart's values.
async fn register_or_upsert(caller: &Caller, new: SettingsSecret, request: &Request) -> Result<SettingsSecret, Error> {
    let context = caller.context();
    let Some(old) = counterpart(context, &new).await? else {
        stored::check_project_name(new.plain("project"))?;
        return secrets::store(context, None, &new).await.map(|()| new);
    };
    let mut changed = old.clone();
    shape::fill(&mut changed, &request.repo);
    if !secrets::are_equal(&old, &changed) && request.upsert != Some(true) {
        return Err(stored::exists(&shown_name(&old), request.upsert));
    } else if !secrets::are_equal(&old, &changed) {
        caller.require(REPOSITORIES, "update", &rbac_name(&old))?;
    }
    secrets::store(context, Some(&old), &changed).await.map(|()| changed)
}

async fn replace(caller: &Caller, secret_type: &str, request: &Request) -> Result<SettingsSecret, Error> {
    let (given, fields) = (&request.repo, &request.updated_fields);
    let new = candidate(caller, "update", secret_type, given)?;
    let old = counterpart(caller.context(), &new).await?;
    let old = old.ok_or_else(|| Error::not_found(format!("{} is not registered", shown_name(&new))))?;
    // A rule on the stored spelling holds under any other.
    caller.require(REPOSITORIES, "update", &rbac_name(&old))?;
    let mut changed = old.clone();
    if fields.is_empty() {
        shape::fill(&mut changed, given);
    } else {
        shape::edit(&mut changed, given, fields)?;
        // A mistyped password must not take the place of one that works.
        if secret_type == SECRET_TYPE && fields.iter().any(|field| field != "name") {
            check_access(caller, &changed).await?;
        }
    }
    secrets::store(caller.context(), Some(&old), &changed).await.map(|()| changed)
}

async fn with_state(caller: &Caller, secret: &SettingsSecret, is_forced: bool) -> Repository {
    let state = checks::awaited(&caller.server, secret, is_forced).await;
    Repository { connection_state: Some(state), ..shape::shown(secret) }
}

async fn listed(caller: &Caller, secret: &SettingsSecret, is_forced: bool) -> Repository {
    if is_forced {
        return Box::pin(with_state(caller, secret, true)).await;
    }
    Repository { connection_state: Some(checks::prompt(&caller.server, secret).await), ..shape::shown(secret) }
}

pub async fn of_project(context: &Context, project: &str) -> Result<Vec<Repository>, Error> {
    let all = secrets::list(context, SECRET_TYPE).await?;
    Ok(all.iter().filter(|secret| secret.plain("project") == project).map(shape::shown).collect())
}

async fn readable(caller: &Caller, secret_type: &str) -> Result<Vec<SettingsSecret>, Error> {
    let (filter, mut all) = (caller.filter(REPOSITORIES, "get"), secrets::list(caller.context(), secret_type).await?);
    all.retain(|secret| filter.allows(&rbac_name(secret)));
    all.sort_by_cached_key(|secret| (secret.plain("project").to_owned(), secret.plain("url").to_owned()));
    Ok(all)
}

async fn list(caller: Caller, query: Query) -> Result<List<Repository>, Error> {
    let all = readable(&caller, SECRET_TYPE).await?;
    let checks: Vec<_> = all.iter().map(|secret| listed(&caller, secret, query.force_refresh)).collect();
    Ok(List::from_iter(join_all(checks).await))
}

/// The project need not be named where the caller sees the address only once.
async fn find(caller: &Caller, query: &Query) -> Result<SettingsSecret, Error> {
    let mut found = readable(caller, SECRET_TYPE).await?;
    found.retain(|secret| identity(secret.plain("url")) == identity(&query.repo));
    let is_only = found.len() == 1 && query.app_project.is_empty();
    match found.iter().find(|secret| is_only || secret.plain("project") == query.app_project) {
        Some(secret) => Ok(secret.clone()),
        None if found.is_empty() => Err(Error::denied()),
        None => {
            Err(Error::not_found(format!("the repository is not registered for the project {:?}", query.app_project)))
        }
    }
}

async fn get(caller: Caller, query: Query) -> Result<Repository, Error> {
    Ok(with_state(&caller, &find(&caller, &query).await?, query.force_refresh).await)
}

async fn validate_access(caller: Caller, given: Given) -> Result<Empty, Error> {
    check_access(&caller, &candidate(&caller, "create", SECRET_TYPE, &given)?).await.map(|()| Empty {})
}

async fn check_access(caller: &Caller, secret: &SettingsSecret) -> Result<(), Error> {
    caller.context().sources.check_access(secret).await.map_err(Error::invalid)
}

async fn create(caller: Caller, request: Request) -> Result<Repository, Error> {
    let new = candidate(&caller, "create", SECRET_TYPE, &request.repo)?;
    check_access(&caller, &new).await?;
    Ok(with_state(&caller, &register_or_upsert(&caller, new, &request).await?, true).await)
}

async fn update(caller: Caller, request: Request) -> Result<Repository, Error> {
    Ok(with_state(&caller, &replace(&caller, SECRET_TYPE, &request).await?, true).await)
}

async fn delete(caller: Caller, query: Query) -> Result<Empty, Error> {
    let secret = find(&caller, &query).await?;
    caller.require(REPOSITORIES, "delete", &rbac_name(&secret))?;
    secrets::remove(caller.context(), &secret).await.map(|()| Empty {})
}
