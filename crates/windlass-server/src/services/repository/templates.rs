//! Credential templates, which open every repository under an address.

use serde::Deserialize;
use serde_json::{Value, json};
use windlass_core::secret::SettingsSecret;

use super::{REPOSITORIES, Request, candidate, identity, rbac_name, readable, register_or_upsert, replace, shape};
use crate::services::{secrets, stored};
use crate::{Caller, Empty, Error, Registry};

const SECRET_TYPE: &str = "repo-creds";

pub fn register(registry: &mut Registry) {
    registry.unary("repocreds.ListRepositoryCredentials", list);
    registry.unary("repocreds.CreateRepositoryCredentials", create);
    registry.unary("repocreds.UpdateRepositoryCredentials", update);
    registry.unary("repocreds.DeleteRepositoryCredentials", delete);
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    url: String,
}

fn shown(secret: &SettingsSecret) -> Value {
    let mut shown = shape::shown(secret);
    shown.retain(|key, _| matches!(key.as_str(), "url" | "type" | "enableOCI"));
    // Without a password, the user name is itself the token.
    let username = if secret.plain("password").is_empty() { "" } else { secret.plain("username") };
    shown.extend((!username.is_empty()).then(|| ("username".to_owned(), json!(username))));
    shown.into()
}

async fn list(caller: Caller, _: Query) -> Result<Value, Error> {
    Ok(stored::list_of(readable(&caller, SECRET_TYPE).await?.iter().map(shown).collect()))
}

async fn create(caller: Caller, request: Request) -> Result<Value, Error> {
    let new = candidate(&caller, "create", SECRET_TYPE, &request.repo)?;
    Ok(shown(&register_or_upsert(&caller, new, &request).await?))
}

async fn update(caller: Caller, request: Request) -> Result<Value, Error> {
    Ok(shown(&replace(&caller, SECRET_TYPE, &request.repo).await?))
}

async fn delete(caller: Caller, Query { url }: Query) -> Result<Empty, Error> {
    caller.require(REPOSITORIES, "delete", &url)?;
    let url = shape::without_login(&url);
    let all = secrets::list(caller.context(), SECRET_TYPE).await?;
    // A final slash changes what a template covers, so the one that is spelt the same comes first.
    let found = all.iter().filter(|secret| identity(secret.plain("url")) == identity(&url));
    let secret = found.max_by_key(|secret| secret.plain("url") == url);
    let secret = secret.ok_or_else(|| Error::not_found(format!("there is no credential template for {url}")))?;
    caller.require(REPOSITORIES, "delete", &rbac_name(secret))?;
    secrets::remove(caller.context(), secret).await.map(|()| Empty {})
}
