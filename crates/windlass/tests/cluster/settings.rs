//! `argocd-cm`, followed without a restart.

use crate::harness::objects::{automated, note, secret};
use crate::harness::{App, Case, HOME, Value, With, items, json, wait};

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
const INSTANCE: &str = "app.kubernetes.io/instance";

fn labelled(object: Value, label: &str, value: &str) -> Value {
    object.with(json!({"metadata": {"labels": {label: value}}}))
}

fn lists(app: &Value, kind: &str, name: &str) -> bool {
    !App::entry(&app["status"]["resources"], kind, name).is_null()
}

#[test]
fn tracking_by_label_marks_and_finds_objects_by_the_configured_key() {
    let key = "testbed.example/app";
    let settings = json!({"application.resourceTrackingMethod": "label", "application.instanceLabelKey": key});
    let case = Case::with_own_windlass("by-label", &[], settings);
    case.create(&labelled(note("foreign", "one"), INSTANCE, &case.name));
    case.create(&labelled(note("leftover", "one"), key, &case.name));
    let commit = case.commit(&[note("motto", "one")]);
    case.app(automated()).await_deployed(&commit);

    let metadata = &case.live("ConfigMap", "motto")["metadata"];
    assert_eq!(metadata["labels"], json!({key: "by-label"}));
    assert!(metadata["annotations"][TRACKING_ID].is_null());
    case.await_gone("ConfigMap", "leftover");
    assert!(case.find("ConfigMap", "foreign").is_some());
}

#[test]
fn with_both_marks_only_the_annotation_decides_and_a_switch_recreates_nothing() {
    let case = Case::with_own_windlass("by-both", &[], json!({}));
    case.create(&labelled(note("foreign", "one"), INSTANCE, &case.name));
    let commit = case.commit(&[note("motto", "one")]);
    let app = case.app(automated());
    app.await_deployed(&commit);
    let before = case.live("ConfigMap", "motto");
    assert!(before["metadata"]["labels"].is_null());

    case.change_settings(json!({"application.resourceTrackingMethod": "annotation+label"}));
    wait::until("the label", || case.live("ConfigMap", "motto")["metadata"]["labels"][INSTANCE] == "by-both");
    assert!(!lists(&app.await_deployed(&commit), "ConfigMap", "foreign"));
    let after = case.live("ConfigMap", "motto");
    assert_eq!(after["metadata"]["annotations"][TRACKING_ID], "by-both:/ConfigMap:by-both/motto");
    assert_eq!(after["metadata"]["uid"], before["metadata"]["uid"]);
    assert!(case.find("ConfigMap", "foreign").is_some());
}

#[test]
fn two_installations_with_an_application_of_one_name_leave_each_others_objects_alone() {
    let east = Case::with_own_windlass("install-east", &[], json!({"installationID": "east"}));
    let west = Case::with_own_windlass("install-west", &[], json!({"installationID": "west"}));
    let audit = HOME.audit();
    let deploy = |case: &Case, name: &str| {
        let commit = case.commit(&[note(name, "one")]);
        let spec = automated().with(json!({"destination": {"namespace": east.name}}));
        let app = case.create_app(json!({"metadata": {"name": "install-twin"}, "spec": spec}));
        app.await_deployed(&commit);
        app
    };

    for (app, id) in [(deploy(&east, "east"), "east"), (deploy(&west, "west"), "west")] {
        app.sync(json!({"prune": true}));
        assert_eq!(items(&app.refresh()["status"]["resources"]).len(), 1);
        assert_eq!(east.live("ConfigMap", id)["metadata"]["annotations"]["argocd.argoproj.io/installation-id"], id);
    }
    assert!(audit.writes_in(&east.name).iter().all(|write| write.verb != "delete"));
}

/// Turns on a setting that hides Secrets, and turns it off again.
fn secrets_are_hidden_while(name: &str, setting: &str, rules: &str) {
    let case = Case::with_own_windlass(name, &[], json!({}));
    let login = secret("login", json!({"user": "git"}));
    let first = case.commit(&[note("motto", "one"), login.clone(), secret("dropped", json!({}))]);
    let app = case.app(automated());
    app.await_deployed(&first);

    case.change_settings(json!({setting: rules}));
    assert!(app.await_condition("ExcludedResourceWarning").contains("Secret"));
    let audit = HOME.audit();
    case.kube.delete("Secret", &case.name, "login");
    let second = case.commit(&[note("motto", "two"), login]);
    app.refresh();
    let deployed = app.await_deployed(&second);
    assert!(!lists(&deployed, "Secret", "login") && !lists(&deployed, "Secret", "dropped"), "{deployed}");
    assert!(audit.writes_in(&case.name).iter().all(|write| write.resource == "configmaps"));

    case.change_settings(json!({setting: null}));
    case.await_object("Secret", "login");
    case.await_gone("Secret", "dropped");
    app.until("the warning to go", |app| items(&app["status"]["conditions"]).is_empty());
}

#[test]
fn an_excluded_kind_is_neither_synced_nor_pruned() {
    secrets_are_hidden_while(
        "exclusions",
        "resource.exclusions",
        "- {apiGroups: [''], kinds: [Secret], clusters: ['*']}",
    );
}

#[test]
fn a_kind_that_is_not_included_is_neither_synced_nor_pruned() {
    secrets_are_hidden_while("inclusions", "resource.inclusions", "- {apiGroups: ['*'], kinds: [ConfigMap]}");
}

#[test]
fn a_setting_that_cannot_be_read_is_named_and_prunes_nothing() {
    let case = Case::with_own_windlass("bad-setting", &[], json!({}));
    let commit = case.commit(&[note("motto", "one")]);
    let app = case.app(automated());
    app.await_deployed(&commit);
    let audit = HOME.audit();

    case.change_settings(json!({"resource.exclusions": "- kinds: [Secret"}));
    wait::until("word of the setting", || format!("{}{}", app.get(), case.log()).contains("resource.exclusions"));
    app.refresh();
    case.change_settings(json!({"resource.exclusions": null}));
    app.await_deployed(&commit);
    assert_eq!(audit.writes_in(&case.name), []);
}
