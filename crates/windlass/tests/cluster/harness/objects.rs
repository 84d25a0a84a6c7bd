//! Small manifests, and ways to vary them.

use super::{Value, json};

pub trait With: Sized {
    /// Applies a JSON merge patch: maps are merged, `null` removes a field, and anything else replaces.
    fn with(self, patch: Value) -> Self;

    /// Adds the annotation `argocd.argoproj.io/NAME`.
    fn annotated(self, name: &str, value: &str) -> Self {
        self.with(json!({"metadata": {"annotations": {format!("argocd.argoproj.io/{name}"): value}}}))
    }

    fn in_wave(self, wave: i32) -> Self {
        self.annotated("sync-wave", &wave.to_string())
    }
}

impl With for Value {
    fn with(self, patch: Value) -> Self {
        let Value::Object(patch) = patch else { return patch };
        let mut fields = if let Value::Object(fields) = self { fields } else { serde_json::Map::new() };
        for (name, change) in patch {
            let old = fields.remove(&name).unwrap_or_default();
            if !change.is_null() {
                fields.insert(name, old.with(change));
            }
        }
        Value::Object(fields)
    }
}

/// The string, or an empty one.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of the list, or none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

pub fn namespace(name: &str) -> Value {
    object("v1", "Namespace", name)
}

pub fn config_map(name: &str, data: Value) -> Value {
    object("v1", "ConfigMap", name).with(json!({"data": data}))
}

/// A ConfigMap whose `data.value` is `value`.
pub fn note(name: &str, value: &str) -> Value {
    config_map(name, json!({"value": value}))
}

pub fn secret(name: &str, string_data: Value) -> Value {
    object("v1", "Secret", name).with(json!({"stringData": string_data}))
}

/// `windlass_testbed::kubelet` lists the tags that keep a Pod from being ready.
pub fn containers(tag: &str) -> Value {
    json!([{"name": "main", "image": format!("registry.example/app:{tag}")}])
}

pub fn deployment(name: &str, tag: &str) -> Value {
    let labels = json!({"app": name});
    object("apps/v1", "Deployment", name).with(json!({"spec": {
        "replicas": 1,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": containers(tag)}},
    }}))
}

pub fn job(name: &str, tag: &str) -> Value {
    let pod = json!({"restartPolicy": "Never", "containers": containers(tag)});
    object("batch/v1", "Job", name).with(json!({"spec": {"backoffLimit": 0, "template": {"spec": pod}}}))
}

/// A Job that runs as a hook of a phase, such as `PreSync`.
pub fn hook(phase: &str, name: &str, tag: &str) -> Value {
    job(name, tag).annotated("hook", phase)
}

/// The CRD of the namespaced kind `KIND.testbed.example/v1`, which takes any content. No two tests may use one kind.
pub fn crd(kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.testbed.example")).with(json!({
        "spec": {
            "group": "testbed.example",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    }))
}

/// An object of a kind from [`crd`].
pub fn custom(kind: &str, name: &str, spec: Value) -> Value {
    object("testbed.example/v1", kind, name).with(json!({"spec": spec}))
}

/// A ServiceAccount with the Role and RoleBinding that let it do anything to `resources` in its own namespace.
pub fn account(name: &str, resources: &[&str]) -> [Value; 3] {
    let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, name);
    [
        object("v1", "ServiceAccount", name),
        rbac("Role").with(json!({"rules": [{"apiGroups": ["*"], "resources": resources, "verbs": ["*"]}]})),
        rbac("RoleBinding").with(json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
            "subjects": [{"kind": "ServiceAccount", "name": name}],
        })),
    ]
}

/// The spec of an Application that syncs, prunes and heals by itself.
pub fn automated() -> Value {
    json!({"syncPolicy": {"automated": {"prune": true, "selfHeal": true}}})
}

/// The spec of an Application with sync options. A manual sync must name them again, as the API does for it.
pub fn sync_options(options: &[&str]) -> Value {
    json!({"syncPolicy": {"syncOptions": options}})
}
