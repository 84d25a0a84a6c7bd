//! The OpenID Connect provider of `oidc.config`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio::sync::Mutex;
use url::form_urlencoded;
use windlass_api::StringMap;
use windlass_api::any_case::{self, Decoded};

use super::jwt::{Jwt, PublicKey};
use super::{Refusal, Token};
use crate::config::{Secrets, flag};

const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_REPLY_BYTES: usize = 1 << 20;
const MAX_ERROR_CODE_CHARS: usize = 64;
/// A key that the provider withdraws is believed for no longer than this, while the provider answers.
const KEYS_LIFETIME: Duration = Duration::from_secs(600);
/// Tokens with unknown keys, which anyone can send, cause no more than one fetch in this time.
const FETCH_PAUSE: Duration = Duration::from_secs(5);
const DEFAULT_SCOPES: [&str; 4] = ["openid", "profile", "email", "groups"];

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProviderSettings {
    pub name: String,
    pub issuer: String,
    #[serde(rename = "clientID")]
    pub client_id: String,
    #[serde(rename = "cliClientID")]
    pub cli_client_id: String,
    client_secret: ClientSecret,
    pub requested_scopes: Vec<String>,
    #[serde(rename = "requestedIDTokenClaims")]
    pub requested_claims: Map<String, Value>,
    allowed_audiences: Vec<String>,
    skip_audience_check_when_token_has_no_audience: bool,
    #[serde(rename = "enablePKCEAuthentication")]
    pub announces_pkce: bool,
    #[serde(rename = "logoutURL")]
    pub logout_url: String,
    #[serde(rename = "rootCA")]
    root_ca: String,
    pub domain_hint: String,
    #[serde(skip)]
    is_unverified: bool,
}

#[derive(Default, Deserialize)]
struct ClientSecret(SecretString);

pub struct Provider {
    pub settings: ProviderSettings,
    published: parking_lot::Mutex<Option<Arc<Published>>>,
    /// Held during a fetch, and tells when the last one ended.
    last_fetch: Mutex<Option<Instant>>,
}

pub struct Published {
    pub endpoints: Endpoints,
    keys: Vec<PublicKey>,
    fetched_at: Instant,
}

#[derive(Deserialize)]
pub struct Endpoints {
    issuer: String,
    jwks_uri: String,
    #[serde(default)]
    pub authorization_endpoint: String,
    #[serde(default)]
    token_endpoint: String,
    #[serde(default)]
    token_endpoint_auth_methods_supported: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    #[error("{}", std::iter::successors(Some(.0 as &dyn std::error::Error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": "))]
    Request(#[from] reqwest::Error),
    #[error("the answer of {0} is too long, or not what OpenID Connect prescribes")]
    Malformed(String),
    #[error("it calls itself {0:?}; issuer in oidc.config must be exactly that")]
    Issuer(String),
    #[error("{url} answered {status} {code}")]
    Refused { url: String, status: u16, code: String },
}

impl PartialEq for ClientSecret {
    fn eq(&self, other: &Self) -> bool {
        self.0.expose_secret() == other.0.expose_secret()
    }
}

impl ProviderSettings {
    pub fn scopes(&self) -> String {
        if self.requested_scopes.is_empty() { DEFAULT_SCOPES.join(" ") } else { self.requested_scopes.join(" ") }
    }

    pub(super) fn check(&self, token: &Token) -> Result<(), Refusal> {
        let audiences = token.values(&["aud"]);
        let is_ours = |audience: &String| match self.allowed_audiences.as_slice() {
            [] => !audience.is_empty() && [&self.client_id, &self.cli_client_id].contains(&audience),
            allowed => allowed.contains(audience),
        };
        let is_excused = audiences.is_empty() && self.skip_audience_check_when_token_has_no_audience;
        if token.issuer() != self.issuer {
            return Err(Refusal::Issuer);
        }
        (is_excused || audiences.iter().any(is_ours)).then_some(()).ok_or(Refusal::Audience)
    }
}

impl Provider {
    pub fn read(argocd_cm: &StringMap, secrets: &Secrets, problems: &mut Vec<String>) -> Option<Self> {
        let text = argocd_cm.get("oidc.config").filter(|text| !text.trim().is_empty())?;
        // The parsers' own messages could quote the client secret.
        let decoded = windlass_core::yaml::parse(text).ok().and_then(|mut document| {
            resolve(&mut document, secrets);
            any_case::from_yaml::<ProviderSettings>(&document).ok()
        });
        let is_complete =
            |found: &Decoded<ProviderSettings>| !found.value.issuer.is_empty() && !found.value.client_id.is_empty();
        let Some(Decoded { value: mut settings, unknown, .. }) = decoded.filter(is_complete) else {
            problems.push(
                "single sign-on is off: oidc.config must be YAML with the texts issuer and clientID; quote numbers"
                    .into(),
            );
            return None;
        };
        for (key, value) in
            [("clientID", &*settings.client_id), ("clientSecret", settings.client_secret.0.expose_secret())]
        {
            if value.starts_with('$') {
                problems.push(format!("{key} in oidc.config refers to a Secret or a key that does not exist"));
            }
        }
        problems.extend(unknown.iter().map(|key| format!("{key} in oidc.config is not supported, and has no effect")));
        settings.is_unverified =
            argocd_cm.get("oidc.tls.insecure.skip.verify").and_then(|text| flag(text)) == Some(true);
        Some(Self { settings, published: Default::default(), last_fetch: Mutex::default() })
    }

    pub async fn verify(&self, jwt: &Jwt<'_>) -> Result<(), Refusal> {
        let has_signed = |published: &Published| published.keys.iter().any(|key| key.has_signed(jwt));
        if has_signed(&*self.published().await.ok_or(Refusal::NoKeys)?) {
            return Ok(());
        }
        self.refreshed().await.filter(|published| has_signed(published)).map(drop).ok_or(Refusal::Signature)
    }

    pub async fn published(&self) -> Option<Arc<Published>> {
        let known = self.published.lock().clone();
        match known {
            Some(known) if known.fetched_at.elapsed() < KEYS_LIFETIME => Some(known),
            // Only one request waits for a provider that is slow or down.
            Some(known) if self.last_fetch.try_lock().is_err() => Some(known),
            _ => self.refreshed().await,
        }
    }

    async fn refreshed(&self) -> Option<Arc<Published>> {
        let mut last_fetch = self.last_fetch.lock().await;
        if last_fetch.is_none_or(|ended| ended.elapsed() >= FETCH_PAUSE) {
            match self.fetch().await {
                Ok(published) => *self.published.lock() = Some(Arc::new(published)),
                Err(error) => tracing::warn!(issuer = self.settings.issuer, %error, "cannot use the identity provider"),
            }
            *last_fetch = Some(Instant::now());
        }
        self.published.lock().clone()
    }

    async fn fetch(&self) -> Result<Published, ProviderError> {
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<PublicKey>,
        }

        let (client, issuer) = (self.client()?, &self.settings.issuer);
        let discovery = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
        let endpoints: Endpoints = answer(client.get(discovery)).await?;
        if endpoints.issuer != *issuer {
            return Err(ProviderError::Issuer(endpoints.issuer));
        }
        let KeySet { keys } = answer(client.get(&endpoints.jwks_uri)).await?;
        Ok(Published { endpoints, keys, fetched_at: Instant::now() })
    }

    /// Trades the code that a browser brought back for an ID token.
    pub async fn redeem(&self, endpoints: &Endpoints, grant: &[(&str, &str)]) -> Result<SecretString, ProviderError> {
        #[derive(Deserialize)]
        struct Tokens {
            id_token: SecretString,
        }

        let (id, secret) = (self.settings.client_id.as_str(), self.settings.client_secret.0.expose_secret());
        let (mut request, mut form) = (self.client()?.post(&endpoints.token_endpoint), grant.to_vec());
        form.extend([("grant_type", "authorization_code"), ("client_id", id)]);
        let methods = &endpoints.token_endpoint_auth_methods_supported;
        if secret.is_empty() {
            // A public client has only its PKCE verifier to show.
        } else if methods.is_empty() || methods.iter().any(|method| method == "client_secret_basic") {
            let escaped = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
            request = request.basic_auth(escaped(id), Some(escaped(secret)));
        } else {
            form.push(("client_secret", secret));
        }
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        let request = request.header(http::header::CONTENT_TYPE, "application/x-www-form-urlencoded").body(body);
        Ok(answer::<Tokens>(request).await?.id_token)
    }

    fn client(&self) -> Result<reqwest::Client, ProviderError> {
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("windlass/", env!("CARGO_PKG_VERSION")))
            .timeout(TIMEOUT)
            .tls_danger_accept_invalid_certs(self.settings.is_unverified);
        if !self.settings.root_ca.is_empty() {
            builder = builder.tls_certs_only(reqwest::Certificate::from_pem_bundle(self.settings.root_ca.as_bytes())?);
        }
        Ok(builder.build()?)
    }
}

async fn answer<T: DeserializeOwned>(request: reqwest::RequestBuilder) -> Result<T, ProviderError> {
    let (mut response, mut body) = (request.send().await?, Vec::new());
    let url = response.url().to_string();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_REPLY_BYTES {
            return Err(ProviderError::Malformed(url));
        }
    }
    if !response.status().is_success() {
        // Such as `invalid_client`. The description beside it may quote the request.
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        let code = windlass_core::object::text(&reply["error"]).chars().take(MAX_ERROR_CODE_CHARS).collect();
        return Err(ProviderError::Refused { url, status: response.status().as_u16(), code });
    }
    serde_json::from_slice(&body).map_err(|_| ProviderError::Malformed(url))
}

fn resolve(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::String(text) => *text = secrets.resolve(text).to_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| resolve(item, secrets)),
        Value::Object(entries) => entries.values_mut().for_each(|entry| resolve(entry, secrets)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_read_in_any_letter_case() {
        let text = "{Issuer: 'https://id', clientId: 1234, clientsecret: hush, allowedaudiences: [cd], rootCA: null, colour: red}";
        let (config, mut problems) = (StringMap::from([("oidc.config".into(), text.into())]), Vec::new());
        let settings = Provider::read(&config, &Secrets::default(), &mut problems).unwrap().settings;
        assert_eq!([&*settings.client_id, settings.client_secret.0.expose_secret()], ["1234", "hush"]);
        assert_eq!(settings.allowed_audiences, ["cd"]);
        assert_eq!(problems, ["colour in oidc.config is not supported, and has no effect"]);
    }
}
