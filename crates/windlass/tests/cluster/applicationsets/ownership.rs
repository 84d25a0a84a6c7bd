use windlass_testbed::{Kubectl, Programs};

use super::{KIND, Set, list, manifest, named};
use crate::harness::{self, Case, HOME, With, json, objects, wait};

#[test]
fn applications_follow_the_template_but_for_what_is_preserved_or_ignored() {
    let case = Case::new("set-ignore");
    let parameters = |tag: &str, size: &str| json!([{"name": "tag", "value": tag}, {"name": "size", "value": size}]);
    let helm = |tag, size| json!({"spec": {"source": {"helm": {"parameters": parameters(tag, size)}}}});
    let set = Set::create(
        &case,
        json!({
            "generators": [list(&["a", "b"])],
            "template": helm("1", "s"),
            "preservedFields": {"annotations": ["kept"]},
            "ignoreApplicationDifferences": [
                {"jqPathExpressions": [".spec.source.helm.parameters[] | select(.name == \"tag\").value"]},
                {"name": "set-ignore-a", "jsonPointers": ["/spec/source/targetRevision"]},
            ],
        }),
    );
    set.await_names("a b");
    let edit = json!({"metadata": {"annotations": {"kept": "1", "stray": "1"}}, "spec": {"source": {"targetRevision": "fix"}}});
    ["a", "b"].iter().for_each(|id| set.app(id).patch(edit.clone().with(helm("2", "s"))));
    set.change(json!({"template": helm("1", "l")}));
    for (id, revision) in [("a", "fix"), ("b", "main")] {
        let app =
            set.app(id).until("the new size", |app| app["spec"]["source"]["helm"]["parameters"][1]["value"] == "l");
        assert_eq!(app["spec"]["source"]["helm"]["parameters"], parameters("2", "l"));
        assert_eq!(app["spec"]["source"]["targetRevision"], revision);
        assert_eq!(app["metadata"]["annotations"], json!({"kept": "1"}));
    }
}

#[test]
fn a_deleted_application_comes_back_and_a_settled_set_writes_nothing() {
    let case = Case::with_own_windlass("set-settled", &[], json!({}));
    case.commit(&[objects::note("a", "1")]);
    let set = Set::create(&case, json!({"generators": [list(&["a"])]}));
    let first = set.await_names("a")["a"]["metadata"]["uid"].clone();
    set.app("a").delete();
    wait::until("a new Application", || set.applications().get("a").is_some_and(|app| app["metadata"]["uid"] != first));
    set.app("a").await_sync("OutOfSync");
    wait::until("the set to list it", || set.find().unwrap()["status"]["resources"][0]["status"] == "OutOfSync");

    case.windlass().kill();
    let (audit, before) = (HOME.audit(), set.applications()["a"]["spec"].clone());
    case.start_windlass();
    wait::stays("the set to be left alone", || {
        let writes = audit.writes_in(&case.control_namespace);
        writes.iter().all(|write| !write.resource.starts_with("applicationsets"))
            && set.applications()["a"]["spec"] == before
    });
}

#[test]
fn an_application_of_another_set_is_neither_taken_nor_deleted() {
    let case = Case::new("set-conflict");
    let conflicting =
        manifest(&case, json!({"generators": [list(&["taken"])]})).with(json!({"metadata": {"name": "set-conflict0"}}));
    let conflicting = case.kube.create(&case.control_namespace, &conflicting);
    Set(&case).await_names("taken");
    case.other_app("free", json!({}));
    let set = Set::create(&case, json!({"generators": [list(&["taken", "free", "new"])]}));
    set.await_error("set-conflict0");
    let applications = set.await_names("free new taken");
    let owner = |id: &str| applications[id]["metadata"]["ownerReferences"][0]["uid"].clone();
    assert_eq!(
        [owner("taken"), owner("free")],
        [&conflicting, &set.find().unwrap()].map(|one| one["metadata"]["uid"].clone())
    );
    set.change(json!({"generators": [list(&[])]}));
    set.await_names("taken");
}

#[test]
fn an_application_waits_for_its_project_and_its_predecessor_waits_for_it() {
    let case = Case::new("set-project");
    let set = Set::create(&case, json!({"generators": [list(&["old"])]}));
    set.await_names("old");
    set.change(json!({"generators": [list(&["new"])], "template": {"spec": {"project": case.name}}}));
    assert!(set.await_error("set-project").contains("does not exist"));
    assert_eq!(set.names(), "old");
    case.create_project(json!({}));
    set.await_names("new");
}

#[test]
fn a_policy_without_deletion_lets_the_applications_outlive_their_set() {
    let case = Case::new("set-policy");
    let spec = json!({"generators": [list(&["a"])], "syncPolicy": {"applicationsSync": "create-only"}});
    let finalizer = json!({"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}});
    case.kube.create(&case.control_namespace, &manifest(&case, spec).with(finalizer));
    let set = Set(&case);
    set.await_names("a");
    set.change(json!({"generators": [list(&["b"])], "template": named(&case, "{{.id}}")}));
    set.app("a").patch(json!({"spec": {"source": {"path": "edited"}}}));
    set.refresh();
    set.delete();
    wait::until("the set to go", || case.kube.get(KIND, &case.control_namespace, &case.name).is_none());
    wait::stays("both Applications to be kept", || set.names() == "a b");
    let kept = set.app("a").get();
    assert!(kept["metadata"]["ownerReferences"].as_array().is_none_or(Vec::is_empty));
    assert_eq!(kept["spec"]["source"]["path"], "edited");
}

#[test]
fn a_crd_that_is_installed_later_is_picked_up() {
    let (case, plane) = (Case::new("set-late"), harness::start_control_plane());
    let (kube, kubectl) = (plane.kube(), Kubectl::new(&Programs::on_path(), &plane.admin_kubeconfig()).unwrap());
    kubectl.install_crds(harness::binary()).unwrap();
    kubectl.run(&["delete", "crd", "applicationsets.argoproj.io"], "").unwrap();
    kube.create("", &objects::namespace("argocd"));
    let mut windlass = harness::new_windlass(&plane.windlass_kubeconfig(), "argocd");
    windlass.start().unwrap();
    wait::until("the warning", || windlass.log().contains("the ApplicationSet CRD is not installed"));

    kubectl.install_crds(harness::binary()).unwrap();
    kube.create("argocd", &manifest(&case, json!({"generators": [list(&["a"])]})));
    wait::until("the Application", || kube.get("Application", "argocd", "set-late-a").is_some());
}

#[test]
fn a_null_in_the_values_is_stored_when_an_application_is_made_and_when_it_is_changed() {
    let case = Case::new("set-nulls");
    let manifest = |values| {
        let mut manifest = super::manifest(&case, json!({"generators": [list(&["a"])]}));
        manifest["spec"]["template"]["spec"]["source"]["helm"]["valuesObject"] = values;
        manifest
    };
    let app = crate::harness::App::named(&case.control_namespace, "set-nulls-a");
    for values in [json!({"cpu": null, "id": "a"}), json!({"cpu": 1}), json!({"cpu": null, "limits": {"memory": null}})]
    {
        case.kube.apply("test", &case.control_namespace, &manifest(values.clone()));
        app.until("the values", |app| app["spec"]["source"]["helm"]["valuesObject"] == values);
    }
}
