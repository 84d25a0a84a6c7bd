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
