//! Whether a token with a good signature is still in force. It does no I/O.

use serde_json::{Value, json};
use windlass_api::{AppProject, JwtToken};
use windlass_core::object::text;

use super::jwt::Jwt;
use crate::config::{Config, REVOKED_SECRET};
use crate::rbac::project_role;

/// The issuer that Argo CD's own tokens name.
pub const LOCAL_ISSUER: &str = "argocd";
/// How far the clock of whoever issued a token may be ahead.
const CLOCK_SKEW_SECONDS: i64 = 300;

pub struct Token {
    pub claims: Value,
    pub digest: String,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("it is no JWT")]
    Malformed,
    #[error("its signature is invalid")]
    Signature,
    #[error("its issuer is not the one of oidc.config or dex.config")]
    Issuer,
    #[error("it is meant for another audience")]
    Audience,
    #[error("the identity provider's keys cannot be fetched; the server's log says why")]
    NoKeys,
    #[error("its groups come from the user-info endpoint, which needs a login in a browser first")]
    NoAccessToken,
    #[error("the user-info endpoint did not give its groups; the server's log says why")]
    NoGroups,
    #[error("it has expired")]
    Expired,
    #[error("it is not valid yet")]
    Early,
    #[error("it has been revoked")]
    Revoked,
    #[error("its account is gone, disabled or no longer has this capability")]
    Account,
    #[error("the account's password has changed since")]
    PasswordChanged,
}

/// The claims of a token of the server's own. `subject` is `ACCOUNT:login`, `ACCOUNT:apiKey` or `proj:PROJECT:ROLE`.
pub fn local_claims(subject: &str, entry: &JwtToken) -> Value {
    let mut claims = json!({"iss": LOCAL_ISSUER, "sub": subject, "iat": entry.iat, "nbf": entry.iat, "jti": entry.id});
    if entry.exp > 0 {
        claims["exp"] = entry.exp.into();
    }
    claims
}

impl From<Jwt<'_>> for Token {
    fn from(jwt: Jwt<'_>) -> Self {
        Self { digest: jwt.digest(), claims: jwt.claims }
    }
}

impl Token {
    pub fn issuer(&self) -> &str {
        text(&self.claims["iss"])
    }

    pub fn is_local(&self) -> bool {
        self.issuer() == LOCAL_ISSUER
    }

    pub fn time(&self, claim: &str) -> Option<i64> {
        self.claims[claim].as_f64().map(|seconds| seconds as i64)
    }

    /// What the policy knows the bearer as. Dex puts the upstream provider's id in a claim of its own.
    pub fn subject(&self) -> &str {
        let subject = text(&self.claims["sub"]);
        match self.account() {
            Some(account) => account,
            None => self.claims["federated_claims"]["user_id"].as_str().filter(|id| !id.is_empty()).unwrap_or(subject),
        }
    }

    pub fn name(&self) -> &str {
        self.claims["email"].as_str().filter(|email| !email.is_empty()).unwrap_or(self.subject())
    }

    pub fn account(&self) -> Option<&str> {
        let subject = text(&self.claims["sub"]);
        subject.split(':').next().filter(|_| self.is_local() && self.project_role().is_none())
    }

    pub fn project_role(&self) -> Option<(&str, &str)> {
        project_role(text(&self.claims["sub"])).filter(|_| self.is_local())
    }

    /// Whether it came from a login, and so ends with a log-out.
    pub fn is_session(&self) -> bool {
        !self.is_local() || (self.account().is_some() && text(&self.claims["sub"]).ends_with(":login"))
    }

    /// The values of these claims, each of which is a text or a list of them.
    pub fn values(&self, claims: &[impl AsRef<str>]) -> Vec<String> {
        let values = claims.iter().flat_map(|claim| match &self.claims[claim.as_ref()] {
            Value::Array(items) => items.as_slice(),
            single => std::slice::from_ref(single),
        });
        values.filter_map(Value::as_str).map(str::to_owned).collect()
    }

    /// `project` is the one that a project token names.
    pub fn check(&self, config: &Config, project: Option<&AppProject>, now: i64) -> Result<(), Refusal> {
        if self.time("exp").map_or(!self.is_local(), |expiry| now >= expiry) {
            return Err(Refusal::Expired);
        }
        if self.time("nbf").is_some_and(|start| start > now.saturating_add(CLOCK_SKEW_SECONDS)) {
            return Err(Refusal::Early);
        }
        if config.secrets.get(REVOKED_SECRET, &self.digest).is_some() {
            return Err(Refusal::Revoked);
        }
        match (self.account(), self.project_role()) {
            (Some(name), _) => self.check_account(config, name),
            (_, Some((_, role))) => self.check_role(project.ok_or(Refusal::Revoked)?, role),
            _ => config.provider.as_ref().ok_or(Refusal::Issuer)?.settings.check(self),
        }
    }

    fn check_account(&self, config: &Config, name: &str) -> Result<(), Refusal> {
        let account = config.accounts.get(name).filter(|account| !account.is_disabled).ok_or(Refusal::Account)?;
        if !(if self.is_session() { account.may_log_in } else { account.may_have_tokens }) {
            return Err(Refusal::Account);
        }
        if self.time("iat").unwrap_or_default() < account.password_changed_at {
            return Err(Refusal::PasswordChanged);
        }
        (self.is_session() || account.tokens.iter().any(|entry| self.is(entry))).then_some(()).ok_or(Refusal::Revoked)
    }

    fn check_role(&self, project: &AppProject, name: &str) -> Result<(), Refusal> {
        let role = project.spec.roles.iter().find(|role| role.name == name).ok_or(Refusal::Revoked)?;
        let in_status = project.status.jwt_tokens_by_role.get(name).into_iter().flat_map(|tokens| &tokens.items);
        role.jwt_tokens.iter().chain(in_status).any(|entry| self.is(entry)).then_some(()).ok_or(Refusal::Revoked)
    }

    /// An id that is used again does not revive the older token. Old versions of Argo CD gave tokens no id.
    fn is(&self, entry: &JwtToken) -> bool {
        let (id, issued_at) = (text(&self.claims["jti"]), self.time("iat").unwrap_or_default());
        if id.is_empty() || entry.id.is_empty() {
            issued_at == entry.iat
        } else {
            id == entry.id && issued_at >= entry.iat
        }
    }
}
