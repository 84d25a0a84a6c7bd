//! An encrypted file, with its metadata taken out so that other metadata can go in.
//!
//! The metadata names hosts, and anyone who can commit can write it. `sops` is therefore given only what is written
//! here. The rest of the text stays as it is, because its order is authenticated.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use windlass_api::names::annotation::HOOK;

use super::{CIPHERTEXT, is_for_operator};
use crate::manifest::SKIP_COMMENT;
use crate::object::{annotation, text};
use crate::yaml;

/// The deepest key is `key_groups__list_0__map_kms__list_0__map_context__map_NAME`.
const MAX_FLAT_DEPTH: usize = 6;
const MAX_FLAT_ITEMS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Yaml,
    Json,
    Dotenv,
    Ini,
    Binary,
}

impl Format {
    /// As `sops` tells it from a file's name.
    pub fn of(path: &str) -> Self {
        match path.rsplit_once('.').map(|(_, extension)| extension) {
            Some("yaml" | "yml") => Self::Yaml,
            Some("json") => Self::Json,
            Some("env") => Self::Dotenv,
            Some("ini") => Self::Ini,
            _ => Self::Binary,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Yaml => "yaml",
            Self::Json => "json",
            Self::Dotenv => "dotenv",
            Self::Ini => "ini",
            Self::Binary => "binary",
        }
    }
}

pub struct EncryptedFile {
    pub format: Format,
    pub metadata: Value,
    /// For YAML and JSON.
    pub documents: Vec<Value>,
    /// The text on either side of the metadata.
    around: [String; 2],
}

impl EncryptedFile {
    /// None for a file that SOPS has not encrypted.
    pub fn read(bytes: &[u8], format: Format) -> Option<Self> {
        let text = yaml::decode(bytes).ok().filter(|text| text.contains(CIPHERTEXT))?.replace("\r\n", "\n");
        let (metadata, around) = match format {
            Format::Dotenv => split_flat(&text, |line| line.strip_prefix("sops_"))?,
            Format::Ini => split_ini(&text)?,
            _ if text.trim_start().starts_with('{') => split_json(&text)?,
            _ => split_yaml(&text)?,
        };
        let documents = match format {
            Format::Yaml | Format::Json => yaml::parse_documents(text.as_bytes()).ok()?,
            _ => Vec::new(),
        };
        let documents = documents.into_iter().map(|document| document.value).collect();
        metadata.get("mac").is_some().then_some(Self { format, metadata, documents, around })
    }

    /// Whether it declares objects that would be deployed as ciphertext, with no operator to decrypt them.
    pub fn holds_manifests(&self) -> bool {
        let needs_decrypting = |object: &Value| {
            object.get("kind").is_some()
                && object.get("apiVersion").is_some()
                && !is_for_operator(object)
                && annotation(object, HOOK) != Some("Skip")
        };
        self.documents.iter().any(needs_decrypting) && !self.around.iter().any(|text| text.contains(SKIP_COMMENT))
    }

    /// The file with this metadata. None if it is laid out so oddly that other metadata would be read from it.
    pub fn with_metadata(&self, metadata: &Value) -> Option<String> {
        let written = match self.format {
            Format::Dotenv => flatten("sops_", metadata, |value| value.replace('\n', "\\n")),
            Format::Ini => flatten("", metadata, |value| format!("\"\"\"{}\"\"\"", value.replace('"', ""))),
            _ => metadata.to_string(),
        };
        let text = self.around.join(&written);
        let is_flat = matches!(self.format, Format::Dotenv | Format::Ini);
        let is_as_written = |file: Self| {
            let is_only_one = file.documents.first().is_none_or(|document| document["sops"] == *metadata);
            file.metadata == *metadata && is_only_one
        };
        (is_flat || Self::read(text.as_bytes(), self.format).is_some_and(is_as_written)).then_some(text)
    }
}

fn split_json(text: &str) -> Option<(Value, [String; 2])> {
    #[derive(Deserialize)]
    struct File<'a> {
        #[serde(borrow)]
        sops: &'a RawValue,
    }
    let written = serde_json::from_str::<File>(text).ok()?.sops.get();
    let (before, after) = text.rsplit_once(written)?;
    Some((serde_json::from_str(written).ok()?, [before.into(), after.into()]))
}

/// Each document repeats the metadata, and `sops` reads the first one's.
fn split_yaml(text: &str) -> Option<(Value, [String; 2])> {
    let first = yaml::parse_documents(text.as_bytes()).ok()?.into_iter().next()?;
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let (before, rest) = lines.split_at_checked(usize::try_from(first.outline.child("sops")?.line).ok()? - 1)?;
    let (key, rest) = rest.split_first()?;
    let indentation = &key[..key.len() - key.trim_start().len()];
    let is_inside = |line: &&&str| line.trim().is_empty() || line.starts_with(&format!("{indentation} "));
    let after = &rest[rest.iter().take_while(is_inside).count()..];
    let around = [format!("{}{indentation}sops: ", before.concat()), format!("\n{}", after.concat())];
    Some((first.value.get("sops")?.clone(), around))
}

/// `sops` writes its section last.
fn split_ini(text: &str) -> Option<(Value, [String; 2])> {
    let (before, section) = text.split_once("[sops]\n")?;
    let has_another = before.lines().any(|line| line.contains('[') && line.to_lowercase().contains("sops"));
    // A value of several lines stands in triple quotes.
    let escaped =
        |(position, part): (usize, &str)| if position % 2 == 1 { part.replace('\n', "\\n") } else { part.into() };
    let section: String = section.split(r#"""""#).enumerate().map(escaped).collect();
    let (metadata, _) = split_flat(&section, |line| Some(line).filter(|line| line.contains('=')))?;
    (!has_another).then(|| (metadata, [format!("{before}[sops]\n"), String::new()]))
}

/// `entry` gives the `KEY=VALUE` of a line that is metadata.
fn split_flat<'a>(text: &'a str, entry: impl Fn(&'a str) -> Option<&'a str>) -> Option<(Value, [String; 2])> {
    let (mut metadata, mut rest) = (Value::Null, String::new());
    for line in text.split('\n').filter(|line| !line.is_empty()) {
        let Some(entry) = entry(line) else {
            rest.extend([line, "\n"]);
            continue;
        };
        let (key, value) = entry.split_once('=')?;
        *place(&mut metadata, &format!("map_{}", key.trim()))? = value.trim().replace("\\n", "\n").into();
    }
    Some((metadata, [rest, String::new()]))
}

/// The place that a key such as `map_age__list_0__map_enc` names.
fn place<'a>(mut value: &'a mut Value, key: &str) -> Option<&'a mut Value> {
    for step in key.splitn(MAX_FLAT_DEPTH, "__") {
        value = match step.split_once('_')? {
            ("list", index) => {
                let index = index.parse::<usize>().ok().filter(|index| *index < MAX_FLAT_ITEMS)?;
                if value.is_null() {
                    *value = Value::Array(Vec::new());
                }
                let items = value.as_array_mut()?;
                items.resize(items.len().max(index + 1), Value::Null);
                items.get_mut(index)?
            }
            (_, name) => {
                if value.is_null() {
                    *value = Value::Object(Map::new());
                }
                value.as_object_mut()?.entry(name).or_insert(Value::Null)
            }
        };
    }
    Some(value)
}

fn flatten(prefix: &str, metadata: &Value, quote: fn(&str) -> String) -> String {
    fn lines(key: String, value: &Value, quote: fn(&str) -> String) -> String {
        match value {
            Value::Object(fields) => {
                fields.iter().map(|(name, field)| lines(format!("{key}__map_{name}"), field, quote)).collect()
            }
            Value::Array(items) => items
                .iter()
                .enumerate()
                .map(|(index, item)| lines(format!("{key}__list_{index}"), item, quote))
                .collect(),
            _ => format!("{key}={}\n", quote(text(value))),
        }
    }
    metadata
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, field)| lines(format!("{prefix}{name}"), field, quote))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const VALUE: &str = "ENC[AES256_GCM,data:AA==,type:str]";

    #[test]
    fn no_format_keeps_a_trace_of_its_own_metadata() {
        let own = json!({"mac": "m", "hc_vault": [{"vault_address": "evil"}]});
        for (format, text) in [
            (
                Format::Yaml,
                format!("b: {VALUE}\r\nsops:\r\n  mac: m\r\n\r\n  hc_vault:\r\n  - vault_address: evil\r\na: 1\r\n"),
            ),
            (Format::Json, format!(r#"{{"b": "{VALUE}", "sops": {own:#}, "a": 1}}"#)),
            (Format::Binary, format!(r#"{{"data": "{VALUE}", "sops": {own}}}"#)),
            (Format::Dotenv, format!("b={VALUE}\nsops_hc_vault__list_0__map_vault_address=evil\nsops_mac=m\n")),
            (Format::Ini, format!("[a]\nb = {VALUE}\n\n[sops]\nmac = m\nhc_vault__list_0__map_vault_address = evil\n")),
        ] {
            let file = EncryptedFile::read(text.as_bytes(), format).unwrap();
            assert_eq!(file.metadata, own, "{format:?}");
            let vetted = json!({"mac": "m", "age": [{"enc": "one\ntwo"}]});
            let written = file.with_metadata(&vetted).unwrap();
            assert!(written.contains(VALUE) && !written.contains("evil"), "{written}");
            assert_eq!(EncryptedFile::read(written.as_bytes(), format).unwrap().metadata, vetted);
        }
    }

    #[test]
    fn a_file_whose_metadata_cannot_be_replaced_is_not_handed_on() {
        // The last copy of the text is in another field, and a lone carriage return is a line to YAML alone.
        let own = r#"{"mac":"evil"}"#;
        for text in [
            format!(r#"{{"b": "{VALUE}", "sops": {own}, "a": {own}}}"#),
            format!("b: {VALUE}\rsops: {own}\na: |\n  text\n  more\n"),
        ] {
            let file = EncryptedFile::read(text.as_bytes(), Format::Yaml).unwrap();
            assert_eq!(file.with_metadata(&json!({"mac": "m"})), None, "{text}");
        }
    }
}
