//! Moving objects from client-side to server-side apply.

use windlass_testbed::{Kubectl, Programs};

use crate::harness::objects::{config_map, sync_options};
use crate::harness::{App, Case, HOME, Value, With, items, json, text};

const SERVER_SIDE: &str = "ServerSideApply=true";

/// Each manager of an object's fields, as `NAME/OPERATION`.
fn managers(object: &Value) -> Vec<String> {
    let entries = items(&object["metadata"]["managedFields"]).iter();
    entries.map(|entry| format!("{}/{}", text(&entry["manager"]), text(&entry["operation"]))).collect()
}

/// An object that kubectl applied with a key `old`, which Git does not have.
fn adopt(case: &Case, manager: &str, application: Value) -> App {
    let kubectl = Kubectl::new(&Programs::on_path(), &HOME.admin_kubeconfig()).unwrap();
    let arguments = ["apply", "--filename=-", "--namespace", &case.name, "--field-manager", manager];
    kubectl.run(&arguments, &config_map("settings", json!({"kept": "one", "old": "one"})).to_string()).unwrap();
    case.kube.patch_as("operator", "ConfigMap", &case.name, "settings", &json!({"data": {"foreign": "one"}}));
    case.commit(&[config_map("settings", json!({"kept": "two"}))]);
    case.create_app(application)
}

#[test]
fn the_fields_of_kubectl_pass_to_windlass_and_those_of_others_do_not() {
    let case = Case::new("ssa-kubectl");
    let app = adopt(&case, "kubectl-client-side-apply", json!({"spec": sync_options(&[SERVER_SIDE])}));
    app.sync(json!({"syncOptions": [SERVER_SIDE]}));

    let live = case.live("ConfigMap", "settings");
    assert_eq!(live["data"], json!({"kept": "two", "foreign": "one"}));
    assert_eq!(managers(&live), ["argocd-controller/Apply", "operator/Update"]);
    app.await_sync("Synced");
}

#[test]
fn an_annotation_names_another_manager_to_take_over_from() {
    let case = Case::new("ssa-named");
    let application = json!({"spec": sync_options(&[SERVER_SIDE])});
    let app = adopt(&case, "pipeline", application.annotated("client-side-apply-migration-manager", "pipeline"));
    app.sync(json!({"syncOptions": [SERVER_SIDE]}));

    let live = case.live("ConfigMap", "settings");
    assert_eq!(live["data"], json!({"kept": "two", "foreign": "one"}));
    assert_eq!(managers(&live), ["argocd-controller/Apply", "operator/Update"]);
}

#[test]
fn the_migration_can_be_turned_off() {
    let case = Case::new("ssa-no-migration");
    let options = [SERVER_SIDE, "ClientSideApplyMigration=false"];
    let app = adopt(&case, "kubectl-client-side-apply", json!({"spec": sync_options(&options)}));
    app.sync(json!({"syncOptions": options}));

    let live = case.live("ConfigMap", "settings");
    assert_eq!(live["data"], json!({"kept": "two", "old": "one", "foreign": "one"}));
    assert!(managers(&live).contains(&"kubectl-client-side-apply/Update".to_owned()), "{live}");
}

#[test]
fn a_field_that_windlass_applied_client_side_can_be_removed_after_the_switch() {
    let case = Case::new("ssa-switch");
    case.commit(&[config_map("settings", json!({"kept": "one", "old": "one"}))]);
    let app = case.app(json!({}));
    app.sync(json!({}));

    let commit = case.commit(&[config_map("settings", json!({"kept": "one"})).annotated("sync-options", SERVER_SIDE)]);
    app.refresh();
    app.sync(json!({}));
    app.await_deployed(&commit);
    assert_eq!(case.live("ConfigMap", "settings")["data"], json!({"kept": "one"}));
}
