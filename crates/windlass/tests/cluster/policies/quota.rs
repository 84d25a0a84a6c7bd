//! The example quota, on a project's total.

use super::plan::{BRANCH, plan, propose};
use crate::harness::objects::{automated, deployment, hook, note};
use crate::harness::remote::{to_cluster, with_token};
use crate::harness::{App, Case, HOME, REMOTE, Value, With, items, json, new_windlass, objects, text, wait};

const QUOTA: &str = include_str!("../../../../../examples/policies/quota.yaml");

/// Holds the test's project to 8 CPUs.
fn enforce(case: &Case) {
    let placed =
        json!({"metadata": {"name": case.name, "namespace": null}, "spec": {"match": {"projects": [case.name]}}});
    case.kube.create(&case.control_namespace, &windlass_core::yaml::parse(QUOTA).unwrap().with(placed));
    wait::until("the quota to be in force", || {
        let policy = case.kube.get("ChangePolicy", &case.control_namespace, &case.name).unwrap();
        policy["status"]["conditions"][0]["status"] == "True"
    });
}

fn requesting(cpus: u32) -> Value {
    let container =
        json!({"name": "main", "image": "registry.example/app:1", "resources": {"requests": {"cpu": cpus}}});
    json!({"spec": {"template": {"spec": {"containers": [container]}}}})
}

fn workload(name: &str, cpus: u32) -> Value {
    deployment(name, "1").with(requesting(cpus))
}

/// Makes each directory declare a workload of its name.
fn declare(case: &Case, sizes: &[(&str, u32)]) {
    for (name, cpus) in sizes {
        case.repo.write_objects(&format!("{name}/all.yaml"), &[workload(name, *cpus)]);
    }
}

fn member(case: &Case, name: &str, spec: Value) -> App {
    case.other_app(name, spec.with(json!({"project": case.name})))
}

fn ledger(case: &Case) -> Option<Value> {
    let stored = case.kube.get("ConfigMap", &case.control_namespace, &format!("windlass-requests-{}", case.name))?;
    Some(serde_json::from_str(text(&stored["data"]["applications"])).unwrap())
}

fn await_entry(case: &Case, app: &App, cpus: &str) {
    let key = format!("{}/{}", app.namespace, app.name);
    wait::until("the ledger", || ledger(case).is_some_and(|entries| entries[&key]["cpu"] == cpus));
}

fn is_denied(application: &Value) -> bool {
    items(&application["status"]["conditions"]).iter().any(|condition| condition["type"] == "PolicyError")
}

#[test]
fn of_those_that_grow_at_once_only_as_many_sync_as_fit() {
    let case = Case::new("quota-race");
    case.create_project(json!({}));
    enforce(&case);
    let names = ["a", "b", "c", "d", "e"];
    declare(&case, &names.map(|name| (name, 3)));
    let commit = case.repo.commit();
    let apps = names.map(|name| member(&case, name, automated()));
    let has_settled = |app: &Value| is_denied(app) || app["status"]["operationState"]["phase"] == "Succeeded";
    let (denied, synced): (Vec<&App>, Vec<&App>) =
        apps.iter().partition(|app| is_denied(&app.until("a verdict", has_settled)));
    assert_eq!((synced.len(), case.kube.list("Deployment", &case.name).len()), (2, 2));
    assert!(denied[0].await_condition("PolicyError").ends_with("(the project would request cpu 9)"));

    denied[1..].iter().chain(&synced[1..]).for_each(|app| app.delete());
    denied[0].await_deployed(&commit);
}

#[test]
fn two_controllers_never_give_away_the_same_room() {
    let case = Case::with_own_windlass("quota-shared", &[("WINDLASS_IDENTITY", "first")], json!({}));
    let mut second = new_windlass(&HOME.windlass_kubeconfig(), &case.control_namespace);
    second.env("WINDLASS_IDENTITY", "second").start().unwrap();
    case.create_project(json!({}));
    case.register(&REMOTE, &with_token(&REMOTE, REMOTE.windlass_token()), json!({}));
    REMOTE.kube().create("", &objects::namespace(&case.name));
    enforce(&case);
    declare(&case, &[("far", 1), ("near", 1)]);
    case.repo.commit();
    let apps = [member(&case, "far", to_cluster("remote")), member(&case, "near", json!({}))];
    wait::until("each controller to have a cluster", || {
        let leases = case.kube.list("Lease", &case.control_namespace);
        // Each also has a Lease of its own.
        ["first", "second"]
            .iter()
            .all(|name| leases.iter().filter(|lease| lease["spec"]["holderIdentity"] == *name).count() >= 2)
    });
    for _ in 0..4 {
        declare(&case, &[("far", 1), ("near", 1)]);
        case.repo.commit();
        for app in &apps {
            app.sync(json!({}));
            await_entry(&case, app, "1");
        }
        declare(&case, &[("far", 5), ("near", 5)]);
        case.repo.commit();
        std::thread::scope(|scope| apps.iter().for_each(|app| drop(scope.spawn(|| app.start_sync(json!({}))))));
        let ends = apps.each_ref().map(App::await_operation);
        assert_eq!(ends.iter().filter(|end| end["phase"] == "Succeeded").count(), 1, "{ends:?}");
    }
    assert!([case.log(), second.log()].iter().all(|log| log.contains("OperationCompleted")));
}

#[test]
fn a_project_over_its_quota_may_shrink_but_not_grow_even_after_a_restart() {
    let case = Case::with_own_windlass("quota-over", &[], json!({}));
    case.create_project(json!({}));
    case.register(&REMOTE, &with_token(&REMOTE, REMOTE.windlass_token()), json!({}));
    REMOTE.kube().create("", &objects::namespace(&case.name));
    declare(&case, &[("far", 6), ("near", 6)]);
    case.repo.commit();
    let (far, near) = (member(&case, "far", to_cluster("remote")), member(&case, "near", json!({})));
    far.sync(json!({}));
    near.sync(json!({}));
    assert_eq!(ledger(&case), None);

    // No task runs for it now, as if it were another controller's.
    far.patch(json!({}).annotated("skip-reconcile", "true"));
    enforce(&case);
    await_entry(&case, &far, "6");
    let migration = hook("PreSync", "migrate", "1").with(requesting(2));
    case.repo.write_objects("near/all.yaml", &[workload("renamed", 5), migration]).commit();
    assert!(near.failing_sync(json!({})).contains("would request cpu 17"));
    near.sync(json!({"prune": true}));
    await_entry(&case, &near, "5");

    case.windlass().kill();
    case.kube.delete("ConfigMap", &case.control_namespace, "windlass-requests-quota-over");
    case.repo.write_objects("near/all.yaml", &[workload("renamed", 6)]).commit();
    near.start_sync(json!({}));
    case.start_windlass();
    let state = near.await_operation();
    assert!(text(&state["message"]).contains("would request cpu 12"), "{state}");
}

#[test]
fn a_sync_that_shrinks_in_one_wave_may_grow_by_less_in_the_next() {
    let case = Case::new("quota-waves");
    case.create_project(json!({}));
    case.commit(&[workload("first", 10), workload("second", 1).in_wave(1)]);
    let app = case.app(json!({"project": case.name}));
    app.sync(json!({}));
    enforce(&case);
    await_entry(&case, &app, "11");
    case.commit(&[workload("first", 1), workload("second", 9).in_wave(1)]);
    let only_second = json!([{"group": "apps", "kind": "Deployment", "name": "second"}]);
    assert!(app.failing_sync(json!({"resources": only_second})).contains("would request cpu 19"));
    app.sync(json!({}));
    await_entry(&case, &app, "10");
}

#[test]
fn what_cannot_be_counted_stops_only_growth() {
    let case = Case::new("quota-unknown");
    case.create_project(json!({}));
    declare(&case, &[("lost", 1), ("web", 2)]);
    case.repo.commit();
    let (lost, web) = (member(&case, "lost", json!({})), member(&case, "web", json!({})));
    lost.sync(json!({}));
    web.sync(json!({}));
    lost.await_health("Healthy");
    lost.patch(json!({"spec": to_cluster("unregistered")}).annotated("skip-reconcile", "true"));
    enforce(&case);
    declare(&case, &[("web", 3)]);
    case.repo.commit();
    assert!(web.failing_sync(json!({})).contains("quota-unknown-lost cannot be counted"));
    declare(&case, &[("web", 1)]);
    case.repo.commit();
    web.sync(json!({}));
}

#[test]
fn a_plan_adds_up_what_the_revision_does_to_the_whole_project() {
    let case = Case::with_own_windlass("quota-plan", &[], json!({}));
    case.create_project(json!({}));
    enforce(&case);
    let elsewhere = crate::harness::GIT.repo("quota-plan-other").unwrap();
    elsewhere.write_objects("c/all.yaml", &[workload("c", 2), note("n", "1")]).commit();
    declare(&case, &[("a", 2), ("b", 2)]);
    case.repo.commit();
    for (name, url) in [("a", case.repo.url()), ("b", case.repo.url()), ("c", elsewhere.url())] {
        member(&case, name, json!({"source": {"repoURL": url}})).sync(json!({}));
    }
    let before = ledger(&case);
    for (a, b, code) in [(4, 2, 1), (4, 4, 2), (5, 1, 1)] {
        declare(&case, &[("a", a), ("b", b)]);
        propose(&case);
        let (exit, printed) = plan(&case, None, BRANCH, "json");
        assert!(exit == code && printed.contains("would request cpu 10") == (code == 2), "{exit}: {printed}");
    }
    assert_eq!(ledger(&case), before);
}
