//! Tells a damaged manifest from a file that was never meant as one.

use serde_json::{Map, Value};

/// Top-level fields that hold the substance of common kinds.
const BODY_FIELDS: [&str; 10] =
    ["spec", "data", "stringData", "binaryData", "items", "rules", "subjects", "roleRef", "webhooks", "provisioner"];

/// Whether a document of the file at `path` was plainly meant to declare objects, however badly.
pub(super) fn is_meant_as_manifest(path: &str, document: &Value) -> bool {
    match document {
        Value::Object(map) => has_manifest_fields(map, is_values_file(path)),
        Value::Array(items) => items.iter().any(|item| item.is_object() && is_meant_as_manifest(path, item)),
        // What is left of a file that was cut short, or whose colons lack their spaces.
        Value::String(text) => {
            let text = text.to_lowercase();
            text.contains("apiversion")
                || text.contains("kind:")
                || (!text.is_empty() && ["apiversion", "kind", "metadata"].iter().any(|key| key.starts_with(&text)))
        }
        _ => false,
    }
}

/// Values files are often templates, and so no YAML. Any other file that can't be parsed might have been a manifest.
pub(super) fn is_values_template(path: &str, text: &str) -> bool {
    is_values_file(path) && text.contains("{{") && !text.to_lowercase().contains("apiversion")
}

fn is_values_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    name.split(['.', '-', '_']).any(|word| word == "values")
}

fn has_manifest_fields(map: &Map<String, Value>, is_values_file: bool) -> bool {
    let field = |name| map.get(name).or_else(|| map.get(misspelling(map, name)?));
    let (api_version, kind, metadata) = (field("apiVersion"), field("kind"), field("metadata"));
    if api_version.is_some() && (kind.is_some() || metadata.is_some()) {
        return true;
    }
    let is_named = metadata.is_some_and(|metadata| !metadata["name"].is_null() || !metadata["generateName"].is_null());
    if kind.is_some() && is_named {
        return true;
    }
    // Charts take values called `kind`, `metadata` or `spec`.
    if is_values_file {
        return false;
    }
    let has_body = BODY_FIELDS.iter().any(|name| map.contains_key(*name));
    // Chart.yaml and Grafana's provisioning files have an `apiVersion` too, but neither a group nor a body.
    let has_group = api_version.and_then(Value::as_str).is_some_and(|text| text.contains('/'));
    let has_header = api_version.is_some_and(|value| !value.is_number()) || kind.is_some_and(is_kind_name) || is_named;
    let mut items = map.get("items").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_object);
    has_group
        || (kind.is_some() && metadata.is_some())
        || (has_header && (has_body || map.len() == 1))
        || items.any(|item| item.contains_key("apiVersion") && item.contains_key("kind"))
}

fn is_kind_name(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.starts_with(char::is_uppercase))
}

/// A key of `map` that differs from `expected` only in case, in punctuation or by one slip of the finger.
pub(super) fn misspelling<'a>(map: &'a Map<String, Value>, expected: &str) -> Option<&'a str> {
    let letters = |text: &str| text.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect::<Vec<_>>();
    let wanted = letters(expected);
    let candidates = map.keys().filter(|key| *key != expected && key.len() < 64);
    candidates.map(String::as_str).find(|key| is_within_one_edit(&letters(key), &wanted))
}

fn is_within_one_edit(left: &[char], right: &[char]) -> bool {
    match (left, right) {
        ([a, left @ ..], [b, right @ ..]) if a == b => is_within_one_edit(left, right),
        ([left @ .., a], [right @ .., b]) if a == b => is_within_one_edit(left, right),
        ([a, b], [c, d]) => a == d && b == c,
        _ => left.len() <= 1 && right.len() <= 1,
    }
}
