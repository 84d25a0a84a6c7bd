//! The model as files in Git and as objects of the control plane.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::model::{App, Maker, Model, Object};

pub const NAMESPACE: &str = "argocd";
pub const PARENT: &str = "parent";
pub const HOOK_LABEL: &str = "soak.windlass.example/hook";

/// Each kind with the path of its group.
pub const KINDS: [(&str, &str); 3] = [("ConfigMap", "api/v1"), ("Secret", "api/v1"), ("Deployment", "apis/apps/v1")];
pub const HOOK_KINDS: [(&str, &str); 2] = [("Pod", "api/v1"), ("Job", "apis/batch/v1")];

const POLL_SECONDS: u32 = 2;

pub fn namespace(cluster: &str) -> String {
    format!("soak-{cluster}")
}

fn directory(name: &str, app: &App) -> String {
    let top = if app.maker == Maker::ApplicationSet { "generated" } else { "written" };
    format!("{top}/{}/{name}", app.cluster)
}

/// The whole repository, by path.
pub fn files(model: &Model, url: &str) -> BTreeMap<String, Vec<Value>> {
    let never_empty = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": PARENT}});
    let mut files = BTreeMap::from([(format!("{PARENT}/anchor.yaml"), vec![never_empty])]);
    for (name, app) in &model.apps {
        let directory = directory(name, app);
        files.extend(
            model.declared_by(name).map(|(name, it)| (format!("{directory}/{name}.yaml"), vec![object(name, it)])),
        );
        if app.has_hooks {
            files.insert(format!("{directory}/hooks.yaml"), hooks(name));
        }
        if app.maker == Maker::Parent {
            files.insert(format!("{PARENT}/{name}.yaml"), vec![application(name, app, url)]);
        }
    }
    files
}

/// The merge patch that gives an object this value. Eight digits are also base64, as a Secret needs.
pub fn content(kind: &str, value: u32) -> Value {
    let data = json!({"value": format!("{value:08}")});
    if kind == "Deployment" {
        json!({"spec": {"template": {"metadata": {"annotations": data}}}})
    } else {
        json!({"data": data})
    }
}

pub fn value_of(live: &Value) -> Option<u32> {
    let data = live.get("data").unwrap_or(&live["spec"]["template"]["metadata"]["annotations"]);
    data["value"].as_str()?.parse().ok()
}

fn object(name: &str, object: &Object) -> Value {
    let mut annotations = json!({"argocd.argoproj.io/sync-wave": object.wave.to_string()});
    let options = [(object.survives_prune, "Prune=false"), (object.survives_cascade, "Delete=false")];
    let options: Vec<_> = options.into_iter().filter_map(|(is_set, option)| is_set.then_some(option)).collect();
    if !options.is_empty() {
        annotations["argocd.argoproj.io/sync-options"] = options.join(",").into();
    }
    let mut manifest = content(object.kind, object.value);
    (manifest["apiVersion"], manifest["kind"]) = ("v1".into(), object.kind.into());
    manifest["metadata"] = json!({"name": name, "annotations": annotations});
    if object.kind == "Deployment" {
        manifest["apiVersion"] = "apps/v1".into();
        let spec = &mut manifest["spec"];
        (spec["selector"], spec["revisionHistoryLimit"]) = (json!({"matchLabels": {"app": name}}), 0.into());
        (spec["template"]["metadata"]["labels"], spec["template"]["spec"]) = (json!({"app": name}), pod("Always"));
    }
    manifest
}

fn pod(restart_policy: &str) -> Value {
    json!({"restartPolicy": restart_policy, "containers": [{"name": "main", "image": "soak.example/main:1"}]})
}

/// One that has a new name in every sync and is deleted after it, and one that replaces its last run.
fn hooks(app: &str) -> Vec<Value> {
    let metadata = |key: &str, name: String, phase: &str, policy: &str| {
        let annotations = json!({"argocd.argoproj.io/hook": phase, "argocd.argoproj.io/hook-delete-policy": policy});
        json!({key: name, "annotations": annotations, "labels": {HOOK_LABEL: format!("{app}.{phase}")}})
    };
    let before = metadata("generateName", format!("{app}-before-"), "PreSync", "HookSucceeded");
    let after = metadata("name", format!("{app}-after"), "PostSync", "BeforeHookCreation");
    vec![
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": before, "spec": pod("Never")}),
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": after, "spec": {"template": {"spec": pod("Never")}}}),
    ]
}

fn cascading(name: &str, url: &str, path: &str, cluster: &str, namespace: &str) -> Value {
    json!({
        "metadata": {"name": name, "finalizers": ["resources-finalizer.argocd.argoproj.io"]},
        "spec": {
            "project": "default",
            "source": {"repoURL": url, "path": path, "targetRevision": "main"},
            "destination": {"name": cluster, "namespace": namespace},
            "syncPolicy": {"automated": {"prune": true, "selfHeal": true}},
        },
    })
}

fn of_kind(kind: &str, mut object: Value) -> Value {
    (object["apiVersion"], object["kind"]) = ("argoproj.io/v1alpha1".into(), kind.into());
    object
}

pub fn application(name: &str, app: &App, url: &str) -> Value {
    let mut application = cascading(name, url, &directory(name, app), app.cluster, &namespace(app.cluster));
    if app.is_server_side {
        application["spec"]["syncPolicy"]["syncOptions"] = json!(["ServerSideApply=true"]);
    }
    of_kind("Application", application)
}

pub fn parent(url: &str) -> Value {
    of_kind("Application", cascading(PARENT, url, PARENT, "in-cluster", NAMESPACE))
}

pub fn application_set(url: &str) -> Value {
    let cluster = "{{index .path.segments 1}}";
    let template = cascading("{{.path.basename}}", url, "{{.path.path}}", cluster, &namespace(cluster));
    let directories = json!([{"path": "generated/*/*"}]);
    let git =
        json!({"repoURL": url, "revision": "main", "directories": directories, "requeueAfterSeconds": POLL_SECONDS});
    let spec = json!({"goTemplate": true, "generators": [{"git": git}], "template": template});
    of_kind("ApplicationSet", json!({"metadata": {"name": "generated"}, "spec": spec}))
}

pub fn settings() -> Value {
    json!({
        "metadata": {"name": "argocd-cm", "labels": {"app.kubernetes.io/part-of": "argocd"}},
        "data": {"timeout.reconciliation": format!("{POLL_SECONDS}s"), "timeout.reconciliation.jitter": "0s"},
    })
}

pub fn cluster_secret(name: &str, server: &str, token: &str, ca_data: &str) -> Value {
    let config = json!({"bearerToken": token, "tlsClientConfig": {"caData": ca_data}}).to_string();
    json!({
        "metadata": {"name": name, "labels": {"argocd.argoproj.io/secret-type": "cluster"}},
        "stringData": {"name": name, "server": server, "namespaces": namespace(name), "config": config},
    })
}
