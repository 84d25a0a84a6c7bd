//! OpenShift: one object under two keys, as a Project and its Namespace are, and kinds with few verbs.

use crate::guardrails::{enforce, pending};
use crate::harness::objects::{automated, crd, custom, namespace, note, object};
use crate::harness::openshift::{GROUP, OpenShift};
use crate::harness::{App, Case, HOME, Value, With, items, json, new_windlass};

/// A test whose Windlass reaches its cluster through the proxy.
fn on_openshift(name: &str, tracking: &str) -> (Case, OpenShift, tempfile::NamedTempFile) {
    let case = Case::with_own_windlass(name, &[], json!({"application.resourceTrackingMethod": tracking}));
    let (proxy, kubeconfig) = (OpenShift::before(&HOME), tempfile::NamedTempFile::new().unwrap());
    let config = json!({
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": proxy.url}}],
        "users": [{"name": "a", "user": {}}],
    });
    std::fs::write(&kubeconfig, config.to_string()).unwrap();
    case.windlass().terminate().unwrap();
    *case.windlass() = new_windlass(kubeconfig.path(), &case.control_namespace);
    case.start_windlass();
    (case, proxy, kubeconfig)
}

fn project(name: &str) -> Value {
    object(&format!("{GROUP}/v1"), "Project", name)
}

fn is_active(case: &Case, namespace: &str) -> bool {
    case.find("Namespace", namespace).is_some_and(|live| live["metadata"]["deletionTimestamp"].is_null())
}

fn kinds(app: &App) -> Vec<Value> {
    items(&app.refresh()["status"]["resources"]).iter().map(|entry| entry["kind"].clone()).collect()
}

#[test]
fn under_label_tracking_the_other_view_of_a_declared_object_is_not_pruned() {
    let (case, _proxy, _kubeconfig) = on_openshift("views-label", "label");
    let declared = [namespace("views-label-a"), project("views-label-b")];
    let commit = case.commit(&[&declared[..], &[note("a", "1")]].concat());
    let app = case.app(automated());
    app.await_deployed(&commit);
    app.sync(json!({"prune": true}));
    assert_eq!(kinds(&app), ["ConfigMap", "Namespace", "Project"]);
    assert!(is_active(&case, "views-label-a") && is_active(&case, "views-label-b"));

    case.commit(&[note("a", "1")]);
    app.patch(json!({"spec": {"syncPolicy": null}}));
    assert_eq!(kinds(&app), ["ConfigMap", "Namespace", "Project"]);
    app.sync(json!({"prune": true}));
    assert!(!is_active(&case, "views-label-a") && !is_active(&case, "views-label-b"));
}

#[test]
fn a_project_is_guarded_as_the_namespace_that_it_is() {
    let (case, _proxy, _kubeconfig) = on_openshift("views-guards", "annotation");
    let names = ["views-guards-full", "views-guards-moved", "views-guards-empty"];
    let data = note("data", "1").with(json!({"metadata": {"namespace": names[0]}})).in_wave(1);
    enforce(&case, "Change", "verb == 'delete' && oldObject.kind == 'Namespace'", "Confirm");
    case.change_project(json!({"clusterResourceWhitelist": [{"group": "*", "kind": "*"}]}));
    case.repo.write_objects("other/objects.yaml", &[note("other", "1")]);
    case.commit(&[&names.map(project)[..], std::slice::from_ref(&data)].concat());
    let (app, _other) = (case.app(json!({"project": case.name})), case.other_app("other", json!({})));
    app.sync(json!({}));

    case.repo.write_objects("other/objects.yaml", &[namespace(names[1])]);
    case.commit(&[data]);
    app.start_sync(json!({"prune": true}));
    pending(&app);
    let held = app.await_condition("ApprovalPendingWarning");
    assert_eq!(names.map(|name| held.contains(name)), [false, false, true], "{held}");
    assert!(names.iter().all(|name| is_active(&case, name)));
}

#[test]
fn a_project_that_cannot_be_looked_up_is_not_said_to_be_missing() {
    let (case, proxy, _kubeconfig) = on_openshift("project-lookup", "annotation");
    proxy.fail_reads_of_app_projects(true);
    let app = case.app(json!({"project": "elsewhere"}));
    let message = app.await_condition("ComparisonError");
    assert!(message.contains("AppProject") && message.contains("storage is unavailable"), "{message}");
    proxy.fail_reads_of_app_projects(false);
    assert!(app.await_condition("InvalidSpecError").contains("does not exist"));
}

#[test]
fn a_kind_with_two_resources_and_one_that_cannot_be_watched_are_synced_healed_and_pruned() {
    for kind in ["Template", "Tag"] {
        HOME.kube().create("", &crd(kind));
    }
    let (case, _proxy, _kubeconfig) = on_openshift("few-verbs", "annotation");
    case.change_settings(json!({"timeout.reconciliation": "2s", "timeout.reconciliation.jitter": "0s"}));
    let template = custom("Template", "a", json!({"size": 1}));
    let commit = case.commit(&[template.clone(), custom("Tag", "a", json!({"size": 1}))]);
    let app = case.app(automated());
    app.await_deployed(&commit);
    case.edit("Tag", "a", json!({"spec": {"size": 2}}));
    crate::harness::wait::until("the edit to be undone", || case.live("Tag", "a")["spec"]["size"] == 1);
    app.await_deployed(&case.commit(&[template]));
    assert!(case.find("Tag", "a").is_none() && case.find("Template", "a").is_some());
}
