//! Logs in as a GitHub App: a token signed with the App's key buys a short-lived token of one installation.

use http::Method;
use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use secrecy::SecretString;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::credentials::Remote;
use crate::digest::Key;
use crate::error::Result;
use crate::http::Request;
use crate::job::Job;

/// A token is replaced this long before it expires, so that it lasts through the fetch that it is used for.
const MARGIN: SignedDuration = SignedDuration::from_mins(15);

pub(super) type TokenSlot = tokio::sync::Mutex<Option<InstallationToken>>;

#[derive(Deserialize)]
pub(super) struct InstallationToken {
    token: SecretString,
    expires_at: Timestamp,
}

#[derive(Deserialize)]
struct Installation {
    id: u64,
}

/// `None` where the credentials are not those of a GitHub App.
pub(super) async fn installation_token(job: &Job, remote: &Remote) -> Result<Option<SecretString>> {
    let value = |key| remote.credentials.expose(key);
    if value("githubAppPrivateKey").is_empty() {
        return Ok(None);
    }
    let repository = remote.address.path().trim_end_matches(".git");
    let owner = repository.split('/').next().unwrap_or_default();
    let keys = ["githubAppPrivateKey", "githubAppID", "githubAppInstallationID", "githubAppEnterpriseBaseUrl"];
    let key = keys.into_iter().fold(Key::new("github").with(owner), |digest, key| digest.with(value(key)));
    let slot = job.shared.git.github_tokens.get(key.finish());
    let mut slot = slot.lock().await;
    if let Some(held) = slot.as_ref().filter(|held| held.expires_at.duration_since(Timestamp::now()) > MARGIN) {
        return Ok(Some(held.token.clone()));
    }

    let installation = match value("githubAppInstallationID") {
        "" | "0" => {
            call::<Installation>(job, remote, Method::GET, &format!("repos/{repository}/installation")).await?.id
        }
        id => id.parse().map_err(|_| remote.unusable("githubAppInstallationID is no number"))?,
    };
    let token = call(job, remote, Method::POST, &format!("app/installations/{installation}/access_tokens")).await?;
    Ok(Some(slot.insert(token).token.clone()))
}

async fn call<T: DeserializeOwned>(job: &Job, remote: &Remote, method: Method, path: &str) -> Result<T> {
    let base = match remote.credentials.expose("githubAppEnterpriseBaseUrl") {
        "" => "https://api.github.com",
        base => base.trim_end_matches('/'),
    };
    let request = Request {
        method,
        accept: "application/vnd.github+json",
        authorization: Some(format!("Bearer {}", app_token(remote)?).into()),
        ..Request::get(remote, &format!("{base}/{path}"))?
    };
    let refused = |error| remote.unusable(format!("GitHub gave the App no token: {error}"));
    let body = request.send(job).await.and_then(|response| response.success(remote)).map_err(refused)?;
    serde_json::from_slice(&body)
        .map_err(|_| remote.unusable(format!("GitHub's answer to {path} is not as documented")))
}

fn app_token(remote: &Remote) -> Result<String> {
    let [id, key] = ["githubAppID", "githubAppPrivateKey"].map(|key| remote.credentials.expose(key));
    github_app_proof(id, key).map_err(|reason| remote.unusable(reason))
}

/// The JSON Web Token by which a GitHub App proves who it is.
pub fn github_app_proof(app_id: &str, private_key: &str) -> std::result::Result<String, &'static str> {
    let key = EncodingKey::from_rsa_pem(private_key.as_bytes())
        .map_err(|_| "githubAppPrivateKey is no RSA key in PEM form")?;
    // GitHub allows ten minutes at most, and advises a start in the past against clock drift.
    let now = Timestamp::now().as_second();
    let claims = json!({"iat": now - 60, "exp": now + 480, "iss": app_id});
    jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key)
        .map_err(|_| "githubAppPrivateKey could not sign")
}
