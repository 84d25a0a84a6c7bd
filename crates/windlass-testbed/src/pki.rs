//! The certificates of one control plane.

use std::fs;
use std::path::Path;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};

use crate::Result;

/// A certificate and its private key, as PEM.
pub struct Identity {
    pub certificate: String,
    pub key: String,
}

/// A certificate authority of its own, for servers on loopback and their clients.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name = subject("windlass-testbed-ca");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        Ok(Self(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?))
    }

    pub fn certificate(&self) -> String {
        self.0.pem()
    }

    pub fn server(&self) -> Result<Identity> {
        let mut params = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
        params.distinguished_name = subject("kube-apiserver");
        self.issue(params, &[ExtendedKeyUsagePurpose::ServerAuth])
    }

    /// Kubernetes reads the common name as the user, and the organisation as its group.
    pub fn client(&self, user: &str, group: &str) -> Result<Identity> {
        let mut params = CertificateParams::default();
        params.distinguished_name = subject(user);
        params.distinguished_name.push(DnType::OrganizationName, group);
        self.issue(params, &[ExtendedKeyUsagePurpose::ClientAuth])
    }

    /// Fills a directory for `WINDLASS_INTERNAL_TLS_DIR`, with a new certificate for these DNS names.
    pub fn write_tls_dir(&self, directory: &Path, names: &[&str]) -> Result<()> {
        let params = CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>())?;
        let own = self.issue(params, &[ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth])?;
        fs::create_dir_all(directory)?;
        for (file, pem) in [("ca.crt", self.certificate()), ("tls.crt", own.certificate), ("tls.key", own.key)] {
            fs::write(directory.join(file), pem)?;
        }
        Ok(())
    }

    fn issue(&self, mut params: CertificateParams, purposes: &[ExtendedKeyUsagePurpose]) -> Result<Identity> {
        params.extended_key_usages = purposes.to_vec();
        let key = KeyPair::generate()?;
        Ok(Identity { certificate: params.signed_by(&key, &self.0)?.pem(), key: key.serialize_pem() })
    }
}

fn subject(common_name: &str) -> DistinguishedName {
    let mut name = DistinguishedName::new();
    name.push(DnType::CommonName, common_name);
    name
}
