//! The Kubernetes objects and the patches that a scenario's steps stand for.

use serde_json::{Value, json};

use super::scenario::{App, AppSpec, LiveEdit, Manifest, Object, Restriction, SyncRequest};
use crate::bench::stand::CONTROL_NAMESPACE;

const TRACKING_ANNOTATION: &str = "argocd.argoproj.io/tracking-id";
const TRACKING_LABEL: &str = "app.kubernetes.io/instance";
const RBAC: &str = "rbac.authorization.k8s.io";
const SERVER: &str = "https://kubernetes.default.svc";

/// Where an object is. The namespace of a cluster-scoped one is empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub object: Object,
    pub group: String,
    pub kind: &'static str,
    pub plural: &'static str,
    pub namespace: String,
    pub name: String,
}

impl Address {
    pub fn collection(&self) -> String {
        let root = if self.group.is_empty() { "/api/v1".to_owned() } else { format!("/apis/{}/v1", self.group) };
        let scope = if self.namespace.is_empty() { String::new() } else { format!("/namespaces/{}", self.namespace) };
        format!("{root}{scope}/{}", self.plural)
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.collection(), self.name)
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let separator = if self.namespace.is_empty() { "" } else { "/" };
        write!(out, "{:?} ({} {}{separator}{})", self.object, self.kind, self.namespace, self.name)
    }
}

/// The names of one scenario, which no other has.
pub struct Names {
    /// Of the first namespace, the project and the repository, and the start of the others.
    pub base: String,
}

impl Names {
    pub fn new(number: u32) -> Self {
        Self { base: format!("scenario-{number}") }
    }

    pub fn second_namespace(&self) -> String {
        format!("{}-second", self.base)
    }

    pub fn app(&self, app: App) -> String {
        format!("{}-{}", self.base, directory(app))
    }

    pub fn widget_group(&self) -> String {
        format!("{}.windlass.example", self.base)
    }

    /// Its address when it is deployed to `namespace`.
    pub fn address(&self, object: Object, namespace: &str) -> Address {
        let widgets = self.widget_group();
        let namespaced = |name: &str| (namespace.to_owned(), name.to_owned());
        let global = |name: String| (String::new(), name);
        let (group, kind, plural, (namespace, name)) = match object {
            Object::ConfigMap => ("", "ConfigMap", "configmaps", namespaced("settings")),
            Object::ImmutableConfigMap => ("", "ConfigMap", "configmaps", namespaced("immutable")),
            Object::Copy => ("", "ConfigMap", "configmaps", namespaced("copy")),
            Object::Secret => ("", "Secret", "secrets", namespaced("password")),
            Object::Claim => ("", "PersistentVolumeClaim", "persistentvolumeclaims", namespaced("data")),
            Object::Job => ("batch", "Job", "jobs", namespaced("migrate")),
            Object::FailingJob => ("batch", "Job", "jobs", namespaced("failing")),
            Object::Service => ("", "Service", "services", namespaced("web")),
            Object::RoleBinding => (RBAC, "RoleBinding", "rolebindings", namespaced("readers")),
            Object::ClusterRoleBinding => {
                (RBAC, "ClusterRoleBinding", "clusterrolebindings", global(self.base.clone()))
            }
            Object::Namespace => ("", "Namespace", "namespaces", global(format!("{}-declared", self.base))),
            Object::DestinationNamespace => ("", "Namespace", "namespaces", global(self.base.clone())),
            Object::Crd => (
                "apiextensions.k8s.io",
                "CustomResourceDefinition",
                "customresourcedefinitions",
                global(format!("widgets.{widgets}")),
            ),
            Object::Widget => (widgets.as_str(), "Widget", "widgets", namespaced("widget")),
        };
        Address { object, group: group.to_owned(), kind, plural, namespace, name }
    }

    /// It names no namespace, so it follows the Application's destination.
    pub fn object(&self, manifest: &Manifest) -> Value {
        let Address { group, kind, name, .. } = self.address(manifest.object, &self.base);
        let fixed = format!("fixed-{}", manifest.immutable_value);
        let job = |tag: &str| {
            let container = json!({"name": fixed, "image": format!("registry.example/job:{tag}")});
            let pod = json!({"restartPolicy": "Never", "containers": [container]});
            json!({"spec": {"backoffLimit": 0, "template": {"spec": pod}}})
        };
        let mut object = match manifest.object {
            Object::ConfigMap | Object::Copy => json!({"data": {"value": fixed}}),
            Object::ImmutableConfigMap => json!({"immutable": true, "data": {"value": fixed}}),
            Object::Secret => json!({"type": format!("windlass.example/{fixed}"), "data": {"value": "dGVzdA=="}}),
            Object::Claim => json!({"spec": {
                "storageClassName": fixed,
                "accessModes": ["ReadWriteOnce"],
                "resources": {"requests": {"storage": "1Gi"}},
            }}),
            Object::Job => job("1"),
            Object::FailingJob => job("crashing"),
            Object::Service if manifest.immutable_value == 0 => json!({"spec": {"ports": [{"port": 80}]}}),
            Object::Service => json!({"spec": {"clusterIP": "None", "ports": [{"port": 80}]}}),
            Object::RoleBinding | Object::ClusterRoleBinding => json!({
                "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": fixed},
                "subjects": [{"apiGroup": RBAC, "kind": "Group", "name": "readers"}],
            }),
            Object::Namespace | Object::DestinationNamespace => json!({}),
            Object::Crd => self.crd(manifest.immutable_value),
            Object::Widget => json!({"spec": {"value": fixed}}),
        };
        object["apiVersion"] = format!("{group}/v1").trim_start_matches('/').into();
        object["kind"] = kind.into();
        object["metadata"] = json!({"name": name, "labels": {"value": manifest.value.to_string()}});
        if !manifest.annotations.is_empty() {
            object["metadata"]["annotations"] = json!(manifest.annotations);
        }
        object
    }

    /// The API server refuses an update that drops the stored version, and accepts the same CRD as a new one.
    fn crd(&self, immutable_value: u32) -> Value {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let name = format!("v{}", immutable_value + 1);
        json!({"spec": {
            "group": self.widget_group(),
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": name, "served": true, "storage": true, "schema": schema}],
        }})
    }

    /// Both the Application and the merge patch that changes it. The API server drops the nulls of a new one.
    pub fn application(&self, app: App, spec: &AppSpec, repo_url: &str) -> Value {
        let namespace = if spec.uses_second_namespace { self.second_namespace() } else { self.base.clone() };
        let automated = spec.automated.map(|policy| json!({"prune": policy.prune, "allowEmpty": policy.allow_empty}));
        json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {"name": self.app(app), "namespace": CONTROL_NAMESPACE},
            "spec": {
                "project": self.base,
                "source": {"repoURL": repo_url, "targetRevision": "main", "path": directory(app)},
                "destination": {"server": SERVER, "namespace": namespace},
                // Retries would only make a sync that fails take minutes.
                "syncPolicy": {"automated": automated, "syncOptions": spec.sync_options, "retry": {"limit": 0}},
            },
        })
    }

    /// Both the AppProject and the merge patch that changes it.
    pub fn project(&self, restriction: Restriction) -> Value {
        let namespace = if restriction == Restriction::FirstNamespace { self.second_namespace() } else { "*".into() };
        let mut spec = json!({
            "sourceRepos": ["*"],
            "destinations": [{"server": SERVER, "namespace": namespace}],
            "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
            "clusterResourceBlacklist": [],
            "namespaceResourceBlacklist": [],
        });
        if let Restriction::KindOf(object) = restriction {
            let Address { group, kind, namespace, .. } = self.address(object, &self.base);
            let list = if namespace.is_empty() { "clusterResourceBlacklist" } else { "namespaceResourceBlacklist" };
            spec[list] = json!([{"group": group, "kind": kind}]);
        }
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": self.base}, "spec": spec})
    }

    /// The patch of an Application that starts a sync.
    pub fn operation(&self, request: &SyncRequest, revision: &str) -> Value {
        let strategy = if request.skips_hooks { "apply" } else { "hook" };
        let mut sync = json!({
            "revision": revision,
            "prune": request.prune,
            "dryRun": request.dry_run,
            "syncStrategy": {strategy: {"force": request.force}},
            "syncOptions": request.sync_options,
        });
        if !request.only.is_empty() {
            let addresses = request.only.iter().map(|object| self.address(*object, &self.base));
            sync["resources"] =
                addresses.map(|at| json!({"group": at.group, "kind": at.kind, "name": at.name})).collect();
        }
        // Argo CD's controller would go on from the results of the sync before, so `SetAppOperation` in
        // util/argo/argo.go clears them too.
        json!({
            "operation": {"initiatedBy": {"username": "differential"}, "sync": sync},
            "status": {"operationState": null},
        })
    }

    /// `owner` is a live cluster-scoped object, which may own an object of any scope.
    pub fn live_patch(&self, edit: LiveEdit, live: &Value, owner: &Value) -> Value {
        let metadata = match edit {
            LiveEdit::Annotate(key, text) => json!({"annotations": {key: text}}),
            LiveEdit::AddOwner { is_controller } => json!({"ownerReferences": [{
                "apiVersion": owner["apiVersion"],
                "kind": owner["kind"],
                "name": owner["metadata"]["name"],
                "uid": owner["metadata"]["uid"],
                "controller": is_controller,
            }]}),
            LiveEdit::TrackBy(app) => {
                let (name, metadata) = (app.map(|app| self.app(app)), &live["metadata"]);
                let identity = metadata["annotations"][TRACKING_ANNOTATION].as_str().and_then(|id| id.split_once(':'));
                let annotation = name.as_ref().zip(identity).map(|(name, (_, identity))| format!("{name}:{identity}"));
                let label = metadata["labels"][TRACKING_LABEL].as_str().and(name);
                json!({"annotations": {TRACKING_ANNOTATION: annotation}, "labels": {TRACKING_LABEL: label}})
            }
        };
        json!({"metadata": metadata})
    }

    /// What a tool makes that copies an object's metadata to another.
    pub fn copy_of(&self, live: &Value) -> Value {
        let mut copy = self.object(&Manifest::plain(Object::Copy));
        for (field, key) in [("annotations", TRACKING_ANNOTATION), ("labels", TRACKING_LABEL)] {
            if let Some(text) = live["metadata"][field][key].as_str() {
                copy["metadata"][field][key] = text.into();
            }
        }
        copy
    }
}

pub fn directory(app: App) -> &'static str {
    match app {
        App::Main => "main",
        App::Other => "other",
    }
}
