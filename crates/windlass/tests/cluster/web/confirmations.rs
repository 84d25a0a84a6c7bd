//! A confirmation shows everything that it sets off, and binds it.

use super::*;
use crate::guardrails::{enforce, pending};
use crate::harness::objects::{automated, crd, custom, deployment, hook, namespace, note, object};
use crate::harness::{App, With};

const CASCADE: &str = "resources-finalizer.argocd.argoproj.io";

/// Each further deletion as `NAME with CAUSE`.
fn effects(plan: &Value) -> Vec<String> {
    let of = |effect: &Value| {
        let names = column(&effect["deleted"], &["/name"]).into_iter();
        names.map(|name| format!("{name} with {}", text(&effect["kind"]))).collect::<Vec<_>>()
    };
    items(&plan["effects"]).iter().flat_map(of).collect()
}

#[test]
fn a_bound_sync_keeps_what_turns_up_while_it_runs() {
    let web = Web::start("web-unshown");
    let case = &web.api.case;
    case.commit(&[note("a", "1"), note("shown", "1").annotated("sync-wave", "1")]);
    let app = case.app(json!({}));
    app.sync(json!({}));
    case.commit(&[note("a", "1"), deployment("web", "held")]);
    let plan = web.post("~/sync-plan", json!({"prune": true}))["id"].take();
    web.post("~/sync", json!({"prune": true, "plan": plan}));
    case.await_object("Deployment", "web");

    let tracking_id = format!("{}:/ConfigMap:{}/late", case.name, case.name);
    let late = note("late", "1").annotated("tracking-id", &tracking_id).annotated("sync-wave", "1");
    case.create(&late);
    app.until("the object to be seen", |app| app["status"]["resources"].to_string().contains("late"));
    case.release_pod("web");
    let ended = app.await_operation();
    case.await_gone("ConfigMap", "shown");
    assert!(case.find("ConfigMap", "late").is_some() && ended.to_string().contains("did not show it"), "{ended}");
}

#[test]
fn a_sync_a_rollback_and_a_termination_do_only_what_was_shown() {
    let web = Web::start("web-bound");
    let case = &web.api.case;
    case.commit(&[note("a", "1"), note("b", "1")]);
    let app = case.app(json!({"syncPolicy": {"retry": {"limit": 1, "refresh": true}}}));
    app.sync(json!({}));
    let plan = |request: Value| web.post("~/sync-plan", request)["id"].take();
    let refused = |route, request| web.expect(409, &web.admin, "POST", route, request);

    let harmless = plan(json!({"prune": true}));
    let shown = case.commit(&[note("a", "2"), note("c", "1")]);
    refused("~/sync", json!({"prune": true, "plan": harmless}));
    refused("~/sync", json!({"prune": true, "plan": plan(json!({}))}));
    let whole = web.post("~/sync-plan", json!({"prune": true}));
    assert_eq!(column(&whole["resources"], &["/name", "/status"]), ["a OutOfSync", "b OutOfSync", "c OutOfSync"]);
    let started = web.post("~/sync", json!({"prune": true, "plan": whole["id"]}))["operation"].take();
    assert_eq!((text(&started["sync"]["revision"]), &started["retry"]["refresh"]), (shown.as_str(), &Value::Null));
    let first = app.await_operation()["startedAt"].take();
    // A prune is a foreground deletion, which the garbage collector ends after the sync has.
    wait::until("the prune", || case.find("ConfigMap", "b").is_none());

    for (route, hold) in [("~/rollback", false), ("~/held-rollback", true)] {
        let without_prune = plan(json!({"historyId": 0, "hold": hold}));
        refused(route, json!({"id": 0, "prune": true, "plan": without_prune}));
    }
    let back = wait::until_some("the rollback to start", || {
        let request = json!({"id": 0, "plan": plan(json!({"historyId": 0}))});
        let reply = web.api.call("POST", &format!("applications/{}/rollback", case.name), &web.admin, request);
        (reply.status == 200).then(|| app.await_operation())
    });
    assert_eq!(back["phase"], "Succeeded");

    let elsewhere = note("far", "1").with(json!({"metadata": {"namespace": "web-bound-missing"}}));
    case.commit(&[note("a", "2"), elsewhere]);
    assert_eq!(web.post("~/sync-plan", json!({}))["missingNamespaces"], json!(["web-bound-missing"]));

    case.commit(&[deployment("web", "held"), note("a", "3").annotated("sync-wave", "1")]);
    wait::until("the next second", || jiff::Timestamp::now().strftime("%FT%TZ").to_string() != text(&first));
    web.post("~/sync", json!({"infos": [{"name": "windlass.dev/terminated-by", "value": "ann"}]}));
    case.await_object("Deployment", "web");
    let running = app.get()["status"]["operationState"]["startedAt"].take();
    let terminate = |status, at: &Value| {
        web.expect(status, &web.admin, "DELETE", &format!("~/operation?startedAt={}", text(at)), Value::Null)
    };
    terminate(409, &first);
    terminate(400, &json!("yesterday"));
    terminate(200, &running);
    let ended = app.await_operation();
    assert_eq!(column(&ended["operation"]["info"], &["/name", "/value"]), ["windlass.dev/terminated-by admin"]);
    terminate(409, &running);
}

#[test]
fn a_deletion_shows_what_goes_with_children_and_namespaces_and_is_refused_where_a_policy_denies_that() {
    let web = Web::start("web-family");
    let case = &web.api.case;
    enforce(case, "Change", "verb == 'delete' && oldObject.metadata.name == 'precious'", "Deny");
    let member = |name: &str, project: &str| {
        let metadata = json!({"name": format!("web-family-{name}"), "finalizers": [CASCADE]});
        let spec = automated().with(json!({"project": project, "source": {"path": name}}));
        case.application().with(json!({"metadata": metadata, "spec": spec}))
    };
    case.repo.write_objects("grandchild/objects.yaml", &[note("data", "1"), note("precious", "1")]);
    case.repo.write_objects("child/objects.yaml", &[member("grandchild", &case.name), namespace("web-family-extra")]);
    case.commit(&[member("child", "default"), crd("Heirloom")]);
    let app = case.app(json!({}));
    app.sync(json!({}));
    case.await_object("ConfigMap", "precious");
    wait::until("the Namespace", || case.kube.get("Namespace", "", "web-family-extra").is_some());
    case.kube.create("web-family-extra", &note("by-hand", "1"));
    case.create(&custom("Heirloom", "ring", json!({})));

    let wanted =
        ["web-family-extra with Application", "web-family-grandchild with Application", "data with Application"];
    let wanted = [&wanted[..], &["precious with Application", "by-hand with Namespace"]].concat();
    wait::until("the whole family", || effects(&web.get("~/deletion-plan")) == wanted);
    let of_object = |query: &str| web.get(&format!("~/resource/deletion-plan?{query}"));
    let child = format!(
        "group=argoproj.io&kind=Application&namespace={}&resourceName=web-family-child",
        case.control_namespace
    );
    assert_eq!(effects(&of_object(&child)), wanted);
    let definition = format!(
        "group=apiextensions.k8s.io&kind=CustomResourceDefinition&resourceName={}",
        text(&crd("Heirloom")["metadata"]["name"])
    );
    wait::until("the kind to be known", || effects(&of_object(&definition)) == ["ring with CustomResourceDefinition"]);
    web.expect(409, &web.admin, "DELETE", &format!("~/resource?{definition}&plan=other"), Value::Null);

    web.allow_ann(&["applications, get, default/*"]);
    let hers = web.expect(200, &web.ann, "GET", "~/deletion-plan", Value::Null);
    assert_eq!(effects(&hers), wanted[..2]);
    assert!(!hers.to_string().contains("precious") && hers.to_string().contains("may not read"), "{hers}");

    for route in ["~".to_owned(), "~-grandchild".to_owned(), format!("~/resource?{child}")] {
        let refusal = web.expect(403, &web.admin, "DELETE", &route, Value::Null);
        assert!(text(&refusal["message"]).contains("rule the-rule"), "{refusal}");
    }
    assert!(app.get()["metadata"]["deletionTimestamp"].is_null());

    case.kube.delete("ChangePolicy", &case.control_namespace, &case.name);
    let shown = wait::until_some("the policy to go", || {
        Some(web.get("~/deletion-plan")).filter(|plan| !plan.to_string().contains("the-rule"))
    });
    case.kube.create("web-family-extra", &note("newer", "1"));
    let now = wait::until_some("the newer object", || {
        Some(web.get("~/deletion-plan")).filter(|plan| effects(plan).len() > wanted.len())
    });
    web.expect(409, &web.admin, "DELETE", &format!("~?plan={}", text(&shown["id"])), Value::Null);
    web.expect(200, &web.admin, "DELETE", &format!("~?plan={}", text(&now["id"])), Value::Null);
    case.await_gone("ConfigMap", "precious");
}

#[test]
fn an_approval_is_for_all_that_it_sets_off_and_a_plan_can_be_declined() {
    let web = Web::start("web-decline");
    let case = &web.api.case;
    let guarded = note("guarded", "1").annotated("sync-options", "Prune=confirm,Delete=confirm");
    let first = case.commit(&[guarded, note("plain", "1"), note("setting", "1")]);
    let app = case.app(automated());
    app.await_deployed(&first);
    let held_at = |commit: &str| {
        app.refresh();
        wait::until_some("the held plan", || {
            let held = web.get("approvals")["items"][0].clone();
            (held["revisions"][0] == commit && held["plan"].is_string()).then_some(held)
        })
    };
    let shown = held_at(&case.commit(&[note("setting", "2")]));
    assert_eq!(column(&shown["changes"], &["/name"]), ["guarded"]);
    assert_eq!(column(&shown["following"], &["/verb", "/name"]), ["delete plain", "update setting"]);
    assert_eq!((items(&shown["summary"]).len(), &shown["initiatedBy"]["automated"]), (3, &json!(true)));

    let newer = held_at(&case.commit(&[note("setting", "3")]));
    assert_eq!(newer["digest"], shown["digest"]);
    web.expect(409, &web.admin, "POST", "~/approval", json!({"digest": shown["digest"], "plan": shown["plan"]}));

    let decline = |status, digest: &str| {
        web.expect(status, &web.ann, "DELETE", &format!("~/approval?digest={digest}"), Value::Null)
    };
    web.allow_ann(&["applications, get, */*"]);
    decline(403, text(&newer["digest"]));
    web.allow_ann(&["applications, get, */*", "applications, approve, */*"]);
    decline(409, "other");
    decline(200, text(&newer["digest"]));
    let ended = app.await_operation();
    assert_eq!((&ended["phase"], &ended["operation"]["info"][0]["value"]), (&json!("Failed"), &json!("ann")));
    assert_eq!(app.refresh()["status"]["operationState"], ended, "automated sync must not ask again");

    web.expect(200, &web.admin, "DELETE", "~", Value::Null);
    decline(200, &pending(&App::named(&case.control_namespace, &case.name)));
    wait::until("the Application to go", || app.get().is_null());
    assert!(["guarded", "plain"].iter().all(|name| case.find("ConfigMap", name).is_some()));
}

#[test]
fn a_prune_follows_an_application_set_and_a_denied_delete_hook_refuses_the_deletion() {
    let web = Web::start("web-set");
    let case = &web.api.case;
    enforce(case, "Manifest", "requests.app.cpu != '0' || object.metadata.name == 'sweep'", "Deny");
    let spec = automated().with(json!({"source": {"path": "member"}}));
    let metadata = json!({"name": "web-set-{{name}}", "finalizers": [CASCADE]});
    let template = json!({"metadata": metadata, "spec": case.application()["spec"].take().with(spec)});
    let set = object("argoproj.io/v1alpha1", "ApplicationSet", "web-set").with(json!({
        "metadata": {"namespace": case.control_namespace},
        "spec": {"generators": [{"list": {"elements": [{"name": "member"}]}}], "template": template},
    }));
    case.repo.write_objects("member/objects.yaml", &[note("data", "1")]);
    case.commit(&[set, note("own", "1")]);
    let app = case.app(json!({"project": case.name}));
    app.sync(json!({}));
    case.await_object("ConfigMap", "data");

    case.commit(&[note("own", "1")]);
    let plan = || web.post("~/sync-plan", json!({"prune": true}));
    wait::until("the set's Application", || {
        effects(&plan()) == ["web-set-member with ApplicationSet", "data with Application"]
    });
    assert_eq!(plan()["verdicts"], json!([]), "a rule that reads requests must be given them");

    case.commit(&[note("own", "1"), hook("PreDelete", "sweep", "1")]);
    app.refresh();
    app.until("the hook's finalizer", |app| app["metadata"]["finalizers"].is_array());
    let refusal = wait::until_some("the hook to be planned", || {
        let is_denied = web.get("~/deletion-plan")["verdicts"].to_string().contains("sweep");
        is_denied.then(|| web.expect(403, &web.admin, "DELETE", "~", Value::Null))
    });
    assert!(text(&refusal["message"]).contains("sweep"), "{refusal}");
}
