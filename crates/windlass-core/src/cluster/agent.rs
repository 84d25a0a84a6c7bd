//! A cluster behind an agent. Its Secret has no address and no credentials, only the hash of the agent's token.

use sha2::{Digest, Sha256};

use super::Access;
use crate::secret::SettingsSecret;

/// The key of a cluster Secret that holds the SHA-256 of the agent's token, in hex.
pub const AGENT_TOKEN_HASH: &str = "agentTokenHash";
const SCHEME: &str = "agent://";
const MAX_NAME_LENGTH: usize = 63;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentIdentity {
    /// What follows `agent://` in the cluster's `server`. Unlike the cluster's name, it never changes.
    pub name: String,
    /// Absent once the token is revoked.
    pub token_hash: Option<String>,
}

pub fn agent_server(name: &str) -> String {
    format!("{SCHEME}{name}")
}

pub fn agent_name(server: &str) -> Option<&str> {
    server.strip_prefix(SCHEME)
}

pub fn is_agent_name(name: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    name.len() <= MAX_NAME_LENGTH
        && name.starts_with(is_plain)
        && name.ends_with(is_plain)
        && name.chars().all(|letter| is_plain(letter) || matches!(letter, '-' | '.'))
}

/// A token is 256 random bits, so a fast hash without a salt is enough.
pub fn token_hash(token: &str) -> String {
    Sha256::digest(token).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) fn access(name: &str, secret: &SettingsSecret, is_tenants: bool) -> Result<Access, String> {
    if is_tenants {
        return Err("names an agent, which only a Secret of the control plane's namespace may".into());
    } else if !is_agent_name(name) {
        return Err(format!(
            "needs up to {MAX_NAME_LENGTH} lower-case letters, digits, dashes and dots after {SCHEME}"
        ));
    } else if !matches!(secret.plain("config"), "" | "{}") {
        return Err("has a config, but an agent's credentials stay in its cluster; remove the key".into());
    }
    let hash = secret.plain(AGENT_TOKEN_HASH).to_ascii_lowercase();
    if !hash.is_empty() && (hash.len() != token_hash("").len() || !hash.bytes().all(|digit| digit.is_ascii_hexdigit()))
    {
        return Err(format!("has an {AGENT_TOKEN_HASH} that is not a SHA-256 in hex"));
    }
    Ok(Access::Agent(AgentIdentity { name: name.to_owned(), token_hash: Some(hash).filter(|hash| !hash.is_empty()) }))
}
