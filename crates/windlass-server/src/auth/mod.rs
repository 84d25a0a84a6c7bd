//! Who a request is from.

pub mod accounts;
pub mod dex;
mod jwt;
mod oidc;
pub mod passwords;
#[cfg(test)]
mod tests;
mod throttle;
mod token;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use ring::rand::{SecureRandom, SystemRandom};
use secrecy::{ExposeSecret, SecretString};
use windlass_api::JwtToken;

pub use self::accounts::Account;
pub use self::jwt::{Jwt, Key};
pub use self::oidc::{Attempt, Grant, Issued, Provider, ProviderSettings};
pub use self::throttle::{Outcome, Throttle, lock_rule};
pub use self::token::{Refusal, Token};
use crate::config::REVOKED_SECRET;
use crate::{Code, Error, Server};

/// Nothing announces a change to a project's tokens, so a silent stream looks this often.
const PROJECT_RECHECK: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub enum Identity {
    Anonymous,
    Bearer(Arc<Token>),
    /// Someone who runs the server in their own process, with their own rights in Kubernetes.
    Operator(Arc<str>),
}

pub fn now() -> i64 {
    Timestamp::now().as_second()
}

/// 32 bytes that cannot be guessed, as 64 hex digits.
pub fn random_text() -> Result<String, Error> {
    let mut bytes = [0; 32];
    SystemRandom::new().fill(&mut bytes).map_err(|_| Error::internal("the system gives no random numbers"))?;
    Ok(hex::encode(bytes))
}

/// Compares digests, so that the time taken tells nothing of where two secrets differ.
pub fn is_same_secret(left: &[u8], right: &[u8]) -> bool {
    let digest = |bytes| ring::digest::digest(&ring::digest::SHA256, bytes);
    digest(left).as_ref() == digest(right).as_ref()
}

/// The record of a token that is issued now. A lifetime that is not positive means for ever, and an empty id any.
pub fn new_entry(id: &str, lifetime_seconds: i64) -> Result<JwtToken, Error> {
    let (iat, mut id) = (now(), id.to_owned());
    if id.is_empty() {
        id = random_text()?;
        id.truncate(32);
    }
    Ok(JwtToken { iat, exp: if lifetime_seconds > 0 { iat.saturating_add(lifetime_seconds) } else { 0 }, id })
}

/// As [`new_entry`], for a lifetime that a client chose. A mistake in that must not make a token that never ends.
pub fn requested_entry(id: &str, lifetime_seconds: i64) -> Result<JwtToken, Error> {
    let entry = new_entry(id, lifetime_seconds)?;
    if lifetime_seconds < 0 || Timestamp::from_second(entry.exp).is_err() {
        return Err(Error::invalid("expiresIn must be seconds from now to before the year 9999, or 0 for never"));
    }
    Ok(entry)
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::unauthenticated(format!("invalid session: the token is refused, since {refusal}; log in again"))
    }
}

impl Server {
    pub(crate) fn key(&self) -> Result<Key, Error> {
        let missing = || {
            Error::internal(
                "argocd-secret or its server.secretkey is missing; restore it, or restart Windlass with an empty one",
            )
        };
        self.config().key.clone().ok_or_else(missing)
    }

    pub(crate) fn sign(&self, subject: &str, entry: &JwtToken) -> Result<SecretString, Error> {
        self.key()?.sign(&token::local_claims(subject, entry))
    }

    /// A token that is in force, with its bearer's groups.
    pub(crate) async fn verify(&self, token: &SecretString) -> Result<Token, Refusal> {
        let mut token = self.authenticate(token).await?;
        if let Some(provider) = self.config().provider.as_ref().filter(|_| !token.is_local()) {
            provider.add_groups(&mut token).await?;
        }
        Ok(token)
    }

    pub(crate) async fn authenticate(&self, token: &SecretString) -> Result<Token, Refusal> {
        let (config, jwt) = (self.config(), Jwt::parse(token.expose_secret()).ok_or(Refusal::Malformed)?);
        if jwt.claims["iss"] == token::LOCAL_ISSUER {
            config.key.as_ref().filter(|key| key.has_signed(&jwt)).ok_or(Refusal::Signature)?;
        } else {
            let provider = config.provider.as_ref().filter(|provider| jwt.claims["iss"] == provider.settings.issuer);
            provider.ok_or(Refusal::Issuer)?.verify(&jwt).await?;
        }
        let token = jwt.into();
        self.check(&token).map(|()| token)
    }

    pub(crate) fn check(&self, token: &Token) -> Result<(), Refusal> {
        let project = token.project_role().and_then(|(project, _)| self.context.store.projects.get(project));
        token.check(&self.config(), project.as_deref(), now())
    }

    /// Returns why a stream must end, once it must.
    pub(crate) async fn end_of(&self, identity: &Identity) -> Error {
        let mut changes = self.config.subscribe();
        let key_proof = |config: &crate::config::Config| config.key.as_ref().map(Key::fingerprint);
        let first_key = key_proof(&self.config());
        loop {
            let mut pause = None;
            match identity {
                Identity::Anonymous if !self.config().allows_anonymous => {
                    return Error::unauthenticated("anonymous access has been turned off");
                }
                Identity::Bearer(token) if token.is_local() && key_proof(&self.config()) != first_key => {
                    return Refusal::Signature.into();
                }
                Identity::Bearer(token) => {
                    if let Err(refusal) = self.check(token) {
                        return refusal.into();
                    }
                    let left = token.time("exp").map(|expiry| expiry.saturating_sub(now()).max(1).unsigned_abs());
                    pause = token.project_role().map(|_| PROJECT_RECHECK).or(left.map(Duration::from_secs));
                }
                _ => {}
            }
            tokio::select! {
                _ = changes.changed() => {}
                () = tokio::time::sleep(pause.unwrap_or_default()), if pause.is_some() => {}
                () = self.context.store.stop.cancelled() => return Error::new(Code::Unavailable, "the server is stopping"),
            }
        }
    }

    /// Ends a session on every replica, and past a restart. Other tokens end when they are deleted.
    pub(crate) async fn revoke(&self, token: &Token) -> Result<(), Error> {
        if !token.is_session() {
            return Ok(());
        }
        self.change_secret(REVOKED_SECRET, |stored| {
            let has_expired = |key: &&String| stored.plain(key).parse().is_ok_and(|expiry: i64| expiry < now());
            let expired = stored.data.keys().filter(has_expired).map(|key| (key.clone(), None));
            let expiry = token.time("exp").unwrap_or(i64::MAX);
            Ok(expired.chain([(token.digest.clone(), Some(expiry.to_string()))]).collect())
        })
        .await
    }
}
