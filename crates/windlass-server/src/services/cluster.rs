//! The cluster service. The cluster Secrets of tenants' namespaces are theirs alone, and are not served here.

mod agents;
mod connection;
mod credentials;
mod rotation;

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::Value;
use windlass_api::names::annotation::{LAST_APPLIED, REFRESH};
use windlass_api::names::label::SECRET_TYPE;
use windlass_api::{StringMap, Time};
use windlass_cluster::ClusterInfo;
use windlass_core::cluster::{self, Access, ClusterSpec};
use windlass_core::object::ObjectKey;
use windlass_core::project::validate::is_namespace_name;
use windlass_core::redact;
use windlass_core::secret::SettingsSecret;
use windlass_inspect::Context;
use windlass_policy::{Exit, Fleet};
use windlass_store::Role;
use windlass_wire::messages::{self, AWSAuthConfig, Cluster, ClusterCacheInfo, ClusterConfig, ConnectionState, List};

use super::{secrets, stored};
use crate::{Caller, Code, Empty, Error, Registry};

const CLUSTERS: &str = "clusters";
const FIELDS: [&str; 8] =
    ["name", "config", "namespaces", "clusterResources", "project", "shard", "labels", "annotations"];

pub fn register(registry: &mut Registry) {
    registry.unary("cluster.List", list);
    registry.unary("cluster.Get", get);
    registry.unary("cluster.Create", create);
    registry.unary("cluster.Update", update);
    registry.unary("cluster.Delete", delete);
    registry.unary("cluster.InvalidateCache", invalidate_cache);
    registry.unary("cluster.RotateAuth", rotation::rotate);
    agents::register(registry);
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Query {
    server: String,
    name: String,
    id: Id,
    force_refresh: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Id {
    /// `name` or `name_escaped`. Anything else means an address.
    #[serde(rename = "type")]
    kind: String,
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Request {
    cluster: Given,
    upsert: Option<bool>,
    id: Id,
    /// Empty means all.
    updated_fields: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Given {
    server: String,
    name: String,
    config: Value,
    namespaces: Option<Vec<String>>,
    cluster_resources: bool,
    project: String,
    shard: Option<i64>,
    labels: Option<StringMap>,
    annotations: Option<StringMap>,
}

impl Query {
    fn matches(&self, cluster: &ClusterSpec) -> bool {
        let is = |wanted: &str, value: &str| wanted.is_empty() || wanted == value;
        match (self.id.kind.as_str(), self.id.value.as_str()) {
            (_, "") => is(self.server.trim_end_matches('/'), &cluster.server) && is(&self.name, &cluster.name),
            ("name", name) => cluster.name == name,
            ("name_escaped", name) => {
                url::form_urlencoded::parse(name.as_bytes()).any(|(name, _)| name == cluster.name)
            }
            (_, server) => cluster.server == server.trim_end_matches('/'),
        }
    }

    /// The stock CLI sends one text as both the name and the address, where it cannot tell which it is.
    fn find(mut self, caller: &Caller, action: &str) -> Result<Arc<ClusterSpec>, Error> {
        let (all, allowed) =
            (registered(caller.context()), |cluster: &ClusterSpec| caller.can(CLUSTERS, action, &rbac_name(cluster)));
        if all.iter().any(|cluster| cluster.server == self.server.trim_end_matches('/')) {
            self.name.clear();
        } else if !self.name.is_empty() {
            self.server.clear();
        }
        let is_named = [&self.server, &self.name, &self.id.value].iter().any(|part| !part.is_empty());
        let found: Vec<_> =
            all.iter().filter(|cluster| is_named && self.matches(cluster) && allowed(cluster)).collect();
        match found.as_slice() {
            [] => Err(Error::denied()),
            [first, rest @ ..] if rest.iter().all(|other| other.server == first.server) => Ok(Arc::clone(first)),
            _ => Err(Error::invalid("several clusters have that name; give the address of one")),
        }
    }
}

fn registered(context: &Context) -> Vec<Arc<ClusterSpec>> {
    context.store.settings.borrow().clusters.iter().filter(|cluster| !cluster.is_tenants).cloned().collect()
}

fn rbac_name(cluster: &ClusterSpec) -> String {
    stored::scoped_name(&cluster.project, &redact::url(&cluster.server))
}

fn shown(context: &Context, clusters: &[Arc<ClusterSpec>]) -> Vec<Cluster> {
    let (all, watched) = (context.store.settings.borrow().clusters.clone(), context.watched_clusters());
    let mut uses: HashMap<_, usize> = HashMap::new();
    for application in context.store.applications.all() {
        let windlass_api::Destination { server, name, .. } = application.spec.destination.clone();
        *uses.entry((server, name, application.metadata.namespace.clone())).or_default() += 1;
    }
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for ((server, name, home), count) in uses {
        let found = cluster::resolve(&all, &windlass_api::Destination { server, name, ..Default::default() }, &home);
        if let Some(cluster) = found.ok().filter(|cluster| !cluster.is_tenants) {
            *counts.entry(&cluster.server).or_default() += count;
        }
    }
    let show = |cluster: &Arc<ClusterSpec>| {
        let info = watched.iter().find(|info| (&info.server, &info.name) == (&cluster.server, &cluster.name));
        described(context, cluster, info, counts.get(cluster.server.as_str()).copied().unwrap_or_default())
    };
    clusters.iter().map(show).collect()
}

/// Of the credentials nothing is shown, nor the command that makes them, whose arguments may be secret.
fn described(context: &Context, cluster: &ClusterSpec, info: Option<&ClusterInfo>, applications: usize) -> Cluster {
    let has_tunnel = |agent: &str| context.clusters.tunnels.get().map(|tunnels| tunnels.is_connected(agent));
    let (status, message) = match (&cluster.access, info) {
        (Access::Broken(cause), _) => ("Failed", cause.clone()),
        (Access::Agent(agent), _) if agent.token_hash.is_none() => {
            ("Failed", "its agent's token is revoked".to_owned())
        }
        (Access::Agent(agent), None) if let Some(is_connected) = has_tunnel(&agent.name) => match is_connected {
            true => ("Successful", "its agent is connected".to_owned()),
            false => ("Failed", "its agent is not connected".to_owned()),
        },
        (_, Some(ClusterInfo { failure: Some(cause), .. })) => ("Failed", cause.to_string()),
        (_, Some(ClusterInfo { connected_for: Some(_), .. })) => ("Successful", String::new()),
        (_, Some(_)) => ("Unknown", "connecting".to_owned()),
        (_, None) if context.store.role == Role::Command => ("Unknown", "only a server knows this".to_owned()),
        (_, None) => ("Unknown", "no Application uses this cluster, so it is not watched".to_owned()),
    };
    let state = ConnectionState { status: status.into(), message, attempted_at: info.map(|_| Timestamp::now().into()) };
    let (version, number) =
        (info.map_or("", |info| &info.version), |count: usize| count.try_into().unwrap_or(i64::MAX));
    let cache = info.map(|info| ClusterCacheInfo {
        resources_count: number(info.object_count),
        apis_count: number(info.kind_count),
        last_cache_sync_time: info
            .connected_for
            .and_then(|span| Timestamp::now().checked_sub(span).ok())
            .map(Time::from),
    });
    let mut config = ClusterConfig::default();
    if let Access::Remote(remote) = &cluster.access {
        let tls = remote.tls_client_config.clone().unwrap_or_default();
        config.tls_client_config.insecure = tls.insecure;
        config.tls_client_config.server_name = tls.server_name.unwrap_or_default();
        config.aws_auth_config = remote.aws_auth_config.clone().map(|aws| AWSAuthConfig {
            cluster_name: aws.cluster_name,
            role_arn: aws.role_arn,
            profile: aws.profile,
        });
        if let Some(proxy) = &remote.proxy_url {
            config.proxy_url = super::repository::without_login(proxy.expose_secret());
        }
    }
    let mut annotations = cluster.annotations.clone();
    Cluster {
        server: redact::url(&cluster.server),
        name: cluster.name.clone(),
        project: cluster.project.clone(),
        namespaces: cluster.namespaces.to_vec(),
        cluster_resources: cluster.cluster_resources,
        labels: cluster.labels.clone(),
        refresh_requested_at: annotations
            .remove(REFRESH)
            .and_then(|time| time.parse::<Timestamp>().ok())
            .map(Time::from),
        annotations,
        config,
        shard: None,
        connection_state: Some(state.clone()),
        server_version: version.into(),
        info: Some(messages::ClusterInfo {
            connection_state: Some(state),
            server_version: version.into(),
            cache_info: Some(cache.unwrap_or_default()),
            applications_count: number(applications),
            api_versions: Vec::new(),
        }),
    }
}

pub fn of_project(context: &Context, project: &str) -> Vec<Cluster> {
    let mut clusters = registered(context);
    clusters.retain(|cluster| cluster.project == project);
    shown(context, &clusters)
}

async fn list(caller: Caller, query: Query) -> Result<List<Cluster>, Error> {
    let (readable, mut clusters) = (caller.filter(CLUSTERS, "get"), registered(caller.context()));
    clusters.retain(|cluster| query.matches(cluster) && readable.allows(&rbac_name(cluster)));
    Ok(List::from_iter(shown(caller.context(), &clusters)))
}

async fn get(caller: Caller, query: Query) -> Result<Cluster, Error> {
    let (context, is_forced, cluster) = (caller.context(), query.force_refresh, query.find(&caller, "get")?);
    if is_forced {
        return Ok(connection::tried(context, &cluster).await);
    }
    let mut found = shown(context, std::slice::from_ref(&cluster)).pop().unwrap_or_default();
    // `argocd app diff --local` renders charts with these.
    if context.watched_clusters().iter().any(|watched| watched.server == cluster.server) {
        found.info.get_or_insert_default().api_versions = context.cluster(&cluster).api_versions().to_vec();
    }
    Ok(found)
}

impl Given {
    fn fill(&self, secret: &mut SettingsSecret, field: &str) -> Result<(), Error> {
        let value = match field {
            "name" if self.name.is_empty() => secret.plain("server").to_owned(),
            "name" => self.name.clone(),
            // Clients send back the empty configuration that they were shown.
            "config" if self.config.is_null() || cluster::agent_name(secret.plain("server")).is_some() => {
                "{}".to_owned()
            }
            "config" => self.config.to_string(),
            "namespaces" => {
                let names = self.namespaces.as_deref().unwrap_or_default();
                if let Some(name) = names.iter().find(|name| !is_namespace_name(name.trim())) {
                    let rule = "use up to 63 lower-case letters, digits and '-'";
                    return Err(Error::invalid(format!("{name:?} cannot be a namespace's name; {rule}")));
                }
                names.join(",")
            }
            "clusterResources" => if self.cluster_resources { "true" } else { "" }.to_owned(),
            "project" => stored::check_project_name(self.project.trim()).map(|()| self.project.clone())?,
            "shard" => self.shard.map(|shard| shard.to_string()).unwrap_or_default(),
            "labels" => {
                replace(&mut secret.metadata.labels, self.labels.as_ref(), &[SECRET_TYPE]);
                return Ok(());
            }
            "annotations" => {
                let own = [secrets::MANAGED_BY.0, REFRESH, LAST_APPLIED];
                replace(&mut secret.metadata.annotations, self.annotations.as_ref(), &own);
                return Ok(());
            }
            other => return Err(Error::invalid(format!("{other:?} is none of the fields {}", FIELDS.join(", ")))),
        };
        secrets::set(secret, field, &value);
        Ok(())
    }
}

/// The entries named in `own` are not a client's to set or remove.
fn replace(stored: &mut StringMap, given: Option<&StringMap>, own: &[&str]) {
    stored.retain(|name, _| own.contains(&name.as_str()));
    let given = given.into_iter().flatten().filter(|(name, _)| !own.contains(&name.as_str()));
    stored.extend(given.map(|(name, value)| (name.clone(), value.clone())));
}

/// The stored Secret of an address, if any, and a copy to change. The cluster that Windlass runs in needs none.
async fn secret_of(context: &Context, server: &str) -> Result<(Option<SettingsSecret>, SettingsSecret), Error> {
    let all = secrets::list(context, "cluster").await?;
    let old = all.into_iter().find(|secret| secret.plain("server").trim_end_matches('/') == server);
    let new = old.clone().unwrap_or_else(|| {
        let (mut new, home) = (secrets::new(context, "cluster", server), ClusterSpec::in_cluster());
        secrets::set(&mut new, "server", server);
        secrets::set(&mut new, "name", if server == home.server { &home.name } else { server });
        new
    });
    Ok((old, new))
}

fn spec_of(context: &Context, secret: &SettingsSecret) -> Arc<ClusterSpec> {
    Arc::new(ClusterSpec::from_secret(
        secret,
        &context.store.namespaces.control_plane,
        &context.store.options.allowed_commands,
    ))
}

/// The right to update a cluster must not be enough to take its Applications out of a policy. `after` is absent for a deletion.
fn require_approval_of_exits(
    caller: &Caller,
    secret: &SettingsSecret,
    after: Option<&SettingsSecret>,
) -> Result<(), Error> {
    let context = caller.context();
    let (settings, policies) = (context.store.settings.borrow().clone(), context.store.policies.borrow().clone());
    let applications = context.store.applications.all();
    let fleet = Fleet {
        applications: &applications,
        clusters: &settings.clusters,
        namespace: &context.store.namespaces.control_plane,
    };
    let key = ObjectKey::new("", "Secret", &context.store.namespaces.control_plane, &secret.metadata.name);
    let exits = policies.exits_by_secret(fleet, &key, after);
    match exits.iter().find(|exit| !super::application::may(caller, "approve", &exit.application)) {
        Some(Exit { policy, .. }) => Err(Error::new(
            Code::PermissionDenied,
            format!(
                "permission denied: this takes Applications out of the policy {policy}, which needs the action approve on each"
            ),
        )),
        None => Ok(()),
    }
}

/// Stores the Secret once the cluster has answered to it.
async fn store(caller: &Caller, old: Option<&SettingsSecret>, new: &SettingsSecret) -> Result<Cluster, Error> {
    let context = caller.context();
    require_approval_of_exits(caller, new, Some(new))?;
    let spec = spec_of(context, new);
    if !spec.name.is_empty()
        && registered(context).iter().any(|other| other.name == spec.name && other.server != spec.server)
    {
        return Err(Error::invalid(format!("another cluster is named {}; choose another name", spec.name)));
    }
    let has_new_access = old.is_none_or(|old| old.plain("config") != new.plain("config"));
    // An agent can connect only once its Secret is stored.
    let cluster = (has_new_access && !matches!(spec.access, Access::Agent(_))).then(|| context.cluster(&spec));
    if let Some(cluster) = &cluster {
        cluster.catalog(None).await.map_err(Error::invalid)?;
    }
    secrets::store(context, old, new).await?;
    Ok(shown(context, &[spec]).pop().unwrap_or_default())
}

async fn create(caller: Caller, Request { cluster: given, upsert, .. }: Request) -> Result<Cluster, Error> {
    let (context, server) = (caller.context(), given.server.trim().trim_end_matches('/'));
    caller.require(CLUSTERS, "create", &stored::scoped_name(given.project.trim(), &redact::url(server)))?;
    let is_web = url::Url::parse(server).is_ok_and(|url| matches!(url.scheme(), "https" | "http"));
    if !is_web || redact::url(server) != server {
        return Err(Error::invalid(
            "the cluster's server must be an address such as https://HOST:PORT, without a login",
        ));
    } else if server == ClusterSpec::in_cluster().server
        && !registered(context).iter().any(|known| known.server == server)
    {
        return Err(Error::invalid("the cluster that Windlass runs in is turned off by cluster.inClusterEnabled"));
    }
    let (old, mut new) = secret_of(context, server).await?;
    let present = spec_of(context, &new);
    FIELDS.iter().try_for_each(|field| given.fill(&mut new, field))?;
    let is_changed = old.as_ref().is_some_and(|old| !secrets::are_equal(old, &new));
    if is_changed && upsert != Some(true) {
        return Err(stored::exists(&format!("the cluster {server}"), upsert));
    }
    // A first Secret for the cluster that Windlass runs in changes a cluster that exists, with Windlass's own rights.
    if is_changed || (old.is_none() && server == ClusterSpec::in_cluster().server) {
        caller.can(CLUSTERS, "update", &rbac_name(&present)).then_some(()).ok_or_else(Error::denied)?;
        caller.require(CLUSTERS, "update", &rbac_name(&spec_of(context, &new)))?;
    }
    store(&caller, old.as_ref(), &new).await
}

async fn update(caller: Caller, Request { cluster: given, id, updated_fields, .. }: Request) -> Result<Cluster, Error> {
    let found = Query { server: given.server.clone(), name: given.name.clone(), id, ..Query::default() }
        .find(&caller, "update")?;
    let (context, (old, mut new)) = (caller.context(), secret_of(caller.context(), &found.server).await?);
    caller.require(CLUSTERS, "update", &rbac_name(&spec_of(context, &new)))?;
    let fields =
        if updated_fields.is_empty() { FIELDS.to_vec() } else { updated_fields.iter().map(String::as_str).collect() };
    let (parts, fields): (Vec<&str>, Vec<&str>) =
        fields.into_iter().partition(|field| [credentials::TOKEN, credentials::AUTHORITY].contains(field));
    fields.iter().try_for_each(|field| given.fill(&mut new, field))?;
    if !parts.is_empty() {
        if cluster::agent_name(&found.server).is_some() {
            return Err(Error::invalid("this cluster is reached through its agent, and has no credentials"));
        }
        let config = credentials::edited(new.plain("config"), &given.config, &parts)?;
        secrets::set(&mut new, "config", &config);
    }
    caller.require(CLUSTERS, "update", &rbac_name(&spec_of(context, &new)))?;
    store(&caller, old.as_ref(), &new).await
}

async fn delete(caller: Caller, query: Query) -> Result<Empty, Error> {
    let (context, found) = (caller.context(), query.find(&caller, "delete")?);
    let all = secrets::list(context, "cluster").await?;
    let secret = all.iter().find(|secret| secret.metadata.name == found.secret_name).ok_or_else(|| {
        Error::invalid("this cluster has no Secret; turn it off with cluster.inClusterEnabled: \"false\" in argocd-cm")
    })?;
    require_approval_of_exits(&caller, secret, None)?;
    secrets::remove(context, secret).await.map(|()| Empty {})
}

/// The annotation counts as part of the credentials, so the cluster gets new connections and an empty cache.
async fn invalidate_cache(caller: Caller, query: Query) -> Result<Cluster, Error> {
    let (context, found) = (caller.context(), query.find(&caller, "update")?);
    let (old, mut new) = secret_of(context, &found.server).await?;
    new.metadata.annotations.insert(REFRESH.into(), Timestamp::now().to_string());
    store(&caller, old.as_ref(), &new).await
}
