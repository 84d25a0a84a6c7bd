//! The tests that the tables in `kinds/` are written in. `docs/contributing/health-checks.md` describes them.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;

use crate::glob;
use crate::object::{items, text};

/// `.status.parents[].conditions`, where `[]` stands for every item or value, and `["a.b/c"]` is a key with dots.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Path(Vec<Step>);

#[derive(Debug)]
enum Step {
    Key(String),
    EveryItem,
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let mut steps = Vec::new();
        let mut rest = written.as_str();
        while !rest.is_empty() {
            let quoted = rest.strip_prefix("[\"").and_then(|rest| rest.split_once("\"]"));
            let plain = rest.strip_prefix('.').map(|rest| rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())));
            let (step, after) = match (rest.strip_prefix("[]"), quoted.or(plain)) {
                (Some(after), _) => (Step::EveryItem, after),
                (_, Some((key, after))) if !key.is_empty() => (Step::Key(key.into()), after),
                _ => return Err(format!("{written:?} is no path")),
            };
            steps.push(step);
            rest = after;
        }
        Ok(Self(steps))
    }
}

impl Path {
    /// The values at this path that are not null.
    pub fn select<'a>(&self, object: &'a Value) -> Vec<&'a Value> {
        let reached = self.0.iter().fold(vec![object], |values, step| match step {
            Step::Key(key) => values.into_iter().filter_map(|value| value.get(key)).collect(),
            Step::EveryItem => values.into_iter().flat_map(members).collect(),
        });
        reached.into_iter().filter(|value| !value.is_null()).collect()
    }

    pub fn text(&self, object: &Value) -> String {
        self.select(object).into_iter().map(as_text).collect::<Vec<_>>().join("; ")
    }

    /// The sum of the values. Absent is zero, as Kubernetes leaves zeros out.
    fn number(&self, object: &Value) -> i64 {
        self.select(object).into_iter().filter_map(whole).fold(0, i64::saturating_add)
    }
}

fn members(value: &Value) -> impl Iterator<Item = &Value> {
    items(value).iter().chain(value.as_object().into_iter().flat_map(|map| map.values()))
}

/// Whether this is a count such as `1/3`, which has not reached its total.
fn is_partial(value: &Value) -> bool {
    let counts = text(value).split_once('/').and_then(|(part, total)| part.parse().ok().zip(total.parse().ok()));
    counts.is_some_and(|(part, total): (u64, u64)| part < total)
}

fn as_text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

/// Argo Rollouts reports its generation as text.
fn whole(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

/// Whether `report`, a status or a condition, says that it is about an earlier generation of the object.
pub(super) fn is_stale(object: &Value, report: &Value) -> bool {
    let generations = whole(&report["observedGeneration"]).zip(whole(&object["metadata"]["generation"]));
    generations.is_some_and(|(observed, current)| observed < current)
}

/// Some operators write a boolean where the convention is a text.
pub(super) fn condition_status(condition: &Value) -> &str {
    match &condition["status"] {
        Value::Bool(true) => "True",
        Value::Bool(false) => "False",
        status => text(status),
    }
}

/// Alternatives, `A|B*`.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub(super) struct Patterns(Vec<String>);

impl From<String> for Patterns {
    fn from(written: String) -> Self {
        Self::new(&written)
    }
}

impl Patterns {
    fn new(written: &str) -> Self {
        Self(written.split('|').map(str::to_owned).collect())
    }

    fn matches(&self, text: &str) -> bool {
        self.0.iter().any(|pattern| glob::matches(pattern, text))
    }

    /// Whether any value at `path` matches.
    pub fn found(&self, path: &Path, object: &Value) -> bool {
        path.select(object).into_iter().any(|value| self.matches(&as_text(value)))
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) enum Test {
    Not(Box<Test>),
    Stale,
    Condition { types: Patterns, statuses: Patterns, reasons: Patterns, severities: Patterns },
    Present(Path),
    Partial(Path),
    Matches(Path, Patterns),
    Differs(Path, Path),
    Less(Path, Path),
}

impl TryFrom<String> for Test {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let path = |part: &str| Path::try_from(part.to_owned());
        if let Some(rest) = written.strip_prefix("not ") {
            return Ok(Self::Not(Box::new(rest.to_owned().try_into()?)));
        }
        Ok(match written.splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["stale"] => Self::Stale,
            [field] if field.starts_with('.') => Self::Present(path(field)?),
            ["partial", field] => Self::Partial(path(field)?),
            [field, "=", patterns] => Self::Matches(path(field)?, Patterns::new(patterns)),
            [left, "!=", right] => Self::Differs(path(left)?, path(right)?),
            [left, "<", right] => Self::Less(path(left)?, path(right)?),
            [condition] => {
                let (types, state) = condition.split_once('=').ok_or_else(|| format!("{written:?} is no test"))?;
                let mut parts = state.split('/');
                let [statuses, reasons, severities] = [(); 3].map(|()| Patterns::new(parts.next().unwrap_or("*")));
                Self::Condition { types: Patterns::new(types), statuses, reasons, severities }
            }
            _ => return Err(format!("{written:?} is no test")),
        })
    }
}

impl Test {
    pub fn holds(&self, object: &Value, conditions: &[&Value]) -> bool {
        match self {
            Self::Not(test) => !test.holds(object, conditions),
            Self::Stale => is_stale(object, &object["status"]),
            Self::Condition { .. } => self.condition(conditions).is_some(),
            Self::Present(path) => path.select(object).into_iter().any(|value| match value {
                Value::String(text) => !text.is_empty(),
                Value::Array(items) => !items.is_empty(),
                Value::Object(map) => !map.is_empty(),
                Value::Bool(flag) => *flag,
                other => *other != 0,
            }),
            Self::Matches(path, patterns) => patterns.found(path, object),
            Self::Partial(path) => path.select(object).into_iter().any(is_partial),
            Self::Differs(left, right) => left.select(object) != right.select(object),
            Self::Less(left, right) => left.number(object) < right.number(object),
        }
    }

    /// The first condition that this test finds.
    pub fn condition<'a>(&self, conditions: &[&'a Value]) -> Option<&'a Value> {
        let Self::Condition { types, statuses, reasons, severities } = self else { return None };
        conditions.iter().copied().find(|condition| {
            types.matches(text(&condition["type"]))
                && statuses.matches(condition_status(condition))
                && reasons.matches(text(&condition["reason"]))
                && severities.matches(text(&condition["severity"]))
        })
    }
}
