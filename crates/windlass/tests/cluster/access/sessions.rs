//! Local accounts, their tokens, and how both end.

use super::*;

#[test]
fn argocd_logs_in_manages_an_account_and_logs_out_for_good() {
    let api = Api::start("access-argocd", json!({"accounts.dana": "login, apiKey"}));
    let (password, address) = (api.password(), api.address.as_str());
    let log_in = |name, password, protocol: &[&str]| {
        api.argocd(&[&["login", address, "--insecure", "--username", name, "--password", password], protocol].concat())
    };
    for protocol in [&["--grpc-web"][..], &[]] {
        assert!(log_in("admin", "wrong", protocol).unwrap_err().contains("Invalid username or password"));
        log_in("admin", &password, protocol).unwrap();
        assert!(api.argocd(&["account", "get-user-info"]).unwrap().contains("Username: admin"));
    }
    let update = ["account", "update-password", "--account=dana", "--current-password", &password, "--new-password"];
    assert!(api.argocd(&[&update[..], &["short"]].concat()).unwrap_err().contains("does not match"));
    api.argocd(&[&update[..], &["long-enough"]].concat()).unwrap();

    log_in("dana", "long-enough", &[]).unwrap();
    api.set_rbac(json!({"policy.csv": "p, dana, applications, sync, default/*, allow"}));
    let can = |action| api.argocd(&["account", "can-i", action, "applications", "default/web"]).unwrap();
    wait::until("the policy", || can("sync").trim() == "yes");
    assert_eq!(can("delete").trim(), "no");
    let token = api.argocd(&["account", "generate-token", "--account=dana"]).unwrap();
    assert!(api.argocd(&["account", "generate-token", "--account=admin"]).unwrap_err().contains("PermissionDenied"));

    let config = std::fs::read_to_string(api.home.join("config")).unwrap();
    let session = config.split("auth-token: ").nth(1).unwrap().lines().next().unwrap();
    assert_eq!(api.get("account", session).status, 200);
    api.argocd(&["logout", address, "--insecure"]).unwrap();
    api.case.start_windlass();
    assert_eq!((api.get("account", session).status, api.get("account", token.trim()).status), (401, 200));

    let log = api.case.log();
    let is_record = |line: &str| line.contains("account.UpdatePassword") && line.contains(r#""user":"admin""#);
    assert!(log.lines().any(|line| is_record(line) && line.contains(r#""object":"dana""#)), "{log}");
    assert!([&password, "long-enough", session, token.trim()].iter().all(|secret| !log.contains(secret)));
}

#[test]
fn a_stream_ends_with_its_token_and_guessing_locks_an_account() {
    let api = Api::start("access-ends", json!({"accounts.ci": "apiKey"}));
    api.case.commit(&[objects::note("a", "1")]);
    api.case.app(json!({})).await_sync("OutOfSync");
    api.set_rbac(json!({"policy.default": "role:readonly"}));
    let admin = api.admin();
    let token = api.call("POST", "account/ci/token", &admin, json!({"id": "one"})).token();
    assert_eq!(api.call("POST", "account/ci/token", &admin, json!({"expiresIn": -1})).status, 400);
    assert_eq!(api.call("DELETE", "account/ci/token/one?issuedAt=1000", &admin, Value::Null).status, 404);
    wait::until("the policy", || api.can(&token, "projects/get/default"));
    let mut events = api.get("stream/applications", &token).lines();
    assert_eq!(events.next().unwrap()["result"]["type"], "ADDED");
    assert_eq!(api.call("DELETE", "account/ci/token/one", &admin, Value::Null).status, 200);
    assert_eq!(events.last().unwrap()["error"]["grpc_code"], 16);

    assert_eq!(api.get("applications", "").status, 401);
    api.case.change_settings(json!({"users.anonymous.enabled": "true"}));
    wait::until("anonymous access", || api.get("applications/access-ends", "").status == 200);
    assert_eq!(api.call("POST", "applications/access-ends/sync", "", json!({})).status, 403);

    (0..5).for_each(|_| assert_eq!(api.log_in("admin", "a guess").status, 401));
    let (locked, unknown) = (api.log_in("admin", &api.password()), api.log_in("nobody", "a guess"));
    assert_eq!((locked.status, locked.json()), (401, unknown.json()));
    let change = json!({"currentPassword": api.password(), "newPassword": "long-enough"});
    assert!(text(&api.call("PUT", "account/password", &admin, change).json()["message"]).contains("is locked"));
    assert!(api.can(&admin, "projects/delete/default"));
}

#[test]
fn the_cookie_acts_only_for_the_servers_own_pages() {
    let api = Api::start("access-cookie", json!({"accounts.admin": "apiKey"}));
    let session = api.log_in("admin", &api.password());
    assert!(session.header("set-cookie").ends_with("; Path=/; HttpOnly; SameSite=Lax; Secure"));
    let (cookie, own) = (session.cookies(), format!("https://{}", api.address));
    let as_json = ("content-type", "application/json");
    for (headers, status) in [
        (vec![as_json], 200),
        (vec![as_json, ("origin", &own)], 200),
        (vec![as_json, ("origin", "https://other.example")], 403),
        (vec![as_json, ("sec-fetch-site", "same-site")], 403),
        (vec![("content-type", "text/plain")], 403),
    ] {
        let all = [&headers[..], &[("cookie", &cookie)]].concat();
        assert_eq!(api.send("POST", "/api/v1/account/admin/token", &all, "{}").status, status, "{headers:?}");
    }
    assert_eq!(
        api.send("GET", "/auth/logout", &[("cookie", &cookie), ("sec-fetch-site", "cross-site")], "").status,
        403
    );
    assert_eq!(api.send("GET", "/api/v1/account", &[("cookie", &cookie)], "").status, 200);
}
