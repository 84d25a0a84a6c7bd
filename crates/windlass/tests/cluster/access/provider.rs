//! An identity provider on loopback, which also stands in for Dex.

use std::collections::HashMap;
use std::sync::OnceLock;

use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use windlass_testbed::{HttpRequest, JsonReply, WebServer};

use super::*;

/// It takes this in place of the client's secret.
pub const ASSERTION: &str = "the-pods-token";

pub struct Setup {
    pub client: &'static str,
    pub cli_client: &'static str,
    pub path: &'static str,
    pub lifetime_seconds: i64,
    /// The origin of its issuer and the client's secret, where a test knows them only later.
    pub learned: Arc<OnceLock<(String, String)>>,
}

impl Default for Setup {
    fn default() -> Self {
        Self { client: "web", cli_client: "cli", path: "", lifetime_seconds: 86_400, learned: Arc::default() }
    }
}

pub fn form(text: &[u8]) -> HashMap<String, String> {
    url::form_urlencoded::parse(text).into_owned().collect()
}

impl Setup {
    /// Okta refuses two kinds of credential: <https://developer.okta.com/docs/api/openapi/okta-oauth/guides/client-auth/>
    fn client_of(&self, request: &HttpRequest, secret: &str) -> Option<&str> {
        let grant = form(&request.body);
        let field = |name: &str| grant.get(name).map_or("", String::as_str);
        let is_asserted =
            field("client_assertion") == ASSERTION && field("client_assertion_type").ends_with(":jwt-bearer");
        match request.headers.get("authorization").and_then(|shown| shown.strip_prefix("Basic ")) {
            Some(login) => {
                let is_right = STANDARD.decode(login).unwrap() == format!("{}:{secret}", self.client).as_bytes();
                (is_right && field("client_id").is_empty()).then_some(self.client)
            }
            None if is_asserted => (field("client_id") == self.client).then_some(self.client),
            None => (field("client_id") == self.cli_client).then_some(self.cli_client),
        }
    }
}

/// Signs on `dana` without asking. Its code is the query of the authorization request, and a refresh token works once.
pub fn start(setup: Setup) -> WebServer {
    let random = SystemRandom::new();
    let key =
        EcdsaKeyPair::from_pkcs8(&ES256, EcdsaKeyPair::generate_pkcs8(&ES256, &random).unwrap().as_ref(), &random);
    let (key, mut issued) = (key.unwrap(), 0);
    let answer = move |request: &HttpRequest| {
        let usual = (format!("http://{}", request.headers["host"]), "client-secret".to_owned());
        let (origin, secret) = setup.learned.get().unwrap_or(&usual);
        let issuer = format!("{origin}{}", setup.path);
        let body = match request.path.strip_prefix(setup.path).unwrap_or_default() {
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
            "/userinfo" if request.headers["authorization"] == "Bearer access" => {
                json!({"sub": "1", "groups": ["from-user-info"]})
            }
            "/token" => {
                let grant = form(&request.body);
                let asked = grant.get("code").map(|code| form(code.as_bytes())).unwrap_or_default();
                let is_granted = match grant.get("refresh_token") {
                    Some(token) => *token == format!("refresh-{issued}"),
                    None => {
                        URL_SAFE_NO_PAD.encode(digest(&SHA256, grant["code_verifier"].as_bytes()))
                            == asked["code_challenge"]
                    }
                };
                let Some(client) = setup.client_of(request, secret).filter(|_| is_granted) else {
                    return JsonReply::new(400, json!({"error": "invalid_grant"}));
                };
                issued += 1;
                // So many that the token needs several cookies.
                let groups: Vec<String> = (0..400).map(|number| format!("group-{number}")).collect();
                let mut claims = json!({
                    "iss": issuer, "aud": client, "nonce": asked.get("nonce"), "jti": issued.to_string(),
                    "exp": jiff::Timestamp::now().as_second() + setup.lifetime_seconds,
                    "sub": "1", "email": "dana@example.com", "groups": groups,
                });
                if asked.get("scope").is_some_and(|scopes| scopes.contains("federated:id")) {
                    claims["federated_claims"] = json!({"connector_id": "gh", "user_id": "upstream-1"});
                }
                if grant.contains_key("refresh_token") {
                    // Dated ahead, so that it is not due again however long the test takes.
                    claims["iat"] = claims["exp"].clone();
                }
                let signed =
                    [json!({"alg": "ES256"}), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
                let signature = URL_SAFE_NO_PAD.encode(key.sign(&random, signed.as_bytes()).unwrap());
                json!({
                    "access_token": "access", "token_type": "Bearer", "refresh_token": format!("refresh-{issued}"),
                    "id_token": format!("{signed}.{signature}"),
                })
            }
            _ => return JsonReply::new(500, json!({"error": "server_error"})),
        };
        JsonReply::new(200, body).header("Content-Type", "application/json")
    };
    WebServer::start(answer).unwrap()
}
