//! What Windlass and the Dex of `dex.config` must agree on.

mod config;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use ring::hmac;
use sha2::{Digest, Sha256};

pub use self::config::{ConfigError, Configuration, Declared, Listeners, PARAMETERS, SERVER_SECRET};

/// Where Dex is served, under `url`.
pub const PATH: &str = "/api/dex";
/// Its certificate, where it does not make its own.
pub const TLS_SECRET: &str = "argocd-dex-server-tls";
pub const CLIENT_ID: &str = "argo-cd";
pub const CLI_CLIENT_ID: &str = "argo-cd-cli";
/// What a sign-on asks for, at Dex or at any other provider, unless the settings name other scopes.
pub const DEFAULT_SCOPES: [&str; 4] = ["openid", "profile", "email", "groups"];
/// Makes Dex name a user as the connector knows them.
pub const FEDERATED_SCOPE: &str = "federated:id";

/// Derived from `server.secretkey` as Argo CD derives it, so that a Dex which it configured accepts it:
/// <https://github.com/argoproj/argo-cd/blob/v3.4.3/util/settings/settings.go>
pub fn client_secret(server_key: &[u8]) -> String {
    format!("{:.40}", URL_SAFE.encode(Sha256::digest(server_key)))
}

/// The name in the certificate of a Dex that Windlass runs.
pub const CERTIFICATE_NAME: &str = "dexserver";

/// What that certificate is made from. Dex and the servers both read `server.secretkey`, so neither must tell the other.
pub fn certificate_seed(server_key: &[u8]) -> [u8; 32] {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, server_key), b"dex certificate");
    Sha256::digest(tag).into()
}
