//! Settings that cannot be read, or have been deleted, never open anything.

use super::*;
use crate::harness::objects::note;
use crate::harness::{With, items};

fn await_log(api: &Api, wanted: &str) {
    wait::until(&format!("the log to say {wanted:?}"), || api.case.log().contains(wanted));
}

fn await_record(case: &Case, name: &str) {
    wait::until(&format!("{name} to be recorded"), || {
        let record = case.kube.get("ConfigMap", &case.control_namespace, "windlass-seen-settings");
        record.is_some_and(|record| record["data"][name].is_string())
    });
}

/// Deletes a settings object, and returns what restores it.
fn remove(case: &Case, kind: &str, name: &str) -> Value {
    await_record(case, name);
    let stored = case.kube.get(kind, &case.control_namespace, name).unwrap();
    case.kube.delete(kind, &case.control_namespace, name);
    objects::object("v1", kind, name).with(json!({"data": stored["data"]}))
}

#[test]
fn a_broken_or_deleted_policy_leaves_the_last_good_one_and_after_a_restart_only_admin() {
    let api = Api::start("access-policy", json!({"accounts.ann": "apiKey", "users.anonymous.enabled": "true"}));
    let (case, admin) = (&api.case, api.admin());
    let role =
        json!({"name": "ci", "policies": ["p, proj:access-policy:ci, applications, sync, access-policy/*, allow"]});
    case.create_project(json!({"roles": [role]}));
    let ann = api.call("POST", "account/ann/token", &admin, json!({})).token();
    let ci = api.call("POST", "projects/access-policy/roles/ci/token", &admin, json!({})).token();
    let denial = "p, role:readonly, projects, get, hidden, deny";
    let good = json!({"policy.default": "role:readonly", "policy.csv": denial});
    let is_good = || api.can(&ann, "projects/get/open") && !api.can(&ann, "projects/get/hidden");
    let assert_only_admin = || {
        assert!(api.can(&admin, "projects/delete/open"));
        assert!(!api.can(&ann, "projects/get/open") && !api.can("", "projects/get/open"));
        assert!(!api.can(&ci, "applications/sync/access-policy/web"));
        let refusal = api.call("POST", "account/ann/token", &ann, json!({}));
        assert!(refusal.status == 403 && text(&refusal.json()["message"]).contains("only the local admin"));
    };
    api.set_rbac(good.clone());
    wait::until("the policy", is_good);

    api.set_rbac(json!({"policy.default": "role:admin", "policy.csv": denial.replace("deny", "denny")}));
    await_log(&api, "line 1 of policy.csv");
    assert!(is_good() && !api.can(&ann, "projects/delete/open"));
    case.start_windlass();
    assert_only_admin();

    api.set_rbac(good.clone());
    wait::until("the policy again", || is_good() && api.can(&ci, "applications/sync/access-policy/web"));
    remove(case, "ConfigMap", "argocd-rbac-cm");
    await_log(&api, "argocd-rbac-cm has been deleted");
    assert!(is_good());
    case.start_windlass();
    assert_only_admin();
    api.set_rbac(good);
    wait::until("the restored policy", is_good);
}

#[test]
fn a_deleted_argocd_cm_stops_every_sync_until_it_is_back_even_across_a_restart() {
    let api =
        Api::start("access-no-cm", json!({"application.sync.impersonation.enabled": "true", "admin.enabled": "true"}));
    let (case, password) = (&api.case, api.password());
    case.commit(&[note("a", "1")]);
    let app = case.app(json!({}));
    app.await_sync("OutOfSync");
    case.change_settings(json!({"admin.enabled": "false"}));
    wait::until("admin to be disabled", || api.log_in("admin", &password).status == 401);

    let saved = remove(case, "ConfigMap", "argocd-cm");
    assert!(app.await_condition("ComparisonError").contains("the ConfigMap argocd-cm has been deleted"));
    await_log(&api, "until then its last content counts");
    assert_eq!(api.log_in("admin", &password).status, 401);
    assert!(app.failing_sync(json!({})).contains("has been deleted"));

    case.windlass().kill();
    app.start_sync(json!({}));
    let (kube, namespace, log) = (case.kube, &case.control_namespace, case.windlass().log_path());
    // The start returns only once the ConfigMap is back.
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait::until("the start to wait", || {
                std::fs::read_to_string(&log).unwrap().contains("nothing starts until then")
            });
            kube.create(namespace, &saved);
        });
        case.start_windlass();
    });
    assert!(text(&app.await_operation()["message"]).contains("impersonation is on"));
    assert!(case.find("ConfigMap", "a").is_none());
    app.until("the error to end", |app| {
        items(&app["status"]["conditions"]).iter().all(|one| one["type"] != "ComparisonError")
    });
}

#[test]
fn deleted_secrets_and_parameters_keep_their_limits_and_stop_the_next_start() {
    let api = Api::start("access-no-secret", json!({}));
    let (case, namespace) = (&api.case, &api.case.control_namespace);
    case.kube.create(namespace, &objects::config_map("argocd-cmd-params-cm", json!({})));
    case.kube.patch("Secret", namespace, "argocd-secret", &json!({"stringData": {"webhook.gitlab.secret": "hush"}}));
    let unsigned = || api.send("POST", "/api/webhook", &[("x-gitlab-event", "Push Hook")], "{}").status;
    let (ended, admin) = (api.admin(), api.admin());
    assert_eq!(api.call("DELETE", "session", &ended, Value::Null).status, 200);
    let refused = unsigned();
    assert!(refused >= 400);

    let revoked = remove(case, "Secret", "windlass-revoked-tokens");
    await_log(&api, "windlass-revoked-tokens has been deleted");
    assert_eq!((api.get("account", &ended).status, api.get("account", &admin).status), (401, 200));
    // A list with this session alone would revive the other.
    assert_eq!(api.call("DELETE", "session", &admin, Value::Null).status, 400);
    let server = remove(case, "Secret", "argocd-secret");
    await_log(&api, "argocd-secret has been deleted");
    assert_eq!((api.get("account", &admin).status, unsigned()), (401, refused));

    let parameters = remove(case, "ConfigMap", "argocd-cmd-params-cm");
    for saved in [parameters, server, revoked] {
        let name = text(&saved["metadata"]["name"]);
        assert!(!case.windlass().run_to_exit().unwrap().success());
        assert!(case.log().lines().last().unwrap().contains(&format!("{name} has been deleted")), "{}", case.log());
        case.kube.create(namespace, &saved);
    }
    case.start_windlass();
    assert_eq!((api.get("account", &ended).status, api.get("account", &admin).status), (401, 200));
}

#[test]
fn anonymous_access_takes_no_spelling_but_argo_cds_and_shows_no_settings() {
    let api = Api::start("access-anonymous", json!({"users.anonymous.enabled": "True"}));
    await_log(&api, "must be exactly true or false");
    assert_eq!(api.get("applications", "").status, 401);
    api.case.change_settings(json!({"users.anonymous.enabled": "true"}));
    wait::until("anonymous access", || api.get("applications", "").status == 200);
    let shows_rules = |token: &str| api.get("settings", token).json()["resourceOverrides"].is_object();
    assert!(!shows_rules("") && shows_rules(&api.admin()));
}
