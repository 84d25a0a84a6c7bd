//! What the release with format version 1 stored. The files are as it wrote them, less its certificate and host name.

use super::User;
use crate::harness::objects::{automated, note};
use crate::harness::{App, Case, Value, json, text};

#[test]
fn a_backup_is_restored_whole() {
    let case = Case::with_own_windlass("format-1-backup", &[], json!({}));
    case.windlass().kill();
    let (user, control) = (User::with_kubeconfig(&case.control_namespace), &case.control_namespace);
    let backup = include_str!("format-1/backup.yaml");
    user.feed("admin import -", backup).shows(0, &["Created argoproj.io/Application"]);
    assert_eq!(user.feed("admin import -", backup).ok(), "");

    let get = |kind, name| case.kube.get(kind, control, name).unwrap();
    assert_eq!(get("ConfigMap", "argocd-cm")["data"]["accounts.ci"], "apiKey");
    assert!(backup.contains(text(&get("Secret", "argocd-secret")["data"]["server.secretkey"])));
    assert_eq!(get("ChangePolicy", "shop-quota")["spec"]["rules"][1]["name"], "no-daemon-sets");
    assert_eq!(App::named(control, "shop").get()["status"]["history"][0]["id"], 0);
}

#[test]
fn the_shard_of_a_controller_that_has_ended_is_taken_over() {
    let case = Case::with_own_windlass("format-1-leases", &[], json!({}));
    assert!(case.windlass().terminate().unwrap().success());
    let leases: Vec<Value> = serde_json::from_str(include_str!("format-1/leases.json")).unwrap();
    for lease in &leases {
        case.kube.apply("test", &case.control_namespace, lease);
    }
    let commit = case.commit(&[note("a", "1")]);
    let app = case.app(automated());
    case.start_windlass();
    app.await_deployed(&commit);
    let shard = case.kube.get("Lease", &case.control_namespace, text(&leases[0]["metadata"]["name"])).unwrap();
    assert_ne!(shard["spec"]["holderIdentity"], leases[0]["spec"]["holderIdentity"]);
}
