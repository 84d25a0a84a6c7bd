//! Checks that a document identifies its objects beyond doubt, and unpacks Lists.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::intent::misspelling;
use super::{Manifest, ManifestError, Mistake, Origin};
use crate::object::type_name;
use crate::object::{split_api_version, text};
use crate::yaml::{Outline, YamlCause, is_odd_space};

/// Where a value was written.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub file: &'a Arc<str>,
    pub outline: Option<&'a Outline>,
    /// Whether the file holds the text literally. If not, a tool made it: its lines mean nothing to the user, and
    /// oddities that do no harm are let through, since they may be in a chart that the user can't change.
    pub is_literal: bool,
}

impl Place<'_> {
    fn origin(self, line: Option<u32>) -> Origin {
        Origin { file: self.file.clone(), line: line.filter(|_| self.is_literal) }
    }

    pub fn error(self, path: &[&str], mistake: Mistake) -> ManifestError {
        ManifestError { origin: self.origin(self.outline.map(|outline| outline.line_of(path))), mistake }
    }

    /// The error for a field that `map`, at `parent`, lacks.
    fn missing(self, map: &Map<String, Value>, parent: &[&str], field: &'static str) -> ManifestError {
        let key = field.rsplit('.').next().unwrap_or(field);
        match misspelling(map, key).filter(|_| !map.contains_key(key)) {
            Some(found) => {
                self.error(&[parent, &[found]].concat(), Mistake::Misspelt { expected: field, found: found.into() })
            }
            None => self.error(&[parent, &[key]].concat(), Mistake::Missing(field)),
        }
    }
}

/// Adds the object, or the items of the List, to `found`.
pub(super) fn collect(value: Value, place: Place<'_>, found: &mut Vec<Manifest>) -> Result<(), ManifestError> {
    let mut object = match value {
        Value::Object(object) => object,
        Value::Array(_) => return Err(place.error(&[], Mistake::BareList)),
        other => return Err(place.error(&[], Mistake::NotAnObject(type_name(&other)))),
    };
    if let Some(key) = object.keys().find(|key| key.starts_with(is_odd_space)) {
        return Err(place.error(&[key], Mistake::Yaml(YamlCause::OddSpace)));
    }
    check_repeats(&object, place)?;
    if ["apiVersion", "kind"].iter().filter_map(|field| object.get(*field)).any(crate::sops::is_ciphertext) {
        return Err(place.error(&[], Mistake::Encrypted));
    }
    let kind = required_text(&object, "kind", place)?;
    let is_named = object.get("metadata").is_some_and(|metadata| !text(&metadata["name"]).is_empty());
    if kind == "List" || (kind.ends_with("List") && (object.contains_key("items") || !is_named)) {
        return collect_items(object, place, found);
    }
    let api_version = required_text(&object, "apiVersion", place)?;
    let (_, version) = split_api_version(api_version);
    if version.is_empty() || version.contains(['/', '.']) || api_version.contains(char::is_whitespace) {
        return Err(place.error(&["apiVersion"], Mistake::MalformedApiVersion));
    }
    check_identity(&object, place)?;
    for (field, what) in [("metadata.labels", "label"), ("metadata.annotations", "annotation")] {
        check_texts(&mut object, field, what, place)?;
    }
    found.push(Manifest::new(&object.into(), place.origin(place.outline.map(|outline| outline.line))));
    Ok(())
}

fn collect_items(
    mut list: Map<String, Value>,
    place: Place<'_>,
    found: &mut Vec<Manifest>,
) -> Result<(), ManifestError> {
    let items = match list.remove("items") {
        Some(Value::Array(items)) => items,
        Some(Value::Null) => Vec::new(),
        Some(other) => return Err(place.error(&["items"], wrong_type("items", "a list", &other))),
        None if place.is_literal || misspelling(&list, "items").is_some() => {
            return Err(place.missing(&list, &[], "items"));
        }
        None => Vec::new(),
    };
    let item_kind = list.get("kind").map(text).and_then(|kind| kind.strip_suffix("List")).unwrap_or_default();
    let written = place.outline.and_then(|outline| outline.child("items"));
    for (index, mut item) in items.into_iter().enumerate() {
        // The API server leaves the type out of the items of a ConfigMapList, and kubectl puts it back.
        if item.is_object() && !item_kind.is_empty() && item["kind"].is_null() && item["apiVersion"].is_null() {
            item["kind"] = item_kind.into();
            item["apiVersion"] = list.get("apiVersion").cloned().unwrap_or_default();
        }
        let outline = written.and_then(|items| items.children.get(index)).or(place.outline);
        collect(item, Place { outline, ..place }, found)?;
    }
    Ok(())
}

/// The last of a repeated key wins, unless that loses an object.
fn check_repeats(object: &Map<String, Value>, place: Place<'_>) -> Result<(), ManifestError> {
    let Some(outline) = place.outline else { return Ok(()) };
    let repeats = outline.children.iter().filter_map(|child| Some((child, child.replaced.as_deref()?)));
    let is_repeated = |key| outline.child(key).is_some_and(|child| child.replaced.is_some());
    let starts_again = is_repeated("kind") && is_repeated("metadata");
    for (child, earlier) in repeats {
        let Some(last) = object.get(&child.key) else { continue };
        let differs = |key| !earlier[key].is_null() && earlier[key] != last[key];
        let key = match child.key.as_str() {
            "apiVersion" if starts_again => "apiVersion",
            "kind" if starts_again || earlier != last => "kind",
            "metadata" if starts_again || differs("name") || differs("namespace") => "metadata",
            "items" if earlier.is_array() => "items",
            _ => continue,
        };
        return Err(ManifestError { origin: place.origin(Some(child.line)), mistake: Mistake::Repeated(key) });
    }
    let Some(metadata) = outline.child("metadata").filter(|_| place.is_literal) else { return Ok(()) };
    for key in ["name", "namespace"] {
        let earlier = metadata.child(key).and_then(|child| child.replaced.as_deref());
        if earlier.is_some_and(|earlier| Some(earlier) != object.get("metadata").and_then(|last| last.get(key))) {
            return Err(place.error(&["metadata", key], Mistake::RepeatedIdentity(key)));
        }
    }
    Ok(())
}

fn required_text<'a>(
    object: &'a Map<String, Value>,
    field: &'static str,
    place: Place<'_>,
) -> Result<&'a str, ManifestError> {
    match object.get(field) {
        Some(Value::String(text)) if !text.is_empty() => Ok(text),
        None | Some(Value::Null | Value::String(_)) => Err(place.missing(object, &[], field)),
        Some(other) => Err(place.error(&[field], wrong_type(field, "text", other))),
    }
}

fn check_identity(object: &Map<String, Value>, place: Place<'_>) -> Result<(), ManifestError> {
    let outside = |key| Err(place.error(&[key], Mistake::OutsideMetadata(key)));
    let metadata = match object.get("metadata") {
        Some(Value::Object(metadata)) => metadata,
        Some(Value::Null) if object.contains_key("name") => return outside("name"),
        None | Some(Value::Null) => return Err(place.missing(object, &[], "metadata")),
        Some(other) => return Err(place.error(&["metadata"], wrong_type("metadata", "a map", other))),
    };
    for field in ["metadata.name", "metadata.generateName", "metadata.namespace"] {
        let key = field.trim_start_matches("metadata.");
        if let Some(other) = metadata.get(key).filter(|value| !value.is_string() && !value.is_null()) {
            return Err(place.error(&["metadata", key], wrong_type(field, "text, in quotes if need be", other)));
        }
    }
    if ["name", "generateName"].iter().all(|key| metadata.get(*key).map_or("", text).is_empty()) {
        return Err(place.missing(metadata, &["metadata"], "metadata.name"));
    }
    // Without its namespace the object would move to the Application's, and the live one would be pruned.
    if place.is_literal && !metadata.contains_key("namespace") {
        if misspelling(metadata, "namespace").is_some() {
            return Err(place.missing(metadata, &["metadata"], "metadata.namespace"));
        }
        if object.get("namespace").is_some_and(Value::is_string) {
            return outside("namespace");
        }
    }
    Ok(())
}

/// Labels and annotations must be text. A null is the empty text, as the API server stores it.
fn check_texts(
    object: &mut Map<String, Value>,
    field: &'static str,
    what: &'static str,
    place: Place<'_>,
) -> Result<(), ManifestError> {
    let name = field.trim_start_matches("metadata.");
    let entries = match object.get_mut("metadata").and_then(|metadata| metadata.get_mut(name)) {
        None | Some(Value::Null) => return Ok(()),
        Some(Value::Object(entries)) => entries,
        Some(other) => return Err(place.error(&["metadata", name], wrong_type(field, "a map", other))),
    };
    for (key, value) in entries {
        match value {
            Value::String(_) => {}
            Value::Null => *value = "".into(),
            _ => {
                let mistake = Mistake::NotText { what, key: key.chars().take(320).collect(), found: type_name(value) };
                return Err(place.error(&["metadata", name, key], mistake));
            }
        }
    }
    Ok(())
}

fn wrong_type(field: &'static str, expected: &'static str, found: &Value) -> Mistake {
    Mistake::WrongType { field, expected, found: type_name(found) }
}
