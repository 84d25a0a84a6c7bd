//! Credential templates, which open every repository under an address.

use windlass_core::secret::SettingsSecret;
use windlass_wire::messages::repocreds::RepoCredsQuery;
use windlass_wire::messages::{List, RepoCreds};

use super::{REPOSITORIES, Request, candidate, identity, rbac_name, readable, register_or_upsert, replace, shape};
use crate::services::secrets;
use crate::{Caller, Empty, Error, Registry};

const SECRET_TYPE: &str = "repo-creds";

pub fn register(registry: &mut Registry) {
    registry.unary("repocreds.ListRepositoryCredentials", list);
    registry.unary("repocreds.CreateRepositoryCredentials", create);
    registry.unary("repocreds.UpdateRepositoryCredentials", update);
    registry.unary("repocreds.DeleteRepositoryCredentials", delete);
}

fn shown(secret: &SettingsSecret) -> RepoCreds {
    let (shown, r#type) = (shape::shown(secret), secret.plain("type").into());
    // Without a password, the user name is itself the token.
    let username = if secret.plain("password").is_empty() { "" } else { secret.plain("username") };
    RepoCreds {
        url: shown.repo,
        r#type,
        enable_oci: shown.enable_oci,
        username: username.into(),
        proxy: shown.proxy,
        github_app_id: shown.github_app_id,
        github_app_installation_id: shown.github_app_installation_id,
        github_app_enterprise_base_url: shown.github_app_enterprise_base_url,
        ..RepoCreds::default()
    }
}

async fn list(caller: Caller, _: RepoCredsQuery) -> Result<List<RepoCreds>, Error> {
    Ok(readable(&caller, SECRET_TYPE).await?.iter().map(shown).collect())
}

async fn create(caller: Caller, request: Request) -> Result<RepoCreds, Error> {
    let new = candidate(&caller, "create", SECRET_TYPE, &request.repo)?;
    Ok(shown(&register_or_upsert(&caller, new, &request).await?))
}

async fn update(caller: Caller, request: Request) -> Result<RepoCreds, Error> {
    Ok(shown(&replace(&caller, SECRET_TYPE, &request).await?))
}

async fn delete(caller: Caller, RepoCredsQuery { url }: RepoCredsQuery) -> Result<Empty, Error> {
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
