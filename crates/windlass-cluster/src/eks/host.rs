//! The files, network, variables and hashes that the AWS library is lent. It gets no way to run a program.

use std::collections::HashMap;

use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{Context, Env, Error, FileRead, HttpSend, OsEnv, Result, StaticEnv};
use ring::{digest, hmac};
use secrecy::ExposeSecret;
use windlass_core::cluster::AwsAuth;

const MAX_REPLY_BYTES: usize = 1 << 20;

#[derive(Debug)]
struct Host;

pub fn context(aws: &AwsAuth) -> Context {
    let mut envs: HashMap<String, String> = OsEnv.vars();
    envs.extend(aws.env.iter().map(|(name, value)| (name.clone(), value.expose_secret().to_owned())));
    envs.retain(|_, value| !value.is_empty());
    let env = StaticEnv { home_dir: OsEnv.home_dir(), envs };
    Context::new().with_env(env).with_file_read(Host).with_http_send(Host).with_crypto(Host)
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
        let mut client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        // The Pod Identity agent and instance metadata are on the node, and their keys must pass through no proxy.
        if request.uri().scheme_str() == Some("http") {
            client = client.no_proxy().tls_certs_only([]);
        }
        let exchange = async {
            let (head, body) = http::Response::from(client.build()?.execute(request.try_into()?).await?).into_parts();
            Ok(http::Response::from_parts(head, Limited::new(body, MAX_REPLY_BYTES).collect().await?.to_bytes()))
        };
        exchange.await.map_err(|error: crate::BoxError| {
            Error::unexpected(format!("cannot reach {host}: {}", crate::ApiError::unreachable(&*error)))
        })
    }
}

impl CryptoProvider for Host {
    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        sized(digest::digest(&digest::SHA256, input).as_ref())
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        sized(hmac(key, input).as_ref())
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
