//! A browser's way in and out: the authorization code flow of OpenID Connect, always with PKCE, and log-out.

use std::sync::Arc;

use http::StatusCode;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use url::{Url, form_urlencoded};

use super::cookies::{self, Jar};
use super::session::Session;
use super::{Request, Response, browser, host, query, redirect, site};
use crate::auth::{Attempt, Jwt, Key, Provider, is_same_secret, now};
use crate::config::Config;
use crate::{Code, Error, Server};

const LIFETIME_SECONDS: i64 = 600;
const MAX_RETURN_BYTES: usize = 2000;

/// The browser keeps it, signed, so any replica can finish what another began.
#[derive(Serialize, Deserialize)]
struct Pending {
    #[serde(flatten)]
    attempt: Attempt,
    return_url: String,
    expires_at: i64,
}

/// A person in a browser is sent to the UI's login page with whatever went wrong.
pub async fn answer(server: &Server, request: Request) -> Result<Response, Error> {
    let (site, is_navigation) = (server.site(), site::is_navigation(&request));
    let is_first_step = request.uri().path() == "/auth/login";
    match if is_first_step { begin(server, request).await } else { finish(server, request).await } {
        Err(error) if is_navigation && site.has_ui() => {
            let query = form_urlencoded::Serializer::new(String::new()).append_pair("error", &error.message).finish();
            redirect(StatusCode::SEE_OTHER, &format!("{}login?{query}", site.home()))
        }
        outcome => outcome,
    }
}

async fn begin(server: &Server, request: Request) -> Result<Response, Error> {
    let (config, jar, query) = (server.config(), Jar::of(server, &request), query(&request));
    let provider = provider(&config)?;
    let no_url = || Error::precondition("single sign-on needs the key url of argocd-cm: the address of this server");
    let base = base_url(server, &request).ok_or_else(no_url)?;
    let return_url = query.get("return_url").cloned().unwrap_or_else(|| server.site().home());
    let return_url = own_address(&config.urls, &base, &return_url)
        .ok_or_else(|| Error::invalid("return_url must lie under url or additionalUrls of argocd-cm"))?;
    let published = provider.published().await.ok_or_else(unavailable)?;
    let (target, attempt) = provider.authorize(&published, format!("{base}/auth/callback")).map_err(|error| {
        tracing::warn!(%error, "cannot use the identity provider");
        unavailable()
    })?;
    let pending = Pending { attempt, return_url, expires_at: now() + LIFETIME_SECONDS };
    let mut response = redirect(StatusCode::SEE_OTHER, target.as_str())?;
    jar.set(&mut response, cookies::SIGN_ON, key(server)?.sign(&pending)?.expose_secret());
    Ok(response)
}

async fn finish(server: &Server, request: Request) -> Result<Response, Error> {
    let (config, jar, query) = (server.config(), Jar::of(server, &request), query(&request));
    let (provider, key) = (provider(&config)?, key(server)?);
    let parameter = |name: &str| query.get(name).map_or("", String::as_str);
    let pending = cookies::get(request.headers(), cookies::SIGN_ON)
        .and_then(|cookie| Jwt::parse(cookie.expose_secret()).filter(|jwt| key.has_signed(jwt)).map(|jwt| jwt.claims))
        .and_then(|claims| Pending::deserialize(claims).ok())
        .filter(|pending| pending.expires_at > now())
        .filter(|pending| is_same_secret(pending.attempt.state.as_bytes(), parameter("state").as_bytes()))
        .ok_or_else(|| Error::invalid("this login was not begun in this browser, or took too long; begin it again"))?;
    if !parameter("error").is_empty() {
        let (error, description) = (parameter("error"), parameter("error_description"));
        return Err(Error::unauthenticated(format!("the identity provider refused: {error} {description}")));
    }
    let published = provider.published().await.ok_or_else(unavailable)?;
    let issued = provider.redeem(&published, &pending.attempt, parameter("code")).await.map_err(|error| {
        tracing::warn!(%error, "the identity provider gave no token");
        Error::unauthenticated("the identity provider gave no token; the server's log says why")
    })?;
    let session = Session::verify(server, provider, issued).await?;
    let token = &session.token;
    if token.is_local() || token.claims["nonce"] != pending.attempt.nonce {
        return Err(Error::unauthenticated("the identity provider's token belongs to another login"));
    }
    tracing::info!(audit = true, user = token.name(), issuer = token.issuer(), "a login");
    let claims = &config.policy.scopes;
    if !claims.is_empty() && claims.iter().all(|claim| token.claims[claim].is_null()) {
        let fix = "ask for them with requestedIDTokenClaims in oidc.config, or have the provider include them";
        tracing::warn!(user = token.name(), ?claims, "the ID token has none of the claims that name groups; {fix}");
    }
    let mut response = redirect(StatusCode::SEE_OTHER, &pending.return_url)?;
    jar.set(&mut response, cookies::SIGN_ON, "");
    session.store(server, &jar, &mut response);
    Ok(response)
}

pub async fn log_out(server: &Server, request: Request) -> Result<Response, Error> {
    browser::refuse_other_sites(server, &request)?;
    let (config, jar) = (server.config(), Jar::of(server, &request));
    let mut target = base_url(server, &request).unwrap_or_else(|| server.site().home());
    if let Some(cookie) = cookies::get(request.headers(), cookies::SESSION)
        && let Ok(token) = server.authenticate(&cookie).await
    {
        server.revoke(&token).await?;
        tracing::info!(audit = true, user = token.name(), "a log-out");
        let provider = config.provider.as_ref().filter(|_| !token.is_local());
        if let Some(template) = provider.map(|provider| &provider.settings.logout_url).filter(|url| !url.is_empty()) {
            target = template.replace("{{token}}", cookie.expose_secret()).replace("{{logoutRedirectURL}}", &target);
        }
    }
    let mut response = redirect(StatusCode::SEE_OTHER, &target)?;
    jar.set(&mut response, cookies::SESSION, "");
    jar.set(&mut response, cookies::GRANT, "");
    Ok(response)
}

fn key(server: &Server) -> Result<Key, Error> {
    Ok(server.key()?.derive(cookies::SIGN_ON))
}

fn provider(config: &Config) -> Result<&Arc<Provider>, Error> {
    config
        .provider
        .as_ref()
        .ok_or_else(|| Error::precondition("single sign-on is off; set oidc.config or dex.config in argocd-cm"))
}

fn unavailable() -> Error {
    Error::new(Code::Unavailable, "the identity provider cannot be used; the server's log says why")
}

/// The configured address that the browser came by, or else the first. One without a path gets the base href.
fn base_url(server: &Server, request: &Request) -> Option<String> {
    let config = server.config();
    let is_asked = |url: &&String| url.split('/').nth(2) == Some(host(request));
    let url = config.urls.iter().find(is_asked).or(config.urls.first())?;
    Some(format!("{url}{}", if url.split('/').nth(3).is_some() { "" } else { server.site().base_href.as_str() }))
}

/// The whole address that a browser would take `target` for, if that is on this server.
fn own_address(urls: &[String], base: &str, target: &str) -> Option<String> {
    let target = Url::parse(base).ok()?.join(target).ok().filter(|url| url.as_str().len() <= MAX_RETURN_BYTES)?;
    urls.iter().filter_map(|url| Url::parse(url).ok()).any(|url| url.origin() == target.origin()).then(|| target.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_in_returns_only_to_this_server() {
        let urls = ["https://cd.example.com".to_owned(), "https://cd.example.org".to_owned()];
        let resolved = |target| own_address(&urls, "https://cd.example.com", target);
        assert_eq!(resolved("/applications?a=b").unwrap(), "https://cd.example.com/applications?a=b");
        assert_eq!(resolved("https://cd.example.org/x").unwrap(), "https://cd.example.org/x");
        for foreign in [
            "//other.example",
            "/\\other.example",
            "https://cd.example.com.other.example",
            "https://cd.example.com@other.example",
            "http://cd.example.com",
            "javascript:void(0)",
        ] {
            assert_eq!(resolved(foreign), None, "{foreign}");
        }
    }
}
