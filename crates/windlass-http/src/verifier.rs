//! Decides whether a server's certificate is valid, as Go's `crypto/x509` does for kubectl and Helm.
//!
//! rustls wants a chain from a certificate that is no authority to one that is. Go also takes a certificate that is
//! itself among the trusted ones: <https://github.com/golang/go/blob/go1.25.0/src/crypto/x509/verify.go>

use std::collections::HashSet;
use std::sync::LazyLock;

use ring::digest::{SHA256, digest};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use crate::tls::{self, Tls, Trust};

/// Read at the first handshake that needs them, and shared by all clients.
static SYSTEM: LazyLock<Authorities> =
    LazyLock::new(|| Authorities::new(&rustls_native_certs::load_native_certs().certs));

#[derive(Debug)]
struct Authorities {
    anchors: RootCertStore,
    digests: HashSet<Vec<u8>>,
}

#[derive(Debug)]
pub(crate) struct Verifier {
    given: Authorities,
    trusts_system: bool,
    trusts_anyone: bool,
    pinned: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub fn new(Tls { trust, pinned, .. }: &Tls) -> Self {
        Self {
            given: Authorities::new(if let Trust::Only(given) | Trust::SystemAnd(given) = trust { given } else { &[] }),
            trusts_system: matches!(trust, Trust::System | Trust::SystemAnd(_)),
            trusts_anyone: matches!(trust, Trust::Anyone),
            pinned: pinned.clone(),
            algorithms: tls::provider().signature_verification_algorithms,
        }
    }
}

impl Authorities {
    fn new(certificates: &[CertificateDer<'_>]) -> Self {
        let mut anchors = RootCertStore::empty();
        anchors.add_parsable_certificates(certificates.iter().cloned());
        Self { anchors, digests: certificates.iter().map(|one| digest(&SHA256, one).as_ref().to_vec()).collect() }
    }

    fn vouch_for(
        &self,
        shown: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        now: UnixTime,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Result<(), Error> {
        if self.digests.contains(digest(&SHA256, shown).as_ref()) {
            return Ok(check_alone(shown, now)?);
        }
        verify_server_cert_signed_by_trust_anchor(&shown.try_into()?, &self.anchors, intermediates, now, algorithms.all)
    }
}

/// What is left to check of a certificate that needs no chain.
fn check_alone(shown: &CertificateDer<'_>, now: UnixTime) -> Result<(), CertificateError> {
    let (_, certificate) = x509_parser::parse_x509_certificate(shown).map_err(|_| CertificateError::BadEncoding)?;
    let (validity, now) = (certificate.validity(), i64::try_from(now.as_secs()).unwrap_or(i64::MAX));
    let purposes = certificate.extended_key_usage().map_err(|_| CertificateError::BadEncoding)?;
    if now < validity.not_before.timestamp() {
        Err(CertificateError::NotValidYet)
    } else if now > validity.not_after.timestamp() {
        Err(CertificateError::Expired)
    } else if purposes.is_some_and(|purposes| !purposes.value.server_auth && !purposes.value.any) {
        Err(CertificateError::InvalidPurpose)
    } else {
        Ok(())
    }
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
        if !self.trusts_anyone && !self.pinned.iter().any(|pinned| pinned.as_ref() == shown.as_ref()) {
            match self.given.vouch_for(shown, intermediates, now, self.algorithms) {
                Err(_) if self.trusts_system => SYSTEM.vouch_for(shown, intermediates, now, self.algorithms)?,
                verdict => verdict?,
            }
            verify_server_name(&ParsedCertificate::try_from(shown)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        // Where anyone is trusted a signature proves nothing, and the certificate may be one that rustls cannot read.
        if self.trusts_anyone {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.trusts_anyone {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
