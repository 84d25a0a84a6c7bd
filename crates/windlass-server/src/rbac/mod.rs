//! Who may do what: `argocd-rbac-cm`, the built-in roles and the roles of projects. It does no I/O.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use regex::Regex;
use windlass_api::{AppProject, StringMap};
use windlass_core::{glob, yaml};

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

const BUILT_IN: &str = "
p, role:readonly, {applications,applicationsets,logs}, get, */*, allow
p, role:readonly, {accounts,certificates,changepolicies,clusters,gpgkeys,projects,repositories,write-repositories}, get, *, allow
p, role:admin, applications, {create,update,update/*,delete,delete/*,sync,override,action/*,approve}, */*, allow
p, role:admin, applicationsets, {create,update,delete}, */*, allow
p, role:admin, {certificates,clusters,projects,repositories,write-repositories}, {create,update,delete}, *, allow
p, role:admin, gpgkeys, {create,delete}, *, allow
p, role:admin, accounts, update, *, allow
p, role:admin, exec, create, */*, allow
g, role:admin, role:readonly
g, admin, role:admin
";

#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub resource: &'a str,
    pub action: &'a str,
    pub object: &'a str,
}

#[derive(Default)]
pub struct Policy {
    /// The claims of a token that name its groups.
    pub scopes: Vec<String>,
    default_role: String,
    uses_regexes: bool,
    built_in: Rules,
    configured: Rules,
    of_projects: Mutex<HashMap<String, ProjectRules>>,
}

/// A version of a project, and the rules that were read from it.
type ProjectRules = (Arc<AppProject>, Arc<Rules>);

#[derive(Default)]
struct Rules {
    by_subject: HashMap<String, Vec<Rule>>,
    roles: HashMap<String, Vec<String>>,
}

struct Rule {
    resource: Pattern,
    action: Pattern,
    object: Pattern,
    allows: bool,
}

type Applies<'a> = &'a dyn Fn(&Rule) -> bool;

enum Pattern {
    Glob(glob::Pattern),
    Regex(Regex),
}

/// The project and the role of a project token's subject.
pub fn project_role(subject: &str) -> Option<(&str, &str)> {
    subject.strip_prefix("proj:")?.split_once(':').filter(|(_, role)| !role.contains(':'))
}

/// Refuses a question whose words no policy can mean.
pub fn check_words(resource: &str, action: &str) -> Result<(), String> {
    let verb = action.split('/').next().unwrap_or_default();
    for (known, given) in [(&RESOURCES[..], resource), (&ACTIONS[..], verb)] {
        if !known.contains(&given) {
            return Err(format!("{given:?} is none of {}", known.join(", ")));
        }
    }
    Ok(())
}

impl Question<'_> {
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

impl Policy {
    /// A line that cannot be read might have been a `deny`, so it voids all that are configured.
    pub fn read(config: &StringMap, problems: &mut Vec<String>) -> Self {
        let text = |key: &str| config.get(key).map_or("", |text| text.trim());
        let uses_regexes = text("policy.matchMode") == "regex";
        let (mut built_in, mut configured) = (Rules::default(), Rules::default());
        for line in BUILT_IN.lines() {
            let _ = built_in.add(&line.split(", ").map(str::to_owned).collect::<Vec<_>>(), false);
        }
        let mut is_void = false;
        for (key, value) in config {
            if key.starts_with("policy.") && key.ends_with(".csv") {
                for (index, line) in value.lines().enumerate() {
                    let Err(fault) = configured.add(&columns(line), uses_regexes) else { continue };
                    is_void |= !matches!(fault, Fault::Effect);
                    problems.push(format!("line {} of {key} in argocd-rbac-cm {fault}", index + 1));
                }
            } else if !matches!(
                (key.as_str(), value.trim()),
                ("policy.default" | "scopes", _) | ("policy.matchMode", "" | "glob" | "regex")
            ) {
                problems.push(format!("the key {key} of argocd-rbac-cm, or its value, is not supported"));
            }
        }
        let scopes = yaml::parse(text("scopes")).ok().and_then(|scopes| serde_json::from_value(scopes).ok());
        let scopes: Option<Vec<String>> = scopes.unwrap_or_else(|| {
            problems.push("the key scopes of argocd-rbac-cm must be a list, such as '[groups, email]'".into());
            Some(Vec::new())
        });
        Self {
            scopes: scopes.unwrap_or_else(|| vec!["groups".into()]),
            default_role: text("policy.default").to_owned(),
            uses_regexes,
            built_in,
            configured: if is_void { Rules::default() } else { configured },
            of_projects: Mutex::default(),
        }
    }

    /// As in Argo CD, the default role, the subject and each group are asked one by one, and one yes is enough.
    /// `project` is the one that the question names.
    pub fn allows(
        &self,
        subject: &str,
        groups: &[String],
        question: Question<'_>,
        project: Option<Arc<AppProject>>,
    ) -> bool {
        self.decide(subject, groups, &|rule| rule.answers(question), project)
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
        let rules = Arc::new(Rules::of_project(&project, self.uses_regexes).unwrap_or_else(|fault| {
            tracing::error!(project = project.metadata.name, "a policy of the project's roles {fault}");
            Rules::default()
        }));
        // A project that only this table holds has been changed or deleted.
        known.retain(|_, (read, _)| Arc::strong_count(read) > 1);
        known.insert(project.metadata.name.clone(), (project, rules.clone()));
        rules
    }
}

/// Whether some rule of the subject or of its roles allows, and none denies.
fn permits(all: &[&Rules], subject: &str, applies: Applies<'_>) -> bool {
    let (mut names, mut visited, mut is_allowed) = (vec![subject], 0, false);
    while let Some(name) = names.get(visited).copied().filter(|_| !subject.is_empty()) {
        visited += 1;
        for rules in all {
            for rule in rules.by_subject.get(name).into_iter().flatten().filter(|rule| applies(rule)) {
                if !rule.allows {
                    return false;
                }
                is_allowed = true;
            }
            for role in rules.roles.get(name).into_iter().flatten() {
                if !names.contains(&role.as_str()) {
                    names.push(role);
                }
            }
        }
    }
    is_allowed
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error(
        "is neither `p, SUBJECT, RESOURCE, ACTION, OBJECT, allow|deny` nor `g, SUBJECT, ROLE`; no line counts until it is mended"
    )]
    Form,
    #[error("has the invalid pattern {0:?}; no line counts until it is mended")]
    Pattern(String),
    #[error("ends in neither allow nor deny, and has no effect")]
    Effect,
}

impl Rules {
    fn of_project(project: &AppProject, uses_regexes: bool) -> Result<Self, Fault> {
        let (name, mut rules) = (project.metadata.name.as_str(), Self::default());
        for role in &project.spec.roles {
            let subject = format!("proj:{name}:{}", role.name);
            rules.add(&["p", &subject, "projects", "get", name, "allow"].map(str::to_owned), false)?;
            for line in &role.policies {
                match rules.add(&columns(line), uses_regexes) {
                    Ok(()) => {}
                    Err(fault @ Fault::Effect) => {
                        tracing::warn!(project = name, "a policy of the role {} {fault}", role.name)
                    }
                    Err(fault) => return Err(fault),
                }
            }
            for group in &role.groups {
                // A name with a comma in it is written in quotes.
                rules.roles.entry(group.trim().trim_matches('"').to_owned()).or_default().push(subject.clone());
            }
        }
        Ok(rules)
    }

    fn add(&mut self, columns: &[String], uses_regexes: bool) -> Result<(), Fault> {
        let pattern = |text: &str| {
            let compiled = match uses_regexes {
                true => Regex::new(text).ok().map(Pattern::Regex),
                false => Some(glob::Pattern::new(text)).filter(|glob| !glob.is_malformed()).map(Pattern::Glob),
            };
            compiled.ok_or_else(|| Fault::Pattern(text.to_owned()))
        };
        match *columns.iter().map(String::as_str).collect::<Vec<_>>() {
            [""] => {}
            [comment, ..] if comment.starts_with('#') => {}
            ["g", subject, role] => self.roles.entry(subject.into()).or_default().push(role.into()),
            ["p", subject, resource, action, object, effect @ ("allow" | "deny")] => {
                let (resource, action, object) = (pattern(resource)?, pattern(action)?, pattern(object)?);
                let rule = Rule { resource, action, object, allows: effect == "allow" };
                self.by_subject.entry(subject.into()).or_default().push(rule);
            }
            ["p", _, _, _, _, _] => return Err(Fault::Effect),
            _ => return Err(Fault::Form),
        }
        Ok(())
    }
}

impl Rule {
    fn answers(&self, question: Question<'_>) -> bool {
        self.resource.matches(question.resource)
            && self.action.matches(question.action)
            && self.object.matches(question.object)
    }
}

impl Pattern {
    fn matches(&self, text: &str) -> bool {
        match self {
            Self::Glob(glob) => glob.matches(text),
            Self::Regex(regex) => regex.is_match(text),
        }
    }
}

/// Splits at the commas that are outside double quotes.
fn columns(line: &str) -> Vec<String> {
    let mut is_quoted = false;
    let parts = line.trim_start_matches('\u{feff}').split(|character| {
        is_quoted ^= character == '"';
        character == ',' && !is_quoted
    });
    let unquoted = |part: &str| Some(part.strip_prefix('"')?.strip_suffix('"')?.replace("\"\"", "\""));
    parts.map(str::trim).map(|part| unquoted(part).unwrap_or_else(|| part.to_owned())).collect()
}

#[cfg(test)]
mod tests;
