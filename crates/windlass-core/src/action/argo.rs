//! The actions of Argo Rollouts and Argo Workflows, which do what `kubectl argo rollouts` and `argo submit --from` do.

use serde_json::{Value, json};

use super::{Action, ActionError, Call, Effect, Outcome};
use crate::object::{items, set_field, text};

/// A controller that is given an instance ID runs only the Workflows that carry it.
const INSTANCE_LABEL: &str = "workflows.argoproj.io/controller-instanceid";

pub(super) fn actions(kind: &str, object: &Value) -> Vec<Action> {
    match kind {
        "Rollout" => rollout_actions(object),
        "AnalysisRun" => {
            let has_ended = !matches!(text(&object["status"]["phase"]), "" | "Pending" | "Running");
            let terminate = Action::new("terminate", |call| call.patch(&json!({"spec": {"terminate": true}})));
            vec![terminate.disabled_if(has_ended || object["spec"]["terminate"] == true)]
        }
        "CronWorkflow" => vec![Action::new("create-workflow", |call| Ok(Effect::Create(from_schedule(call))))],
        "WorkflowTemplate" => vec![Action::new("create-workflow", |call| Ok(Effect::Create(from_template(call))))],
        _ => Vec::new(),
    }
}

fn rollout_actions(rollout: &Value) -> Vec<Action> {
    let (is_aborted, is_promoted) = (rollout["status"]["abort"] == true, is_promoted(rollout));
    let is_paused = rollout["spec"]["paused"] == true;
    vec![
        Action::new("abort", |call| call.patch(&json!({"status": {"abort": true}})))
            .disabled_if(is_aborted || is_promoted),
        Action::new("pause", |call| call.patch(&json!({"spec": {"paused": true}})))
            .disabled_if(is_paused || is_aborted || is_promoted),
        Action::new("promote-full", promote_fully).disabled_if(is_promoted),
        Action::new("restart", |call| call.patch(&json!({"spec": {"restartAt": call.time()}}))),
        Action::new("resume", resume).disabled_if(!is_paused && !is_waiting(rollout)),
        Action::new("retry", |call| call.patch(&json!({"status": {"abort": null}}))).disabled_if(!is_aborted),
        Action::new("skip-current-step", skip_step).disabled_if(is_promoted || next_step(rollout).is_none()),
    ]
}

fn is_promoted(rollout: &Value) -> bool {
    text(&rollout["status"]["stableRS"]) == text(&rollout["status"]["currentPodHash"])
}

/// Whether the controller has paused it, at a step or after an analysis.
fn is_waiting(rollout: &Value) -> bool {
    !items(&rollout["status"]["pauseConditions"]).is_empty()
}

/// The index after the last step means that all are done.
fn next_step(rollout: &Value) -> Option<usize> {
    let current = usize::try_from(rollout["status"]["currentStepIndex"].as_u64().unwrap_or(0)).ok()?;
    (current < items(&rollout["spec"]["strategy"]["canary"]["steps"]).len()).then(|| current + 1)
}

/// The patch, and the end of a pause that a person asked for.
fn unpausing(call: &Call<'_>, mut patch: Value) -> Outcome {
    if call.object["spec"]["paused"] == true {
        set_field(&mut patch, &["spec", "paused"], false.into());
    }
    call.patch(&patch)
}

fn promote_fully(call: &Call<'_>) -> Outcome {
    unpausing(call, if is_promoted(call.object) { json!({}) } else { json!({"status": {"promoteFull": true}}) })
}

/// Unlike `kubectl argo rollouts promote`, this skips no running step, so running it twice does no harm.
fn resume(call: &Call<'_>) -> Outcome {
    let (rollout, status) = (call.object, &call.object["status"]);
    if !is_waiting(rollout) {
        return unpausing(call, json!({}));
    }
    let mut changes = json!({"pauseConditions": null});
    // The controller does not leave a step whose analysis was inconclusive by itself.
    if status["canary"]["currentStepAnalysisRunStatus"]["status"] == "Inconclusive"
        && status["controllerPause"] == true
        && let Some(step) = next_step(rollout)
    {
        changes = json!({"pauseConditions": null, "controllerPause": false, "currentStepIndex": step});
    }
    unpausing(call, json!({"status": changes}))
}

fn skip_step(call: &Call<'_>) -> Outcome {
    let step = next_step(call.object).ok_or_else(|| ActionError::NoStep(call.key.clone()))?;
    let mut status = json!({"pauseConditions": null, "currentStepIndex": step});
    // Left set, it would tell the controller that a pause at the next step is over as well.
    if call.object["status"]["controllerPause"] == true {
        set_field(&mut status, &["controllerPause"], false.into());
    }
    call.patch(&json!({"status": status}))
}

fn from_schedule(call: &Call<'_>) -> Value {
    let spec = &call.object["spec"];
    let mut workflow = workflow(call, "workflows.argoproj.io/cron-workflow", &spec["workflowSpec"]);
    let time = json!(call.time());
    set_field(&mut workflow, &["metadata", "annotations", "workflows.argoproj.io/scheduled-time"], time);
    for field in ["labels", "annotations", "finalizers"] {
        if let Some(given) = spec["workflowMetadata"].get(field).filter(|given| !given.is_null()) {
            json_patch::merge(&mut workflow, &json!({"metadata": {field: given}}));
        }
    }
    workflow
}

fn from_template(call: &Call<'_>) -> Value {
    workflow(call, "workflows.argoproj.io/workflow-template", &json!({"workflowTemplateRef": {"name": call.key.name}}))
}

fn workflow(call: &Call<'_>, origin_label: &str, spec: &Value) -> Value {
    let mut metadata = call.metadata_of_run();
    set_field(&mut metadata, &["labels", origin_label], call.key.name.as_str().into());
    if let Some(instance) = call.object["metadata"]["labels"].get(INSTANCE_LABEL) {
        set_field(&mut metadata, &["labels", INSTANCE_LABEL], instance.clone());
    }
    json!({"apiVersion": call.object["apiVersion"], "kind": "Workflow", "metadata": metadata, "spec": spec})
}
