//! `metadata.managedFields`: who wrote which field.

use serde_json::{Map, Value};

use super::path::{FieldPath, Step, item_steps};
use super::schema::Type;
use crate::object::{items, text};

/// The entries about the object itself. Those about its status never concern a declaration.
pub fn entries(live: &Value) -> impl Iterator<Item = &Value> {
    items(&live["metadata"]["managedFields"]).iter().filter(|entry| entry["subresource"] != "status")
}

pub fn is_entry_of(entry: &Value, manager: &str, operation: &str) -> bool {
    is_by(entry, manager) && entry["operation"] == operation && entry["subresource"].is_null()
}

pub fn is_by(entry: &Value, manager: &str) -> bool {
    crate::manager::is_named(text(&entry["manager"]), manager)
}

/// All the fields that the given entries own, as one field set.
pub fn union<'a>(entries: impl Iterator<Item = &'a Value>) -> Value {
    fn add(into: &mut Value, fields: &Value) {
        for (name, inner) in fields.as_object().into_iter().flatten() {
            if let Some(into) = into.as_object_mut() {
                add(into.entry(name).or_insert_with(|| Map::new().into()), inner);
            }
        }
    }
    let mut all = Value::Object(Map::new());
    entries.for_each(|entry| add(&mut all, &entry["fieldsV1"]));
    all
}

/// The part of a field set that lies under one step.
fn child<'a>(fields: &'a Value, step: &Step) -> Option<&'a Value> {
    match step {
        Step::Field(name) => fields.get(format!("f:{name}")),
        Step::Index(_) => None,
        Step::Item { key, .. } => {
            let label = match key.as_slice() {
                [(name, value)] if name.is_empty() => format!("v:{value}"),
                _ => format!("k:{}", Value::Object(key.iter().cloned().collect())),
            };
            fields.get(label)
        }
    }
}

fn is_leaf(fields: &Value) -> bool {
    fields.as_object().is_some_and(Map::is_empty)
}

fn children<'v>(kind: Type<'_>, value: &'v Value) -> Vec<(Step, &'v Value)> {
    match value {
        Value::Object(fields) => fields.iter().map(|(name, value)| (Step::Field(name.clone()), value)).collect(),
        Value::Array(values) => item_steps(kind, values).into_iter().zip(values).collect(),
        _ => Vec::new(),
    }
}

/// The part of `value` that is in the field set `ours`, less the leaves that are also in `theirs`.
pub fn extract(kind: Type<'_>, value: &Value, ours: &Value, theirs: Option<&Value>) -> Value {
    if is_leaf(ours) {
        return if theirs.is_some() { Value::Null } else { value.clone() };
    }
    let parts = children(kind, value).into_iter().filter_map(|(step, inner)| {
        let theirs = theirs.and_then(|theirs| child(theirs, &step));
        let mut part = extract(step.descend(kind), inner, child(ours, &step)?, theirs);
        if let (Step::Item { key, .. }, Some(fields)) = (&step, part.as_object_mut()) {
            fields.extend(key.iter().filter(|(_, value)| !value.is_null()).cloned());
        }
        (!part.is_null() || (inner.is_null() && theirs.is_none())).then_some((step, part))
    });
    if value.is_array() {
        return parts.map(|(_, part)| part).collect();
    }
    let named = parts.filter_map(|(step, part)| if let Step::Field(name) = step { Some((name, part)) } else { None });
    Value::Object(named.collect())
}

/// The paths of the leaves of `value` that are in the field set. Keys are left out: they only name their item.
pub fn leaves(kind: Type<'_>, value: &Value, fields: &Value, path: &mut Vec<Step>, found: &mut Vec<FieldPath>) {
    for (step, inner) in children(kind, value) {
        let Some(owned) = child(fields, &step) else { continue };
        let is_key = match (path.last(), &step) {
            (Some(Step::Item { key, .. }), Step::Field(name)) => key.iter().any(|(part, _)| part == name),
            _ => false,
        };
        let inner_kind = step.descend(kind);
        path.push(step);
        if !is_leaf(owned) {
            leaves(inner_kind, inner, owned, path, found);
        } else if !is_key {
            found.push(FieldPath(path.clone()));
        }
        path.pop();
    }
}

/// The manager that last wrote the field. Kubernetes keeps no record of who removed one.
pub fn last_writer<'a>(live: &'a Value, path: &FieldPath) -> Option<&'a str> {
    let owns = |entry: &&Value| {
        let mut fields = &entry["fieldsV1"];
        for step in &path.0 {
            match child(fields, step) {
                Some(inner) if is_leaf(inner) => return true,
                Some(inner) => fields = inner,
                None => return false,
            }
        }
        true
    };
    let owners = items(&live["metadata"]["managedFields"]).iter().filter(owns);
    owners.max_by_key(|entry| text(&entry["time"])).map(|entry| text(&entry["manager"]))
}
