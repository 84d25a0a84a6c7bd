//! The project service.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::Value;
use windlass_api::{AppProject, Application, JwtToken, ProjectSpec, names};
use windlass_cluster::Resource;
use windlass_cluster::watch::ordinal;
use windlass_core::options::Propagation;
use windlass_core::project::{self, Bounds, validate, windows};
use windlass_inspect::Context;
use windlass_wire::messages::List;
use windlass_wire::messages::application::LinksResponse;
use windlass_wire::messages::project::{
    DetailedProjectsResponse, GlobalProjectsResponse, ProjectQuery, ProjectTokenResponse, SyncWindowsResponse,
};

use super::stored::{self, CATCH_UP};
use super::{application, cluster, repository};
use crate::auth::requested_entry;
use crate::{Caller, Code, Empty, Error, Registry};

const PROJECTS: &str = "projects";

/// How many Applications an error names.
const MAX_NAMED: usize = 5;

pub fn register(registry: &mut Registry) {
    registry.unary("project.List", list);
    registry.unary("project.Get", get);
    registry.unary("project.GetDetailedProject", detailed);
    registry.unary("project.GetGlobalProjects", global);
    registry.unary("project.GetSyncWindowsState", open_windows);
    registry.unary("project.ListEvents", events);
    registry.unary("project.ListLinks", links);
    registry.unary("project.Create", create);
    registry.unary("project.Update", update);
    registry.unary("project.Delete", delete);
    registry.unary("project.CreateToken", create_token);
    registry.unary("project.DeleteToken", delete_token);
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Request {
    project: AppProject,
    upsert: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TokenRequest {
    project: String,
    role: String,
    id: String,
    /// In seconds. Zero means never.
    expires_in: i64,
    iat: i64,
}

fn resource(context: &Context) -> Resource {
    Resource::argo("appprojects", &context.store.namespaces.control_plane)
}

fn missing(name: &str) -> Error {
    Error::not_found(format!("appprojects.argoproj.io {name:?} not found"))
}

fn shown(mut project: AppProject) -> AppProject {
    validate::align_tokens(&mut project);
    project
}

async fn list(caller: Caller, _: ProjectQuery) -> Result<List<Arc<AppProject>>, Error> {
    let (readable, projects) = (caller.filter(PROJECTS, "get"), caller.store().projects.all());
    Ok(projects.into_iter().filter(|project| readable.allows(&project.metadata.name)).collect())
}

/// From the API server, since clients change what they get and send it back with its resource version.
async fn get(caller: Caller, ProjectQuery { name, .. }: ProjectQuery) -> Result<AppProject, Error> {
    caller.require(PROJECTS, "get", &name)?;
    let found = caller.store().api.get(&resource(caller.context()), &name).await?;
    stored::parse(&found.ok_or_else(|| missing(&name))?).map(shown)
}

fn globals(context: &Context, project: &AppProject) -> Vec<AppProject> {
    let settings = context.store.settings.borrow().clone();
    project::globals(project, &settings)
        .filter_map(|name| context.store.projects.get(name))
        .map(Arc::unwrap_or_clone)
        .collect()
}

async fn detailed(caller: Caller, query: ProjectQuery) -> Result<DetailedProjectsResponse, Error> {
    let (project, context) = (get(caller.clone(), query).await?, caller.context());
    Ok(DetailedProjectsResponse {
        global_projects: globals(context, &project),
        repositories: repository::of_project(context, &project.metadata.name).await?,
        clusters: cluster::of_project(context, &project.metadata.name),
        project: Some(project),
    })
}

async fn global(caller: Caller, query: ProjectQuery) -> Result<GlobalProjectsResponse, Error> {
    Ok(GlobalProjectsResponse { items: globals(caller.context(), &get(caller.clone(), query).await?) })
}

async fn open_windows(caller: Caller, query: ProjectQuery) -> Result<SyncWindowsResponse, Error> {
    let (mut all, now) = (get(caller, query).await?.spec.sync_windows, Timestamp::now());
    all.retain(|window| windows::is_open(window, now) == Ok(true));
    Ok(SyncWindowsResponse { windows: all })
}

async fn events(caller: Caller, query: ProjectQuery) -> Result<List<Value>, Error> {
    let metadata = get(caller.clone(), query).await?.metadata;
    stored::events(&caller.store().api, &metadata.namespace, &metadata.uid).await
}

async fn links(caller: Caller, query: ProjectQuery) -> Result<LinksResponse, Error> {
    let project = AppProject { status: Default::default(), ..get(caller.clone(), query).await? };
    let variables = [("project", serde_json::to_value(project)?)];
    Ok(crate::links::fill_in(&caller.server.config().links.of_projects, &variables, Timestamp::now()))
}

/// `edit` is given the stored project, if any, and returns the one to store. The policy knows it once this returns.
async fn save(
    caller: &Caller,
    name: &str,
    (reason, action): (&str, &str),
    edit: impl Fn(Option<AppProject>) -> Result<AppProject, Error>,
) -> Result<AppProject, Error> {
    let (context, mut has_changed) = (caller.context(), false);
    let change = |object: &mut Value| {
        let old: Option<AppProject> = stored::parse(object)?;
        let new = shown(edit(old.clone())?);
        has_changed = old.as_ref() != Some(&new);
        stored::carry_over(object, &old, &new);
        Ok(())
    };
    let saved: AppProject =
        stored::parse(&stored::modify(&context.store.api, &resource(context), name, change).await?)?;
    if has_changed {
        caller.audit("AppProject", &saved.metadata, reason, action).await;
    }
    let version = ordinal(&saved.metadata.resource_version);
    catch_up(context, name, |known| known.is_some_and(|known| ordinal(&known.metadata.resource_version) >= version))
        .await;
    Ok(saved)
}

async fn catch_up(context: &Context, name: &str, is_current: impl Fn(Option<&AppProject>) -> bool) {
    let mut changes = context.store.projects.subscribe();
    let _ =
        tokio::time::timeout(CATCH_UP, changes.wait_for(|()| is_current(context.store.projects.get(name).as_deref())))
            .await;
}

fn check(project: &AppProject) -> Result<(), Error> {
    validate::check(project).map_err(Error::invalid)
}

async fn create(caller: Caller, Request { project: given, upsert }: Request) -> Result<AppProject, Error> {
    let name = &given.metadata.name;
    caller.require(PROJECTS, "create", name)?;
    check(&given)?;
    let edit = |old: Option<AppProject>| {
        let Some(old) = old else {
            return Ok(AppProject {
                api_version: names::API_VERSION.into(),
                kind: "AppProject".into(),
                metadata: stored::chosen_metadata(&given.metadata, &caller.store().namespaces.control_plane),
                spec: given.spec.clone(),
                ..AppProject::default()
            });
        };
        let new = shown(AppProject { spec: given.spec.clone(), ..shown(old.clone()) });
        if new.spec == shown(old.clone()).spec {
            return Ok(old);
        } else if upsert != Some(true) {
            return Err(stored::exists(&format!("the project {name}"), upsert));
        }
        check_change(&caller, &old, &new).map(|()| new)
    };
    save(&caller, name, ("ResourceCreated", "created project"), edit).await
}

async fn update(caller: Caller, Request { project: given, .. }: Request) -> Result<AppProject, Error> {
    let name = &given.metadata.name;
    caller.require(PROJECTS, "update", name)?;
    check(&given)?;
    let edit = |old: Option<AppProject>| {
        let (old, wanted) = (old.ok_or_else(|| missing(name))?, &given.metadata);
        // A stale copy would bring back a token that has been revoked since.
        if !wanted.resource_version.is_empty() && wanted.resource_version != old.metadata.resource_version {
            return Err(Error::new(Code::Aborted, "the project has changed since it was read; read it again"));
        }
        let mut new = AppProject { spec: given.spec.clone(), ..old.clone() };
        (new.metadata.labels, new.metadata.annotations) = (wanted.labels.clone(), wanted.annotations.clone());
        new.metadata.finalizers.clone_from(&wanted.finalizers);
        if !given.status.jwt_tokens_by_role.is_empty() {
            new.status.clone_from(&given.status);
        }
        check_change(&caller, &old, &new).map(|()| new)
    };
    save(&caller, name, ("ResourceUpdated", "updated project"), edit).await
}

/// What a project may reach is changed only by those who may update that, and never out from under an Application.
fn check_change(caller: &Caller, old: &AppProject, new: &AppProject) -> Result<(), Error> {
    caller.require(PROJECTS, "update", &new.metadata.name)?;
    let (context, before, after) = (caller.context(), &old.spec, &new.spec);
    let settings = context.store.settings.borrow().clone();
    let clusters = |spec: &ProjectSpec| -> BTreeSet<String> {
        let server = |rule: &windlass_api::Destination| {
            let named = settings.clusters.iter().find(|cluster| !cluster.is_tenants && cluster.name == rule.name);
            if rule.server.is_empty() { named.map_or(&rule.name, |cluster| &cluster.server) } else { &rule.server }
                .clone()
        };
        spec.destinations.iter().map(server).collect()
    };
    let kinds = |spec: &ProjectSpec| {
        let namespaced = (spec.namespace_resource_whitelist.clone(), spec.namespace_resource_blacklist.clone());
        (spec.cluster_resource_whitelist.clone(), spec.cluster_resource_blacklist.clone(), namespaced)
    };
    let mut touched = &clusters(before) ^ &clusters(after);
    if kinds(before) != kinds(after) {
        touched.extend(clusters(after));
    }
    touched.iter().try_for_each(|server| caller.require("clusters", "update", server))?;
    let repositories = |spec: &ProjectSpec| spec.source_repos.iter().cloned().collect::<BTreeSet<_>>();
    (&repositories(before) ^ &repositories(after))
        .iter()
        .try_for_each(|url| caller.require("repositories", "update", url))?;

    let [old, new] = [old, new].map(|project| context.store.effective_project(project));
    let is_stranded = |application: &Application| {
        let found = windlass_core::cluster::resolve(
            &settings.clusters,
            &application.spec.destination,
            &application.metadata.namespace,
        );
        found.is_ok_and(|cluster| {
            let fits = |project| {
                Bounds { project, cluster }
                    .check_application(application, &context.store.namespaces.control_plane)
                    .is_empty()
            };
            fits(&old) && !fits(&new)
        })
    };
    refuse_if_any(caller, &new.metadata.name, is_stranded, "the project would no longer permit")
}

/// Names only the Applications that the caller may see.
fn refuse_if_any(
    caller: &Caller,
    project: &str,
    is_in_the_way: impl Fn(&Application) -> bool,
    why: &str,
) -> Result<(), Error> {
    let mut found = caller.store().applications.all();
    found.retain(|application| application.spec.project_name() == project && is_in_the_way(application));
    if found.is_empty() {
        return Ok(());
    }
    let visible = found.iter().filter(|found| application::may(caller, "get", found));
    let names: BTreeSet<&str> = visible.map(|found| found.metadata.name.as_str()).collect();
    let first = names.into_iter().take(MAX_NAMED).collect::<Vec<_>>().join(", ");
    let examples = if first.is_empty() { first } else { format!(", such as {first}") };
    Err(Error::invalid(format!("{why} {} of its Applications{examples}; move or delete them first", found.len())))
}

async fn delete(caller: Caller, ProjectQuery { name, .. }: ProjectQuery) -> Result<Empty, Error> {
    caller.require(PROJECTS, "delete", &name)?;
    if name == names::DEFAULT_PROJECT {
        return Err(Error::invalid("the project default is reserved, and cannot be deleted"));
    }
    let context = caller.context();
    let project = context.store.find_project(&name).await?.ok_or_else(|| missing(&name))?;
    refuse_if_any(&caller, &name, |_| true, "the project still has")?;
    context.store.api.delete(&resource(context), &name, &project.metadata.uid, Propagation::Background).await?;
    caller.audit("AppProject", &project.metadata, "ResourceDeleted", "deleted project").await;
    catch_up(context, &name, |known| known.is_none_or(|known| known.metadata.deletion_timestamp.is_some())).await;
    Ok(Empty {})
}

impl TokenRequest {
    /// Changes the tokens of the role, which its own groups may do too.
    async fn change(
        &self,
        caller: &Caller,
        record: (&str, &str),
        edit: impl Fn(&AppProject, &mut Vec<JwtToken>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let edit = |old: Option<AppProject>| {
            let mut project = old.clone().map(shown);
            let role =
                project.as_mut().and_then(|project| project.spec.roles.iter_mut().find(|role| role.name == self.role));
            let is_member = role.as_ref().is_some_and(|role| caller.is_in_any(&role.groups));
            caller.require(PROJECTS, "update", &self.project).or_else(|error| is_member.then_some(()).ok_or(error))?;
            let no_role = || Error::not_found(format!("the project {} has no role {}", self.project, self.role));
            edit(&old.ok_or_else(no_role)?, &mut role.ok_or_else(no_role)?.jwt_tokens)?;
            let mut project = project.ok_or_else(no_role)?;
            project.status.jwt_tokens_by_role.remove(&self.role);
            Ok(project)
        };
        save(caller, &self.project, record, edit).await.map(drop)
    }
}

async fn create_token(caller: Caller, request: TokenRequest) -> Result<ProjectTokenResponse, Error> {
    let entry = requested_entry(&request.id, request.expires_in)?;
    let token = caller.sign_project_token(&request.project, &request.role, &entry)?;
    let add = |project: &AppProject, tokens: &mut Vec<JwtToken>| {
        // A project that was stored past the API may give a role more than a role may have.
        validate::check_roles(project).map_err(Error::invalid)?;
        if tokens.iter().any(|token| token.id == entry.id) {
            return Err(Error::invalid(format!("the role has a token with the id {} already", entry.id)));
        }
        tokens.push(entry.clone());
        Ok(())
    };
    request.change(&caller, ("ResourceCreated", &format!("created token for the role {}", request.role)), add).await?;
    Ok(ProjectTokenResponse { token: token.expose_secret().into() })
}

/// A token that is not there is an error, so that a mistyped id never passes for a revocation. The stock CLI names a
/// token only by the second of its issue, which others may share.
async fn delete_token(caller: Caller, request: TokenRequest) -> Result<Empty, Error> {
    let remove = |_: &AppProject, tokens: &mut Vec<JwtToken>| {
        let is_meant = |token: &mut JwtToken| match request.id.as_str() {
            "" => token.iat == request.iat,
            id => token.id == id && (request.iat <= 0 || token.iat == request.iat),
        };
        let removed: Vec<String> = tokens.extract_if(.., is_meant).map(|token| token.id).collect();
        match removed.len() {
            0 => Err(Error::not_found(format!("the role {} has no such token", request.role))),
            1 => Ok(()),
            _ => Err(Error::invalid(format!(
                "the tokens {} were issued in that second; revoke one in the web UI, or name its id in the request",
                removed.join(", ")
            ))),
        }
    };
    request
        .change(&caller, ("ResourceDeleted", &format!("deleted token of the role {}", request.role)), remove)
        .await?;
    Ok(Empty {})
}
