//! Reads and writes Kustomize's own documents, so that Kustomize sees in them exactly what was seen here.

use std::fmt::Write;

use serde_json::{Map, Value};
use windlass_api::any_case::is_named;

use crate::error::{Result, SourceError};
use crate::tree::File;

pub(super) type Fields = Map<String, Value>;

/// The fields of `value`, which Kustomize takes in any letter case, under the spellings in `known`. Any other might
/// name a file, so it is refused.
pub(super) fn known_fields(file: &str, value: Value, known: &[&str]) -> Result<Fields> {
    let fields = match value {
        Value::Object(fields) => fields,
        Value::Null => Fields::new(),
        _ => {
            return Err(SourceError::file(
                file,
                format!("a map with fields such as '{}' is expected", known.join("', '")),
            ));
        }
    };
    let respell = |(key, value): (String, Value)| match known.iter().find(|name| is_named(&key, name)) {
        Some(name) => Ok(((*name).to_owned(), value)),
        None => Err(SourceError::file(file, format!("the field '{key}' is unknown"))),
    };
    fields.into_iter().map(respell).collect()
}

/// Every string at `path` that is not empty. Lists on the way stand for each of their items.
pub(super) fn strings_at<'a>(fields: &'a mut Fields, path: &[&str]) -> Vec<&'a mut String> {
    fn collect<'a>(value: &'a mut Value, path: &[&str], found: &mut Vec<&'a mut String>) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| collect(item, path, found)),
            Value::Object(fields) => found.extend(strings_at(fields, path)),
            Value::String(text) if path.is_empty() && !text.is_empty() => found.push(text),
            _ => {}
        }
    }
    let mut found = Vec::new();
    if let Some((name, rest)) = path.split_first() {
        fields
            .iter_mut()
            .filter(|(key, _)| is_named(key, name))
            .for_each(|(_, value)| collect(value, rest, &mut found));
    }
    found
}

/// Writes JSON in printable ASCII, which every YAML parser reads in the same way.
pub(super) fn to_file(documents: impl IntoIterator<Item = Fields>) -> File {
    let mut text = String::new();
    for document in documents {
        text += "---\n";
        for character in Value::Object(document).to_string().chars() {
            match character {
                ' '..='~' => text.push(character),
                _ => drop(write!(text, "\\U{:08x}", u32::from(character))),
            }
        }
        text.push('\n');
    }
    File::from_text(text)
}
