//! From a commit to the cluster.

use windlass_testbed::{Repo, Scratch};

use crate::harness::objects::{automated, deployment, job, note};
use crate::harness::{App, Case, GIT, HOME, With, items, json, text, wait};

#[test]
fn a_commit_is_compared_synced_and_then_judged_healthy() {
    let case = Case::new("first-sync");
    let commit = case.commit(&[deployment("web", "held"), note("motto", "one")]);
    let app = case.app(json!({}));
    assert_eq!(app.await_sync("OutOfSync")["status"]["health"]["status"], "Missing");
    assert_eq!(case.find("ConfigMap", "motto"), None);

    assert_eq!(app.sync(json!({}))["syncResult"]["revision"], commit);
    app.await_sync("Synced");
    app.await_health("Progressing");
    case.release_pod("web");
    let deployed = app.await_deployed(&commit);

    assert_eq!(deployed["status"]["history"][0]["revision"], commit);
    assert_eq!(deployed["status"]["summary"]["images"], json!(["registry.example/app:held"]));
    assert_eq!(deployed["spec"], case.application()["spec"], "the spec is the user's");
    let tracking_id = &case.live("Deployment", "web")["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"];
    assert_eq!(tracking_id, "first-sync:apps/Deployment:first-sync/web");
}

#[test]
fn a_commit_writes_only_the_objects_that_it_changes() {
    let case = Case::new("few-writes");
    let app = case.app(automated());
    let first = case.commit(&[deployment("web", "1"), note("changed", "one"), note("dropped", "one")]);
    app.refresh();
    app.await_deployed(&first);

    let audit = HOME.audit();
    let second = case.commit(&[deployment("web", "1"), note("changed", "two")]);
    app.refresh();
    app.await_deployed(&second);
    let mut written: Vec<_> = audit.writes_in(&case.name).into_iter().map(|write| write.name).collect();
    written.sort();
    assert_eq!(written, ["changed", "dropped"]);
}

#[test]
fn polling_finds_a_commit_and_follows_a_change_of_the_interval() {
    let case = Case::with_own_windlass("polling", &[], json!({"timeout.reconciliation": "24h"}));
    let first = case.commit(&[note("motto", "one")]);
    let app = case.app(automated());
    app.await_deployed(&first);

    let second = case.commit(&[note("motto", "two")]);
    wait::stays("the commit is unknown", || app.get()["status"]["sync"]["revision"] == first);
    case.change_settings(json!({"timeout.reconciliation": "1s", "timeout.reconciliation.jitter": "0s"}));
    app.await_deployed(&second);
    app.await_deployed(&case.commit(&[note("motto", "three")]));
}

#[test]
fn one_poll_serves_every_application_of_a_repository() {
    const APPLICATIONS: usize = 12;
    let settings = json!({"timeout.reconciliation": "5s", "timeout.reconciliation.jitter": "0s"});
    let case = Case::with_own_windlass("one-poll", &[], settings);
    let commit_all = |value: &str| {
        for n in 0..APPLICATIONS {
            case.repo.write_objects(&format!("{n}/note.yaml"), &[note(&format!("note-{n}"), value)]);
        }
        case.repo.commit()
    };
    let first = commit_all("one");
    let apps: Vec<_> = (0..APPLICATIONS).map(|n| case.other_app(&n.to_string(), automated())).collect();
    apps.iter().for_each(|app| drop(app.await_deployed(&first)));

    let (contacts, start) = (GIT.contacts(&case.repo), std::time::Instant::now());
    let second = commit_all("two");
    apps.iter().for_each(|app| drop(app.await_deployed(&second)));
    // A poll may ask for the refs and then fetch. A slow machine sees more polls, so the bound grows with the time.
    let contacts = GIT.contacts(&case.repo) - contacts;
    let polls = start.elapsed().as_secs() as usize / 5 + 2;
    assert!(contacts <= 2 * polls, "{contacts} contacts in at most {polls} polls");
}

#[test]
fn a_hard_refresh_finds_a_new_commit_too() {
    let case = Case::new("hard-refresh");
    case.commit(&[note("motto", "one")]);
    let app = case.app(json!({}));
    app.await_sync("OutOfSync");
    let second = case.commit(&[note("motto", "two")]);
    assert_eq!(app.refresh_as("hard")["status"]["sync"]["revision"], second);
}

#[test]
fn a_local_directory_is_a_repository_only_inside_an_allowed_directory() {
    let directory = Scratch::new("test").unwrap();
    let allowed = Repo::init(&directory, "allowed/shop").unwrap();
    let commit = allowed.write_objects("app/note.yaml", &[note("inside", "one")]).commit();
    let outside = Repo::init(&directory, "allowed-not").unwrap();
    outside.write_objects("app/note.yaml", &[note("outside", "one")]).commit();
    std::os::unix::fs::symlink(outside.path(), directory.join("allowed/link")).unwrap();
    std::fs::create_dir(directory.join("spare")).unwrap();

    let root = directory.path().display();
    let variables = [("WINDLASS_ALLOW_LOCAL", &*format!("{root}/spare,{root}/allowed"))];
    let case = Case::with_own_windlass("local-directory", &variables, json!({}));
    let from = |url: String| automated().with(json!({"source": {"repoURL": url, "path": "app"}}));
    case.app(from(format!("file://{}", allowed.url()))).await_deployed(&commit);

    for (suffix, path) in [("beside", "allowed-not"), ("dots", "allowed/../allowed-not"), ("link", "allowed/link")] {
        let message = case.other_app(suffix, from(format!("{root}/{path}"))).await_condition("ComparisonError");
        assert!(message.contains("WINDLASS_ALLOW_LOCAL"), "{message}");
    }
    assert_eq!(case.find("ConfigMap", "outside"), None);
}

#[test]
fn no_local_directory_is_allowed_by_default() {
    let case = Case::new("no-local-directory");
    case.commit(&[note("motto", "one")]);
    let app = case.app(automated().with(json!({"source": {"repoURL": case.repo.path()}})));
    let message = app.await_condition("ComparisonError");
    assert!(message.contains("WINDLASS_ALLOW_LOCAL"), "{message}");
    assert_eq!(case.find("ConfigMap", "motto"), None);
}

#[test]
fn a_broken_file_is_named_with_its_line_and_nothing_is_pruned_until_it_is_mended() {
    let case = Case::new("broken-file");
    case.repo.write_objects("app/spare.yaml", &[note("spare", "one")]);
    let commit = case.commit(&[note("motto", "one")]);
    let app = case.app(automated());
    app.await_deployed(&commit);
    let audit = HOME.audit();

    case.repo.write("app/spare.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n\tname: spare\n").commit();
    assert_eq!(app.refresh()["status"]["sync"]["status"], "Unknown");
    let message = app.await_condition("ComparisonError");
    assert!(message.contains("spare.yaml") && (message.contains("line 4") || message.contains(":4")), "{message}");
    app.failing_sync(json!({"prune": true}));
    assert_eq!(audit.writes_in(&case.name), []);

    let fixed = case.repo.write_objects("app/spare.yaml", &[note("spare", "two")]).commit();
    app.refresh();
    assert_eq!(items(&app.await_deployed(&fixed)["status"]["conditions"]).len(), 0);
}

#[test]
fn an_unavailable_repository_prunes_nothing_and_polling_recovers_from_it() {
    let settings = json!({"timeout.reconciliation": "1s", "timeout.reconciliation.jitter": "0s"});
    let case = Case::with_own_windlass("git-outage", &[], settings);
    let first = case.commit(&[note("motto", "one")]);
    let app = case.app(automated());
    app.await_deployed(&first);
    let uid = case.live("ConfigMap", "motto")["metadata"]["uid"].clone();

    GIT.set_available(&case.repo, false);
    let second = case.commit(&[note("motto", "two")]);
    app.refresh();
    assert!(app.await_condition("ComparisonError").contains("503"));
    GIT.set_available(&case.repo, true);
    app.await_deployed(&second);
    assert_eq!(case.live("ConfigMap", "motto")["metadata"]["uid"], uid);
}

#[test]
fn each_object_has_its_own_health_in_the_status() {
    let case = Case::new("object-health");
    let paused = deployment("paused", "1").with(json!({"spec": {"paused": true}}));
    let failed = job("failed", "crashing");
    case.commit(&[deployment("ready", "1"), deployment("starting", "held"), paused, failed, note("motto", "one")]);
    let app = case.app(automated());

    for (kind, name, health) in [
        ("Deployment", "ready", "Healthy"),
        ("Deployment", "starting", "Progressing"),
        ("Deployment", "paused", "Suspended"),
        ("Job", "failed", "Degraded"),
    ] {
        let entry = app.await_resource(kind, name, |entry| entry["health"]["status"] == health);
        assert!(health == "Healthy" || !text(&entry["health"]["message"]).is_empty(), "{entry}");
    }
    let status = &app.await_health("Degraded")["status"];
    assert!(App::entry(&status["resources"], "ConfigMap", "motto")["health"].is_null(), "{status}");
}
