//! Calls to a server over the network.

use std::io;
use std::time::Duration;

use futures::{StreamExt, stream};
use http::header::{AUTHORIZATION, COOKIE};
use http::{HeaderValue, Method, StatusCode};
use reqwest::Certificate;
use reqwest::redirect::Policy;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;

use super::logins::{Login, Logins};
use super::{Body, ClientError, sso};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const LOGOUT_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Remote {
    address: String,
    http: reqwest::Client,
    login: Mutex<Login>,
}

/// A server's address in the one spelling under which its login is kept.
pub fn address(given: &str, is_plaintext: bool) -> Result<String, ClientError> {
    let (given, scheme) = (given.trim(), if is_plaintext { "http" } else { "https" });
    let url = if given.contains("://") { Url::parse(given) } else { Url::parse(&format!("{scheme}://{given}")) };
    let url = url.map_err(|_| ClientError::Address("is not valid"))?;
    match url.scheme() {
        _ if !url.username().is_empty() || url.password().is_some() => Err(ClientError::Address("holds a login")),
        _ if url.query().is_some() || url.fragment().is_some() => Err(ClientError::Address("has a query")),
        "https" if is_plaintext => Err(ClientError::Address("says https, and --plaintext says otherwise")),
        "http" | "https" => Ok(url.as_str().trim_end_matches('/').to_owned()),
        _ => Err(ClientError::Address("is neither https nor http")),
    }
}

/// No redirect is followed, so a token or a password goes only where it was sent.
pub(super) fn builder() -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder().user_agent(concat!("windlass/", env!("CARGO_PKG_VERSION")));
    builder.redirect(Policy::none()).connect_timeout(CONNECT_TIMEOUT)
}

pub(super) fn certificates(pem: &str) -> Result<Vec<Certificate>, ClientError> {
    let found = Certificate::from_pem_bundle(pem.as_bytes()).ok();
    found.filter(|found| found.is_empty() == pem.is_empty()).ok_or(ClientError::NoCertificate)
}

impl Remote {
    pub fn new(address: String, login: Login) -> Result<Self, ClientError> {
        let mut builder = builder().tls_danger_accept_invalid_certs(login.insecure);
        // Plain HTTP needs no authorities, and a slim CI image may have none to load.
        if !login.authorities.is_empty() || address.starts_with("http:") {
            builder = builder.tls_certs_only(certificates(&login.authorities)?);
        }
        let http = builder.build().map_err(|error| ClientError::unreachable(&address, &error))?;
        Ok(Self { address, http, login: Mutex::new(login) })
    }

    pub fn address(&self) -> &str {
        &self.address
    }

    pub(super) async fn send(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
    ) -> Result<(StatusCode, Body), ClientError> {
        let mut request = self.http.request(method, format!("{}{route}", self.address));
        let token = self.token().await?;
        if !token.expose_secret().is_empty() {
            request = request.header(AUTHORIZATION, sensitive("Bearer ", &token)?);
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let response = request.send().await.map_err(|error| ClientError::unreachable(&self.address, &error))?;
        let status = response.status();
        let chunks = stream::try_unfold(response, |mut response| async {
            Ok(response.chunk().await.map_err(io::Error::other)?.map(|chunk| (chunk, response)))
        });
        Ok((status, chunks.boxed()))
    }

    /// Asks the server to refuse the token from now on.
    pub async fn revoke(&self) -> Result<(), ClientError> {
        let cookie = sensitive("argocd.token=", &self.login.lock().await.token)?;
        let request = self.http.post(format!("{}/auth/logout", self.address)).header(COOKIE, cookie);
        let sent = request.timeout(LOGOUT_TIMEOUT).send().await;
        match sent.map_err(|error| ClientError::unreachable(&self.address, &error))?.status() {
            StatusCode::OK | StatusCode::SEE_OTHER => Ok(()),
            status => Err(ClientError::NotWindlass(self.address.clone(), status)),
        }
    }

    async fn token(&self) -> Result<SecretString, ClientError> {
        let mut login = self.login.lock().await;
        if sso::renew_if_due(&mut login).await? {
            Logins::change(|logins| {
                if let Some(stored) = logins.servers.get_mut(&self.address) {
                    (stored.token, stored.renewal) = (login.token.clone(), login.renewal.clone());
                }
            })?;
        }
        Ok(login.token.clone())
    }
}

fn sensitive(prefix: &str, token: &SecretString) -> Result<HeaderValue, ClientError> {
    let value = HeaderValue::from_str(&format!("{prefix}{}", token.expose_secret().trim()));
    let mut value = value.map_err(|_| ClientError::UnfitToken)?;
    value.set_sensitive(true);
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_one_spelling_and_is_encrypted_unless_told_otherwise() {
        for given in ["cd.example", " CD.example:443/ ", "https://cd.example/"] {
            assert_eq!(address(given, false).unwrap(), "https://cd.example");
        }
        assert_eq!(address("localhost:8080/cd/", true).unwrap(), "http://localhost:8080/cd");
        for (given, is_plaintext) in [("", false), ("ann:pw@host", false), ("ftp://host", false), ("https://a", true)] {
            assert!(address(given, is_plaintext).is_err(), "{given}");
        }
    }
}
