use super::*;
use crate::diff::merge_patch;
use crate::object::text;

const NOW: &str = "2026-01-05T10:00:30Z";
const EXACTLY_NOW: &str = "2026-01-05T10:00:30.000000Z";

/// `given` is the value of whichever parameter the action takes.
fn outcome(object: &Value, name: &str, given: &str) -> Result<Value, ActionError> {
    let parameters = ["replicas", "instance"].map(|name| (name.to_owned(), given.to_owned())).into();
    let (Effect::Change(object) | Effect::Create(object)) = run(object, name, &parameters, NOW.parse().unwrap())?;
    Ok(object)
}

fn change(object: &Value, name: &str, given: &str) -> Value {
    merge_patch(object, &outcome(object, name, given).unwrap())
}

fn enabled(object: &Value) -> Vec<&'static str> {
    offered(object).into_iter().filter(|action| !action.is_disabled).map(|action| action.name).collect()
}

fn object(group: &str, kind: &str, fields: &Value) -> Value {
    let metadata = json!({"name": "db", "namespace": "shop", "uid": "7"});
    with(&json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": metadata}), fields)
}

fn with(object: &Value, patch: &Value) -> Value {
    let mut object = object.clone();
    json_patch::merge(&mut object, patch);
    object
}

fn annotated(name: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {name: value}}})
}

#[test]
fn a_deployment_is_paused_resumed_scaled_and_restarted() {
    let running = json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": 1}});
    let paused = outcome(&running, "pause", "").unwrap();
    let disabled: Vec<_> = offered(&paused).into_iter().filter(|action| action.is_disabled).collect();
    assert_eq!(disabled.iter().map(|action| action.name).collect::<Vec<_>>(), ["pause"]);
    assert_eq!(outcome(&paused, "resume", "").unwrap(), running);
    assert_eq!(outcome(&running, "scale", " 0").unwrap()["spec"]["replicas"], 0);
    for wrong in ["", "-1", "1.5", "99999999999"] {
        assert_eq!(outcome(&running, "scale", wrong), Err(ActionError::Replicas(wrong.into())));
    }
    let restarted = outcome(&running, "restart", "").unwrap();
    assert!(restarted["spec"]["template"].to_string().contains("2026-01-05T10:00:30Z"));
    assert!(matches!(outcome(&running, "suspend", ""), Err(ActionError::Unknown { .. })));
}

#[test]
fn a_cron_job_makes_a_job_that_it_owns_and_that_is_terminated_once() {
    let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"backoffLimit": 0}});
    let metadata = json!({"name": "n".repeat(52), "uid": "7"});
    let cron_job =
        json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": metadata, "spec": {"jobTemplate": template}});
    let job = outcome(&cron_job, "create-job", "").unwrap();
    assert_eq!(text(&job["metadata"]["name"]).len(), MAX_RUN_NAME_BYTES);
    assert_eq!((&job["metadata"]["ownerReferences"][0]["uid"], &job["spec"]), (&json!("7"), &template["spec"]));
    let terminated = outcome(&job, "terminate", "").unwrap();
    assert!(offered(&terminated).iter().all(|action| action.is_disabled));
    assert!(matches!(outcome(&terminated, "terminate", ""), Err(ActionError::Ended(_))));
}

/// A canary at the first of two steps.
fn canary() -> Value {
    let spec = json!({"strategy": {"canary": {"steps": [{"pause": {}}, {"pause": {}}]}}});
    let status = json!({"currentPodHash": "new", "stableRS": "old", "currentStepIndex": 0});
    object("argoproj.io", "Rollout", &json!({"spec": spec, "status": status}))
}

#[test]
fn a_rollout_is_aborted_retried_and_promoted_only_during_an_update() {
    let running = canary();
    assert_eq!(enabled(&running), ["abort", "pause", "promote-full", "restart", "skip-current-step"]);
    let aborted = outcome(&running, "abort", "").unwrap();
    assert_eq!(aborted["status"]["abort"], true);
    assert_eq!(enabled(&aborted), ["promote-full", "restart", "retry", "skip-current-step"]);
    assert_eq!(outcome(&aborted, "retry", "").unwrap(), running);
    let paused = outcome(&running, "pause", "").unwrap();
    assert_eq!(
        change(&paused, "promote-full", ""),
        json!({"spec": {"paused": false}, "status": {"promoteFull": true}})
    );

    let promoted = with(&running, &json!({"status": {"stableRS": "new", "currentStepIndex": 2}}));
    assert_eq!(enabled(&promoted), ["restart"]);
    assert_eq!(change(&promoted, "promote-full", ""), json!({}));
    assert_eq!(change(&promoted, "restart", ""), json!({"spec": {"restartAt": NOW}}));
}

#[test]
fn resuming_a_rollout_ends_one_pause_and_skipping_ends_one_step() {
    assert_eq!(change(&canary(), "resume", ""), json!({}));
    let waiting = with(&canary(), &json!({"status": {"controllerPause": true, "pauseConditions": [{"reason": "A"}]}}));
    assert_eq!(change(&waiting, "resume", ""), json!({"status": {"pauseConditions": null}}));
    let next = json!({"status": {"pauseConditions": null, "controllerPause": false, "currentStepIndex": 1}});
    assert_eq!(change(&waiting, "skip-current-step", ""), next);
    let analysis = json!({"status": {"canary": {"currentStepAnalysisRunStatus": {"status": "Inconclusive"}}}});
    assert_eq!(change(&with(&waiting, &analysis), "resume", ""), next);
    for stepless in [json!({"status": {"currentStepIndex": 2}}), json!({"spec": {"strategy": {"canary": null}}})] {
        assert!(matches!(outcome(&with(&waiting, &stepless), "skip-current-step", ""), Err(ActionError::NoStep(_))));
    }
}

#[test]
fn an_analysis_is_terminated_while_it_runs() {
    let analysis = |phase| object("argoproj.io", "AnalysisRun", &json!({"status": {"phase": phase}}));
    assert_eq!(change(&analysis("Running"), "terminate", ""), json!({"spec": {"terminate": true}}));
    assert_eq!((enabled(&analysis("Running")), enabled(&analysis("Failed"))), (vec!["terminate"], vec![]));
}

#[test]
fn a_workflow_goes_to_the_controller_of_its_origin_and_is_not_tracked() {
    let instance = "workflows.argoproj.io/controller-instanceid";
    let given = json!({"labels": {"team": "a"}, "finalizers": ["example.com/keep"], "name": "ignored"});
    let fields = json!({
        "metadata": {"labels": {instance: "blue", "app.kubernetes.io/instance": "shop"}},
        "spec": {"workflowSpec": {"entrypoint": "main"}, "workflowMetadata": given},
    });
    let made = |kind| outcome(&object("argoproj.io", kind, &fields), "create-workflow", "").unwrap();
    let (scheduled, templated) = (made("CronWorkflow"), made("WorkflowTemplate"));
    let metadata = &scheduled["metadata"];
    assert_eq!(metadata["labels"], json!({instance: "blue", "team": "a", "workflows.argoproj.io/cron-workflow": "db"}));
    assert_eq!(metadata["annotations"], json!({"workflows.argoproj.io/scheduled-time": NOW}));
    assert_eq!((&metadata["name"], &metadata["finalizers"]), (&json!("db-260105100030"), &given["finalizers"]));
    assert_eq!((&scheduled["kind"], &scheduled["spec"]), (&json!("Workflow"), &json!({"entrypoint": "main"})));
    assert_eq!(templated["spec"], json!({"workflowTemplateRef": {"name": "db"}}));
    assert_eq!(
        templated["metadata"]["labels"],
        json!({instance: "blue", "workflows.argoproj.io/workflow-template": "db"})
    );
}

#[test]
fn only_a_healthy_replica_becomes_the_primary() {
    let status = json!({
        "currentPrimary": "db-1",
        "targetPrimary": "db-1",
        "instancesStatus": {"healthy": ["db-1", "db-2", "db-3"], "failed": ["db-4"]},
        "conditions": [{"type": "Ready", "status": "True"}],
    });
    let cluster = object("postgresql.cnpg.io", "Cluster", &json!({"status": status}));
    for (given, expected) in [("any", "db-2"), ("", "db-2"), ("3", "db-3"), ("db-3", "db-3")] {
        let status = &change(&cluster, "promote", given)["status"];
        assert_eq!([&status["targetPrimary"], &status["targetPrimaryTimestamp"]], [expected, EXACTLY_NOW]);
        assert_eq!([&status["phase"], &status["conditions"][0]["status"]], ["Switchover in progress", "False"]);
    }
    assert_eq!(change(&cluster, "promote", "1"), json!({}));
    let fenced = |list| with(&cluster, &annotated("cnpg.io/fencedInstances", list));
    assert_eq!(change(&fenced(r#"["db-2"]"#), "promote", "any")["status"]["targetPrimary"], "db-3");
    for (cluster, given) in [(cluster.clone(), "4"), (cluster.clone(), "db"), (fenced(r#"["*"]"#), "any")] {
        assert!(matches!(outcome(&cluster, "promote", given), Err(ActionError::NoInstance { .. })), "{given}");
    }
}

#[test]
fn requests_to_operators_are_the_annotations_that_they_watch() {
    for (group, kind, action, name, value) in [
        ("external-secrets.io", "ExternalSecret", "refresh", "force-sync", EXACTLY_NOW),
        ("external-secrets.io", "PushSecret", "push", "force-sync", EXACTLY_NOW),
        ("helm.toolkit.fluxcd.io", "HelmRelease", "reconcile", "reconcile.fluxcd.io/requestedAt", EXACTLY_NOW),
        ("postgresql.cnpg.io", "Cluster", "reload", "cnpg.io/reloadedAt", EXACTLY_NOW),
        ("postgresql.cnpg.io", "Cluster", "restart", "kubectl.kubernetes.io/restartedAt", NOW),
        ("postgresql.cnpg.io", "Cluster", "suspend", "cnpg.io/reconciliationLoop", "disabled"),
        ("keda.sh", "ScaledJob", "pause", "autoscaling.keda.sh/paused", "true"),
        ("keda.sh", "ScaledObject", "paused-replicas", "autoscaling.keda.sh/paused-replicas", "3"),
    ] {
        let before = object(group, kind, &annotated("kept", "yes"));
        assert_eq!(change(&before, action, "3"), annotated(name, value), "{kind} {action}");
        let after = outcome(&before, action, "3").unwrap();
        assert_eq!(enabled(&after).contains(&"resume"), action == "suspend" || group == "keda.sh", "{kind} {action}");
        if enabled(&after).contains(&"resume") {
            assert_eq!(outcome(&after, "resume", "").unwrap(), before);
        }
    }
}

#[test]
fn a_request_that_the_operator_would_ignore_is_disabled() {
    let secret = |spec| enabled(&object("external-secrets.io", "ExternalSecret", &json!({"spec": spec})));
    assert_eq!(secret(json!({"refreshInterval": "1h0m0s"})), ["refresh"]);
    assert_eq!(secret(json!({"refreshInterval": "0s", "refreshPolicy": "OnChange"})), ["refresh"]);
    assert!(secret(json!({"refreshInterval": "0s"})).is_empty());
    assert!(secret(json!({"refreshPolicy": "CreatedOnce"})).is_empty());
    let source = |spec| object("source.toolkit.fluxcd.io", "HelmRepository", &json!({"spec": spec}));
    assert_eq!(enabled(&source(json!({"type": "oci"}))), ["suspend"]);
    assert_eq!(enabled(&outcome(&source(json!({})), "suspend", "").unwrap()), ["resume"]);
}
