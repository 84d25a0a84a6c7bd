//! What an AppProject permits.

mod rules;
mod schedule;
pub mod validate;
pub mod windows;

use std::sync::Arc;

use serde_json::json;
use windlass_api::{AppProject, Application, ClusterResourceRule, Destination, GroupKindRule};

pub use self::rules::permits_repository;
use crate::applicationset::combine::Selector;
use crate::cluster::ClusterSpec;
use crate::glob::{self, Pattern};
use crate::object::ObjectKey;
use crate::redact;
use crate::settings::{GlobalProject, Settings};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("the repository {url} is not permitted in project {project}; add it to the project's sourceRepos")]
    Repository { project: String, url: String },
    #[error(
        "the namespace {namespace:?} of cluster {server} is not permitted in project {project}; add it to the project's destinations"
    )]
    Destination { project: String, server: String, namespace: String },
    #[error("the cluster {server} is not scoped to project {project}, which sets permitOnlyProjectScopedClusters")]
    UnscopedCluster { project: String, server: String },
    #[error("{object} is not permitted in project {project}; see the project's {lists}")]
    Kind { project: String, object: String, lists: &'static str },
    #[error(
        "Applications in the namespace {namespace} may not use project {project}; add it to the project's sourceNamespaces"
    )]
    SourceNamespace { project: String, namespace: String },
    #[error(
        "impersonation is on, and no entry of destinationServiceAccounts in project {project} matches the namespace {namespace:?} of {server}"
    )]
    NoServiceAccount { project: String, server: String, namespace: String },
    #[error(
        "{account:?} in the destinationServiceAccounts of project {project} is no service account; write NAME or NAMESPACE:NAME"
    )]
    InvalidServiceAccount { project: String, account: String },
    #[error("{pattern:?} in the {list} of project {project} is no valid glob; check its brackets and braces")]
    MalformedPattern { project: String, list: &'static str, pattern: String },
}

/// What the project `default` permits when Windlass creates it: everything.
pub fn default_project(namespace: &str) -> serde_json::Value {
    json!({
        "apiVersion": windlass_api::names::API_VERSION,
        "kind": "AppProject",
        "metadata": {"name": windlass_api::names::DEFAULT_PROJECT, "namespace": namespace},
        "spec": {
            "sourceRepos": ["*"],
            "destinations": [{"server": "*", "namespace": "*"}],
            "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
        },
    })
}

/// The project with what it inherits: its scoped repositories and clusters, and the rules of the global projects that
/// select it, which `find` looks up by name.
pub fn effective(
    project: &AppProject,
    find: impl Fn(&str) -> Option<Arc<AppProject>>,
    settings: &Settings,
) -> AppProject {
    let mut effective = project.clone();
    let (name, spec) = (&project.metadata.name, &mut effective.spec);
    let repositories = settings.scoped_repositories.iter().filter(|(scope, _)| scope == name);
    spec.source_repos.extend(repositories.map(|(_, url)| url.clone()));
    for cluster in settings.clusters.iter().filter(|cluster| cluster.project == *name && !cluster.is_tenants) {
        let anywhere = ["*".to_owned()];
        let namespaces = if cluster.namespaces.is_empty() { &anywhere } else { cluster.namespaces.as_slice() };
        let destination = |namespace: &String| Destination {
            server: cluster.server.clone(),
            name: String::new(),
            namespace: namespace.clone(),
        };
        spec.destinations.extend(namespaces.iter().map(destination));
    }
    for global in globals(project, settings).filter_map(find) {
        let global = &global.spec;
        spec.source_repos.extend_from_slice(&global.source_repos);
        spec.destinations.extend_from_slice(&global.destinations);
        spec.sync_windows.extend_from_slice(&global.sync_windows);
        spec.cluster_resource_whitelist.extend_from_slice(&global.cluster_resource_whitelist);
        spec.cluster_resource_blacklist.extend_from_slice(&global.cluster_resource_blacklist);
        spec.namespace_resource_blacklist.extend_from_slice(&global.namespace_resource_blacklist);
        if let Some(kinds) = global.namespace_resource_whitelist.as_ref().filter(|kinds| !kinds.is_empty()) {
            spec.namespace_resource_whitelist.get_or_insert_default().extend_from_slice(kinds);
        }
    }
    effective
}

/// The names of the global projects that select this one.
pub fn globals<'a>(project: &'a AppProject, settings: &'a Settings) -> impl Iterator<Item = &'a str> {
    let selects = |global: &&GlobalProject| {
        global.project_name != project.metadata.name
            && Selector::new(&global.label_selector).is_ok_and(|selector| selector.matches(&project.metadata.labels))
    };
    settings.global_projects.iter().filter(selects).map(|global| global.project_name.as_str())
}

/// Whether `text` matches a glob or, between slashes, a regular expression.
pub fn matches_namespace(pattern: &str, text: &str) -> bool {
    match pattern.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
        Some(expression) => regex::Regex::new(expression).is_ok_and(|expression| expression.is_match(text)),
        None => glob::matches(pattern, text),
    }
}

/// A project, as it bounds writes to one cluster.
#[derive(Clone, Copy)]
pub struct Bounds<'a> {
    pub project: &'a AppProject,
    pub cluster: &'a ClusterSpec,
}

impl Bounds<'_> {
    fn name(self) -> String {
        self.project.metadata.name.clone()
    }

    /// Everything about an Application's spec that the project refuses.
    pub fn check_application(self, application: &Application, control_namespace: &str) -> Vec<Refusal> {
        let mut refusals = Vec::new();
        let (spec, namespace) = (&self.project.spec, &application.metadata.namespace);
        if namespace != control_namespace
            && !spec.source_namespaces.iter().any(|rule| matches_namespace(rule, namespace))
        {
            refusals.push(Refusal::SourceNamespace { project: self.name(), namespace: namespace.clone() });
        }
        refusals.extend(
            application.spec.all_sources().iter().filter_map(|source| self.check_repository(&source.repo_url).err()),
        );
        refusals.extend(self.check_namespace(&application.spec.destination.namespace).err());
        if spec.permit_only_project_scoped_clusters && self.cluster.project != self.project.metadata.name {
            refusals.push(Refusal::UnscopedCluster { project: self.name(), server: self.cluster.server.clone() });
        }
        refusals
    }

    pub fn check_repository(self, url: &str) -> Result<(), Refusal> {
        if permits_repository(&self.project.spec, url) {
            return Ok(());
        }
        Err(self.malformed_denial().unwrap_or(Refusal::Repository { project: self.name(), url: redact::url(url) }))
    }

    pub fn check_namespace(self, namespace: &str) -> Result<(), Refusal> {
        if rules::permits_destination(&self.project.spec, self.cluster, namespace) {
            return Ok(());
        }
        Err(self.malformed_denial().unwrap_or(Refusal::Destination {
            project: self.name(),
            server: self.cluster.server.clone(),
            namespace: namespace.into(),
        }))
    }

    /// Such a denial refuses whatever it is tried on, so it is what to fix first.
    fn malformed_denial(self) -> Option<Refusal> {
        let (list, pattern) = rules::malformed_denial(&self.project.spec)?;
        Some(Refusal::MalformedPattern { project: self.name(), list, pattern: redact::url(pattern) })
    }

    pub fn check_object(self, key: &ObjectKey, is_namespaced: bool) -> Result<(), Refusal> {
        type Matches = fn(&str, &str) -> bool;
        let spec = &self.project.spec;
        let (is_permitted, lists) = if is_namespaced {
            let lists = |list: &[GroupKindRule], matches: Matches| {
                list.iter().any(|rule| matches(&rule.group, &key.group) && matches(&rule.kind, &key.kind))
            };
            let whitelist = spec.namespace_resource_whitelist.as_deref();
            (
                whitelist.is_none_or(|list| lists(list, rules::whitelists))
                    && !lists(&spec.namespace_resource_blacklist, rules::blacklists),
                "namespaceResourceWhitelist and namespaceResourceBlacklist",
            )
        } else {
            let lists = |list: &[ClusterResourceRule], matches: Matches| {
                list.iter().any(|rule| {
                    matches(&rule.group, &key.group)
                        && matches(&rule.kind, &key.kind)
                        && (rule.name.is_empty() || matches(&rule.name, &key.name))
                })
            };
            (
                lists(&spec.cluster_resource_whitelist, rules::whitelists)
                    && !lists(&spec.cluster_resource_blacklist, rules::blacklists),
                "clusterResourceWhitelist and clusterResourceBlacklist",
            )
        };
        if !is_permitted {
            return Err(Refusal::Kind { project: self.name(), object: key.to_string(), lists });
        }
        if is_namespaced { self.check_namespace(&key.namespace) } else { Ok(()) }
    }

    /// The user that a sync impersonates.
    pub fn service_account(self, application: &Application) -> Result<String, Refusal> {
        let (server, namespace) = (&self.cluster.server, &application.spec.destination.namespace);
        let mut entry = None;
        for candidate in &self.project.spec.destination_service_accounts {
            // Passing over it could choose a later account with more rights.
            let mut patterns = [&candidate.server, &candidate.namespace].into_iter();
            if let Some(pattern) = patterns.find(|pattern| Pattern::new(pattern).is_malformed()).cloned() {
                return Err(Refusal::MalformedPattern {
                    project: self.name(),
                    list: "destinationServiceAccounts",
                    pattern,
                });
            }
            if glob::matches(&candidate.server, server) && glob::matches(&candidate.namespace, namespace) {
                entry = Some(candidate);
                break;
            }
        }
        let missing =
            || Refusal::NoServiceAccount { project: self.name(), server: server.clone(), namespace: namespace.clone() };
        let account = &entry.ok_or_else(missing)?.default_service_account;
        let home = if namespace.is_empty() { &application.metadata.namespace } else { namespace };
        let (home, name) = account.split_once(':').unwrap_or((home, account));
        let is_name =
            |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '.');
        if !is_name(home) || !is_name(name) {
            return Err(Refusal::InvalidServiceAccount { project: self.name(), account: account.clone() });
        }
        Ok(format!("system:serviceaccount:{home}:{name}"))
    }

    /// Whether an object that no Application manages counts as orphaned.
    pub fn reports_orphan(self, key: &ObjectKey) -> bool {
        let Some(orphans) = &self.project.spec.orphaned_resources else { return false };
        let is_built_in = match (&*key.group, &*key.kind, &*key.name) {
            ("", "ServiceAccount", "default") | ("", "ConfigMap", "kube-root-ca.crt") => true,
            ("", "Service", "kubernetes") => key.namespace == "default",
            // Kubernetes makes one for each Service, and gives it no owner.
            ("", "Endpoints", _) => true,
            _ => false,
        };
        let is_ignored = orphans.ignore.iter().any(|rule| {
            let fits = |pattern: &str, text: &str| pattern.is_empty() || glob::matches(pattern, text);
            glob::matches(&rule.group, &key.group) && fits(&rule.kind, &key.kind) && fits(&rule.name, &key.name)
        });
        !is_built_in && !is_ignored && self.check_object(key, true).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn project(spec: Value) -> AppProject {
        serde_json::from_value(json!({"metadata": {"name": "team"}, "spec": spec})).unwrap()
    }

    #[test]
    fn source_repos_grant_by_glob_and_a_denial_wins() {
        for (rules, url, permitted) in [
            (json!([]), "https://host/a", false),
            (json!(["*"]), "https://host/a/b", true),
            (json!(["https://host/team/*"]), "https://HOST/team/shop.git", true),
            (json!(["https://host/team/*"]), "https://host/team/sub/shop", false),
            (json!(["https://host/team/**"]), "https://host/team/sub/shop", true),
            (json!(["https://host/team/*", "!https://host/team/vault*"]), "https://host/team/vault-keys", false),
            (json!(["https://host/team/*", "!https://host/team/vault*"]), "https://host/other", false),
            (json!(["!https://host/vault"]), "https://host/other", true),
            (json!(["https://host/team**"]), "https://host/team-a/shop", true),
            (json!(["git@*:team/*"]), "ssh://git@host/team/shop.git", true),
            (json!(["https://host/{a,b}"]), "https://host/a", false),
            (json!(["*://host/a", "https://*@host/a", "https://host:*/a"]), "https://host/a", false),
            (json!(["https://host:*/a"]), "https://host:8443/a", false),
            (json!(["*", "!https://host/vault**"]), "https://host/vault/keys", false),
            (json!(["*", "!**vault**"]), "git@host:team/my-vault/keys.git", false),
            (json!(["*", "!https://host/vault/*"]), "https://host/vault/", false),
            (json!(["*", "!https://host/{vault,keys}"]), "https://host/keys", false),
            (json!(["*", "!https://host/my vault"]), "https://host/my%20vault", false),
            (json!(["*", "!https://host/vault"]), "https://ann@host:443/a/../%76ault.git", false),
            (json!(["*", "!https://host/[a-z0-9]"]), "https://host/shop", false),
            (json!(["*", "!https://host/vault**"]), "https://host/shop/vault", true),
        ] {
            assert_eq!(
                permits_repository(&project(json!({"sourceRepos": rules})).spec, url),
                permitted,
                "{rules} on {url}"
            );
        }
    }

    #[test]
    fn destinations_grant_by_glob_and_only_denials_admit_the_rest() {
        let cluster = ClusterSpec { name: "east".into(), server: "https://east".into(), ..ClusterSpec::default() };
        let anywhere = json!({"server": "*", "namespace": "*"});
        for (rules, namespace, permitted) in [
            (json!([{"server": "*", "namespace": "team-*"}]), "team-a", true),
            (json!([{"name": "east", "namespace": "*"}]), "", true),
            (json!([{"name": "west", "namespace": "*"}]), "a", false),
            (json!([{"server": "*", "namespace": "!kube-system"}]), "a", true),
            (json!([{"server": "*", "namespace": "!kube-system"}]), "kube-system", false),
            (json!([{"server": "https://west", "namespace": "!kube-system"}]), "a", false),
            (json!([{"server": "!https://east", "namespace": "*"}]), "a", false),
            (json!([{"server": "!https://west", "namespace": "*"}]), "a", true),
            (
                json!([{"server": "*", "namespace": "team-*"}, {"server": "*", "namespace": "!*-locked"}]),
                "other",
                false,
            ),
            (json!([{"server": "*", "namespace": "*"}, {"name": "!east", "namespace": "a"}]), "b", false),
            (json!([anywhere, {"server": "!https://east", "namespace": "!kube-system"}]), "a", false),
            (json!([anywhere, {"server": "!https://west", "namespace": "!kube-system"}]), "kube-system", false),
            (json!([anywhere, {"name": "!west", "namespace": "!kube-system"}]), "kube-system", false),
            (json!([anywhere, {"server": "!https://west", "namespace": "!kube-system"}]), "a", true),
            (json!([anywhere, {"server": "!https://east/", "namespace": "a"}]), "a", false),
            (json!([anywhere, {"server": "!https://east", "namespace": "a"}]), "b", true),
            (json!([anywhere, {"server": "*", "namespace": "!team-*-prod"}]), "team-prod", false),
            (json!([anywhere, {"server": "*", "namespace": "![kube"}]), "a", false),
        ] {
            let project = project(json!({"destinations": rules}));
            let verdict = Bounds { project: &project, cluster: &cluster }.check_namespace(namespace);
            assert_eq!(verdict.is_ok(), permitted, "{rules} on {namespace:?}");
        }
    }

    #[test]
    fn a_denial_by_name_covers_a_cluster_without_one() {
        let rules = json!([{"server": "*", "namespace": "*"}, {"name": "!east", "namespace": "*"}]);
        let cluster = ClusterSpec { server: "https://east".into(), ..ClusterSpec::default() };
        let project = project(json!({"destinations": rules}));
        assert!(Bounds { project: &project, cluster: &cluster }.check_namespace("a").is_err());
    }

    #[test]
    fn a_list_of_kinds_is_read_as_file_names_are_and_a_blacklist_errs_on_the_side_of_denying() {
        let permits = |spec: Value| {
            let bounds = Bounds { project: &project(spec), cluster: &ClusterSpec::default() };
            bounds.check_object(&ObjectKey::new("", "Namespace", "", "a"), false).is_ok()
        };
        for (kind, is_whitelisted, is_blacklisted) in [
            ("[^S]*", true, true),
            ("[^N]*", false, false),
            ("[A-CM-O]*", true, true),
            ("[!S]*", false, true),
            ("{Namespace,Node}", false, true),
            ("[Node", false, true),
            ("Node", false, false),
        ] {
            let (rule, all) = (json!([{"group": "", "kind": kind}]), json!([{"group": "*", "kind": "*"}]));
            assert_eq!(permits(json!({"clusterResourceWhitelist": rule})), is_whitelisted, "{kind}");
            let blacklisted = json!({"clusterResourceWhitelist": all, "clusterResourceBlacklist": rule});
            assert_eq!(permits(blacklisted), !is_blacklisted, "{kind}");
        }
    }

    #[test]
    fn a_malformed_pattern_is_named_and_never_passed_over() {
        let account = |namespace, name| json!({"server": "*", "namespace": namespace, "defaultServiceAccount": name});
        let accounts = [account("[shop", "narrow"), account("*", "wide")];
        let project = project(json!({"sourceRepos": ["*", "![vault"], "destinationServiceAccounts": accounts}));
        let bounds = Bounds { project: &project, cluster: &ClusterSpec::default() };
        assert!(bounds.service_account(&Application::default()).unwrap_err().to_string().starts_with(r#""[shop""#));
        assert!(bounds.check_repository("https://host/a").unwrap_err().to_string().starts_with(r#""![vault""#));
    }

    #[test]
    fn a_cluster_scoped_rule_may_name_objects() {
        let project =
            project(json!({"clusterResourceWhitelist": [{"group": "", "kind": "Namespace", "name": "team-*"}]}));
        let bounds = Bounds { project: &project, cluster: &ClusterSpec::default() };
        assert!(bounds.check_object(&ObjectKey::new("", "Namespace", "", "team-a"), false).is_ok());
        assert!(bounds.check_object(&ObjectKey::new("", "Namespace", "", "kube-system"), false).is_err());
    }
}
