//! The plans of a sync and of a deletion, and approvals.

use super::*;
use crate::guardrails::{enforce, pending};
use crate::harness::objects::{automated, hook, note, secret};
use crate::harness::{App, With};

const VERB_NAME: &[&str] = &["/verb", "/name"];
const NAME_REASON: &[&str] = &["/name", "/reason"];

#[test]
fn the_plan_of_a_sync_follows_its_request_and_writes_nothing() {
    let web = Web::start("web-sync-plan");
    let case = &web.api.case;
    enforce(case, "Change", "verb == 'delete'", "Warn");
    let protected = note("protected", "1").annotated("sync-options", "Prune=false");
    let first = case.commit(&[note("same", "1"), note("old", "1"), protected, secret("key", json!({"a": "hush-1"}))]);
    let app = case.app(json!({"project": case.name}));
    app.sync(json!({}));
    let migration = hook("PreSync", "migrate", "1");
    let second = case.commit(&[note("same", "1"), note("new", "1"), migration, secret("key", json!({"a": "hush-2"}))]);

    let plan = web.post("~/sync-plan", json!({"prune": true}));
    assert_eq!(plan["revisions"], json!([second]));
    assert_eq!(column(&plan["changes"], VERB_NAME), ["create migrate", "delete old", "create new", "update key"]);
    assert_eq!(plan["changes"][1]["uid"], case.live("ConfigMap", "old")["metadata"]["uid"]);
    let (key, whole) = (&plan["changes"][3], plan.to_string());
    assert!(
        key["before"]["data"]["a"] != key["after"]["data"]["a"] && !whole.contains("hush") && !whole.contains("aHVzaC")
    );
    assert_eq!(column(&plan["kept"], NAME_REASON), ["protected kept by Prune=false"]);
    assert_eq!(column(&plan["verdicts"], &["/action", "/object/name"]), ["Warn old"]);

    let changes = |request| column(&web.post("~/sync-plan", request)["changes"], VERB_NAME);
    assert_eq!(changes(json!({"strategy": {"apply": {}}})), ["create new", "update key"]);
    assert_eq!(changes(json!({"resources": [{"kind": "ConfigMap", "name": "new"}]})), ["create new"]);
    assert_eq!(changes(json!({"revision": first, "prune": true})), [""; 0]);
    web.expect(400, &web.admin, "POST", "~/sync-plan", json!({"manifests": [note("a", "1").to_string()]}));
    assert!(case.find("ConfigMap", "new").is_none() && case.find("ConfigMap", "old").is_some());

    app.refresh();
    app.sync(json!({"prune": true}));
    assert_eq!(changes(json!({"historyId": 0, "prune": true})), ["delete new", "create old", "update key"]);
    app.patch(json!({"spec": automated()}));
    wait::until("the plan to name the obstacle", || {
        text(&web.post("~/sync-plan", json!({"historyId": 0}))["errors"][0]).contains("while sync is automated")
    });
}

#[test]
fn the_plan_of_a_deletion_names_what_goes_what_stays_and_the_parent() {
    let web = Web::start("web-deletion-plan");
    let case = &web.api.case;
    let option = |name, option| note(name, "1").annotated("sync-options", option);
    case.commit(&[
        note("plain", "1"),
        note("shared", "1"),
        option("asks", "Delete=confirm"),
        option("stays", "Delete=false"),
    ]);
    case.repo.write_objects("other/objects.yaml", &[note("shared", "1")]);
    case.repo.write_objects("parent/objects.yaml", &[case.application()]).commit();
    case.other_app("parent", json!({"destination": {"namespace": case.control_namespace}})).sync(json!({}));
    App::named(&case.control_namespace, &case.name).sync(json!({}));
    case.other_app("other", json!({})).await_resource("ConfigMap", "shared", Value::is_object);

    let plan = web.get("~/deletion-plan?propagationPolicy=background");
    assert_eq!(
        column(&plan["changes"], &["/verb", "/name", "/heldBy"]),
        ["delete asks Delete=confirm", "delete plain "]
    );
    let kept = column(&plan["kept"], NAME_REASON);
    assert!(kept.len() == 2 && kept[0].contains("-other declares it") && kept[1].contains("Delete=false"), "{kept:?}");
    assert_eq!(plan["parent"]["name"], format!("{}-parent", case.name));
    let orphaning = web.get("~/deletion-plan?cascade=false");
    assert_eq!((items(&orphaning["changes"]).len(), items(&orphaning["kept"]).len()), (0, 4));
    assert!(web.get("~-parent/deletion-plan")["parent"].is_null());

    web.expect(200, &web.admin, "DELETE", "~", Value::Null);
    let digest = pending(&App::named(&case.control_namespace, &case.name));
    let held = wait::until_some("the inbox", || web.get("approvals")["items"].get(0).cloned());
    assert_eq!((&held["isDeletion"], column(&held["changes"], VERB_NAME)), (&json!(true), vec!["delete asks".into()]));
    web.post("~/approval", json!({"digest": digest}));
    case.await_gone("ConfigMap", "asks");
    case.await_gone("ConfigMap", "plain");
    assert!(case.find("ConfigMap", "shared").is_some() && case.find("ConfigMap", "stays").is_some());
}

#[test]
fn the_inbox_shows_exactly_what_an_approval_covers() {
    let web = Web::start("web-approvals");
    let case = &web.api.case;
    enforce(case, "Change", "verb == 'delete' && oldObject.kind == 'ConfigMap'", "Confirm");
    let first = case.commit(&[note("data", "1"), secret("key", json!({"a": "hush-1"}))]);
    let app = case.app(automated().with(json!({"project": case.name})));
    app.await_deployed(&first);
    web.expect(404, &web.admin, "GET", "~/approval", Value::Null);
    let second = case.commit(&[hook("PostSync", "check", "1"), secret("key", json!({"a": "hush-2"}))]);
    app.refresh();
    let digest = pending(&app);

    let inbox = |token| web.expect(200, token, "GET", "approvals", Value::Null);
    let held = wait::until_some("the inbox", || inbox(&web.admin)["items"].get(0).cloned());
    assert_eq!((text(&held["digest"]), &held["revisions"]), (digest.as_str(), &json!([second])), "{held}");
    assert_eq!(column(&held["changes"], VERB_NAME), ["delete data", "update key", "create check"], "{held}");
    assert_eq!(held["changes"][0]["heldBy"], format!("policy {}, rule the-rule: ask first", case.name));
    assert_eq!(held["changes"][0]["before"]["data"]["value"], "1");
    assert!(!held.to_string().contains("hush") && !held.to_string().contains("aHVzaC"));
    assert_eq!(web.get("~/why")["reasons"][0]["details"], held["summary"]);
    assert_eq!(web.get("approvals?brief=true")["items"][0]["changes"], json!([]));

    assert_eq!(inbox(&web.ann)["total"], 0);
    web.allow_ann(&["applications, get, */*"]);
    assert_eq!(inbox(&web.ann)["items"][0]["canApprove"], false);
    web.expect(403, &web.ann, "POST", "~/approval", json!({"digest": digest}));
    web.allow_ann(&["applications, get, */*", "applications, approve, */*"]);
    web.expect(409, &web.ann, "POST", "~/approval", json!({"digest": "0".repeat(32)}));
    assert!(case.find("ConfigMap", "data").is_some());
    web.expect(200, &web.ann, "POST", "~/approval", json!({"digest": digest}));
    app.await_deployed(&second);
    wait::until("the inbox to empty", || inbox(&web.admin)["total"] == 0);
}

#[test]
fn a_dry_run_leaves_new_namespace_metadata_to_the_next_sync() {
    let web = Web::start("web-dry-run");
    let case = &web.api.case;
    let labelled = |tier| json!({"syncPolicy": {"syncOptions": ["CreateNamespace=true"], "managedNamespaceMetadata": {"labels": {"tier": tier}}}});
    case.commit(&[note("a", "1")]);
    let app = case.app(labelled("old"));
    let sync = |request| {
        web.post("~/sync", request);
        assert_eq!(app.await_operation()["phase"], "Succeeded");
        (
            app.refresh()["status"]["sync"]["status"].take(),
            case.live("Namespace", &case.name)["metadata"]["labels"]["tier"].take(),
        )
    };
    assert_eq!(sync(json!({})), (json!("Synced"), json!("old")));
    app.patch(json!({"spec": labelled("new")}));
    assert_eq!(sync(json!({"dryRun": true})), (json!("OutOfSync"), json!("old")));
    assert_eq!(sync(json!({})), (json!("Synced"), json!("new")));
}
