//! No way of asking the controller for a change gets around a policy.

use super::{approve, enforce, pending};
use crate::harness::objects::{hook, note};
use crate::harness::{Case, With, json};

const CASCADE: &str = "resources-finalizer.argocd.argoproj.io";

#[test]
fn a_rollback_local_manifests_and_hooks_meet_the_rules_and_are_not_retried() {
    for (stage, name) in [("Manifest", "around-manifest"), ("Change", "around-change")] {
        let case = Case::new(name);
        enforce(&case, stage, "object != null && object.metadata.name.startsWith('bad')", "Deny");
        let old = case.commit(&[note("bad", "1")]);
        let with_hook = case.commit(&[note("good", "1"), hook("PostSync", "bad-hook", "1")]);
        case.commit(&[note("good", "1")]);
        let app = case.app(json!({"project": case.name}));
        for sync in [
            json!({"revision": old}),
            json!({"revision": with_hook}),
            json!({"manifests": [note("bad", "2").to_string()]}),
        ] {
            app.start_operation(json!({"sync": sync, "retry": {"limit": 5}}));
            let state = app.await_operation();
            assert!(
                state["phase"] == "Failed"
                    && state["retryCount"].is_null()
                    && state["message"].to_string().contains("the-rule"),
                "{state}"
            );
            assert!(case.find("ConfigMap", "bad").is_none() && case.find("ConfigMap", "good").is_none());
        }
        app.sync(json!({}));
    }
}

#[test]
fn force_is_a_replacement_only_where_it_meets_an_immutable_field() {
    let case = Case::new("around-force");
    enforce(&case, "Change", "verb == 'replace'", "Deny");
    let frozen = |value| note("frozen", value).with(json!({"immutable": true}));
    let (app, force) = (case.app(json!({"project": case.name})), json!({"syncStrategy": {"hook": {"force": true}}}));
    for plain in ["1", "2"] {
        case.commit(&[frozen("1"), note("plain", plain)]);
        app.sync(force.clone());
    }
    let before = case.live("ConfigMap", "frozen");
    case.commit(&[frozen("2"), note("plain", "3")]);
    assert!(app.failing_sync(force).contains("the-rule"));
    assert_eq!(
        (case.live("ConfigMap", "frozen"), &case.live("ConfigMap", "plain")["data"]["value"]),
        (before, &json!("2"))
    );
    assert!(app.await_condition("PolicyError").contains("frozen"));
}

#[test]
fn making_an_object_a_hook_that_deletes_itself_needs_the_approval_of_a_deletion() {
    let case = Case::new("around-hook");
    enforce(&case, "Change", "verb == 'delete'", "Confirm");
    case.commit(&[note("data", "1")]);
    let app = case.app(json!({"project": case.name}));
    app.sync(json!({}));
    case.commit(&[note("data", "1").annotated("hook", "Sync").annotated("hook-delete-policy", "HookSucceeded")]);
    app.start_sync(json!({}));
    let digest = pending(&app);
    assert!(case.find("ConfigMap", "data").is_some());
    approve(&app, &digest);
    case.await_gone("ConfigMap", "data");
}

#[test]
fn a_cascading_deletion_waits_for_the_approval_that_a_rule_asks_for() {
    let case = Case::new("around-cascade");
    enforce(&case, "Change", "verb == 'delete' && oldObject.metadata.name == 'data'", "Confirm");
    case.commit(&[note("data", "1"), note("other", "1").in_wave(1)]);
    let app = case.create_app(json!({"metadata": {"finalizers": [CASCADE]}, "spec": {"project": case.name}}));
    app.sync(json!({}));
    app.delete();
    let digest = pending(&app);
    app.patch(json!({}).annotated("deletion-approved", "2099-01-01T00:00:00Z"));
    app.refresh();
    assert!(case.find("ConfigMap", "data").is_some() && case.find("ConfigMap", "other").is_some());
    approve(&app, &digest);
    app.until("the Application to go", |app| app.is_null());
    assert!(case.find("ConfigMap", "data").is_none());
}

#[test]
fn a_denied_change_starts_no_automated_sync_until_the_policy_goes() {
    let case = Case::new("around-automation");
    enforce(&case, "Change", "verb == 'create'", "Deny");
    let commit = case.commit(&[note("a", "1")]);
    let app = case.app(json!({"project": case.name, "syncPolicy": {"automated": {}}}));
    assert!(app.await_condition("PolicyError").contains("the-rule"));
    assert!(app.refresh()["status"]["operationState"].is_null());
    case.kube.delete("ChangePolicy", &case.control_namespace, &case.name);
    assert!(app.await_deployed(&commit)["status"]["conditions"].is_null());
}
