use super::{Session, merge_patch};
use crate::guardrails::{enforce, pending};
use crate::harness::objects::{deployment, note};
use crate::harness::{Value, With, json};

const PLAN: &str = "windlass.dev/approved-plan";
const APPROVER: &str = "windlass.dev/approved-by";

#[test]
fn approving_takes_its_own_right_on_every_route_and_is_signed_by_the_server() {
    let session = Session::start("services-approve", json!({"accounts.ann": "apiKey"}));
    let (case, name) = (&session.api.case, session.api.case.name.as_str());
    enforce(case, "Change", "verb == 'delete'", "Confirm");
    let app = session.synced(&[note("a", "1"), note("b", "1")], json!({"project": name}));
    assert!(
        session.refused(403, "DELETE", &session.object("", "", "ConfigMap", "b"), Value::Null).contains("ask first")
    );
    case.commit(&[note("a", "1")]);
    session.argocd(&["app", "sync", name, "--prune", "--async"]);
    let approval = json!({"metadata": {"annotations": {PLAN: pending(&app), APPROVER: "boss"}}});

    let (editor, whole) = (session.ann(&["create", "update"]), session.get(&session.at("")).with(approval.clone()));
    for (method, path, body) in [
        ("PATCH", session.at(""), merge_patch(&approval)),
        ("PUT", session.at(""), whole.clone()),
        ("POST", "applications?upsert=true".into(), whole.clone()),
        ("POST", "applications".into(), whole.with(json!({"metadata": {"name": "other"}}))),
    ] {
        assert_eq!(session.api.call(method, &path, &editor, body).status, 403, "{method} {path}");
    }
    let reviewer = session.ann(&["approve"]);
    let patch = |patch: &Value| session.api.call("PATCH", &session.at(""), &reviewer, merge_patch(patch));
    assert_eq!(patch(&approval.clone().with(json!({"spec": {"revisionHistoryLimit": 1}}))).status, 403);
    assert!(case.find("ConfigMap", "b").is_some());
    assert_eq!(patch(&approval).json()["metadata"]["annotations"][APPROVER], "ann");
    case.await_gone("ConfigMap", "b");
}

#[test]
fn a_change_rule_judges_what_an_edit_or_an_action_would_store() {
    let session = Session::start("services-change", json!({}));
    let (case, name) = (&session.api.case, session.api.case.name.as_str());
    enforce(case, "Change", "verb == 'update' && object.spec.replicas == 0", "Deny");
    session.synced(&[deployment("web", "1")], json!({"project": name}));
    let path = session.object("", "apps", "Deployment", "web") + "&patchType=application/json-patch%2Bjson";
    let scale = |replicas| json!(json!([{"op": "replace", "path": "/spec/replicas", "value": replicas}]).to_string());
    assert!(session.refused(403, "POST", &path, scale(0)).contains("the-rule"));
    let object =
        json!({"namespace": name, "group": "apps", "version": "v1", "kind": "Deployment", "resourceName": "web"});
    let action =
        object.with(json!({"action": "scale", "resourceActionParameters": [{"name": "replicas", "value": "0"}]}));
    session.refused(403, "POST", &session.at("/resource/actions/v2"), action);
    assert_eq!(case.live("Deployment", "web")["spec"]["replicas"], 1);
    session.ok("POST", &path, scale(2));
    assert_eq!(case.live("Deployment", "web")["spec"]["replicas"], 2);
}

#[test]
fn an_application_rule_refuses_a_spec_but_no_annotation() {
    let session = Session::start("services-rule", json!({}));
    let (case, name) = (&session.api.case, session.api.case.name.as_str());
    enforce(case, "Application", "app.spec.source.targetRevision != 'main'", "Deny");
    case.commit(&[note("a", "1")]);
    let (good, head) = (
        case.application().with(json!({"spec": {"project": name}})),
        json!({"spec": {"source": {"targetRevision": "HEAD"}}}),
    );
    assert!(session.refused(403, "POST", "applications", good.clone().with(head.clone())).contains("ask first"));
    session.ok("POST", "applications", good);
    session.refused(403, "PATCH", &session.at(""), merge_patch(&head));
    case.kube.patch("Application", &case.control_namespace, name, &head);
    session.ok("PATCH", &session.at(""), merge_patch(&json!({"metadata": {"annotations": {"note": "fixing it"}}})));
}
