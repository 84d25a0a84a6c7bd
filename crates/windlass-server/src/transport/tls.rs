//! The server's certificate. Each handshake takes the one that is configured at that moment.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{ServerConfig, SupportedCipherSuite};
use secrecy::ExposeSecret;
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;
use windlass_core::settings::parameters::TlsParameters;
use windlass_http::tls;

use crate::config::{Config, SERVER_SECRET, Secrets, TLS_SECRET};
use crate::{Error, Server};

const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";
const ADMISSION_SECRET: &str = "windlass-admission-tls";

#[derive(Debug, thiserror::Error)]
#[error("{CERTIFICATE} and {KEY} of the Secret {0} are not a certificate and its key in PEM, and are not used")]
pub struct UnusableCertificate(&'static str);

struct Resolver {
    config: watch::Receiver<Arc<Config>>,
    /// For as long as no usable one has been configured.
    fallback: Option<Arc<CertifiedKey>>,
}

struct AdmissionResolver(watch::Receiver<Arc<Config>>);

pub fn configured(secrets: &Secrets) -> Result<Option<Arc<CertifiedKey>>, UnusableCertificate> {
    let pair = |name| Some((name, secrets.get(name, CERTIFICATE)?, secrets.get(name, KEY)?));
    let Some((name, certificate, key)) = pair(TLS_SECRET).or(pair(SERVER_SECRET)) else { return Ok(None) };
    parse(certificate.expose_secret(), key.expose_secret()).map(Some).ok_or(UnusableCertificate(name))
}

fn parse(certificate: &str, key: &str) -> Option<Arc<CertifiedKey>> {
    tls::identity(certificate.as_bytes(), key.as_bytes()).ok()
}

/// Where no certificate is configured it stores a self-signed one, so that clients who trust it can keep doing so.
pub async fn acceptor(server: &Server) -> Result<TlsAcceptor, Error> {
    let (mut fallback, parameters) = (None, &server.site().parameters.tls);
    if server.config().certificate.is_none() {
        let (certificate, key) =
            self_signed(&server.context.store.namespaces.control_plane).map_err(Error::internal)?;
        fallback = parse(&certificate, &key);
        let store = server.change_secret(SERVER_SECRET, |stored| {
            let pair = [(CERTIFICATE, &certificate), (KEY, &key)];
            let is_vacant = pair.iter().all(|(name, _)| stored.plain(name).is_empty());
            Ok(pair.iter().filter(|_| is_vacant).map(|(name, pem)| (name.to_string(), Some(pem.to_string()))).collect())
        });
        if let Err(error) = store.await {
            tracing::warn!(%error, "the self-signed certificate cannot be stored, and will change with each start");
        }
    }
    if let Some(certificate) = server.config().certificate.as_ref().or(fallback.as_ref())
        && !suites(parameters).iter().any(|suite| suite.usable_for_signature_algorithm(certificate.key.algorithm()))
    {
        return Err(Error::invalid(format!(
            "no suite in server.tls.ciphers fits the certificate's {:?} key; list one that does, or allow TLS 1.3",
            certificate.key.algorithm()
        )));
    }
    resolving(Resolver { config: server.config.subscribe(), fallback }, parameters)
}

/// For the admission webhook's own port.
pub fn admission_acceptor(server: &Server) -> Result<TlsAcceptor, Error> {
    if admission_certificate(&server.config()).is_none() {
        tracing::warn!(
            "the admission webhook answers nobody until the Secret {ADMISSION_SECRET} has a certificate, its key, and the label app.kubernetes.io/part-of: argocd"
        );
    }
    // Its certificate may have another kind of key than the listed ciphers take, and its only client speaks TLS 1.3.
    let parameters = TlsParameters { serves_tls13: true, ..server.site().parameters.tls.clone() };
    resolving(AdmissionResolver(server.config.subscribe()), &parameters)
}

fn admission_certificate(config: &Config) -> Option<Arc<CertifiedKey>> {
    let pem = |key| config.secrets.get(ADMISSION_SECRET, key).map(ExposeSecret::expose_secret);
    parse(pem(CERTIFICATE)?, pem(KEY)?)
}

fn suites(parameters: &TlsParameters) -> Vec<SupportedCipherSuite> {
    let mut suites = tls::provider().cipher_suites.clone();
    suites.retain(|suite| match suite.tls13() {
        Some(_) => parameters.serves_tls13,
        None => suite.suite().as_str().is_some_and(|name| parameters.tls12_ciphers.contains(&name)),
    });
    suites
}

fn resolving(resolver: impl ResolvesServerCert + 'static, parameters: &TlsParameters) -> Result<TlsAcceptor, Error> {
    let cipher_suites = suites(parameters);
    let mut versions = rustls::ALL_VERSIONS.to_vec();
    versions.retain(|version| cipher_suites.iter().any(|suite| suite.version() == *version));
    let mut config = ServerConfig::builder_with_provider(
        CryptoProvider { cipher_suites, ..CryptoProvider::clone(&tls::provider()) }.into(),
    )
    .with_protocol_versions(&versions)
    .map_err(Error::internal)?
    .with_no_client_auth()
    .with_cert_resolver(Arc::new(resolver));
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

fn self_signed(namespace: &str) -> Result<(String, String), rcgen::Error> {
    let in_cluster = ["", ".svc", ".svc.cluster.local"].map(|domain| format!("argocd-server.{namespace}{domain}"));
    let names = ["localhost", "127.0.0.1", "::1", "argocd-server"].map(str::to_owned).into_iter().chain(in_cluster);
    let mut parameters = rcgen::CertificateParams::new(names.collect::<Vec<_>>())?;
    parameters.distinguished_name.push(rcgen::DnType::CommonName, "Windlass");
    parameters.extended_key_usages = vec![rcgen::ExtendedKeyUsagePurpose::ServerAuth];
    let key = rcgen::KeyPair::generate()?;
    Ok((parameters.self_signed(&key)?.pem(), key.serialize_pem()))
}

impl ResolvesServerCert for Resolver {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.config.borrow().certificate.clone().or_else(|| self.fallback.clone())
    }
}

impl ResolvesServerCert for AdmissionResolver {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let config = self.0.borrow().clone();
        admission_certificate(&config)
    }
}

impl std::fmt::Debug for AdmissionResolver {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("AdmissionResolver")
    }
}

impl std::fmt::Debug for Resolver {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Resolver")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cipher_that_the_settings_accept_is_one_of_rustls() {
        let all = TlsParameters { serves_tls13: false, ..TlsParameters::default() };
        assert_eq!(suites(&all).len(), all.tls12_ciphers.len());
    }
}
