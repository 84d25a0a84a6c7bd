//! Handshakes between two ends in memory.

#![cfg(test)]

use std::fs;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::duplex;
use windlass_mtls::{InternalTls, NAME, REPO_NAME, TlsFlags};
use windlass_testbed::{Authority, Identity, Scratch};

fn end(authority: &Authority, names: &[&str]) -> (Scratch, InternalTls) {
    let directory = Scratch::new("tls").unwrap();
    authority.write_tls_dir(directory.path(), names).unwrap();
    let tls = InternalTls::load(directory.path()).unwrap();
    (directory, tls)
}

async fn meet(caller: &InternalTls, server: &InternalTls) -> bool {
    let (near, far) = duplex(1 << 16);
    let (connected, accepted) = tokio::join!(caller.connect(near), server.accept(far));
    connected.is_ok() && accepted.is_ok()
}

#[tokio::test]
async fn only_ends_of_one_authority_meet_and_the_repo_role_cannot_call() {
    let (ours, theirs) = (Authority::new().unwrap(), Authority::new().unwrap());
    let (controller, repo, stranger) = (end(&ours, &[NAME]), end(&ours, &[NAME, REPO_NAME]), end(&theirs, &[NAME]));
    assert!(meet(&controller.1, &repo.1).await);
    assert!(!meet(&repo.1, &controller.1).await);
    // The stranger trusts everyone, so each refusal is ours.
    fs::write(stranger.0.join("ca.crt"), ours.certificate() + &theirs.certificate()).unwrap();
    assert!(!meet(&stranger.1, &repo.1).await);
    assert!(!meet(&controller.1, &stranger.1).await);
}

#[tokio::test]
async fn a_caller_needs_a_certificate_with_the_name_even_from_the_right_authority() {
    let authority = Authority::new().unwrap();
    let server = end(&authority, &[NAME]);
    let refusal = async |identity: Option<Identity>| {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(authority.certificate().as_bytes()).unwrap()).unwrap();
        let config = rustls::ClientConfig::builder_with_provider(server.1.client_config().crypto_provider().clone());
        let config = config.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
        let config = match identity {
            None => config.with_no_client_auth(),
            Some(Identity { certificate, key }) => {
                let chain = vec![CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()];
                config.with_client_auth_cert(chain, PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap()).unwrap()
            }
        };
        let (near, far) = duplex(1 << 16);
        let connect = tokio_rustls::TlsConnector::from(Arc::new(config)).connect(NAME.try_into().unwrap(), near);
        tokio::join!(connect, server.1.accept(far)).1.unwrap_err().to_string()
    };
    assert!(refusal(None).await.contains("no certificates"));
    assert!(refusal(Some(authority.client("someone", "else").unwrap())).await.contains("not for windlass-internal"));
}

#[tokio::test]
async fn new_files_are_taken_up_and_broken_ones_are_not() {
    let (old, new) = (Authority::new().unwrap(), Authority::new().unwrap());
    let (server, early, late) = (end(&old, &[NAME]), end(&old, &[NAME]), end(&new, &[NAME]));
    fs::write(server.0.join("tls.key"), "half written").unwrap();
    assert!(meet(&early.1, &server.1).await);
    new.write_tls_dir(server.0.path(), &[NAME]).unwrap();
    assert!(meet(&late.1, &server.1).await);
    assert!(!meet(&early.1, &server.1).await);
}

#[test]
fn a_mistake_names_its_file_and_its_mend() {
    let (ours, theirs) = (Authority::new().unwrap(), Authority::new().unwrap());
    let directory = Scratch::new("tls").unwrap();
    let outcome = |name: &str, file: &str, edit: &dyn Fn(String) -> String| {
        ours.write_tls_dir(directory.path(), &[name]).unwrap();
        fs::write(directory.join(file), edit(fs::read_to_string(directory.join(file)).unwrap())).unwrap();
        InternalTls::load(directory.path()).err().map(|error| error.to_string()).unwrap_or_default()
    };
    assert_eq!(outcome(NAME, "tls.crt", &|pem| format!("\u{feff}{}", pem.replace('\n', "\r\n"))), "");
    for (error, file, fix) in [
        (outcome("other", "tls.crt", &|pem| pem), "tls.crt", "the DNS name windlass-internal"),
        (outcome(NAME, "ca.crt", &|_| theirs.certificate()), "tls.crt", "no authority in ca.crt"),
        (outcome(NAME, "ca.crt", &|_| String::new()), "ca.crt", "certificates in PEM"),
        (outcome(NAME, "tls.key", &|_| ours.server().unwrap().key), "tls.key", "the key of tls.crt"),
    ] {
        assert!(error.contains(&format!("{file} cannot be used")) && error.contains(fix), "{error}");
    }
    let unset = TlsFlags::default().load("the repo role").err().unwrap().to_string();
    assert!(unset.contains("set WINDLASS_INTERNAL_TLS_DIR"), "{unset}");
}
