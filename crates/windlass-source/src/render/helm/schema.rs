//! Helm follows the references in a chart's `values.schema.json`, to files of the host and across the network.

use serde_json::Value;

use crate::error::{Result, SourceError};
use crate::render::stage::Stage;
use crate::tree::archive;

pub(super) const SCHEMA_FILE: &str = "values.schema.json";
/// The meta-schemas that Helm has built in.
const DRAFTS: [&str; 6] =
    ["schema", "draft-04/schema", "draft-06/schema", "draft-07/schema", "draft/2019-09/schema", "draft/2020-12/schema"];

/// Describes a reference that leaves its schema, in any staged chart or packaged subchart. One to a file is an error.
pub(super) async fn find_outside_reference(stage: &Stage) -> Result<Option<String>> {
    // Helm cleans the names in an archive in ways of its own, so whatever could come out as such a file is looked at.
    let matters = |path: &str| path.contains(SCHEMA_FILE) || (path.contains("charts") && path.contains(".tgz"));
    let (mut files, mut found) = (Vec::new(), None);
    for (path, file) in stage.files() {
        if path.ends_with(SCHEMA_FILE) || (path.contains("/charts/") && path.ends_with(".tgz")) {
            files.push((path.split_once('/').map_or(path, |(_, rest)| rest).to_owned(), file.read().await?));
        }
    }
    archive::visit_nested(files, matters, |path, contents| {
        if !path.contains(SCHEMA_FILE) || contents.is_empty() {
            return Ok(());
        }
        let text = contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(contents);
        let schema = serde_json::from_slice(text).map_err(|error| SourceError::file(path, error))?;
        for reference in outside_references(&schema) {
            if reference.to_lowercase().starts_with("file:") || reference.starts_with('/') {
                return Err(SourceError::file(path, SourceError::Outside(reference.to_owned())));
            }
            found = Some(format!("{path} refers to {reference}"));
        }
        Ok(())
    })?;
    Ok(found)
}

pub(super) fn outside_references(schema: &Value) -> Vec<&str> {
    let is_built_in = |url: &str| {
        let rest = url.trim_end_matches('#').split_once("://json-schema.org/");
        rest.is_some_and(|(scheme, draft)| matches!(scheme, "http" | "https") && DRAFTS.contains(&draft))
    };
    let (mut references, mut pending) = (Vec::new(), vec![schema]);
    while let Some(value) = pending.pop() {
        pending.extend(
            value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|map| map.values())),
        );
        let urls =
            ["$ref", "$dynamicRef", "$recursiveRef", "$schema"].into_iter().filter_map(|key| value.get(key)?.as_str());
        references.extend(urls.filter(|url| !url.is_empty() && !url.starts_with('#') && !is_built_in(url)));
    }
    references
}
