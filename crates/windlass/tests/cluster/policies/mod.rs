//! How ChangePolicies come into force, their admission webhook, and `windlass plan`.

mod admission;
mod loading;
pub mod plan;
mod quota;
mod workflow;

use base64::Engine;
use reqwest::Method;

use crate::harness::objects::object;
use crate::harness::{Case, Value, With, json, text, wait};

/// A policy called `rules`, for every Application. Each rule is a stage, a condition and an action, and is named after the last.
fn policy(rules: &[[&str; 3]]) -> Value {
    let rule = |[stage, when, action]: &[&str; 3]| json!({"name": action.to_lowercase(), "stage": stage, "when": when, "action": action, "message": "ask\nfirst"});
    object("windlass.dev/v1alpha1", "ChangePolicy", "rules")
        .with(json!({"spec": {"rules": rules.iter().map(rule).collect::<Value>()}}))
}

/// Returns the Ready condition, once these rules are in force.
fn enforce(case: &Case, rules: &[[&str; 3]]) -> Value {
    let generation = case.kube.apply("test", &case.control_namespace, &policy(rules))["metadata"]["generation"].clone();
    wait::until_some("the policy to be in force", || {
        let status = case.kube.get("ChangePolicy", &case.control_namespace, "rules")?["status"].clone();
        (status["observedGeneration"] == generation).then(|| status["conditions"][0].clone())
    })
}

/// The status and the body of the answer of the test's own Windlass.
fn post(case: &Case, path: &str, token: &str, body: &Value) -> (u16, Value) {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, which loopback does not need")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::Client::builder().no_proxy().danger_accept_invalid_certs(true).build().unwrap();
    let request = client.request(Method::POST, format!("https://{}{path}", case.windlass().api_address())).json(body);
    let request = if token.is_empty() { request } else { request.bearer_auth(token) };
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let response = request.send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap())
    })
}

fn admin_token(case: &Case) -> String {
    let secret = case.kube.get("Secret", &case.control_namespace, "argocd-initial-admin-secret").unwrap();
    let password = base64::engine::general_purpose::STANDARD.decode(text(&secret["data"]["password"])).unwrap();
    let login = json!({"username": "admin", "password": String::from_utf8(password).unwrap()});
    text(&post(case, "/api/v1/session", "", &login).1["token"]).to_owned()
}
