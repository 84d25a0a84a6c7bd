//! HTTP requests on behalf of a remote. Redirects are followed here, since each host has its own certificates, and no
//! credential may leave its host.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION};
use http::{Method, StatusCode};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use tracing::Instrument;
use tracing::field::Empty;
use url::Url;
use windlass_http::tls::{self, Tls, Trust};
use windlass_http::{Client, Options, Proxy};

use crate::address::without_login;
use crate::credentials::Remote;
use crate::digest::Key;
use crate::error::{Result, SourceError};
use crate::fresh::Table;
use crate::job::Job;
use crate::limits;

pub(crate) const MOST_REDIRECTS: usize = 10;

#[derive(Default)]
pub(crate) struct State {
    clients: Table<Mutex<Option<Client>>>,
}

pub(crate) struct Request<'a> {
    pub remote: &'a Remote,
    pub method: Method,
    pub url: Url,
    pub accept: &'a str,
    /// Sent to the origin of `url`, and to no other.
    pub authorization: Option<SecretString>,
    /// An encoded form. It too goes to no other origin.
    pub form: Option<SecretString>,
}

pub(crate) struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Where the answer came from, after redirects.
    pub url: Url,
}

impl Response {
    pub fn success(self, remote: &Remote) -> Result<Bytes> {
        self.check(remote).map(|response| response.body)
    }

    pub fn check(self, remote: &Remote) -> Result<Self> {
        let advice = match self.status {
            status if status.is_success() => return Ok(self),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "; check its repository or repo-creds Secret",
            _ => "",
        };
        Err(remote.failed(format!("{} answered {}{advice}", without_login(self.url.as_str()), self.status)))
    }

    pub fn header(&self, name: impl http::header::AsHeaderName) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

/// The `Authorization` header that the remote's Secret stands for.
pub(crate) fn authorization(remote: &Remote) -> Option<SecretString> {
    match ["bearerToken", "username", "password"].map(|key| remote.credentials.expose(key)) {
        ["", "", ""] => None,
        ["", username, password] => Some(basic(username, password)),
        [token, ..] => Some(format!("Bearer {token}").into()),
    }
}

pub(crate) fn basic(username: &str, password: &str) -> SecretString {
    format!("Basic {}", STANDARD.encode(format!("{username}:{password}"))).into()
}

impl<'a> Request<'a> {
    pub fn get(remote: &'a Remote, url: &str) -> Result<Self> {
        let url = Url::parse(url)
            .map_err(|error| remote.failed(format!("'{}' is no address: {error}", without_login(url))))?;
        Ok(Self { remote, method: Method::GET, url, accept: "*/*", authorization: None, form: None })
    }

    /// Returns any answer but a redirect, whatever its status.
    pub async fn send(&self, job: &Job) -> Result<Response> {
        // The rest of the address may be signed, or hold a token.
        let span = tracing::info_span!(target: "traces", "download", server.address = self.url.host_str(), http.response.status_code = Empty, "error.type" = Empty);
        let outcome = self.follow(job).instrument(span.clone()).await;
        match &outcome {
            Ok(response) => span.record("http.response.status_code", response.status.as_u16()),
            Err(_) => span.record("error.type", "download"),
        };
        outcome
    }

    async fn follow(&self, job: &Job) -> Result<Response> {
        let _permit = job.shared.fetches.acquire().await;
        let mut url = self.url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let response = self.send_to(job, &url).await?;
            if !response.status.is_redirection() {
                return Ok(response);
            }
            let next = url.join(response.header(LOCATION)).map_err(|error| self.remote.failed(error))?;
            if url.scheme() == "https" && next.scheme() != "https" {
                return Err(self.remote.failed("it redirects from HTTPS to an unencrypted address"));
            }
            url = next;
        }
        Err(self.remote.failed(format!("it redirects more than {MOST_REDIRECTS} times")))
    }

    async fn send_to(&self, job: &Job, url: &Url) -> Result<Response> {
        let mut request = http::Request::builder().method(&self.method).uri(url.as_str()).header(ACCEPT, self.accept);
        let is_own_origin = url.origin() == self.url.origin();
        if let Some(authorization) = self.authorization.as_ref().filter(|_| is_own_origin) {
            let unfit = |_| self.remote.unusable("a token holds a character that HTTP does not allow");
            let mut value = HeaderValue::from_str(authorization.expose_secret()).map_err(unfit)?;
            value.set_sensitive(true);
            request = request.header(AUTHORIZATION, value);
        }
        let request = match &self.form {
            Some(form) if is_own_origin => request
                .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
                .body(form.expose_secret().to_owned().into()),
            _ => request.body(Bytes::new()),
        };
        match self.client(job, url)?.send(request.map_err(|error| self.remote.failed(error))?).await {
            Ok(response) => {
                let (head, body) = response.into_parts();
                Ok(Response { status: head.status, headers: head.headers, body, url: url.clone() })
            }
            Err(windlass_http::Error::TooLarge(limit)) => {
                Err(SourceError::too_large(without_login(url.as_str()), limit))
            }
            Err(error) => Err(self.remote.failed(error)),
        }
    }

    fn client(&self, job: &Job, url: &Url) -> Result<Client> {
        let (remote, host) = (self.remote, url.host_str().unwrap_or_default());
        let is_own_host = host == remote.address.host;
        let own = |key| if is_own_host { remote.credentials.expose(key) } else { "" };
        let options = ClientOptions {
            authorities: job.settings.certificates(host).unwrap_or_default(),
            certificate: own("tlsClientCertData"),
            key: own("tlsClientCertKey"),
            proxy: remote.credentials.expose("proxy"),
            no_proxy: remote.credentials.expose("noProxy"),
            unverified: is_own_host && remote.credentials.flag("insecure"),
        };
        let slot = job.shared.http.clients.get(options.key().finish());
        let mut slot = slot.lock();
        match &*slot {
            Some(client) => Ok(client.clone()),
            None => Ok(slot.insert(options.build().map_err(|error| remote.unusable(error))?).clone()),
        }
    }
}

struct ClientOptions<'a> {
    authorities: &'a str,
    certificate: &'a str,
    key: &'a str,
    proxy: &'a str,
    no_proxy: &'a str,
    unverified: bool,
}

impl ClientOptions<'_> {
    fn key(&self) -> Key {
        let texts = [self.authorities, self.certificate, self.key, self.proxy, self.no_proxy];
        texts.into_iter().fold(Key::new("client").with([u8::from(self.unverified)]), Key::with)
    }

    fn build(&self) -> Result<Client, windlass_http::Error> {
        let mut tls = Tls::from(Trust::of(self.authorities, self.unverified)?);
        if !self.certificate.is_empty() {
            tls.identity = Some(tls::identity(self.certificate.as_bytes(), self.key.as_bytes())?);
        }
        let proxy = match self.proxy {
            "" => Proxy::OfEnvironment,
            url => Proxy::Given { url: url.into(), except: self.no_proxy.into() },
        };
        Client::new(Options {
            tls,
            proxy,
            timeout: Some(limits::DOWNLOAD_TIME),
            stall_timeout: Some(limits::STALL_TIME),
            max_reply_bytes: limits::FILE_BYTES,
            retries: true,
            ..Options::default()
        })
    }
}
