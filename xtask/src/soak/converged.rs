//! What must come to hold once the faults have ended.

use serde_json::Value;

use super::manifests::{self, PARENT};
use super::model::{Fate, Model};
use super::world::{Snapshot, items, text};

/// Everything in which the cluster is not yet what the model says.
pub fn shortfalls(model: &Model, head: &str, snapshot: &Snapshot) -> Vec<String> {
    let wanted: Vec<&str> = model.apps.keys().map(String::as_str).chain([PARENT]).collect();
    let missing = wanted.iter().filter(|name| !snapshot.apps.contains_key(**name));
    let mut found: Vec<String> = missing.map(|name| format!("the Application {name} is missing")).collect();
    for (name, app) in &snapshot.apps {
        if !wanted.contains(&name.as_str()) {
            found.push(format!("the Application {name} should be gone, and is {}", describe(app)));
        } else if !is_at_rest(app, head, model) {
            found.push(format!("the Application {name} is {}", describe(app)));
        }
    }
    for (name, object) in &model.objects {
        match (&object.declared_by, snapshot.objects.get(name)) {
            (Some(_), None) => found.push(format!("{name} is missing")),
            (Some(owner), Some(live)) => {
                let tracking = text(&live["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"]);
                if manifests::value_of(live) != Some(object.value) || !tracking.starts_with(&format!("{owner}:")) {
                    let value = manifests::value_of(live).unwrap_or_default();
                    found.push(format!("{name} is {value} of {tracking}, and should be {} of {owner}", object.value));
                }
            }
            (None, Some(_)) if model.fate(object) == Fate::Deleted => found.push(format!("{name} should be gone")),
            (None, _) => {}
        }
    }
    let held = snapshot.hooks.iter().filter(|(_, hook)| !items(&hook["metadata"]["finalizers"]).is_empty());
    found.extend(held.map(|(name, _)| format!("the hook {name} is still held by a finalizer")));
    found
}

fn is_at_rest(app: &Value, head: &str, model: &Model) -> bool {
    let status = &app["status"];
    // An object that Prune=false keeps leaves its Application OutOfSync.
    let is_kept = |resource: &Value| {
        let object = model.objects.get(text(&resource["name"]));
        object.is_some_and(|object| object.declared_by.is_none() && object.survives_prune)
    };
    let is_settled = |resource: &Value| resource["status"] != "OutOfSync" || is_kept(resource);
    status["sync"]["revision"] == head
        && (status["sync"]["status"] == "Synced" || items(&status["resources"]).iter().any(is_kept))
        && items(&status["resources"]).iter().all(is_settled)
        && status["health"]["status"] == "Healthy"
        && app["operation"].is_null()
        && !matches!(text(&status["operationState"]["phase"]), "Running" | "Terminating")
        && !items(&status["conditions"]).iter().any(|condition| text(&condition["type"]).ends_with("Error"))
}

fn describe(app: &Value) -> String {
    let status = &app["status"];
    let fields =
        ["/sync/status", "/sync/revision", "/health/status", "/operationState/phase", "/operationState/message"];
    let conditions = items(&status["conditions"]).iter().map(|condition| &condition["message"]);
    fields.iter().filter_map(|field| status.pointer(field)).chain(conditions).map(text).collect::<Vec<_>>().join(", ")
}
