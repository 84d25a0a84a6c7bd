use super::{Set, list, manifest, named};
use crate::harness::{Case, GIT, IN_CLUSTER, REMOTE, Value, With, json, objects, wait};

fn directories(case: &Case, pattern: &str) -> Value {
    json!({"git": {"repoURL": case.repo.url(), "revision": "main", "directories": [{"path": pattern}]}})
}

fn register_cluster(case: &Case, name: &str, server: &str, config: Value) {
    let data = json!({"name": name, "server": server, "config": config.to_string()});
    let labels = json!({"metadata": {"labels": {"argocd.argoproj.io/secret-type": "cluster", "tenant": "team-a"}}});
    case.kube.create(&case.control_namespace, &objects::secret(name, data).with(labels));
}

#[test]
fn a_new_cluster_is_filled_and_a_removed_one_is_let_go() {
    let case = Case::with_own_windlass("set-clusters", &[], json!({}));
    REMOTE.kube().create("", &objects::namespace(&case.name));
    case.commit(&[objects::note("a", "1")]);
    let spec = json!({"spec": {"destination": {"server": "{{.server}}"}, "syncPolicy": {"automated": {}}}});
    let template = named(&case, "{{.name}}").with(spec);
    let set = Set::create(&case, json!({"generators": [{"clusters": {}}], "template": template}));
    assert_eq!(set.await_names("in-cluster")["in-cluster"]["spec"]["destination"]["server"], IN_CLUSTER);

    let config = json!({"bearerToken": REMOTE.windlass_token(), "tlsClientConfig": {"caData": REMOTE.ca_data()}});
    register_cluster(&case, "north", &REMOTE.url(), config);
    wait::until("the new cluster to be filled", || REMOTE.kube().get("ConfigMap", &case.name, "a").is_some());
    let registered = json!({"matchLabels": {"argocd.argoproj.io/secret-type": "cluster"}});
    set.change(json!({"generators": [{"clusters": {"selector": registered}}]}));
    set.await_names("north");

    case.kube.delete("Secret", &case.control_namespace, "north");
    wait::until("the Application of the removed cluster to go", || !set.applications().contains_key("north"));
}

#[test]
fn a_git_generator_follows_the_poll_of_its_applications() {
    let settings = json!({"timeout.reconciliation": "1s", "timeout.reconciliation.jitter": "0s"});
    let case = Case::with_own_windlass("set-poll", &[], settings);
    case.repo.write("README.md", "nothing yet").commit();
    let template = named(&case, "{{.path.basename}}").with(json!({"spec": {"source": {"path": "{{.path.path}}"}}}));
    let set = Set::create(&case, json!({"generators": [directories(&case, "apps/*")], "template": template}));
    set.await_up_to_date();
    case.repo.write_objects("apps/shop/a.yaml", &[objects::note("a", "1")]).commit();
    set.await_names("shop");
}

#[test]
fn a_matrix_reads_its_repository_once_for_all_rows() {
    let case = Case::new("set-fetch");
    let teams: Vec<_> = (0..20).map(|team| format!("t{team}")).collect();
    for team in &teams {
        case.repo.write(&format!("{team}/web/a.txt"), "");
    }
    case.repo.commit();
    let rows = list(&teams.iter().map(String::as_str).collect::<Vec<_>>());
    let matrix = json!({"matrix": {"generators": [rows, directories(&case, "{{.id}}/*")]}});
    // No Application is made, so the generator alone asks for the repository.
    let set = Set::create(&case, json!({"generators": [matrix], "template": {"spec": {"project": "absent"}}}));
    set.await_error("(and 19 more)");
    assert!(GIT.contacts(&case.repo) <= 2, "{} contacts", GIT.contacts(&case.repo));
}

#[test]
fn nested_generators_selectors_and_their_templates_work_together() {
    let case = Case::new("set-nested");
    let sizes = json!({"list": {"elementsYaml": "{{ toJson .sizes }}"}});
    let teams = json!({"list": {"elements": [{"team": "red", "sizes": [{"id": "s"}, {"id": "m"}, {"id": "l"}]}]}});
    let not_medium = json!({"matchExpressions": [{"key": "id", "operator": "NotIn", "values": ["m"]}]});
    let matrix = json!({"matrix": {"generators": [teams, sizes]}, "selector": not_medium});
    let overrides = json!({"list": {"elements": [{"id": "l", "team": "blue"}]}});
    let own = json!({"metadata": {"labels": {"team": "{{.team}}"}}, "spec": {"project": "", "destination": {}}});
    let merge = json!({"merge": {"mergeKeys": ["id"], "generators": [matrix, overrides], "template": own}});
    let applications = Set::create(&case, json!({"generators": [merge, list(&["x"])]})).await_names("l s x");
    let teams: Value = applications.values().map(|one| one["metadata"]["labels"]["team"].clone()).collect();
    assert_eq!(teams, json!(["blue", "red", null]));
}

#[test]
fn nothing_is_deleted_for_a_broken_file_a_lost_repository_or_a_misspelt_generator() {
    let case = Case::new("set-broken");
    case.repo.write("envs/a.json", r#"{"id": "a"}"#).write("envs/b.json", r#"{"id": "b"}"#).commit();
    let files = json!({"git": {"repoURL": case.repo.url(), "revision": "main", "files": [{"path": "envs/*.json"}]}});
    let set = Set::create(&case, json!({"generators": [files]}));
    set.await_names("a b");

    case.repo.write("envs/b.json", r#"{"id": "b""#).commit();
    set.refresh();
    assert!(set.condition("ErrorOccurred").unwrap().contains("envs/b.json"));
    case.repo.remove("envs/b.json").commit();
    GIT.set_available(&case.repo, false);
    set.refresh();
    set.await_error(case.repo.url());
    set.change(json!({"generators": [{"gti": files["git"]}]}));
    set.await_error("spelling");
    set.change(json!({"generators": [{"matrix": {"generators": [list(&["a"]), {"matrix": {"generators": 1}}]}}]}));
    set.await_error("can't be read");
    set.change(json!({"generators": [{"list": {"template": {"metadata": 1}}}]}));
    set.await_error("the ApplicationSet can't be read");
    assert_eq!(set.names(), "a b");

    set.change(json!({"generators": [files]}));
    set.await_error(case.repo.url());
    GIT.set_available(&case.repo, true);
    set.await_names("a");
}

#[test]
fn a_decision_resource_chooses_clusters_and_one_without_a_decision_deletes_nothing() {
    let case = Case::new("set-decision");
    let crd = objects::crd("Placement");
    case.kube.create("", &crd);
    let placement = objects::custom("Placement", "choice", json!({})).with(json!({"metadata": {"labels": {"a": "b"}}}));
    let data = json!({"apiVersion": placement["apiVersion"], "kind": "placements", "statusListKey": "chosen", "matchKey": "cluster"});
    let (kube, namespace) = (case.kube, &case.control_namespace);
    kube.create(namespace, &objects::config_map(&case.name, data));
    kube.create(namespace, &placement);
    let decide = |chosen: Value| kube.patch("Placement", namespace, "choice", &json!({"status": {"chosen": chosen}}));
    decide(json!([{"cluster": "in-cluster", "id": "home"}, {"cluster": "unregistered", "id": "away"}]));
    let generator =
        json!({"configMapRef": case.name, "labelSelector": {"matchLabels": {"a": "b"}}, "requeueAfterSeconds": 1});
    let set = Set::create(&case, json!({"generators": [{"clusterDecisionResource": generator}]}));
    set.await_names("home");
    decide(Value::Null);
    set.await_error("placements/choice");
    assert_eq!(set.names(), "home");
    decide(json!([]));
    set.await_names("");
}

#[test]
fn a_tenants_set_is_served_only_where_the_operator_says_and_calls_no_address_of_its_own() {
    let variables =
        [("WINDLASS_APPLICATION_NAMESPACES", "set-tenant*"), ("WINDLASS_APPLICATIONSET_NAMESPACES", "set-tenant")];
    let case = Case::with_own_windlass("set-tenant", &variables, json!({}));
    case.create_project(json!({"sourceNamespaces": [case.name]}));
    case.kube.create("", &objects::namespace("set-tenant-other"));
    let set = manifest(&case, json!({"generators": [list(&["a"])], "template": {"spec": {"project": case.name}}}));
    case.kube.create("set-tenant-other", &set);
    case.create(&set.with(json!({"spec": {"template": {"metadata": {"namespace": case.control_namespace}}}})));
    case.await_object("Application", "set-tenant-a");

    let server = windlass_testbed::WebServer::start(|_| windlass_testbed::JsonReply::new(200, json!([]))).unwrap();
    let generator = json!({"pullRequest": {"gitea": {"owner": "a", "repo": "b", "api": server.url()}}});
    case.edit(super::KIND, &case.name, json!({"spec": {"generators": [generator]}}));
    wait::until("the refusal", || case.live(super::KIND, &case.name).to_string().contains("ALLOWED_SCM_PROVIDERS"));
    assert!(server.requests().is_empty() && case.kube.list("Application", "set-tenant-other").is_empty());
}
