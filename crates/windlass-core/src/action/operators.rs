//! The actions of External Secrets, Flux and KEDA, which set the annotations and fields that their manuals name.

use serde_json::{Value, json};

use super::workloads::suspension;
use super::{Action, Call, Outcome};
use crate::object::{annotation, text};

const PAUSED: &str = "autoscaling.keda.sh/paused";
const PAUSED_REPLICAS: &str = "autoscaling.keda.sh/paused-replicas";

pub(super) fn external_secrets(kind: &str, object: &Value) -> Vec<Action> {
    let force_sync = |call: &Call<'_>| -> Outcome { call.annotate("force-sync", call.exact_time()) };
    match kind {
        "ExternalSecret" => vec![Action::new("refresh", force_sync).disabled_if(is_fetched_once(&object["spec"]))],
        "PushSecret" => vec![Action::new("push", force_sync)],
        _ => Vec::new(),
    }
}

/// The operator ignores a request to refresh such a secret.
fn is_fetched_once(spec: &Value) -> bool {
    let is_zero = |duration: &str| !duration.contains(|digit| matches!(digit, '1'..='9'));
    match text(&spec["refreshPolicy"]) {
        "CreatedOnce" => true,
        "OnChange" => false,
        _ => spec["refreshInterval"].as_str().is_some_and(is_zero),
    }
}

pub(super) fn flux(controller: &str, kind: &str, object: &Value) -> Vec<Action> {
    let [resume, suspend] = suspension(object);
    match (controller, kind) {
        ("notification", "Alert" | "Provider") => vec![resume, suspend],
        ("source", "Bucket" | "GitRepository" | "HelmChart" | "HelmRepository" | "OCIRepository")
        | ("image", "ImageRepository" | "ImageUpdateAutomation")
        | ("helm", "HelmRelease")
        | ("kustomize", "Kustomization")
        | ("notification", "Receiver") => {
            // A HelmRepository of type oci is only data.
            let is_idle = object["spec"]["suspend"] == true || object["spec"]["type"] == "oci";
            let reconcile =
                Action::new("reconcile", |call| call.annotate("reconcile.fluxcd.io/requestedAt", call.exact_time()));
            vec![reconcile.disabled_if(is_idle), resume, suspend]
        }
        _ => Vec::new(),
    }
}

pub(super) fn keda(kind: &str, object: &Value) -> Vec<Action> {
    // KEDA takes any value for true that Go does not read as false.
    let is_frozen =
        annotation(object, PAUSED).is_some_and(|value| !matches!(value, "0" | "f" | "F" | "false" | "False" | "FALSE"));
    let is_paused = is_frozen || (kind == "ScaledObject" && annotation(object, PAUSED_REPLICAS).is_some());
    let pause = Action::new("pause", |call| call.annotate(PAUSED, "true")).disabled_if(is_paused);
    let resume = Action::new("resume", |call| {
        call.patch(&json!({"metadata": {"annotations": {PAUSED: null, PAUSED_REPLICAS: null}}}))
    });
    let resume = resume.disabled_if(!is_paused);
    match kind {
        "ScaledJob" => vec![pause, resume],
        "ScaledObject" => {
            let pause_at =
                Action::new("paused-replicas", |call| call.annotate(PAUSED_REPLICAS, call.replicas()?.to_string()));
            vec![pause, pause_at.taking(&["replicas"]).disabled_if(is_frozen), resume]
        }
        _ => Vec::new(),
    }
}
