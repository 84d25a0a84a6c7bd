//! The actions of a CloudNativePG Cluster, which do what `kubectl cnpg` does.

use serde_json::{Value, json};

use super::{Action, ActionError, Call, Outcome};
use crate::object::{annotation, items, text};

const RECONCILIATION: &str = "cnpg.io/reconciliationLoop";
/// A JSON list of the instances whose PostgreSQL is kept stopped, in which `*` means all.
const FENCED: &str = "cnpg.io/fencedInstances";

pub(super) fn actions(cluster: &Value) -> Vec<Action> {
    let is_suspended = annotation(cluster, RECONCILIATION) == Some("disabled");
    vec![
        Action::new("promote", promote).taking(&["instance"]).disabled_if(candidates(cluster).is_empty()),
        Action::new("reload", |call| call.annotate("cnpg.io/reloadedAt", call.exact_time())),
        Action::new("restart", |call| call.annotate("kubectl.kubernetes.io/restartedAt", json!(call.time()))),
        Action::new("resume", |call| call.annotate(RECONCILIATION, Value::Null)).disabled_if(!is_suspended),
        Action::new("suspend", |call| call.annotate(RECONCILIATION, "disabled")).disabled_if(is_suspended),
    ]
}

/// The healthy replicas that could take over.
fn candidates(cluster: &Value) -> Vec<&str> {
    let status = &cluster["status"];
    let fenced: Vec<String> =
        annotation(cluster, FENCED).and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default();
    let is_free = |name: &&str| {
        status["currentPrimary"] != *name
            && status["targetPrimary"] != *name
            && !fenced.iter().any(|fenced| fenced == name || fenced == "*")
    };
    items(&status["instancesStatus"]["healthy"]).iter().map(text).filter(is_free).collect()
}

/// `instance` is a Pod's name, its number, or `any`.
fn promote(call: &Call<'_>) -> Outcome {
    let (wanted, status, candidates) = (call.parameter("instance"), &call.object["status"], candidates(call.object));
    let is_named = |name: &str| name == wanted || name == format!("{}-{wanted}", call.key.name);
    if status["targetPrimary"].as_str().is_some_and(is_named) {
        return call.patch(&json!({}));
    }
    let Some(instance) = candidates.iter().find(|name| matches!(wanted, "" | "any") || is_named(name)) else {
        let candidates = candidates.into_iter().map(str::to_owned).collect();
        return Err(ActionError::NoInstance { cluster: call.key.name.clone(), wanted: wanted.to_owned(), candidates });
    };
    // Whoever waits for Ready must not see that of the old primary.
    let mut conditions = items(&status["conditions"]).to_vec();
    for ready in conditions.iter_mut().filter(|found| found["type"] == "Ready" && found["status"] == "True") {
        *ready = json!({
            "type": "Ready",
            "status": "False",
            "reason": "ClusterIsNotReady",
            "message": "Someone ran the action promote",
            "lastTransitionTime": call.time(),
        });
    }
    call.patch(&json!({"status": {
        "targetPrimary": instance,
        "targetPrimaryTimestamp": call.exact_time(),
        "phase": "Switchover in progress",
        "phaseReason": format!("Switching over to {instance}"),
        "conditions": (!conditions.is_empty()).then_some(conditions),
    }}))
}
