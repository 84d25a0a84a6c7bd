//! Single sign-on: OpenID Connect's authorization code flow with PKCE, for a client that has no secret.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::time::Duration;

use http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use oauth2::{
    AuthUrl, AuthorizationCode, ClientId, CsrfToken, PkceCodeChallenge, RedirectUrl, RefreshToken, Scope,
    TokenResponse, TokenUrl,
};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use url::{Url, form_urlencoded};
use windlass_core::dex::{self, DEFAULT_SCOPES};
use windlass_http::oauth::{OidcClient, TokenError};
use windlass_http::tls::{self, Trust};
use windlass_http::{Client, Options};
use windlass_wire::messages::settings::{OIDCConfig, Settings};

use super::ClientError;
use super::logins::{Login, Renewal};

/// The path that Argo CD's command line uses, so that the provider's registration serves both.
const CALLBACK: &str = "/auth/callback";
const OFFLINE_ACCESS: &str = "offline_access";
const BROWSER_TIMEOUT: Duration = Duration::from_secs(300);
const RENEWAL_MARGIN_SECONDS: i64 = 30;

#[derive(Deserialize)]
struct Provider {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    #[serde(default)]
    scopes_supported: Vec<String>,
}

type Query = HashMap<String, String>;

fn failed(cause: impl ToString) -> ClientError {
    ClientError::SignOn(cause.to_string())
}

/// The server's single sign-on, if it has one. Dex's is at a fixed place under the server's own address.
pub fn offer(settings: Settings) -> Option<OIDCConfig> {
    let of_dex = settings.dex_config.map(|_| OIDCConfig {
        issuer: format!("{}{}", settings.url.trim_end_matches('/'), dex::PATH),
        cli_client_id: dex::CLI_CLIENT_ID.into(),
        scopes: DEFAULT_SCOPES.into_iter().chain([dex::FEDERATED_SCOPE]).map(str::to_owned).collect(),
        ..OIDCConfig::default()
    });
    settings.oidc_config.filter(|offer| !offer.issuer.is_empty()).or(of_dex)
}

/// Fills in the login's token. `show` gets the address that the user must visit.
pub async fn sign_on(
    offer: &OIDCConfig,
    port: u16,
    login: &mut Login,
    show: impl FnOnce(&Url),
) -> Result<(), ClientError> {
    let (http, issuer) = (provider_client(login)?, offer.issuer.trim_end_matches('/'));
    let provider = discover(&http, issuer).await?;
    if provider.issuer.trim_end_matches('/') != issuer {
        return Err(failed(format!("the provider at {issuer} calls itself {}", provider.issuer)));
    }
    let busy = |error| failed(format!("cannot listen on port {port} ({error}); choose another with --sso-port"));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(busy)?;
    let redirect = format!("http://localhost:{}{CALLBACK}", listener.local_addr().map_err(busy)?.port());
    let client_id = if offer.cli_client_id.is_empty() { &offer.client_id } else { &offer.cli_client_id };
    let client = OidcClient::new(ClientId::new(client_id.clone()))
        .set_auth_uri(AuthUrl::from_url(endpoint(&provider.authorization_endpoint)?))
        .set_token_uri(TokenUrl::from_url(endpoint(&provider.token_endpoint)?))
        .set_redirect_uri(RedirectUrl::new(redirect).map_err(failed)?);

    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let mut request =
        client.authorize_url(CsrfToken::new_random).set_pkce_challenge(challenge).add_scopes(scopes(offer, &provider));
    let claims = &offer.id_token_claims;
    if !claims.is_empty() {
        request = request.add_extra_param("claims", serde_json::json!({"id_token": claims}).to_string());
    }
    let (url, state) = request.url();
    show(&url);

    let answer = tokio::time::timeout(BROWSER_TIMEOUT, await_browser(listener, state.into_secret())).await;
    let answer = answer.map_err(|_| failed("the browser did not come back within five minutes"))??;
    let said = |key: &str| answer.get(key).map_or("", String::as_str);
    if said("code").is_empty() {
        return Err(failed(format!("the provider said: {} {}", said("error"), said("error_description"))));
    }
    let exchange = client.exchange_code(AuthorizationCode::new(said("code").into())).set_pkce_verifier(verifier);
    let tokens = exchange.request_async(&http).await.map_err(|error| refused(error.into()))?;
    login.token = tokens.extra_fields().id_token.secret().as_str().into();
    login.renewal = tokens.refresh_token().map(|token| Renewal {
        token_endpoint: provider.token_endpoint,
        client_id: client_id.clone(),
        refresh_token: token.secret().as_str().into(),
    });
    Ok(())
}

/// Replaces a token that is about to run out, where the provider allows that. Returns whether it did.
pub(super) async fn renew_if_due(login: &mut Login) -> Result<bool, ClientError> {
    let is_due = |end: i64| end <= jiff::Timestamp::now().as_second() + RENEWAL_MARGIN_SECONDS;
    let Some(mut renewal) = login.renewal.clone().filter(|_| expiry(&login.token).is_some_and(is_due)) else {
        return Ok(false);
    };
    let client = OidcClient::new(ClientId::new(renewal.client_id.clone()));
    let client = client.set_token_uri(TokenUrl::from_url(endpoint(&renewal.token_endpoint)?));
    let (http, held) = (provider_client(login)?, RefreshToken::new(renewal.refresh_token.expose_secret().into()));
    let tokens = client.exchange_refresh_token(&held).request_async(&http).await;
    let tokens = tokens.map_err(|error| ClientError::NotRenewed(Box::new(refused(error.into()))))?;
    renewal.refresh_token = tokens.refresh_token().unwrap_or(&held).secret().as_str().into();
    (login.token, login.renewal) = (tokens.extra_fields().id_token.secret().as_str().into(), Some(renewal));
    Ok(true)
}

/// Unverified: it only says when to renew. The server is what judges the token.
fn expiry(token: &SecretString) -> Option<i64> {
    jsonwebtoken::dangerous::insecure_decode_claims::<Value>(token.expose_secret()).ok()?["exp"].as_i64()
}

fn scopes(offer: &OIDCConfig, provider: &Provider) -> Vec<Scope> {
    let mut scopes: Vec<&str> = offer.scopes.iter().map(String::as_str).collect();
    if scopes.is_empty() {
        scopes.extend(DEFAULT_SCOPES);
    }
    if provider.scopes_supported.iter().any(|scope| scope == OFFLINE_ACCESS) && !scopes.contains(&OFFLINE_ACCESS) {
        scopes.push(OFFLINE_ACCESS);
    }
    scopes.into_iter().map(|scope| Scope::new(scope.into())).collect()
}

/// `--insecure` is about the server alone: the provider's certificate is always checked.
fn provider_client(login: &Login) -> Result<Client, ClientError> {
    let trust = tls::certificates(login.authorities.as_bytes()).map_or(Trust::System, Trust::SystemAnd);
    Client::new(Options { tls: trust.into(), ..Options::default() }).map_err(failed)
}

/// The address is handed to a browser, so it must be nothing but a web page's.
fn endpoint(address: &str) -> Result<Url, ClientError> {
    let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "https" | "http"));
    url.ok_or_else(|| failed(format!("{address:?} is no web address")))
}

async fn discover(http: &Client, issuer: &str) -> Result<Provider, ClientError> {
    let url = endpoint(&format!("{issuer}/.well-known/openid-configuration"))?;
    let sent = http.send(Request::get(url.as_str()).body(Default::default()).map_err(failed)?).await;
    let reply = sent.map_err(|error| failed(format!("cannot reach the provider: {error}")))?;
    let unfit = |_| failed(format!("{url} answered {}, and not as OpenID Connect demands", reply.status()));
    serde_json::from_slice(reply.body()).map_err(unfit)
}

/// The description is for the user alone, who may see their own request.
fn refused(error: TokenError) -> ClientError {
    match &error {
        TokenError::Refused { description, .. } => failed(format!("{error} {description}").trim_end()),
        _ => failed(error),
    }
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
