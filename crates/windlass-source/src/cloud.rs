//! Logs in to a repository as a Google service account, or with Windlass's Azure workload identity.

use http::Method;
use jiff::{SignedDuration, Timestamp};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tokio::sync::Mutex;
use url::Url;
use windlass_cloud::{Environment, Token, azure, google};

use crate::credentials::Remote;
use crate::digest::Key;
use crate::error::Result;
use crate::fresh::Table;
use crate::http::{Request, basic};
use crate::job::Job;

const GOOGLE_KEY: &str = "gcpServiceAccountKey";
const USES_AZURE: &str = "useAzureWorkloadIdentity";
/// A token is replaced this long before it expires, so that it lasts until the fetch has logged in with it.
const MARGIN: SignedDuration = SignedDuration::from_mins(2);
/// <https://learn.microsoft.com/azure/container-registry/container-registry-authentication#az-acr-login-with---expose-token>
const AZURE_REGISTRY_USER: &str = "00000000-0000-0000-0000-000000000000";
/// <https://cloud.google.com/artifact-registry/docs/docker/authentication#token>
const GOOGLE_REGISTRY_USER: &str = "oauth2accesstoken";

/// Each token with the name of its account, where it has one.
#[derive(Default)]
pub(crate) struct State(Table<Mutex<Option<(String, Token)>>>);

pub(crate) enum GitLogin {
    Password { username: String, password: SecretString },
    Bearer(SecretString),
}

async fn held(
    job: &Job,
    remote: &Remote,
    (setting, purpose): (&str, &str),
    obtain: impl Future<Output = Result<(String, Token), windlass_cloud::Error>>,
) -> Result<(String, SecretString)> {
    let slot = job.shared.cloud.0.get(Key::new(setting).with(purpose).finish());
    let mut slot = slot.lock().await;
    let (account, token) =
        match slot.take().filter(|(_, held)| held.expires_at.duration_since(Timestamp::now()) > MARGIN) {
            Some(held) => held,
            None => {
                Box::pin(obtain).await.map_err(|error| remote.unusable(format!("{setting} gives no token: {error}")))?
            }
        };
    *slot = Some((account.clone(), token.clone()));
    Ok((account, token.value))
}

async fn of_google(job: &Job, remote: &Remote) -> Result<Option<(String, SecretString)>> {
    match remote.credentials.expose(GOOGLE_KEY) {
        "" => Ok(None),
        key => held(job, remote, (GOOGLE_KEY, key), google::token_of_key(key)).await.map(Some),
    }
}

/// None where the Secret names no cloud's identity. As in Argo CD, a password or a GitHub App comes first.
pub(crate) async fn git_login(job: &Job, remote: &Remote) -> Result<Option<GitLogin>> {
    if ["password", "bearerToken", "githubAppPrivateKey"].iter().any(|key| !remote.credentials.expose(key).is_empty()) {
        return Ok(None);
    } else if let Some((username, password)) = of_google(job, remote).await? {
        return Ok(Some(GitLogin::Password { username, password }));
    } else if !remote.credentials.flag(USES_AZURE) {
        return Ok(None);
    }
    let obtain = async { Ok((String::new(), azure::devops_token(&Environment::own()).await?)) };
    Ok(Some(GitLogin::Bearer(held(job, remote, (USES_AZURE, "git"), obtain).await?.1)))
}

/// The `Authorization` header for a registry's token service, where the Secret names a cloud's identity.
/// <https://github.com/Azure/acr/blob/main/docs/AAD-OAuth.md>
pub(crate) async fn registry_login(
    job: &Job,
    remote: &Remote,
    realm: &Url,
    service: &str,
) -> Result<Option<SecretString>> {
    #[derive(Deserialize)]
    struct Exchanged {
        refresh_token: SecretString,
    }

    if !remote.credentials.flag(USES_AZURE) {
        let token = if remote.credentials.expose("password").is_empty() { of_google(job, remote).await? } else { None };
        return Ok(token.map(|(_, token)| basic(GOOGLE_REGISTRY_USER, token.expose_secret())));
    }
    let obtain = async { Ok((String::new(), azure::resource_manager_token(&Environment::own()).await?)) };
    let (_, token) = held(job, remote, (USES_AZURE, "registry"), obtain).await?;
    let form = [("grant_type", "access_token"), ("service", service), ("access_token", token.expose_secret())];
    let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
    let address = format!("{}/oauth2/exchange", realm.origin().ascii_serialization());
    let request = Request { method: Method::POST, form: Some(form.into()), ..Request::get(remote, &address)? };
    let exchanged: Exchanged = serde_json::from_slice(&request.send(job).await?.success(remote)?)
        .map_err(|_| remote.unusable("the registry gave no refresh token for the Azure identity"))?;
    Ok(Some(basic(AZURE_REGISTRY_USER, exchanged.refresh_token.expose_secret())))
}

/// A Helm repository has no way to take such an identity.
pub(crate) fn refuse_identity(remote: &Remote) -> Result<()> {
    let credentials = &remote.credentials;
    let has_identity = credentials.flag(USES_AZURE) || !credentials.expose(GOOGLE_KEY).is_empty();
    if has_identity && !credentials.can_log_in() {
        return Err(remote.unusable(format!("{USES_AZURE} and {GOOGLE_KEY} are for Git and for OCI registries")));
    }
    Ok(())
}
