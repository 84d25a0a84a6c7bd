//! Builds a call's request from the path, query and body of a REST request.

use jiff::Timestamp;
use serde_json::{Map, Value};

use super::Routed;
use super::schema::{Field, Kind, Shape, json_fields};
use crate::weight::{self, TooHeavy};

#[derive(Debug, thiserror::Error)]
pub enum BindError {
    #[error("the body is no JSON: {0}")]
    NoJson(#[from] serde_json::Error),
    #[error("the body must be a JSON object")]
    NoObject,
    #[error("the parameter {0} must be {1}")]
    Mismatch(&'static str, &'static str),
    #[error("{0} cannot be given in a query")]
    NotInQuery(String),
    #[error(transparent)]
    TooHeavy(#[from] TooHeavy),
}

/// The path counts over the body, and the body over the query.
pub fn rest_request(routed: &Routed, query: &str, body: &[u8]) -> Result<Value, BindError> {
    let (call, mut request) = (routed.call, Map::new());
    if call.body != Some("*") {
        for (key, text) in url::form_urlencoded::parse(query.as_bytes()) {
            if !set(call.request, &mut request, &key, &text)? {
                // Windlass's own parameters, such as those that page a list, have no field.
                request.entry(key).or_insert_with(|| text.into());
            }
        }
    }
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii();
    if let Some(target) = call.body.filter(|_| !body.is_empty()) {
        weight::check_json(body)?;
        match (target, serde_json::from_slice(body)?) {
            ("*", Value::Object(whole)) => request = whole,
            ("*", Value::Null) => {}
            ("*", _) => return Err(BindError::NoObject),
            (field, value) => drop(request.insert(field.to_owned(), value)),
        }
        drop_nulls(call.request, &mut request);
    }
    for (key, text) in &routed.parameters {
        set(call.request, &mut request, key, text)?;
    }
    Ok(request.into())
}

/// Clients written in Go send `null` for what is unset. Within free-form values, such as Helm's, it has a meaning.
fn drop_nulls(message: &str, object: &mut Map<String, Value>) {
    object.retain(|_, value| !value.is_null());
    for field in json_fields(message) {
        let (Kind::Message(inner), Some(value)) = (field.kind, object.get_mut(field.name)) else { continue };
        let children = match value {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(entries) if field.shape == Shape::Map => entries.values_mut().collect(),
            single => vec![single],
        };
        children.into_iter().filter_map(Value::as_object_mut).for_each(|child| drop_nulls(inner, child));
    }
}

/// Returns whether the message has a field of this dotted name.
fn set(message: &str, object: &mut Map<String, Value>, key: &str, text: &str) -> Result<bool, BindError> {
    let (name, rest) = key.split_once('.').unwrap_or((key, ""));
    let Some(field) = json_fields(message).into_iter().find(|field| field.name == name) else { return Ok(false) };
    let mismatch = |wanted| BindError::Mismatch(field.name, wanted);
    let value = match (field.kind, rest) {
        (Kind::Message(inner), _) if !rest.is_empty() && field.shape != Shape::List => {
            let child = object.entry(name).or_insert_with(|| Map::new().into());
            return set(inner, child.as_object_mut().ok_or_else(|| mismatch("an object"))?, rest, text);
        }
        (Kind::Text | Kind::Bytes, "") => text.into(),
        _ if text.is_empty() => return Ok(true),
        (Kind::Bool, "") => windlass_core::settings::flag(text).ok_or_else(|| mismatch("true or false"))?.into(),
        (Kind::Integer, "") => text.parse::<i64>().map_err(|_| mismatch("a whole number"))?.into(),
        (Kind::Time, "") => text.parse::<Timestamp>().map_err(|_| mismatch("an RFC 3339 time"))?.to_string().into(),
        (Kind::Time, "seconds") => {
            let time = text.parse().ok().and_then(|seconds| Timestamp::from_second(seconds).ok());
            time.ok_or_else(|| mismatch("seconds since 1970"))?.to_string().into()
        }
        (Kind::Time, "nanos") => return Ok(true),
        _ => return Err(BindError::NotInQuery(key.to_owned())),
    };
    store(&field, object, value);
    Ok(true)
}

pub(super) fn store(field: &Field, object: &mut Map<String, Value>, value: Value) {
    match (field.shape, object.get_mut(field.name)) {
        (Shape::List, Some(Value::Array(items))) => items.push(value),
        (Shape::List, _) => drop(object.insert(field.name.to_owned(), vec![value].into())),
        _ => drop(object.insert(field.name.to_owned(), value)),
    }
}
