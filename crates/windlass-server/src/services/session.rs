//! The session service: logging in with a password, and out.

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::auth::new_entry;
use crate::{Access, Caller, Empty, Error, Registry};

#[derive(Default, Deserialize)]
#[serde(default)]
struct LogIn {
    username: String,
    password: SecretString,
}

pub fn register(registry: &mut Registry) {
    registry.unary_for(Access::Open, "session.Create", create);
    registry.unary_for(Access::Open, "session.Delete", delete);
    registry.unary_for(Access::Open, "session.GetUserInfo", user_info);
}

async fn create(caller: Caller, LogIn { username, password }: LogIn) -> Result<Value, Error> {
    if username.is_empty() || password.expose_secret().is_empty() {
        return Err(Error::unauthenticated("no credentials supplied; give a username and a password"));
    }
    let (server, config) = (&caller.server, caller.server.config());
    let account = config.accounts.get(&username);
    // A name that is no account's may be a password typed in the wrong place, so it is not recorded.
    caller.note(account.map_or("", |_| &username));
    if !server.passwords.is_right(&username, account, password).await? {
        return Err(Error::unauthenticated("Invalid username or password"));
    }
    if account.is_none_or(|account| account.is_disabled || !account.may_log_in) {
        return Err(Error::unauthenticated(format!(
            "the account {username} is disabled, or lacks the capability login"
        )));
    }
    let token = server.sign(&format!("{username}:login"), &new_entry("", config.session_duration.as_secs())?)?;
    Ok(json!({"token": token.expose_secret()}))
}

async fn delete(caller: Caller, _: Empty) -> Result<Empty, Error> {
    if let Some(token) = caller.token() {
        caller.server.revoke(token).await?;
    }
    Ok(Empty {})
}

async fn user_info(caller: Caller, _: Empty) -> Result<Value, Error> {
    let mut info = json!({});
    if caller.is_signed_in() {
        info = json!({"loggedIn": true, "username": caller.name()});
    }
    if let Some(token) = caller.token() {
        info["iss"] = token.issuer().into();
        let groups = token.values(&caller.server.config().policy.scopes);
        if !groups.is_empty() {
            info["groups"] = groups.into();
        }
    }
    Ok(info)
}
