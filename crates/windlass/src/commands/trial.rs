//! What `windlass health` and `windlass action` share: one object and the checks to try on it, all from files.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use serde_json::Value;
use windlass_api::StringMap;
use windlass_core::health::Checks;
use windlass_core::object::text;
use windlass_core::{manifest, yaml};
use windlass_sandbox::{ChecksDirError, load_checks_dir};

#[derive(Args)]
pub struct Trial {
    /// One object in YAML or JSON, as `kubectl get -o yaml` prints it; `-` is standard input
    file: PathBuf,
    /// A directory of Lua scripts, laid out like Argo CD's resource_customizations
    #[arg(long, env = "WINDLASS_CHECKS_DIR", value_name = "DIR")]
    checks_dir: Option<PathBuf>,
    /// A file with the argocd-cm ConfigMap, whose scripts and settings apply
    #[arg(long, value_name = "FILE")]
    argocd_cm: Option<PathBuf>,
    /// What to print
    #[arg(long, short, value_enum, default_value = "text")]
    pub output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Output {
    Text,
    Json,
}

#[derive(Debug, thiserror::Error)]
pub enum TrialError {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, io::Error),
    #[error("{0}, {1}")]
    Yaml(PathBuf, yaml::YamlError),
    #[error(transparent)]
    Manifest(#[from] manifest::ManifestError),
    #[error("{0} must hold one object with `apiVersion` and `kind`, and holds {1}")]
    NotOneObject(PathBuf, usize),
    #[error("{0} must be a ConfigMap whose `data` is all text; put values such as \"true\" in quotes")]
    NotSettings(PathBuf),
    #[error(transparent)]
    ChecksDir(#[from] ChecksDirError),
}

impl Trial {
    pub fn load(&self) -> Result<(Value, Checks), TrialError> {
        let directory = self.checks_dir.as_deref().map(load_checks_dir).transpose()?.unwrap_or_default();
        let settings = self.argocd_cm.as_deref().map(read_settings).transpose()?.unwrap_or_default();
        let (checks, warnings) = Checks::new(&settings, &directory);
        for warning in warnings {
            eprintln!("windlass: {warning}");
        }
        Ok((read_object(&self.file)?, checks))
    }
}

pub(super) fn read_settings(path: &Path) -> Result<StringMap, TrialError> {
    let mut object = read_object(path)?;
    let data = serde_json::from_value::<Option<StringMap>>(object["data"].take()).ok();
    let data = data.filter(|_| object["kind"] == "ConfigMap").ok_or_else(|| TrialError::NotSettings(path.into()))?;
    Ok(data.unwrap_or_default())
}

fn read_object(path: &Path) -> Result<Value, TrialError> {
    let bytes = read(path).map_err(|error| TrialError::Read(path.into(), error))?;
    let documents = yaml::parse_documents(&bytes).map_err(|error| TrialError::Yaml(path.into(), error))?;
    // A sample written to try a check needs no name, and is not held to the rules of a repository's files.
    if let [yaml::Document { value, outline, .. }] = documents.as_slice()
        && !text(&value["apiVersion"]).is_empty()
        && !matches!(text(&value["kind"]), "" | "List")
        && outline.child("kind").is_none_or(|kind| kind.replaced.is_none())
    {
        return Ok(value.clone());
    }
    match manifest::read_file(&path.to_string_lossy(), &bytes)?.as_slice() {
        [only] => Ok(only.object()),
        others => Err(TrialError::NotOneObject(path.into(), others.len())),
    }
}

/// Reads just past the limit, which the parser then names.
pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let input: Box<dyn Read> = if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    input.take(yaml::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
