use super::{enforce, post};
use crate::harness::{Case, Value, With, json, text};

#[test]
fn the_webhook_denies_warns_and_lets_other_updates_through() {
    let case = Case::with_own_windlass("admission", &[], json!({}));
    let floats = "app.spec.source.targetRevision == 'HEAD' && cluster.name == 'in-cluster'";
    enforce(&case, &[["Application", floats, "Deny"], ["Application", "oldApp == null", "Warn"]]);
    let review = |namespace: &str, object: &Value, old: &Value| {
        let request = json!({"uid": "u1", "namespace": namespace, "object": object, "oldObject": old});
        let (status, reply) =
            post(&case, "/api/admission", "", &json!({"apiVersion": "admission.k8s.io/v1", "request": request}));
        assert_eq!((status, text(&reply["response"]["uid"])), (200, "u1"), "{reply}");
        reply["response"].clone()
    };
    let (home, pinned) = (case.control_namespace.as_str(), case.application());
    let floating = pinned.clone().with(json!({"spec": {"source": {"targetRevision": "HEAD"}}}));

    let created = review(home, &pinned, &Value::Null);
    assert!(created["allowed"] == true && text(&created["warnings"][0]).ends_with("ask first"), "{created}");
    let denied = review(home, &floating, &pinned);
    assert!(
        denied["allowed"] == false && text(&denied["status"]["message"]).contains("policy rules, rule deny"),
        "{denied}"
    );
    for (change, is_allowed) in [
        (json!({"metadata": {"finalizers": ["a"], "annotations": {"a": "b"}}, "status": {"sourceType": "Helm"}}), true),
        (json!({"metadata": {"labels": {"a": "b"}}}), false),
        (json!({"spec": {"project": 1}}), false),
    ] {
        assert_eq!(review(home, &floating.clone().with(change), &floating)["allowed"], is_allowed);
    }
    assert_eq!(review(home, &Value::Null, &floating)["allowed"], true);
    assert_eq!(review("elsewhere", &floating, &Value::Null)["allowed"], true);
    assert_eq!(post(&case, "/api/admission", "", &json!({"request": {"uid": "u1"}})).0, 400);
}
