//! Who may do what: `argocd-rbac-cm`, the built-in roles and the roles of projects. It does no I/O.

mod rules;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use windlass_api::{AppProject, StringMap};
use windlass_core::yaml;

use self::rules::{LineError, MatchMode, Rule, Rules};

pub const RESOURCES: [&str; 13] = [
    "accounts",
    "applications",
    "applicationsets",
    "certificates",
    "changepolicies",
    "clusters",
    "exec",
    "extensions",
    "gpgkeys",
    "logs",
    "projects",
    "repositories",
    "write-repositories",
];
pub const ACTIONS: [&str; 9] = ["action", "approve", "create", "delete", "get", "invoke", "override", "sync", "update"];

/// The role, and the globs of the resources, actions and objects that it is allowed.
const BUILT_IN: [(&str, [&str; 3]); 8] = [
    ("role:readonly", ["{applications,applicationsets,logs}", "get", "*/*"]),
    (
        "role:readonly",
        [
            "{accounts,certificates,changepolicies,clusters,gpgkeys,projects,repositories,write-repositories}",
            "get",
            "*",
        ],
    ),
    ("role:admin", ["applications", "{create,update,update/*,delete,delete/*,sync,override,action/*,approve}", "*/*"]),
    ("role:admin", ["applicationsets", "{create,update,delete}", "*/*"]),
    ("role:admin", ["{certificates,clusters,projects,repositories,write-repositories}", "{create,update,delete}", "*"]),
    ("role:admin", ["gpgkeys", "{create,delete}", "*"]),
    ("role:admin", ["accounts", "update", "*"]),
    ("role:admin", ["exec", "create", "*/*"]),
];
const BUILT_IN_BINDINGS: [(&str, &str); 2] = [("role:admin", "role:readonly"), ("admin", "role:admin")];

/// Casbin, which Argo CD asks, follows no longer chain of `g` lines.
const MAX_ROLE_DEPTH: usize = 10;

#[derive(Clone, Copy)]
pub struct AccessRequest<'a> {
    pub resource: &'a str,
    pub action: &'a str,
    pub object: &'a str,
}

pub struct Policy {
    /// The claims of a token that name its groups.
    pub scopes: Vec<String>,
    /// Whether this stands in for a policy that could not be read. It is then for the local admin alone.
    pub is_fallback: bool,
    default_role: String,
    mode: MatchMode,
    built_in: Rules,
    configured: Rules,
    of_projects: Mutex<HashMap<String, ProjectRules>>,
}

/// A version of a project, and the rules that were read from it.
type ProjectRules = (Arc<AppProject>, Arc<Rules>);

type Applies<'a> = &'a dyn Fn(&Rule) -> bool;

#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error("line {number} of {key} in argocd-rbac-cm {cause}")]
    Line { key: String, number: usize, cause: LineError },
    #[error("the key policy.matchMode of argocd-rbac-cm must be glob or regex, and is {0:?}")]
    MatchMode(String),
    #[error("the key scopes of argocd-rbac-cm must be a list, such as '[groups, email]'")]
    Scopes,
}

/// The project and the role of a project token's subject.
pub fn project_role(subject: &str) -> Option<(&str, &str)> {
    subject.strip_prefix("proj:")?.split_once(':').filter(|(_, role)| !role.contains(':'))
}

/// Refuses a request whose words no policy can mean.
pub fn check_words(resource: &str, action: &str) -> Result<(), String> {
    let verb = action.split('/').next().unwrap_or_default();
    for (known, given) in [(&RESOURCES[..], resource), (&ACTIONS[..], verb)] {
        if !known.contains(&given) {
            return Err(format!("{given:?} is none of {}", known.join(", ")));
        }
    }
    Ok(())
}

impl AccessRequest<'_> {
    /// The project whose roles have a say.
    pub fn project(&self) -> Option<&str> {
        match self.resource {
            "projects" => Some(self.object),
            "applications" | "applicationsets" | "clusters" | "exec" | "logs" | "repositories" => {
                Some(self.object.split_once('/')?.0)
            }
            _ => None,
        }
    }
}

impl Default for Policy {
    /// The fallback.
    fn default() -> Self {
        let mut built_in = Rules::default();
        for (role, globs) in BUILT_IN {
            built_in.by_subject.entry(role.into()).or_default().push(Rule::of_globs(globs, true));
        }
        built_in.roles.extend(BUILT_IN_BINDINGS.map(|(subject, role)| (subject.into(), vec![role.into()])));
        Self {
            scopes: Vec::new(),
            is_fallback: true,
            default_role: String::new(),
            mode: MatchMode::default(),
            built_in,
            configured: Rules::default(),
            of_projects: Mutex::default(),
        }
    }
}

impl Policy {
    /// Whatever cannot be read may have been meant to deny, so no part of such a policy counts.
    pub fn read(config: &StringMap, warnings: &mut Vec<String>) -> Result<Self, PolicyError> {
        let text = |key: &str| config.get(key).map_or("", String::as_str);
        let mode = match text("policy.matchMode") {
            "regex" => MatchMode::Regex,
            // Argo CD takes `regex` with a line break after it for `glob`, so nobody can say which is meant.
            mode if matches!(mode.trim(), "" | "glob") => MatchMode::Glob,
            other => return Err(PolicyError::MatchMode(other.into())),
        };
        let mut configured = Rules::default();
        for (key, value) in config {
            if key.starts_with("policy.") && key.ends_with(".csv") {
                for (number, line) in (1..).zip(value.lines()) {
                    let added = configured.add(line, mode);
                    if let Some(why) = added.map_err(|cause| PolicyError::Line { key: key.clone(), number, cause })? {
                        warnings.push(format!("line {number} of {key} in argocd-rbac-cm {why}"));
                    }
                }
            } else if !matches!(key.as_str(), "policy.default" | "policy.matchMode" | "scopes") {
                warnings.push(format!("the key {key} of argocd-rbac-cm is not supported"));
            }
        }
        let scopes = yaml::parse(text("scopes")).ok().and_then(|scopes| serde_json::from_value(scopes).ok());
        let scopes: Option<Vec<String>> = scopes.ok_or(PolicyError::Scopes)?;
        let default_role = text("policy.default");
        if ![default_role, ""].contains(&default_role.trim()) {
            warnings
                .push(format!("the key policy.default of argocd-rbac-cm has no effect: no role is {default_role:?}"));
        }
        Ok(Self {
            scopes: scopes.unwrap_or_else(|| vec!["groups".into()]),
            is_fallback: false,
            default_role: default_role.to_owned(),
            mode,
            configured,
            ..Self::default()
        })
    }

    /// As in Argo CD, the default role, the subject and each group are asked one by one, and one yes is enough.
    /// `project` is the one that the request names.
    pub fn allows(
        &self,
        subject: &str,
        groups: &[String],
        request: AccessRequest<'_>,
        project: Option<Arc<AppProject>>,
    ) -> bool {
        self.decide(subject, groups, &|rule| rule.answers(request), project)
    }

    /// Whether there may be some object on which the action is allowed. It is a hint for clients, and guards nothing.
    pub fn allows_somewhere(
        &self,
        subject: &str,
        groups: &[String],
        (resource, action): (&str, &str),
        project: Option<Arc<AppProject>>,
    ) -> bool {
        let applies = |rule: &Rule| {
            let covers_all = || rule.object.matches("*/*");
            rule.resource.matches(resource) && rule.action.matches(action) && (rule.allows || covers_all())
        };
        self.decide(subject, groups, &applies, project)
    }

    fn decide(&self, subject: &str, groups: &[String], applies: Applies<'_>, project: Option<Arc<AppProject>>) -> bool {
        let global = [&self.built_in, &self.configured];
        if permits(&global, &self.default_role, applies) {
            return true;
        }
        let is_foreign =
            |project: &AppProject| project_role(subject).is_some_and(|(own, _)| own != project.metadata.name);
        if project.as_deref().is_some_and(is_foreign) {
            return false;
        }
        let of_project = project.map(|project| self.rules_of(project));
        let all: Vec<&Rules> = global.into_iter().chain(of_project.as_deref()).collect();
        let is_bound = |group: &&String| all.iter().any(|rules| rules.roles.contains_key(*group));
        permits(&all, subject, applies) || groups.iter().filter(is_bound).any(|group| permits(&all, group, applies))
    }

    fn rules_of(&self, project: Arc<AppProject>) -> Arc<Rules> {
        let mut known = self.of_projects.lock();
        if let Some((_, rules)) = known.get(&project.metadata.name).filter(|(read, _)| Arc::ptr_eq(read, &project)) {
            return rules.clone();
        }
        let rules = Arc::new(Rules::of_project(&project, self.mode));
        // A project that only this table holds has been changed or deleted.
        known.retain(|_, (read, _)| Arc::strong_count(read) > 1);
        known.insert(project.metadata.name.clone(), (project, rules.clone()));
        rules
    }
}

/// Whether some rule of the subject or of its roles allows, and none denies.
fn permits(all: &[&Rules], subject: &str, applies: Applies<'_>) -> bool {
    if subject.is_empty() {
        return false;
    }
    let (mut names, mut visited, mut is_allowed) = (vec![(subject, 0)], 0, false);
    while let Some((name, depth)) = names.get(visited).copied() {
        visited += 1;
        for rules in all {
            for rule in rules.by_subject.get(name).into_iter().flatten().filter(|rule| applies(rule)) {
                if !rule.allows {
                    return false;
                }
                is_allowed |= depth <= MAX_ROLE_DEPTH;
            }
            for role in rules.roles.get(name).into_iter().flatten() {
                if names.iter().all(|(known, _)| known != role) {
                    names.push((role, depth + 1));
                }
            }
        }
    }
    is_allowed
}

#[cfg(test)]
mod tests;
