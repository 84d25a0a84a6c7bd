//! `windlass admin export` and `windlass admin import`.

use std::os::unix::fs::PermissionsExt;

use super::{Mode, User, setting};
use crate::access::Api;
use crate::harness::objects::{namespace, note, secret};
use crate::harness::{Value, With, json, wait};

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

#[test]
fn a_restore_revives_no_session_and_brings_the_secrets_that_settings_refer_to() {
    let oidc = "issuer: https://127.0.0.1:1\nclientID: web\nclientSecret: $sso:secret";
    let api = Api::start("cli-sessions", json!({"oidc.config": oidc}));
    let (case, control) = (&api.case, &api.case.control_namespace);
    let labels = json!({"metadata": {"labels": {"app.kubernetes.io/part-of": "argocd"}}});
    case.kube.create(control, &secret("sso", json!({"secret": "hush"})).with(labels));
    let (user, [before, after, open]) = (User::with_kubeconfig(control), [(); 3].map(|()| api.admin()));
    let log_out = |token| assert_eq!(api.call("DELETE", "session", token, Value::Null).status, 200);
    let statuses = || [&before, &after, &open].map(|token| api.get("account", token).status);
    let without_revocations = user.run("admin export").ok();
    log_out(&before);
    let backup = user.run("admin export").ok();
    assert!(!backup.contains("argocd-initial-admin-secret"));
    log_out(&after);
    for saved in [&without_revocations, &backup] {
        user.feed("admin import - --prune --yes", saved).ok();
        case.start_windlass();
        assert_eq!(statuses(), [401, 401, 200]);
    }

    case.windlass().kill();
    for name in ["sso", "argocd-secret", "windlass-revoked-tokens"] {
        case.kube.delete("Secret", control, name);
    }
    user.run("admin export").shows(2, &["argocd-secret has been deleted"]);
    user.feed("admin import -", &backup).ok();
    case.start_windlass();
    wait::until("the restored key", || statuses()[2] == 200);
    assert_eq!(statuses()[0], 401);
    assert_eq!(case.kube.get("Secret", control, "sso").unwrap()["data"]["secret"], "aHVzaA==");
}
