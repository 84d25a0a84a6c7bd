//! Reads the lines of a policy.
//!
//! A line that cannot be read could have been a `deny`, so it is an error. One that Argo CD reads but never applies
//! grants nothing here either.

use std::collections::HashMap;

use regex::Regex;
use windlass_api::{AppProject, ProjectRole};
use windlass_core::glob;

use super::AccessRequest;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum MatchMode {
    #[default]
    Glob,
    Regex,
}

#[derive(Default)]
pub struct Rules {
    pub by_subject: HashMap<String, Vec<Rule>>,
    pub roles: HashMap<String, Vec<String>>,
}

pub struct Rule {
    pub resource: Pattern,
    pub action: Pattern,
    pub object: Pattern,
    pub allows: bool,
}

pub enum Pattern {
    Glob(glob::Pattern),
    Regex(Regex),
}

#[derive(Debug, thiserror::Error)]
pub enum LineError {
    #[error("is neither `p, SUBJECT, RESOURCE, ACTION, OBJECT, allow|deny` nor `g, SUBJECT, ROLE`")]
    Form,
    #[error("has the invalid pattern {0:?}")]
    Pattern(String),
    #[error("ends in neither allow nor deny")]
    Effect,
}

/// Why a line that could only grant does not.
#[derive(Debug, thiserror::Error)]
pub enum NoEffect {
    #[error("has no effect, because the space before a comma is part of {0:?}")]
    Space(String),
    #[error("has no effect, because {0:?} is no valid glob")]
    Pattern(String),
}

impl Rules {
    /// As in Argo CD, one line that cannot be read leaves no role of the project with a grant. The denials stay, and
    /// the role with that line is denied everything but what it takes to fix the project.
    pub fn of_project(project: &AppProject, mode: MatchMode) -> Self {
        let (name, mut rules, mut is_valid) = (project.metadata.name.as_str(), Self::default(), true);
        for role in &project.spec.roles {
            let subject = format!("proj:{name}:{}", role.name);
            if let Err(error) = rules.add_role(name, &subject, role, mode) {
                tracing::error!(
                    project = name,
                    "a policy or group of the role {} {error}; no role grants anything",
                    role.name
                );
                let resources = super::RESOURCES.into_iter().filter(|resource| *resource != "projects");
                let denials = resources.map(|resource| Rule::of_globs([resource, "*", "*"], false));
                rules.by_subject.entry(subject).or_default().extend(denials);
                is_valid = false;
            }
        }
        if !is_valid {
            let prefix = format!("proj:{name}:");
            rules.by_subject.values_mut().for_each(|list| list.retain(|rule| !rule.allows));
            rules.roles.values_mut().for_each(|roles| roles.retain(|role| role.starts_with(&prefix)));
        }
        rules
    }

    /// Adds every line that can be read, and returns the first error.
    fn add_role(&mut self, project: &str, subject: &str, role: &ProjectRole, mode: MatchMode) -> Result<(), LineError> {
        self.by_subject.entry(subject.into()).or_default().push(Rule::of_globs(["projects", "get", project], true));
        let groups: Vec<String> = role.groups.iter().map(|group| format!("g, {group}, {subject}")).collect();
        let mut outcome = Ok(());
        for line in role.policies.iter().chain(&groups).flat_map(|text| text.lines()) {
            match self.add(line, mode) {
                Ok(None) => {}
                Ok(Some(why)) => tracing::warn!(project, "a policy or group of the role {} {why}", role.name),
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        outcome
    }

    pub fn add(&mut self, line: &str, mode: MatchMode) -> Result<Option<NoEffect>, LineError> {
        let line = line.trim_start_matches('\u{feff}').trim();
        if line.is_empty() || line.starts_with('#') {
            return Ok(None);
        }
        let columns = columns(line).ok_or(LineError::Form)?;
        // Argo CD trims only the start of a column, so such a line never matches there. A denial holds all the same.
        let padded = columns.iter().find(|column| column.trim_end() != *column).cloned().map(NoEffect::Space);
        match *columns.iter().map(|column| column.trim_end()).collect::<Vec<_>>() {
            ["g", _, _] | ["p", _, _, _, _, "allow"] if padded.is_some() => return Ok(padded),
            ["g", subject, role] => self.roles.entry(subject.into()).or_default().push(role.into()),
            ["p", subject, resource, action, object, effect @ ("allow" | "deny")] => {
                match Rule::new([resource, action, object], effect == "allow", mode) {
                    Ok(rule) => self.by_subject.entry(subject.into()).or_default().push(rule),
                    Err(text) if effect == "allow" && mode == MatchMode::Glob => {
                        return Ok(Some(NoEffect::Pattern(text.into())));
                    }
                    Err(text) => return Err(LineError::Pattern(text.into())),
                }
            }
            ["p", _, _, _, _, _] => return Err(LineError::Effect),
            _ => return Err(LineError::Form),
        }
        Ok(None)
    }
}

impl Rule {
    /// The error is the pattern that is invalid.
    fn new<'a>([resource, action, object]: [&'a str; 3], allows: bool, mode: MatchMode) -> Result<Self, &'a str> {
        let pattern = |text: &'a str| {
            let compiled = match mode {
                MatchMode::Regex => Regex::new(text).ok().map(Pattern::Regex),
                MatchMode::Glob => {
                    Some(glob::Pattern::new(text)).filter(|glob| !glob.is_malformed()).map(Pattern::Glob)
                }
            };
            compiled.ok_or(text)
        };
        Ok(Self { resource: pattern(resource)?, action: pattern(action)?, object: pattern(object)?, allows })
    }

    pub fn of_globs(globs: [&str; 3], allows: bool) -> Self {
        let [resource, action, object] = globs.map(|text| Pattern::Glob(glob::Pattern::new(text)));
        Self { resource, action, object, allows }
    }

    pub fn answers(&self, request: AccessRequest<'_>) -> bool {
        self.resource.matches(request.resource)
            && self.action.matches(request.action)
            && self.object.matches(request.object)
    }
}

impl Pattern {
    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Glob(glob) => glob.matches(text),
            Self::Regex(regex) => regex.is_match(text),
        }
    }
}

/// Splits at the commas that are outside double quotes. None where a quote is not around a whole column.
fn columns(line: &str) -> Option<Vec<String>> {
    let mut is_quoted = false;
    let parts = line.split(|character| {
        is_quoted ^= character == '"';
        character == ',' && !is_quoted
    });
    let column = |part: &str| match part.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) => (!inner.replace("\"\"", "").contains('"')).then(|| inner.replace("\"\"", "\"")),
        None => (!part.contains('"')).then(|| part.to_owned()),
    };
    parts.map(str::trim_start).map(column).collect()
}
