//! An operation outlives the process that began it.

use std::time::{Duration, Instant};

use windlass_testbed::AuditLog;

use crate::harness::objects::{deployment, hook, note};
use crate::harness::{Case, HOME, Value, With, items, json, wait};

fn generated(hook: Value) -> Value {
    let prefix = format!("{}-", hook["metadata"]["name"].as_str().unwrap());
    hook.with(json!({"metadata": {"name": null, "generateName": prefix}}))
}

/// The first word of the name of each Job that was created.
fn hooks_run(audit: &AuditLog, case: &Case) -> Vec<String> {
    let writes = audit.writes_in(&case.name).into_iter();
    let created = writes.filter(|write| write.resource == "jobs" && write.code == 201);
    created.map(|write| write.name.split('-').next().unwrap().to_owned()).collect()
}

#[test]
fn a_killed_sync_goes_on_at_its_own_commit_without_its_data_directory() {
    let case = Case::with_own_windlass("resume", &[], json!({}));
    let declare = |value: &str| {
        case.commit(&[
            hook("PreSync", "backup", "1").annotated("hook-delete-policy", "HookSucceeded").in_wave(-1),
            generated(hook("PreSync", "migrate", "held")),
            deployment("web", "held"),
            note("motto", value).in_wave(1),
            hook("PostSync", "announce", "1"),
        ])
    };
    let own = declare("own");
    let audit = HOME.audit();
    let app = case.app(json!({}));
    app.start_sync(json!({}));
    wait::until("the second hook", || hooks_run(&audit, &case).len() == 2);

    case.windlass().kill();
    std::fs::remove_dir_all(case.windlass().data_dir()).unwrap();
    let newer = declare("newer");
    case.release_pod("migrate");
    case.start_windlass();
    case.await_object("Deployment", "web");
    case.start_windlass();
    case.release_pod("web");

    let state = app.await_operation();
    assert_eq!(state["phase"], "Succeeded", "{state}");
    assert_eq!(state["syncResult"]["revision"], own);
    assert_eq!(case.live("ConfigMap", "motto")["data"]["value"], "own");
    assert_eq!(hooks_run(&audit, &case), ["backup", "migrate", "announce"]);
    let status = &app.refresh()["status"];
    assert_eq!(status["sync"]["revision"], newer);
    assert_eq!(items(&status["history"]).len(), 1);
}

/// The moment after a write is the dangerous one, since the operation's state does not tell of it yet.
#[test]
fn no_hook_runs_twice_when_the_program_is_killed_after_each_write() {
    let case = Case::with_own_windlass("many-kills", &[], json!({}));
    let commit = case.commit(&[
        hook("PreSync", "named", "1"),
        generated(hook("PreSync", "generated", "1")).in_wave(1),
        note("motto", "one"),
        hook("PostSync", "fleeting", "1").annotated("hook-delete-policy", "HookSucceeded"),
    ]);
    let app = case.app(json!({}));
    app.await_sync("OutOfSync");
    let whole = HOME.audit();
    let mut since_start = HOME.audit();
    app.start_sync(json!({}));

    let (mut kills, deadline) = (0, Instant::now() + 2 * wait::PATIENCE);
    while app.get()["status"]["operationState"]["finishedAt"].is_null() {
        assert!(Instant::now() < deadline && kills < 20, "the sync does not end: {}", app.get());
        std::thread::sleep(Duration::from_millis(5));
        if !since_start.writes_in(&case.name).is_empty() {
            case.windlass().kill();
            kills += 1;
            since_start = HOME.audit();
            case.start_windlass();
        }
    }
    assert!(kills > 0);
    assert_eq!(app.await_deployed(&commit)["status"]["operationState"]["phase"], "Succeeded");
    case.await_gone("Job", "fleeting");
    // A creation whose client is killed before the answer may take effect, and yet be logged as a timeout.
    let (logged, mut expected) = (hooks_run(&whole, &case), ["named", "generated", "fleeting"].into_iter());
    assert!(logged.iter().all(|name| expected.any(|next| next == name)), "{logged:?}");
    assert_eq!(case.kube.list("Job", &case.name).len(), 2);
    let results = &app.get()["status"]["operationState"]["syncResult"]["resources"];
    assert_eq!(items(results).iter().filter(|run| run["kind"] == "Job" && run["hookPhase"] == "Succeeded").count(), 3);
}
