use windlass_testbed::Programs;

use crate::harness::objects::{self, automated, config_map, note};
use crate::harness::{Case, HOME, With, binary, json, wait};

const PARAMS: &str = "argocd-cmd-params-cm";

#[test]
fn keys_stand_for_flags_give_way_to_variables_and_ask_for_a_restart() {
    let case = Case::with_own_windlass("params", &[("WINDLASS_LOG_FORMAT", "json")], json!({}));
    let await_log = |part: &str| wait::until(part, || case.log().contains(part));
    let data = json!({
        "application.namespaces": "params-team, other",
        "controller.log.format": "text",
        "controller.status.processors": "50",
        "server.disable.auth": "true",
    });
    case.kube.create(&case.control_namespace, &config_map(PARAMS, data));
    await_log("application.namespaces of argocd-cmd-params-cm has changed; restart");
    await_log("server.disable.auth of argocd-cmd-params-cm has no effect");

    case.start_windlass();
    case.kube.create("", &objects::namespace("params-team"));
    case.create_project(json!({"sourceNamespaces": ["params-team"]}));
    let commit = case.commit(&[note("a", "1")]);
    let spec = automated().with(json!({"project": "params"}));
    case.create_app(json!({"metadata": {"namespace": "params-team"}, "spec": spec})).await_deployed(&commit);
    let log = case.log();
    let line = |part: &str| log.lines().find(|line| line.contains(part)).unwrap_or_else(|| panic!("{part}"));
    assert!(line("controller.log.format of argocd-cmd-params-cm gives way").starts_with('{'));
    assert!(line("controller.status.processors").contains("INFO"));

    let mistake = json!({"data": {"applicationsetcontroller.policy": "create-onyl"}});
    case.kube.patch("ConfigMap", &case.control_namespace, PARAMS, &mistake);
    assert!(!case.windlass().run_to_exit().unwrap().success());
    await_log("applicationsetcontroller.policy of argocd-cmd-params-cm has no valid value");
}

#[test]
fn server_side_diff_can_be_the_default_without_a_restart() {
    let case = Case::with_own_windlass("params-diff", &[], json!({}));
    case.commit(&[note("a", "1")]);
    let app = case.app(json!({}));
    app.sync(json!({}));
    case.commit(&[config_map("a", json!({"no key": "1"}))]);
    assert_eq!(app.refresh()["status"]["sync"]["status"], "OutOfSync");

    case.kube.create(&case.control_namespace, &config_map(PARAMS, json!({"controller.diff.server.side": "true"})));
    assert!(app.await_condition("ComparisonError").contains("would refuse"));
    app.patch(json!({"metadata": {"annotations": {"argocd.argoproj.io/compare-options": "ServerSideDiff=false"}}}));
    app.await_sync("OutOfSync");
}

#[test]
fn replace_can_be_turned_off_for_the_api() {
    let case = Case::with_own_windlass("params-replace", &[], json!({}));
    case.kube.create(&case.control_namespace, &config_map(PARAMS, json!({"server.sync.replace.allowed": "false"})));
    case.commit(&[note("a", "1")]);
    case.app(json!({})).await_sync("OutOfSync");
    let sync = |option| {
        let mut command = Programs::on_path().command(binary());
        command.args(["app", "sync", &case.name, "--option", option, "--namespace", &case.control_namespace]);
        command.arg("--kubeconfig").arg(HOME.admin_kubeconfig()).output().unwrap()
    };
    assert!(String::from_utf8_lossy(&sync("Replace=true").stderr).contains("server.sync.replace.allowed"));
    assert!(case.find("ConfigMap", "a").is_none() && sync("Replace=false").status.success());
}
