//! Windlass reconciles nothing while Argo CD's controller does.

use windlass_testbed::{ArgoCd, Programs};

use super::reconciles;
use crate::harness::objects::{automated, containers, note, object};
use crate::harness::{Case, HOME, With, json, wait};

fn await_refusal(case: &Case, is_refusing: bool) {
    wait::until("Windlass to make up its mind", || {
        case.metrics().sum("windlass_beside_argocd", &[]) == Some(f64::from(is_refusing))
            && reconciles(&case.windlass(), &case.name) != is_refusing
    });
}

#[test]
fn its_pod_stops_windlass_until_it_is_gone() {
    let case = Case::with_own_windlass("conflict-pod", &[], json!({}));
    let commit = case.commit(&[note("motto", "1")]);
    case.app(automated()).await_deployed(&commit);

    let labels = json!({"app.kubernetes.io/name": "argocd-application-controller"});
    let pod = object("v1", "Pod", "controller-0")
        .with(json!({"metadata": {"labels": labels}, "spec": {"containers": containers("1")}}));
    case.kube.create(&case.control_namespace, &pod);
    await_refusal(&case, true);
    assert!(case.log().contains("see the Pod controller-0"));
    case.edit("ConfigMap", "motto", json!({"data": {"value": "by hand"}}));
    wait::stays("the edit", || case.live("ConfigMap", "motto")["data"]["value"] == "by hand");

    case.kube.delete("Pod", &case.control_namespace, "controller-0");
    wait::until("the edit to be undone", || case.live("ConfigMap", "motto")["data"]["value"] == "1");
}

#[test]
fn a_controller_outside_the_cluster_is_found_while_running_and_at_the_start() {
    let case = Case::with_own_windlass("conflict-process", &[], json!({}));
    let commit = case.commit(&[note("motto", "1")]);
    let app = case.app(automated());
    app.await_deployed(&commit);

    let argo_cd =
        ArgoCd::start(&Programs::on_path(), case.kube, &HOME.admin_kubeconfig(), &case.control_namespace).unwrap();
    // It shows itself by its next comparison, which a new spec brings on.
    let mut round = 0;
    wait::until("Windlass to notice", || {
        round += 1;
        app.patch(json!({"spec": {"source": {"directory": {"exclude": format!("{round}.txt")}}}}));
        std::thread::sleep(std::time::Duration::from_secs(1));
        case.log().contains("something else has served a refresh")
    });
    await_refusal(&case, true);
    // A controller that dies before its next renewal leaves no word, and its successor must notice Argo CD anew.
    wait::until("the Lease to tell", || {
        json!(case.kube.list("Lease", &case.control_namespace)).to_string().to_lowercase().contains("wary")
    });
    case.start_windlass();
    await_refusal(&case, true);

    drop(argo_cd);
    await_refusal(&case, false);
    app.refresh();
}
