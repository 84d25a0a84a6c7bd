//! Opens one tunnel.

use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{
    AUTHORIZATION, CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, SEC_WEBSOCKET_VERSION,
    UPGRADE,
};
use http::{HeaderValue, StatusCode};
use tokio::io::{AsyncBufReadExt, BufReader};
use url::Url;
use windlass_http::tls::{self, CertificateDer, Tls, Trust};
use windlass_http::{Client, Options};

use crate::tunnel::{self, End, Stream};

const TIMEOUT: Duration = Duration::from_secs(20);

/// The files are read for each attempt, so a new token or certificate needs no restart.
pub struct Dialer {
    /// From [`Dialer::address`].
    pub server: Url,
    pub token_file: PathBuf,
    /// Authorities to trust in place of the system's.
    pub ca_file: Option<PathBuf>,
    /// Certificates of the server itself, which are trusted whatever names they bear.
    pub pinned_file: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum DialError {
    #[error("the server's address must be https://HOST[:PORT][/PATH], without a login or a query")]
    Address,
    #[error("cannot use {}: {cause}", .file.display())]
    File { file: PathBuf, cause: String },
    #[error("{0}; for a server with a private certificate, set WINDLASS_AGENT_CA_FILE or WINDLASS_AGENT_PINNED_FILE")]
    Untrusted(String),
    #[error("{0}")]
    Unreachable(String),
    #[error("the server does not know the token; issue one with `windlass cluster add NAME --agent --upsert`")]
    Refused,
    #[error(
        "the answer ({0}) is no tunnel; check that the address is Windlass's, and that its ingress passes WebSockets"
    )]
    NoTunnel(StatusCode),
}

impl DialError {
    fn file(file: &Path, cause: impl ToString) -> Self {
        Self::File { file: file.to_owned(), cause: cause.to_string() }
    }

    fn of(error: impl std::error::Error + 'static) -> Self {
        match windlass_http::Error::of(&error) {
            error @ windlass_http::Error::Untrusted(_) => Self::Untrusted(error.to_string()),
            error => Self::Unreachable(error.to_string()),
        }
    }
}

/// Without a byte-order mark, or white space around it.
fn read(file: &Path) -> Result<String, DialError> {
    let text = std::fs::read_to_string(file).map_err(|error| DialError::file(file, error))?;
    Ok(text.trim_start_matches('\u{feff}').trim().to_owned())
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, DialError> {
    tls::certificates(read(file)?.as_bytes()).map_err(|_| DialError::file(file, "it must hold certificates in PEM"))
}

impl Dialer {
    /// An address without a scheme means https. No other is allowed, since the server is given the whole cluster.
    pub fn address(given: &str) -> Result<Url, DialError> {
        let url =
            if given.contains("://") { Url::parse(given) } else { Url::parse(&format!("https://{}", given.trim())) };
        let is_plain = |url: &Url| {
            url.username().is_empty() && url.password().is_none() && url.query().is_none() && url.fragment().is_none()
        };
        url.ok().filter(|url| url.scheme() == "https" && is_plain(url)).ok_or(DialError::Address)
    }

    /// Finds at the start what no further attempt would fix.
    pub fn check(&self) -> Result<(), DialError> {
        self.authorization().and(self.client()).map(drop)
    }

    fn authorization(&self) -> Result<HeaderValue, DialError> {
        let token = read(&self.token_file)?;
        let header = HeaderValue::from_str(&format!("Bearer {token}")).ok().filter(|_| !token.is_empty());
        let mut header =
            header.ok_or_else(|| DialError::file(&self.token_file, "it must hold the token, on one line"))?;
        header.set_sensitive(true);
        Ok(header)
    }

    /// It follows `HTTPS_PROXY` and `NO_PROXY`. There is no way to turn the check of the server off.
    fn client(&self) -> Result<Client, DialError> {
        let authorities = self.ca_file.as_deref().map(certificates).transpose()?;
        // A server's self-signed certificate cannot know the name by which agents reach it, so it is recognised whole.
        let mut pinned = self.pinned_file.as_deref().map(certificates).transpose()?.unwrap_or_default();
        pinned.extend(authorities.iter().flatten().cloned());
        let tls = Tls { trust: authorities.map_or(Trust::System, Trust::Only), pinned, identity: None };
        Client::new(Options { tls, timeout: None, reaches_link_local: true, ..Options::default() })
            .map_err(DialError::of)
    }

    pub(super) async fn dial(&self) -> Result<Box<dyn Stream>, DialError> {
        let key = BASE64_STANDARD.encode(fastrand::u128(..).to_le_bytes());
        let request = http::Request::get(format!("{}{}", self.server.as_str().trim_end_matches('/'), tunnel::PATH))
            .header(AUTHORIZATION, self.authorization()?)
            .header(CONNECTION, "Upgrade")
            .header(UPGRADE, "websocket")
            .header(SEC_WEBSOCKET_VERSION, "13")
            .header(SEC_WEBSOCKET_PROTOCOL, tunnel::PROTOCOL)
            .header(SEC_WEBSOCKET_KEY, &key);
        let (client, request) = (self.client()?, request.body(Default::default()).map_err(DialError::of)?);
        let late = |_| DialError::Unreachable(format!("no answer within {} s", TIMEOUT.as_secs()));
        let response =
            tokio::time::timeout(TIMEOUT, client.open(request)).await.map_err(late)?.map_err(DialError::of)?;
        let has = |name, value: &str| response.headers().get(name).is_some_and(|found| found == value);
        let is_tunnel = has(SEC_WEBSOCKET_ACCEPT, &tunnel::acceptance(key.as_bytes()))
            && has(SEC_WEBSOCKET_PROTOCOL, tunnel::PROTOCOL);
        match response.status() {
            StatusCode::SWITCHING_PROTOCOLS if is_tunnel => {
                let upgraded = Box::new(response.upgrade().await.map_err(DialError::of)?);
                let mut stream = BufReader::new(tunnel::websocket(upgraded, End::Dialing));
                // An ingress may complete the upgrade by itself, so the tunnel counts as open once the server has spoken.
                tokio::time::timeout(TIMEOUT, stream.fill_buf()).await.map_err(late)?.map_err(DialError::of)?;
                Ok(Box::new(stream))
            }
            StatusCode::UNAUTHORIZED => Err(DialError::Refused),
            status => Err(DialError::NoTunnel(status)),
        }
    }
}
