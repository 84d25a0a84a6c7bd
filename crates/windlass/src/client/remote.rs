//! Calls to a server over the network.

use std::io;
use std::time::Duration;

use futures::{StreamExt, stream};
use http::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE};
use http::{HeaderValue, Method, Request, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;
use windlass_http::tls::Trust;
use windlass_http::{Client, Options};

use super::logins::{Login, Logins};
use super::{Body, ClientError, sso};

const LOGOUT_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Remote {
    address: String,
    http: Client,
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

impl Remote {
    /// No redirect is followed, so a token or a password goes only where it was sent.
    pub fn new(address: String, login: Login) -> Result<Self, ClientError> {
        let tls = Trust::of(&login.authorities, login.insecure).map_err(|_| ClientError::NoCertificate)?.into();
        let http = Client::new(Options { tls, timeout: None, reaches_link_local: true, ..Options::default() });
        let http = http.map_err(|error| ClientError::unreachable(&address, &error))?;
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
        let mut request = Request::builder().method(method).uri(format!("{}{route}", self.address));
        let token = self.token().await?;
        if !token.expose_secret().is_empty() {
            request = request.header(AUTHORIZATION, sensitive("Bearer ", &token)?);
        }
        let request = match body {
            Some(body) => request.header(CONTENT_TYPE, "application/json").body(body.to_string().into()),
            None => request.body(Default::default()),
        };
        let sent = self.http.open(request.map_err(|error| ClientError::unreachable(&self.address, &error))?).await;
        let response = sent.map_err(|error| ClientError::unreachable(&self.address, &error))?;
        let status = response.status();
        let chunks = stream::try_unfold(response, |mut response| async {
            Ok(response.chunk().await.map_err(io::Error::other)?.map(|chunk| (chunk, response)))
        });
        Ok((status, chunks.boxed()))
    }

    /// Asks the server to refuse the token from now on.
    pub async fn revoke(&self) -> Result<(), ClientError> {
        let cookie = sensitive("argocd.token=", &self.login.lock().await.token)?;
        let request =
            Request::post(format!("{}/auth/logout", self.address)).header(COOKIE, cookie).body(Default::default());
        let request = request.map_err(|error| ClientError::unreachable(&self.address, &error))?;
        let sent = self.http.clone().with_timeout(LOGOUT_TIMEOUT).send(request).await;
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
