//! The rest of what the Application declares: carried over, kept as it is, or pruned with Argo CD.

use serde_json::{Value, json};
use windlass_api::Application;
use windlass_api::names::annotation::{INSTALLATION_ID, SYNC_WAVE, TRACKING_ID};

use super::Translator;
use crate::directives::Directives;
use crate::migration::Component;
use crate::migration::sensitive::holds_credential;
use crate::object::{ApplicationKey, ObjectKey, remove_field, set_field};
use crate::options::{Protection, SyncOptions};

/// The kinds that make up a process. Others, such as an Ingress or a Certificate, outlast it even under its name.
const PROCESS_KINDS: [&str; 14] = [
    "ClusterRole",
    "ClusterRoleBinding",
    "Deployment",
    "HorizontalPodAutoscaler",
    "NetworkPolicy",
    "PodDisruptionBudget",
    "PodMonitor",
    "Role",
    "RoleBinding",
    "Service",
    "ServiceAccount",
    "ServiceMonitor",
    "StatefulSet",
    "VerticalPodAutoscaler",
];

/// After the chart's own waves, and before any prune.
const STOP_WAVE: &str = "-999";

impl Translator<'_> {
    pub(super) fn other_objects(&mut self) {
        let from = self.from;
        let Some(application) = from.application else { return };
        if application.spec.destination.namespace != from.namespace {
            self.out
                .missing
                .push(format!("the chart is installed in the destination's namespace; set that to {}", from.namespace));
        }
        let own = ApplicationKey::of(&application.metadata).object_key();
        for (key, declared) in &from.declared {
            let component = Component::of(declared).filter(|component| {
                PROCESS_KINDS.contains(&key.kind.as_str())
                    || (key.kind == "ConfigMap" && *component == Component::Internal)
            });
            let is_needed = self.needed.contains(key) || component.is_some_and(|one| self.out.staying.contains(&one));
            // The chart has Argo CD's own CRDs. Declared or not, they are never pruned.
            if self.placed.contains(key)
                || (key.is_crd() && key.name.ends_with(".argoproj.io") && key.name.starts_with("app"))
            {
                continue;
            }
            if let Some(component) = component.filter(|_| !is_needed) {
                self.retire(application, key, declared, component);
            } else if *key == own {
                self.out
                    .notes
                    .push("the Application declares itself, and the chart cannot; let a parent declare it".into());
                self.keep(key);
            } else if key.is_secret() || holds_credential(declared) {
                self.keep(key);
            } else {
                self.push("extraObjects", without_marks(declared));
            }
        }
    }

    /// Has the Application neither change nor prune the object.
    pub(super) fn keep(&mut self, key: &ObjectKey) {
        if let Some(declared) = self.from.declared.get(key).filter(|_| self.placed.insert(key.clone())) {
            let mut entry = json!({"apiVersion": declared["apiVersion"], "kind": key.kind, "name": key.name});
            if !key.namespace.is_empty() {
                set_field(&mut entry, &["namespace"], key.namespace.as_str().into());
            }
            self.push("keep", entry);
        }
    }

    /// A process that writes, serves or sends must stop even where nothing is pruned, so it is declared with no replicas.
    fn retire(&mut self, application: &Application, key: &ObjectKey, declared: &Value, component: Component) {
        let options = Directives::read(declared).0.sync_options;
        let is_pruned = application.spec.automated().is_some_and(|policy| policy.prune == Some(true))
            && SyncOptions::of_application(application.spec.sync_options()).with(&options).prune() != Protection::Never;
        let is_harmful =
            key.group == "apps" && (component <= Component::Server || component == Component::Notifications);
        match self.from.live.get(key).filter(|_| is_harmful && !is_pruned) {
            Some(live) => self.push("extraObjects", stopped(key, live)),
            None => self.out.pruned.push(key.clone()),
        }
    }
}

fn stopped(key: &ObjectKey, live: &Value) -> Value {
    let (spec, container) = (&live["spec"], &live["spec"]["template"]["spec"]["containers"][0]);
    let containers = json!([{"name": container["name"], "image": container["image"]}]);
    let mut stopped = json!({
        "apiVersion": "apps/v1",
        "kind": key.kind,
        "metadata": {"name": key.name, "namespace": key.namespace, "annotations": {SYNC_WAVE: STOP_WAVE}},
        "spec": {"replicas": 0, "template": {"metadata": {"labels": spec["selector"]["matchLabels"]}, "spec": {"containers": containers}}},
    });
    // These cannot change.
    for field in ["selector", "serviceName", "podManagementPolicy", "revisionHistoryLimit"] {
        if !spec[field].is_null() {
            set_field(&mut stopped, &["spec", field], spec[field].clone());
        }
    }
    stopped
}

fn without_marks(declared: &Value) -> Value {
    let mut object = declared.clone();
    for name in [TRACKING_ID, INSTALLATION_ID] {
        remove_field(&mut object, &["metadata", "annotations", name]);
    }
    if object["metadata"]["annotations"] == json!({}) {
        remove_field(&mut object, &["metadata", "annotations"]);
    }
    object
}
