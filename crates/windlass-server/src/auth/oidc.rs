//! The OpenID Connect provider of `oidc.config`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, CsrfToken, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    TokenUrl,
};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;
use url::Url;
use windlass_api::StringMap;
use windlass_api::any_case::{self, Decoded};
use windlass_core::settings::flag;
use windlass_http::oauth::{OidcClient, TokenError};
use windlass_http::tls::Trust;
use windlass_http::{Client, Options};

use super::jwt::{Jwt, PublicKey};
use super::{Refusal, Token};
use crate::config::Secrets;

const TIMEOUT: Duration = Duration::from_secs(15);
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
    endpoints: Endpoints,
    keys: Vec<PublicKey>,
    fetched_at: Instant,
}

#[derive(Deserialize)]
struct Endpoints {
    issuer: String,
    jwks_uri: String,
    #[serde(default)]
    authorization_endpoint: String,
    #[serde(default)]
    token_endpoint: String,
    #[serde(default)]
    token_endpoint_auth_methods_supported: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    #[error(transparent)]
    Request(#[from] windlass_http::Error),
    #[error(transparent)]
    Token(#[from] TokenError),
    #[error("an endpoint is no web address: {0}")]
    Address(#[from] url::ParseError),
    #[error("{url} answered {status}, and not as OpenID Connect prescribes")]
    Malformed { url: String, status: u16 },
    #[error("it calls itself {0:?}; issuer in oidc.config must be exactly that")]
    Issuer(String),
}

/// What a login must remember between its two steps.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub state: String,
    pub nonce: String,
    verifier: String,
    redirect_uri: String,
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
            keys: Vec<Value>,
        }

        let (client, issuer) = (self.client(true)?, &self.settings.issuer);
        let discovery = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
        let endpoints: Endpoints = get(&client, &discovery).await?;
        if endpoints.issuer != *issuer {
            return Err(ProviderError::Issuer(endpoints.issuer));
        }
        let KeySet { keys } = get(&client, &endpoints.jwks_uri).await?;
        Ok(Published {
            endpoints,
            keys: keys.into_iter().filter_map(PublicKey::read).collect(),
            fetched_at: Instant::now(),
        })
    }

    /// Where to send a browser, for the authorization code flow with PKCE.
    pub fn authorize(&self, published: &Published, redirect_uri: String) -> Result<(Url, Attempt), ProviderError> {
        let settings = &self.settings;
        let client = OidcClient::new(ClientId::new(settings.client_id.clone()))
            .set_auth_uri(AuthUrl::new(published.endpoints.authorization_endpoint.clone())?)
            .set_redirect_uri(RedirectUrl::new(redirect_uri.clone())?);
        let ((challenge, verifier), nonce) =
            (PkceCodeChallenge::new_random_sha256(), CsrfToken::new_random().into_secret());
        let mut request = client.authorize_url(CsrfToken::new_random).set_pkce_challenge(challenge);
        request = request.add_scope(Scope::new(settings.scopes())).add_extra_param("nonce", &nonce);
        if !settings.requested_claims.is_empty() {
            request = request.add_extra_param("claims", json!({"id_token": settings.requested_claims}).to_string());
        }
        if !settings.domain_hint.is_empty() {
            request = request.add_extra_param("domain_hint", &settings.domain_hint);
        }
        let (url, state) = request.url();
        Ok((url, Attempt { state: state.into_secret(), nonce, verifier: verifier.into_secret(), redirect_uri }))
    }

    /// Trades the code that a browser brought back for an ID token.
    pub async fn redeem(
        &self,
        published: &Published,
        attempt: &Attempt,
        code: &str,
    ) -> Result<SecretString, ProviderError> {
        let (endpoints, secret) = (&published.endpoints, self.settings.client_secret.0.expose_secret());
        let mut client = OidcClient::new(ClientId::new(self.settings.client_id.clone()))
            .set_token_uri(TokenUrl::new(endpoints.token_endpoint.clone())?)
            .set_redirect_uri(RedirectUrl::new(attempt.redirect_uri.clone())?);
        // A public client has only its PKCE verifier to show.
        if !secret.is_empty() {
            client = client.set_client_secret(oauth2::ClientSecret::new(secret.into()));
        }
        let methods = &endpoints.token_endpoint_auth_methods_supported;
        if !methods.is_empty() && !methods.iter().any(|method| method == "client_secret_basic") {
            client = client.set_auth_type(AuthType::RequestBody);
        }
        let request = client.exchange_code(AuthorizationCode::new(code.into()));
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(attempt.verifier.clone()));
        // A redirect would take the secret elsewhere.
        let tokens = request.request_async(&self.client(false)?).await.map_err(TokenError::from)?;
        Ok(tokens.extra_fields().id_token.secret().as_str().into())
    }

    fn client(&self, follows_redirects: bool) -> Result<Client, windlass_http::Error> {
        let tls = Trust::of(&self.settings.root_ca, self.settings.is_unverified)?.into();
        Client::new(Options { tls, timeout: Some(TIMEOUT), follows_redirects, ..Options::default() })
    }
}

async fn get<T: DeserializeOwned>(client: &Client, url: &str) -> Result<T, ProviderError> {
    let request = http::Request::get(Url::parse(url)?.as_str()).body(Default::default());
    let reply = client.send(request.map_err(|error| windlass_http::Error::of(&error))?).await?;
    let answer = serde_json::from_slice(reply.body()).ok().filter(|_| reply.status().is_success());
    answer.ok_or_else(|| ProviderError::Malformed { url: url.to_owned(), status: reply.status().as_u16() })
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
