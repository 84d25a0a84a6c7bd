//! What would stop Windlass itself waits for an approval, with no policy installed.

use windlass_testbed::Programs;

use crate::harness::objects::{automated, deployment, note};
use crate::harness::{Case, HOME, Value, With, binary, json, text, wait};

fn at_home(case: &Case, object: Value) -> Value {
    object.with(json!({"metadata": {"namespace": case.control_namespace}}))
}

#[test]
fn self_heal_does_not_start_argo_cd_and_a_plan_says_so() {
    let case = Case::with_own_windlass("guard-start", &[], json!({}));
    let name = "argocd-application-controller";
    let controller = |replicas| at_home(&case, deployment(name, "1").with(json!({"spec": {"replicas": replicas}})));
    let commit = case.commit(&[controller(0), note("motto", "1")]);
    let app = case.app(automated());
    app.await_deployed(&commit);

    case.repo.git(&["checkout", "-qb", "back"]).unwrap();
    case.commit(&[controller(1), note("motto", "1")]);
    let mut plan = Programs::on_path().command(binary());
    plan.args(["plan", "--repo", case.repo.url(), "--revision=back", "--namespace", &case.control_namespace]);
    let planned =
        String::from_utf8(plan.arg("--kubeconfig").arg(HOME.admin_kubeconfig()).output().unwrap().stdout).unwrap();
    assert!(planned.contains("starts-argo-cd"), "{planned}");

    case.repo.git(&["branch", "--force", "main", "back"]).unwrap();
    app.refresh();
    assert!(app.await_condition("ApprovalPendingWarning").contains("starts Argo CD"));
    case.edit("ConfigMap", "motto", json!({"data": {"value": "by hand"}}));
    wait::until("other drift to be healed", || case.live("ConfigMap", "motto")["data"]["value"] == "1");
    assert_eq!(case.kube.get("Deployment", &case.control_namespace, name).unwrap()["spec"]["replicas"], 0);
}

#[test]
fn deleting_the_application_that_holds_the_settings_needs_an_approval() {
    let case = Case::with_own_windlass("guard-settings", &[], json!({}));
    let commit = case.commit(&[at_home(&case, note("argocd-tls-certs-cm", "")), note("motto", "1")]);
    let finalizers = json!({"finalizers": ["resources-finalizer.argocd.argoproj.io"]});
    let app = case.create_app(json!({"metadata": finalizers, "spec": automated()}));
    app.await_deployed(&commit);
    app.delete();
    assert!(app.await_condition("ApprovalPendingWarning").contains("Windlass runs on this object"));
    let exists = || case.kube.get("ConfigMap", &case.control_namespace, "argocd-tls-certs-cm").is_some();
    wait::stays("the settings", exists);

    let record: Value =
        serde_json::from_str(text(&app.get()["metadata"]["annotations"]["windlass.dev/record"])).unwrap();
    app.patch(json!({"metadata": {"annotations": {"windlass.dev/approved-plan": record["hold"]["digest"]}}}));
    wait::until("the deletion", || !exists());
}

#[test]
fn after_a_start_an_older_render_heals_only_while_the_repository_is_unreachable() {
    let case = Case::with_own_windlass("guard-stale", &[], json!({}));
    let commit = case.commit(&[note("motto", "1")]);
    let app = case.app(automated());
    app.await_deployed(&commit);
    case.windlass().kill();
    case.repo.write("app/objects.yaml", "kind: [").commit();
    case.edit("ConfigMap", "motto", json!({"data": {"value": "newer"}}));
    case.start_windlass();
    app.await_condition("ComparisonError");
    wait::stays("what another has made of the newer commit", || {
        case.live("ConfigMap", "motto")["data"]["value"] == "newer"
    });

    crate::harness::GIT.set_available(&case.repo, false);
    app.refresh();
    wait::until("self-heal", || case.live("ConfigMap", "motto")["data"]["value"] == "1");
}

#[test]
fn a_second_process_is_refused_the_data_directory() {
    let case = Case::with_own_windlass("guard-data", &[], json!({}));
    let mut second = crate::harness::new_windlass(&HOME.windlass_kubeconfig(), &case.control_namespace);
    second.env("WINDLASS_DATA_DIR", case.windlass().data_dir());
    assert!(
        !second.run_to_exit().unwrap().success() && second.log().contains("another process uses"),
        "{}",
        second.log()
    );
    case.windlass().kill();
    second.start().unwrap();
}
