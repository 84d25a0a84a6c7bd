//! A sync that would take an Application out of a policy waits for an approval.

use super::{approve, pending};
use crate::harness::objects::{automated, note, object};
use crate::harness::remote::cluster_secret;
use crate::harness::{App, Case, IN_CLUSTER, Value, With, json, wait};

/// A policy that holds deletions, for the Applications labelled `tier: prod` in the clusters labelled `zone: east`.
pub fn policy() -> Value {
    let selection = json!({
        "applicationSelector": {"matchLabels": {"tier": "prod"}},
        "clusterSelector": {"matchLabels": {"zone": "east"}},
    });
    let rule = json!({"name": "ask", "stage": "Change", "when": "verb == 'delete'", "action": "Confirm"});
    object("windlass.dev/v1alpha1", "ChangePolicy", "careful")
        .with(json!({"spec": {"match": selection, "rules": [rule]}}))
}

pub fn labelled(object: Value, name: &str, value: &str) -> Value {
    object.with(json!({"metadata": {"labels": {name: value}}}))
}

pub fn await_policy(case: &Case) {
    wait::until("the policy to be in force", || {
        let policy = case.kube.get("ChangePolicy", &case.control_namespace, "careful");
        policy.is_some_and(|policy| !policy["status"]["observedGeneration"].is_null())
    });
}

#[test]
fn a_commit_that_drops_a_label_or_the_policy_is_held_and_one_that_keeps_the_match_is_not() {
    let case = Case::with_own_windlass("policy-exits", &[], json!({}));
    let child = case.application().with(json!({"metadata": {"name": "child"}, "spec": {"source": {"path": "child"}}}));
    let cluster = cluster_secret("home", IN_CLUSTER, &json!({}));
    let selected = [labelled(child.clone(), "tier", "prod"), labelled(cluster.clone(), "zone", "east"), policy()];
    case.repo.write_objects("child/objects.yaml", &[note("data", "1")]);
    let parent = case.app(automated().with(json!({"destination": {"namespace": case.control_namespace}})));
    let deploy = |objects: &[Value]| {
        let commit = case.commit(objects);
        parent.refresh();
        commit
    };
    parent.await_deployed(&deploy(&selected));
    await_policy(&case);

    let [in_policy, in_zone, policy] = selected.clone();
    for objects in [
        vec![child.clone(), in_zone.clone(), policy.clone()],
        vec![in_policy.clone(), cluster, policy.clone()],
        vec![in_policy.clone(), in_zone.clone()],
    ] {
        deploy(&objects);
        let message = parent.await_condition("ApprovalPendingWarning");
        assert!(message.contains("takes the Application child out of the policy"), "{message}");
        parent.await_deployed(&deploy(&selected));
    }

    parent.await_deployed(&deploy(&[labelled(in_policy, "team", "shop"), in_zone.clone(), policy.clone()]));
    let commit = deploy(&[child.clone(), in_zone.clone(), policy.clone()]);
    approve(&parent, &pending(&parent));
    parent.await_deployed(&commit);

    // A label that was set by hand survives an update that does not declare it.
    let live = App::named(&case.control_namespace, "child");
    assert!(live.get()["metadata"]["labels"]["tier"].is_null());
    live.patch(labelled(json!({}), "tier", "prod"));
    parent.await_deployed(&deploy(&[labelled(child, "team", "blog"), in_zone, policy]));
}

#[test]
fn an_application_set_leaves_an_application_in_its_policy_until_someone_takes_it_out() {
    let case = Case::with_own_windlass("set-exits", &[], json!({}));
    case.kube.create(&case.control_namespace, &policy().with(json!({"spec": {"match": {"clusterSelector": null}}})));
    await_policy(&case);
    case.commit(&[note("a", "1")]);
    let listing = |tier| json!({"spec": {"generators": [{"list": {"elements": [{"tier": tier}]}}]}});
    let template =
        json!({"metadata": {"name": "web", "labels": {"tier": "{{tier}}"}}, "spec": case.application()["spec"]});
    let set = object("argoproj.io/v1alpha1", "ApplicationSet", "shop").with(json!({"spec": {"template": template}}));
    case.kube.create(&case.control_namespace, &set.with(listing("prod")));
    let web = App::named(&case.control_namespace, "web");
    web.await_sync("OutOfSync");

    case.kube.patch("ApplicationSet", &case.control_namespace, "shop", &listing("dev"));
    let is_held = || {
        let set = case.kube.get("ApplicationSet", &case.control_namespace, "shop").unwrap();
        set["status"]["conditions"].to_string().contains("out of the policy careful")
    };
    wait::until("the hold", is_held);
    assert_eq!(web.get()["metadata"]["labels"]["tier"], "prod");
    web.patch(labelled(json!({}), "tier", "dev"));
    wait::until("the hold to end", || !is_held());
}
