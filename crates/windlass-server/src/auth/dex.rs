//! The Dex of `dex.config`, which runs apart and is served under this server's address.

use std::sync::{Arc, OnceLock};

use secrecy::ExposeSecret;
use serde_json::Value;
use windlass_api::StringMap;
use windlass_core::dex::{CERTIFICATE_NAME, TLS_SECRET, certificate_seed};
use windlass_core::object::{items, text};
use windlass_http::tls::{self, CertificateDer, Tls, Trust};
use windlass_http::{Client, Options, Proxy};
use windlass_mtls::Issued;
use windlass_wire::messages::settings::{Connector, DexConfig};

use crate::config::Secrets;

/// Where Dex listens.
#[derive(Clone, Default)]
pub struct DexServer {
    /// `HOST:PORT`, or a URL.
    pub address: String,
    pub is_plaintext: bool,
    /// Otherwise any certificate is taken, since the Dex of Argo CD makes its own at each start.
    pub is_strict: bool,
}

#[derive(Clone)]
pub struct Route {
    /// This server's, without a final slash.
    pub url: String,
    origin: String,
    /// In PEM. None where nothing is checked.
    authorities: Option<String>,
    /// The certificates that a Dex which Windlass runs would show. They count under any name.
    own: Vec<CertificateDer<'static>>,
    /// Made at its first use, so that the requests share its connections.
    client: Arc<OnceLock<Client>>,
}

impl PartialEq for Route {
    fn eq(&self, other: &Self) -> bool {
        (&self.url, &self.origin, &self.authorities, &self.own)
            == (&other.url, &other.origin, &other.authorities, &other.own)
    }
}

/// The connectors, for the login page, if `dex.config` is in force.
pub fn read(argocd_cm: &StringMap, problems: &mut Vec<String>) -> Option<DexConfig> {
    let given = |key: &str| argocd_cm.get(key).filter(|text| !text.trim().is_empty());
    // The parser's own message could quote a connector's secret.
    let problem = match windlass_core::yaml::parse(given("dex.config")?) {
        Ok(Value::Null) => return None,
        Ok(Value::Object(keys)) if keys.is_empty() => return None,
        Ok(Value::Object(_)) if given("oidc.config").is_some() => "oidc.config is set too, and goes first",
        Ok(Value::Object(_)) if given("url").is_none() => "the key url of argocd-cm is not set",
        Ok(document @ Value::Object(_)) => {
            let connector =
                |one: &Value| Connector { name: text(&one["name"]).into(), r#type: text(&one["type"]).into() };
            return Some(DexConfig { connectors: items(&document["connectors"]).iter().map(connector).collect() });
        }
        _ => "it is no YAML mapping",
    };
    problems.push(format!("dex.config has no effect, since {problem}"));
    None
}

impl DexServer {
    pub(crate) fn route(&self, url: &str, secrets: &Secrets, server_key: &[u8]) -> Route {
        let (address, scheme) = (self.address.trim_end_matches('/'), if self.is_plaintext { "http" } else { "https" });
        let origin = if address.contains("://") { address.to_owned() } else { format!("{scheme}://{address}") };
        let pem = ["ca.crt", "tls.crt"].into_iter().filter_map(|key| secrets.get(TLS_SECRET, key));
        let authorities = self.is_strict.then(|| pem.map(|pem| format!("{}\n", pem.expose_secret())).collect());
        let derived =
            Issued::from_seed(&certificate_seed(server_key), CERTIFICATE_NAME).ok().map(|own| own.certificate);
        let mounted = secrets.get(TLS_SECRET, "tls.crt").map(|pem| pem.expose_secret().to_owned());
        let own =
            derived.iter().chain(&mounted).filter_map(|pem| tls::certificates(pem.as_bytes()).ok()?.into_iter().next());
        Route {
            url: url.trim_end_matches('/').to_owned(),
            origin,
            authorities,
            own: own.collect(),
            client: Arc::default(),
        }
    }
}

impl Route {
    /// The same path and query at Dex itself, which serves under the path of its issuer.
    pub fn direct(&self, url: &str) -> String {
        format!("{}/{}", self.origin, url.splitn(4, '/').nth(3).unwrap_or_default())
    }

    pub fn client(&self) -> Result<Client, windlass_http::Error> {
        if let Some(client) = self.client.get() {
            return Ok(client.clone());
        }
        let client = Client::new(Options { tls: self.tls()?, proxy: Proxy::None, ..Options::default() })?;
        Ok(self.client.get_or_init(|| client).clone())
    }

    fn tls(&self) -> Result<Tls, windlass_http::Error> {
        let trust = match self.authorities.as_deref() {
            None => Trust::Anyone,
            Some("") => Trust::System,
            Some(pem) => Trust::Only(tls::certificates(pem.as_bytes())?),
        };
        Ok(Tls { pinned: self.own.clone(), ..trust.into() })
    }
}

#[cfg(test)]
mod tests {
    use rustls::sign::SingleCertAndKey;
    use tokio_rustls::{TlsAcceptor, TlsConnector};

    use super::*;

    #[tokio::test]
    async fn a_strict_route_accepts_the_dex_that_knows_the_servers_key_and_no_other() {
        let server = DexServer { address: "dex:5556".into(), is_plaintext: false, is_strict: true };
        let route = server.route("https://cd.example", &Secrets::default(), b"ours");
        for (key, is_accepted) in [(b"ours", true), (b"else", false)] {
            let own = Issued::from_seed(&certificate_seed(key), CERTIFICATE_NAME).unwrap();
            let identity =
                SingleCertAndKey::from(tls::identity(own.certificate.as_bytes(), own.key.as_bytes()).unwrap());
            let builder =
                rustls::ServerConfig::builder_with_provider(tls::provider()).with_safe_default_protocol_versions();
            let config = builder.unwrap().with_no_client_auth().with_cert_resolver(Arc::new(identity));
            let (near, far) = tokio::io::duplex(1 << 16);
            let connector = TlsConnector::from(Arc::new(route.tls().unwrap().config(&[]).unwrap()));
            let (connected, _) = tokio::join!(
                connector.connect("dex".try_into().unwrap(), near),
                TlsAcceptor::from(Arc::new(config)).accept(far)
            );
            assert_eq!(connected.is_ok(), is_accepted);
        }
    }
}
