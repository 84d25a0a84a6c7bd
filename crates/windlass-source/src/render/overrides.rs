//! `.argocd-source.yaml` and `.argocd-source-APPLICATION.yaml`: parameters that are kept beside the manifests.

use serde_json::Value;
use windlass_api::{ApplicationSource, any_case};

use super::read_yaml;
use crate::error::{Result, SourceError};
use crate::tree::{Tree, path};

pub(super) fn is_override_file(name: &str) -> bool {
    name.starts_with(".argocd-source") && name.ends_with(".yaml")
}

/// The files may change how the source is rendered, but not which source it is.
pub(super) async fn apply(
    source: &ApplicationSource,
    tree: &Tree,
    directory: &str,
    app_name: &str,
) -> Result<ApplicationSource> {
    let mut merged = source.clone();
    for name in [".argocd-source.yaml".to_owned(), format!(".argocd-source-{app_name}.yaml")] {
        let path = path::join(directory, &name);
        let Some(file) = tree.optional_file(&path).await? else { continue };
        let patch = read_yaml(&path, &file).await?;
        if patch.is_null() {
            continue;
        }
        let mut value = serde_json::to_value(&merged).map_err(|error| SourceError::file(&path, error))?;
        merge(&mut value, patch);
        // Without a misspelt `include` or `exclude`, more files would be deployed.
        let decoded = any_case::from_json(&value).and_then(|decoded| decoded.strict_within(&["directory."]));
        let ApplicationSource { directory, helm, kustomize, plugin, .. } =
            decoded.map_err(|error| SourceError::file(&path, error))?;
        merged = ApplicationSource { directory, helm, kustomize, plugin, ..merged };
    }
    Ok(merged)
}

/// A JSON merge patch (RFC 7386).
fn merge(target: &mut Value, patch: Value) {
    let Value::Object(changes) = patch else {
        *target = patch;
        return;
    };
    let mut fields = if let Value::Object(fields) = target.take() { fields } else { serde_json::Map::new() };
    for (key, change) in changes {
        if change.is_null() {
            fields.remove(&key);
        } else {
            merge(fields.entry(key).or_insert(Value::Null), change);
        }
    }
    *target = Value::Object(fields);
}
