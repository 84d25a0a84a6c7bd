//! How the program starts and stops.

use std::path::Path;

use windlass_testbed::{ClosedPort, Kubectl, Programs, Scratch, WINDLASS_USER};

use crate::harness::objects::{automated, deployment, note};
use crate::harness::{Case, HOME, REMOTE, Value, With, json, new_windlass, text, wait};

/// The one line that the program prints as it gives up.
#[track_caller]
fn complaint(kubeconfig: &Path) -> String {
    let mut windlass = new_windlass(kubeconfig, "default");
    let status = windlass.run_to_exit().unwrap();
    let output = windlass.log();
    assert!(status.code().is_some_and(|code| code != 0), "{status}: {output}");
    assert_eq!(output.lines().count(), 1, "{output}");
    output
}

#[test]
fn with_no_kubeconfig_one_line_says_what_to_set() {
    let directory = Scratch::new("test").unwrap();
    let line = complaint(&directory.join("absent"));
    assert!(line.contains("KUBECONFIG"), "{line}");
}

#[test]
fn with_a_cluster_that_does_not_answer_one_line_names_it() {
    let (directory, port) = (Scratch::new("test").unwrap(), ClosedPort::reserve().unwrap());
    let config = std::fs::read_to_string(HOME.windlass_kubeconfig()).unwrap().replace(&HOME.url(), &port.https_url());
    let line = complaint(&directory.write("kubeconfig", config).unwrap());
    assert!(line.contains(&port.https_url()), "{line}");
    assert!(!line.contains(HOME.windlass_token()), "{line}");
}

#[test]
fn with_no_crds_one_line_says_how_to_install_them() {
    let line = complaint(&REMOTE.windlass_kubeconfig());
    assert!(line.contains("windlass crds"), "{line}");
}

#[test]
fn kubectl_shows_sync_and_health_in_columns() {
    let case = Case::new("columns");
    let commit = case.commit(&[note("motto", "one")]);
    case.app(automated()).await_deployed(&commit);

    let kubectl = Kubectl::new(&Programs::on_path(), &HOME.admin_kubeconfig()).unwrap();
    let table = kubectl.run(&["get", "app", &case.name, "--namespace", &case.control_namespace], "").unwrap();
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row[..3], ["columns", "Synced", "Healthy"], "{table}");
}

#[test]
fn sigterm_is_a_clean_stop_even_in_the_middle_of_a_sync() {
    let case = Case::with_own_windlass("sigterm", &[], json!({}));
    let commit = case.commit(&[deployment("web", "held"), note("after", "one").in_wave(1)]);
    let app = case.app(automated());
    case.await_object("Deployment", "web");
    case.windlass().get("/healthz").unwrap();

    let status = case.windlass().terminate().unwrap();
    assert_eq!(status.code(), Some(0));
    assert_eq!(app.get()["status"]["operationState"]["phase"], "Running", "a stop must not fail the operation");
    for line in case.log().lines() {
        let entry: Value = serde_json::from_str(line).unwrap_or_else(|_| panic!("a log line is not JSON: {line}"));
        assert_ne!(text(&entry["level"]).to_lowercase(), "error", "{line}");
    }

    case.start_windlass();
    case.release_pod("web");
    app.await_deployed(&commit);
}

#[test]
fn a_restart_without_the_data_directory_writes_to_no_object() {
    let case = Case::with_own_windlass("cold-start", &[], json!({}));
    let commit = case.commit(&[deployment("web", "1"), note("motto", "one")]);
    let app = case.app(automated());
    let before = app.await_deployed(&commit);

    case.windlass().kill();
    std::fs::remove_dir_all(case.windlass().data_dir()).unwrap();
    let audit = HOME.audit();
    case.start_windlass();
    let after = app.refresh();

    assert_eq!(after["status"]["sync"]["status"], "Synced");
    assert_eq!(after["status"]["history"], before["status"]["history"]);
    assert_eq!(audit.writes_in(&case.name), []);

    case.edit("ConfigMap", "motto", json!({"data": {"value": "by hand"}}));
    let write = wait::until_some("the edit to be undone", || audit.writes_in(&case.name).pop());
    assert_eq!((&*write.user, &*write.name), (WINDLASS_USER, "motto"));
}

#[test]
fn the_default_project_is_created_and_then_left_as_its_owner_changed_it() {
    let case = Case::with_own_windlass("default-project", &[], json!({}));
    let project = || case.kube.get("AppProject", &case.control_namespace, "default");
    assert_eq!(wait::until_some("the default project", project)["spec"]["sourceRepos"], json!(["*"]));

    let narrower = json!({"spec": {"sourceRepos": [case.repo.url()]}});
    let changed = case.kube.patch("AppProject", &case.control_namespace, "default", &narrower);
    case.start_windlass();
    let commit = case.commit(&[note("motto", "one")]);
    case.app(automated()).await_deployed(&commit);
    assert_eq!(project().unwrap()["spec"], changed["spec"]);
}
