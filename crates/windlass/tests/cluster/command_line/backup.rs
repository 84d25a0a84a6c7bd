//! `windlass admin export` and `windlass admin import`.

use std::os::unix::fs::PermissionsExt;

use super::{Mode, User, setting};
use crate::harness::objects::{namespace, note, secret};
use crate::harness::{With, json};

#[test]
fn a_backup_restores_elsewhere_and_pruning_leaves_what_was_deployed() {
    let (case, user) = setting("cli-backup", Mode::Kubeconfig);
    let control = &case.control_namespace;
    let labels = json!({"metadata": {"labels": {"argocd.argoproj.io/secret-type": "repo-creds"}}});
    case.kube.create(control, &secret("creds", json!({"url": "http://127.0.0.1:1/"})).with(labels));
    case.kube.create(control, &secret("unrelated", json!({"k": "v"})));
    case.commit(&[note("a", "1")]);
    user.run("admin export --out before.yaml").ok();
    assert_eq!(user.home.join("before.yaml").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let app = case.create_app(json!({"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}}));
    app.sync(json!({}));
    let backup = user.run("admin export").ok();
    assert!(!backup.contains("unrelated") && !backup.contains("resourceVersion"), "{backup}");

    let elsewhere = format!("{}-restored", case.name);
    case.kube.create("", &namespace(&elsewhere));
    let other = User::with_kubeconfig(&elsewhere);
    other.feed("admin import -", &format!("{backup}kind: Pod\n")).shows(2, &["standard input, line", "kinds"]);
    other.feed("admin import - --dry-run", &backup).shows(0, &["Created Secret", "(dry run)"]);
    assert!(case.kube.get("Secret", &elsewhere, "creds").is_none());
    other.feed("admin import -", &backup.replace('\n', "\r\n")).shows(0, &["Created argoproj.io/Application "]);
    let restored = case.kube.get("Application", &elsewhere, &case.name).unwrap();
    assert_eq!(
        (&restored["spec"], &restored["status"]["history"]),
        (&app.get()["spec"], &app.get()["status"]["history"])
    );
    assert_eq!(other.feed("admin import -", &backup).ok(), "");

    case.change_settings(json!({"url": "https://changed.example"}));
    user.run("admin import before.yaml").shows(0, &["Updated ConfigMap", "Kept argoproj.io/Application"]);
    assert!(case.kube.get("ConfigMap", control, "argocd-cm").unwrap()["data"]["url"].is_null());
    user.run("admin import before.yaml --prune").shows(2, &["--yes"]);
    user.run("admin import before.yaml --prune --yes").shows(0, &["Pruned argoproj.io/Application"]);
    assert!(app.get().is_null() && case.find("ConfigMap", "a").is_some());
}
