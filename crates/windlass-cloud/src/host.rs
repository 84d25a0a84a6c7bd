//! The files, network, variables and hashes that the clouds' libraries are lent. They get no way to run a program.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use bytes::Bytes;
use jsonwebtoken::{Algorithm, EncodingKey};
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{Context, Env, Error, FileRead, HttpSend, OsEnv, Result, StaticEnv};
use ring::{digest, hmac};
use windlass_http::{Client, Options, Proxy};

use crate::Environment;

#[derive(Clone, Copy, Debug)]
pub struct Host {
    /// Whether the operator has chosen every address that will be asked, so that the node's own services may be.
    pub reaches_node: bool,
}

impl Host {
    pub fn context(self, environment: &Environment) -> Context {
        let env = StaticEnv { home_dir: OsEnv.home_dir(), envs: environment.all() };
        Context::new().with_env(env).with_file_read(self).with_http_send(self).with_crypto(self)
    }

    pub fn client(self, is_encrypted: bool) -> std::result::Result<Client, windlass_http::Error> {
        // Agents and metadata services are on the node, and what they hand out must pass through no proxy.
        let proxy = if is_encrypted { Proxy::OfEnvironment } else { Proxy::None };
        Client::new(Options { proxy, retries: true, reaches_link_local: self.reaches_node, ..Options::default() })
    }
}

pub fn hmac(key: &[u8], message: &[u8]) -> hmac::Tag {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), message)
}

impl FileRead for Host {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        let read = tokio::fs::read(path).await;
        let bytes = read.map_err(|error| Error::unexpected(format!("cannot read {path}")).with_source(error))?;
        Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
    }
}

impl HttpSend for Host {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        let host = request.uri().host().unwrap_or_default().to_owned();
        let is_encrypted = request.uri().scheme_str() != Some("http");
        let exchange = async { self.client(is_encrypted)?.send(request).await };
        exchange.await.map_err(|error| Error::unexpected(format!("cannot reach {host}: {error}")))
    }
}

impl CryptoProvider for Host {
    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        sized(digest::digest(&digest::SHA256, input).as_ref())
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        sized(hmac(key, input).as_ref())
    }

    fn rsa_pkcs1v15_sha256_sign(&self, private_key_pem: &[u8], message: &[u8]) -> Result<Vec<u8>> {
        let key = EncodingKey::from_rsa_pem(private_key_pem);
        let signature = key.and_then(|key| jsonwebtoken::crypto::sign(message, &key, Algorithm::RS256)).ok();
        let signature = signature.and_then(|signature| URL_SAFE_NO_PAD.decode(signature).ok());
        signature.ok_or_else(|| Error::credential_invalid("the private key is no RSA key in PEM form"))
    }

    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        sized(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input).as_ref())
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input).as_ref())
    }
}

fn sized<const LENGTH: usize>(hash: &[u8]) -> Result<[u8; LENGTH]> {
    hash.try_into().map_err(|_| Error::unexpected("a hash has the wrong length"))
}
