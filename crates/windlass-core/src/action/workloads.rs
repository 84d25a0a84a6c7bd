//! The actions of Kubernetes' own kinds, which do what kubectl does.

use serde_json::{Value, json};

use super::{Action, ActionError, Call, Effect, Outcome};
use crate::object::{items, set_field, text};

pub(super) fn actions(group: &str, kind: &str, object: &Value) -> Vec<Action> {
    let restart = Action::new("restart", |call| {
        let annotations = json!({"kubectl.kubernetes.io/restartedAt": call.time()});
        call.patch(&json!({"spec": {"template": {"metadata": {"annotations": annotations}}}}))
    });
    let scale = Action::new("scale", |call| call.patch(&json!({"spec": {"replicas": call.replicas()?}})));
    let scale = scale.taking(&["replicas"]);
    let is_paused = object["spec"]["paused"] == true;
    match (group, kind) {
        ("apps", "Deployment") => vec![
            Action::new("pause", |call| call.patch(&json!({"spec": {"paused": true}}))).disabled_if(is_paused),
            restart,
            Action::new("resume", |call| call.patch(&json!({"spec": {"paused": null}}))).disabled_if(!is_paused),
            scale,
        ],
        ("apps", "StatefulSet") => vec![restart, scale],
        ("apps", "DaemonSet") => vec![restart],
        ("batch", "CronJob") => {
            let [resume, suspend] = suspension(object);
            vec![Action::new("create-job", |call| Ok(Effect::Create(job_of(call)))), resume, suspend]
        }
        ("batch", "Job") => {
            let [resume, suspend] = suspension(object);
            let actions = [resume, suspend, Action::new("terminate", terminate)];
            if has_ended(object) { actions.map(|action| action.disabled_if(true)).into() } else { actions.into() }
        }
        _ => Vec::new(),
    }
}

/// `resume` and `suspend`, for any kind that has `spec.suspend`.
pub(super) fn suspension(object: &Value) -> [Action; 2] {
    let is_suspended = object["spec"]["suspend"] == true;
    [
        Action::new("resume", |call| call.patch(&json!({"spec": {"suspend": false}}))).disabled_if(!is_suspended),
        Action::new("suspend", |call| call.patch(&json!({"spec": {"suspend": true}}))).disabled_if(is_suspended),
    ]
}

/// The Job controller stops the Pods of a Job with this condition, and then marks it as failed.
fn terminate(call: &Call<'_>) -> Outcome {
    if has_ended(call.object) {
        return Err(ActionError::Ended(call.key.clone()));
    }
    let mut conditions = items(&call.object["status"]["conditions"]).to_vec();
    conditions.push(json!({
        "type": "FailureTarget",
        "status": "True",
        "reason": "ManuallyTerminated",
        "message": "Someone ran the action terminate",
        "lastTransitionTime": call.time(),
    }));
    call.patch(&json!({"status": {"conditions": conditions}}))
}

fn has_ended(job: &Value) -> bool {
    let is_final = |condition: &Value| {
        condition["status"] == "True"
            && matches!(text(&condition["type"]), "Complete" | "Failed" | "FailureTarget" | "SuccessCriteriaMet")
    };
    items(&job["status"]["conditions"]).iter().any(is_final)
}

/// What `kubectl create job --from=cronjob/NAME` makes.
fn job_of(call: &Call<'_>) -> Value {
    let (template, mut metadata) = (&call.object["spec"]["jobTemplate"], call.metadata_of_run());
    for field in ["labels", "annotations"] {
        set_field(&mut metadata, &[field], template["metadata"][field].clone());
    }
    set_field(&mut metadata, &["annotations", "cronjob.kubernetes.io/instantiate"], "manual".into());
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": template["spec"]})
}
