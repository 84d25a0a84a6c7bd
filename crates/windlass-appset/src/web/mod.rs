//! Requests to hosting services and plugins. A token goes to its own origin and nowhere else, and is in no error.

mod cache;
mod pages;
mod rate_limit;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderValue};
use http::{Method, Request, StatusCode};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};
use url::Url;
use windlass_http::tls::Trust;
use windlass_http::{Client, Options};

use self::cache::Cache;
pub use self::pages::{Item, Next, Page};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BODY_BYTES: usize = 32 << 20;
/// Redirects and short waits for a rate limit, together.
const MAX_ATTEMPTS: usize = 6;
/// A longer wait fails the generator, which is tried again when the wait is over.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
const MAX_CLIENTS: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum WebError {
    #[error("the address is not an http or https URL: {0}")]
    Address(String),
    #[error("the token holds a character that a header can't; check its Secret")]
    Token,
    #[error("the CA certificates can't be used: {0}")]
    Certificates(String),
    #[error("{url} could not be reached: {reason}")]
    Unreachable { url: String, reason: String },
    #[error("{url} answered {status}{detail}")]
    Refused { url: String, status: StatusCode, detail: String },
    #[error("{origin} limits the rate of requests; nothing is asked of it before {shown}")]
    RateLimited { origin: String, until: Instant, shown: jiff::Timestamp },
    #[error("the answer of {url} can't be used: {reason}")]
    Unusable { url: String, reason: String },
}

impl WebError {
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Refused { status: StatusCode::NOT_FOUND, .. })
    }

    fn unusable(url: &Url, reason: impl ToString) -> Self {
        Self::Unusable { url: shown(url), reason: reason.to_string() }
    }
}

/// Without the login and the query, either of which may hold a secret.
fn shown(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Tls {
    pub insecure: bool,
    /// PEM certificates that stand in for the system's authorities.
    pub authorities: String,
}

/// A token, and how a service wants it sent.
pub struct Credential {
    pub header: &'static str,
    pub prefix: &'static str,
    pub token: SecretString,
}

impl Credential {
    pub fn bearer(token: SecretString) -> Self {
        Self { header: "authorization", prefix: "Bearer ", token }
    }

    pub fn basic(username: &str, password: &SecretString) -> Self {
        let login = BASE64_STANDARD.encode(format!("{username}:{}", password.expose_secret().trim()));
        Self { header: "authorization", prefix: "Basic ", token: login.into() }
    }

    /// `kubectl create secret --from-file` keeps the file's last line break.
    fn expose(&self) -> &str {
        self.token.expose_secret().trim()
    }
}

/// A service as one token sees it. Rate limits and cached answers belong to one identity.
type Identity = [u8; 32];

/// What all ApplicationSets share. It holds nothing until the first request.
#[derive(Default)]
pub struct Web {
    clients: Mutex<HashMap<Tls, Client>>,
    accounts: Mutex<HashMap<Identity, Arc<Account>>>,
    cache: Mutex<Cache>,
}

/// Holds the end of any rate limit. Its lock is held during a request, as GitHub asks for one at a time.
type Account = tokio::sync::Mutex<Option<rate_limit::Pause>>;

pub struct Service<'a> {
    web: &'a Web,
    client: Client,
    pub base: Url,
    credential: Option<Credential>,
    identity: Identity,
    account: Arc<Account>,
    pub timeout: Duration,
}

#[derive(Clone)]
struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: Bytes,
}

impl Reply {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim).filter(|value| !value.is_empty())
    }

    /// The parser's own message would quote the answer, which the ApplicationSet's author may have no right to read.
    fn json<T: DeserializeOwned>(&self, url: &Url) -> Result<T, WebError> {
        serde_json::from_slice(&self.body).map_err(|error| {
            let reason = format!("it is not the documented JSON at line {}, column {}", error.line(), error.column());
            WebError::unusable(url, reason)
        })
    }
}

pub fn parse_url(address: &str) -> Result<Url, WebError> {
    let url = Url::parse(address.trim()).map_err(|error| WebError::Address(error.to_string()))?;
    match url.scheme() {
        "http" | "https" => Ok(url),
        other => Err(WebError::Address(format!("it starts with {other}:"))),
    }
}

impl Web {
    pub fn service(&self, base: Url, credential: Option<Credential>, tls: &Tls) -> Result<Service<'_>, WebError> {
        let token = credential.as_ref().map_or("", Credential::expose);
        let origin = base.origin().ascii_serialization();
        let identity =
            Sha256::digest([&origin, base.username(), base.password().unwrap_or(""), token].join("\n")).into();
        let mut accounts = self.accounts.lock();
        let is_paused = |account: &Account| account.try_lock().is_ok_and(|pause| pause.is_some_and(|p| !p.is_over()));
        accounts.retain(|_, account| Arc::strong_count(account) > 1 || is_paused(account));
        let account = accounts.entry(identity).or_default().clone();
        Ok(Service { web: self, client: self.client(tls)?, base, credential, identity, account, timeout: TIMEOUT })
    }

    fn client(&self, tls: &Tls) -> Result<Client, WebError> {
        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(tls) {
            return Ok(client.clone());
        }
        let unusable = |error: windlass_http::Error| WebError::Certificates(error.to_string());
        let trust = Trust::of(&tls.authorities, tls.insecure).map_err(unusable)?;
        // A generator that fails is run again, and a rate limit pauses all that share the token, so nothing is retried here.
        let client = Client::new(Options { tls: trust.into(), max_reply_bytes: MAX_BODY_BYTES, ..Options::default() });
        if clients.len() >= MAX_CLIENTS {
            clients.clear();
        }
        Ok(clients.entry(tls.clone()).or_insert(client.map_err(unusable)?).clone())
    }
}

impl Service<'_> {
    /// Each segment and each value of the query is encoded, so it stays one segment or value.
    pub fn url(&self, segments: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        for (name, value) in query.iter().filter(|(_, value)| !value.is_empty()) {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }

    pub async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T, WebError> {
        self.send(Method::GET, &url, None).await?.json(&url)
    }

    /// `None` where the service answers 404.
    pub async fn find<T: DeserializeOwned>(&self, url: Url) -> Result<Option<T>, WebError> {
        match self.send(Method::GET, &url, None).await {
            Err(error) if error.is_not_found() => Ok(None),
            reply => reply?.json(&url).map(Some),
        }
    }

    pub async fn post<T: DeserializeOwned>(&self, url: Url, body: &Value) -> Result<T, WebError> {
        self.send(Method::POST, &url, Some(body)).await?.json(&url)
    }

    async fn send(&self, method: Method, url: &Url, body: Option<&Value>) -> Result<Reply, WebError> {
        let mut pause = self.account.lock().await;
        let mut url = url.clone();
        for attempt in 1..=MAX_ATTEMPTS {
            if let Some(rate_limit::Pause { until, shown }) = pause.filter(|pause| !pause.is_over()) {
                if until > Instant::now() + LONGEST_WAIT || attempt == MAX_ATTEMPTS {
                    return Err(WebError::RateLimited { origin: url.origin().ascii_serialization(), until, shown });
                }
                tokio::time::sleep_until(until.into()).await;
            }
            let reply = self.exchange(&method, &url, body).await?;
            let limit = rate_limit::read(&reply, jiff::Timestamp::now());
            *pause = limit.map(rate_limit::Pause::lasting);
            match (reply.status, reply.header("location")) {
                (StatusCode::OK | StatusCode::CREATED, _) => return Ok(reply),
                _ if limit.is_some() && rate_limit::is_refusal(&reply) => {}
                (status, Some(location)) if status.is_redirection() => url = self.redirected(&url, location)?,
                (status, _) => return Err(WebError::Refused { url: shown(&url), status, detail: self.detail(&reply) }),
            }
        }
        Err(WebError::unusable(&url, "it redirects too often"))
    }

    fn redirected(&self, from: &Url, location: &str) -> Result<Url, WebError> {
        let to = from.join(location).ok().filter(|to| to.origin() == self.base.origin());
        to.ok_or_else(|| WebError::unusable(from, "it redirects to another host or port; give that address instead"))
    }

    /// The service's own explanation, where it gives one in a usual field.
    fn detail(&self, reply: &Reply) -> String {
        let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let places = [&body["message"], &body["error"], &body["error"]["message"], &body["errors"][0]["message"]];
        let Some(message) = places.into_iter().find_map(Value::as_str) else { return String::new() };
        let token = self.credential.as_ref().map(Credential::expose).filter(|token| !token.is_empty());
        let message = token.map_or(message.to_owned(), |token| message.replace(token, "[token]"));
        format!(": {}", message.chars().take(300).collect::<String>())
    }

    /// One request. A GET is conditional where an earlier answer is cached: GitHub does not count those that hit.
    async fn exchange(&self, method: &Method, url: &Url, body: Option<&Value>) -> Result<Reply, WebError> {
        let mut request =
            Request::builder().method(method).uri(url.as_str()).header(header::ACCEPT, "application/json");
        if let Some(credential) = &self.credential {
            let value = HeaderValue::from_str(&format!("{}{}", credential.prefix, credential.expose()));
            let mut value = value.map_err(|_| WebError::Token)?;
            value.set_sensitive(true);
            request = request.header(credential.header, value);
        }
        let cached = body.is_none().then(|| self.web.cache.lock().get(self.identity, url)).flatten();
        if let Some(tag) = cached.as_ref().and_then(|cached| cached.header("etag")) {
            request = request.header(header::IF_NONE_MATCH, tag);
        }
        let request = match body {
            Some(body) => request.header(header::CONTENT_TYPE, "application/json").body(body.to_string().into()),
            None => request.body(Bytes::new()),
        };
        let request = request.map_err(|error| WebError::Address(error.to_string()))?;
        let (head, received) = match self.client.clone().with_timeout(self.timeout).send(request).await {
            Ok(response) => response.into_parts(),
            Err(windlass_http::Error::TooLarge(limit)) => {
                return Err(WebError::unusable(url, format!("it is longer than {} MiB", limit >> 20)));
            }
            Err(error) => return Err(WebError::Unreachable { url: shown(url), reason: error.to_string() }),
        };
        let reply = Reply { status: head.status, headers: head.headers, body: received };
        match (reply.status, cached) {
            (StatusCode::NOT_MODIFIED, Some(cached)) => Ok(cache::revalidated(cached, reply)),
            (StatusCode::OK, _) if body.is_none() && !pages::may_grow_unseen(url, &reply) => {
                self.web.cache.lock().insert(self.identity, url, &reply);
                Ok(reply)
            }
            _ => Ok(reply),
        }
    }
}
