//! Matrix, merge and selectors: making new lists of parameters out of others.

use std::collections::HashMap;

use serde_json::Value;
use windlass_api::{GeneratorSelector, StringMap};

use super::parameters::flatten;
use super::{Error, Parameters};

/// Lays `over` on `base`. Objects are merged field by field; anything else is replaced.
pub fn overlay(base: &mut Parameters, over: &Parameters) {
    for (name, value) in over {
        match (base.get_mut(name), value) {
            (Some(Value::Object(base)), Value::Object(over)) => overlay(base, over),
            _ => drop(base.insert(name.clone(), value.clone())),
        }
    }
}

/// One cell of a matrix. Where both give a parameter, the first wins in a Go template; in a plain one they must agree.
pub fn matrix_cell(first: &Parameters, mut second: Parameters, is_go: bool) -> Result<Parameters, Error> {
    let differing = |(key, value): (&String, &Value)| {
        let other = second.get(key).filter(|other| *other != value)?;
        let text = |value| crate::object::text(value).to_owned();
        Some(Error::MatrixConflict { key: key.clone(), first: text(value), second: text(other) })
    };
    if !is_go && let Some(conflict) = first.iter().find_map(differing) {
        return Err(conflict);
    }
    overlay(&mut second, first);
    Ok(second)
}

/// The first list, with each element overridden by those of the later lists that have the same values for `keys`.
pub fn merge(keys: &[String], lists: Vec<Vec<Parameters>>) -> Result<Vec<Parameters>, Error> {
    if keys.is_empty() {
        return Err(Error::NoMergeKeys);
    }
    let mut lists = (1..).zip(lists);
    let mut merged = lists.next().map(|(_, first)| first).unwrap_or_default();
    let places = index(keys, &merged, 1)?;
    for (generator, overrides) in lists {
        for (key, from) in index(keys, &overrides, generator)? {
            if let Some(&to) = places.get(&key) {
                overlay(&mut merged[to], &overrides[from]);
            }
        }
    }
    Ok(merged)
}

fn index(keys: &[String], list: &[Parameters], generator: usize) -> Result<HashMap<String, usize>, Error> {
    let mut places = HashMap::new();
    for (place, parameters) in list.iter().enumerate() {
        let values = keys.iter().map(|key| (key.clone(), look_up(parameters, key).cloned().unwrap_or_default()));
        let key = Value::Object(values.collect()).to_string();
        if places.insert(key.clone(), place).is_some() {
            return Err(Error::DuplicateMergeKey { generator, key });
        }
    }
    Ok(places)
}

/// The parameter of this name, else the nested one that the dots in the name lead to.
fn look_up<'a>(parameters: &'a Parameters, name: &str) -> Option<&'a Value> {
    parameters.get(name).or_else(|| {
        let (first, rest) = name.split_once('.')?;
        look_up(parameters.get(first)?.as_object()?, rest)
    })
}

/// A label selector whose expressions are known to make sense. Unlike a label, a value may be any text.
pub struct Selector<'a>(&'a GeneratorSelector);

impl<'a> Selector<'a> {
    pub fn new(selector: &'a GeneratorSelector) -> Result<Self, Error> {
        for expression in &selector.match_expressions {
            let reason = match (expression.operator.as_str(), expression.values.is_empty()) {
                ("In" | "NotIn", false) | ("Exists" | "DoesNotExist", true) => continue,
                (operator @ ("In" | "NotIn"), true) => format!("needs values for {operator}"),
                (operator @ ("Exists" | "DoesNotExist"), false) => format!("can't have values with {operator}"),
                (other, _) => format!("has the operator {other:?}: use In, NotIn, Exists or DoesNotExist"),
            };
            return Err(Error::Expression { key: expression.key.clone(), reason });
        }
        Ok(Self(selector))
    }

    pub fn is_empty(&self) -> bool {
        self.0.match_labels.is_empty() && self.0.match_expressions.is_empty()
    }

    pub fn matches(&self, labels: &StringMap) -> bool {
        self.0.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.0.match_expressions.iter().all(|expression| {
                let value = labels.get(&expression.key);
                let listed = value.is_some_and(|value| expression.values.contains(value));
                match expression.operator.as_str() {
                    "In" => listed,
                    "NotIn" => !listed,
                    "Exists" => value.is_some(),
                    _ => value.is_none(),
                }
            })
    }

    pub fn matches_parameters(&self, parameters: &Parameters) -> bool {
        self.is_empty() || self.matches(&flatten(parameters))
    }
}
