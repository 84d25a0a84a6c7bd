//! Why, history, the authors of a diff, policies and permissions.

use super::*;
use crate::guardrails::enforce;
use crate::harness::With;
use crate::harness::objects::{automated, deployment};

#[test]
fn an_application_tells_why_who_changed_it_and_what_it_deployed() {
    let web = Web::start("web-insight");
    let case = &web.api.case;
    let first = case.commit(&[deployment("web", "1").in_wave(2)]);
    let app = case.app(json!({}));
    app.sync(json!({}));
    wait::until("it to settle", || web.get("~/why")["settled"] == true);
    let tasks = web.get("~/sync-tasks");
    assert_eq!(json!([tasks["items"][0]["name"], tasks["items"][0]["wave"]]), json!(["web", 2]));

    case.kube.patch_as("a-person", "Deployment", &case.name, "web", &json!({"spec": {"replicas": 3}}));
    app.await_sync("OutOfSync");
    let fields = &web.get("~/managed-resources")["items"][0]["changedFields"];
    assert_eq!(column(fields, &["/path", "/pointer", "/manager"]), ["spec.replicas /spec/replicas a-person"]);

    let second = case.commit(&[deployment("web", "unpullable")]);
    app.refresh();
    app.sync(json!({}));
    wait::until("the Pod to be named", || web.get("~/why").to_string().contains("the image cannot be pulled"));
    let history = web.get("~/history");
    assert_eq!(
        column(&history["items"], &["/commits/0/revision", "/commits/0/author", "/commits/0/message"]),
        [second, first]
            .map(|commit| format!("{commit} Windlass test bed <testbed@windlass.example> Change the manifests"))
    );
    assert!(history["rollbackObstacle"].is_null());
    app.patch(json!({"spec": automated()}));
    wait::until("rollback to be off", || text(&web.get("~/history")["rollbackObstacle"]).contains("automated"));

    case.repo.write("charts/db/Chart.yaml", "").write("kustomization.yaml", "").commit();
    let url: String = url::form_urlencoded::byte_serialize(case.repo.url().as_bytes()).collect();
    let found = web.get(&format!("repositories/{url}/apps?appProject=default&appName=new"));
    assert_eq!(column(&found["items"], &["/type", "/path"]), ["Kustomize .", "Helm charts/db"]);
}

#[test]
fn a_caller_learns_its_permissions_and_sees_the_policies_that_it_may() {
    let web = Web::start("web-permissions");
    enforce(&web.api.case, "Change", "verb ==", "Deny");
    let policy = &web.get("policies")["items"][0];
    assert_eq!((&policy["status"]["conditions"][0]["status"], items(&policy["problems"]).len()), (&json!("False"), 1));

    web.allow_ann(&["applications, delete, team/web-*"]);
    let ask = |action, object| json!({"resource": "applications", "action": action, "object": object});
    let questions = [ask("delete", "team/web-1"), ask("delete", "team/db"), ask("delete//Pod/a/b", "team/web-1")];
    let check = || web.expect(200, &web.ann, "POST", "permissions", json!({"questions": questions}));
    assert_eq!(check(), json!({"answers": [true, false, false], "somewhere": ["applications:delete", "gpgkeys:get"]}));
    web.api.case.change_settings(json!({"server.rbac.disableApplicationFineGrainedRBACInheritance": "false"}));
    wait::until("the right to be inherited", || check()["answers"][2] == true);
    web.expect(400, &web.ann, "POST", "permissions", json!({"questions": [ask("fly", "a/b")]}));
    assert!(items(&web.expect(200, &web.ann, "GET", "policies", Value::Null)["items"]).is_empty());
    assert!(!web.api.case.log().contains("permission.Check"));
}
