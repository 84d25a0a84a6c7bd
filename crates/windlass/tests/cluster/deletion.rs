//! Pruning, and the deletion of an Application.

use crate::harness::objects::{automated, deployment, hook, note};
use crate::harness::{App, Case, HOME, Value, With, items, json, wait};

const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

/// Prunes a Deployment whose Pod has a finalizer, so that what waits for its dependents can be seen waiting.
fn start_pruning(name: &str, options: &[&str]) -> (Case, App) {
    let case = Case::new(name);
    let clinging = json!({"spec": {"template": {"metadata": {"finalizers": ["testbed.example/cling"]}}}});
    let commit = case.commit(&[deployment("web", "1").with(clinging), note("motto", "one")]);
    let app = case.app(json!({}));
    app.sync(json!({}));
    app.await_deployed(&commit);

    case.commit(&[note("motto", "one")]);
    app.refresh();
    app.start_sync(json!({"prune": true, "syncOptions": options}));
    (case, app)
}

fn await_terminating_pod(case: &Case) -> Value {
    let is_terminating = |pod: &Value| pod["metadata"]["deletionTimestamp"].is_string();
    wait::until_some("the Pod's deletion", || case.kube.list("Pod", &case.name).into_iter().find(is_terminating))
}

#[test]
fn a_prune_is_in_the_foreground_by_default() {
    let (case, app) = start_pruning("prune-foreground", &[]);
    let pod = await_terminating_pod(&case);
    assert_eq!(case.live("Deployment", "web")["metadata"]["finalizers"], json!(["foregroundDeletion"]));

    case.edit("Pod", pod["metadata"]["name"].as_str().unwrap(), json!({"metadata": {"finalizers": null}}));
    case.await_gone("Deployment", "web");
    assert_eq!(app.await_operation()["phase"], "Succeeded");
}

#[test]
fn a_prune_in_the_background_does_not_wait_for_dependents() {
    let (case, app) = start_pruning("prune-background", &["PrunePropagationPolicy=background"]);
    assert_eq!(app.await_operation()["phase"], "Succeeded");
    await_terminating_pod(&case);
    assert_eq!(case.find("Deployment", "web"), None);
}

#[test]
fn an_orphaning_prune_leaves_dependents_and_no_later_sync_takes_them() {
    let (case, app) = start_pruning("prune-orphan", &["PrunePropagationPolicy=orphan"]);
    case.await_gone("Deployment", "web");
    app.await_operation();

    // The ReplicaSet has a copy of the Deployment's annotations, and now no owner.
    app.sync(json!({"prune": true}));
    app.await_sync("Synced");
    let [replica_set] = &case.kube.list("ReplicaSet", &case.name)[..] else { panic!("the ReplicaSet has gone") };
    assert!(items(&replica_set["metadata"]["ownerReferences"]).is_empty());
    assert!(replica_set["metadata"]["deletionTimestamp"].is_null());
}

#[test]
fn each_object_removed_from_git_is_pruned_kept_or_held_as_it_asks() {
    let case = Case::new("prune-choices");
    let kept = note("kept", "one").annotated("sync-options", "Prune=false");
    let held = note("held", "one").annotated("sync-options", "Prune=confirm");
    case.create(&note("foreign", "one"));
    case.commit(&[note("stays", "one"), note("plain", "one"), kept, held]);
    let app = case.app(json!({}));
    app.sync(json!({}));

    case.commit(&[note("stays", "one")]);
    app.refresh();
    app.sync(json!({}));
    assert!(case.find("ConfigMap", "plain").is_some(), "a sync prunes only when asked to");

    app.start_sync(json!({"prune": true}));
    app.until("the sync to ask for confirmation", |app| {
        app["status"]["operationState"]["message"].as_str().is_some_and(|message| message.contains("deletion-approved"))
    });
    assert!(case.find("ConfigMap", "held").is_some());
    let now = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(1);
    app.patch(json!({}).annotated("deletion-approved", &format!("{now:.0}")));

    let results = &app.await_operation()["syncResult"]["resources"];
    for (name, status) in [("plain", "Pruned"), ("held", "Pruned"), ("kept", "PruneSkipped")] {
        assert_eq!(App::entry(results, "ConfigMap", name)["status"], status, "{results}");
    }
    case.await_gone("ConfigMap", "plain");
    case.await_gone("ConfigMap", "held");
    assert!(case.find("ConfigMap", "kept").is_some() && case.find("ConfigMap", "foreign").is_some());
}

#[test]
fn deleting_an_application_runs_its_hooks_around_its_waves_taken_backwards() {
    let case = Case::new("cascade");
    let commit = case.commit(&[
        hook("PreDelete", "drain", "held"),
        note("base", "one"),
        note("top", "one").in_wave(1),
        note("kept", "one").annotated("sync-options", "Delete=false"),
        hook("PostDelete", "sweep", "1"),
    ]);
    let app = case.create_app(json!({"metadata": {"finalizers": [FINALIZER]}, "spec": automated()}));
    app.await_deployed(&commit);

    let audit = HOME.audit();
    app.delete();
    case.await_object("Job", "drain");
    assert!(case.find("ConfigMap", "top").is_some());
    case.release_pod("drain");
    app.until("the Application to go", Value::is_null);

    let writes = audit.writes_in(&case.name);
    let steps = writes.iter().filter(|write| write.resource == "configmaps" || write.code == 201);
    let mut steps: Vec<_> = steps.map(|write| write.name.as_str()).collect();
    steps.dedup();
    assert_eq!(steps, ["drain", "top", "base", "sweep"]);
    assert!(case.find("ConfigMap", "kept").is_some());
}

#[test]
fn a_project_with_the_finalizer_stays_until_its_last_application_is_gone() {
    let case = Case::new("project-finalizer");
    let project = || case.kube.get("AppProject", &case.control_namespace, &case.name);
    case.create_project(json!({}));
    let finalizers = json!({"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}});
    case.kube.patch("AppProject", &case.control_namespace, &case.name, &finalizers);
    case.commit(&[note("a", "1")]);
    let app = case.app(json!({"project": case.name}));
    app.await_sync("OutOfSync");
    case.kube.delete("AppProject", &case.control_namespace, &case.name);
    app.sync(json!({}));
    assert!(project().is_some());
    app.delete();
    crate::harness::wait::until("the project to go", || project().is_none());
}

#[test]
fn the_options_of_an_application_neither_lose_nor_recreate_its_objects() {
    let case = Case::new("standing-options");
    case.commit(&[note("declared", "1"), note("removed", "1")]);
    let app = case.app(json!({"syncPolicy": {"syncOptions": ["Prune=false"]}}));
    app.sync(json!({}));
    let uid = case.live("ConfigMap", "declared")["metadata"]["uid"].clone();
    case.commit(&[note("declared", "2")]);
    app.sync(json!({"prune": true, "syncOptions": ["Force=true", "Replace=true"]}));
    assert!(case.find("ConfigMap", "removed").is_some());
    assert_eq!(case.live("ConfigMap", "declared")["metadata"]["uid"], uid);
}
