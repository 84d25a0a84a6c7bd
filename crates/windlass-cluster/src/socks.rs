//! A client through a SOCKS5 proxy. `kube` has one, but it drops the proxy's login and takes 80 for its default port.

use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::SocksV5;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use kube::{Client, Config};
use percent_encoding::percent_decode_str;
use tower::ServiceBuilder;

use crate::tunnels::BoxError;

const DEFAULT_PORT: u16 = 1080;

pub struct Proxy {
    address: Uri,
    login: Option<(String, String)>,
}

impl Proxy {
    pub fn of(config: &Config) -> Option<Self> {
        let url = config.proxy_url.as_ref().filter(|url| matches!(url.scheme_str(), Some("socks5" | "socks5h")))?;
        let address = format!("socks5://{}:{}", url.host()?, url.port_u16().unwrap_or(DEFAULT_PORT)).parse().ok()?;
        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let login =
            url.authority()?.as_str().rsplit_once('@').map(|(login, _)| login.split_once(':').unwrap_or((login, "")));
        Some(Self { address, login: login.map(|(user, password)| (decode(user), decode(password))) })
    }

    pub fn client(self, config: &Config) -> Result<Client, kube::Error> {
        let mut direct = HttpConnector::new();
        direct.enforce_http(false);
        direct.set_connect_timeout(config.connect_timeout);
        let mut socks = SocksV5::new(self.address, direct);
        if let Some((user, password)) = self.login {
            socks = socks.with_auth(user, password);
        }
        let http = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .build::<_, Body>(config.rustls_https_connector_with_connector(socks)?);
        let service = ServiceBuilder::new()
            .layer(config.base_uri_layer())
            .option_layer(config.auth_layer()?)
            .layer(config.extra_headers_layer()?)
            .map_err(BoxError::from)
            .service(http);
        Ok(Client::new(service, config.default_namespace.clone()))
    }
}
