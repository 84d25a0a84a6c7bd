//! A backup of an installation, in the format of `argocd admin export`: its objects, with only the metadata that a
//! new cluster can take, and with no namespace where that is the control plane's.

use serde_json::{Map, Value, json};
use windlass_api::names::{self, label};

use crate::diff::merge_patch;
use crate::object::{ObjectKey, annotation, set_field};

/// The ConfigMaps that Argo CD's own import knows.
const SHARED_CONFIG_MAPS: [&str; 4] =
    ["argocd-cm", "argocd-rbac-cm", "argocd-ssh-known-hosts-cm", "argocd-tls-certs-cm"];
const GPG_KEYS: &str = "argocd-gpg-keys-cm";
const SERVER_SECRET: &str = "argocd-secret";

#[derive(Debug, PartialEq, Eq)]
pub struct Kind {
    pub group: &'static str,
    pub version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
    /// Whether objects outside the control plane's namespace count.
    pub has_tenants: bool,
    content: &'static str,
}

const fn argo(name: &'static str, plural: &'static str, has_tenants: bool) -> Kind {
    Kind { group: names::GROUP, version: names::VERSION, name, plural, has_tenants, content: "spec" }
}

/// In the order of a restore: no Application exists before the settings, policies and projects that bound it.
pub static KINDS: [Kind; 6] = [
    Kind { group: "", version: "v1", name: "ConfigMap", plural: "configmaps", has_tenants: false, content: "data" },
    Kind { group: "", version: "v1", name: "Secret", plural: "secrets", has_tenants: false, content: "data" },
    Kind { group: "windlass.dev", ..argo("ChangePolicy", "changepolicies", false) },
    argo("AppProject", "appprojects", false),
    argo("Application", "applications", true),
    argo("ApplicationSet", "applicationsets", true),
];

impl Kind {
    /// The kind's place in [`KINDS`], and the kind.
    pub fn of(key: &ObjectKey) -> Option<(usize, &'static Self)> {
        KINDS.iter().enumerate().find(|(_, kind)| key.is(kind.group, kind.name))
    }
}

/// Whether an object of one of the [`KINDS`] is part of the installation, and does not merely share its namespace.
pub fn belongs(object: &Value) -> bool {
    let key = ObjectKey::of(object);
    match key.kind.as_str() {
        "ConfigMap" => SHARED_CONFIG_MAPS.contains(&key.name.as_str()) || key.name == GPG_KEYS,
        "Secret" => {
            key.name == SERVER_SECRET
                || object["metadata"]["labels"][label::SECRET_TYPE].is_string()
                || annotation(object, "managed-by") == Some("argocd.argoproj.io")
        }
        _ => true,
    }
}

/// Whether Argo CD's own export lacks this object. Its import stops at one, so these are written last.
pub fn is_addition(key: &ObjectKey) -> bool {
    key.kind == "ChangePolicy" || (key.kind == "ConfigMap" && key.name == GPG_KEYS)
}

/// Settings, the server's key and policies stay even where a backup lacks them, as one made by Argo CD may.
pub fn may_prune(key: &ObjectKey) -> bool {
    key.kind != "ConfigMap" && !is_addition(key) && !(key.is_secret() && key.name == SERVER_SECRET)
}

pub fn exported(object: &Value, control_namespace: &str) -> Value {
    let is_kept = |(name, value): &(&String, &Value)| {
        matches!(name.as_str(), "name" | "labels" | "annotations" | "finalizers")
            || (*name == "namespace" && *value != control_namespace)
    };
    let fields = object["metadata"].as_object().into_iter().flatten().filter(is_kept);
    let metadata: Map<String, Value> = fields.map(|(name, value)| (name.clone(), value.clone())).collect();
    let mut exported = object.clone();
    set_field(&mut exported, &["metadata"], metadata.into());
    exported
}

/// The object to create. A sync that was requested at the time of the backup is not run again.
pub fn restored(saved: &Value, control_namespace: &str) -> Value {
    let mut restored = exported(saved, "");
    if ObjectKey::of(saved).namespace.is_empty() {
        set_field(&mut restored, &["metadata", "namespace"], control_namespace.into());
    }
    crate::object::remove_field(&mut restored, &["operation"]);
    restored
}

/// The merge patch that gives a live object what was saved of it, if that changes anything. Its status stays.
pub fn update(kind: &Kind, saved: &Value, live: &Value) -> Option<Value> {
    let view = |object: &Value| {
        let is_set = |value: &Value| !value.is_null() && *value != json!({}) && *value != json!([]);
        let mut view = json!({"metadata": {}});
        for path in
            [&["metadata", "labels"][..], &["metadata", "annotations"], &["metadata", "finalizers"], &[kind.content]]
        {
            let value = path.iter().fold(object, |parent, name| &parent[*name]);
            if is_set(value) {
                set_field(&mut view, path, value.clone());
            }
        }
        view
    };
    let mut patch = merge_patch(&view(live), &view(saved));
    // A Secret written by hand: the API server folds this into `data`.
    if saved["stringData"].is_object() {
        set_field(&mut patch, &["stringData"], saved["stringData"].clone());
    }
    (patch != json!({})).then_some(patch)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backup_moves_to_another_namespace_and_a_tenants_application_stays_in_its_own() {
        for (namespace, expected) in [("argocd", "windlass"), ("team", "team")] {
            let metadata =
                json!({"name": "a", "namespace": namespace, "uid": "1", "ownerReferences": [{}], "labels": {"a": "b"}});
            let live = json!({"metadata": metadata, "spec": {}, "operation": {"sync": {}}, "status": {"history": []}});
            let metadata = json!({"name": "a", "namespace": expected, "labels": {"a": "b"}});
            let wanted = json!({"metadata": metadata, "spec": {}, "status": {"history": []}});
            assert_eq!(restored(&exported(&live, "argocd"), "windlass"), wanted);
        }
    }

    #[test]
    fn an_update_removes_what_was_added_since_and_leaves_an_equal_object_alone() {
        let saved = json!({"metadata": {"labels": {}}, "data": {"a": "1"}});
        assert_eq!(update(&KINDS[0], &saved, &json!({"metadata": {"uid": "1"}, "data": {"a": "1"}})), None);
        let live = json!({"metadata": {"labels": {"x": "y"}}, "data": {"a": "2", "b": "3"}});
        let patch = json!({"metadata": {"labels": null}, "data": {"a": "1", "b": null}});
        assert_eq!(update(&KINDS[0], &saved, &live), Some(patch));
    }
}
