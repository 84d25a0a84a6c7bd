//! Single sign-on: OpenID Connect's authorization code flow with PKCE, for a client that has no secret.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http::header::CONTENT_TYPE;
use http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use url::{Url, form_urlencoded};

use super::error::innermost;
use super::logins::{Login, Renewal};
use super::{ClientError, remote};

/// The path that Argo CD's command line uses, so that the provider's registration serves both.
const CALLBACK: &str = "/auth/callback";
const DEFAULT_SCOPES: [&str; 4] = ["openid", "profile", "email", "groups"];
const OFFLINE_ACCESS: &str = "offline_access";
const BROWSER_TIMEOUT: Duration = Duration::from_secs(300);
const PROVIDER_TIMEOUT: Duration = Duration::from_secs(30);
const RENEWAL_MARGIN_SECONDS: i64 = 30;

/// `oidcConfig` in the server's settings.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Offer {
    pub issuer: String,
    #[serde(rename = "clientID")]
    client_id: String,
    #[serde(rename = "cliClientID")]
    cli_client_id: String,
    scopes: Option<Vec<String>>,
    id_token_claims: Option<serde_json::Map<String, Value>>,
}

#[derive(Deserialize)]
struct Provider {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    #[serde(default)]
    scopes_supported: Vec<String>,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: SecretString,
    refresh_token: Option<SecretString>,
}

type Query = HashMap<String, String>;

fn failed(cause: impl ToString) -> ClientError {
    ClientError::SignOn(cause.to_string())
}

/// Fills in the login's token. `show` gets the address that the user must visit.
pub async fn sign_on(offer: &Offer, port: u16, login: &mut Login, show: impl FnOnce(&Url)) -> Result<(), ClientError> {
    let (http, issuer) = (provider_client(login)?, offer.issuer.trim_end_matches('/'));
    let provider: Provider = fetch(http.get(endpoint(&format!("{issuer}/.well-known/openid-configuration"))?)).await?;
    if provider.issuer.trim_end_matches('/') != issuer {
        return Err(failed(format!("the provider at {issuer} calls itself {}", provider.issuer)));
    }
    let busy = |error| failed(format!("cannot listen on port {port} ({error}); choose another with --sso-port"));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(busy)?;
    let redirect = format!("http://localhost:{}{CALLBACK}", listener.local_addr().map_err(busy)?.port());
    let client_id = if offer.cli_client_id.is_empty() { &offer.client_id } else { &offer.cli_client_id };
    let (state, verifier) = (random()?, random()?);

    let mut url = endpoint(&provider.authorization_endpoint)?;
    url.query_pairs_mut().extend_pairs([
        ("response_type", "code"),
        ("client_id", client_id),
        ("redirect_uri", &redirect),
        ("scope", &scopes(offer, &provider)),
        ("state", &state),
        ("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier))),
        ("code_challenge_method", "S256"),
    ]);
    if let Some(claims) = offer.id_token_claims.as_ref().filter(|claims| !claims.is_empty()) {
        url.query_pairs_mut().append_pair("claims", &serde_json::json!({"id_token": claims}).to_string());
    }
    show(&url);

    let answer = tokio::time::timeout(BROWSER_TIMEOUT, await_browser(listener, state)).await;
    let answer = answer.map_err(|_| failed("the browser did not come back within five minutes"))??;
    let said = |key: &str| answer.get(key).map_or("", String::as_str);
    if said("code").is_empty() {
        return Err(failed(format!("the provider said: {} {}", said("error"), said("error_description"))));
    }
    let form = [
        ("grant_type", "authorization_code"),
        ("code", said("code")),
        ("client_id", client_id),
        ("redirect_uri", &redirect),
        ("code_verifier", &verifier),
    ];
    let tokens = redeem(&http, &provider.token_endpoint, &form).await?;
    login.token = tokens.id_token;
    login.renewal = tokens.refresh_token.map(|refresh_token| Renewal {
        token_endpoint: provider.token_endpoint,
        client_id: client_id.clone(),
        refresh_token,
    });
    Ok(())
}

/// Replaces a token that is about to run out, where the provider allows that. Returns whether it did.
pub(super) async fn renew_if_due(login: &mut Login) -> Result<bool, ClientError> {
    let is_due = |end: i64| end <= jiff::Timestamp::now().as_second() + RENEWAL_MARGIN_SECONDS;
    let Some(mut renewal) = login.renewal.clone().filter(|_| expiry(&login.token).is_some_and(is_due)) else {
        return Ok(false);
    };
    let form = [
        ("grant_type", "refresh_token"),
        ("refresh_token", renewal.refresh_token.expose_secret()),
        ("client_id", &renewal.client_id),
    ];
    let tokens = redeem(&provider_client(login)?, &renewal.token_endpoint, &form).await;
    let tokens = tokens.map_err(|error| ClientError::NotRenewed(Box::new(error)))?;
    renewal.refresh_token = tokens.refresh_token.unwrap_or(renewal.refresh_token);
    (login.token, login.renewal) = (tokens.id_token, Some(renewal));
    Ok(true)
}

/// Unverified: it only says when to renew. The server is what judges the token.
fn expiry(token: &SecretString) -> Option<i64> {
    let claims = URL_SAFE_NO_PAD.decode(token.expose_secret().split('.').nth(1)?).ok()?;
    serde_json::from_slice::<Value>(&claims).ok()?["exp"].as_i64()
}

fn scopes(offer: &Offer, provider: &Provider) -> String {
    let mut scopes: Vec<&str> = offer.scopes.iter().flatten().map(String::as_str).collect();
    if scopes.is_empty() {
        scopes.extend(DEFAULT_SCOPES);
    }
    if provider.scopes_supported.iter().any(|scope| scope == OFFLINE_ACCESS) && !scopes.contains(&OFFLINE_ACCESS) {
        scopes.push(OFFLINE_ACCESS);
    }
    scopes.join(" ")
}

/// `--insecure` is about the server alone: the provider's certificate is always checked.
fn provider_client(login: &Login) -> Result<reqwest::Client, ClientError> {
    let builder = remote::builder().timeout(PROVIDER_TIMEOUT);
    builder
        .tls_certs_merge(remote::certificates(&login.authorities)?)
        .build()
        .map_err(|error| failed(innermost(&error)))
}

/// The address is handed to a browser, so it must be nothing but a web page's.
fn endpoint(address: &str) -> Result<Url, ClientError> {
    let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "https" | "http"));
    url.ok_or_else(|| failed(format!("{address:?} is no web address")))
}

fn random() -> Result<String, ClientError> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(failed)?;
    Ok(URL_SAFE_NO_PAD.encode(bytes))
}

async fn redeem(http: &reqwest::Client, address: &str, form: &[(&str, &str)]) -> Result<Tokens, ClientError> {
    let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
    fetch(http.post(endpoint(address)?).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(body)).await
}

async fn fetch<T: DeserializeOwned>(request: reqwest::RequestBuilder) -> Result<T, ClientError> {
    let unreachable = |error: reqwest::Error| failed(format!("cannot reach the provider: {}", innermost(&error)));
    let response = request.send().await.map_err(unreachable)?;
    let (status, url) = (response.status(), response.url().clone());
    let reply: Value = response.json().await.unwrap_or_default();
    if !status.is_success() {
        let [error, description] = ["error", "error_description"].map(|key| reply[key].as_str().unwrap_or_default());
        return Err(failed(format!("{url} answered {status} {error} {description}").trim_end()));
    }
    serde_json::from_value(reply).map_err(|_| failed(format!("{url} did not answer as OpenID Connect demands")))
}

/// Browsers open spare connections and ask for icons, so this serves many until one brings our `state`.
async fn await_browser(listener: TcpListener, state: String) -> Result<Query, ClientError> {
    let mut visits = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => drop(visits.spawn(visit(accepted.map_err(failed)?.0, state.clone()))),
            Some(visited) = visits.join_next() => if let Ok(Some(query)) = visited { return Ok(query) },
        }
    }
}

async fn visit(stream: TcpStream, state: String) -> Option<Query> {
    let answer = std::sync::OnceLock::new();
    let serve = service_fn(|request: Request<Incoming>| {
        let query: Query =
            form_urlencoded::parse(request.uri().query().unwrap_or("").as_bytes()).into_owned().collect();
        let mut response = Response::new("You can close this page, and go back to the terminal.\n".to_owned());
        if request.uri().path() == CALLBACK && query.get("state") == Some(&state) {
            let _ = answer.set(query);
        } else {
            (*response.status_mut(), *response.body_mut()) = (StatusCode::NOT_FOUND, "Not found.\n".to_owned());
        }
        std::future::ready(Ok::<_, Infallible>(response))
    });
    let _ = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), serve).await;
    answer.into_inner()
}
