//! The diff that the stock `argocd` program works out for itself.

use super::Session;
use crate::harness::objects::{containers, deployment, note, object};
use crate::harness::{Value, With, json};

#[test]
fn the_diff_of_a_revision_has_neither_status_nor_ignored_fields() {
    let ignored = "jsonPointers: [/spec/revisionHistoryLimit, /spec/strategy, /spec/suspend, /spec/updateStrategy]";
    let session = Session::start("diff-revision", json!({"resource.customizations.ignoreDifferences.all": ignored}));
    let case = &session.api.case;
    let workload = |name| deployment(name, "1").with(json!({"spec": {"replicas": 2, "minReadySeconds": 1}}));
    let template = json!({"spec": {"restartPolicy": "Never", "containers": containers("1")}});
    let schedule = json!({"spec": {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": template}}}});
    let all = [
        workload("web"),
        workload("db").with(json!({"kind": "StatefulSet"})),
        deployment("agent", "1").with(json!({"kind": "DaemonSet", "spec": {"replicas": null}})),
        object("batch/v1", "CronJob", "report").with(schedule),
        object("v1", "Service", "web").with(json!({"spec": {"ports": [{"port": 80}]}})),
        note("tuned", "git"),
        workload("old"),
    ];
    let labelled = |version: &str| -> Vec<Value> {
        let labels = json!({"metadata": {"labels": {"version": version, "owner": "git"}}});
        all.iter().map(|object| object.clone().with(labels.clone())).collect()
    };
    let container = ".spec.template.spec.containers[]?";
    let rule = json!({
        "group": "*",
        "kind": "*",
        "jsonPointers": ["/spec/replicas", "/data/value", "/spec/clusterIP", "/spec/sessionAffinity"],
        "jqPathExpressions": [".metadata.labels.owner", format!("{container}.resources"), format!("{container}.imagePullPolicy")],
        "managedFieldsManagers": ["tuner"],
    });
    let app = session.synced(&labelled("one"), json!({"ignoreDifferences": [rule]}));
    let by_hand =
        json!({"metadata": {"labels": {"owner": "hand"}}, "spec": {"replicas": 3, "revisionHistoryLimit": 7}});
    for (kind, name) in [("Deployment", "web"), ("Deployment", "old"), ("StatefulSet", "db")] {
        case.edit(kind, name, by_hand.clone());
    }
    case.kube.patch_as("tuner", "Deployment", &case.name, "web", &json!({"spec": {"minReadySeconds": 5}}));
    case.edit("CronJob", "report", json!({"spec": {"suspend": true}}));
    case.edit("ConfigMap", "tuned", json!({"data": {"value": "hand"}}));
    let proposed = case.commit(&labelled("two"));
    case.commit(&labelled("one")[..all.len() - 1]);
    app.refresh();

    let output = session.api.argocd_command(&["app", "diff", &case.name, "--revision", &proposed]).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    let changed: Vec<&str> = printed.lines().filter(|line| line.starts_with(['<', '>'])).collect();
    assert_eq!(changed, ["<     version: one", ">     version: two"].repeat(all.len()), "{printed}");
}
