//! What makes an AppProject unfit to be stored, and the upkeep of its roles' tokens.

use std::collections::{BTreeMap, HashSet};
use std::hash::Hash;

use jiff::Timestamp;
use windlass_api::{AppProject, JwtToken, JwtTokens, ProjectRole, ProjectSpec};

use super::{rules, windows};
use crate::glob::Pattern;

const RESOURCES: [&str; 6] = ["applications", "applicationsets", "repositories", "clusters", "logs", "exec"];
const ACTIONS: [&str; 8] = ["*", "get", "create", "update", "delete", "sync", "override", "approve"];
const ACTION_PREFIXES: [&str; 3] = ["action/", "update/", "delete/"];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidProject {
    #[error("{what} is listed twice")]
    Repeated { what: String },
    #[error("{what} is invalid: {cause}")]
    Entry { what: String, cause: String },
}

fn invalid(what: String, cause: impl ToString) -> Result<(), InvalidProject> {
    Err(InvalidProject::Entry { what, cause: cause.to_string() })
}

fn distinct<T: Clone + Eq + Hash>(
    entries: impl IntoIterator<Item = T>,
    describe: impl Fn(T) -> String,
) -> Result<(), InvalidProject> {
    let mut seen = HashSet::new();
    let repeated = entries.into_iter().find(|entry| !seen.insert(entry.clone()));
    repeated.map_or(Ok(()), |entry| Err(InvalidProject::Repeated { what: describe(entry) }))
}

/// Lower-case letters and digits, with dashes between them.
pub fn is_plain_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    !name.is_empty() && name.chars().all(is_allowed) && name.trim_matches('-') == name
}

pub fn is_namespace_name(name: &str) -> bool {
    name.len() <= 63 && is_plain_name(name)
}

/// One that no namespace matches would permit nothing, or deny nothing, without a word.
fn check_namespace_pattern(list: &str, pattern: &str) -> Result<(), InvalidProject> {
    let glob = pattern.trim_start_matches('!');
    let is_valid = if glob.contains(['*', '?', '[', '{']) {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-*?[]{},!^".contains(c);
        glob.chars().all(is_allowed) && !Pattern::new(glob).is_malformed()
    } else {
        pattern.is_empty() || is_namespace_name(glob)
    };
    if is_valid {
        return Ok(());
    }
    let rule = "write one name of up to 63 lower-case letters, digits and '-', or a glob such as shop-*";
    invalid(format!("the namespace {pattern:?} of {list}"), rule)
}

fn check_namespaces(spec: &ProjectSpec) -> Result<(), InvalidProject> {
    spec.destinations.iter().try_for_each(|rule| check_namespace_pattern("destinations", &rule.namespace))?;
    let mut in_windows = spec.sync_windows.iter().flat_map(|window| &window.namespaces);
    in_windows.try_for_each(|pattern| check_namespace_pattern("syncWindows", pattern))?;
    spec.source_namespaces.iter().try_for_each(|pattern| {
        match pattern.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')).map(regex::Regex::new) {
            Some(Ok(_)) => Ok(()),
            Some(Err(_)) => invalid(format!("{pattern:?} of sourceNamespaces"), "it is no regular expression"),
            None => check_namespace_pattern("sourceNamespaces", pattern),
        }
    })
}

/// A bare `8` is read as seconds where it is stored, but whoever types it for a window means something else.
fn is_window_length(text: &str) -> bool {
    text.trim().parse::<f64>().is_err() && crate::duration::parse(text).is_ok_and(|length| length.is_positive())
}

pub fn check(project: &AppProject) -> Result<(), InvalidProject> {
    let spec = &project.spec;
    let patterns = spec.destinations.iter().flat_map(|rule| [&rule.server, &rule.name, &rule.namespace]);
    if patterns.chain(&spec.source_repos).any(|pattern| pattern == "!*") {
        return invalid("the pattern \"!*\"".into(), "it would deny everything");
    }
    if let Some((list, pattern)) = rules::malformed_denial(spec) {
        return invalid(format!("the pattern {:?} of {list}", crate::redact::url(pattern)), "it is no valid glob");
    }
    let destinations = spec
        .destinations
        .iter()
        .map(|rule| (if rule.server.is_empty() { &rule.name } else { &rule.server }, &rule.namespace));
    distinct(destinations, |(cluster, namespace)| format!("the destination {cluster},{namespace}"))?;
    distinct(&spec.source_repos, |url| format!("the source {}", crate::redact::url(url)))?;
    distinct(&spec.source_namespaces, |namespace| format!("the source namespace {namespace}"))?;
    check_namespaces(spec)?;
    check_roles(project)?;

    let windows = spec.sync_windows.iter().map(|window| {
        let scope = (&window.applications, &window.namespaces, &window.clusters, window.and_operator);
        (&window.kind, &window.schedule, &window.duration, &window.time_zone, scope)
    });
    distinct(windows, |(kind, schedule, ..)| format!("the {kind} window {schedule:?}"))?;
    for window in &spec.sync_windows {
        let what = format!("the sync window {:?}", window.schedule);
        if !matches!(window.kind.as_str(), "allow" | "deny") {
            return invalid(what, "its kind must be allow or deny");
        } else if [&window.applications, &window.namespaces, &window.clusters].iter().all(|list| list.is_empty()) {
            return invalid(what, "it needs applications, namespaces or clusters");
        } else if !is_window_length(&window.duration) {
            let rule = "must be above zero, in h, m or s, such as 8h or 1h30m";
            return invalid(what, format!("its duration {:?} {rule}", window.duration));
        } else if let Err(cause) = windows::is_open(window, Timestamp::UNIX_EPOCH) {
            return invalid(what, cause);
        }
    }

    let accounts = &spec.destination_service_accounts;
    let places = accounts.iter().map(|entry| (&entry.server, &entry.namespace));
    distinct(places, |(server, namespace)| format!("the service account for {server},{namespace}"))?;
    for entry in accounts {
        let (account, places) = (&entry.default_service_account, [&entry.server, &entry.namespace]);
        let what = format!("the destination service account {account:?}");
        if places.iter().any(|pattern| pattern.contains('!') || Pattern::new(pattern).is_malformed()) {
            return invalid(what, "its server and namespace must be globs without '!'");
        } else if account.is_empty() || !account.chars().all(|c| c.is_ascii_alphanumeric() || "-.:".contains(c)) {
            return invalid(what, "write NAME or NAMESPACE:NAME");
        }
    }
    Ok(())
}

pub fn check_roles(project: &AppProject) -> Result<(), InvalidProject> {
    distinct(project.spec.roles.iter().map(|role| &role.name), |name| format!("the role {name}"))?;
    project.spec.roles.iter().try_for_each(|role| check_role(&project.metadata.name, role))
}

fn check_role(project: &str, role: &ProjectRole) -> Result<(), InvalidProject> {
    let name = &role.name;
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if name.is_empty() || !is_plain || name.trim_matches(['-', '_']) != name {
        return invalid(format!("the role name {name:?}"), "use letters and digits, with '-' or '_' between them");
    }
    distinct(&role.policies, |policy| format!("the policy {policy:?}"))?;
    distinct(&role.groups, |group| format!("the group {group} of the role {name}"))?;
    for policy in &role.policies {
        if let Some(cause) = policy_fault(project, name, policy) {
            return invalid(format!("the policy {policy:?}"), cause);
        }
    }
    for group in &role.groups {
        let unquoted = group.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let bare = unquoted.unwrap_or(group);
        let has_stray = bare.contains(|c: char| c == '"' || c.is_control() || (c == ',' && unquoted.is_none()));
        if bare.is_empty() || has_stray || group.trim() != group {
            let rule = "it needs quotes around it if it has a comma, and has no other quotes or outer spaces";
            return invalid(format!("the group {group:?}"), rule);
        }
    }
    Ok(())
}

/// A role's policy may grant nothing to another subject, and nothing outside its project.
fn policy_fault(project: &str, role: &str, policy: &str) -> Option<String> {
    let fields: Vec<&str> = policy.split(',').map(str::trim).collect();
    let (["p", subject, resource, action, object, effect], false) = (&fields[..], policy.contains(char::is_control))
    else {
        return Some("write it as p, SUBJECT, RESOURCE, ACTION, OBJECT, EFFECT".into());
    };
    let is_name =
        |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "*_-.".contains(c));
    let names = object.strip_prefix(project).and_then(|rest| rest.strip_prefix('/'));
    if *subject != format!("proj:{project}:{role}") {
        Some(format!("its subject must be proj:{project}:{role}"))
    } else if !RESOURCES.contains(resource) {
        Some(format!("its resource must be one of {}", RESOURCES.join(", ")))
    } else if !ACTIONS.contains(action) && !ACTION_PREFIXES.iter().any(|prefix| action.starts_with(prefix)) {
        Some(format!("its action must be one of {}, or begin with {}", ACTIONS.join(", "), ACTION_PREFIXES.join(", ")))
    } else if !names.is_some_and(|names| names.splitn(2, '/').all(is_name)) {
        Some(format!("its object must be {project}/NAME or {project}/NAMESPACE/NAME, where * is a wildcard"))
    } else {
        (!matches!(*effect, "allow" | "deny")).then(|| "its effect must be allow or deny".into())
    }
}

/// Lists each role's tokens both in the spec and in the status, newest first, and drops those of roles that are gone.
/// The status is what survives when the spec is applied again from Git.
pub fn align_tokens(project: &mut AppProject) {
    let mut recorded = std::mem::take(&mut project.status.jwt_tokens_by_role);
    for role in &mut project.spec.roles {
        let all = recorded.remove(&role.name).unwrap_or_default().items.into_iter().chain(role.jwt_tokens.drain(..));
        let identified = all.map(|token| {
            let id = if token.id.is_empty() { token.iat.to_string() } else { token.id };
            (id.clone(), JwtToken { id, ..token })
        });
        role.jwt_tokens = identified.collect::<BTreeMap<_, _>>().into_values().collect();
        role.jwt_tokens.sort_by_key(|token| std::cmp::Reverse(token.iat));
        project.status.jwt_tokens_by_role.insert(role.name.clone(), JwtTokens { items: role.jwt_tokens.clone() });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn project(spec: &Value) -> AppProject {
        serde_json::from_value(json!({"metadata": {"name": "team"}, "spec": spec})).unwrap()
    }

    #[test]
    fn a_policy_stays_within_its_role_and_project() {
        for (policy, is_valid) in [
            ("p, proj:team:ci, applications, sync, team/*, allow", true),
            ("p,proj:team:ci,applications,action/apps/Deployment/restart,team/ns/web,deny", true),
            ("p, proj:team:ci, applications, approve, team/web, allow", true),
            ("p, proj:team:other, applications, get, team/*, allow", false),
            ("p, proj:team:ci, projects, update, team/*, allow", false),
            ("p, proj:team:ci, applications, get, team-b/*, allow", false),
            ("p, proj:team:ci, applications, get, *, allow", false),
            ("p, proj:team:ci, applications, get, team/a|.*, allow", false),
            ("p, proj:team:ci, applications, action/\ng, team/*, allow", false),
            ("g, proj:team:ci, role:admin", false),
        ] {
            let spec = json!({"roles": [{"name": "ci", "policies": [policy]}]});
            assert_eq!(check(&project(&spec)).is_ok(), is_valid, "{policy}");
        }
    }

    #[test]
    fn each_fault_is_named() {
        let window = |schedule| json!({"kind": "deny", "schedule": schedule, "duration": "1h", "applications": ["*"]});
        let lasting = |length| json!({"kind": "deny", "schedule": "0 * * * *", "duration": length, "clusters": ["*"]});
        let to = |namespace| json!({"destinations": [{"server": "*", "namespace": namespace}]});
        for namespace in ["", "*", "!kube-system", "team-{a,b}-[0-9]"] {
            assert_eq!(check(&project(&to(namespace))), Ok(()));
        }
        for (spec, word) in [
            (to("Shop"), "\"Shop\" of destinations"),
            (to("shop,mail"), "one name"),
            (to("!my shop*"), "one name"),
            (json!({"sourceNamespaces": ["/(/"]}), "no regular expression"),
            (json!({"syncWindows": [lasting("8")]}), "its duration"),
            (json!({"syncWindows": [lasting("0s")]}), "its duration"),
            (json!({"sourceRepos": ["a", "a"]}), "twice"),
            (json!({"destinations": [{"server": "!*"}]}), "deny everything"),
            (json!({"sourceRepos": ["!https://host/[a"]}), "no valid glob"),
            (json!({"roles": [{"name": "a:b"}]}), "role name"),
            (json!({"roles": [{"name": "a", "groups": ["x, role:admin"]}]}), "quotes"),
            (json!({"syncWindows": [window("often")]}), "often"),
            (json!({"syncWindows": [window("0 * * * *"), window("0 * * * *")]}), "twice"),
            (json!({"destinationServiceAccounts": [{"server": "*", "defaultServiceAccount": "*"}]}), "NAMESPACE:NAME"),
        ] {
            assert!(check(&project(&spec)).unwrap_err().to_string().contains(word), "{spec}");
        }
    }

    #[test]
    fn tokens_outlive_a_spec_without_them_but_not_their_role() {
        let mut project = project(&json!({"roles": [{"name": "ci", "jwtTokens": [{"iat": 1}]}]}));
        let tokens = json!({"ci": {"items": [{"iat": 2, "id": "new"}]}, "gone": {"items": [{"iat": 3}]}});
        project.status.jwt_tokens_by_role = serde_json::from_value(tokens).unwrap();
        align_tokens(&mut project);
        let wanted = json!([{"iat": 2, "id": "new"}, {"iat": 1, "id": "1"}]);
        assert_eq!(json!(project.spec.roles[0].jwt_tokens), wanted);
        assert_eq!(json!(project.status.jwt_tokens_by_role), json!({"ci": {"items": wanted}}));
    }
}
