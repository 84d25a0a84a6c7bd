//! The files that `windlass policy test` reads.

use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};
use windlass_api::{Application, ChangePolicy, names};
use windlass_core::manifest::{self, Manifest, ManifestError};
use windlass_core::object::{ObjectKey, items, set_field, text};

/// Only a cluster knows the scope of a kind. These, and kinds that begin with `Cluster`, are taken to have no namespace.
const CLUSTER_KINDS: [&str; 15] = [
    "APIService",
    "CSIDriver",
    "CustomResourceDefinition",
    "GatewayClass",
    "IngressClass",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PriorityClass",
    "RuntimeClass",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot read {0}: {1}")]
    Read(PathBuf, io::Error),
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    #[error("{0} holds no {1}")]
    Lacks(PathBuf, &'static str),
    #[error("{0} must hold one Application, and holds {1}")]
    NotOneApplication(PathBuf, usize),
    #[error("{0} is invalid: {1}")]
    Invalid(ObjectKey, String),
}

/// A directory stands for the manifests in it and below it, but for hidden ones and linked directories.
fn read(path: &Path) -> Result<Vec<Value>, FileError> {
    let unreadable = |error| FileError::Read(path.into(), error);
    if !path.is_dir() {
        let bytes = crate::commands::trial::read(path).map_err(unreadable)?;
        return Ok(manifest::read_file(&path.to_string_lossy(), &bytes)?.iter().map(Manifest::object).collect());
    }
    let entries: io::Result<Vec<PathBuf>> =
        path.read_dir().map_err(unreadable)?.map(|entry| Ok(entry?.path())).collect();
    let mut entries = entries.map_err(unreadable)?;
    entries.sort();
    entries.retain(|entry| {
        let is_manifest =
            entry.extension().is_some_and(|ending| ["yaml", "yml", "json"].iter().any(|known| ending == *known));
        let is_hidden = entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        !is_hidden && if entry.is_dir() { !entry.is_symlink() } else { is_manifest }
    });
    Ok(entries.iter().map(|entry| read(entry)).collect::<Result<Vec<_>, _>>()?.concat())
}

/// As the controller does, this gives `namespace` to the objects that need one.
pub fn objects(paths: &[PathBuf], namespace: &str) -> Result<Vec<Value>, FileError> {
    let mut objects = Vec::new();
    for path in paths {
        let found = read(path)?;
        if found.is_empty() {
            return Err(FileError::Lacks(path.clone(), "manifests"));
        }
        objects.extend(found);
    }
    for object in &mut objects {
        let key = ObjectKey::of(object);
        if key.namespace.is_empty() && !key.kind.starts_with("Cluster") && !CLUSTER_KINDS.contains(&&*key.kind) {
            set_field(object, &["metadata", "namespace"], namespace.into());
        }
        if key.name.is_empty() {
            let prefix = text(&object["metadata"]["generateName"]).to_owned();
            set_field(object, &["metadata", "name"], prefix.into());
        }
    }
    Ok(objects)
}

pub fn applications(objects: &[Value]) -> Result<Vec<Application>, FileError> {
    let parse = |object| {
        Application::deserialize(object).map_err(|error| FileError::Invalid(ObjectKey::of(object), error.to_string()))
    };
    objects.iter().filter(|object| ObjectKey::of(object).is(names::GROUP, "Application")).map(parse).collect()
}

pub fn application(path: &Path) -> Result<Application, FileError> {
    let found = <[Application; 1]>::try_from(applications(&read(path)?)?);
    found.map(|[only]| only).map_err(|all| FileError::NotOneApplication(path.into(), all.len()))
}

pub fn policies(path: &Path) -> Result<Vec<ChangePolicy>, FileError> {
    let mut policies = Vec::new();
    for object in read(path)?.iter().filter(|object| ObjectKey::of(object).is(names::WINDLASS_GROUP, "ChangePolicy")) {
        let invalid = |why: String| FileError::Invalid(ObjectKey::of(object), why);
        let policy = ChangePolicy::deserialize(object).map_err(|error| invalid(error.to_string()))?;
        let mut problems = windlass_policy::problems(&policy);
        problems.extend(
            unknown_field(&object["spec"], &json!(policy.spec))
                .map(|field| format!("spec{field} is no field of a ChangePolicy")),
        );
        problems.extend(policy.spec.rules.is_empty().then(|| "it has no spec.rules".into()));
        if !problems.is_empty() {
            return Err(invalid(problems.join("; ")));
        }
        policies.push(policy);
    }
    if policies.is_empty() { Err(FileError::Lacks(path.into(), "ChangePolicy")) } else { Ok(policies) }
}

/// The path of the first value that was written but not read. A misspelt `match` would select everything.
fn unknown_field(written: &Value, read: &Value) -> Option<String> {
    match written {
        Value::Object(fields) => {
            fields.iter().find_map(|(name, value)| Some(format!(".{name}{}", unknown_field(value, &read[name])?)))
        }
        Value::Array(_) => items(written)
            .iter()
            .enumerate()
            .find_map(|(at, item)| Some(format!("[{at}]{}", unknown_field(item, &read[at])?))),
        _ => (read.is_null() && !written.is_null() && written != "").then(String::new),
    }
}
