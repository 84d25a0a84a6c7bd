use super::{enforce, policy};
use crate::harness::objects::{automated, note};
use crate::harness::{Case, json, text, wait};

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
