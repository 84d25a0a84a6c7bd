//! JSON Web Tokens: the server's own, under HS256, and an identity provider's, under its public keys.
//!
//! Only signatures are checked here. The claims are for `token.rs`, which takes the time as an argument.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, EncodingKey, Header};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::{digest, hmac};
use secrecy::{ExposeSecret, SecretSlice, SecretString};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::Error;

/// Room for about a thousand groups.
const MAX_TOKEN_BYTES: usize = 64 << 10;

/// The server's signing key.
#[derive(Clone)]
pub struct Key(SecretSlice<u8>);

/// A token that is well formed. Nothing in it is to be believed before its signature is checked.
pub struct Jwt<'a> {
    pub claims: Value,
    header: Header,
    signed: &'a str,
    signature: &'a str,
}

/// One key of a JWK set.
pub struct PublicKey {
    id: Option<String>,
    key: DecodingKey,
}

impl Key {
    /// Anyone could sign with an empty key.
    pub fn new(bytes: &[u8]) -> Option<Self> {
        (!bytes.is_empty()).then(|| Self(bytes.to_vec().into()))
    }

    /// A key for another purpose, so that what it signs can never pass for a token.
    pub fn derive(&self, purpose: &str) -> Self {
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, self.0.expose_secret()), purpose.as_bytes());
        Self(tag.as_ref().to_vec().into())
    }

    /// Tells one key from another.
    pub fn fingerprint(&self) -> Vec<u8> {
        self.derive("fingerprint").0.expose_secret().to_vec()
    }

    pub fn sign(&self, claims: &impl Serialize) -> Result<SecretString, Error> {
        let key = EncodingKey::from_secret(self.0.expose_secret());
        let token = key.and_then(|key| jsonwebtoken::encode(&Header::new(Algorithm::HS256), claims, &key));
        token.map(SecretString::from).map_err(Error::internal)
    }

    /// Encrypts `content`, which then opens only with the same `label`.
    pub fn seal(&self, label: &str, mut content: Vec<u8>) -> Option<String> {
        let mut nonce = [0; NONCE_LEN];
        getrandom::fill(&mut nonce).ok()?;
        let cipher = self.cipher()?;
        cipher.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(label), &mut content).ok()?;
        Some(BASE64_URL_SAFE_NO_PAD.encode([&nonce[..], &content].concat()))
    }

    pub fn open(&self, label: &str, sealed: &str) -> Option<Vec<u8>> {
        let mut sealed = BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let (nonce, content) = sealed.split_first_chunk_mut()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        Some(self.cipher()?.open_in_place(nonce, Aad::from(label), content).ok()?.to_vec())
    }

    fn cipher(&self) -> Option<LessSafeKey> {
        UnboundKey::new(&CHACHA20_POLY1305, self.derive("seal").0.expose_secret()).ok().map(LessSafeKey::new)
    }

    pub fn has_signed(&self, jwt: &Jwt<'_>) -> bool {
        jwt.header.alg == Algorithm::HS256
            && DecodingKey::from_secret(self.0.expose_secret()).is_ok_and(|key| jwt.is_signed_by(&key))
    }
}

impl<'a> Jwt<'a> {
    pub fn parse(token: &'a str) -> Option<Self> {
        let (signed, signature) = Some(token).filter(|token| token.len() <= MAX_TOKEN_BYTES)?.rsplit_once('.')?;
        let read = jsonwebtoken::dangerous::insecure_decode::<Map<String, Value>>(token).ok()?;
        Some(Self { claims: read.claims.into(), header: read.header, signed, signature })
    }

    fn is_signed_by(&self, key: &DecodingKey) -> bool {
        self.header.alg.family() == key.family()
            && jsonwebtoken::crypto::verify(self.signature, self.signed.as_bytes(), key, self.header.alg)
                .unwrap_or(false)
    }

    /// Names the token without giving it away. The signature is left out, since one token can have several.
    pub fn digest(&self) -> String {
        let digest = digest::digest(&digest::SHA256, self.signed.as_bytes());
        hex::encode(digest.as_ref().iter().take(16).copied().collect::<Vec<u8>>())
    }
}

impl PublicKey {
    /// None for a kind of key that is not known, and for a shared secret, with which every reader of the set could sign.
    pub fn read(jwk: Value) -> Option<Self> {
        let jwk: Jwk = serde_json::from_value(jwk).ok()?;
        let key = DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
        Some(Self { id: jwk.common.key_id, key })
    }

    pub fn has_signed(&self, jwt: &Jwt<'_>) -> bool {
        (jwt.header.kid.is_none() || jwt.header.kid == self.id) && jwt.is_signed_by(&self.key)
    }
}
