//! HTTP requests on behalf of a remote. Redirects are followed here, so that no credential leaves its host.

use std::error::Error;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Certificate, Client, Identity, Method, NoProxy, Proxy, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use tracing::Instrument;
use tracing::field::Empty;
use url::Url;

use crate::address::without_login;
use crate::credentials::Remote;
use crate::digest::Key;
use crate::error::{Result, SourceError};
use crate::fresh::Table;
use crate::job::Job;
use crate::limits;

const MOST_REDIRECTS: usize = 10;
const METADATA_REFUSAL: &str = "link-local addresses, where clouds hand out their credentials, are refused";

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

    pub fn header(&self, name: impl reqwest::header::AsHeaderName) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

/// The `Authorization` header that the remote's Secret stands for.
pub(crate) fn authorization(remote: &Remote) -> Option<SecretString> {
    match ["bearerToken", "username", "password"].map(|key| remote.credentials.expose(key)) {
        ["", "", ""] => None,
        ["", username, password] => Some(format!("Basic {}", STANDARD.encode(format!("{username}:{password}"))).into()),
        [token, ..] => Some(format!("Bearer {token}").into()),
    }
}

impl<'a> Request<'a> {
    pub fn get(remote: &'a Remote, url: &str) -> Result<Self> {
        let url = Url::parse(url)
            .map_err(|error| remote.failed(format!("'{}' is no address: {error}", without_login(url))))?;
        Ok(Self { remote, method: Method::GET, url, accept: "*/*", authorization: None })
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
        self.remote.check_supported()?;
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
        let failed = |error: reqwest::Error| self.remote.failed(causes(&error.without_url()));
        let literal = url.host_str().and_then(|host| host.trim_matches(['[', ']']).parse().ok());
        if literal.is_some_and(is_metadata_service) {
            return Err(self.remote.failed(METADATA_REFUSAL));
        }
        let mut request = self.client(job, url)?.request(self.method.clone(), url.clone()).header(ACCEPT, self.accept);
        if let Some(authorization) = self.authorization.as_ref().filter(|_| url.origin() == self.url.origin()) {
            let unfit = |_| self.remote.unusable("a token holds a character that HTTP does not allow");
            let mut value = HeaderValue::from_str(authorization.expose_secret()).map_err(unfit)?;
            value.set_sensitive(true);
            request = request.header(AUTHORIZATION, value);
        }
        let mut response = request.send().await.map_err(failed)?;
        let mut body = Vec::new();
        let mut size = response.content_length().unwrap_or_default();
        while size <= limits::FILE_BYTES as u64 {
            let Some(chunk) = response.chunk().await.map_err(failed)? else {
                let headers = std::mem::take(response.headers_mut());
                return Ok(Response { status: response.status(), headers, body: body.into(), url: url.clone() });
            };
            body.extend_from_slice(&chunk);
            size = body.len() as u64;
        }
        Err(SourceError::too_large(without_login(url.as_str()), limits::FILE_BYTES))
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
            None => Ok(slot.insert(options.build().map_err(|e| remote.unusable(causes(&e.without_url())))?).clone()),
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

    fn build(&self) -> reqwest::Result<Client> {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange")]
        let provider = rustls::crypto::ring::default_provider();
        // This fails only where a provider is installed already.
        let _ = provider.install_default();
        let mut builder = Client::builder()
            .user_agent(concat!("windlass/", env!("CARGO_PKG_VERSION")))
            .dns_resolver(Resolver)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(limits::CONNECT_TIME)
            .read_timeout(limits::STALL_TIME)
            .timeout(limits::DOWNLOAD_TIME)
            .tls_danger_accept_invalid_certs(self.unverified);
        if !self.authorities.is_empty() {
            builder = builder.tls_certs_only(Certificate::from_pem_bundle(self.authorities.as_bytes())?);
        }
        if !self.certificate.is_empty() {
            builder = builder.identity(Identity::from_pem(format!("{}\n{}\n", self.certificate, self.key).as_bytes())?);
        }
        if !self.proxy.is_empty() {
            builder = builder.proxy(Proxy::all(self.proxy)?.no_proxy(NoProxy::from_string(self.no_proxy)));
        }
        builder.build()
    }
}

/// A user's file can name any address and have its contents put into a manifest.
fn is_metadata_service(address: IpAddr) -> bool {
    const OF_AWS: Ipv6Addr = Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254);
    match address.to_canonical() {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local() || address == OF_AWS,
    }
}

/// Checks the very addresses that are then connected to, so a name can't change its answer in between.
struct Resolver;

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if found.iter().any(|address| is_metadata_service(address.ip())) {
                return Err(METADATA_REFUSAL.into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

/// The outermost error says only that a request failed.
fn causes(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn link_local_addresses_are_told_from_private_and_loopback_ones() {
        for (address, is_refused) in [
            ("169.254.7.7", true),
            ("::ffff:169.254.7.7", true),
            ("fe80::7", true),
            ("10.0.0.7", false),
            ("::1", false),
        ] {
            assert_eq!(is_metadata_service(address.parse().unwrap()), is_refused, "{address}");
        }
    }
}
