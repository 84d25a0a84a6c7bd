//! An object that passes from one Application to another keeps its UID.

use crate::harness::objects::{automated, hook, note, object};
use crate::harness::{App, Case, GIT, Value, With, json, text, wait};

fn uid(case: &Case) -> Value {
    case.live("ConfigMap", "data")["metadata"]["uid"].clone()
}

fn await_owner(case: &Case, owner: &str) {
    wait::until(&format!("{owner} to adopt the object"), || {
        text(&case.live("ConfigMap", "data")["metadata"]["annotations"]["argocd.argoproj.io/tracking-id"])
            .starts_with(&format!("{owner}:"))
    });
}

#[test]
fn the_old_owner_keeps_an_object_that_one_of_another_repository_declares_and_names_that_one() {
    let case = Case::new("move-across");
    let commit = case.commit(&[note("stays", "1"), note("data", "1")]);
    let old = case.app(automated());
    old.await_deployed(&commit);
    let (before, other) = (uid(&case), GIT.repo("move-across-other").unwrap());
    other.write_objects("new/objects.yaml", &[note("data", "1")]).commit();
    let new = case.other_app("new", json!({"source": {"repoURL": other.url()}}));
    new.await_condition("SharedResourceWarning");

    let commit = case.commit(&[note("stays", "1")]);
    old.refresh();
    old.until("the sync", |app| app["status"]["operationState"]["syncResult"]["revision"] == commit);
    let result = App::entry(&old.await_operation()["syncResult"]["resources"], "ConfigMap", "data");
    assert!(result["status"] == "PruneSkipped" && text(&result["message"]).contains(&new.name), "{result}");
    new.sync(json!({}));
    old.await_deployed(&commit);
    assert_eq!(uid(&case), before);
}

#[test]
fn a_prune_waits_through_a_restart_for_a_sibling_that_the_same_commit_broke() {
    let case = Case::with_own_windlass("move-broken", &[], json!({}));
    case.repo.write_objects("new/objects.yaml", &[note("other", "1")]);
    let commit = case.commit(&[note("stays", "1"), note("data", "1")]);
    let (old, new) = (case.app(automated()), case.other_app("new", automated()));
    [&old, &new].into_iter().for_each(|app| drop(app.await_deployed(&commit)));
    let before = uid(&case);

    case.repo.write("new/data.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: data\n");
    case.commit(&[note("stays", "1")]);
    old.refresh();
    let names_sibling = |app: &Value| text(&app["status"]["operationState"]["message"]).contains(&new.name);
    old.until("the wait for the sibling", names_sibling);
    case.start_windlass();
    old.refresh();
    old.until("the wait to go on", names_sibling);
    case.windlass().kill();
    let later = case.commit(&[note("stays", "2")]);
    case.start_windlass();
    old.until("the wait to outlast a commit too", |app| {
        app["status"]["operationState"]["syncResult"]["revision"] == later && names_sibling(app)
    });

    let fixed = case.repo.write_objects("new/data.yaml", &[note("data", "1")]).commit();
    new.refresh();
    await_owner(&case, &new.name);
    old.refresh();
    old.await_deployed(&fixed);
    assert_eq!(uid(&case), before);
}

#[test]
fn a_prune_waits_for_a_broken_sibling_whose_base_the_commit_changed() {
    let case = Case::new("move-to-base");
    case.repo.write("new/kustomization.yaml", "resources: [../middle]\n");
    case.repo.write("middle/kustomization.yaml", "resources:\n- ../base\n");
    case.repo.write("base/kustomization.yaml", "resources: [objects.yaml]\n");
    case.repo.write_objects("base/objects.yaml", &[note("other", "1")]);
    let commit = case.commit(&[note("stays", "1"), note("data", "1")]);
    let (old, new) = (case.app(automated()), case.other_app("new", automated()));
    [&old, &new].into_iter().for_each(|app| drop(app.await_deployed(&commit)));
    let before = uid(&case);
    case.repo.write("new/kustomization.yaml", "resources: [../middle\n").commit();
    new.refresh();
    new.await_condition("ComparisonError");

    case.repo.write_objects("base/objects.yaml", &[note("other", "1"), note("data", "1")]);
    case.commit(&[note("stays", "1")]);
    old.refresh();
    old.until("the wait for the sibling", |app| text(&app["status"]["operationState"]["message"]).contains(&new.name));
    case.repo.write("new/kustomization.yaml", "resources: [../middle]\n").commit();
    new.refresh();
    await_owner(&case, &new.name);
    assert_eq!(uid(&case), before);
}

#[test]
fn a_prune_waits_for_a_sibling_that_was_broken_already_only_if_the_commit_changed_its_files() {
    let case = Case::new("move-to-broken");
    case.repo.write_objects("new/objects.yaml", &[note("other", "1")]);
    let commit = case.commit(&[note("stays", "1"), note("data", "1"), note("goes", "1")]);
    let (old, new) = (case.app(automated()), case.other_app("new", automated()));
    [&old, &new].into_iter().for_each(|app| drop(app.await_deployed(&commit)));
    let before = uid(&case);
    case.repo.write("new/objects.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: other\n").commit();
    new.refresh();
    new.await_condition("ComparisonError");

    let commit = case.commit(&[note("stays", "1"), note("data", "1")]);
    old.refresh();
    old.await_deployed(&commit);
    case.await_gone("ConfigMap", "goes");

    // The second commit replaces the sync that waits, and leaves the sibling's files alone.
    case.repo.write_objects("new/data.yaml", &[note("data", "1")]);
    for value in ["1", "2"] {
        let commit = case.commit(&[note("stays", value)]);
        old.refresh();
        old.until("the wait for the sibling", |app| {
            let state = &app["status"]["operationState"];
            state["syncResult"]["revision"] == commit && text(&state["message"]).contains(&new.name)
        });
    }
    case.repo.write_objects("new/objects.yaml", &[note("other", "1")]).commit();
    new.refresh();
    await_owner(&case, &new.name);
    assert_eq!(uid(&case), before);
}

#[test]
fn renaming_a_directory_of_an_application_set_keeps_its_objects() {
    let case = Case::new("move-renamed");
    let commit = case.repo.write_objects("apps/old/objects.yaml", &[note("data", "1")]).commit();
    let spec = case.application()["spec"].clone().with(automated()).with(json!({"source": {"path": "{{path}}"}}));
    let generator =
        json!({"git": {"repoURL": case.repo.url(), "revision": "main", "directories": [{"path": "apps/*"}]}});
    let template = json!({"metadata": {"name": "move-renamed-{{path.basename}}"}, "spec": spec});
    let set = object("argoproj.io/v1alpha1", "ApplicationSet", &case.name)
        .with(json!({"spec": {"generators": [generator], "template": template}}));
    case.kube.create(&case.control_namespace, &set);
    let old = App::named(&case.control_namespace, "move-renamed-old");
    old.await_deployed(&commit);
    let before = uid(&case);

    case.repo.git(&["mv", "apps/old", "apps/new"]).unwrap();
    case.repo.commit();
    case.kube.patch(
        "ApplicationSet",
        &case.control_namespace,
        &case.name,
        &json!({}).annotated("application-set-refresh", "true"),
    );
    old.until("the old Application to go", |app| app.is_null());
    await_owner(&case, "move-renamed-new");
    assert_eq!(uid(&case), before);
}

#[test]
fn an_object_may_move_to_an_application_that_the_same_commit_adds_to_a_parent() {
    let case = Case::new("move-child");
    let child = |name: &str| {
        let spec = automated().with(json!({"source": {"path": name}}));
        case.application().with(json!({"metadata": {"name": format!("move-child-{name}")}, "spec": spec}))
    };
    case.repo.write_objects("old/objects.yaml", &[note("stays", "1"), note("data", "1")]);
    let commit = case.commit(&[child("old")]);
    case.app(automated());
    let old = App::named(&case.control_namespace, "move-child-old");
    old.await_deployed(&commit);
    let before = uid(&case);

    case.repo
        .write_objects("old/objects.yaml", &[note("stays", "1")])
        .write_objects("new/objects.yaml", &[note("data", "1")]);
    let commit = case.commit(&[child("old"), child("new")]);
    old.refresh();
    await_owner(&case, "move-child-new");
    old.await_deployed(&commit);
    assert_eq!(uid(&case), before);
}

#[test]
fn a_new_destination_is_synced_to_although_the_prune_must_first_ask_a_sibling() {
    let case = Case::new("move-destination");
    case.repo.write_objects("sibling/objects.yaml", &[note("other", "1")]);
    let commit = case.commit(&[note("data", "1")]);
    case.other_app("sibling", json!({}));
    let app = case.app(automated());
    app.await_deployed(&commit);
    case.kube.create("", &crate::harness::objects::namespace("move-destination-new"));
    app.patch(json!({"spec": {"destination": {"namespace": "move-destination-new"}}}));
    wait::until("the object to be in its new place", || {
        case.kube.get("ConfigMap", "move-destination-new", "data").is_some()
    });
    case.await_gone("ConfigMap", "data");
}

#[test]
fn a_parent_may_hand_an_object_to_its_new_child_and_rename_a_child_across_waves() {
    let case = Case::new("move-down");
    let child = |name: &str| {
        let metadata =
            json!({"name": format!("move-down-{name}"), "finalizers": ["resources-finalizer.argocd.argoproj.io"]});
        case.application()
            .with(json!({"metadata": metadata, "spec": automated().with(json!({"source": {"path": "child"}}))}))
    };
    let commit = case.commit(&[note("data", "1")]);
    let parent = case.app(automated());
    parent.await_deployed(&commit);
    let before = uid(&case);

    case.repo.write_objects("child/objects.yaml", &[note("data", "1")]);
    for (name, wave) in [("first", 0), ("second", 1)] {
        let commit = case.commit(&[child(name).in_wave(wave)]);
        parent.refresh();
        parent.await_deployed(&commit);
        await_owner(&case, &format!("move-down-{name}"));
        assert_eq!(uid(&case), before);
    }
}

/// Moves the object from `app` to `second`, holds that sync in a hook, and moves the object on to `last`, which only
/// `second` is told.
fn move_twice(name: &str, last: &str) {
    let case = Case::new(name);
    case.repo.write_objects("second/objects.yaml", &[note("second", "1")]);
    case.repo.write_objects("third/objects.yaml", &[note("third", "1")]);
    let commit = case
        .repo
        .write_objects("app/data.yaml", &[note("data", "1")])
        .write_objects("app/stays.yaml", &[note("stays", "1")])
        .commit();
    let (first, second) = (case.app(automated()), case.other_app("second", json!({})));
    case.other_app("third", json!({})).await_sync("OutOfSync");
    first.await_deployed(&commit);
    let before = uid(&case);

    case.repo.git(&["mv", "app/data.yaml", "second"]).unwrap();
    case.repo.write_objects("app/hook.yaml", &[hook("PreSync", "slow", "held")]).commit();
    first.refresh();
    case.await_object("Job", "slow");
    case.repo.git(&["mv", "second/data.yaml", last]).unwrap();
    case.repo.commit();
    second.refresh();
    // The newer commit may replace the sync, and its successor runs the hook again.
    first.until("a sync to end", |app| {
        for pod in case.kube.list("Pod", name).iter().filter(|pod| pod["status"]["phase"] == "Running") {
            windlass_testbed::kubelet::release(case.kube, name, text(&pod["metadata"]["name"]));
        }
        !app["status"]["history"][1].is_null()
    });
    assert_eq!(case.find("ConfigMap", "data").map(|live| live["metadata"]["uid"].clone()), Some(before));
}

#[test]
fn an_object_that_moves_on_during_the_sync_of_its_first_move_is_kept() {
    move_twice("move-on", "third");
}

#[test]
fn an_object_that_moves_back_during_the_sync_of_its_first_move_is_kept() {
    move_twice("move-back", "app");
}

#[test]
fn a_cascade_waits_for_a_sibling_that_cannot_reach_git() {
    let case = Case::new("move-outage");
    case.repo.write_objects("new/objects.yaml", &[note("other", "1")]);
    let commit = case.commit(&[note("data", "1")]);
    let finalizers = json!(["resources-finalizer.argocd.argoproj.io"]);
    let old = case.create_app(json!({"metadata": {"finalizers": finalizers}, "spec": automated()}));
    let new = case.other_app("new", automated());
    [&old, &new].into_iter().for_each(|app| drop(app.await_deployed(&commit)));
    let before = uid(&case);

    GIT.set_available(&case.repo, false);
    case.repo.git(&["mv", "app/objects.yaml", "new/data.yaml"]).unwrap();
    case.repo.commit();
    old.delete();
    let seen = old.until("the wait for the sibling", |app| {
        app.is_null() || app["status"]["conditions"].to_string().contains(&format!("{}, which may declare", new.name))
    });
    assert!(!seen.is_null());
    GIT.set_available(&case.repo, true);
    old.until("the old Application to go", Value::is_null);
    await_owner(&case, &new.name);
    assert_eq!(uid(&case), before);
}
