//! While Windlass cannot watch the Applications, any object may have a new owner that it has not heard of.

use windlass_testbed::Scratch;

use crate::harness::objects::{automated, note, object};
use crate::harness::{Case, HOME, Value, With, json, text, wait};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Every right that the test needs, but only these on Applications.
fn role(case: &Case, verbs: &[&str]) -> Value {
    let groups = ["", "apiextensions.k8s.io", "coordination.k8s.io", "windlass.dev"];
    object(RBAC, "ClusterRole", &case.name).with(json!({"rules": [
        {"apiGroups": groups, "resources": ["*"], "verbs": ["*"]},
        {"apiGroups": ["argoproj.io"], "resources": ["appprojects", "applicationsets"], "verbs": ["*"]},
        {"apiGroups": ["argoproj.io"], "resources": ["applications"], "verbs": verbs},
    ]}))
}

#[test]
fn a_prune_waits_until_the_applications_can_be_watched_again() {
    let polls = json!({"timeout.reconciliation": "1s", "timeout.reconciliation.jitter": "0s"});
    let case = Case::with_own_windlass("unwatched", &[], polls);
    let commit = case.commit(&[note("stays", "1"), note("data", "1")]);
    let old = case.app(automated());
    old.await_deployed(&commit);
    let metadata = || case.live("ConfigMap", "data")["metadata"].clone();
    let before = metadata()["uid"].clone();

    let allow = |verbs: &[&str]| case.kube.apply("test", "", &role(&case, verbs));
    allow(&["get", "patch", "list"]);
    case.create(&object("v1", "ServiceAccount", "windlass"));
    let binding = json!({
        "roleRef": {"kind": "ClusterRole", "name": case.name},
        "subjects": [{"kind": "ServiceAccount", "namespace": case.name, "name": "windlass"}],
    });
    case.kube.create("", &object(RBAC, "ClusterRoleBinding", &case.name).with(binding));
    let (directory, token) = (Scratch::new("unwatched").unwrap(), case.kube.token_for(&case.name, "windlass"));
    let config = std::fs::read_to_string(HOME.windlass_kubeconfig()).unwrap().replace(HOME.windlass_token(), &token);
    case.windlass().env("KUBECONFIG", directory.write("kubeconfig", config).unwrap());
    case.windlass().start_until("/healthz").unwrap();
    wait::until("the watch to be refused", || case.log().contains("cannot watch Applications"));
    allow(&["get", "patch"]);
    wait::until("the list to be refused", || {
        case.log().lines().any(|line| line.contains("cannot watch Applications") && line.contains("cannot list"))
    });

    let new = case.other_app("new", automated());
    case.repo.write_objects("new/objects.yaml", &[note("data", "1")]);
    let commit = case.commit(&[note("stays", "1")]);
    old.until("the commit to be seen", |app| app["status"]["sync"]["revision"] == commit);
    wait::stays("the object is kept", || metadata()["uid"] == before);

    allow(&["*"]);
    wait::until("the new owner to adopt the object", || {
        text(&metadata()["annotations"]["argocd.argoproj.io/tracking-id"]).starts_with(&new.name)
    });
    assert_eq!(metadata()["uid"], before);
}
