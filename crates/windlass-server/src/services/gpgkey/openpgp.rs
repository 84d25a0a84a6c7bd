//! Reads enough of an armoured OpenPGP public key (RFC 9580) to name it. No signature is checked.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use sha1::{Digest, Sha1};

const BEGIN: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";
const END: &str = "-----END PGP PUBLIC KEY BLOCK-----";
const PUBLIC_KEY: u8 = 6;
const USER_ID: u8 = 13;
const SECRET_KEYS: [u8; 2] = [5, 7];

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
    let mut keys: Vec<(Key, Vec<u8>)> = Vec::new();
    for block in text.split(BEGIN).skip(1) {
        // Header lines have a colon, and the checksum begins with `=`.
        let lines = block.split_once(END)?.0.lines().map(str::trim);
        let encoded: String =
            lines.filter(|line| !(line.contains(':') || (line.starts_with('=') && line.len() == 5))).collect();
        let bytes = STANDARD.decode(encoded).ok()?;
        let mut rest = bytes.as_slice();
        while !rest.is_empty() {
            let (tag, body, after) = packet(rest).filter(|(tag, ..)| !SECRET_KEYS.contains(tag))?;
            if tag == PUBLIC_KEY {
                keys.push((public_key(body)?, Vec::new()));
            }
            let (key, packets) = keys.last_mut()?;
            if tag == USER_ID && key.owner.is_empty() {
                key.owner = String::from_utf8_lossy(body).into_owned();
            }
            packets.extend(rest.get(..rest.len() - after.len())?);
            rest = after;
        }
    }
    let keys: Vec<Key> = keys.into_iter().map(|(key, packets)| Key { key_data: armoured(&packets), ..key }).collect();
    (!keys.is_empty()).then_some(keys)
}

/// The first packet's type and body, and what follows it.
fn packet(bytes: &[u8]) -> Option<(u8, &[u8], &[u8])> {
    let number = |bytes: &'_ [u8]| bytes.iter().fold(0, |number, byte| number << 8 | usize::from(*byte));
    let (tag, length, rest) = match *bytes {
        [first @ 0xc0..=0xff, length @ ..192, ref rest @ ..] => (first & 0x3f, length.into(), rest),
        [first @ 0xc0..=0xff, high @ 192..224, low, ref rest @ ..] => {
            (first & 0x3f, number(&[high - 192, low]) + 192, rest)
        }
        [first @ 0xc0..=0xff, 255, a, b, c, d, ref rest @ ..] => (first & 0x3f, number(&[a, b, c, d]), rest),
        [first @ 0x80..0xc0, ref rest @ ..] if first & 3 != 3 => {
            let (length, rest) = rest.split_at_checked(1 << (first & 3))?;
            (first >> 2 & 0x0f, number(length), rest)
        }
        _ => return None,
    };
    let (body, rest) = rest.split_at_checked(length)?;
    Some((tag, body, rest))
}

fn public_key(body: &[u8]) -> Option<Key> {
    let [4, _, _, _, _, algorithm, high, low, ..] = *body else { return None };
    let length = u16::try_from(body.len()).ok()?.to_be_bytes();
    let fingerprint = hex::encode_upper(Sha1::digest([&[0x99][..], &length, body].concat()));
    let bits = u16::from_be_bytes([high, low]);
    let sub_type = match algorithm {
        1..=3 => format!("rsa{bits}"),
        17 => format!("dsa{bits}"),
        19 => "ecdsa".into(),
        22 | 27 => "ed25519".into(),
        other => format!("algorithm {other}"),
    };
    Some(Key { id: fingerprint.get(24..)?.to_owned(), fingerprint, sub_type, ..Key::default() })
}

fn armoured(packets: &[u8]) -> String {
    let lines: Vec<String> = packets.chunks(48).map(|line| STANDARD.encode(line)).collect();
    format!("{BEGIN}\n\n{}\n{END}\n", lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Made with `gpg --quick-generate-key`, which gave the fingerprint.
    const KEY: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----

mDMEay6FLxYJKwYBBAHaRw8BAQdAUKU5fjgiyZ/+TxXy9hcoKTWXugmBmLrEeo+u
1gnHDQ+0HVJlbGVhc2UgPHJlbGVhc2VAZXhhbXBsZS5jb20+iJAEExYIADgWIQRT
zlUmjDyebfi/X2FYiT4mdKD1UQUCay6FLwIbAwULCQgHAgYVCgkICwIEFgIDAQIe
AQIXgAAKCRBYiT4mdKD1Ueo9AP9GC3hS3i5sSMY20bK7QVO2B8K650udKAszAhQ1
jx+/swD+Ixi4QokSebKJ8VjZ6VOQYNyBXHZNk00rcNz/jEw/VQU=
=t1Ml
-----END PGP PUBLIC KEY BLOCK-----
";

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
    fn a_secret_key_is_refused_and_noise_never_passes_for_a_longer_key() {
        assert!(read(&armoured(&[0xc6, 8, 4, 0, 0, 0, 0, 1, 8, 0, 0xc7, 0])).is_none());
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let noise: Vec<u8> = (0..random.usize(..24)).map(|_| random.u8(..)).collect();
            assert!(packet(&noise).is_none_or(|(_, body, rest)| body.len() + rest.len() < noise.len()));
            assert!(read(&armoured(&noise)).is_none());
        }
    }
}
