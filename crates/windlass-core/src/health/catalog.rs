//! The health of custom kinds, from one table of rules for each.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;
use windlass_api::{Health, HealthCode};

use super::rule::{Path, Test, is_stale};
use crate::object::{items, text};
use crate::{glob, yaml};

macro_rules! embedded {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("kinds/", $name, ".yaml")))),*] };
}

const PROJECTS: &[(&str, &str)] = &embedded![
    "argo",
    "cert-manager",
    "cloudnative-pg",
    "cluster-api",
    "crossplane",
    "external-secrets",
    "flux",
    "gateway-api",
    "keda",
    "knative",
    "kubernetes",
    "prometheus-operator",
    "sealed-secrets",
    "strimzi",
];
const GENERIC: &str = include_str!("kinds/generic.yaml");

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    groups: Vec<String>,
    kinds: Vec<String>,
    /// Where the conditions are, if not in `.status.conditions`.
    #[serde(default)]
    conditions: Vec<Path>,
    rules: Vec<Rule>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    /// All must hold.
    #[serde(default, rename = "if")]
    tests: Vec<Test>,
    #[serde(rename = "then")]
    outcome: Outcome,
    /// The message, with `{.path}` filled in; else that of the first condition tested.
    say: Option<Message>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
enum Outcome {
    Healthy,
    Progressing,
    Suspended,
    Degraded,
    Unknown,
    NoHealth,
}

/// Pairs of a text and the field that follows it.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Message(Vec<(String, Option<Path>)>);

impl TryFrom<String> for Message {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let parts = written.split('}').map(|part| match part.split_once('{') {
            Some((text, path)) => Ok((text.to_owned(), Some(path.to_owned().try_into()?))),
            None => Ok((part.to_owned(), None)),
        });
        parts.collect::<Result<_, _>>().map(Self)
    }
}

impl Message {
    fn fill(&self, object: &Value) -> String {
        let field = |path: &Option<Path>| path.as_ref().map(|path| path.text(object)).unwrap_or_default();
        self.0.iter().map(|(text, path)| text.clone() + &field(path)).collect()
    }
}

/// A test proves that every embedded file can be read.
fn read(text: &str) -> Result<Vec<Table>, Box<dyn std::error::Error>> {
    Ok(serde_json::from_value(yaml::parse(text)?)?)
}

/// The first table that names the kind.
pub(super) fn table_for(group: &str, kind: &str) -> Option<&'static Table> {
    static TABLES: LazyLock<Vec<Table>> =
        LazyLock::new(|| PROJECTS.iter().flat_map(|(_, text)| read(text).unwrap_or_default()).collect());
    let names = |patterns: &[String], name| patterns.iter().any(|pattern| glob::matches(pattern, name));
    if group.is_empty() {
        return None;
    }
    TABLES.iter().find(|table| names(&table.groups, group) && names(&table.kinds, kind))
}

pub(super) fn generic() -> Option<&'static Table> {
    static TABLE: LazyLock<Vec<Table>> = LazyLock::new(|| read(GENERIC).unwrap_or_default());
    TABLE.first()
}

impl Table {
    /// The first rule that holds decides. If none does, the object is still on its way.
    pub fn judge(&self, object: &Value) -> Option<Health> {
        let lists = match self.conditions.as_slice() {
            [] => vec![&object["status"]["conditions"]],
            paths => paths.iter().flat_map(|path| path.select(object)).collect(),
        };
        let conditions: Vec<_> = lists.into_iter().flat_map(items).filter(|found| !is_stale(object, found)).collect();
        let Some(rule) = self.rules.iter().find(|rule| rule.tests.iter().all(|test| test.holds(object, &conditions)))
        else {
            let pending = conditions.iter().find(|found| found["type"] == "Ready" && found["status"] != "True");
            let waiting = || "Waiting for its controller to report on the latest change".to_owned();
            return Some(Health::new(HealthCode::Progressing, pending.map_or_else(waiting, |found| describe(found))));
        };
        let code = match rule.outcome {
            Outcome::Healthy => HealthCode::Healthy,
            Outcome::Progressing => HealthCode::Progressing,
            Outcome::Suspended => HealthCode::Suspended,
            Outcome::Degraded => HealthCode::Degraded,
            Outcome::Unknown => HealthCode::Unknown,
            Outcome::NoHealth => return None,
        };
        let message = match (&rule.say, rule.tests.as_slice()) {
            (Some(message), _) => message.fill(object),
            (None, [Test::Stale]) => "Its controller has not seen the latest change yet".to_owned(),
            (None, tests) => {
                tests.iter().find_map(|test| test.condition(&conditions)).map(describe).unwrap_or_default()
            }
        };
        Some(Health::new(code, message))
    }
}

fn describe(condition: &Value) -> String {
    let [name, status, reason, message] = ["type", "status", "reason", "message"].map(|key| text(&condition[key]));
    match (message, reason) {
        ("", "") => format!("{name} is {status}"),
        ("", reason) => format!("{name} is {status}: {reason}"),
        (message, _) => message.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_embedded_table_can_be_read() {
        for (name, text) in PROJECTS.iter().chain(&[("generic", GENERIC)]) {
            assert!(!read(text).unwrap_or_else(|error| panic!("{name}: {error}")).is_empty());
        }
    }
}
