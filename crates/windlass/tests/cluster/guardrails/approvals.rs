//! An approval covers what was reviewed, once.

use super::{approve, enforce, pending};
use crate::harness::objects::{automated, deployment, note};
use crate::harness::{App, Case, With, json, text};

#[test]
fn an_approved_plan_stays_approved_through_its_waves_and_a_restart_and_is_then_used_up() {
    let case = Case::with_own_windlass("approved-waves", &[], json!({}));
    enforce(&case, "Change", "verb == 'create'", "Confirm");
    let commit = case.commit(&[deployment("web", "held"), note("late", "1").in_wave(1)]);
    let app = case.app(automated().with(json!({"project": case.name})));
    let digest = pending(&app);
    assert!(case.find("Deployment", "web").is_none());
    approve(&app, &digest);
    case.await_object("Deployment", "web");
    case.start_windlass();
    case.release_pod("web");
    let deployed = app.await_deployed(&commit);
    assert!(deployed["metadata"]["annotations"]["windlass.dev/approved-plan"].is_null());

    case.kube.delete("ConfigMap", &case.name, "late");
    assert_ne!(pending(&app), digest);
    assert!(case.find("ConfigMap", "late").is_none());
}

#[test]
fn an_approval_does_not_cover_content_that_came_after_the_review() {
    let case = Case::new("approved-content");
    enforce(&case, "Change", "verb == 'create'", "Confirm");
    case.commit(&[note("motto", "reviewed")]);
    let app = case.app(automated().with(json!({"project": case.name})));
    let reviewed = pending(&app);
    let commit = case.commit(&[note("motto", "slipped in")]);
    app.until("the newer plan", |_| app.refresh()["status"]["operationState"]["syncResult"]["revision"] == commit);
    approve(&app, &reviewed);
    app.refresh();
    assert!(case.find("ConfigMap", "motto").is_none());
    approve(&app, &pending(&app));
    app.await_deployed(&commit);
}

#[test]
fn an_approval_is_never_taken_from_git() {
    let case = Case::new("approved-in-git");
    let metadata =
        json!({"name": "approved-in-git-child", "annotations": {"windlass.dev/approved-plan": "0123", "kept": "yes"}});
    let commit =
        case.commit(&[case.application().with(json!({"metadata": metadata})).annotated("skip-reconcile", "true")]);
    case.app(automated()).await_deployed(&commit);
    let annotations = &App::named(&case.control_namespace, "approved-in-git-child").get()["metadata"]["annotations"];
    assert_eq!((text(&annotations["kept"]), text(&annotations["windlass.dev/approved-plan"])), ("yes", ""));
}
