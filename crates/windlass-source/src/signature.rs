//! Decides whether an OpenPGP signature counts, by the keys in `argocd-gpg-keys-cm`.

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey, SignedPublicSubKey};
use pgp::crypto::hash::HashAlgorithm;
use pgp::packet::{Signature, SignatureType};
use pgp::types::{KeyDetails, Tag};
use windlass_api::StringMap;

const BEGIN: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("is not from Git, so it has no signature")]
    NotGit,
    #[error("is not signed")]
    NoSignature,
    #[error("has moved, so its signature is for another commit")]
    Moved,
    #[error("has a signature that is not OpenPGP's, or is damaged")]
    Unreadable,
    #[error("is signed by the key {0}, which is not in argocd-gpg-keys-cm")]
    UnknownKey(String),
    #[error("is signed by the key {0}, which the project does not list")]
    NotListed(String),
    #[error("is signed by the key {0}, which has been revoked")]
    Revoked(String),
    #[error("is signed by the key {0}, which has expired; store its renewed public key in argocd-gpg-keys-cm")]
    Expired(String),
    #[error("is signed by the key {0}, which is not certified for signing")]
    NotForSigning(String),
    #[error("has a signature of the key {0} that is wrong, has expired or uses MD5")]
    Invalid(String),
}

/// The armoured public keys in a text. None if one of them can't be read.
pub fn read_public_keys(text: &str) -> Option<Vec<SignedPublicKey>> {
    let mut keys = Vec::new();
    for block in text.split(BEGIN).skip(1) {
        // A key that was pasted into YAML or a form may be indented.
        let block = format!("{BEGIN}{block}").lines().map(str::trim).collect::<Vec<_>>().join("\n");
        for key in SignedPublicKey::from_string_many(&block).ok()?.0 {
            keys.push(key.ok()?);
        }
    }
    Some(keys)
}

/// The keys are read when the first signature is checked.
pub(crate) struct Signers {
    armoured: StringMap,
    keys: OnceLock<Vec<Key>>,
}

/// A primary key or a subkey, with what its checked self-signatures say.
struct Key {
    certificate: Arc<SignedPublicKey>,
    /// Its position, if it is a subkey.
    subkey: Option<usize>,
    fingerprint: String,
    standing: Standing,
}

#[derive(Clone, Copy)]
struct Standing {
    is_revoked: bool,
    /// In seconds since 1970.
    expires_at: Option<i64>,
    may_sign: bool,
}

fn fingerprint(key: &impl KeyDetails) -> String {
    hex::encode_upper(key.fingerprint().as_bytes())
}

fn id_of(fingerprint: &str) -> &str {
    &fingerprint[fingerprint.len().saturating_sub(16)..]
}

fn newest<'a>(signatures: impl Iterator<Item = &'a Signature>) -> Option<&'a Signature> {
    signatures.max_by_key(|signature| signature.created().map(|time| time.as_secs()))
}

fn expiry(key: &impl KeyDetails, binding: &Signature) -> Option<i64> {
    Some(i64::from(key.created_at().as_secs()) + i64::from(binding.key_expiration_time()?.as_secs()?))
}

fn earliest(times: [Option<i64>; 2]) -> Option<i64> {
    times.into_iter().flatten().min()
}

impl Standing {
    fn of_primary(SignedPublicKey { primary_key: key, details, .. }: &SignedPublicKey) -> Self {
        let certifications = details.users.iter().flat_map(|user| {
            user.signatures.iter().filter(|signature| {
                signature.typ() != Some(SignatureType::CertRevocation)
                    && signature.verify_certification(key, Tag::UserId, &user.id).is_ok()
            })
        });
        let is_own = |signature: &&Signature| signature.verify_key(key).is_ok();
        let (certification, direct) = (newest(certifications), newest(details.direct_signatures.iter().filter(is_own)));
        // A key from before there were flags may do anything.
        let allows = |binding: &Signature| binding.key_flags().sign() || !binding.key_flags().certify();
        Self {
            is_revoked: details.revocation_signatures.iter().any(|signature| is_own(&signature)),
            expires_at: earliest([certification, direct].map(|binding| expiry(key, binding?))),
            may_sign: certification.or(direct).is_some_and(allows),
        }
    }

    fn of_subkey(
        self,
        certificate: &SignedPublicKey,
        SignedPublicSubKey { key, signatures }: &SignedPublicSubKey,
    ) -> Self {
        let primary = &certificate.primary_key;
        let of_type = |wanted| {
            let typed = signatures.iter().filter(move |signature| signature.typ() == Some(wanted));
            typed.filter(|signature| signature.verify_subkey_binding(primary, key).is_ok())
        };
        let binding = newest(of_type(SignatureType::SubkeyBinding));
        // Without the subkey's own word, anyone could attach it to their key.
        let is_mutual = |binding: &Signature| {
            binding.embedded_signature().is_some_and(|back| back.verify_primary_key_binding(key, primary).is_ok())
        };
        Self {
            is_revoked: self.is_revoked || of_type(SignatureType::SubkeyRevocation).next().is_some(),
            expires_at: earliest([self.expires_at, binding.and_then(|binding| expiry(key, binding))]),
            may_sign: binding.is_some_and(|binding| binding.key_flags().sign() && is_mutual(binding)),
        }
    }
}

impl Key {
    fn has_signed(&self, signature: &Signature, signed: &[u8]) -> bool {
        match self.subkey.and_then(|position| self.certificate.public_subkeys.get(position)) {
            Some(subkey) => signature.verify(&subkey.key, signed).is_ok(),
            None => signature.verify(&self.certificate.primary_key, signed).is_ok(),
        }
    }

    /// A project lists a key by its id or its fingerprint, and a primary key stands for its subkeys.
    fn is_among(&self, key_ids: &[String]) -> bool {
        let own = [self.fingerprint.clone(), fingerprint(&self.certificate.primary_key)];
        key_ids.iter().any(|listed| {
            let listed = listed.replace(' ', "").trim_start_matches("0x").to_uppercase();
            own.iter().any(|own| *own == listed || id_of(own) == listed)
        })
    }
}

impl Signers {
    pub fn new(armoured: StringMap) -> Self {
        Self { armoured, keys: OnceLock::new() }
    }

    fn read(&self) -> Vec<Key> {
        let mut keys = Vec::new();
        for (name, text) in &self.armoured {
            let certificates = read_public_keys(text).unwrap_or_default();
            if certificates.is_empty() {
                tracing::warn!("'{name}' in argocd-gpg-keys-cm is no public key as `gpg --export --armor` prints it");
            }
            for certificate in certificates.into_iter().map(Arc::new) {
                let primary = Standing::of_primary(&certificate);
                let key = |subkey, fingerprint, standing| Key {
                    certificate: certificate.clone(),
                    subkey,
                    fingerprint,
                    standing,
                };
                keys.push(key(None, fingerprint(&certificate.primary_key), primary));
                for (position, subkey) in certificate.public_subkeys.iter().enumerate() {
                    keys.push(key(Some(position), fingerprint(&subkey.key), primary.of_subkey(&certificate, subkey)));
                }
            }
        }
        keys
    }

    /// Returns the id of the key that signed. Keys are judged as of `now`, since a signer can give any date.
    pub fn verify(
        &self,
        signed: &[u8],
        armoured: &[u8],
        key_ids: &[String],
        now: Timestamp,
    ) -> Result<String, Refusal> {
        let (DetachedSignature { signature }, _) =
            DetachedSignature::from_armor_single(armoured).map_err(|_| Refusal::Unreadable)?;
        let by_fingerprint = signature.issuer_fingerprint().first().map(|issuer| hex::encode_upper(issuer.as_bytes()));
        let issuer = by_fingerprint.or_else(|| signature.issuer_key_id().first().map(hex::encode_upper));
        let id = id_of(&issuer.ok_or(Refusal::Unreadable)?).to_owned();
        let keys = self.keys.get_or_init(|| self.read());
        // The same key may be stored twice, and one copy that knows of its revocation is enough.
        let mut copies: Vec<&Key> = keys.iter().filter(|key| id_of(&key.fingerprint) == id).collect();
        if copies.is_empty() {
            return Err(Refusal::UnknownKey(id));
        }
        copies.retain(|key| key.is_among(key_ids));
        let is_past = |time: Option<i64>| time.is_some_and(|time| time <= now.as_second());
        let lifetime = signature.signature_expiration_time().and_then(|lifetime| lifetime.as_secs());
        let ends_at =
            signature.created().zip(lifetime).map(|(made, lifetime)| i64::from(made.as_secs()) + i64::from(lifetime));
        let mut current = copies.iter().filter(|key| !is_past(key.standing.expires_at)).peekable();
        if copies.is_empty() {
            Err(Refusal::NotListed(id))
        } else if copies.iter().any(|key| key.standing.is_revoked) {
            Err(Refusal::Revoked(id))
        } else if current.peek().is_none() {
            Err(Refusal::Expired(id))
        } else if let Some(key) = current.find(|key| key.standing.may_sign) {
            let is_sound = signature.hash_alg() != Some(HashAlgorithm::Md5) && !is_past(ends_at);
            if is_sound && key.has_signed(&signature, signed) { Ok(id) } else { Err(Refusal::Invalid(id)) }
        } else {
            Err(Refusal::NotForSigning(id))
        }
    }
}
