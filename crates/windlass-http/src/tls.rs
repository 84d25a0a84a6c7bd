//! What a client trusts and shows.

use std::sync::{Arc, LazyLock};

use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;
pub use rustls::pki_types::CertificateDer;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::{CertifiedKey, SingleCertAndKey};

use crate::verifier::Verifier;
use crate::{Error, curves};

static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds without CMake in a tenth of the time"
    )]
    let ring = rustls::crypto::ring::default_provider();
    Arc::new(curves::added_to(ring))
});

/// The cryptography of every TLS connection of the program.
pub fn provider() -> Arc<CryptoProvider> {
    PROVIDER.clone()
}

/// For libraries that take the process's default.
pub fn install_provider() {
    // This fails only where one is installed already.
    let _ = CryptoProvider::clone(&PROVIDER).install_default();
}

#[derive(Clone, Debug, Default)]
pub enum Trust {
    #[default]
    System,
    /// These certificates, in place of the system's. Each is an authority, or a server's own.
    Only(Vec<CertificateDer<'static>>),
    SystemAnd(Vec<CertificateDer<'static>>),
    /// Nothing is checked.
    Anyone,
}

#[derive(Clone, Debug, Default)]
pub struct Tls {
    pub trust: Trust,
    /// Certificates that are believed whatever names and dates they bear.
    pub pinned: Vec<CertificateDer<'static>>,
    pub identity: Option<Arc<CertifiedKey>>,
}

impl Trust {
    /// The usual pair of settings. With no `authorities` in PEM, the system's count.
    pub fn of(authorities: &str, is_insecure: bool) -> Result<Self, Error> {
        Ok(match authorities.trim() {
            _ if is_insecure => Self::Anyone,
            "" => Self::System,
            pem => Self::Only(certificates(pem.as_bytes())?),
        })
    }
}

impl From<Trust> for Tls {
    fn from(trust: Trust) -> Self {
        Self { trust, ..Self::default() }
    }
}

impl Tls {
    /// `protocols` are offered by ALPN.
    pub fn config(&self, protocols: &[&str]) -> Result<ClientConfig, Error> {
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| Error::Unusable(error.to_string()))?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(Verifier::new(self)));
        let mut config = match self.identity.clone() {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = protocols.iter().map(|protocol| protocol.as_bytes().to_vec()).collect();
        Ok(config)
    }
}

fn without_byte_order_mark(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}

/// One or more. As in Go, a block that cannot be read does not spoil the others of a bundle.
pub fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(without_byte_order_mark(pem)).flatten().collect();
    if found.is_empty() { Err(Error::Unusable("there is no certificate in PEM form".into())) } else { Ok(found) }
}

/// A chain of certificates and its key, from PEM.
pub fn identity(chain: &[u8], key: &[u8]) -> Result<Arc<CertifiedKey>, Error> {
    let unusable = |why: &str| Error::Unusable(why.into());
    let (chain, key) = (certificates(chain)?, PrivateKeyDer::from_pem_slice(without_byte_order_mark(key)));
    let key = key.map_err(|_| unusable("there is no private key in PEM form, without a passphrase"))?;
    let key = PROVIDER.key_provider.load_private_key(key).map_err(|error| unusable(&error.to_string()))?;
    // rustls's own check of the pair refuses X.509 version 1, which MicroK8s issues to its clients.
    let own = chain.first().and_then(|own| x509_parser::parse_x509_certificate(own).ok());
    let (_, own) = own.ok_or_else(|| unusable("the certificate cannot be read"))?;
    if key.public_key().is_some_and(|public| public.as_ref() != own.public_key().raw) {
        return Err(unusable("the private key is not that of the certificate"));
    }
    Ok(Arc::new(CertifiedKey::new(chain, key)))
}
