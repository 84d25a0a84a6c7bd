//! Deploying to a second control plane, as cluster Secrets allow.

mod aws;
mod clouds;
mod eks;
mod links;
pub mod proxies;

use base64::prelude::{BASE64_STANDARD, Engine};
use windlass_testbed::{AuditLog, Scratch};

use crate::harness::objects::{account, automated, namespace, note, object};
use crate::harness::remote::{cluster_secret, to_cluster, trusting, with_token};
use crate::harness::{Case, REMOTE, Value, With, items, json, text, wait};
use crate::policies::plan::{BRANCH, propose};

/// A Windlass knows a server by one Secret, so each of these tests has its own Windlass.
fn case_with_remote(name: &str, variables: &[(&str, &str)]) -> Case {
    REMOTE.kube().create("", &namespace(name));
    Case::with_own_windlass(name, variables, json!({}))
}

/// The spec of an automated Application on the cluster `remote`.
fn on_remote() -> Value {
    let mut spec = to_cluster("remote");
    spec["syncPolicy"] = automated()["syncPolicy"].take();
    spec
}

fn on_remote_in_project(case: &Case) -> Value {
    let mut spec = on_remote();
    spec["project"] = json!(case.name);
    spec
}

fn admin_access() -> Value {
    with_token(&REMOTE, REMOTE.windlass_token())
}

fn certificate_access(user: &str) -> Value {
    let identity = REMOTE.client_certificate(user, "system:masters").unwrap();
    let (certificate, key) = (BASE64_STANDARD.encode(identity.certificate), BASE64_STANDARD.encode(identity.key));
    trusting(&REMOTE).with(json!({"tlsClientConfig": {"certData": certificate, "keyData": key}}))
}

/// The token of a new account that may do anything in the test's namespace, and nothing outside it.
fn tenant_token(case: &Case, name: &str) -> String {
    account(name, &["*"]).iter().for_each(|object| drop(REMOTE.kube().create(&case.name, object)));
    REMOTE.kube().token_for(&case.name, name)
}

fn remote_note(case: &Case) -> Option<Value> {
    REMOTE.kube().get("ConfigMap", &case.name, "motto")
}

#[track_caller]
fn last_writer(audit: &AuditLog, case: &Case) -> String {
    wait::until_some("a write", || audit.writes_in(&case.name).pop()).user
}

#[test]
fn a_client_certificate_is_used_and_the_cluster_is_watched_only_while_an_application_needs_it() {
    let case = case_with_remote("certificate", &[]);
    let audit = REMOTE.audit();
    let open_watches = || {
        let requests = audit.requests();
        let watches = requests.iter().filter(|request| request.user == "by-certificate" && request.verb == "watch");
        watches.map(|watch| if watch.finished { -1 } else { 1 }).sum::<i32>()
    };
    case.register(&REMOTE, &certificate_access("by-certificate"), json!({}));
    let commit = case.repo.write_objects("local/note.yaml", &[note("local", "one")]).commit();
    case.other_app("local", automated()).await_deployed(&commit);
    assert_eq!(open_watches(), 0);

    let commit = case.commit(&[note("motto", "one")]);
    let app = case.app(on_remote());
    app.await_deployed(&commit);
    assert_eq!(last_writer(&audit, &case), "by-certificate");
    assert_eq!(case.find("ConfigMap", "motto"), None);
    wait::until("the cluster to be watched", || open_watches() > 0);

    let version = REMOTE.kube().request("GET", "/version", None).unwrap();
    let version = text(&version["gitVersion"]);
    let labels = [("server", &*REMOTE.url()), ("name", "remote"), ("k8s_version", version)];
    assert_eq!(case.metrics().sum("argocd_cluster_info", &labels), Some(1.0));

    app.delete();
    wait::until("the watches to end", || open_watches() == 0);
}

#[test]
fn a_rotated_token_is_used_without_a_restart() {
    let case = case_with_remote("rotation", &[]);
    let only_here = json!({"namespaces": case.name});
    let tokens = ["expired-token".to_owned(), tenant_token(&case, "first"), tenant_token(&case, "second")];
    let audit = REMOTE.audit();
    case.register(&REMOTE, &with_token(&REMOTE, &tokens[0]), only_here.clone());
    let commit = case.commit(&[note("motto", "one")]);
    let app = case.app(on_remote());
    let refusal = app.await_condition("ComparisonError");

    case.register(&REMOTE, &with_token(&REMOTE, &tokens[1]), only_here.clone());
    app.await_deployed(&commit);
    assert_eq!(last_writer(&audit, &case), "system:serviceaccount:rotation:first");

    case.register(&REMOTE, &with_token(&REMOTE, &tokens[2]), only_here);
    REMOTE.kube().delete("RoleBinding", &case.name, "first");
    REMOTE.kube().patch("ConfigMap", &case.name, "motto", &json!({"data": {"value": "by hand"}}));
    wait::until("the edit to be undone", || remote_note(&case).unwrap()["data"]["value"] == "one");
    wait::until("a write with the new token", || last_writer(&audit, &case).ends_with(":second"));

    let shown = format!("{refusal}{}", case.log());
    assert!(tokens.iter().all(|token| !shown.contains(token)), "{shown}");
}

#[test]
fn a_credential_command_runs_only_if_the_operator_allows_it() {
    let case = case_with_remote("exec", &[("WINDLASS_ALLOW_EXEC", "true,printenv")]);
    let api_version = "client.authentication.k8s.io/v1beta1";
    let running = |command: Value| {
        trusting(&REMOTE).with(json!({"execProviderConfig": command.with(json!({"apiVersion": api_version}))}))
    };
    let directory = Scratch::new("test").unwrap();
    case.register(&REMOTE, &running(json!({"command": "touch", "args": [directory.join("ran")]})), json!({}));
    let commit = case.commit(&[note("motto", "one")]);
    let app = case.app(on_remote());
    app.until("word of the allow-list", |app| app["status"]["conditions"].to_string().contains("WINDLASS_ALLOW_EXEC"));
    assert!(!directory.join("ran").exists());

    let credential =
        json!({"apiVersion": api_version, "kind": "ExecCredential", "status": {"token": REMOTE.windlass_token()}});
    let print = json!({"command": "printenv", "args": ["CREDENTIAL"], "env": {"CREDENTIAL": credential.to_string()}});
    case.register(&REMOTE, &running(print), json!({}));
    app.await_deployed(&commit);
    assert!(remote_note(&case).is_some());
}

#[test]
fn a_cluster_limited_to_namespaces_takes_cluster_scoped_objects_only_with_cluster_resources() {
    let case = case_with_remote("narrow", &[]);
    REMOTE.kube().create("", &namespace("narrow-too"));
    let audit = REMOTE.audit();
    let access = certificate_access("narrow");
    case.register(&REMOTE, &access, json!({"namespaces": "narrow, narrow-too"}));
    let elsewhere = |namespace: &str| note("motto", "one").with(json!({"metadata": {"namespace": namespace}}));
    case.repo.write_objects("outside/note.yaml", &[elsewhere("default")]);
    case.repo.write_objects("global/role.yaml", &[object("rbac.authorization.k8s.io/v1", "ClusterRole", "narrow")]);
    let commit = case.commit(&[note("motto", "one"), elsewhere("narrow-too")]);

    case.app(on_remote()).await_deployed(&commit);
    let (outside, global) = (case.other_app("outside", on_remote()), case.other_app("global", on_remote()));
    assert!(outside.await_condition("ComparisonError").contains("default"));
    assert!(global.await_condition("ComparisonError").contains("ClusterRole"));
    for request in audit.requests().iter().filter(|request| request.user == "narrow" && !request.resource.is_empty()) {
        let is_read_beyond = ["list", "watch"].contains(&&*request.verb) && !request.namespace.starts_with("narrow");
        assert!(!is_read_beyond, "{request:?}");
    }

    case.register(&REMOTE, &access, json!({"namespaces": "narrow, narrow-too", "clusterResources": "true"}));
    global.await_deployed(&commit);
    assert_eq!(REMOTE.kube().get("ConfigMap", "default", "motto"), None);
}

#[test]
fn a_project_may_be_held_to_the_clusters_that_are_scoped_to_it() {
    let case = case_with_remote("scoped", &[]);
    case.create_project(json!({"permitOnlyProjectScopedClusters": true}));
    case.register(&REMOTE, &admin_access(), json!({"project": "another"}));
    case.repo.write_objects("local/note.yaml", &[note("local", "one")]);
    let commit = case.commit(&[note("motto", "one")]);
    let app = case.app(on_remote_in_project(&case));
    let local = case.other_app("local", automated().with(json!({"project": case.name})));
    app.await_condition("InvalidSpecError");
    local.await_condition("InvalidSpecError");
    assert_eq!(remote_note(&case), None);

    case.register(&REMOTE, &admin_access(), json!({"project": case.name}));
    app.await_deployed(&commit);
    assert_eq!(case.find("ConfigMap", "local"), None);
}

#[test]
fn a_cluster_scoped_to_a_project_is_one_of_its_destinations() {
    let case = case_with_remote("scoped-implied", &[]);
    case.create_project(json!({"destinations": []}));
    case.register(&REMOTE, &admin_access(), json!({"project": case.name}));
    let commit = case.commit(&[note("motto", "one")]);
    case.app(on_remote_in_project(&case)).await_deployed(&commit);
}

#[test]
fn a_cluster_secret_in_a_tenants_namespace_serves_that_namespace_alone() {
    let variables =
        [("WINDLASS_APPLICATION_NAMESPACES", "crew-*"), ("WINDLASS_CLUSTER_SECRET_NAMESPACES", "crew-trusted-*")];
    let case = case_with_remote("tenant-secret", &variables);
    case.create_project(json!({"sourceNamespaces": ["crew-*"]}));
    let commit = case.commit(&[note("motto", "one")]);
    let secret = cluster_secret("remote", &REMOTE.url(), &admin_access());
    for name in ["crew-trusted-owner", "crew-trusted-neighbour", "crew-plain"] {
        case.kube.create("", &namespace(name));
    }
    case.kube.create("crew-trusted-owner", &secret);
    case.kube.create("crew-plain", &secret);
    let create_in = |namespace: &str, name: &str, spec: Value| {
        case.create_app(json!({"metadata": {"namespace": namespace, "name": name}, "spec": spec}))
    };

    let owner = create_in("crew-trusted-owner", "by-name", on_remote_in_project(&case));
    owner.await_deployed(&commit);
    assert!(remote_note(&case).is_some());

    case.repo.write_objects("app/objects.yaml", &[note("motto", "two")]);
    propose(&case);
    let mut plan = std::process::Command::new(crate::harness::binary());
    plan.args(["plan", "--repo", case.repo.url(), "--revision", BRANCH, "--namespace", &case.control_namespace]);
    let planned =
        plan.arg("--kubeconfig").arg(crate::harness::HOME.admin_kubeconfig()).envs(variables).output().unwrap();
    let text = String::from_utf8_lossy(&planned.stdout);
    assert!(planned.status.code() == Some(1) && text.contains("motto"), "{planned:?}");

    let by_server = automated().with(json!({"project": case.name, "destination": {"server": REMOTE.url()}}));
    for namespace in ["crew-trusted-neighbour", "crew-plain", &case.control_namespace] {
        for (name, spec) in [("by-name", on_remote_in_project(&case)), ("by-server", by_server.clone())] {
            let app = create_in(namespace, name, spec);
            app.await_condition("InvalidSpecError");
            assert!(items(&app.get()["status"]["resources"]).is_empty());
        }
    }
}

#[test]
fn removing_a_clusters_secret_deletes_nothing_from_the_cluster() {
    let case = case_with_remote("unregistered", &[]);
    case.register(&REMOTE, &admin_access(), json!({}));
    let commit = case.commit(&[note("motto", "one")]);
    let app = case.app(on_remote());
    app.await_deployed(&commit);
    let before = remote_note(&case);

    case.kube.delete("Secret", &case.control_namespace, "remote");
    assert!(app.await_condition("InvalidSpecError").contains("remote"));
    case.register(&REMOTE, &admin_access(), json!({}));
    app.await_deployed(&commit);
    assert_eq!(remote_note(&case), before);
}

#[test]
fn a_sync_does_not_fail_because_its_clusters_secret_is_a_moment_behind() {
    let case = case_with_remote("secret-behind", &[]);
    case.commit(&[note("motto", "1")]);
    let (access, app) = (admin_access(), case.app(to_cluster("remote")));
    app.await_condition("InvalidSpecError");
    app.start_sync(json!({}));
    case.register(&REMOTE, &access, json!({}));
    assert_eq!(app.await_operation()["phase"], "Succeeded");
    assert!(remote_note(&case).is_some());
}
