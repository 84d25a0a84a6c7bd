//! Controllers share the clusters, and take over from one another.

use super::{Controllers, installation, reconciles};
use crate::harness::objects::{automated, deployment, hook, note};
use crate::harness::remote::to_cluster;
use crate::harness::{App, Case, HOME, Value, With, json, text, wait};

/// The main Application deploys to the cluster `again`, and two idle ones to the other clusters.
fn spread(case: &Case, spec: Value) -> App {
    case.other_app("home", json!({"source": {"path": "idle"}}));
    case.other_app("remote", to_cluster("remote").with(json!({"source": {"path": "idle"}})));
    case.app(to_cluster("again").with(spec))
}

fn declare(case: &Case, objects: &[Value]) -> String {
    case.repo.write("idle/.keep", "");
    case.commit(objects)
}

#[test]
fn a_sync_outlives_the_death_of_two_of_three_controllers_and_runs_no_hook_twice() {
    let case = installation("replicas-kill");
    let migrate =
        hook("PreSync", "migrate", "held").with(json!({"metadata": {"name": null, "generateName": "migrate-"}}));
    declare(
        &case,
        &[migrate, deployment("web", "held"), note("motto", "1").in_wave(1), hook("PostSync", "announce", "1")],
    );
    let (mut controllers, app, audit) =
        (Controllers::start(&case, &["a", "b", "c"]), spread(&case, json!({})), HOME.audit());
    controllers.await_even(&case);
    let hooks =
        || audit.writes_in(&case.name).iter().filter(|write| write.resource == "jobs" && write.code == 201).count();

    app.start_sync(json!({}));
    wait::until("the first hook", || hooks() == 1);
    controllers.0.remove(&controllers.owner(&app.name));
    case.release_pod("migrate");
    case.await_object("Deployment", "web");
    controllers.0.remove(&controllers.owner(&app.name));
    case.release_pod("web");

    assert_eq!(app.await_operation()["phase"], "Succeeded");
    assert_eq!(hooks(), 2);
    let last = controllers.owner(&app.name);
    assert_eq!(controllers.owner("replicas-kill-home"), last);
    assert_eq!(controllers.owner("replicas-kill-remote"), last);
}

#[test]
fn a_controller_that_was_paused_in_a_sync_undoes_nothing_and_then_joins_again() {
    let case = installation("replicas-pause");
    let version = |value: &str| [deployment("web", "held"), note("motto", value).in_wave(1), note("kept", "1")];
    let first = declare(&case, &[note("kept", "1")]);
    let (mut controllers, app) = (Controllers::start(&case, &["a", "b", "c"]), spread(&case, automated()));
    controllers.await_even(&case);
    app.await_deployed(&first);
    let (kept, paused) = (case.live("ConfigMap", "kept"), controllers.owner(&app.name));

    // What this sync has left to do is to write the old value and to prune.
    let mut old = version("old");
    old[2] = note("other", "1");
    app.patch(json!({"spec": {"syncPolicy": {"syncOptions": ["PruneLast=true"]}}}));
    declare(&case, &old);
    app.refresh();
    case.await_object("Deployment", "web");
    controllers.get(&paused).process().unwrap().signal("STOP").unwrap();

    let newer = declare(&case, &version("new"));
    app.refresh();
    app.until("the newer sync", |app| app["status"]["operationState"]["syncResult"]["revision"] == newer);
    case.release_pod("web");
    app.await_deployed(&newer);

    let audit = HOME.audit();
    controllers.get(&paused).process().unwrap().signal("CONT").unwrap();
    wait::until("it to notice", || controllers.get(&paused).log().contains("has lost its Lease"));
    controllers.await_even(&case);
    app.refresh();
    assert_eq!(audit.writes_in(&case.name).len(), 0);
    assert_eq!(case.live("ConfigMap", "motto")["data"]["value"], "new");
    assert_eq!(case.live("ConfigMap", "kept")["metadata"]["uid"], kept["metadata"]["uid"]);
}

#[test]
fn a_restarted_controller_keeps_its_cluster_and_one_that_stops_hands_it_over() {
    let case = installation("replicas-restart");
    let commit = declare(&case, &[note("motto", "1")]);
    let (mut controllers, app) = (Controllers::start(&case, &["a", "b", "c"]), spread(&case, automated()));
    controllers.await_even(&case);
    app.await_deployed(&commit);

    // On a busy machine a start may take longer than the Lease, and the others are then right to take over.
    let restart_in_time = |_| {
        controllers.await_even(&case);
        let (owner, began) = (controllers.owner(&app.name), std::time::Instant::now());
        controllers.get(&owner).start().unwrap();
        (began.elapsed().as_secs() < 7).then_some(owner)
    };
    let owner = (0..10).find_map(restart_in_time).expect("every start took longer than the Lease");
    assert_eq!(controllers.owner(&app.name), owner);

    controllers.get(&owner).terminate().unwrap();
    let leases = case.kube.list("Lease", &case.control_namespace);
    let members = leases.iter().filter(|lease| lease["metadata"]["labels"]["windlass.dev/lease"] == "controller");
    assert!(members.map(|lease| text(&lease["spec"]["holderIdentity"])).all(|holder| holder != owner));
    case.edit("ConfigMap", "motto", json!({"data": {"value": "by hand"}}));
    wait::until("the edit to be undone", || case.live("ConfigMap", "motto")["data"]["value"] == "1");
}

/// The account may do anything but what `on_leases` leaves out.
fn grant(case: &Case, on_leases: &[&str]) {
    let rbac = "rbac.authorization.k8s.io/v1";
    let rules = json!([
        {"apiGroups": ["", "apps", "argoproj.io", "windlass.dev"], "resources": ["*"], "verbs": ["*"]},
        {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"], "verbs": on_leases},
    ]);
    let metadata = json!({"name": case.name});
    case.kube.apply(
        "test",
        "",
        &json!({"apiVersion": rbac, "kind": "ClusterRole", "metadata": metadata, "rules": rules}),
    );
    let subjects = json!([{"kind": "User", "name": case.name}]);
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": case.name});
    let binding = json!({"apiVersion": rbac, "kind": "ClusterRoleBinding", "metadata": metadata, "subjects": subjects, "roleRef": role});
    case.kube.apply("test", "", &binding);
}

fn narrow_windlass(case: &Case, directory: &windlass_testbed::Scratch) -> windlass_testbed::Windlass {
    let mut config: Value = serde_json::from_slice(&std::fs::read(HOME.windlass_kubeconfig()).unwrap()).unwrap();
    let identity = HOME.client_certificate(&case.name, "narrow").unwrap();
    directory.write("user.crt", identity.certificate).unwrap();
    directory.write("user.key", identity.key).unwrap();
    config["users"][0]["user"] =
        json!({"client-certificate": directory.join("user.crt"), "client-key": directory.join("user.key")});
    directory.write("kubeconfig", config.to_string()).unwrap();
    crate::harness::new_windlass(&directory.join("kubeconfig"), &case.control_namespace)
}

#[test]
fn a_controller_that_cannot_renew_its_lease_writes_nothing_until_it_can() {
    let (case, directory) = (installation("replicas-fence"), windlass_testbed::Scratch::new("narrow").unwrap());
    grant(&case, &["*"]);
    let mut windlass = narrow_windlass(&case, &directory);
    windlass.start().unwrap();
    let commit = case.commit(&[note("motto", "1")]);
    case.app(automated()).await_deployed(&commit);

    grant(&case, &["get", "list", "watch"]);
    wait::until("a renewal to fail", || windlass.log().contains("cannot renew"));
    std::thread::sleep(windlass_core::shards::RENEWAL_DEADLINE);
    case.edit("ConfigMap", "motto", json!({"data": {"value": "by hand"}}));
    wait::stays("the edit", || case.live("ConfigMap", "motto")["data"]["value"] == "by hand");

    grant(&case, &["*"]);
    wait::until("the edit to be undone", || case.live("ConfigMap", "motto")["data"]["value"] == "1");
}

#[test]
fn without_a_right_to_leases_one_process_works_with_a_warning_and_a_replica_does_not_start() {
    let (case, directory) = (installation("replicas-alone"), windlass_testbed::Scratch::new("narrow").unwrap());
    grant(&case, &["get"]);
    let mut windlass = narrow_windlass(&case, &directory);
    windlass.start().unwrap();
    let commit = case.commit(&[note("motto", "1")]);
    case.app(automated()).await_deployed(&commit);
    assert!(reconciles(&windlass, &case.name) && windlass.log().contains("may not use Leases"));

    assert!(!windlass.env("WINDLASS_IDENTITY", "a").run_to_exit().unwrap().success());
    assert!(windlass.log().contains("cannot list leases"));
}
