//! A move keeps its object where the new owner is made by another controller.

use super::{Controllers, installation};
use crate::harness::objects::{automated, note, object};
use crate::harness::remote::to_cluster;
use crate::harness::{App, Case, REMOTE, Value, With, json, text, wait};

fn moves_keeping_its_uid(case: &Case, first: &str, commit_the_move: impl FnOnce()) {
    let (controllers, old) = (Controllers::start(case, &["a", "b"]), format!("{}-old", case.name));
    App::named(&case.control_namespace, &old).await_deployed(first);
    controllers.await_even(case);
    let data = || REMOTE.kube().get("ConfigMap", &case.name, "data").unwrap_or_default()["metadata"].take();
    let before = data();

    case.repo.write_objects("apps/old/objects.yaml", &[note("stays", "1")]);
    case.repo.write_objects("apps/new/objects.yaml", &[note("data", "1")]);
    commit_the_move();
    App::named(&case.control_namespace, &old).refresh();
    wait::until("the new Application to adopt the object", || {
        text(&data()["annotations"]["argocd.argoproj.io/tracking-id"]).starts_with(&format!("{}-new:", case.name))
    });
    assert_eq!(data()["uid"], before["uid"]);
}

fn child(case: &Case, name: &str) -> Value {
    let spec = to_cluster("remote").with(automated()).with(json!({"source": {"path": format!("apps/{name}")}}));
    case.application().with(json!({"metadata": {"name": format!("{}-{name}", case.name)}, "spec": spec}))
}

#[test]
fn to_a_new_child_of_a_parent_on_another_controller() {
    let case = installation("replicas-child");
    case.repo.write_objects("apps/old/objects.yaml", &[note("stays", "1"), note("data", "1")]);
    let first = case.commit(&[child(&case, "old")]);
    case.app(automated());
    moves_keeping_its_uid(&case, &first, || drop(case.commit(&[child(&case, "old"), child(&case, "new")])));
}

#[test]
fn to_a_new_application_of_a_set_on_another_controller() {
    let case = installation("replicas-set");
    let first = case.repo.write_objects("apps/old/objects.yaml", &[note("stays", "1"), note("data", "1")]).commit();
    let template = child(&case, "{{path.basename}}");
    let spec = json!({
        "generators": [{"git": {"repoURL": case.repo.url(), "revision": "main", "directories": [{"path": "apps/*"}]}}],
        "template": {"metadata": {"name": template["metadata"]["name"]}, "spec": template["spec"]},
    });
    let set = object("argoproj.io/v1alpha1", "ApplicationSet", "apps").with(json!({"spec": spec}));
    case.kube.create(&case.control_namespace, &set);
    moves_keeping_its_uid(&case, &first, || drop(case.repo.commit()));
}
