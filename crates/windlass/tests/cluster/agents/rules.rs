//! The Change rules of the agent's cluster, against every way to write.

use super::gate::{Caller, JSON, JSON_PATCH, MERGE};
use super::*;
use crate::harness::REMOTE;
use crate::harness::objects::{deployment, note};

const APPLY: &str = "application/apply-patch+yaml";
const NOTES: &str = "/api/v1/namespaces/HERE/configmaps";

fn value(caller: &Caller, name: &str) -> Value {
    FAR.kube().get("ConfigMap", &caller.here, name).unwrap_or_default()["data"]["value"].clone()
}

#[test]
fn a_write_is_judged_by_its_result_however_it_is_sent() {
    let caller = Caller::new("rules-forms", &[]);
    let rules = [
        ("Deny", "object != null && object.?data.value.orValue('') == 'bad'"),
        ("Deny", "verb == 'delete' && oldObject.metadata.name == 'kept'"),
        ("Deny", "verb == 'update' && object.?spec.replicas.orValue(1) == 0"),
    ];
    // Only the control plane could say which project a write is for, so a match narrows nothing.
    FAR.kube().create(&caller.own, &policy("local", &rules).with(json!({"spec": {"match": {"projects": ["other"]}}})));
    let kept = note("kept", "one").with(json!({"data": {"spare": "bad"}}));
    caller.expect(201, &format!("POST {NOTES}"), JSON, &kept);
    FAR.kube().create(&caller.here, &deployment("web", "1"));

    let (bad, patch) = (json!({"data": {"value": "bad"}}), format!("PATCH {NOTES}/kept?fieldManager=a"));
    caller.refused(&format!("POST {NOTES}"), JSON, &note("new", "bad"));
    caller.refused(&format!("POST {NOTES}?dryRun=All"), JSON, &note("kept", "bad"));
    caller.refused(&format!("PUT {NOTES}/kept"), JSON, &note("kept", "bad"));
    caller.refused(&patch, MERGE, &bad);
    caller.refused(&patch, "application/strategic-merge-patch+json", &bad);
    caller.refused(&patch, JSON_PATCH, &json!([{"op": "copy", "from": "/data/spare", "path": "/data/value"}]));
    caller.refused(&format!("{patch}&force=true"), APPLY, &note("kept", "bad"));
    caller.refused(&format!("PATCH {NOTES}/new?fieldManager=a"), APPLY, &note("new", "bad"));
    caller.refused(&format!("POST {NOTES}"), "application/yaml", &note("new", "bad"));
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "1"});
    assert!(caller.refused(&patch, MERGE, &json!({"metadata": {"ownerReferences": [owner]}})).contains("garbage"));
    caller.refused(&format!("DELETE {NOTES}/kept"), JSON, &json!({}));
    caller.refused(&format!("DELETE {NOTES}"), JSON, &json!({}));
    let (web, zero) = ("PATCH /apis/apps/v1/namespaces/HERE/deployments/web", json!({"spec": {"replicas": 0}}));
    caller.refused(web, MERGE, &zero);
    caller.refused(&format!("{web}/scale"), MERGE, &zero);
    caller.refused("POST /api/v1/namespaces/HERE/pods/kept/eviction", JSON, &json!({}));
    assert_eq!((value(&caller, "kept"), value(&caller, "new")), (json!("one"), Value::Null));

    caller.expect(200, &format!("{web}/status"), MERGE, &json!({"status": {"collisionCount": 1}}));
    caller.expect(201, &format!("PATCH {NOTES}/new?fieldManager=a"), APPLY, &note("new", "one"));
    caller.expect(200, &patch, JSON_PATCH, &json!([{"op": "replace", "path": "/data/value", "value": "two"}]));
    caller.expect(200, &format!("PUT {NOTES}/kept?dryRun=All"), JSON, &note("kept", "three"));
    caller.expect(200, &format!("DELETE {NOTES}/new?dryRun=All"), JSON, &json!({}));
    assert_eq!((value(&caller, "kept"), value(&caller, "new")), (json!("two"), json!("one")));

    // The caller's own conditions still hold.
    caller.expect(409, &patch, MERGE, &json!({"metadata": {"resourceVersion": "2"}, "data": {"value": "four"}}));
    caller.expect(
        409,
        &patch,
        JSON_PATCH,
        &json!([{"op": "replace", "path": "/metadata/resourceVersion", "value": "2"}]),
    );
    caller.expect(409, &format!("DELETE {NOTES}/new"), JSON, &json!({"preconditions": {"uid": "other"}}));
    caller.expect(200, &format!("DELETE {NOTES}/new"), JSON, &json!({}));
    assert_eq!(value(&caller, "new"), Value::Null);
}

#[test]
fn two_writes_that_each_pass_cannot_add_up_to_one_that_does_not() {
    let caller = Caller::new("rules-race", &[]);
    FAR.kube()
        .create(&caller.own, &policy("local", &[("Deny", "object != null && object.?data.orValue({}).size() > 1")]));
    for (round, content_type) in [MERGE, JSON_PATCH, APPLY].into_iter().cycle().take(12).enumerate() {
        let (name, caller) = (format!("note-{round}"), &caller);
        let empty = object("v1", "ConfigMap", &name);
        if content_type != APPLY {
            FAR.kube().create(&caller.here, &empty.clone().with(json!({"data": {"seed": ""}})));
        }
        std::thread::scope(|scope| {
            for key in ["a", "b", "c"] {
                let body = match content_type {
                    APPLY => empty.clone().with(json!({"data": {key: ""}})),
                    MERGE => json!({"data": {"seed": null, key: ""}}),
                    _ => {
                        json!([{"op": "add", "path": "/data/seed", "value": ""}, {"op": "move", "from": "/data/seed", "path": format!("/data/{key}")}])
                    }
                };
                let line = format!("PATCH {NOTES}/{name}?fieldManager={key}");
                scope.spawn(move || caller.send(&line, &[("content-type", content_type)], &body.to_string()));
            }
        });
        let data = FAR.kube().get("ConfigMap", &caller.here, &name).unwrap()["data"].take();
        assert!(data.as_object().unwrap().len() == 1 && data["seed"].is_null(), "{content_type}: {data}");
    }
}

#[test]
fn an_approval_is_for_one_change_and_is_used_up() {
    let caller = Caller::new("rules-confirm", &[]);
    FAR.kube().create(&caller.own, &policy("local", &[("Confirm", "verb == 'update'")]));
    FAR.kube().create(&caller.here, &note("a", "one"));
    let (patch, to) = (format!("PATCH {NOTES}/a"), |value: &str| json!({"data": {"value": value}}));
    caller.expect(200, &patch, MERGE, &to("one"));
    caller.expect(200, &format!("{patch}?dryRun=All"), MERGE, &to("two"));
    let held = caller.refused(&patch, MERGE, &to("two"));
    assert!(held.contains("it changes .data.value"), "{held}");
    let annotation = held.split([' ', '=']).find(|word| word.starts_with("approved.windlass.dev/")).unwrap();
    FAR.kube().patch("ChangePolicy", &caller.own, "local", &json!({"metadata": {"annotations": {annotation: "yes"}}}));

    caller.refused(&patch, MERGE, &to("three"));
    caller.expect(200, &patch, MERGE, &to("two"));
    FAR.kube().patch("ConfigMap", &caller.here, "a", &to("one"));
    caller.refused(&patch, MERGE, &to("two"));
}

#[test]
fn what_cannot_be_read_or_evaluated_stops_every_write() {
    let caller = Caller::new("rules-closed", &["rules-closed".to_owned()]);
    let create = |name: &str| caller.send(&format!("POST {NOTES}"), &[], &note(name, "one").to_string());
    for (when, code) in [("app != null && app.spec.project == 'a'", 201), ("app.spec.project == 'a'", 403), ("((", 403)]
    {
        FAR.kube().apply("test", &caller.own, &policy("local", &[("Warn", when)]));
        assert_eq!(create(&format!("note-{code}")).0, code, "{when}");
    }
    FAR.kube().delete("ChangePolicy", &caller.own, "local");
    FAR.kube().delete("RoleBinding", &caller.own, &format!("windlass-agent:{}", caller.own));
    let dry = || caller.send(&format!("POST {NOTES}?dryRun=All"), &[], &note("late", "one").to_string());
    wait::until("the right to end", || dry().0 != 201);
    let (code, reply) = create("late");
    assert!(code == 503 && reply.contains("cannot read its ChangePolicies"), "{reply}");
    caller.expect(200, &format!("GET {NOTES}"), JSON, &Value::Null);
}

#[test]
fn a_cluster_without_the_crd_has_no_policies() {
    REMOTE.kube().create("", &namespace("rules-none"));
    Caller::with(&REMOTE.admin_kubeconfig(), "rules-none").expect(201, &format!("POST {NOTES}"), JSON, &note("a", "1"));
}

#[test]
fn the_example_holds_what_reaches_beyond_a_namespace() {
    let caller = Caller::new("rules-example", &[]);
    let example = windlass_core::yaml::parse(include_str!("../../../../../examples/policies/agent.yaml")).unwrap();
    FAR.kube().create(&caller.own, &example.with(json!({"metadata": {"namespace": caller.own}})));
    let held = |line: &str, object: &Value| assert!(caller.refused(line, JSON, object).contains("To approve it"));
    held("POST /api/v1/namespaces/kube-system/configmaps", &note("a", "1"));
    held(
        "POST /apis/rbac.authorization.k8s.io/v1/clusterroles",
        &object("rbac.authorization.k8s.io/v1", "ClusterRole", "a"),
    );
    held("POST /api/v1/namespaces", &namespace("rules-example-new"));

    let baseline = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}});
    caller.expect(201, "POST /api/v1/namespaces", JSON, &namespace("rules-example-new").with(baseline));
    caller.expect(200, "DELETE /api/v1/namespaces/rules-example-new", JSON, &json!({}));
    caller.expect(201, &format!("POST {NOTES}"), JSON, &note("a", "1"));
}
