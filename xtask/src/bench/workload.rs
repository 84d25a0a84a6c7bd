//! What the Applications deploy.

use clap::ValueEnum;
use serde_json::{Value, json};
use windlass_testbed::Repo;

/// The group of the kinds that a heavy workload has.
pub const GROUP: &str = "bench.example";

#[derive(Clone, Copy, PartialEq)]
pub enum Weight {
    Light,
    Heavy,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Tool {
    Directory,
    Kustomize,
    Helm,
}

pub fn object(api_version: &str, kind: &str, name: &str, mut rest: Value) -> Value {
    (rest["apiVersion"], rest["kind"], rest["metadata"]) = (api_version.into(), kind.into(), json!({"name": name}));
    rest
}

pub fn versioned(name: &str, version: &str) -> Value {
    object("v1", "ConfigMap", name, json!({"data": {"version": version}}))
}

/// What a chart brings beside its workload: four dashboards, ten custom objects and a Secret.
fn extras(name: &str) -> impl Iterator<Item = Value> {
    let chart = |number| json!({"gridPos": number, "title": format!("Chart {number}"), "query": format!("avg(latency{{shard=\"{number}\"}})")});
    let dashboard = json!({"data": {"dashboard.json": Value::from_iter((0..240).map(chart)).to_string()}});
    let check = |number| json!({"name": format!("check-{number}"), "query": format!("errors > {number}"), "notify": {"team": "shop"}});
    let checks = json!({"spec": {"checks": Value::from_iter((0..30).map(check))}});
    let dashboards =
        (0..4).map(move |number| object("v1", "ConfigMap", &format!("{name}-dashboard-{number}"), dashboard.clone()));
    let custom = (0..10).map(move |number| object(&format!("{GROUP}/v1"), &kind(number), name, checks.clone()));
    dashboards.chain(custom).chain([object("v1", "Secret", name, json!({"stringData": {"key": "made up"}}))])
}

pub fn kind(number: usize) -> String {
    format!("Gauge{number}")
}

/// The CRD of a [`kind`], with a hundred described fields.
pub fn definition(number: usize) -> Value {
    let (kind, field) = (kind(number), json!({"type": "string", "description": "Tunes the gauge. ".repeat(11)}));
    let (plural, fields) =
        (kind.to_lowercase() + "s", (0..100).map(|number| (format!("setting{number}"), field.clone())));
    let spec =
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": Value::from_iter(fields)});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
    let spec =
        json!({"group": GROUP, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.{GROUP}"), json!({"spec": spec}))
}

/// A service but for its ConfigMap. A light one has no Pods, whose stand-in would be measured too.
pub fn service(name: &str, weight: Weight) -> Vec<Value> {
    let labels = json!({"app": name});
    let container = json!({
        "name": "main",
        "image": "registry.example/shop:1",
        "env": (0..8).map(|number| json!({"name": format!("OPTION_{number}"), "value": "on"})).collect::<Value>(),
        "ports": [{"name": "http", "containerPort": 8000}],
        "resources": {"requests": {"cpu": "50m", "memory": "32Mi"}},
        "livenessProbe": {"httpGet": {"path": "/", "port": "http"}},
    });
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let rules = json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]);
    let replicas = if weight == Weight::Heavy { 2 } else { 0 };
    let mut objects = vec![
        object(
            "apps/v1",
            "Deployment",
            name,
            json!({"spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}}),
        ),
        object(
            "v1",
            "Service",
            name,
            json!({"spec": {"selector": labels, "ports": [{"port": 80, "targetPort": "http"}]}}),
        ),
        object("v1", "ServiceAccount", name, json!({})),
        object("rbac.authorization.k8s.io/v1", "Role", name, json!({"rules": rules})),
    ];
    if weight == Weight::Heavy {
        objects.extend(extras(name));
    }
    objects
}

impl Tool {
    /// Writes the files of the Application `app-NUMBER` that hold no version.
    pub fn write_fixed(self, repo: &Repo, name: &str) {
        self.write_without(repo, name, Weight::Light, "");
    }

    pub fn write_without(self, repo: &Repo, name: &str, weight: Weight, kind: &str) {
        let service =
            |name: &str| Vec::from_iter(service(name, weight).into_iter().filter(|object| object["kind"] != kind));
        let file = |file: &str| format!("apps/{name}/{file}");
        match self {
            Self::Directory => repo.write_objects(&file("service.yaml"), &service(name)),
            Self::Kustomize => {
                let overlay =
                    json!({"resources": ["../../base", "version.yaml"], "nameSuffix": name.trim_start_matches("app")});
                repo.write_objects("base/service.yaml", &service("app"))
                    .write("base/kustomization.yaml", "resources: [service.yaml]\n")
                    .write(&file("kustomization.yaml"), overlay.to_string())
            }
            Self::Helm => repo
                .write(&file("Chart.yaml"), format!("apiVersion: v2\nname: {name}\nversion: 0.1.0\n"))
                .write_objects(&file("templates/service.yaml"), &service("{{ .Release.Name }}"))
                .write_objects(
                    &file("templates/version.yaml"),
                    &[versioned("{{ .Release.Name }}", "{{ .Values.version }}")],
                ),
        };
    }

    /// Writes the one file that holds the version, and returns its path.
    pub fn write_version(self, repo: &Repo, name: &str, version: &str) -> String {
        let (file, content) = match self {
            Self::Directory => ("version.yaml", versioned(name, version)),
            Self::Kustomize => ("version.yaml", versioned("app", version)),
            Self::Helm => ("values.yaml", json!({"version": version})),
        };
        let path = format!("apps/{name}/{file}");
        repo.write_objects(&path, &[content]);
        path
    }
}
