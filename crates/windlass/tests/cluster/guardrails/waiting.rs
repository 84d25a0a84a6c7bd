//! Syncs that do not get stuck: newer commits, and dependencies.

use super::pending;
use crate::harness::objects::{automated, deployment, hook, note};
use crate::harness::{Case, With, items, json};

#[test]
fn a_running_hook_finishes_before_a_newer_commit_takes_over_and_runs_in_full() {
    let case = Case::new("supersede");
    let declare = |check: &str, web: &str| {
        case.commit(&[hook("PreSync", "check", check), deployment("web", web), hook("PostSync", "announce", "1")])
    };
    let first = declare("held", "unpullable");
    let app = case.app(automated());
    let running = case.await_object("Job", "check");
    let fixed = declare("1", "1");
    assert_eq!(app.refresh()["status"]["operationState"]["syncResult"]["revision"], first);
    assert_eq!(case.live("Job", "check")["metadata"]["uid"], running["metadata"]["uid"]);

    case.release_pod("check");
    let status = &app.await_deployed(&fixed)["status"];
    assert_eq!(items(&status["history"]).iter().map(|entry| &entry["revision"]).collect::<Vec<_>>(), [&json!(fixed)]);
    assert!(case.find("Job", "announce").is_some());
}

#[test]
fn a_commit_that_brings_an_object_back_withdraws_the_wait_of_a_manual_sync() {
    let case = Case::new("withdraw");
    let both = [note("stays", "1"), note("data", "1").annotated("sync-options", "Prune=confirm")];
    case.commit(&both);
    let app = case.app(json!({}));
    app.sync(json!({}));
    case.commit(&both[..1]);
    app.start_sync(json!({"prune": true}));
    pending(&app);
    let commit = case.commit(&both);
    app.refresh();
    assert!(app.await_deployed(&commit)["status"]["conditions"].is_null());
}

#[test]
fn a_dependant_waits_for_the_same_commit_and_a_cycle_is_an_error() {
    let case = Case::new("depends");
    let declare = |tag: &str| {
        case.repo.write_objects("db/objects.yaml", &[deployment("db", tag)]);
        case.commit(&[note("motto", tag)])
    };
    let commit = declare("1");
    let db = case.other_app("db", automated());
    let depends_on = |name: &str| json!({"metadata": {"annotations": {"windlass.dev/depends-on": name}}});
    let app = case.create_app(depends_on(&db.name).with(json!({"spec": automated()})));
    app.await_deployed(&commit);

    let commit = declare("held");
    app.refresh();
    db.await_health("Progressing");
    assert!(app.await_condition("DependencyWarning").contains(&db.name));
    assert_eq!(case.live("ConfigMap", "motto")["data"]["value"], "1");
    db.patch(depends_on(&app.name));
    assert!(db.await_condition("DependencyError").contains("cycle"));
    db.patch(depends_on(""));
    let is_held = |pod: &&crate::harness::Value| pod["spec"]["containers"][0]["image"].to_string().contains("held");
    let pod = crate::harness::wait::until_some("the new Pod", || {
        case.kube.list("Pod", &case.name).iter().find(is_held).cloned()
    });
    case.release_pod(pod["metadata"]["name"].as_str().unwrap());
    app.await_deployed(&commit);
}

#[test]
fn an_application_may_judge_its_own_kinds() {
    let case = Case::new("own-health");
    case.commit(&[note("motto", "sad"), deployment("web", "1")]);
    let lua = r#"return {status = obj.data.value == "sad" and "Degraded" or "Healthy"}"#;
    let app = case.app(json!({"syncPolicy": {"automated": {}}, "health": {"lua": lua, "kinds": ["ConfigMap"]}}));
    app.await_health("Degraded");
    case.edit("ConfigMap", "motto", json!({"data": {"value": "glad"}}));
    app.await_health("Healthy");
}
