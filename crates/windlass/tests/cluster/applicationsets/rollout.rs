use super::{Set, list};
use crate::harness::{Case, Value, items, json, objects, wait};

fn rolling(case: &Case, deletion_order: &str) -> Value {
    let step = |id: &str| json!({"matchExpressions": [{"key": "env", "operator": "In", "values": [id]}]});
    let steps = json!({"steps": [step("dev"), step("prod")]});
    let spec = json!({"source": {"repoURL": case.repo.url(), "path": "{{.id}}"}, "syncPolicy": {"automated": {"prune": true}}});
    json!({
        "generators": [list(&["dev", "prod"])],
        "template": {"metadata": {"labels": {"env": "{{.id}}"}}, "spec": spec},
        "strategy": {"type": "RollingSync", "rollingSync": steps, "deletionOrder": deletion_order},
    })
}

fn commit(case: &Case, dev: Value, prod: &str) -> String {
    case.repo.write_objects("dev/a.yaml", &[dev]).write_objects("prod/a.yaml", &[objects::note(prod, "1")]).commit()
}

#[track_caller]
fn await_done(set: &Set, revision: &str) {
    wait::until("the rollout to end", || {
        let entries = set.find().unwrap()["status"]["applicationStatus"].take();
        let is_done = |entry: &&Value| entry["status"] == "Healthy" && entry["targetRevisions"][0] == revision;
        items(&entries).iter().filter(is_done).count() == 2 && set.condition("RolloutProgressing").is_none()
    });
}

#[test]
fn a_commit_that_the_last_step_sees_first_still_goes_through_the_first() {
    let case = Case::with_own_windlass("set-rollout", &[], json!({"timeout.reconciliation": "0s"}));
    let first = commit(&case, objects::note("dev", "1"), "one");
    let set = Set::create(&case, rolling(&case, "AllAtOnce"));
    await_done(&set, &first);

    let second = commit(&case, objects::deployment("web", "held"), "two");
    set.app("prod").refresh();
    case.await_object("Deployment", "web");
    case.windlass().kill();
    case.start_windlass();
    wait::stays("the second step to wait", || case.find("ConfigMap", "two").is_none());
    assert!(set.condition("RolloutProgressing").unwrap().ends_with("step 1"));
    case.release_pod("web");
    await_done(&set, &second);
    assert!(case.find("ConfigMap", "two").is_some() && case.find("ConfigMap", "one").is_none());
    for id in ["dev", "prod"] {
        assert_eq!(items(&set.app(id).get()["status"]["history"]).len(), 2, "one sync for each commit");
    }
}

#[test]
fn reverse_deletion_takes_the_last_step_first() {
    let case = Case::new("set-reverse");
    let revision = commit(&case, objects::note("dev", "1"), "prod");
    let set = Set::create(&case, rolling(&case, "Reverse"));
    await_done(&set, &revision);
    case.edit("ConfigMap", "prod", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    set.delete();
    set.await_names("dev");
    wait::stays("the first step to wait", || set.names() == "dev");
    case.edit("ConfigMap", "prod", json!({"metadata": {"finalizers": null}}));
    wait::until("everything to go", || set.find().is_none() && set.applications().is_empty());
}

#[test]
fn an_emptied_directory_is_pruned_only_under_allow_empty() {
    let case = Case::new("set-emptied");
    case.repo.write("dev/README", "kept");
    let first = commit(&case, objects::note("dev", "1"), "prod");
    let set = Set::create(&case, rolling(&case, "AllAtOnce"));
    await_done(&set, &first);

    case.repo.write_objects("dev/a.yaml", &[]).commit();
    set.app("dev").refresh();
    set.await_error("set allowEmpty");
    assert!(case.find("ConfigMap", "dev").is_some() && set.app("dev").get()["operation"].is_null());

    set.change(json!({"template": {"spec": {"syncPolicy": {"automated": {"allowEmpty": true}}}}}));
    case.await_gone("ConfigMap", "dev");
}
