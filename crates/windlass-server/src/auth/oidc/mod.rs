//! The OpenID Connect provider: its keys, and the requests of the authorization code flow.

mod grant;
mod settings;
mod user_info;

use std::sync::Arc;
use std::time::{Duration, Instant};

use oauth2::{AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, RedirectUrl, Scope};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use url::Url;
use windlass_http::oauth::{OidcClient, TokenError};
use windlass_http::tls::Trust;
use windlass_http::{Client, Options};

pub use self::grant::{Grant, Issued};
pub use self::settings::ProviderSettings;
use super::Refusal;
use super::jwt::{Jwt, PublicKey};

const TIMEOUT: Duration = Duration::from_secs(15);
/// A key that the provider withdraws is believed for no longer than this, while the provider answers.
const KEYS_LIFETIME: Duration = Duration::from_secs(600);
/// Tokens with unknown keys, which anyone can send, cause no more than one fetch in this time.
const FETCH_PAUSE: Duration = Duration::from_secs(5);

pub struct Provider {
    pub settings: ProviderSettings,
    published: parking_lot::Mutex<Option<Arc<Published>>>,
    /// Held during a fetch, and tells when the last one ended.
    last_fetch: Mutex<Option<Instant>>,
    users: user_info::Users,
    renewals: grant::Renewals,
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
    #[error("it calls itself {0:?}; issuer in oidc.config must be exactly that, or for Dex url with /api/dex")]
    Issuer(String),
    #[error("cannot read the file that AZURE_FEDERATED_TOKEN_FILE names: {0}; turn on workload identity for the Pod")]
    Assertion(std::io::Error),
    #[error("its answer is about another user")]
    Subject,
}

/// What a login must remember between its two steps.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub state: String,
    pub nonce: String,
    verifier: String,
    redirect_uri: String,
}

impl Provider {
    /// With the same settings, `earlier` goes on, and so keeps what it has fetched.
    pub fn new(settings: ProviderSettings, earlier: Option<&Arc<Self>>) -> Arc<Self> {
        earlier.filter(|earlier| earlier.settings == settings).cloned().unwrap_or_else(|| {
            let (published, last_fetch, users, renewals) = Default::default();
            Arc::new(Self { settings, published, last_fetch, users, renewals })
        })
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
        let endpoints: Endpoints = get(&client, &self.direct(&discovery)).await?;
        if endpoints.issuer != *issuer {
            return Err(ProviderError::Issuer(endpoints.issuer));
        }
        let KeySet { keys } = get(&client, &self.direct(&endpoints.jwks_uri)).await?;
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

    /// Dex publishes addresses under the server's own, which the server need not be able to reach.
    fn direct(&self, url: &str) -> String {
        self.settings.dex.as_ref().map_or_else(|| url.to_owned(), |route| route.direct(url))
    }

    fn client(&self, follows_redirects: bool) -> Result<Client, windlass_http::Error> {
        if let Some(route) = &self.settings.dex {
            return Ok(route.client()?.with_timeout(TIMEOUT));
        }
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
