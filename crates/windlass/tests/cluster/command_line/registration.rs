//! `windlass cluster` and `windlass repo`.

use super::{Mode, User, setting};
use crate::harness::objects::{namespace, note};
use crate::harness::remote::to_cluster;
use crate::harness::{Case, REMOTE, Value, json, text};

fn clusters(case: &Case, user: &User, flags: &str) {
    let kubeconfig = REMOTE.admin_kubeconfig();
    let contents = windlass_core::yaml::parse(&std::fs::read_to_string(&kubeconfig).unwrap()).unwrap();
    let add = |context: &str, more: &str| {
        let from = kubeconfig.display();
        user.run(format!("cluster add {context} --from-kubeconfig {from} --name far {flags} {more}").trim_end())
    };
    let context = text(&contents["current-context"]);
    REMOTE.kube().create("", &namespace(&case.name));
    add("typo", "--yes").shows(2, &["no context", context]);
    add(context, "").shows(2, &["--yes"]);
    assert!(REMOTE.kube().get("ServiceAccount", &case.name, "argocd-manager").is_none());
    add(context, "--label tier=prod --yes").shows(0, &["Created ServiceAccount", "Added far"]);
    add(context, "--yes").shows(2, &["--upsert"]);

    case.commit(&[note("a", "1")]);
    case.app(to_cluster("far")).await_sync("OutOfSync");
    user.run(&format!("app sync {} --timeout 60s", case.name)).ok();
    assert!(REMOTE.kube().get("ConfigMap", &case.name, "a").is_some());
    let listed = user.run("cluster list -o json").shows(0, &["\"tier\": \"prod\"", &REMOTE.url()]).out;
    assert!(!listed.contains("eyJ"), "{listed}");
    user.run("cluster rm far --yes").shows(0, &["Removed far"]);
    assert!(!user.run("cluster list").ok().contains("far"));
}

fn repositories(case: &Case, user: &User) {
    let url = case.repo.url();
    user.run(&format!("repo add {url} --username ann")).shows(2, &["--password-stdin"]);
    let refused = user.run(&format!("repo add {}", url.replace("://", "://ann:hunter2@"))).shows(2, &["--username"]);
    assert!(!refused.err.contains("hunter2"));
    user.run(&format!("repo add {url}-absent")).shows(2, &[]);
    user.feed(&format!("repo add {url} --username ann --password-stdin"), "hunter2\n").shows(0, &["Added"]);
    let is_repository = |secret: &Value| secret["metadata"]["labels"]["argocd.argoproj.io/secret-type"] == "repository";
    let stored = || case.kube.list("Secret", &case.control_namespace).into_iter().find(is_repository);
    assert_eq!(stored().unwrap()["data"]["password"], json!("aHVudGVyMg=="));
    assert!(!user.run("repo list -o json").shows(0, &[url, "Successful"]).out.contains("hunter2"));
    user.run(&format!("repo rm {url} --yes")).ok();
    assert!(stored().is_none());
}

#[test]
fn a_cluster_and_a_repository_are_added_and_removed_through_a_server() {
    let (case, user) = setting("cli-add", Mode::Server);
    clusters(&case, &user, &format!("--system-namespace {}", case.name));
    repositories(&case, &user);
}

#[test]
fn some_namespaces_of_a_cluster_and_a_repository_are_added_and_removed_through_a_kubeconfig() {
    let (case, user) = setting("cli-add", Mode::Kubeconfig);
    clusters(&case, &user, &format!("--system-namespace {0} --only-namespaces {0}", case.name));
    assert!(REMOTE.kube().get("RoleBinding", &case.name, "argocd-manager-role-binding").is_some());
    repositories(&case, &user);
}
