//! Single sign-on, against an identity provider on loopback.

use std::collections::HashMap;

use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use url::Url;
use windlass_testbed::{HttpRequest, JsonReply, Process, WebServer, free_port};

use super::*;

fn form(text: &[u8]) -> HashMap<String, String> {
    url::form_urlencoded::parse(text).into_owned().collect()
}

/// Signs on `dana` without asking. Its code is the query of the authorization request, so it needs no memory.
fn provider() -> WebServer {
    let random = SystemRandom::new();
    let key =
        EcdsaKeyPair::from_pkcs8(&ES256, EcdsaKeyPair::generate_pkcs8(&ES256, &random).unwrap().as_ref(), &random);
    let key = key.unwrap();
    let answer = move |request: &HttpRequest| {
        let issuer = format!("http://{}", request.headers["host"]);
        let body = match request.path.as_str() {
            "/.well-known/openid-configuration" => json!({
                "issuer": issuer,
                "jwks_uri": format!("{issuer}/keys"),
                "authorization_endpoint": format!("{issuer}/authorize"),
                "token_endpoint": format!("{issuer}/token"),
                "response_types_supported": ["code"],
            }),
            "/keys" => {
                let (x, y) = key.public_key().as_ref()[1..].split_at(32);
                json!({"keys": [{"kty": "EC", "crv": "P-256", "x": URL_SAFE_NO_PAD.encode(x), "y": URL_SAFE_NO_PAD.encode(y)}]})
            }
            _ => {
                let grant = form(&request.body);
                let asked = form(grant["code"].as_bytes());
                let proof = URL_SAFE_NO_PAD.encode(digest(&SHA256, grant["code_verifier"].as_bytes()));
                let login = format!("Basic {}", STANDARD.encode("web:client-secret"));
                // Okta refuses two kinds of credential: https://developer.okta.com/docs/api/openapi/okta-oauth/guides/client-auth/
                let is_client = match request.headers.get("authorization") {
                    Some(shown) => *shown == login && !grant.contains_key("client_id"),
                    None => asked["client_id"] == "cli" && grant["client_id"] == "cli",
                };
                if proof != asked["code_challenge"] || !is_client {
                    return JsonReply::new(400, json!({"error": "invalid_grant"}));
                }
                // So many that the token needs several cookies.
                let groups: Vec<String> = (0..400).map(|number| format!("group-{number}")).collect();
                let claims = json!({
                    "iss": issuer, "aud": asked["client_id"], "nonce": asked.get("nonce"), "exp": u32::MAX,
                    "sub": "1", "email": "dana@example.com", "groups": groups,
                });
                let signed =
                    [json!({"alg": "ES256"}), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
                let signature = URL_SAFE_NO_PAD.encode(key.sign(&random, signed.as_bytes()).unwrap());
                json!({"access_token": "unused", "token_type": "Bearer", "id_token": format!("{signed}.{signature}")})
            }
        };
        JsonReply::new(200, body).header("Content-Type", "application/json")
    };
    WebServer::start(answer).unwrap()
}

/// Where the provider would send a browser that came with this request.
fn way_back(authorization: &str) -> Url {
    let query = authorization.split_once('?').unwrap().1;
    let asked = form(query.as_bytes());
    Url::parse_with_params(&asked["redirect_uri"], [("code", query), ("state", &asked["state"])]).unwrap()
}

#[test]
fn a_browser_and_argocd_sign_on_and_get_the_roles_of_their_groups() {
    let (api, provider) = (Api::start("access-sign-on", json!({})), provider());
    let (issuer, own) = (provider.url(), format!("https://{}", api.address));
    let secret = json!({"stringData": {"oidc.secret": "client-secret"}});
    api.case.kube.patch("Secret", &api.case.control_namespace, "argocd-secret", &secret);
    api.set_rbac(json!({"policy.csv": "g, group-399, role:readonly"}));
    let oidc = format!("issuer: {issuer}\nclientID: web\ncliClientID: cli\nclientSecret: $oidc.secret\n");
    api.case.change_settings(json!({"url": own, "oidc.config": oidc}));
    let begin = |target: &str| api.send("GET", &format!("/auth/login?return_url={target}"), &[], "");
    let begun = wait::until_some("single sign-on", || Some(begin("/applications")).filter(|reply| reply.status == 303));
    assert_eq!(begin("//other.example").status, 400);
    assert!(!api.get("settings", "").json().to_string().contains("client-secret"));

    let back = way_back(begun.header("location"));
    let finish = |cookies: &str| api.send("GET", &back[url::Position::BeforePath..], &[("cookie", cookies)], "");
    assert_eq!(finish(&begin("/").cookies()).status, 400, "another browser finished the login");
    let forged = back[url::Position::BeforePath..].replace("code_challenge%3D", "code_challenge%3Dother");
    assert_eq!(api.send("GET", &forged, &[("cookie", &begun.cookies())], "").status, 401);
    assert!(api.case.log().contains("answered invalid_grant"));
    let finished = finish(&begun.cookies());
    assert_eq!(finished.header("location"), format!("{own}/applications"));
    let cookies = finished.cookies();
    assert!(cookies.contains("argocd.token-1="));
    let get = |path: &str| api.send("GET", path, &[("cookie", &cookies)], "");
    assert_eq!(get("/api/v1/session/userinfo").json()["username"], "dana@example.com");
    assert_eq!(get("/api/v1/account/can-i/projects/get/default").json()["value"], "yes");
    assert_eq!(get("/api/v1/account/can-i/projects/delete/default").json()["value"], "no");
    assert_eq!((get("/auth/logout").status, get("/api/v1/account").status), (303, 401));

    let port = format!("--sso-port={}", free_port().unwrap());
    let mut login =
        api.argocd_command(&["login", &api.address, "--insecure", "--sso", "--sso-launch-browser=false", &port]);
    let (mut process, output) = Process::spawn_piped(&mut login, &api.home).unwrap();
    let mut lines = BufReader::new(output).lines().map(Result::unwrap);
    let back = way_back(lines.find(|line| line.contains("/authorize?")).unwrap().trim());
    wait::until("argocd to listen", || api.agent.get(back.as_str()).call().is_ok());
    assert!(process.await_exit().unwrap().success());
    assert_eq!(api.argocd(&["account", "can-i", "get", "projects", "default"]).unwrap().trim(), "yes");
}
