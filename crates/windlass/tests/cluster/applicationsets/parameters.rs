//! The settings under which an ApplicationSet must keep what it would otherwise change.

use super::{Set, list};
use crate::harness::{Case, HOME, Value, With, items, json, objects, text, wait};

const PARAMS: &str = "argocd-cmd-params-cm";

fn start_with(name: &str, parameters: Value) -> Case {
    let case = Case::with_own_windlass(name, &[], json!({}));
    case.kube.create(&case.control_namespace, &objects::config_map(PARAMS, parameters));
    case.start_windlass();
    case
}

fn set_parameter(case: &Case, key: &str, value: &str) {
    case.kube.patch("ConfigMap", &case.control_namespace, PARAMS, &json!({"data": {key: value}}));
}

#[test]
fn a_dry_run_writes_no_application_and_says_what_it_left_out() {
    const KEY: &str = "applicationsetcontroller.dryrun";
    let case = start_with("set-dry-run", json!({KEY: "false"}));
    case.commit(&[]);
    let set = Set::create(&case, json!({"generators": [list(&["a", "b"])]}));
    set.await_names("a b");
    set_parameter(&case, KEY, "perhaps");
    set.await_error(KEY);
    set_parameter(&case, KEY, "true");
    set.await_up_to_date();

    let audit = HOME.audit();
    set.change(json!({"generators": [list(&["a", "c"])], "template": {"metadata": {"labels": {"new": "yes"}}}}));
    let wanted = "would delete set-dry-run-b, create set-dry-run-c, update set-dry-run-a";
    wait::until("the status to list the writes", || {
        let found = set.find().unwrap();
        items(&found["status"]["conditions"]).iter().any(|condition| text(&condition["message"]).ends_with(wanted))
    });
    assert!(set.condition("ErrorOccurred").is_none() && set.condition("ResourcesUpToDate").is_none());
    assert!(set.names() == "a b" && set.applications()["a"]["metadata"]["labels"].is_null());
    assert!(audit.writes_in(&case.control_namespace).iter().all(|write| write.verb != "delete"));

    set_parameter(&case, KEY, "false");
    set.await_names("a c");
}

#[test]
fn hidden_directories_are_generated_where_the_operator_includes_them() {
    let limit = "applicationsetcontroller.status.max.resources.count";
    let case = start_with("set-hidden", json!({"reposerver.include.hidden.directories": "true", limit: "1"}));
    case.repo.write("teams/shop/web/README", "").write("teams/.platform/db/README", "").commit();
    let git = json!({"repoURL": case.repo.url(), "revision": "main", "directories": [{"path": "teams/*/*"}]});
    let template = super::named(&case, "{{.path.basename}}");
    let set = Set::create(&case, json!({"generators": [{"git": git}], "template": template}));
    set.await_names("db web");
    wait::until("the status", || set.find().unwrap()["status"]["resourcesCount"] == 2);
    assert_eq!(items(&set.find().unwrap()["status"]["resources"]).len(), 1);
}

#[test]
fn with_progressive_syncs_off_a_manual_application_stays_manual() {
    const KEY: &str = "applicationsetcontroller.enable.progressive.syncs";
    let case = start_with("set-not-rolling", json!({KEY: "false"}));
    let commit = case.commit(&[objects::note("a", "1")]);
    let strategy = json!({"type": "RollingSync", "deletionOrder": "Reverse", "rollingSync": {"steps": [{}]}});
    let set = Set::create(&case, json!({"generators": [list(&["a"])], "strategy": strategy}));
    set.await_names("a");
    set.app("a").await_sync("OutOfSync");
    set.refresh();
    let (found, application) = (set.find().unwrap(), set.app("a").get());
    assert!(found["status"]["applicationStatus"].is_null() && found["metadata"]["finalizers"].is_null());
    assert!(application["operation"].is_null() && application["status"]["operationState"].is_null());

    set_parameter(&case, KEY, "true");
    set.app("a").await_deployed(&commit);
}

#[test]
fn turning_the_local_cluster_off_or_losing_the_project_deletes_no_application() {
    let case = Case::with_own_windlass("set-kept", &[], json!({}));
    case.commit(&[]);
    case.create_project(json!({}));
    let template = super::named(&case, "{{.name}}").with(json!({"spec": {"project": case.name}}));
    let set = Set::create(&case, json!({"generators": [{"clusters": {}}], "template": template}));
    set.await_names("in-cluster");
    case.change_settings(json!({"cluster.inClusterEnabled": "false"}));
    set.await_error("cluster.inClusterEnabled");
    assert_eq!(set.names(), "in-cluster");

    case.change_settings(json!({"cluster.inClusterEnabled": "true"}));
    set.await_up_to_date();
    case.kube.delete("AppProject", &case.control_namespace, &case.name);
    set.await_error("does not exist");
    set.change(json!({"generators": [list(&[])]}));
    set.await_error("1 that would be deleted are kept");
    assert_eq!(set.names(), "in-cluster");
}

#[test]
fn a_nested_generator_has_its_keys_in_any_case_and_none_that_is_unknown() {
    let case = Case::new("set-nested-case");
    case.commit(&[]);
    let generators = |selector: Value| {
        let first = json!({"List": {"Elements": [{"id": "a"}, {"id": "b"}]}, "Selector": selector});
        let other = |name: &str| json!({"list": {"elements": [{name: "1"}]}});
        json!({"generators": [{"matrix": {"generators": [{"matrix": {"Generators": [first, other("p")]}}, other("q")]}}]})
    };
    let set = Set::create(&case, generators(json!({"matchlabels": {"id": "a"}})));
    set.await_names("a");
    set.change(generators(json!({"matchLabel": {"id": "a"}})));
    set.await_error("matchLabel is unknown");
    assert_eq!(set.names(), "a");
}
