//! The course of a sync: waves, hooks, retries and time limits.

use crate::harness::objects::{automated, crd, custom, deployment, hook, note};
use crate::harness::{App, Case, HOME, With, items, json, text, wait};

#[test]
fn hooks_and_waves_run_in_order_and_each_waits_for_the_one_before() {
    let case = Case::new("order");
    let commit = case.commit(&[
        hook("PostSync", "announce", "1"),
        note("late", "one").in_wave(10),
        deployment("web", "held").in_wave(2),
        note("early", "one").in_wave(-1),
        hook("SyncFail", "alarm", "1"),
        hook("PreSync", "migrate", "held"),
    ]);
    let audit = HOME.audit();
    let app = case.app(automated());

    case.await_object("Job", "migrate");
    wait::stays("the hook holds the sync", || case.find("ConfigMap", "early").is_none());
    case.release_pod("migrate");
    case.await_object("Deployment", "web");
    wait::stays("the Deployment holds the next wave", || case.find("ConfigMap", "late").is_none());
    case.release_pod("web");
    app.await_deployed(&commit);
    let created = audit.writes_in(&case.name).into_iter().filter(|write| write.code == 201).map(|write| write.name);
    assert_eq!(created.collect::<Vec<_>>(), ["migrate", "early", "web", "late", "announce"]);
}

#[test]
fn a_failed_hook_stops_the_sync_and_starts_the_hook_for_failures() {
    let case = Case::new("failed-hook");
    case.commit(&[
        hook("Sync", "check", "crashing").annotated("hook-delete-policy", "HookSucceeded"),
        note("later", "one").in_wave(1),
        hook("PostSync", "announce", "1"),
        hook("SyncFail", "alarm", "1"),
    ]);
    let app = case.app(json!({}));
    app.failing_sync(json!({}));

    let results = &app.await_operation()["syncResult"]["resources"];
    assert_eq!(App::entry(results, "Job", "check")["hookPhase"], "Failed", "{results}");
    assert_eq!(App::entry(results, "Job", "alarm")["hookPhase"], "Succeeded", "{results}");
    assert!(case.find("Job", "check").is_some());
    assert_eq!((case.find("ConfigMap", "later"), case.find("Job", "announce")), (None, None));
}

#[test]
fn a_crd_and_its_objects_arrive_in_one_sync() {
    let case = Case::new("new-kind");
    let commit = case.commit(&[custom("Capstan", "bow", json!({"turns": 3})), crd("Capstan")]);
    let app = case.app(json!({}));
    app.sync(json!({}));
    app.await_deployed(&commit);

    case.edit("Capstan", "bow", json!({"spec": {"turns": 4}}));
    app.await_sync("OutOfSync");
}

#[test]
fn a_refusal_by_the_api_server_names_the_object_and_its_file() {
    let case = Case::new("refusal");
    let negative = deployment("web", "1").with(json!({"spec": {"replicas": -1}}));
    case.repo.write_objects("app/frontend.yaml", &[negative]);
    case.commit(&[note("motto", "one")]);
    let message = case.app(json!({})).failing_sync(json!({}));
    for part in ["web", "frontend.yaml", "spec.replicas"] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn a_retry_takes_the_newest_commit_only_with_refresh() {
    let case = Case::new("retry-refresh");
    let commit_both = |name: &str| {
        case.repo.write_objects("pinned/note.yaml", &[note(&format!("{name}-pinned"), "one")]);
        case.commit(&[note(name, "one")])
    };
    let retrying = |refresh: bool| {
        let retry = json!({"limit": -1, "refresh": refresh, "backoff": {"duration": "1s", "factor": 1}});
        json!({"sync": {}, "retry": retry})
    };
    let retries = |app: &serde_json::Value| app["status"]["operationState"]["retryCount"].as_u64().unwrap_or_default();
    let bad = commit_both("Not A Name");
    // These syncs are manual, because a newer commit replaces an automated one whatever its retry says.
    let (following, pinned) = (case.app(json!({})), case.other_app("pinned", json!({})));
    following.start_operation(retrying(true));
    pinned.start_operation(retrying(false));
    for app in [&following, &pinned] {
        app.until("a first retry", |app| retries(app) >= 1);
    }

    let good = commit_both("motto");
    following.refresh();
    let state = &following.await_deployed(&good)["status"]["operationState"];
    assert_eq!((text(&state["phase"]), text(&state["syncResult"]["revision"])), ("Succeeded", &*good));

    let so_far = retries(&pinned.refresh());
    let still = pinned.until("two more retries", |app| retries(app) >= so_far + 2);
    assert_eq!(still["status"]["operationState"]["syncResult"]["revision"], bad);
    assert_eq!(case.find("ConfigMap", "motto-pinned"), None);
    pinned.delete();
}

#[test]
fn a_sync_that_exceeds_the_timeout_fails_and_its_running_hook_is_removed() {
    let case = Case::with_own_windlass("sync-timeout", &[("WINDLASS_SYNC_TIMEOUT", "5")], json!({}));
    case.commit(&[hook("PreSync", "endless", "held"), note("motto", "one")]);
    let app = case.app(json!({}));
    app.start_operation(json!({"sync": {}, "retry": {"limit": -1}}));

    let state = app.await_operation();
    assert_eq!(state["phase"], "Failed", "{state}");
    assert!(text(&state["message"]).contains("timeout"), "{state}");
    let time = |field: &str| text(&state[field]).parse::<jiff::Timestamp>().unwrap();
    assert!(time("finishedAt").duration_since(time("startedAt")).as_secs() >= 5, "{state}");
    case.await_gone("Job", "endless");
    assert_eq!(case.find("ConfigMap", "motto"), None);
}

#[test]
fn a_terminated_sync_starts_no_later_wave_and_leaves_no_history() {
    let case = Case::new("terminate");
    case.commit(&[deployment("web", "held"), note("later", "one").in_wave(1)]);
    let app = case.app(json!({}));
    app.start_sync(json!({}));
    case.await_object("Deployment", "web");

    app.patch(json!({"status": {"operationState": {"phase": "Terminating"}}}));
    assert_eq!(app.await_operation()["phase"], "Failed");
    case.release_pod("web");
    app.await_resource("Deployment", "web", |entry| entry["health"]["status"] == "Healthy");
    assert_eq!(case.find("ConfigMap", "later"), None);
    assert!(items(&app.get()["status"]["history"]).is_empty());
}
