//! Local accounts: declared in `argocd-cm`, with their password hashes and tokens in `argocd-secret`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use windlass_api::{JwtToken, StringMap, any_case};
use windlass_core::settings::flag;

use crate::config::{SERVER_SECRET, Secrets};

pub const ADMIN: &str = "admin";

#[derive(Clone, Default)]
pub struct Account {
    pub is_disabled: bool,
    pub may_log_in: bool,
    pub may_have_tokens: bool,
    pub password_hash: Option<SecretString>,
    /// Tokens from before this second are void.
    pub password_changed_at: i64,
    pub tokens: Vec<JwtToken>,
}

/// The key of `argocd-secret` for an account's `password`, `passwordMtime` or `tokens`.
pub fn secret_key(account: &str, what: &str) -> String {
    if account == ADMIN { format!("{ADMIN}.{what}") } else { format!("accounts.{account}.{what}") }
}

pub fn parse_tokens(stored: Option<&SecretString>) -> Option<Vec<JwtToken>> {
    match stored.map_or("", |json| json.expose_secret().trim()) {
        "" | "null" => Some(Vec::new()),
        json => Some(any_case::from_json(&serde_json::from_str(json).ok()?).ok()?.value),
    }
}

/// There is always an `admin`.
pub fn read(argocd_cm: &StringMap, secrets: &Secrets, problems: &mut Vec<String>) -> BTreeMap<String, Account> {
    let mut accounts = BTreeMap::from([(ADMIN.to_owned(), Account { may_log_in: true, ..Account::default() })]);
    for (key, value) in argocd_cm {
        let Some(rest) = key.strip_prefix("accounts.").or((key == "admin.enabled").then_some(key)) else { continue };
        match rest.split_once('.') {
            None => {
                let account = accounts.entry(rest.to_owned()).or_default();
                for capability in value.split(',').map(str::trim) {
                    match capability {
                        "login" => account.may_log_in = true,
                        "apiKey" => account.may_have_tokens = true,
                        "" => {}
                        _ => problems.push(format!("the key {key} of argocd-cm may list only login and apiKey")),
                    }
                }
            }
            Some((name, "enabled")) => {
                accounts.entry(name.to_owned()).or_default().is_disabled |= flag(value) != Some(true);
                if flag(value).is_none() {
                    problems.push(format!("the key {key} of argocd-cm must be true or false; {name} is disabled"));
                }
            }
            Some(_) => problems.push(format!("the key {key} of argocd-cm has no effect; an account's name has no dot")),
        }
    }
    for (name, account) in &mut accounts {
        let stored = |what| secrets.get(SERVER_SECRET, &secret_key(name, what));
        let changed_at = stored("passwordMtime")
            .map_or(Some(0), |time| time.expose_secret().trim().parse().ok().map(Timestamp::as_second));
        let tokens = parse_tokens(stored("tokens"));
        for (what, is_valid) in [("passwordMtime", changed_at.is_some()), ("tokens", tokens.is_some())] {
            if !is_valid {
                problems.push(format!("the key {} of {SERVER_SECRET} cannot be read", secret_key(name, what)));
            }
        }
        account.password_hash = stored("password").cloned();
        // Its tokens from before the change could not be told from the others. Argo CD passes over this for admin too.
        account.is_disabled |= changed_at.is_none() && name != ADMIN;
        account.password_changed_at = changed_at.unwrap_or_default();
        account.tokens = tokens.unwrap_or_default();
    }
    accounts
}
