//! Which servers the agent believes. There is no way to turn the check off.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::dial::{DialError, read};

/// A server's self-signed certificate cannot know the name by which agents reach it, so it is recognised whole.
#[derive(Debug)]
struct Verifier {
    pinned: Vec<CertificateDer<'static>>,
    authorities: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

pub fn config(ca_file: Option<&Path>, pinned_file: Option<&Path>) -> Result<ClientConfig, DialError> {
    let mut pinned = pinned_file.map(certificates).transpose()?.unwrap_or_default();
    let mut authorities = RootCertStore::empty();
    authorities.add_parsable_certificates(match ca_file {
        Some(file) => certificates(file).inspect(|given| pinned.extend(given.iter().cloned()))?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, and is what the rest of the program uses")]
    let cryptography = rustls::crypto::ring::default_provider();
    let algorithms = cryptography.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(cryptography.into()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| DialError::Unreachable(error.to_string()))?;
    let verifier = Arc::new(Verifier { pinned, authorities, algorithms });
    let mut config = builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth();
    // Only HTTP/1.1 has upgrades.
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(config)
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, DialError> {
    let found = CertificateDer::pem_slice_iter(read(file)?.as_bytes()).collect::<Result<Vec<_>, _>>().ok();
    found.filter(|found| !found.is_empty()).ok_or_else(|| DialError::file(file, "it must hold certificates in PEM"))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if !self.pinned.iter().any(|pinned| pinned.as_ref() == shown.as_ref()) {
            let shown = ParsedCertificate::try_from(shown)?;
            verify_server_cert_signed_by_trust_anchor(
                &shown,
                &self.authorities,
                intermediates,
                now,
                self.algorithms.all,
            )?;
            verify_server_name(&shown, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
