//! `plugin.yaml`: what a plugin is called, and which commands it runs.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use windlass_api::any_case;
use windlass_core::object::text;
use windlass_core::yaml;

use crate::protocol::{Announcement, Capabilities};

#[derive(Debug, thiserror::Error)]
#[error("{}: {reason}", .file.display())]
pub struct ConfigError {
    file: PathBuf,
    reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    /// `NAME`, or `NAME-VERSION`.
    #[serde(skip)]
    pub name: String,
    version: Value,
    pub(crate) init: Command,
    pub(crate) generate: Command,
    pub(crate) discover: Discover,
    pub(crate) parameters: Parameters,
    pub(crate) preserve_file_mode: bool,
    provide_git_creds: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Command {
    pub command: Vec<String>,
    pub args: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Discover {
    pub file_name: String,
    pub find: Find,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Find {
    pub glob: String,
    pub command: Vec<String>,
    pub args: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Parameters {
    #[serde(rename = "static")]
    pub fixed: Vec<Announcement>,
    pub dynamic: Command,
}

impl Config {
    /// Also returns the keys that mean nothing.
    pub fn read(directory: &Path) -> Result<(Self, Vec<String>), ConfigError> {
        let file = directory.join("plugin.yaml");
        let bytes = std::fs::read(&file).map_err(|error| format!("{error}; mount it there, or set --config-dir-path"));
        bytes.and_then(|bytes| Self::parse(&bytes)).map_err(|reason| ConfigError { file, reason })
    }

    fn parse(bytes: &[u8]) -> Result<(Self, Vec<String>), String> {
        let document = yaml::decode(bytes).and_then(|text| yaml::parse(&text)).map_err(|error| error.to_string())?;
        if document["kind"] != "ConfigManagementPlugin" {
            return Err("its kind must be ConfigManagementPlugin".into());
        }
        let decoded = any_case::from_yaml::<Self>(&document["spec"]).map_err(|error| format!("in spec: {error}"))?;
        let mut config = decoded.value;
        let name = text(&document["metadata"]["name"]);
        config.name = match &config.version {
            Value::String(version) if !version.is_empty() => format!("{name}-{version}"),
            Value::Number(version) => format!("{name}-{}", version.as_f64().unwrap_or_default()),
            _ => name.to_owned(),
        };
        if name.is_empty() || config.name.contains('/') {
            return Err("metadata.name must be set, and neither it nor the version may hold a slash".into());
        }
        if config.generate.command.is_empty() {
            return Err("spec.generate.command is missing".into());
        }
        Ok((config, decoded.unknown))
    }

    pub(crate) fn capabilities(&self) -> Capabilities {
        let Discover { file_name, find } = &self.discover;
        let has_discovery = !(file_name.is_empty() && find.glob.is_empty() && find.command.is_empty());
        Capabilities { has_discovery, wants_git_credentials: self.provide_git_creds }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_names_its_socket_or_says_what_it_lacks() {
        let parse = |spec: &str| {
            let text = format!("\u{feff}kind: ConfigManagementPlugin\r\nmetadata: {{name: vault}}\r\nspec: {spec}\r\n");
            Config::parse(text.as_bytes()).map(|(config, unknown)| (config.name, unknown))
        };
        assert_eq!(parse("{version: v1.0, generate: {command: [a]}, init: null}"), Ok(("vault-v1.0".into(), vec![])));
        assert_eq!(parse("{generate: {command: [a]}, lockRepo: true}"), Ok(("vault".into(), vec!["lockRepo".into()])));
        assert!(parse("{generate: {args: [a]}}").unwrap_err().contains("generate.command"));
        assert!(parse("{version: ../a, generate: {command: [a]}}").unwrap_err().contains("slash"));
    }
}
