//! The three ways in which manifests arrive: a file, a tool's output and a value.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::intent::{is_meant_as_manifest, is_values_template};
use super::objects::{Place, collect};
use super::{Manifest, ManifestError, Mistake, Origin};
use crate::yaml::{self, Documents, MAX_DEPTH, YamlCause, YamlError};

/// A file that has this anywhere is left out.
pub const SKIP_COMMENT: &str = "+argocd:skip-file-rendering";

/// The objects of a directory source's YAML or JSON file; none where the file was never meant to declare any.
pub fn read_file(path: &str, bytes: &[u8]) -> Result<Vec<Manifest>, ManifestError> {
    let file: Arc<str> = path.into();
    let at = |line, mistake| ManifestError { origin: Origin { file: file.clone(), line: Some(line) }, mistake };
    let unreadable = |error: YamlError| at(error.line, Mistake::Yaml(error.cause));
    let text = match yaml::decode(bytes) {
        Ok(text) if text.contains(SKIP_COMMENT) => return Ok(Vec::new()),
        Ok(text) => text,
        Err(_) if String::from_utf8_lossy(bytes).contains(SKIP_COMMENT) => return Ok(Vec::new()),
        Err(error) => return Err(unreadable(error)),
    };
    if text.starts_with("version https://git-lfs.") {
        return Err(at(1, Mistake::LfsPointer));
    }
    // JSON is read as the YAML that it also is, which tells lines and repeated keys. But YAML would forgive too much.
    if path.to_lowercase().ends_with(".json") && !text.trim().is_empty() {
        serde_json::from_str::<IgnoredAny>(&text)
            .map_err(|error| at(yaml::line_number(error.line()), Mistake::Json(error.to_string())))?;
    }
    let mut found = Vec::new();
    let text = yaml::respelled(text);
    let (mut has_manifests, mut first_other) = (false, None);
    for document in Documents::new(&text) {
        if document.is_err() && !has_manifests && is_values_template(path, &text) {
            break;
        }
        let document = document.map_err(unreadable)?;
        if is_meant_as_manifest(path, &document.value) {
            has_manifests = true;
            let place = Place { file: &file, outline: Some(&document.outline), is_literal: true };
            collect(document.value, place, &mut found)?;
        } else if !is_empty(&document.value) {
            first_other.get_or_insert(document.line);
        }
    }
    match first_other {
        Some(line) if has_manifests => Err(at(line, Mistake::StrayDocument)),
        _ => Ok(found),
    }
}

/// The objects that Helm or Kustomize printed. Each comes from the template that Helm's `# Source:` comment names,
/// taken to be in the chart at `origin_file`, or else from `origin_file` itself.
pub fn read_rendered(origin_file: &str, bytes: &[u8]) -> Result<Vec<Manifest>, ManifestError> {
    let unreadable = |file: Arc<str>, YamlError { line, cause }| ManifestError {
        origin: Origin { file, line: None },
        mistake: Mistake::RenderedYaml { cause, line },
    };
    let text = yaml::decode(bytes).map(yaml::respelled).map_err(|error| unreadable(origin_file.into(), error))?;
    let templates = templates(origin_file, &text);
    let file_at = |line: u32| {
        let above = &templates[..templates.partition_point(|(start, _)| *start <= line)];
        above.last().map_or_else(|| origin_file.into(), |(_, file)| file.clone())
    };
    let mut found = Vec::new();
    for document in Documents::new(&text) {
        let document = document.map_err(|error| unreadable(file_at(error.line), error))?;
        if !is_empty(&document.value) {
            let place = Place { file: &file_at(document.line), outline: Some(&document.outline), is_literal: false };
            collect(document.value, place, &mut found)?;
        }
    }
    Ok(found)
}

/// The objects in what a program such as Jsonnet gave: one object, a List, or an array of those.
pub fn from_value(value: Value, origin: Origin) -> Result<Vec<Manifest>, ManifestError> {
    if is_deeper_than(&value, MAX_DEPTH) {
        return Err(ManifestError { origin, mistake: Mistake::Yaml(YamlCause::TooDeep) });
    }
    let place = Place { file: &origin.file, outline: None, is_literal: false };
    let mut found = Vec::new();
    let values = if let Value::Array(values) = value { values } else { vec![value] };
    // `if` without `else` leaves a null in Jsonnet.
    for value in values.into_iter().filter(|value| !value.is_null()) {
        collect(value, place, &mut found).map_err(|error| ManifestError { origin: origin.clone(), ..error })?;
    }
    Ok(found.into_iter().map(|manifest| Manifest { origin: origin.clone(), ..manifest }).collect())
}

/// The line of each `# Source: CHART/PATH` comment, and the file that it names.
fn templates(chart_directory: &str, text: &str) -> Vec<(u32, Arc<str>)> {
    let comments = (1..=u32::MAX).zip(text.lines()).filter_map(|(line, text)| {
        let (_chart_name, path) = text.strip_prefix("# Source: ")?.split_once('/')?;
        Some(match chart_directory.trim_end_matches('/') {
            "" | "." => (line, path.into()),
            directory => (line, format!("{directory}/{path}").into()),
        })
    });
    comments.collect()
}

fn is_empty(value: &Value) -> bool {
    value.as_object().is_some_and(|map| map.is_empty())
}

fn is_deeper_than(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(|item| is_deeper_than(item, levels - 1)),
        Value::Object(map) => levels == 0 || map.values().any(|item| is_deeper_than(item, levels - 1)),
        _ => false,
    }
}
