use serde_json::{Value, json};

use super::*;

/// `status` is laid over that of a Synced and Healthy Application.
fn application(spec: Value, status: Value) -> Application {
    let mut all = json!({"sync": {"status": "Synced", "revision": "abc"}, "health": {"status": "Healthy"}});
    all.as_object_mut().unwrap().extend(status.as_object().unwrap().clone());
    serde_json::from_value(json!({"metadata": {"name": "shop"}, "spec": spec, "status": all})).unwrap()
}

fn told(application: &Application, nodes: Value, windows: Value) -> Vec<String> {
    let nodes: Vec<ResourceNode> = serde_json::from_value(nodes).unwrap();
    let explanation = explain(application, &nodes, &serde_json::from_value(windows).unwrap());
    let lines = |reason: Reason| [vec![reason.message], reason.details, vec![reason.advice]].concat();
    explanation.reasons.into_iter().flat_map(lines).filter(|line| !line.is_empty()).collect()
}

fn drifted(spec: Value, operation_state: Value) -> Application {
    let differences = json!([{"path": "spec.replicas", "manager": "kubectl-scale"}]);
    let web = json!({"group": "apps", "kind": "Deployment", "name": "web", "status": "OutOfSync", "differences": differences});
    let sync = json!({"status": "OutOfSync", "revision": "abc"});
    application(spec, json!({"sync": sync, "resources": [web], "operationState": operation_state}))
}

fn pod(name: &str, parent: (&str, &str, &str), reason: &str) -> Value {
    json!({
        "kind": "Pod", "name": name, "images": ["web:2"], "health": {"status": "Degraded"},
        "parentRefs": [{"group": parent.0, "kind": parent.1, "name": parent.2}],
        "info": [{"name": "Status Reason", "value": reason}],
    })
}

#[test]
fn a_warning_does_not_unsettle_but_an_error_or_a_requested_sync_does() {
    let with = |kind| application(json!({}), json!({"conditions": [{"type": kind, "message": "m"}]}));
    let is_settled = |application: &Application| explain(application, &[], &Windows::default()).settled;
    assert!(is_settled(&with("OrphanedResourceWarning")));
    assert!(!is_settled(&with("NovelError")));
    assert!(!is_settled(&Application { operation: Some(Box::default()), ..with("SomeWarning") }));
    assert_eq!(told(&Application::default(), json!([]), json!({}))[0], "No controller has looked at it yet");
}

#[test]
fn drift_names_the_field_its_writer_and_why_it_stays() {
    let synced = |heals| json!({"phase": "Succeeded", "syncResult": {"revision": "abc"}, "operation": {"sync": {"autoHealAttemptsCount": heals}}});
    let automated = |policy| json!({"syncPolicy": {"automated": policy}});
    for (spec, state, why) in [
        (json!({}), synced(0), "Automated sync is off"),
        (automated(json!({})), synced(0), "selfHeal is off"),
        (automated(json!({})), Value::Null, "Automated sync is due"),
        (automated(json!({"selfHeal": true})), synced(4), "healed 4 times in a row"),
    ] {
        let lines = told(&drifted(spec, state), json!([]), json!({}));
        assert_eq!(lines[0], "apps/Deployment web differs from what is declared");
        assert_eq!(lines[1], "spec.replicas was changed in the cluster by kubectl-scale");
        assert!(lines[2].contains(why), "{lines:?}");
    }
}

#[test]
fn a_closed_window_comes_first_and_an_open_allowance_is_no_reason() {
    let window = |kind| json!([{"kind": kind, "schedule": "0 22 * * *", "duration": "1h"}]);
    let first = |windows| told(&drifted(json!({}), Value::Null), json!([]), windows).remove(0);
    assert!(first(json!({"activeWindows": window("deny")})).starts_with("A deny window"));
    assert!(first(json!({"assignedWindows": window("allow"), "activeWindows": null})).ends_with("none is open"));
    assert!(first(json!({"assignedWindows": window("allow"), "activeWindows": window("allow")})).contains("differs"));
    assert!(told(&application(json!({}), json!({})), json!([]), json!({"activeWindows": window("deny")})).is_empty());
}

#[test]
fn an_unhealthy_workload_is_traced_to_its_own_pods_even_through_a_cycle_of_owners() {
    let web = json!({"group": "apps", "kind": "Deployment", "name": "web", "health": {"status": "Progressing"}});
    let application = application(json!({}), json!({"health": {"status": "Progressing"}, "resources": [web]}));
    let owners = json!([{"group": "apps", "kind": "Deployment", "name": "web"}, {"kind": "Pod", "name": "web-1-a"}]);
    let set = ("apps", "ReplicaSet", "web-1");
    let nodes = json!([
        {"group": "apps", "kind": "ReplicaSet", "name": "web-1", "parentRefs": owners},
        pod("web-1-b", set, "ImagePullBackOff"),
        pod("web-1-a", set, "ImagePullBackOff"),
        pod("other", ("apps", "ReplicaSet", "other"), "CrashLoopBackOff"),
    ]);
    assert_eq!(
        told(&application, nodes, json!({})),
        [
            "apps/Deployment web is Progressing",
            "the Pod web-1-a, like 1 more, can't pull its image web:2 (ImagePullBackOff)"
        ]
    );
}

#[test]
fn a_running_sync_names_its_hook_and_the_hooks_pod() {
    let hook =
        json!({"group": "batch", "kind": "Job", "name": "migrate", "hookType": "PreSync", "hookPhase": "Running"});
    let state = json!({"phase": "Running", "message": "waiting for a hook", "syncResult": {"resources": [hook]}});
    let nodes = json!([pod("migrate-x", ("batch", "Job", "migrate"), "Init:CrashLoopBackOff")]);
    let lines = told(&drifted(json!({}), state), nodes, json!({}));
    let expected = [
        "A sync is running: waiting for a hook",
        "the PreSync hook batch/Job migrate has not finished",
        "the Pod migrate-x keeps crashing (Init:CrashLoopBackOff)",
    ];
    assert_eq!(lines[..3], expected);
    assert!(!lines.concat().contains("Automated sync is off"));
}

#[test]
fn a_hold_is_told_once_and_says_what_to_run_for_a_tenants_application() {
    let message = format!("waiting for approval of plan {}: delete A; delete B. Approve it with: x", "0f".repeat(16));
    let mut held = drifted(json!({}), json!({"phase": "Running", "message": message}));
    held.status.conditions = vec![
        crate::conditions::new(ConditionType::DependencyWarning, "db"),
        crate::conditions::new(ConditionType::ApprovalPendingWarning, &message),
    ];
    let (name, text) = crate::record::migrate(&held).unwrap().edit(&held).unwrap();
    held.metadata.annotations.insert(name.into(), text.unwrap());
    (held.metadata.namespace, held.status.controller_namespace) = ("team".into(), "argocd".into());
    let lines = told(&held, json!([]), json!({}));
    assert_eq!(lines[1..4], ["delete A", "delete B", "Review and approve them: windlass app approve team/shop"]);
    assert_eq!(lines[4], "A dependency holds automated sync: db");
    assert!(!lines.concat().contains("A sync is running"));
}

#[test]
fn many_objects_are_counted_and_not_listed() {
    let extra = |n: usize| json!({"kind": "ConfigMap", "name": format!("c{n}"), "status": "OutOfSync", "requiresPruning": true});
    let status = json!({"sync": {"status": "OutOfSync"}, "resources": (0..500).map(extra).collect::<Vec<_>>()});
    let lines = told(&application(json!({"syncPolicy": {"automated": {}}}), status), json!([]), json!({}));
    assert_eq!(lines[10..12], ["And 490 more not Synced", "Automated sync does not prune"]);
}

#[test]
fn a_status_that_no_controller_keeps_is_not_settled() {
    let application = application(json!({}), json!({"reconciledAt": "2026-03-01T10:00:00Z"}));
    let is_settled = |controller: Controller, now: &str| {
        let reason = controller.reason(&application, Polling::default(), now.parse().unwrap());
        explain(&application, &[], &Windows::default()).doubted(&application, reason).settled
    };
    let (soon, late) = ("2026-03-01T10:03:00Z", "2026-03-01T11:00:00Z");
    assert!(is_settled(Controller::Running, late) && is_settled(Controller::Unknown, soon));
    assert!(!is_settled(Controller::Absent, soon) && !is_settled(Controller::Conflicting, soon));
    assert!(!is_settled(Controller::Unknown, late));
}
