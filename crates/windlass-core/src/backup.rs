//! A backup of an installation, in the format of `argocd admin export`: its objects, with only the metadata that a
//! new cluster can take, and with no namespace where that is the control plane's.

use std::collections::BTreeSet;

use secrecy::ExposeSecret;
use serde_json::{Map, Value, json};
use windlass_api::names::{self, label};

use crate::diff::merge_patch;
use crate::object::{ObjectKey, annotation, remove_field, set_field, text};
use crate::secret::SettingsSecret;

const CONFIG: &str = "argocd-cm";
/// The ConfigMaps that Argo CD's own import knows.
const SHARED_CONFIG_MAPS: [&str; 4] = [CONFIG, "argocd-rbac-cm", "argocd-ssh-known-hosts-cm", "argocd-tls-certs-cm"];

const OTHER_CONFIG_MAPS: [&str; 3] =
    [names::GPG_KEYS_CONFIG_MAP, names::NOTIFICATIONS_CONFIG_MAP, crate::settings::parameters::CONFIG_MAP];

const SERVER_SECRET: &str = "argocd-secret";
const REVOKED_TOKENS: &str = "windlass-revoked-tokens";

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

/// The names of the Secrets that the settings among `objects` refer to as `$NAME:KEY`.
pub fn referenced_secrets<'a>(objects: impl IntoIterator<Item = &'a Value>) -> BTreeSet<String> {
    let mut texts = Vec::new();
    for object in objects {
        let key = ObjectKey::of(object);
        if key.is("", "ConfigMap") && key.name == CONFIG {
            texts.extend(
                object["data"].as_object().into_iter().flat_map(Map::values).map(|value| text(value).to_owned()),
            );
        } else if is_server_secret(&key) {
            texts.extend(
                SettingsSecret::from_object(object).data.values().map(|value| value.expose_secret().to_owned()),
            );
        }
    }
    let name = |reference: &str| Some(reference.split_once(':')?.0.to_owned());
    texts.iter().flat_map(|text| text.split('$').skip(1)).filter_map(name).collect()
}

/// Whether an object of one of the [`KINDS`] is part of the installation, and does not merely share its namespace.
pub fn belongs(object: &Value, referenced_secrets: &BTreeSet<String>) -> bool {
    let key = ObjectKey::of(object);
    match key.kind.as_str() {
        "ConfigMap" => SHARED_CONFIG_MAPS.contains(&key.name.as_str()) || is_addition(object),
        "Secret" => {
            !is_addition(object)
                || is_revocation_list(&key)
                || key.name == names::NOTIFICATIONS_SECRET
                || referenced_secrets.contains(&key.name)
                || SettingsSecret::from_object(object).is_sops_key()
        }
        _ => true,
    }
}

/// Whether Argo CD's own export lacks this object. Its import stops at one, so these are written last.
pub fn is_addition(object: &Value) -> bool {
    let key = ObjectKey::of(object);
    match key.kind.as_str() {
        "ConfigMap" => OTHER_CONFIG_MAPS.contains(&key.name.as_str()),
        "Secret" => {
            key.name != SERVER_SECRET
                && !object["metadata"]["labels"][label::SECRET_TYPE].is_string()
                && annotation(object, "managed-by") != Some("argocd.argoproj.io")
        }
        kind => kind == "ChangePolicy",
    }
}

/// The key in it makes the tokens of the backup's time valid, so it is restored after those that were revoked, and
/// after the Secrets that it refers to.
pub fn is_server_secret(key: &ObjectKey) -> bool {
    key.is_secret() && key.name == SERVER_SECRET
}

pub fn is_revocation_list(key: &ObjectKey) -> bool {
    key.is_secret() && key.name == REVOKED_TOKENS
}

/// Settings, their Secrets and policies stay even where a backup lacks them, as one made by Argo CD may.
pub fn may_prune(object: &Value) -> bool {
    let key = ObjectKey::of(object);
    key.kind != "ConfigMap" && !is_addition(object) && !is_server_secret(&key)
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
    remove_field(&mut restored, &["operation"]);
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
    // A session that has ended since the backup stays ended.
    if is_revocation_list(&ObjectKey::of(saved)) {
        let entries = saved["data"].as_object().into_iter().flatten();
        let lacking: Map<String, Value> = entries
            .filter(|(digest, _)| live["data"][digest].is_null())
            .map(|(digest, expiry)| (digest.clone(), expiry.clone()))
            .collect();
        remove_field(&mut patch, &["data"]);
        if !lacking.is_empty() {
            set_field(&mut patch, &["data"], lacking.into());
        }
    }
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

    fn core(kind: &str, name: &str, data: Value) -> Value {
        json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "data": data})
    }

    #[test]
    fn the_secrets_that_settings_refer_to_belong_and_are_never_pruned() {
        let config = core("ConfigMap", CONFIG, json!({"oidc.config": "clientID: $id\nclientSecret: '$sso.v1:secret'"}));
        // `$hooks:github`
        let server = core("Secret", SERVER_SECRET, json!({"webhook.github.secret": "JGhvb2tzOmdpdGh1Yg=="}));
        let referenced = referenced_secrets([&config, &server, &core("ConfigMap", "other", json!({"a": "$stray:a"}))]);
        for (name, is_part) in
            [("sso.v1", true), ("hooks", true), (REVOKED_TOKENS, true), ("stray", false), ("id", false)]
        {
            let secret = core("Secret", name, json!({}));
            assert_eq!((belongs(&secret, &referenced), may_prune(&secret)), (is_part, false), "{name}");
        }
    }

    #[test]
    fn the_parameters_and_notifications_belong_after_what_argo_cd_imports() {
        for (kind, name) in [
            ("ConfigMap", "argocd-cmd-params-cm"),
            ("ConfigMap", "argocd-notifications-cm"),
            ("Secret", "argocd-notifications-secret"),
        ] {
            let object = core(kind, name, json!({}));
            assert!(belongs(&object, &BTreeSet::new()) && is_addition(&object) && !may_prune(&object), "{name}");
        }
    }

    #[test]
    fn a_restore_only_adds_to_the_revoked_tokens() {
        let list = |data| core("Secret", REVOKED_TOKENS, data);
        let live = list(json!({"old": "MQ==", "since": "Mg=="}));
        assert_eq!(update(&KINDS[1], &list(json!({"old": "MQ=="})), &live), None);
        assert_eq!(update(&KINDS[1], &list(Value::Null), &live), None);
        let patch = json!({"data": {"lost": "Mw=="}});
        assert_eq!(update(&KINDS[1], &list(json!({"lost": "Mw=="})), &live), Some(patch));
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
