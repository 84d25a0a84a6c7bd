//! The client.

use std::time::Duration;

use bytes::Bytes;
use http::header::RETRY_AFTER;
use reqwest::redirect::{Attempt, Policy};
use secrecy::{ExposeSecret, SecretString};

use crate::retry::Retries;
use crate::tls::Tls;
use crate::{Error, link_local};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_REDIRECTS: usize = 10;

/// A load balancer may forget a connection that idles for longer, without a word to either end.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

pub type Request = http::Request<Bytes>;
pub type Response = http::Response<Bytes>;

pub struct Options {
    pub tls: Tls,
    pub proxy: Proxy,
    /// For a whole exchange. None is for streams.
    pub timeout: Option<Duration>,
    /// For a transfer that makes no progress.
    pub stall_timeout: Option<Duration>,
    pub max_reply_bytes: usize,
    /// Whether a 429, a 5xx or a broken connection is tried again. Every request must then be safe to repeat.
    pub retries: bool,
    /// Whether redirects are followed, unless they leave TLS. `Authorization` stays with its origin.
    pub follows_redirects: bool,
    /// Only for addresses that the operator chose.
    pub reaches_link_local: bool,
}

pub enum Proxy {
    /// As `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` say.
    OfEnvironment,
    None,
    Given {
        url: SecretString,
        except: String,
    },
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tls: Tls::default(),
            proxy: Proxy::OfEnvironment,
            timeout: Some(Duration::from_secs(30)),
            stall_timeout: None,
            max_reply_bytes: 1 << 20,
            retries: false,
            follows_redirects: false,
            reaches_link_local: false,
        }
    }
}

/// A cheap handle. Its copies share connections.
#[derive(Clone, Debug)]
pub struct Client {
    inner: reqwest::Client,
    timeout: Option<Duration>,
    max_reply_bytes: usize,
    retries: bool,
    reaches_link_local: bool,
}

fn redirect(attempt: Attempt<'_>) -> reqwest::redirect::Action {
    let was_encrypted = attempt.previous().iter().any(|url| url.scheme() == "https");
    match link_local::check(attempt.url().host_str().and_then(link_local::literal)) {
        Err(refusal) => attempt.error(refusal),
        _ if was_encrypted && attempt.url().scheme() != "https" => attempt.stop(),
        _ if attempt.previous().len() > MAX_REDIRECTS => attempt.stop(),
        Ok(()) => attempt.follow(),
    }
}

impl Client {
    pub fn new(options: Options) -> Result<Self, Error> {
        let Options { timeout, max_reply_bytes, retries, reaches_link_local, .. } = options;
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("windlass/", env!("CARGO_PKG_VERSION")))
            .tls_backend_preconfigured(options.tls.config(&["http/1.1"])?)
            .redirect(if options.follows_redirects { Policy::custom(redirect) } else { Policy::none() })
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT);
        if let Some(timeout) = options.stall_timeout {
            builder = builder.read_timeout(timeout);
        }
        if !reaches_link_local {
            builder = builder.dns_resolver(link_local::Resolver);
        }
        builder = match options.proxy {
            Proxy::OfEnvironment => builder,
            Proxy::None => builder.no_proxy(),
            Proxy::Given { url, except } => builder
                .proxy(reqwest::Proxy::all(url.expose_secret())?.no_proxy(reqwest::NoProxy::from_string(&except))),
        };
        Ok(Self { inner: builder.build()?, timeout, max_reply_bytes, retries, reaches_link_local })
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Returns once the answer's head has come, for a stream or an upgrade. It is tried once.
    pub async fn open(&self, request: Request) -> Result<reqwest::Response, Error> {
        Ok(self.inner.execute(self.prepare(request)?).await?)
    }

    /// The whole answer, whatever its status.
    pub async fn send(&self, request: Request) -> Result<Response, Error> {
        let mut retries = Retries::default();
        loop {
            let outcome = self.exchange(self.prepare(request.clone())?).await;
            let wait = match &outcome {
                _ if !self.retries => None,
                Ok(Ok(response)) => {
                    let wanted = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
                    retries.after_answer(response.status().as_u16(), wanted.unwrap_or_default(), jiff::Timestamp::now())
                }
                Err(error) if !error.is_connect() && !error.is_timeout() && !error.is_redirect() => {
                    retries.after_broken_connection()
                }
                _ => None,
            };
            match wait {
                Some(wait) => tokio::time::sleep(wait).await,
                None => return outcome?,
            }
        }
    }

    fn prepare(&self, request: Request) -> Result<reqwest::Request, Error> {
        let mut request = reqwest::Request::try_from(request)?;
        if !self.reaches_link_local {
            link_local::check(request.url().host_str().and_then(link_local::literal))?;
        }
        *request.timeout_mut() = self.timeout;
        Ok(request)
    }

    /// The outer error is the network's, and the inner one a refusal of the answer.
    async fn exchange(&self, request: reqwest::Request) -> reqwest::Result<Result<Response, Error>> {
        let (mut received, mut body) = (self.inner.execute(request).await?, Vec::new());
        let mut size = received.content_length().unwrap_or_default();
        while size <= self.max_reply_bytes as u64 {
            let Some(chunk) = received.chunk().await? else {
                let mut response = Response::new(body.into());
                (*response.status_mut(), *response.headers_mut()) = (received.status(), received.headers().clone());
                return Ok(Ok(response));
            };
            body.extend_from_slice(&chunk);
            size = body.len() as u64;
        }
        Ok(Err(Error::TooLarge(self.max_reply_bytes)))
    }
}
