//! Makes the certificates of an installation.

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};

pub use rcgen::Error as IssueError;

/// Its key is never stored, so it signs nothing but what is issued before it is dropped. Nobody could renew those
/// certificates, so they do not expire, and are replaced together.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// In PEM.
pub struct Issued {
    pub certificate: String,
    pub key: String,
}

impl Authority {
    pub fn new() -> Result<Self, IssueError> {
        let mut parameters = CertificateParams::default();
        parameters.distinguished_name.push(DnType::CommonName, "Windlass authority");
        parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        CertifiedIssuer::self_signed(parameters, KeyPair::generate()?).map(Self)
    }

    /// In PEM.
    pub fn certificate(&self) -> String {
        self.0.pem()
    }

    /// A certificate for these DNS names, for servers and clients.
    pub fn issue(&self, names: &[&str]) -> Result<Issued, IssueError> {
        let mut parameters = CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>())?;
        parameters.distinguished_name.push(DnType::CommonName, "Windlass");
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        let key = KeyPair::generate()?;
        Ok(Issued { certificate: parameters.signed_by(&key, &self.0)?.pem(), key: key.serialize_pem() })
    }
}

impl Issued {
    /// A self-signed certificate that is the same wherever it is made from this secret seed, so that both ends of a
    /// connection know it. Ed25519 signs without randomness.
    pub fn from_seed(seed: &[u8; 32], name: &str) -> Result<Self, IssueError> {
        /// What comes before the seed in a PKCS #8 key: <https://www.rfc-editor.org/rfc/rfc8410#section-7>
        const HEADER: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
        let key = KeyPair::try_from([HEADER, seed].concat())?;
        let certificate = CertificateParams::new([name.to_owned()])?.self_signed(&key)?;
        Ok(Self { certificate: certificate.pem(), key: key.serialize_pem() })
    }
}
