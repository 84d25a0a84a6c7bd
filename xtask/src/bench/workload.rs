//! What the Applications deploy.

use clap::ValueEnum;
use serde_json::{Value, json};
use windlass_testbed::Repo;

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

/// A small service but for its ConfigMap. It has no Pods, whose stand-in would be measured too.
pub fn service(name: &str) -> [Value; 4] {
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
    [
        object(
            "apps/v1",
            "Deployment",
            name,
            json!({"spec": {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}}),
        ),
        object(
            "v1",
            "Service",
            name,
            json!({"spec": {"selector": labels, "ports": [{"port": 80, "targetPort": "http"}]}}),
        ),
        object("v1", "ServiceAccount", name, json!({})),
        object("rbac.authorization.k8s.io/v1", "Role", name, json!({"rules": rules})),
    ]
}

impl Tool {
    /// Writes the files of the Application `app-NUMBER` that hold no version.
    pub fn write_fixed(self, repo: &Repo, name: &str) {
        self.write_without(repo, name, "");
    }

    pub fn write_without(self, repo: &Repo, name: &str, kind: &str) {
        let service = |name: &str| Vec::from_iter(service(name).into_iter().filter(|object| object["kind"] != kind));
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
