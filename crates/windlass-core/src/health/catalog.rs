//! The health of custom kinds, from one table of rules for each.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use windlass_api::{Health, HealthCode};

use super::rule::{Path, Patterns, Test, condition_status, is_stale};
use crate::object::{items, text};
use crate::{glob, yaml};

macro_rules! embedded {
    ($($name:literal),* $(,)?) => { [$(($name, include_str!(concat!("kinds/", $name, ".yaml")))),*] };
}

const FILES: &[(&str, &str)] = &embedded![
    "3scale",
    "argo",
    "cert-manager",
    "cloud-services",
    "cloudnative-pg",
    "cluster-api",
    "crossplane",
    "data-processing",
    "databases",
    "delivery",
    "elastic",
    "external-secrets",
    "flux",
    "gateway-api",
    "keda",
    "knative",
    "kubernetes",
    "messaging",
    "networking",
    "observability",
    "openkruise",
    "openshift",
    "prometheus-operator",
    "sealed-secrets",
    "security",
    "storage",
    "strimzi",
    "workloads",
];
const GENERIC: &str = include_str!("kinds/generic.yaml");
const SHARED: &str = include_str!("kinds/shared.yaml");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    groups: Vec<Name>,
    kinds: Vec<Name>,
    /// Where the conditions are, if not in `.status.conditions`.
    #[serde(default)]
    conditions: Vec<Path>,
    #[serde(default)]
    rules: Vec<Rule>,
    /// Tried after the table's own rules.
    #[serde(default)]
    like: Shared,
    /// Read if no rule holds.
    state: Option<State>,
}

/// Compiled once, since every object is tried against every table.
#[derive(Deserialize)]
#[serde(from = "String")]
struct Name(glob::Pattern);

impl From<String> for Name {
    fn from(written: String) -> Self {
        Self(glob::Pattern::new(&written))
    }
}

/// One of the lists of rules in `shared.yaml`.
#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
struct Shared(&'static [Rule]);

impl TryFrom<String> for Shared {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        static LISTS: LazyLock<Result<BTreeMap<String, Vec<Rule>>, String>> = LazyLock::new(|| read(SHARED));
        let rules = LISTS.as_ref()?.get(&name).ok_or_else(|| format!("shared.yaml has no {name:?}"))?;
        Ok(Self(rules))
    }
}

/// A field that sums the object up in a word, such as a phase. A word that is not listed means `Progressing`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct State {
    #[serde(rename = "in")]
    field: Path,
    /// The field that explains it.
    why: Option<Path>,
    #[serde(rename = "Degraded")]
    degraded: Option<Patterns>,
    #[serde(rename = "Unknown")]
    unknown: Option<Patterns>,
    #[serde(rename = "Suspended")]
    suspended: Option<Patterns>,
    #[serde(rename = "Healthy")]
    healthy: Option<Patterns>,
}

impl State {
    fn judge(&self, object: &Value) -> Option<Health> {
        let word = self.field.text(object);
        if word.is_empty() {
            return None;
        }
        let meanings = [
            (&self.degraded, HealthCode::Degraded),
            (&self.unknown, HealthCode::Unknown),
            (&self.suspended, HealthCode::Suspended),
            (&self.healthy, HealthCode::Healthy),
        ];
        let code = meanings
            .into_iter()
            .find(|(words, _)| words.as_ref().is_some_and(|words| words.found(&self.field, object)))
            .map_or(HealthCode::Progressing, |(_, code)| code);
        let why = self.why.as_ref().map(|why| why.text(object)).unwrap_or_default();
        Some(Health::new(code, if why.is_empty() { word } else { format!("{word}: {why}") }))
    }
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
fn read<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let value = yaml::parse(text).map_err(|error| error.to_string())?;
    serde_json::from_value(value).map_err(|error| error.to_string())
}

/// The first table that names the kind.
pub(super) fn table_for(group: &str, kind: &str) -> Option<&'static Table> {
    static TABLES: LazyLock<Vec<Table>> =
        LazyLock::new(|| FILES.iter().flat_map(|(_, text)| read::<Vec<_>>(text).unwrap_or_default()).collect());
    let names = |patterns: &[Name], name| patterns.iter().any(|pattern| pattern.0.matches(name));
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
    /// The first rule that holds decides. If none does, and it has no state, the object is still on its way.
    pub fn judge(&self, object: &Value) -> Option<Health> {
        let lists = match self.conditions.as_slice() {
            [] => vec![&object["status"]["conditions"]],
            paths => paths.iter().flat_map(|path| path.select(object)).collect(),
        };
        let conditions: Vec<_> = lists.into_iter().flat_map(items).filter(|found| !is_stale(object, found)).collect();
        let mut rules = self.rules.iter().chain(self.like.0);
        let Some(rule) = rules.find(|rule| rule.tests.iter().all(|test| test.holds(object, &conditions))) else {
            if let Some(health) = self.state.as_ref().and_then(|state| state.judge(object)) {
                return Some(health);
            }
            let pending = conditions.iter().find(|found| found["type"] == "Ready" && condition_status(found) != "True");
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
    let [name, reason, message] = ["type", "reason", "message"].map(|key| text(&condition[key]));
    let status = condition_status(condition);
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
        for (name, text) in FILES.iter().chain(&[("generic", GENERIC)]) {
            assert!(!read::<Vec<Table>>(text).unwrap_or_else(|error| panic!("{name}: {error}")).is_empty());
        }
    }
}
