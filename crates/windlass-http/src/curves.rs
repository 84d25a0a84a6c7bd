//! The ECDSA that Go has and ring lacks: the curve P-521, and SHA-512 with any curve. RustCrypto does the arithmetic.

use std::sync::Arc;

use p521::ecdsa::signature::Signer as _;
use p521::ecdsa::signature::hazmat::PrehashVerifier;
use p521::pkcs8::{DecodePrivateKey, EncodePublicKey};
use ring::digest::{self, SHA256, SHA384, SHA512};
use rustls::crypto::{CryptoProvider, KeyProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, PrivateKeyDer, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer,
    alg_id,
};
use rustls::sign::{Signer, SigningKey};
use rustls::{Error, SignatureAlgorithm, SignatureScheme};

type Algorithms = &'static [&'static dyn SignatureVerificationAlgorithm];

/// The first is the one that TLS 1.3 means by its scheme.
static WITH_SHA512: Algorithms = &[
    &Ecdsa { curve: Curve::P521, hash: &SHA512, id: alg_id::ECDSA_SHA512 },
    &Ecdsa { curve: Curve::P384, hash: &SHA512, id: alg_id::ECDSA_SHA512 },
    &Ecdsa { curve: Curve::P256, hash: &SHA512, id: alg_id::ECDSA_SHA512 },
];
static WITH_SHORTER_HASHES: Algorithms = &[
    &Ecdsa { curve: Curve::P521, hash: &SHA384, id: alg_id::ECDSA_SHA384 },
    &Ecdsa { curve: Curve::P521, hash: &SHA256, id: alg_id::ECDSA_SHA256 },
];

/// rustls wants its tables for good, so this is to be called once.
pub(crate) fn added_to(ring: CryptoProvider) -> CryptoProvider {
    let WebPkiSupportedAlgorithms { all, mapping } = ring.signature_verification_algorithms;
    CryptoProvider {
        signature_verification_algorithms: WebPkiSupportedAlgorithms {
            all: [all, WITH_SHA512, WITH_SHORTER_HASHES].concat().leak(),
            mapping: [mapping, &[(SignatureScheme::ECDSA_NISTP521_SHA512, WITH_SHA512)]].concat().leak(),
        },
        key_provider: Box::leak(Box::new(Keys(ring.key_provider))),
        ..ring
    }
}

#[derive(Debug)]
enum Curve {
    P256,
    P384,
    P521,
}

#[derive(Debug)]
struct Ecdsa {
    curve: Curve,
    hash: &'static digest::Algorithm,
    id: AlgorithmIdentifier,
}

impl SignatureVerificationAlgorithm for Ecdsa {
    fn verify_signature(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        let hash = digest::digest(self.hash, message);
        macro_rules! on {
            ($curve:ident, $hash:expr) => {
                $curve::ecdsa::VerifyingKey::from_sec1_bytes(key)
                    .and_then(|key| key.verify_prehash($hash, &$curve::ecdsa::Signature::from_der(signature)?))
            };
        }
        let verdict = match self.curve {
            Curve::P256 => on!(p256, hash.as_ref()),
            Curve::P384 => on!(p384, hash.as_ref()),
            // The crate refuses a hash of under half the curve's size. Leading zeros leave its value as it is.
            Curve::P521 => on!(p521, &[&vec![0; 64 - hash.as_ref().len()], hash.as_ref()].concat()),
        };
        verdict.map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        match self.curve {
            Curve::P256 => alg_id::ECDSA_P256,
            Curve::P384 => alg_id::ECDSA_P384,
            Curve::P521 => alg_id::ECDSA_P521,
        }
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.id
    }
}

/// Reads a P-521 key where ring's provider cannot.
#[derive(Debug)]
struct Keys(&'static dyn KeyProvider);

impl KeyProvider for Keys {
    fn load_private_key(&self, der: PrivateKeyDer<'static>) -> Result<Arc<dyn SigningKey>, Error> {
        self.0.load_private_key(der.clone_key()).or_else(|refusal| {
            let key = match &der {
                PrivateKeyDer::Sec1(_) => p521::SecretKey::from_sec1_der(der.secret_der()).ok(),
                _ => p521::SecretKey::from_pkcs8_der(der.secret_der()).ok(),
            };
            Ok(Arc::new(P521Key(key.ok_or(refusal)?.into())) as Arc<dyn SigningKey>)
        })
    }
}

#[derive(Clone, Debug)]
struct P521Key(p521::ecdsa::SigningKey);

impl SigningKey for P521Key {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&self.scheme()).then(|| Box::new(self.clone()) as Box<dyn Signer>)
    }

    fn public_key(&self) -> Option<SubjectPublicKeyInfoDer<'_>> {
        Some(p521::PublicKey::from(self.0.verifying_key()).to_public_key_der().ok()?.into_vec().into())
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::ECDSA
    }
}

impl Signer for P521Key {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        let signature: p521::ecdsa::Signature =
            self.0.try_sign(message).map_err(|error| Error::General(error.to_string()))?;
        Ok(signature.to_der().as_bytes().to_vec())
    }

    fn scheme(&self) -> SignatureScheme {
        SignatureScheme::ECDSA_NISTP521_SHA512
    }
}
