//! The account service: local accounts, their passwords and their tokens. Each user may manage their own.

use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};

use windlass_api::{JwtToken, Time};
use windlass_wire::messages::account::{
    self, AccountsList, CanIRequest, CanIResponse, CreateTokenRequest, CreateTokenResponse, DeleteTokenRequest,
    GetAccountRequest, UpdatePasswordRequest,
};

use crate::auth::accounts::{parse_tokens, secret_key};
use crate::auth::{Account, Outcome, lock_rule, now, requested_entry};
use crate::config::SERVER_SECRET;
use crate::{Access, Caller, Code, Empty, Error, Registry, rbac};

/// Someone who signed on elsewhere has no password to confirm with, so the sign-on must be this fresh.
const FRESH_SIGN_ON_SECONDS: i64 = 300;
/// All accounts share one Secret, which none of them must be able to fill.
const MAX_TOKENS: usize = 500;
const MAX_TOKEN_ID_BYTES: usize = 128;

pub fn register(registry: &mut Registry) {
    registry.unary("account.CanI", can_i);
    registry.unary("account.ListAccounts", list);
    registry.unary_for(Access::SignedIn, "account.GetAccount", get);
    registry.unary_for(Access::SignedIn, "account.UpdatePassword", update_password);
    registry.unary_for(Access::SignedIn, "account.CreateToken", create_token);
    registry.unary_for(Access::SignedIn, "account.DeleteToken", delete_token);
}

async fn can_i(
    caller: Caller,
    CanIRequest { resource, action, subresource }: CanIRequest,
) -> Result<CanIResponse, Error> {
    rbac::check_words(&resource, &action).map_err(Error::invalid)?;
    Ok(CanIResponse { value: if caller.can(&resource, &action, &subresource) { "yes" } else { "no" }.into() })
}

async fn list(caller: Caller, _: Empty) -> Result<AccountsList, Error> {
    let (config, readable) = (caller.server.config(), caller.filter("accounts", "get"));
    let visible = config.accounts.iter().filter(|(name, _)| is_own(&caller, name) || readable.allows(name));
    Ok(AccountsList { items: visible.map(|(name, account)| describe(name, account)).collect() })
}

async fn get(caller: Caller, request: GetAccountRequest) -> Result<account::Account, Error> {
    Ok(describe(&request.name, &reach(&caller, "get", &request.name)?))
}

async fn update_password(caller: Caller, request: UpdatePasswordRequest) -> Result<Empty, Error> {
    let own = caller.token().and_then(|token| token.account());
    let name = Some(request.name.as_str()).filter(|name| !name.is_empty()).or(own);
    let name = name.ok_or_else(|| Error::invalid("only local accounts have passwords; name one"))?;
    reach(&caller, "update", name)?;
    confirm(&caller, request.current_password.into()).await?;
    let config = caller.server.config();
    let pattern = regex::Regex::new(config.password_pattern())
        .map_err(|_| Error::precondition("passwordPattern in argocd-cm is no regular expression"))?;
    if !pattern.is_match(&request.new_password) {
        return Err(Error::invalid(format!("new password does not match the following expression: {pattern}")));
    }
    let hash = caller.server.passwords.hash(request.new_password.into()).await?;
    let changes = vec![
        (secret_key(name, "password"), Some(hash)),
        (secret_key(name, "passwordMtime"), Some(Time::from(Timestamp::now()).to_string())),
    ];
    caller.server.change_secret(SERVER_SECRET, |_| Ok(changes.clone())).await.map(|()| Empty {})
}

/// A stolen token alone must not be enough to set a password.
async fn confirm(caller: &Caller, password: SecretString) -> Result<(), Error> {
    let Some(token) = caller.token() else {
        return caller.is_signed_in().then_some(()).ok_or_else(Error::denied);
    };
    if !token.is_local() {
        let is_fresh = token.time("iat").is_some_and(|issued| now().saturating_sub(issued) <= FRESH_SIGN_ON_SECONDS);
        return is_fresh
            .then_some(())
            .ok_or_else(|| Error::precondition("the sign-on is over 5 minutes old; log in again"));
    }
    let (server, name) = (&caller.server, token.subject());
    match server.try_password(name, password).await? {
        Outcome::Right => Ok(()),
        Outcome::Wrong => Err(Error::invalid("current password does not match")),
        Outcome::Locked => {
            Err(Error::precondition(format!("your account is locked, since {}; try again later", lock_rule())))
        }
    }
}

async fn create_token(
    caller: Caller,
    CreateTokenRequest { name, id, expires_in }: CreateTokenRequest,
) -> Result<CreateTokenResponse, Error> {
    if !reach(&caller, "update", &name)?.may_have_tokens {
        let fix = format!("add it to the key accounts.{name} of argocd-cm");
        return Err(Error::precondition(format!("account '{name}' does not have apiKey capability; {fix}")));
    }
    if id.len() > MAX_TOKEN_ID_BYTES {
        return Err(Error::invalid(format!("a token's id may have at most {MAX_TOKEN_ID_BYTES} bytes")));
    }
    let entry = requested_entry(&id, expires_in)?;
    let token = caller.server.sign(&format!("{name}:apiKey"), &entry)?;
    change_tokens(&caller, &name, |tokens| {
        if tokens.iter().any(|other| other.id == entry.id) {
            return Err(Error::new(Code::AlreadyExists, format!("account already has token with id '{id}'")));
        }
        if tokens.len() >= MAX_TOKENS {
            tokens.retain(|token| token.exp == 0 || token.exp > entry.iat);
        }
        if tokens.len() >= MAX_TOKENS {
            return Err(Error::precondition(format!("the account has {MAX_TOKENS} tokens; delete some")));
        }
        tokens.push(entry.clone());
        Ok(())
    })
    .await?;
    Ok(CreateTokenResponse { token: token.expose_secret().into() })
}

/// An id may be used again, so a request may also say when the token that it means was issued.
async fn delete_token(
    caller: Caller,
    DeleteTokenRequest { name, id, issued_at }: DeleteTokenRequest,
) -> Result<Empty, Error> {
    reach(&caller, "update", &name)?;
    change_tokens(&caller, &name, |tokens| {
        let removed = tokens.extract_if(.., |token| token.id == id && [0, token.iat].contains(&issued_at)).count();
        (removed > 0).then_some(()).ok_or_else(|| Error::not_found(format!("token with id '{id}' does not exist")))
    })
    .await
    .map(|()| Empty {})
}

async fn change_tokens(
    caller: &Caller,
    name: &str,
    change: impl Fn(&mut Vec<JwtToken>) -> Result<(), Error>,
) -> Result<(), Error> {
    let key = secret_key(name, "tokens");
    let unreadable = || Error::precondition(format!("the key {key} of {SERVER_SECRET} cannot be read; remove it"));
    let decide = |stored: &windlass_core::secret::SettingsSecret| {
        let mut tokens = parse_tokens(stored.data.get(&key)).ok_or_else(unreadable)?;
        change(&mut tokens)?;
        Ok(vec![(key.clone(), Some(serde_json::to_string(&tokens)?))])
    };
    caller.server.change_secret(SERVER_SECRET, decide).await
}

fn is_own(caller: &Caller, name: &str) -> bool {
    caller.token().and_then(|token| token.account()) == Some(name)
        && !caller.is_locked_out(&caller.server.config().policy)
}

fn reach(caller: &Caller, action: &str, name: &str) -> Result<Account, Error> {
    if !is_own(caller, name) {
        caller.require("accounts", action, name)?;
    }
    caller.note(name);
    let account = caller.server.config().accounts.get(name).cloned();
    account.ok_or_else(|| Error::not_found(format!("account '{name}' does not exist")))
}

/// A token that a new password ended has that time as its expiry, which is all that the stock CLI shows.
fn describe_token(account: &Account, token: &JwtToken, now: i64) -> account::Token {
    let changed_at = account.password_changed_at;
    let ends_before = |time: i64| token.exp > 0 && token.exp <= time;
    let (expires_at, invalid_because) = if token.iat < changed_at && !ends_before(changed_at) {
        (changed_at, "the account's password was changed")
    } else if ends_before(now) {
        (token.exp, "it has expired")
    } else if account.is_disabled {
        (token.exp, "the account is disabled")
    } else if !account.may_have_tokens {
        (token.exp, "the account lacks the capability apiKey")
    } else {
        (token.exp, "")
    };
    account::Token { id: token.id.clone(), issued_at: token.iat, expires_at, invalid_because: invalid_because.into() }
}

fn describe(name: &str, account: &Account) -> account::Account {
    let capabilities = [account.may_log_in.then_some("login"), account.may_have_tokens.then_some("apiKey")];
    let mut tokens: Vec<&JwtToken> = account.tokens.iter().collect();
    tokens.sort_by_key(|token| std::cmp::Reverse(token.iat));
    let tokens = tokens.iter().map(|token| describe_token(account, token, now()));
    account::Account {
        name: name.into(),
        enabled: !account.is_disabled,
        capabilities: capabilities.into_iter().flatten().map(Into::into).collect(),
        tokens: tokens.collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_that_would_be_refused_says_why() {
        let usual = Account { may_have_tokens: true, password_changed_at: 100, ..Account::default() };
        for (account, iat, exp, wanted) in [
            (&usual, 100, 0, (0, "")),
            (&usual, 100, 200, (200, "it has expired")),
            (&usual, 10, 50, (50, "it has expired")),
            (&usual, 99, 0, (100, "the account's password was changed")),
            (&Account { is_disabled: true, ..usual.clone() }, 100, 201, (201, "the account is disabled")),
            (&Account::default(), 100, 0, (0, "the account lacks the capability apiKey")),
        ] {
            let shown = describe_token(account, &JwtToken { iat, exp, id: "a".into() }, 200);
            assert_eq!((shown.expires_at, shown.invalid_because.as_str()), wanted);
        }
    }
}
