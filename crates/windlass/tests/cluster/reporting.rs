//! Events and metrics.

use crate::harness::objects::{automated, note, secret};
use crate::harness::{App, Case, HOME, IN_CLUSTER, Value, With, json, text, wait};

fn events(app: &App) -> Vec<Value> {
    let mut events = HOME.kube().list("Event", &app.namespace);
    events.retain(|event| event["involvedObject"]["name"] == app.name);
    events
}

#[track_caller]
fn await_event(app: &App, kind: &str, reason: &str, words: &str) -> Value {
    let is_it =
        |event: &Value| event["type"] == kind && event["reason"] == reason && text(&event["message"]).contains(words);
    wait::until_some(&format!("a {kind} Event {reason} about {words}"), || events(app).into_iter().find(is_it))
}

#[test]
fn events_tell_of_operations_and_of_changes_in_status() {
    let case = Case::new("events");
    let good = case.commit(&[note("motto", "one")]);
    let app = case.app(automated().with(json!({"syncPolicy": {"retry": {"limit": 0}}})));
    let uid = app.await_deployed(&good)["metadata"]["uid"].clone();

    await_event(&app, "Normal", "OperationStarted", &good);
    await_event(&app, "Normal", "ResourceUpdated", "Synced");
    await_event(&app, "Normal", "ResourceUpdated", "Healthy");
    let completed = await_event(&app, "Normal", "OperationCompleted", &good);
    assert_eq!(completed["involvedObject"]["kind"], "Application");
    assert_eq!(completed["involvedObject"]["uid"], uid, "kubectl describe finds Events by this");

    let bad = case.commit(&[note("Not A Name", "one")]);
    app.refresh();
    await_event(&app, "Warning", "OperationCompleted", &bad);
}

#[test]
fn a_secret_value_reaches_no_status_event_or_log() {
    const VALUE: &str = "correct-horse-battery";
    const ENCODED: &str = "Y29ycmVjdC1ob3JzZS1iYXR0ZXJ5";
    let case = Case::new("no-leak");
    let login = |password: &str| secret("login", json!({"password": password})).with(json!({"immutable": true}));
    case.commit(&[login("first")]);
    let app = case.app(json!({}));
    app.sync(json!({}));

    let commit = case.commit(&[login(VALUE)]);
    app.refresh();
    assert!(app.failing_sync(json!({})).contains("immutable"));
    await_event(&app, "Warning", "OperationCompleted", &commit);
    for place in [app.get().to_string(), Value::from(events(&app)).to_string(), case.log()] {
        assert!(!place.contains(VALUE) && !place.contains(ENCODED), "{place}");
    }
}

#[test]
fn metrics_have_the_names_and_labels_that_dashboards_query() {
    let case = Case::new("metrics");
    let commit = case.commit(&[note("motto", "one")]);
    let app = case.app(json!({}));
    app.sync(json!({}));
    app.sync(json!({}));
    app.await_deployed(&commit);

    let own = [("name", "metrics"), ("namespace", &*case.control_namespace), ("project", "default")];
    let await_metric = |name: &str, labels: &[(&str, &str)], wanted: Option<f64>| {
        let labels = [&own, labels].concat();
        wait::until(&format!("{name}{labels:?} to be {wanted:?}"), || case.metrics().sum(name, &labels) == wanted);
    };
    let info = [
        ("sync_status", "Synced"),
        ("health_status", "Healthy"),
        ("autosync_enabled", "false"),
        ("repo", case.repo.url()),
        ("dest_server", IN_CLUSTER),
        ("dest_namespace", "metrics"),
    ];
    await_metric("argocd_app_info", &info, Some(1.0));
    await_metric("argocd_app_sync_total", &[("phase", "Succeeded"), ("dest_server", IN_CLUSTER)], Some(2.0));

    let metrics = case.metrics();
    for (name, label) in [
        ("argocd_app_reconcile_count", ("dest_server", IN_CLUSTER)),
        ("argocd_app_reconcile_bucket", ("le", "+Inf")),
        ("argocd_cluster_info", ("server", IN_CLUSTER)),
        ("argocd_cluster_connection_status", ("server", IN_CLUSTER)),
        ("argocd_cluster_api_resources", ("server", IN_CLUSTER)),
        ("argocd_cluster_api_resource_objects", ("server", IN_CLUSTER)),
        ("argocd_cluster_events_total", ("server", IN_CLUSTER)),
        ("argocd_git_request_total", ("repo", case.repo.url())),
    ] {
        assert!(metrics.sum(name, &[label]).is_some_and(|sum| sum > 0.0), "{name} has no series with {label:?}");
    }

    case.commit(&[note("Not A Name", "one")]);
    app.refresh();
    app.failing_sync(json!({}));
    await_metric("argocd_app_sync_total", &[("phase", "Failed")], Some(1.0));
    await_metric("argocd_app_info", &[("sync_status", "OutOfSync")], Some(1.0));
    await_metric("argocd_app_info", &[], Some(1.0));

    app.delete();
    await_metric("argocd_app_info", &[], None);
}
