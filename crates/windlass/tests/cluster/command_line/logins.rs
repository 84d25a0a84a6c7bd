//! `windlass login` and `windlass logout`.

use std::os::unix::fs::PermissionsExt;

use super::{User, installation};
use crate::harness::{Value, text};

#[test]
fn a_login_is_private_serves_pipelines_and_ends_at_logout() {
    let (case, address) = installation("cli-login");
    let password = User::with_kubeconfig(&case.control_namespace).run("admin initial-password").ok();
    let (user, login) = (User::new(), format!("login {address} --insecure --password-stdin"));
    let file = user.home.join(".config/windlass/logins.json");
    user.feed(&format!("login {address} --password-stdin"), &password).shows(2, &["not trusted", "--ca-file"]);
    user.run(&format!("login {address} --insecure")).shows(2, &["--password-stdin"]);
    user.run(&format!("login {address} --insecure --sso")).shows(2, &["offers no single sign-on"]);
    user.run(&format!("login {address} --plaintext")).shows(2, &["wants TLS"]);
    user.feed(&login, "wrong").shows(2, &[]);
    assert!(!file.exists());

    user.feed(&login, &format!("\u{feff}{}\r\n", password.trim())).shows(0, &["as admin"]);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    user.run("app list").ok();
    user.run("app delete shop -n team --yes").shows(2, &["NAMESPACE/NAME"]);
    let stored: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let token = text(&stored["servers"][format!("https://{address}")]["token"]);

    let pipeline = User::new().with("WINDLASS_SERVER", &address).with("WINDLASS_INSECURE", "true");
    pipeline.run("app list").shows(2, &["not logged in"]);
    let pipeline = pipeline.with("WINDLASS_TOKEN", token);
    pipeline.run("app list").ok();
    User::new().with("WINDLASS_TOKEN", token).run("app list").shows(2, &["WINDLASS_SERVER"]);

    let borrower = User::new();
    borrower.feed(&format!("login {address} --insecure --token-stdin"), "a.b.c").shows(2, &[]);
    borrower.feed(&format!("login {address} --insecure --token-stdin"), token).shows(0, &["as admin"]);
    borrower.run("logout").ok();
    pipeline.run("app list").ok();

    assert_eq!(user.run("logout").shows(0, &["Logged out"]).err, "");
    assert!(!std::fs::read_to_string(&file).unwrap().contains(token));
    pipeline.run("app list").shows(2, &["windlass login"]);
}
