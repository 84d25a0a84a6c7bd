//! The requests of one service, and what their failures mean.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{Method, StatusCode};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use windlass_api::StringMap;
use windlass_http::tls::Trust;
use windlass_http::{Client, Error, Options, Response, retry};

use super::Threads;

/// A receiver that takes longer gets the message again, so this is generous.
pub const TIMEOUT: Duration = Duration::from_secs(60);
/// A page of a pull request's comments is the largest.
const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

/// No variant holds an address or an answer's body. Both may be secret, and these go into the Application's status.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SendError {
    #[error("{0}")]
    Unreachable(String),
    #[error("it answered {status}")]
    Busy { status: StatusCode, retry_after: SignedDuration },
    #[error("it answered {0}")]
    Refused(String),
    /// The options or the template are at fault.
    #[error("{0}")]
    Invalid(String),
}

impl SendError {
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Busy { .. })
    }

    pub fn retry_after(&self) -> SignedDuration {
        if let Self::Busy { retry_after, .. } = self { *retry_after } else { SignedDuration::ZERO }
    }
}

impl From<Error> for SendError {
    fn from(error: Error) -> Self {
        match error {
            Error::Unreachable(_) | Error::Untrusted(_) | Error::NoTls => Self::Unreachable(error.to_string()),
            Error::LinkLocal | Error::TooLarge(_) | Error::Unusable(_) => Self::Invalid(error.to_string()),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BasicAuth {
    username: String,
    password: String,
}

impl BasicAuth {
    pub fn header(&self) -> (&'static str, String) {
        ("authorization", format!("Basic {}", STANDARD.encode(format!("{}:{}", self.username, self.password))))
    }
}

pub fn bearer(token: &str) -> (&'static str, String) {
    ("authorization", format!("Bearer {}", token.trim()))
}

/// What all services draw on.
#[derive(Clone, Default)]
pub struct Shared {
    /// They outlive any one configuration.
    pub threads: Threads,
    /// `argocd-tls-certs-cm`: the authorities to trust, by host.
    pub authorities: Arc<StringMap>,
}

pub struct Wire {
    /// The service's.
    pub name: String,
    pub threads: Threads,
    authorities: Arc<StringMap>,
    is_insecure: bool,
    /// By the authorities that each trusts.
    clients: Mutex<HashMap<String, Result<Client, Error>>>,
}

impl Wire {
    pub fn new(name: &str, is_insecure: bool, Shared { threads, authorities }: Shared) -> Self {
        Self { name: name.into(), threads, authorities, is_insecure, clients: Mutex::default() }
    }

    fn client(&self, host: &str) -> Result<Client, Error> {
        let authorities = self.authorities.get(host).map_or("", String::as_str);
        let open = || {
            let (tls, timeout) = (Trust::of(authorities, self.is_insecure)?.into(), Some(TIMEOUT));
            Client::new(Options {
                tls,
                timeout,
                max_reply_bytes: MAX_REPLY_BYTES,
                follows_redirects: true,
                ..Options::default()
            })
        };
        self.clients.lock().entry(authorities.into()).or_insert_with(open).clone()
    }

    /// Anything but a 2xx is an error. Of several headers with one name, the last counts.
    pub async fn request(
        &self,
        method: Method,
        url: &str,
        headers: &[(&str, String)],
        body: String,
    ) -> Result<Response, SendError> {
        let invalid = |what: &str| SendError::Invalid(format!("{what} is invalid"));
        let url = url::Url::parse(url.trim()).map_err(|_| invalid("the service's address"))?;
        let request = http::Request::builder().method(method).uri(url.as_str()).body(body.into());
        let mut request = request.map_err(|_| invalid("the service's address"))?;
        for (name, value) in headers {
            let header = http::HeaderName::try_from(*name).ok().zip(http::HeaderValue::try_from(value.trim()).ok());
            let (name, value) = header.ok_or_else(|| invalid(&format!("the header {name}")))?;
            request.headers_mut().insert(name, value);
        }
        let client = self.client(url.host_str().unwrap_or_default())?;
        let response = client.send(request).await?;
        let wanted = response.headers().get(http::header::RETRY_AFTER).and_then(|value| value.to_str().ok());
        let (status, wanted) =
            (response.status(), wanted.and_then(|wanted| retry::wanted_wait(wanted, Timestamp::now())));
        if status.is_success() {
            Ok(response)
        } else if status.is_server_error() || matches!(status.as_u16(), 408 | 429) || wanted.is_some() {
            let retry_after = wanted.unwrap_or_default().min(MAX_RETRY_AFTER).try_into().unwrap_or_default();
            Err(SendError::Busy { status, retry_after })
        } else {
            Err(SendError::Refused(status.to_string()))
        }
    }

    /// Returns the answer, which is null unless it is JSON.
    pub async fn json(
        &self,
        method: Method,
        url: &str,
        headers: &[(&str, String)],
        body: &Value,
    ) -> Result<Value, SendError> {
        let headers = [&[("content-type", "application/json".to_owned())], headers].concat();
        let body = if body.is_null() { String::new() } else { body.to_string() };
        Ok(serde_json::from_slice(self.request(method, url, &headers, body).await?.body()).unwrap_or_default())
    }

    pub async fn post(&self, url: &str, headers: &[(&str, String)], body: &Value) -> Result<(), SendError> {
        self.json(Method::POST, url, headers, body).await.map(drop)
    }
}

pub fn join(base: &str, path: &str) -> String {
    format!("{}/{}", base.trim().trim_end_matches('/'), path.trim_start_matches('/'))
}
