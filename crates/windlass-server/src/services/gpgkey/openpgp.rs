//! Names the armoured OpenPGP public keys in a text. No signature is checked.

use pgp::composed::{ArmorOptions, SignedPublicKey};
use pgp::ser::Serialize as _;
use pgp::types::{KeyDetails, KeyVersion, PublicParams};
use serde::Serialize;

/// The keys are stored in one ConfigMap, which can hold no more.
const MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Key {
    #[serde(rename = "keyID")]
    pub id: String,
    pub fingerprint: String,
    pub owner: String,
    /// Such as `rsa4096`.
    pub sub_type: String,
    /// This key alone, armoured.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub key_data: String,
}

/// None unless the text holds public keys of version 4, and no secret one.
pub fn read(text: &str) -> Option<Vec<Key>> {
    if text.len() > MAX_BYTES || text.contains("PGP PRIVATE KEY BLOCK") {
        return None;
    }
    let keys = windlass_source::read_public_keys(text)?.iter().map(describe).collect::<Option<Vec<_>>>()?;
    (!keys.is_empty()).then_some(keys)
}

fn describe(key: &SignedPublicKey) -> Option<Key> {
    let parameters = key.primary_key.public_params();
    // The parameters of RSA and DSA begin with the length of their modulus.
    let bits = || parameters.to_bytes().ok()?.first_chunk().copied().map(u16::from_be_bytes);
    let sub_type = match parameters {
        _ if key.primary_key.version() != KeyVersion::V4 => return None,
        PublicParams::RSA(_) => format!("rsa{}", bits()?),
        PublicParams::DSA(_) => format!("dsa{}", bits()?),
        PublicParams::ECDSA(_) => "ecdsa".into(),
        PublicParams::EdDSALegacy(_) | PublicParams::Ed25519(_) => "ed25519".into(),
        _ => format!("algorithm {}", u8::from(key.primary_key.algorithm())),
    };
    Some(Key {
        id: hex::encode_upper(key.primary_key.legacy_key_id()),
        fingerprint: hex::encode_upper(key.primary_key.fingerprint().as_bytes()),
        owner: key.details.users.first().map(|user| String::from_utf8_lossy(user.id.id()).into()).unwrap_or_default(),
        sub_type,
        key_data: key.to_armored_string(ArmorOptions::default()).ok()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Made with `gpg --quick-generate-key`, which gave the fingerprint.
    const KEY: &str = include_str!("../../../testdata/release.asc");

    #[test]
    fn a_key_is_named_as_gpg_names_it() {
        let keys = read(&KEY.repeat(2).replace('\n', "\r\n")).unwrap();
        assert_eq!(keys.len(), 2);
        for key in [keys[0].clone(), read(&keys[1].key_data).unwrap().remove(0)] {
            assert_eq!((&*key.fingerprint, &*key.id), ("53CE55268C3C9E6DF8BF5F6158893E2674A0F551", "58893E2674A0F551"));
            assert_eq!((&*key.owner, &*key.sub_type), ("Release <release@example.com>", "ed25519"));
        }
    }

    #[test]
    fn a_secret_key_and_a_key_that_is_cut_short_are_refused() {
        assert!(read(&format!("{KEY}{}", KEY.replace("PUBLIC", "PRIVATE"))).is_none());
        assert!((0..KEY.find("1gnH").unwrap()).all(|end| read(&KEY[..end]).is_none()));
    }
}
