//! The status says what is so, and an automated sync starts only for a reason.

use crate::harness::objects::{deployment, hook, note};
use crate::harness::{Case, Value, With, json, wait};

fn level(case: &Case) -> Value {
    case.live("Namespace", &case.name)["metadata"]["labels"]["level"].clone()
}

fn at_level(level: &str) -> Value {
    json!({"syncPolicy": {"syncOptions": ["CreateNamespace=true"], "managedNamespaceMetadata": {"labels": {"level": level}}}})
}

#[test]
fn the_managed_metadata_is_compared_with_the_live_namespace() {
    let case = Case::new("namespace-metadata");
    let sync = json!({"syncOptions": ["CreateNamespace=true"]});
    case.commit(&[note("a", "1")]);
    let app = case.app(at_level("baseline"));
    app.sync(sync.clone());
    app.await_sync("Synced");

    app.patch(json!({"spec": at_level("restricted")}));
    app.sync(sync.clone().with(json!({"dryRun": true})));
    case.commit(&[note("a", "1").with(json!({"apiVersion": "unknown.example/v1"}))]);
    app.failing_sync(sync.clone());
    case.commit(&[note("a", "1")]);
    assert_eq!((&app.refresh()["status"]["sync"]["status"], level(&case)), (&json!("OutOfSync"), json!("baseline")));
    app.sync(sync);
    app.await_sync("Synced");

    case.edit("Namespace", &case.name, json!({"metadata": {"labels": {"level": "by-hand"}}}));
    app.await_sync("OutOfSync");
    app.patch(json!({"spec": {"syncPolicy": {"automated": {"selfHeal": true}}}}));
    app.await_sync("Synced");
    assert_eq!(level(&case), "restricted");
}

#[test]
fn new_namespace_metadata_is_applied_without_undoing_an_edit() {
    let case = Case::new("namespace-only");
    let commit = case.commit(&[note("a", "1")]);
    let app = case.app(at_level("baseline").with(json!({"syncPolicy": {"automated": {}}})));
    app.await_deployed(&commit);
    case.edit("ConfigMap", "a", json!({"data": {"value": "hotfix"}}));
    app.patch(json!({"spec": at_level("restricted")}));
    wait::until("the new label", || level(&case) == "restricted");
    app.await_operation();
    assert_eq!(case.live("ConfigMap", "a")["data"]["value"], "hotfix");
}

#[test]
fn with_manifest_generate_paths_an_unrelated_commit_starts_no_sync_even_after_a_restart() {
    let case = Case::with_own_windlass("generate-paths", &[], json!({}));
    let commit = case.commit(&[note("a", "1"), hook("PreSync", "migrate", "1")]);
    let app =
        case.create_app(json!({"spec": {"syncPolicy": {"automated": {}}}}).annotated("manifest-generate-paths", "."));
    let synced = app.await_deployed(&commit)["status"]["operationState"].clone();
    case.edit("ConfigMap", "a", json!({"data": {"value": "hotfix"}}));
    for notes in ["before", "after"] {
        let unrelated = case.repo.write("elsewhere/notes.txt", notes).commit();
        let shown = app.refresh();
        assert_eq!(shown["status"]["sync"]["revision"], unrelated);
        assert_eq!((&shown["operation"], &shown["status"]["operationState"]), (&Value::Null, &synced));
        case.windlass().kill();
        case.start_windlass();
    }
    let related = case.commit(&[note("a", "2")]);
    app.refresh();
    app.await_deployed(&related);
}

#[test]
fn reconciled_at_moves_after_each_edit() {
    let case = Case::new("reconciled-at");
    case.commit(&[note("a", "1")]);
    let app = case.app(json!({}));
    let mut last = app.await_sync("OutOfSync");
    for edit in [json!({"metadata": {"labels": {"team": "shop"}}}), json!({"spec": {"revisionHistoryLimit": 3}})] {
        app.patch(edit);
        last = app.until("reconciledAt to move", |app| app["status"]["reconciledAt"] != last["status"]["reconciledAt"]);
    }
}

#[test]
fn a_wave_waits_for_an_object_that_the_applications_health_leaves_out() {
    let case = Case::new("ignored-health-wave");
    case.commit(&[deployment("db", "held").annotated("ignore-healthcheck", "true"), note("later", "1").in_wave(1)]);
    let app = case.app(json!({}));
    app.start_sync(json!({}));
    app.until("the wait", |app| {
        app["status"]["operationState"]["message"].to_string().contains("db to become healthy")
    });
    assert_eq!(case.find("ConfigMap", "later"), None);
    case.release_pod("db");
    assert_eq!(app.await_operation()["phase"], "Succeeded");
}

#[test]
fn a_value_of_the_wrong_type_is_named_without_the_rest_of_its_object() {
    let case = Case::new("wrong-type");
    case.commit(&[deployment("web", "1")]);
    let app = case.app(json!({}));
    app.sync(json!({}));
    case.commit(&[deployment("web", "1").with(json!({"spec": {"replicas": "two"}}))]);
    let message = app.failing_sync(json!({}));
    assert!(message.contains("replicas of type int32") && !message.contains("apiVersion"), "{message}");
}
