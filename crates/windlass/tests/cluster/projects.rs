//! What a project allows, to whom, and when.

use jiff::{SignedDuration, Timestamp};

use crate::harness::objects::{account, automated, deployment, namespace, note, object, secret};
use crate::harness::{App, Case, HOME, IN_CLUSTER, Value, With, items, json, text, wait};

fn in_own_project(case: &Case, spec: Value) -> App {
    case.app(spec.with(json!({"project": case.name})))
}

/// A daily window that, read in `zone`, opened an hour ago and closes in two.
fn open_window(kind: &str, zone: &str) -> Value {
    let opening = (Timestamp::now() - SignedDuration::from_hours(1)).in_tz(zone).unwrap();
    let schedule = format!("{} {} * * *", opening.minute(), opening.hour());
    json!({"kind": kind, "schedule": schedule, "duration": "3h", "timeZone": zone, "applications": ["*"]})
}

#[track_caller]
fn assert_held(case: &Case, app: &App) {
    app.await_sync("OutOfSync");
    app.refresh();
    wait::stays("nothing is synced", || case.find("ConfigMap", "motto").is_none());
}

#[test]
fn a_change_of_the_project_is_followed_without_a_refresh() {
    let case = Case::new("project-change");
    case.create_project(json!({"destinations": [{"server": IN_CLUSTER, "namespace": "!project-*"}]}));
    let commit = case.commit(&[note("motto", "one")]);
    let app = in_own_project(&case, automated());
    assert!(app.await_condition("InvalidSpecError").contains(&case.name));

    case.change_project(json!({"destinations": [{"server": IN_CLUSTER, "namespace": "!kube-*"}]}));
    app.await_deployed(&commit);
    case.change_project(json!({"sourceRepos": ["https://git.example/*"]}));
    assert!(app.await_condition("InvalidSpecError").contains(case.repo.url()));
    assert!(case.find("ConfigMap", "motto").is_some());
}

#[test]
fn one_forbidden_object_keeps_the_whole_sync_from_starting() {
    let case = Case::new("project-kinds");
    case.create_project(json!({}));
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", &case.name);
    case.commit(&[note("motto", "one"), role.in_wave(5)]);
    let app = in_own_project(&case, json!({}));
    assert!(app.failing_sync(json!({})).contains("ClusterRole"));
    assert_eq!(case.find("ConfigMap", "motto"), None);

    case.change_project(json!({"clusterResourceWhitelist": [{"group": "rbac.*", "kind": "ClusterRole"}]}));
    app.refresh();
    app.sync(json!({}));
    assert!(case.find("ClusterRole", &case.name).is_some());
}

#[test]
fn a_project_narrowed_during_a_sync_stops_its_later_waves() {
    let case = Case::new("project-midway");
    case.create_project(json!({}));
    case.commit(&[deployment("web", "held"), note("motto", "one").in_wave(1)]);
    let app = in_own_project(&case, json!({}));
    app.start_sync(json!({}));
    case.await_object("Deployment", "web");

    case.change_project(json!({"namespaceResourceBlacklist": [{"group": "", "kind": "ConfigMap"}]}));
    app.refresh();
    case.release_pod("web");
    assert_ne!(app.await_operation()["phase"], "Succeeded");
    assert_eq!(case.find("ConfigMap", "motto"), None);
}

#[test]
fn a_deny_window_is_read_in_its_time_zone() {
    let case = Case::new("window-deny");
    let window = open_window("deny", "Asia/Kathmandu");
    case.create_project(json!({"syncWindows": [window]}));
    let commit = case.commit(&[note("motto", "one")]);
    let app = in_own_project(&case, automated());
    assert_held(&case, &app);

    case.change_project(json!({"syncWindows": [window.with(json!({"timeZone": null}))]}));
    app.await_deployed(&commit);
}

#[test]
fn an_allow_window_is_read_in_its_time_zone() {
    let case = Case::new("window-allow");
    let window = open_window("allow", "America/Los_Angeles");
    case.create_project(json!({"syncWindows": [window.clone().with(json!({"timeZone": "Europe/Berlin"}))]}));
    let commit = case.commit(&[note("motto", "one")]);
    let app = in_own_project(&case, automated());
    assert_held(&case, &app);

    case.change_project(json!({"syncWindows": [window]}));
    app.await_deployed(&commit);
}

#[test]
fn a_manual_sync_waits_in_a_deny_window_until_the_window_lets_it_through() {
    let case = Case::new("window-manual");
    let window = open_window("deny", "UTC");
    case.create_project(json!({"syncWindows": [window]}));
    case.commit(&[note("motto", "one")]);
    let app = in_own_project(&case, json!({}));
    app.start_sync(json!({}));
    app.until("word of the window", |app| text(&app["status"]["operationState"]["message"]).contains("window"));
    assert_eq!(case.find("ConfigMap", "motto"), None);

    case.change_project(json!({"syncWindows": [window.with(json!({"manualSync": true}))]}));
    assert_eq!(app.await_operation()["phase"], "Succeeded");
}

#[test]
fn an_application_in_another_namespace_needs_the_operator_and_the_project_to_allow_it() {
    let case = Case::new("any-namespace");
    case.create_project(json!({"sourceNamespaces": ["stranger-*"]}));
    let commit = case.commit(&[note("motto", "one")]);
    let create_in = |name: &str| {
        case.kube.create("", &namespace(name));
        case.create_app(
            json!({"metadata": {"namespace": name}, "spec": automated().with(json!({"project": case.name}))}),
        )
    };
    let (stranger, tenant) = (create_in("stranger-blue"), create_in("tenant-blue"));
    tenant.until("a refusal", |app| app["status"]["conditions"].to_string().contains("tenant-blue"));
    assert_eq!(case.find("ConfigMap", "motto"), None);

    case.change_project(json!({"sourceNamespaces": ["stranger-*", "tenant-b*"]}));
    tenant.await_deployed(&commit);
    let tracking_id = &case.live("ConfigMap", "motto")["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"];
    assert_eq!(tracking_id, "tenant-blue_any-namespace:/ConfigMap:any-namespace/motto");
    assert!(stranger.get()["status"].is_null());
}

#[test]
fn applications_of_one_name_in_two_namespaces_keep_their_objects_apart() {
    let case = Case::new("same-names");
    case.create_project(json!({"sourceNamespaces": ["tenant-*"]}));
    case.kube.create("", &namespace("tenant-green"));
    case.repo.write_objects("green/note.yaml", &[note("theirs", "one")]);
    let commit = case.commit(&[note("ours", "one")]);
    let ours = in_own_project(&case, automated());
    let spec = automated().with(json!({"project": case.name, "source": {"path": "green"}}));
    let theirs = case.create_app(json!({"metadata": {"namespace": "tenant-green"}, "spec": spec}));

    for app in [&ours, &theirs] {
        app.await_deployed(&commit);
    }
    for (app, name) in [(&ours, "ours"), (&theirs, "theirs")] {
        let status = &app.refresh()["status"];
        assert_eq!(items(&status["resources"]).iter().map(|entry| &entry["name"]).collect::<Vec<_>>(), [name]);
    }
}

#[test]
fn with_impersonation_every_write_has_only_the_rights_of_the_projects_account() {
    let case = Case::with_own_windlass("impersonate", &[], json!({"application.sync.impersonation.enabled": "true"}));
    account("deployer", &["configmaps"]).iter().for_each(|object| drop(case.create(object)));
    let rule = |namespace: &str, name: &str| json!({"server": IN_CLUSTER, "namespace": namespace, "defaultServiceAccount": name});
    case.create_project(json!({"destinationServiceAccounts": [rule("elsewhere", "nobody")]}));
    case.commit(&[note("motto", "one"), note("dropped", "one")]);
    let audit = HOME.audit();
    let finalizers = ["resources-finalizer.argocd.argoproj.io"];
    let app = case.create_app(json!({"metadata": {"finalizers": finalizers}, "spec": {"project": case.name}}));

    let message = app.failing_sync(json!({}));
    assert!(message.to_lowercase().replace(' ', "").contains("serviceaccount"), "{message}");
    assert_eq!(audit.writes_in(&case.name), []);

    let rules = [rule("elsewhere", "nobody"), rule("imper*", "deployer"), rule("*", "nobody")];
    case.change_project(json!({"destinationServiceAccounts": rules}));
    app.refresh();
    app.sync(json!({}));
    case.commit(&[note("motto", "two")]);
    app.refresh();
    app.sync(json!({"prune": true}));

    case.commit(&[note("motto", "two"), secret("login", json!({"password": "hunter2"}))]);
    app.refresh();
    let message = app.failing_sync(json!({}));
    assert!(message.contains("forbidden") && message.contains("deployer"), "{message}");
    app.delete();
    app.until("the Application to go", Value::is_null);

    let writes = audit.writes_in(&case.name);
    assert_eq!(writes.iter().filter(|write| write.verb == "delete").count(), 2, "{writes:?}");
    for write in writes {
        assert_eq!(write.impersonated.as_deref(), Some("system:serviceaccount:impersonate:deployer"), "{write:?}");
    }
}

#[test]
fn without_the_setting_no_account_is_impersonated() {
    let case = Case::new("no-impersonation");
    let rule = json!({"server": "*", "namespace": "*", "defaultServiceAccount": "nobody"});
    case.create_project(json!({"destinationServiceAccounts": [rule]}));
    let commit = case.commit(&[note("motto", "one")]);
    in_own_project(&case, automated()).await_deployed(&commit);
}
