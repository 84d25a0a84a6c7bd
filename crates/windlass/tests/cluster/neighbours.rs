//! One Application's trouble stays its own, and a wait delays only the writes that it is about.

use std::net::TcpListener;

use crate::guardrails::{approve, enforce, pending};
use crate::harness::objects::{automated, deployment, note, object};
use crate::harness::{App, Case, Value, With, items, json, text, wait};

fn child(case: &Case, directory: &str, wave: i32) -> Value {
    let spec = automated().with(json!({"source": {"path": directory}}));
    case.application()
        .with(json!({"metadata": {"name": format!("{}-{directory}", case.name)}, "spec": spec}))
        .in_wave(wave)
}

fn replicas(case: &Case, name: &str) -> Value {
    case.live("Deployment", name)["spec"]["replicas"].clone()
}

#[test]
fn a_stuck_parent_counts_with_the_children_that_it_declares() {
    let case = Case::new("stuck-parent");
    let commit = case.commit(&[note("stays", "1"), note("moves", "1"), note("goes", "1")]);
    let app = case.app(automated());
    app.await_deployed(&commit);
    case.repo.write_objects("root/objects.yaml", &[deployment("db", "held"), child(&case, "team", 1)]);
    case.repo.write_objects("team/objects.yaml", &[child(&case, "shop", 0)]);
    case.repo.write_objects("shop/objects.yaml", &[note("shop", "1")]).commit();
    let root = case.other_app("root", automated());
    root.until("the wait for the first wave", |root| {
        text(&root["status"]["operationState"]["message"]).contains("healthy")
    });
    let uid = case.live("ConfigMap", "moves")["metadata"]["uid"].clone();

    case.repo.write_objects("shop/objects.yaml", &[note("moves", "1")]);
    let commit = case.commit(&[note("stays", "1")]);
    app.refresh();
    case.await_gone("ConfigMap", "goes");
    let result = App::entry(&app.await_operation()["syncResult"]["resources"], "ConfigMap", "moves");
    assert!(text(&result["message"]).contains("stuck-parent-shop declares it"), "{result}");

    case.release_pod("db");
    app.await_deployed(&commit);
    assert_eq!(case.live("ConfigMap", "moves")["metadata"]["uid"], uid);
}

#[test]
fn a_new_application_with_a_slow_repository_delays_a_prune_briefly_and_nothing_else() {
    let case = Case::with_own_windlass("slow-stranger", &[], json!({}));
    let commit = case.commit(&[note("a", "1").in_wave(1), note("old", "1")]);
    let app = case.app(automated());
    app.await_deployed(&commit);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    case.other_app("slow", json!({"source": {"repoURL": format!("http://{}/slow.git", silent.local_addr().unwrap())}}));
    let _fetch = silent.accept().unwrap();

    let commit = case.commit(&[note("a", "2").in_wave(1)]);
    app.refresh();
    app.await_deployed(&commit);
    assert_eq!(case.find("ConfigMap", "old"), None);
}

#[test]
fn taking_back_a_held_deletion_that_the_message_only_counts_withdraws_the_wait() {
    let case = Case::new("many-held");
    let held: Vec<Value> =
        (0..102).map(|n| note(&format!("c{n:03}"), "1").annotated("sync-options", "Prune=confirm")).collect();
    case.commit(&held);
    let app = case.app(json!({}));
    app.sync(json!({}));
    case.commit(&[note("base", "1")]);
    app.start_sync(json!({"prune": true}));
    pending(&app);
    case.commit(&[note("base", "1"), held[101].clone()]);
    app.refresh();
    assert!(text(&app.await_operation()["message"]).starts_with("withdrawn"));
    assert!(case.find("ConfigMap", "c101").is_some());
}

#[test]
fn self_heal_goes_on_during_a_hold_and_leaves_its_digest_alone() {
    let case = Case::new("heal-held");
    enforce(&case, "Change", "verb == 'delete'", "Confirm");
    let commit = case.commit(&[deployment("web", "1"), note("changed", "1"), note("old", "1")]);
    let app = case.app(automated().with(json!({"project": case.name})));
    app.await_deployed(&commit);
    let commit = case.commit(&[deployment("web", "1"), note("changed", "2")]);
    app.refresh();
    let digest = pending(&app);

    case.edit("Deployment", "web", json!({"spec": {"replicas": 0}}));
    wait::until("the drift to be put back", || replicas(&case, "web") == 1);
    app.refresh();
    assert_eq!((pending(&app), &case.live("ConfigMap", "changed")["data"]["value"]), (digest.clone(), &json!("1")));
    approve(&app, &digest);
    assert!(app.await_deployed(&commit)["metadata"]["annotations"]["windlass.dev/record"].is_null());
}

#[test]
fn self_heal_goes_on_at_the_deployed_revision_while_a_dependency_holds_a_newer_one() {
    let case = Case::new("heal-dependent");
    let declare = |db: &str, web: &str| {
        case.repo.write_objects("db/objects.yaml", &[deployment("db", db)]);
        case.commit(&[deployment("web", web)])
    };
    let commit = declare("1", "1");
    let db = case.other_app("db", automated());
    let app = case
        .create_app(json!({"metadata": {"annotations": {"windlass.dev/depends-on": db.name}}, "spec": automated()}));
    app.await_deployed(&commit);
    declare("held", "2");
    app.refresh();
    db.await_health("Progressing");

    case.edit("Deployment", "web", json!({"spec": {"replicas": 0}}));
    wait::until("the drift to be put back", || replicas(&case, "web") == 1);
    app.await_operation();
    assert!(app.await_condition("DependencyWarning").contains(&db.name));
    assert!(
        text(&case.live("Deployment", "web")["spec"]["template"]["spec"]["containers"][0]["image"]).ends_with(":1")
    );
}

#[test]
fn old_history_gives_way_to_large_inline_values() {
    let case = Case::new("large-values");
    case.repo.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n");
    let declare =
        |version: i32| case.repo.write_objects("app/templates/a.yaml", &[note("a", &version.to_string())]).commit();
    declare(0);
    let values = format!("dashboards: {}\n", "x".repeat(150_000));
    let app = case.app(automated().with(json!({"source": {"helm": {"values": values}}})));
    let mut last = Value::Null;
    for version in 1..8 {
        let commit = declare(version);
        app.refresh();
        last = app.await_deployed(&commit);
    }
    let history = items(&last["status"]["history"]);
    assert!(history.len() < 4 && history.last().unwrap()["revision"] == last["status"]["sync"]["revision"]);
}

#[test]
fn an_application_whose_status_cannot_be_stored_says_so() {
    let case = Case::new("huge-values");
    case.repo.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n");
    case.repo.write_objects("app/templates/a.yaml", &[note("a", "1")]).commit();
    let app = case.app(json!({"source": {"helm": {"values": format!("dashboards: {}\n", "x".repeat(900_000))}}}));
    assert!(app.await_condition("ComparisonError").contains("the status cannot be stored"));
    app.patch(json!({"spec": {"source": {"helm": null}}}));
    assert!(app.await_sync("OutOfSync")["status"]["conditions"].is_null());
}

/// Makes the creation of each ConfigMap with the label `slow` take so many seconds, for as long as the result lives.
fn slow_webhook(case: &Case, seconds: u32) -> TcpListener {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let webhook = json!({
        "name": "slow.testbed.example",
        "clientConfig": {"url": format!("https://{}", silent.local_addr().unwrap())},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
        "objectSelector": {"matchLabels": {"slow": case.name}},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": seconds,
        "failurePolicy": "Fail",
    });
    let kind = "ValidatingWebhookConfiguration";
    let configuration = object("admissionregistration.k8s.io/v1", kind, &case.name);
    let with_webhook = |webhook: Value| configuration.clone().with(json!({"webhooks": [webhook]}));
    case.kube.apply("test", "", &with_webhook(webhook.clone().with(json!({"timeoutSeconds": 1}))));
    let (probe, path) =
        (slow_notes(case, "probe", 1), format!("/api/v1/namespaces/{}/configmaps?dryRun=All", case.name));
    let is_refused = || case.kube.request("POST", &path, Some(&probe[0])).is_err();
    wait::until("the webhook to be called", is_refused);
    case.kube.apply("test", "", &with_webhook(webhook.with(json!({"failurePolicy": "Ignore"}))));
    wait::until("the webhook to let writes pass", || !is_refused());
    silent
}

fn slow_notes(case: &Case, prefix: &str, count: usize) -> Vec<Value> {
    let slow =
        |number| note(&format!("{prefix}{number}"), "1").with(json!({"metadata": {"labels": {"slow": case.name}}}));
    (0..count).map(slow).collect()
}

fn created_slow_notes(case: &Case) -> usize {
    let path = format!("/api/v1/namespaces/{}/configmaps?labelSelector=slow", case.name);
    items(&case.kube.request("GET", &path, None).unwrap()["items"]).len()
}

#[test]
fn syncs_behind_a_slow_webhook_leave_requests_for_the_others() {
    let case = Case::with_own_windlass("slow-writes", &[], json!({}));
    for team in ["x", "y", "z"] {
        case.repo.write_objects(&format!("{team}/all.yaml"), &slow_notes(&case, team, 8));
    }
    let commit = case.commit(&[note("motto", "from Git")]);
    case.app(automated()).await_deployed(&commit);
    let _webhook = slow_webhook(&case, 30);
    for app in ["x", "y", "z"].map(|team| case.other_app(team, automated())) {
        app.until("its sync", |application| application["status"]["operationState"]["phase"] == "Running");
    }

    case.edit("ConfigMap", "motto", json!({"data": {"value": "by hand"}}));
    wait::until("the edit to be undone", || case.live("ConfigMap", "motto")["data"]["value"] == "from Git");
    assert_eq!(created_slow_notes(&case), 0);
}

#[test]
fn a_terminated_sync_stops_in_the_middle_of_its_wave() {
    let case = Case::with_own_windlass("slow-wave", &[], json!({}));
    case.commit(&slow_notes(&case, "a", 160));
    let _webhook = slow_webhook(&case, 1);
    let app = case.app(json!({}));
    app.start_sync(json!({}));
    wait::until("the first writes", || created_slow_notes(&case) > 0);

    app.patch(json!({"status": {"operationState": {"phase": "Terminating"}}}));
    assert_eq!(app.await_operation()["phase"], "Failed");
    assert!(created_slow_notes(&case) < 160);
}

#[test]
fn a_wave_of_slow_writes_shows_its_results_as_it_goes() {
    let case = Case::new("slow-results");
    case.commit(&slow_notes(&case, "a", 9));
    let _webhook = slow_webhook(&case, 5);
    let app = case.app(json!({}));
    app.start_sync(json!({}));
    app.until("the first results", |app| {
        let state = &app["status"]["operationState"];
        (1..9).contains(&items(&state["syncResult"]["resources"]).len())
            && text(&state["message"]).contains("left: ConfigMap")
    });
    assert_eq!(app.await_operation()["phase"], "Succeeded");
    assert_eq!(created_slow_notes(&case), 9);
}
