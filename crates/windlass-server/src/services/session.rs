//! The session service: logging in with a password, and out.

use secrecy::ExposeSecret;
use windlass_wire::messages::session::{GetUserInfoResponse, SessionCreateRequest, SessionResponse};

use crate::auth::{Outcome, lock_rule, new_entry};
use crate::{Access, Caller, Empty, Error, Registry};

pub fn register(registry: &mut Registry) {
    registry.unary_for(Access::Open, "session.Create", create);
    registry.unary_for(Access::Open, "session.Delete", delete);
    registry.unary_for(Access::Open, "session.GetUserInfo", user_info);
}

async fn create(
    caller: Caller,
    SessionCreateRequest { username, password, .. }: SessionCreateRequest,
) -> Result<SessionResponse, Error> {
    if username.is_empty() || password.is_empty() {
        return Err(Error::unauthenticated("no credentials supplied; give a username and a password"));
    }
    let (server, config) = (&caller.server, caller.server.config());
    let account = config.accounts.get(&username);
    // A name that is no account's may be a password typed in the wrong place, so it is not recorded.
    caller.note(account.map_or("", |_| &username));
    if server.try_password(&username, password.into()).await? != Outcome::Right {
        let rule = lock_rule();
        return Err(Error::unauthenticated(format!("Invalid username or password, or the account is locked: {rule}")));
    }
    if account.is_none_or(|account| account.is_disabled || !account.may_log_in) {
        return Err(Error::unauthenticated(format!(
            "the account {username} is disabled, or lacks the capability login"
        )));
    }
    let token = server.sign(&format!("{username}:login"), &new_entry("", config.session_duration.as_secs())?)?;
    Ok(SessionResponse { token: token.expose_secret().into() })
}

async fn delete(caller: Caller, _: Empty) -> Result<Empty, Error> {
    if let Some(token) = caller.token() {
        caller.server.revoke(token).await?;
    }
    Ok(Empty {})
}

async fn user_info(caller: Caller, _: Empty) -> Result<GetUserInfoResponse, Error> {
    let (logged_in, token) = (caller.is_signed_in(), caller.token());
    Ok(GetUserInfoResponse {
        logged_in,
        username: if logged_in { caller.name() } else { "" }.into(),
        iss: token.map_or("", |token| token.issuer()).into(),
        groups: token.map(|token| token.values(&caller.server.config().policy.scopes)).unwrap_or_default(),
    })
}
