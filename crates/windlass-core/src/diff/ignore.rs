//! `ignoreDifferences`: fields that are hidden from the comparison and, on request, left alone by a sync.

use serde::Deserialize;
use serde_json::Value;
use windlass_api::IgnoreDifferences;

use super::managed_fields;
use super::path::{FieldPath, Step, item_steps};
use super::schema::Type;
use crate::glob;
use crate::object::{ObjectKey, items, text};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct IgnoreRules {
    pub json_pointers: Vec<String>,
    pub jq_path_expressions: Vec<String>,
    pub managed_fields_managers: Vec<String>,
}

/// A path as jq gives it: field names and list positions.
pub type JqPath = Vec<Value>;

impl IgnoreRules {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn add(&mut self, other: &Self) {
        self.json_pointers.extend_from_slice(&other.json_pointers);
        self.jq_path_expressions.extend_from_slice(&other.jq_path_expressions);
        self.managed_fields_managers.extend_from_slice(&other.managed_fields_managers);
    }

    /// Adds those of an Application's rules that name this object.
    pub fn add_matching(&mut self, rules: &[IgnoreDifferences], key: &ObjectKey) {
        let names_object = |rule: &&IgnoreDifferences| {
            glob::matches(&rule.group, &key.group)
                && glob::matches(&rule.kind, &key.kind)
                && (rule.name.is_empty() || rule.name == key.name)
                && (rule.namespace.is_empty() || rule.namespace == key.namespace)
        };
        for rule in rules.iter().filter(names_object) {
            self.json_pointers.extend_from_slice(&rule.json_pointers);
            self.jq_path_expressions.extend_from_slice(&rule.jq_path_expressions);
            self.managed_fields_managers.extend_from_slice(&rule.managed_fields_managers);
        }
    }

    /// The ignored fields of `object`. `jq_paths` is what the jq expressions selected in it, and `live` tells who owns what.
    pub fn locate(&self, root: Type<'_>, object: &Value, jq_paths: &[JqPath], live: &Value) -> Vec<FieldPath> {
        let from_pointer = |pointer: &String| -> JqPath {
            pointer.split('/').skip(1).map(|token| token.replace("~1", "/").replace("~0", "~").into()).collect()
        };
        let pointers: Vec<JqPath> = self.json_pointers.iter().map(from_pointer).collect();
        let mut found: Vec<FieldPath> =
            pointers.iter().chain(jq_paths).filter_map(|path| resolve(root, object, path)).collect();
        if !self.managed_fields_managers.is_empty() {
            let is_trusted =
                |entry: &&Value| self.managed_fields_managers.iter().any(|name| managed_fields::is_by(entry, name));
            let fields = managed_fields::union(items(&live["metadata"]["managedFields"]).iter().filter(is_trusted));
            managed_fields::leaves(root, object, &fields, &mut Vec::new(), &mut found);
        }
        found
    }
}

fn resolve(mut kind: Type<'_>, mut value: &Value, path: &[Value]) -> Option<FieldPath> {
    let mut steps = Vec::new();
    for part in path {
        let step;
        (step, value) = match value {
            Value::Array(values) => {
                let index =
                    part.as_u64().map_or_else(|| text(part).parse().ok(), |index| usize::try_from(index).ok())?;
                (item_steps(kind, values).into_iter().nth(index)?, values.get(index)?)
            }
            _ => (Step::Field(part.as_str()?.to_owned()), value.get(text(part))?),
        };
        kind = step.descend(kind);
        steps.push(step);
    }
    (!steps.is_empty()).then_some(FieldPath(steps))
}

/// `value` without the fields at `paths`. A container that only they filled goes too.
pub fn without(kind: Type<'_>, value: &Value, paths: &[FieldPath]) -> Value {
    strip(kind, value, &paths.iter().map(|path| path.0.as_slice()).collect::<Vec<_>>()).unwrap_or_default()
}

fn strip(kind: Type<'_>, value: &Value, paths: &[&[Step]]) -> Option<Value> {
    if paths.is_empty() {
        return Some(value.clone());
    }
    if paths.iter().any(|path| path.is_empty()) {
        return None;
    }
    let strip_child = |step: &Step, inner: &Value| {
        let below: Vec<&[Step]> =
            paths.iter().filter_map(|path| path.strip_prefix(std::slice::from_ref(step))).collect();
        strip(step.descend(kind), inner, &below)
    };
    match value {
        Value::Object(fields) => {
            let keep = |(name, inner): (&String, &Value)| {
                Some((name.clone(), strip_child(&Step::Field(name.clone()), inner)?))
            };
            Some(fields.iter().filter_map(keep).collect())
                .filter(|rest: &serde_json::Map<_, _>| !rest.is_empty())
                .map(Value::Object)
        }
        Value::Array(values) => {
            let steps = item_steps(kind, values);
            let rest: Vec<Value> =
                steps.iter().zip(values).filter_map(|(step, inner)| strip_child(step, inner)).collect();
            (!rest.is_empty()).then_some(Value::Array(rest))
        }
        other => Some(other.clone()),
    }
}

/// `desired` with each ignored field as it is in `live`, so that writing it changes none of them.
pub fn respect(
    root: Type<'_>,
    desired: &Value,
    in_desired: &[FieldPath],
    live: &Value,
    in_live: &[FieldPath],
) -> Value {
    let absent: Vec<FieldPath> = in_desired.iter().filter(|path| path.find(root, live).is_none()).cloned().collect();
    let mut respected = without(root, desired, &absent);
    for path in in_desired.iter().chain(in_live) {
        if path.find(root, live).is_some() {
            copy(root, &path.0, live, &mut respected);
        }
    }
    respected
}

fn copy(kind: Type<'_>, path: &[Step], from: &Value, into: &mut Value) {
    let Some((step, rest)) = path.split_first() else {
        *into = from.clone();
        return;
    };
    let Some(source) = step.get(kind, from) else { return };
    if let Some(target) = step.get_mut(kind, into) {
        return copy(step.descend(kind), rest, source, target);
    }
    match (step, into) {
        (Step::Field(name), Value::Object(fields)) => {
            let empty = if source.is_array() { Value::Array(Vec::new()) } else { serde_json::Map::new().into() };
            let mut target = empty.clone();
            copy(step.descend(kind), rest, source, &mut target);
            if rest.is_empty() || target != empty {
                fields.insert(name.clone(), target);
            }
        }
        // An item that is not declared is kept only if the whole of it is ignored.
        (_, Value::Array(values)) if rest.is_empty() => {
            let position = step.position(kind, items(from)).unwrap_or(values.len());
            values.insert(position.min(values.len()), source.clone());
        }
        _ => {}
    }
}
