//! `windlass app`.

use super::{Mode, setting};
use crate::harness::objects::{automated, deployment, hook, note, secret};
use crate::harness::{With, json, text};

fn from_first_sync_to_deletion(mode: Mode) {
    let (case, user) = setting("cli-life", mode);
    let run = |verb: &str, flags: &str| user.run(format!("app {verb} {} {flags}", case.name).trim_end());
    let first = case.commit(&[
        note("a", "one"),
        note("old", "x"),
        deployment("web", "1"),
        secret("key", json!({"k": "hunter2"})),
    ]);
    let app = case.app(json!({}));
    app.await_sync("OutOfSync");

    user.run("app list").shows(0, &[&case.name, "OutOfSync", "Missing", &first[..7]]);
    user.run("app get nothing").shows(2, &["no Application nothing"]);
    let shown = run("diff", "").shows(1, &["=== create ConfigMap", "+  value: one", "=== create Secret"]).out;
    assert!(!shown.contains("hunter2") && !shown.contains("aHVudGVyMg") && !shown.contains('\u{1b}'), "{shown}");
    run("wait", "--timeout 2s").shows(3, &["timed out", "Automated sync is off"]);
    run("sync", "--dry-run").shows(0, &["Nothing was changed"]);
    assert!(case.find("ConfigMap", "a").is_none());
    run("sync", "--wait --timeout 60s").shows(0, &["ConfigMap", "is Synced and Healthy"]);
    run("diff", "").shows(0, &["no differences"]);
    run("tree", "").shows(0, &["Deployment/web", "└─ ReplicaSet/web-", "   └─ Pod/web-"]);
    assert_eq!(run("why", "-o json").json(0)["settled"], true);
    assert_eq!(user.run("app list --unsettled -o json").json(0), json!([]));

    case.kube.patch_as("an-editor", "ConfigMap", &case.name, "a", &json!({"data": {"value": "\u{1b}[2Jedited"}}));
    app.await_sync("OutOfSync");
    run("why", "").shows(1, &["data.value was changed in the cluster by an-editor"]);
    assert!(!run("diff", "").shows(1, &["edited", "+  value: one"]).out.contains('\u{1b}'));
    run("sync", "--resource configmap/a").shows(0, &["is Synced"]);

    case.commit(&[note("a", "two"), deployment("web", "1")]);
    let changes = run("diff", "--refresh -o json").json(1)["changes"].take();
    let verbs: Vec<_> =
        changes.as_array().unwrap().iter().map(|change| (text(&change["verb"]), text(&change["name"]))).collect();
    assert_eq!(verbs, [("update", "a"), ("delete", "old"), ("delete", "key")]);
    run("sync", "").shows(1, &["--prune"]);
    let shown = plan_id(&run("sync", "--prune --preview").shows(2, &["delete ConfigMap", "--plan"]).err);
    run("sync", &format!("--plan {shown}")).shows(2, &["the plan has changed"]);
    let state = run("sync", &format!("--prune --plan {shown} -o json")).json(0)["status"]["operationState"].take();
    assert!(text(&state["operation"]["initiatedBy"]["username"]).contains("admin"), "{state}");
    assert!(case.find("ConfigMap", "old").is_none());

    run("history", "").shows(0, &["REVISION", &first[..7]]);
    run("rollback", "99").shows(2, &["no such earlier sync"]);
    run("rollback", "0").shows(0, &[&first[..7]]);
    assert_eq!(case.live("ConfigMap", "a")["data"]["value"], "one");

    let shown = plan_id(&run("delete", "").shows(2, &["delete ConfigMap", "--yes"]).err);
    run("delete", &format!("--cascade orphan --plan {shown}")).shows(2, &["the plan has changed"]);
    assert!(app.get()["metadata"]["deletionTimestamp"].is_null());
    run("delete", &format!("--plan {shown} --timeout 60s")).shows(0, &["Deleted"]);
    assert!(app.get().is_null() && case.find("ConfigMap", "a").is_none());
}

fn plan_id(shown: &str) -> String {
    shown.split_once("Plan ").unwrap().1[..32].to_owned()
}

fn when_things_go_wrong(mode: Mode) {
    let (case, user) = setting("cli-wrong", mode);
    let run = |verb: &str, flags: &str| user.run(format!("app {verb} {} {flags}", case.name).trim_end());
    case.commit(&[deployment("web", "1").with(json!({"spec": {"replicas": -1}}))]);
    let app = case.app(json!({}));
    app.await_sync("OutOfSync");
    run("sync", "--dry-run").shows(1, &["the dry run failed", "replicas"]);

    case.commit(&[deployment("web", "unpullable"), hook("PreSync", "migrate", "held")]);
    run("sync", "--no-wait").shows(0, &["requested"]);
    app.until("the hook", |app| app["status"]["operationState"]["syncResult"]["resources"][0]["name"] == "migrate");
    run("why", "").shows(1, &["A sync is running", "the PreSync hook batch/Job", "migrate has not finished"]);
    case.release_pod("migrate");
    run("wait", "--operation --timeout 60s").ok();
    crate::harness::wait::until("the Pod to be named", || {
        run("why", "").shows(1, &[]).out.contains("can't pull its image registry.example/app:unpullable")
    });

    case.repo.write("app/objects.yaml", "a: [").commit();
    run("diff", "--refresh").shows(2, &["cannot be compared", "objects.yaml"]);
    run("delete", "--cascade orphan --yes --timeout 60s").shows(0, &["kept"]);
    assert!(app.get().is_null() && case.find("Deployment", "web").is_some());
}

fn approving(mode: Mode) {
    let (case, user) = setting("cli-approve", mode);
    let approve = |flags: &str| user.run(format!("app approve {} {flags}", case.name).trim_end());
    let first = case.commit(&[note("keep", "1"), note("data", "1").annotated("sync-options", "Prune=confirm")]);
    let app = case.app(automated());
    app.await_deployed(&first);
    approve("--yes").shows(1, &["holds no changes"]);

    let uid = case.live("ConfigMap", "data")["metadata"]["uid"].take();
    case.commit(&[note("keep", "1")]);
    app.refresh();
    let message = app.await_condition("ApprovalPendingWarning");
    let digest = &message.split_once("plan ").unwrap().1[..32];
    approve("").shows(2, &["delete ConfigMap", text(&uid), digest, "--yes"]);
    approve(&format!("--plan {}", "0".repeat(32))).shows(1, &["nothing was approved"]);
    user.run(&format!("app why {}", case.name)).shows(1, &["wait for approval", "windlass app approve"]);
    assert!(case.find("ConfigMap", "data").is_some());
    approve(&format!("--plan {digest}")).shows(0, &["Approved"]);
    user.run(&format!("app wait {} --timeout 60s", case.name)).shows(0, &["Synced and Healthy"]);
    assert!(case.find("ConfigMap", "data").is_none());
}

#[test]
fn an_application_goes_from_first_sync_to_deletion_through_a_server() {
    from_first_sync_to_deletion(Mode::Server);
}

#[test]
fn an_application_goes_from_first_sync_to_deletion_through_a_kubeconfig() {
    from_first_sync_to_deletion(Mode::Kubeconfig);
}

#[test]
fn faults_are_explained_through_a_server() {
    when_things_go_wrong(Mode::Server);
}

#[test]
fn faults_are_explained_through_a_kubeconfig() {
    when_things_go_wrong(Mode::Kubeconfig);
}

#[test]
fn only_the_reviewed_plan_is_approved_through_a_server() {
    approving(Mode::Server);
}

#[test]
fn only_the_reviewed_plan_is_approved_through_a_kubeconfig() {
    approving(Mode::Kubeconfig);
}

#[test]
fn several_applications_are_synced_and_awaited_together_and_one_that_fails_stops_no_other() {
    let (case, user) = setting("cli-many", Mode::Server);
    let (shop, broken) = (&case.name, format!("{}-broken", case.name));
    case.repo.write_objects("broken/a.yaml", &[deployment("bad", "1").with(json!({"spec": {"replicas": -1}}))]);
    case.commit(&[note("a", "1")]);
    case.create_app(json!({"metadata": {"labels": {"team": "shop"}}})).await_sync("OutOfSync");
    case.other_app("broken", json!({})).await_sync("OutOfSync");

    user.run("app sync").shows(2, &["required"]);
    user.run("app sync --selector=").shows(2, &["must name something"]);
    user.run("app sync -l team=shop --project other").shows(2, &["no Application matches"]);
    user.run(&format!("app wait {shop} {broken} --timeout 1s")).shows(3, &["2 of 2 did not succeed"]);
    let told = [&*format!("{shop}: Deployed"), &format!("{broken}: the sync failed"), "1 of 2 did not succeed"];
    user.run("app sync --project default --timeout 60s").shows(1, &told);
    let states = user.run("app wait -l team=shop --timeout 60s -o json").json(0);
    assert_eq!((&states[0]["metadata"]["name"], &states[1]), (&json!(shop), &json!(null)));
    user.run(&format!("app sync nothing {shop}")).shows(2, &["no Application nothing", told[0]]);
}

#[test]
fn a_sync_is_terminated_and_actions_are_listed_and_run() {
    let (case, user) = setting("cli-act", Mode::Kubeconfig);
    let run = |verb: &str, flags: &str| user.run(format!("app {verb} {} {flags}", case.name).trim_end());
    case.commit(&[deployment("api", "1"), deployment("web", "1"), note("a", "1")]);
    let app = case.app(json!({}));
    run("sync", "--timeout 60s").ok();
    run("terminate", "").shows(1, &["no sync under way"]);

    run("actions list", "").shows(0, &["Deployment/api", "Deployment/web", "restart", "replicas", "disabled"]);
    assert_eq!(run("actions list", "--resource configmap/a -o json").json(0), json!([]));
    run("actions run", "restart").shows(2, &["--resource"]);
    run("actions run", "explode --resource deployment/web").shows(2, &["explode"]);
    run("actions run", "scale --resource deployment/web --param replicas=2").shows(0, &["Ran scale"]);
    assert_eq!(["api", "web"].map(|name| case.live("Deployment", name)["spec"]["replicas"].take()), [1, 2]);
    run("actions run", "pause --kind deployment.apps").ok();
    assert_eq!(["api", "web"].map(|name| case.live("Deployment", name)["spec"]["paused"].take()), [true, true]);

    case.commit(&[hook("PreSync", "migrate", "held"), note("a", "2")]);
    run("sync", "--no-wait").ok();
    app.until("the hook", |app| app["status"]["operationState"]["syncResult"]["resources"][0]["name"] == "migrate");
    assert_eq!(run("terminate", "--timeout 60s -o json").json(0)["status"]["operationState"]["phase"], "Failed");
    assert_eq!(case.live("ConfigMap", "a")["data"]["value"], "1");
}

#[test]
fn a_project_is_paused_and_a_release_that_hangs_is_rolled_back_and_held() {
    let (case, user) = setting("cli-hold", Mode::Kubeconfig);
    let run = |verb: &str, flags: &str| user.run(format!("app {verb} {} {flags}", case.name).trim_end());
    let good = case.commit(&[note("a", "good")]);
    let app = case.app(automated());
    app.await_deployed(&good);
    user.run("app pause --project default --for 2h --reason disk").shows(0, &["paused by", "disk"]);
    app.await_condition("PausedWarning");
    user.run("app list").shows(0, &["PausedWarning"]);
    case.commit(&[note("a", "bad"), note("added", "1"), hook("PostSync", "verify", "held")]);
    run("why", "--refresh").shows(1, &["It is paused", "windlass app resume"]);
    run("resume", "").shows(0, &["neither paused"]);
    case.await_object("Job", "verify");

    run("rollback", "--hold --timeout 60s").shows(0, &[&good[..7]]);
    run("why", "").shows(1, &["rolled back from", "Commit a fix"]);
    assert_eq!(
        [&case.live("ConfigMap", "a")["data"]["value"], &case.live("ConfigMap", "added")["data"]["value"]],
        ["good", "1"]
    );
}

#[test]
fn why_says_when_no_controller_is_reconciling() {
    let (case, user) = setting("cli-abandoned", Mode::Kubeconfig);
    let commit = case.commit(&[note("a", "1")]);
    case.app(automated()).await_deployed(&commit);
    let why = || user.run(&format!("app why {}", case.name));
    why().shows(0, &["Synced and Healthy"]);
    assert!(case.windlass().terminate().unwrap().success());
    why().shows(1, &["No controller is reconciling"]);
}
