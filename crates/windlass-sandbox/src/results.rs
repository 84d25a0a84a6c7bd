//! Reads what Lua scripts return, in the shapes that Argo CD defines.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use windlass_api::{Health, HealthCode};
use windlass_core::object::{items, text};

use crate::SandboxError;

/// Messages are stored in an Application's status, once for each object.
const MAX_MESSAGE_BYTES: usize = 2048;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Action {
    pub name: String,
    pub disabled: bool,
    pub display_name: String,
    pub icon_class: String,
    /// The names of the parameters that it takes.
    pub params: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ActionOperation {
    Create,
    /// `resource` is the whole object as it should be afterwards.
    Patch,
}

/// The resource may be a Secret, so this has no `Debug`.
#[derive(Clone, PartialEq, Serialize)]
pub struct ActionEffect {
    pub operation: ActionOperation,
    pub resource: Value,
}

pub(crate) fn shortened(message: &str) -> String {
    match message.split_at(message.floor_char_boundary(MAX_MESSAGE_BYTES)) {
        (whole, "") => whole.to_owned(),
        (head, _) => format!("{head}…"),
    }
}

fn unusable(expected: &str) -> SandboxError {
    SandboxError::Script(format!("the script must return {expected}"))
}

/// Argo CD reads these fields in any case, and scripts rely on it.
fn field<'a>(table: &'a Value, name: &str) -> &'a Value {
    let any_case = || table.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value);
    table.get(name).or_else(any_case).unwrap_or(&Value::Null)
}

/// An empty Lua table arrives as an empty array.
fn is_empty_table(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty)
}

pub(crate) fn health(result: Value) -> Result<Option<Health>, SandboxError> {
    if result.is_null() || is_empty_table(&result) {
        return Ok(None);
    }
    if !result.is_object() {
        return Err(unusable("a table with `status` and `message`"));
    }
    let message = match field(&result, "message") {
        Value::Number(number) => number.to_string(),
        other => shortened(text(other)),
    };
    Ok(Some(match HealthCode::named(text(field(&result, "status"))) {
        Some(code) => Health::new(code, message),
        None => Health::new(
            HealthCode::Unknown,
            "The script's `status` is none of Healthy, Progressing, Suspended, Degraded, Missing and Unknown",
        ),
    }))
}

pub(crate) fn actions(result: Value) -> Result<Vec<Action>, SandboxError> {
    if is_empty_table(&result) {
        return Ok(Vec::new());
    }
    let Value::Object(table) = result else { return Err(unusable("a table of actions by name")) };
    let action = |(name, details): (String, Value)| Action {
        name: field(&details, "name").as_str().map_or(name, str::to_owned),
        disabled: *field(&details, "disabled") == true,
        display_name: text(field(&details, "displayName")).into(),
        icon_class: text(field(&details, "iconClass")).into(),
        params: items(field(&details, "params")).iter().map(|param| text(field(param, "name")).into()).collect(),
    };
    Ok(table.into_iter().map(action).collect())
}

pub(crate) fn effects(result: Value, original: &Value) -> Result<Vec<ActionEffect>, SandboxError> {
    let effect = |operation, mut resource: Value| {
        if text(&resource["kind"]).is_empty() {
            return Err(unusable("objects that have a `kind`"));
        }
        if operation == ActionOperation::Patch {
            restore_types(&mut resource, original);
        }
        Ok(ActionEffect { operation, resource })
    };
    let Value::Array(entries) = result else {
        return Ok(vec![effect(ActionOperation::Patch, result)?]);
    };
    let listed = entries.iter().map(|entry| {
        let operation = ActionOperation::deserialize(field(entry, "operation"))
            .map_err(|_| unusable("entries whose `operation` is \"create\" or \"patch\""))?;
        effect(operation, field(entry, "resource").clone())
    });
    listed.collect()
}

/// Lua has one empty table and one type of number. Neither may show as a change that the script did not make.
fn restore_types(new: &mut Value, old: &Value) {
    match (&mut *new, old) {
        (Value::Array(items), Value::Object(_)) if items.is_empty() => *new = Map::new().into(),
        (Value::Array(items), Value::Array(old)) => {
            items.iter_mut().zip(old).for_each(|(new, old)| restore_types(new, old));
        }
        (Value::Object(map), Value::Object(_)) => map.iter_mut().for_each(|(key, new)| restore_types(new, &old[key])),
        (Value::Number(number), Value::Number(old)) if number.as_f64() == old.as_f64() => *number = old.clone(),
        _ => {}
    }
}
