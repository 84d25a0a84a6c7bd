//! JSON Web Tokens: the server's own, under HS256, and an identity provider's, under its public keys.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::{digest, hmac, signature};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::{Value, json};

/// Room for about a thousand groups.
const MAX_TOKEN_BYTES: usize = 64 << 10;

/// The server's signing key.
#[derive(Clone)]
pub struct Key(hmac::Key);

/// A token that is well formed. Nothing in it is to be believed before its signature is checked.
pub struct Jwt<'a> {
    pub claims: Value,
    header: Header,
    signed: &'a str,
    signature: Vec<u8>,
}

#[derive(Deserialize)]
struct Header {
    alg: String,
    kid: Option<String>,
}

/// One key of a JWK set.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PublicKey {
    kid: Option<String>,
    kty: String,
    n: String,
    e: String,
    x: String,
    y: String,
}

fn unbase64(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()
}

impl Key {
    /// Anyone could sign with an empty key.
    pub fn new(bytes: &[u8]) -> Option<Self> {
        (!bytes.is_empty()).then(|| Self(hmac::Key::new(hmac::HMAC_SHA256, bytes)))
    }

    /// A key for another purpose, so that what it signs can never pass for a token.
    pub fn derive(&self, purpose: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, hmac::sign(&self.0, purpose.as_bytes()).as_ref()))
    }

    /// Tells one key from another.
    pub fn fingerprint(&self) -> Vec<u8> {
        hmac::sign(&self.0, b"fingerprint").as_ref().to_vec()
    }

    pub fn sign(&self, claims: &Value) -> SecretString {
        let part = |value: &Value| URL_SAFE_NO_PAD.encode(value.to_string());
        let signed = format!("{}.{}", part(&json!({"alg": "HS256", "typ": "JWT"})), part(claims));
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(hmac::sign(&self.0, signed.as_bytes()))).into()
    }

    pub fn has_signed(&self, jwt: &Jwt<'_>) -> bool {
        jwt.header.alg == "HS256" && hmac::verify(&self.0, jwt.signed.as_bytes(), &jwt.signature).is_ok()
    }
}

impl<'a> Jwt<'a> {
    pub fn parse(token: &'a str) -> Option<Self> {
        let (signed, signature) = Some(token).filter(|token| token.len() <= MAX_TOKEN_BYTES)?.rsplit_once('.')?;
        let (header, claims) = signed.split_once('.')?;
        Some(Self {
            claims: Value::Object(serde_json::from_slice(&unbase64(claims)?).ok()?),
            header: serde_json::from_slice(&unbase64(header)?).ok()?,
            signed,
            signature: unbase64(signature)?,
        })
    }

    /// Names the token without giving it away. The signature is left out, since one token can have several.
    pub fn digest(&self) -> String {
        let digest = digest::digest(&digest::SHA256, self.signed.as_bytes());
        hex::encode(digest.as_ref().iter().take(16).copied().collect::<Vec<u8>>())
    }
}

impl PublicKey {
    pub fn has_signed(&self, jwt: &Jwt<'_>) -> bool {
        let is_named = jwt.header.kid.is_none() || jwt.header.kid == self.kid;
        is_named && self.verify(&jwt.header.alg, jwt.signed.as_bytes(), &jwt.signature).is_some()
    }

    fn verify(&self, algorithm: &str, signed: &[u8], proof: &[u8]) -> Option<()> {
        let rsa = |parameters| {
            // Some providers put a zero byte in front, as a signed integer would have.
            let unsigned = |text| Some(unbase64(text)?.into_iter().skip_while(|byte| *byte == 0).collect::<Vec<u8>>());
            let key = signature::RsaPublicKeyComponents { n: unsigned(&self.n)?, e: unsigned(&self.e)? };
            key.verify(parameters, signed, proof).ok()
        };
        let curve = |algorithm: &'static dyn signature::VerificationAlgorithm, prefix: &[u8]| {
            let point = [prefix, &unbase64(&self.x)?, &unbase64(&self.y)?].concat();
            signature::UnparsedPublicKey::new(algorithm, point).verify(signed, proof).ok()
        };
        match (self.kty.as_str(), algorithm) {
            ("RSA", "RS256") => rsa(&signature::RSA_PKCS1_2048_8192_SHA256),
            ("RSA", "RS384") => rsa(&signature::RSA_PKCS1_2048_8192_SHA384),
            ("RSA", "RS512") => rsa(&signature::RSA_PKCS1_2048_8192_SHA512),
            ("RSA", "PS256") => rsa(&signature::RSA_PSS_2048_8192_SHA256),
            ("RSA", "PS384") => rsa(&signature::RSA_PSS_2048_8192_SHA384),
            ("RSA", "PS512") => rsa(&signature::RSA_PSS_2048_8192_SHA512),
            ("EC", "ES256") => curve(&signature::ECDSA_P256_SHA256_FIXED, &[4]),
            ("EC", "ES384") => curve(&signature::ECDSA_P384_SHA384_FIXED, &[4]),
            ("OKP", "EdDSA") => curve(&signature::ED25519, &[]),
            _ => None,
        }
    }
}
