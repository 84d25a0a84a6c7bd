use super::{enforce, policy};
use crate::harness::objects::{automated, namespace, note};
use crate::harness::{Case, json, new_windlass, start_control_plane, text, wait};

#[test]
fn a_policy_is_in_force_from_the_start_and_only_in_the_control_planes_namespace() {
    let case = Case::with_own_windlass("policy-loading", &[], json!({}));
    case.kube.create(&case.name, &policy(&[["Manifest", "true", "Deny"]]));
    let ready = enforce(&case, &[["Manifest", "object.kind ==", "Warn"]]);
    assert!(
        ready["status"] == "False" && text(&ready["message"]).contains("warn: the rule does not compile"),
        "{ready}"
    );

    case.windlass().kill();
    let commit = case.commit(&[note("a", "1")]);
    let app = case.app(automated());
    case.start_windlass();
    assert!(app.await_condition("PolicyError").contains("does not compile"));
    assert!(case.find("ConfigMap", "a").is_none());

    assert_eq!(enforce(&case, &[["Manifest", "object.kind == 'ConfigMap'", "Warn"]])["status"], "True");
    app.await_deployed(&commit);
    wait::until("an Event", || {
        case.kube.list("Event", &case.control_namespace).iter().any(|event| event["reason"] == "PolicyWarned")
    });
    let metrics = case.windlass().get("/metrics").unwrap();
    assert!(
        metrics.contains(r#"windlass_policy_verdicts_total{policy="rules",rule="warn",action="Warn"} 1"#),
        "{metrics}"
    );
    assert!(case.kube.get("ChangePolicy", &case.name, "rules").unwrap()["status"].is_null());
}

#[test]
fn a_cluster_without_the_crd_has_no_policies_until_it_is_installed() {
    let plane = start_control_plane();
    let kube = plane.kube();
    let (late, early): (Vec<_>, Vec<_>) =
        windlass_api::crd::all().into_iter().partition(|crd| crd["spec"]["names"]["kind"] == "ChangePolicy");
    kube.create("", &namespace("argocd"));
    for crd in &early {
        kube.create("", crd);
        assert!(kube.list(text(&crd["spec"]["names"]["kind"]), "argocd").is_empty());
    }
    let mut windlass = new_windlass(&plane.windlass_kubeconfig(), "argocd");
    windlass.start().unwrap();

    kube.create("", &late[0]);
    kube.create("argocd", &policy(&[["Change", "true", "Confirm"]]));
    wait::until("the policy to be in force", || {
        kube.get("ChangePolicy", "argocd", "rules").unwrap()["status"]["observedGeneration"] == 1
    });
}
