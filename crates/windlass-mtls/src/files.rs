//! From the three files to what rustls needs.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::ServerCertVerifier;
use rustls::client::{Resumption, WebPkiServerVerifier};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::version::TLS13;
use rustls::{CertificateError, ClientConfig, RootCertStore, ServerConfig};

use crate::{NAME, TlsError};

pub const AUTHORITIES: &str = "ca.crt";
pub const CERTIFICATE: &str = "tls.crt";
pub const KEY: &str = "tls.key";

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Files {
    authorities: Vec<u8>,
    certificate: Vec<u8>,
    key: Vec<u8>,
}

#[derive(Clone)]
pub(crate) struct Configs {
    pub client: Arc<ClientConfig>,
    pub server: Arc<ServerConfig>,
}

impl Files {
    pub fn read(directory: &Path) -> Result<Self, TlsError> {
        let read = |name| match std::fs::read(directory.join(name)) {
            Ok(bytes) => Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec()),
            Err(cause) => Err(TlsError::Unreadable { file: directory.join(name), cause }),
        };
        Ok(Self { authorities: read(AUTHORITIES)?, certificate: read(CERTIFICATE)?, key: read(KEY)? })
    }

    pub fn parse(&self, directory: &Path) -> Result<Configs, TlsError> {
        let unusable =
            |name, reason: &dyn Display| TlsError::Unusable { file: directory.join(name), reason: reason.to_string() };
        let certificates = |name, pem| {
            let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok();
            all.filter(|all| !all.is_empty()).ok_or_else(|| unusable(name, &"it must hold certificates in PEM"))
        };
        let mut roots = RootCertStore::empty();
        for authority in certificates(AUTHORITIES, &self.authorities)? {
            roots.add(authority).map_err(|error| unusable(AUTHORITIES, &error))?;
        }
        let chain = certificates(CERTIFICATE, &self.certificate)?;
        let key = PrivateKeyDer::from_pem_slice(&self.key);
        let key = key.map_err(|_| unusable(KEY, &"it must hold a private key in PEM, without a passphrase"))?;

        let (roots, cryptography) = (Arc::new(roots), windlass_http::tls::provider());
        let servers = WebPkiServerVerifier::builder_with_provider(roots.clone(), cryptography.clone()).build();
        let servers = servers.map_err(|error| unusable(AUTHORITIES, &error))?;
        let callers = WebPkiClientVerifier::builder_with_provider(roots, cryptography.clone()).build();
        let callers = callers.map_err(|error| unusable(AUTHORITIES, &error))?;
        check_own(&servers, &chain).map_err(|reason| unusable(CERTIFICATE, &reason))?;

        let build = || -> Result<Configs, rustls::Error> {
            let mut client = ClientConfig::builder_with_provider(cryptography.clone())
                .with_protocol_versions(&[&TLS13])?
                .with_webpki_verifier(servers)
                .with_client_auth_cert(chain.clone(), key.clone_key())?;
            let mut server = ServerConfig::builder_with_provider(cryptography)
                .with_protocol_versions(&[&TLS13])?
                .with_client_cert_verifier(callers)
                .with_single_cert(chain, key)?;
            // A resumed session would outlive the certificate that began it.
            (client.resumption, server.send_tls13_tickets) = (Resumption::disabled(), 0);
            (client.alpn_protocols, server.alpn_protocols) = (vec![b"h2".to_vec()], vec![b"h2".to_vec()]);
            Ok(Configs { client: Arc::new(client), server: Arc::new(server) })
        };
        build().map_err(|error| unusable(KEY, &format!("it must be the key of {CERTIFICATE} ({error})")))
    }
}

/// Says at the start, and in the right process, what otherwise only the other end of a handshake would find.
fn check_own(verifier: &WebPkiServerVerifier, chain: &[CertificateDer<'_>]) -> Result<(), String> {
    let (own, intermediates) = chain.split_first().ok_or("it is empty")?;
    let name = ServerName::try_from(NAME).map_err(|error| error.to_string())?;
    match verifier.verify_server_cert(own, intermediates, &name, &[], UnixTime::now()) {
        Ok(_) => Ok(()),
        Err(rustls::Error::InvalidCertificate(cause)) => match cause {
            // The issuer's clock is ahead of this one, which passes.
            CertificateError::NotValidYetContext { .. } => Ok(()),
            CertificateError::UnknownIssuer | CertificateError::BadSignature => {
                Err(format!("no authority in {AUTHORITIES} has signed it"))
            }
            _ => Err(format!("it must be a current server certificate for the DNS name {NAME} ({cause})")),
        },
        Err(error) => Err(error.to_string()),
    }
}
