//! An API server whose priority and fairness rules turn requests away.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};

use crate::harness::objects::{account, namespace, note, object};
use crate::harness::remote::{to_cluster, with_token};
use crate::harness::{Case, REMOTE, Value, With, json, text, wait};

/// Has the API server take one write to a ConfigMap of this namespace at a time, and answer the rest with 429.
fn throttle(name: &str) {
    let limited =
        json!({"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}});
    let writes =
        json!({"verbs": ["create", "patch"], "apiGroups": [""], "resources": ["configmaps"], "namespaces": [name]});
    let accounts = json!({"kind": "ServiceAccount", "serviceAccount": {"namespace": name, "name": "*"}});
    let rules = json!([{"subjects": [accounts], "resourceRules": [writes]}]);
    for (kind, spec) in [
        ("PriorityLevelConfiguration", json!({"type": "Limited", "limited": limited})),
        ("FlowSchema", json!({"priorityLevelConfiguration": {"name": name}, "matchingPrecedence": 10, "rules": rules})),
    ] {
        REMOTE.kube().create("", &object("flowcontrol.apiserver.k8s.io/v1", kind, name).with(json!({"spec": spec})));
    }
    wait::until("the rule to be taken up", || {
        REMOTE.kube().get("FlowSchema", "", name).unwrap()["status"]["conditions"][0]["status"] == "False"
    });
}

#[test]
fn writes_that_are_turned_away_wait_and_go_out_again_without_failing_the_sync() {
    let case = Case::with_own_windlass("throttled", &[], json!({}));
    let name = &case.name;
    REMOTE.kube().create("", &namespace(name));
    account("deployer", &["*"]).iter().for_each(|object| drop(REMOTE.kube().create(name, object)));
    case.register(
        &REMOTE,
        &with_token(&REMOTE, &REMOTE.kube().token_for(name, "deployer")),
        json!({"namespaces": name}),
    );
    throttle(name);
    let notes = |value: &str| Vec::from_iter((0..4).map(|number| note(&format!("note-{number}"), value)));
    case.commit(&notes("first"));
    let app = case.app(to_cluster("remote"));
    app.sync(json!({}));

    let (mut audit, mut patches, mut round) = (REMOTE.audit(), Vec::new(), 0);
    let is_refusal = |event: &Value| event["responseStatus"]["code"] == 429;
    // Whether two writes overlap is a matter of chance.
    wait::until("a write to be turned away", || {
        round += 1;
        case.commit(&notes(&round.to_string()));
        assert_eq!(app.sync(json!({}))["retryCount"], Value::Null);
        let is_patch = |event: &Value| event["verb"] == "patch" && event["objectRef"]["namespace"] == *name;
        patches.extend(audit.take_events().unwrap().into_iter().filter(is_patch));
        patches.iter().any(is_refusal)
    });

    let mut refused_at: HashMap<&str, Timestamp> = HashMap::new();
    for event in &patches {
        let (note, at) = (text(&event["objectRef"]["name"]), text(&event["requestReceivedTimestamp"]).parse().unwrap());
        if let Some(refused) = refused_at.remove(note) {
            assert!(refused.duration_until(at) >= SignedDuration::from_secs(1), "{note} did not wait");
        }
        refused_at.extend(is_refusal(event).then_some((note, at)));
        assert_eq!(REMOTE.kube().get("ConfigMap", name, note).unwrap()["data"]["value"], round.to_string());
    }
}
