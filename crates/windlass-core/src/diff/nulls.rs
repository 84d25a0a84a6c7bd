//! `null` in a manifest says that the field is absent, except in a free-form field, where it is data.

use serde_json::{Value, json};

use super::schema::Type;

pub fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let present = fields.iter().filter(|(_, value)| !value.is_null());
            Value::Object(present.map(|(name, value)| (name.clone(), without_nulls(value))).collect())
        }
        Value::Array(values) => values.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

/// The declaration without the nulls that only say "absent".
pub fn sendable(kind: Type<'_>, value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(name, inner)| !inner.is_null() || kind.holds_null(name));
            Value::Object(kept.map(|(name, inner)| (name.clone(), sendable(kind.field(name), inner))).collect())
        }
        Value::Array(values) => values.iter().map(|item| sendable(kind.item(), item)).collect(),
        other => other.clone(),
    }
}

/// Whether getting from one value to the other takes a null, which a merge patch would read as a removal.
pub fn sets_null(kind: Type<'_>, from: &Value, to: &Value) -> bool {
    match to {
        _ if from == to => false,
        Value::Object(fields) => fields.iter().any(|(name, inner)| match inner {
            Value::Null => kind.holds_null(name) && from.get(name) != Some(inner),
            _ => sets_null(kind.field(name), &from[name], inner),
        }),
        Value::Array(values) => values.iter().any(|item| sets_null(kind.item(), &Value::Null, item)),
        _ => false,
    }
}

/// Adds the steps of a JSON patch from one object to another. Lists are sent whole.
pub fn json_patch(pointer: &str, from: &Value, to: &Value, steps: &mut Vec<Value>) {
    let (Value::Object(from), Value::Object(to)) = (from, to) else {
        return steps.push(json!({"op": "add", "path": pointer, "value": to}));
    };
    let below = |name: &str| format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"));
    let gone = from.keys().filter(|name| !to.contains_key(*name));
    steps.extend(gone.map(|name| json!({"op": "remove", "path": below(name)})));
    for (name, value) in to.iter().filter(|(name, value)| from.get(*name) != Some(value)) {
        json_patch(&below(name), from.get(name).unwrap_or(&Value::Null), value, steps);
    }
}
