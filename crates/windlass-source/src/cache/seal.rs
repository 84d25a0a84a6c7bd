//! Encrypts and authenticates cache entries, and binds each to its key.

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::{SecureRandom, SystemRandom};
use ring::{hkdf, hmac};
use secrecy::{ExposeSecret, SecretString};

use crate::digest::Digest;
use crate::error::{Result, SourceError};

pub(crate) struct Seal {
    cipher: LessSafeKey,
    /// Names are keyed, so that nobody can confirm a guess at a render's inputs from an entry's name.
    namer: hmac::Key,
}

impl Seal {
    pub fn new(secret: &SecretString) -> Result<Self> {
        let master = hkdf::Salt::new(hkdf::HKDF_SHA256, b"windlass cache").extract(secret.expose_secret().as_bytes());
        let underivable = |_| SourceError::storage("cache".as_ref(), "its keys could not be derived");
        let cipher = UnboundKey::from(master.expand(&[b"contents"], &CHACHA20_POLY1305).map_err(underivable)?);
        let namer = master.expand(&[b"names"], hmac::HMAC_SHA256).map_err(underivable)?.into();
        Ok(Self { cipher: LessSafeKey::new(cipher), namer })
    }

    pub fn name(&self, key: &Digest) -> String {
        hex::encode(hmac::sign(&self.namer, key))
    }

    pub fn close(&self, key: &Digest, mut contents: Vec<u8>) -> Option<Vec<u8>> {
        let mut nonce = [0; NONCE_LEN];
        SystemRandom::new().fill(&mut nonce).ok()?;
        contents.reserve_exact(NONCE_LEN + CHACHA20_POLY1305.tag_len());
        self.cipher
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(key), &mut contents)
            .ok()?;
        contents.splice(..0, nonce);
        Some(contents)
    }

    pub fn open(&self, key: &Digest, mut entry: Vec<u8>) -> Option<Vec<u8>> {
        let nonce = Nonce::assume_unique_for_key(*entry.first_chunk()?);
        let length = self.cipher.open_within(nonce, Aad::from(key), &mut entry, NONCE_LEN..).ok()?.len();
        entry.truncate(length);
        Some(entry)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_opens_only_whole_and_under_its_own_key_and_secret() {
        let seal = |secret: &str| Seal::new(&secret.into()).unwrap();
        let entry = seal("one").close(&[1; 32], b"contents".to_vec()).unwrap();
        assert_eq!(seal("one").open(&[1; 32], entry.clone()).unwrap(), b"contents");
        assert_eq!(seal("two").open(&[1; 32], entry.clone()), None);
        assert_eq!(seal("one").open(&[2; 32], entry.clone()), None);
        for position in 0..entry.len() {
            let mut altered = entry.clone();
            altered[position] ^= 1;
            assert_eq!(seal("one").open(&[1; 32], altered), None);
            assert_eq!(seal("one").open(&[1; 32], entry[..position].to_vec()), None);
        }
    }
}
