//! Opens a stream to an API server: TCP, a proxy if there is one, and TLS.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::rt::TokioIo;
use kube::Config;
use kube::client::ConfigExt;
use percent_encoding::percent_decode_str;
use rustls::client::ResolvesClientCert;
use rustls::pki_types::ServerName;
use secrecy::ExposeSecret;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;
use tower::util::BoxService;
use tower::{Service, ServiceExt};
use windlass_http::tls::{self, Tls, Trust};

use crate::BoxError;

const SOCKS_PORT: u16 = 1080;
/// For connections that have no pings of HTTP/2.
const TCP_PROBE_INTERVAL: Duration = Duration::from_secs(10);
const TCP_PROBES: u32 = 3;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub struct Dialer {
    /// With its port, which a proxy must be told.
    server: Uri,
    /// Absent for plain HTTP.
    server_name: Option<ServerName<'static>>,
    proxy: Option<Proxy>,
    trust: Trust,
    /// A Pod's, which is read for each connection, since the kubelet replaces it.
    authorities_file: Option<PathBuf>,
    identity: Arc<dyn ResolvesClientCert>,
}

#[derive(Clone)]
struct Proxy {
    address: Uri,
    login: Option<(String, String)>,
}

impl Proxy {
    /// An error does not quote the address, which may hold a password.
    fn parse(url: &Uri) -> Result<Self, BoxError> {
        let (scheme, default_port) = match url.scheme_str() {
            Some("socks5" | "socks5h") => ("socks5", SOCKS_PORT),
            Some("http") => ("http", 80),
            Some("https") => ("https", 443),
            _ => return Err("the proxy is neither HTTP nor SOCKS5".into()),
        };
        let authority = url.authority().ok_or("the proxy has no host")?;
        let address = format!("{scheme}://{}:{}", authority.host(), url.port_u16().unwrap_or(default_port)).parse()?;
        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let login = authority.as_str().rsplit_once('@').map(|(login, _)| login.split_once(':').unwrap_or((login, "")));
        Ok(Self { address, login: login.map(|(user, password)| (decode(user), decode(password))) })
    }
}

fn name_of(host: &str) -> Result<ServerName<'static>, BoxError> {
    Ok(ServerName::try_from(host.trim_matches(['[', ']']).to_owned())?)
}

/// The client certificate of a kubeconfig's user.
fn identity(config: &Config) -> Result<Arc<dyn ResolvesClientCert>, BoxError> {
    let read = |data: Option<&str>, file: &Option<String>| -> Result<Option<Vec<u8>>, BoxError> {
        match (data, file) {
            (Some(data), _) => Ok(Some(STANDARD.decode(data.split_whitespace().collect::<String>())?)),
            (None, Some(file)) => {
                Ok(Some(std::fs::read(file).map_err(|error| format!("cannot read {file}: {error}"))?))
            }
            (None, None) => Ok(None),
        }
    };
    let user = &config.auth_info;
    let chain = read(user.client_certificate_data.as_deref(), &user.client_certificate)?;
    let key = read(user.client_key_data.as_ref().map(ExposeSecret::expose_secret), &user.client_key)?;
    let identity = match (chain, key) {
        (Some(chain), Some(key)) => Some(tls::identity(&chain, &key)?),
        // Only the library can run a kubeconfig's plugin, which may print a certificate.
        (None, None) if user.exec.is_some() => {
            let mut plugin_only = config.clone();
            (plugin_only.root_cert, plugin_only.root_cert_file) = (Some(Vec::new()), None);
            tls::install_provider();
            return Ok(plugin_only.rustls_client_config()?.client_auth_cert_resolver);
        }
        (None, None) => None,
        _ => return Err("a client certificate and its key must be given together".into()),
    };
    Ok(Tls { identity, ..Tls::default() }.config(&[])?.client_auth_cert_resolver)
}

/// A connector that hands out this stream, once.
fn opened(stream: Box<dyn Stream>) -> BoxService<Uri, TokioIo<Box<dyn Stream>>, std::io::Error> {
    let mut open = Some(TokioIo::new(stream));
    let take = move |_| std::future::ready(open.take().ok_or(std::io::ErrorKind::NotConnected.into()));
    BoxService::new(tower::service_fn(take))
}

impl Dialer {
    pub fn new(config: &Config) -> Result<Self, BoxError> {
        let url = &config.cluster_url;
        let (host, is_encrypted) = (url.host().ok_or("the address has no host")?, url.scheme_str() != Some("http"));
        let port = url.port_u16().unwrap_or(if is_encrypted { 443 } else { 80 });
        let trust = match &config.root_cert {
            _ if config.accept_invalid_certs => Trust::Anyone,
            Some(given) => Trust::Only(given.iter().cloned().map(Into::into).collect()),
            None => Trust::System,
        };
        Ok(Self {
            server: format!("https://{host}:{port}").parse()?,
            server_name: is_encrypted
                .then(|| name_of(config.tls_server_name.as_deref().unwrap_or(host)))
                .transpose()?,
            proxy: config.proxy_url.as_ref().map(Proxy::parse).transpose()?,
            authorities_file: config.root_cert_file.clone().filter(|_| !config.accept_invalid_certs),
            identity: identity(config)?,
            trust,
        })
    }

    pub fn shows_certificate(&self) -> bool {
        self.identity.has_certs()
    }

    /// The stream, and whether the server has agreed to HTTP/2 on it.
    pub async fn dial(&self, protocols: &[&str]) -> Result<(Box<dyn Stream>, bool), BoxError> {
        let stream = self.reach().await?;
        let Some(name) = self.server_name.clone() else { return Ok((stream, false)) };
        let mut config = Tls::from(self.trust()).config(protocols)?;
        config.client_auth_cert_resolver = self.identity.clone();
        let stream = TlsConnector::from(Arc::new(config)).connect(name, stream).await?;
        let is_http2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
        Ok((Box::new(stream), is_http2))
    }

    fn trust(&self) -> Trust {
        let pem = self.authorities_file.as_ref().and_then(|file| std::fs::read(file).ok());
        pem.and_then(|pem| tls::certificates(&pem).ok()).map_or_else(|| self.trust.clone(), Trust::Only)
    }

    async fn reach(&self) -> Result<Box<dyn Stream>, BoxError> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_keepalive(Some(TCP_PROBE_INTERVAL));
        tcp.set_keepalive_interval(Some(TCP_PROBE_INTERVAL));
        tcp.set_keepalive_retries(Some(TCP_PROBES));
        let server = self.server.clone();
        let Some(Proxy { address, login }) = self.proxy.clone() else {
            return Ok(Box::new(tcp.oneshot(server).await?.into_inner()));
        };
        if address.scheme_str() == Some("socks5") {
            let mut socks = SocksV5::new(address, tcp);
            if let Some((user, password)) = login {
                socks = socks.with_auth(user, password);
            }
            return Ok(Box::new(socks.oneshot(server).await?.into_inner()));
        }
        let mut stream: Box<dyn Stream> = Box::new(tcp.oneshot(address.clone()).await?.into_inner());
        if address.scheme_str() == Some("https") {
            let trust = match self.trust() {
                Trust::Only(given) => Trust::SystemAnd(given),
                other => other,
            };
            let connector = TlsConnector::from(Arc::new(Tls::from(trust).config(&["http/1.1"])?));
            stream = Box::new(connector.connect(name_of(address.host().unwrap_or_default())?, stream).await?);
        }
        let mut tunnel = Tunnel::new(address, opened(stream));
        if let Some((user, password)) = login {
            tunnel = tunnel.with_auth(format!("Basic {}", STANDARD.encode(format!("{user}:{password}"))).try_into()?);
        }
        Ok(tunnel.call(server).await?.into_inner())
    }
}
