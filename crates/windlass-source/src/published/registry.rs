//! Requests to an OCI registry, with the login that it asks for.
//! <https://distribution.github.io/distribution/spec/auth/token/>

use std::time::{Duration, Instant};

use http::header::WWW_AUTHENTICATE;
use http::{Method, StatusCode};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use crate::credentials::Remote;
use crate::error::Result;
use crate::fresh::Table;
use crate::http::{Request, Response, authorization};
use crate::job::Job;
use crate::{cloud, tree};

/// For a token that does not say.
const DEFAULT_LIFETIME_SECONDS: u64 = 60;

/// What each repository last accepted.
pub(super) type Logins = Table<Mutex<Option<Login>>>;

#[derive(Clone)]
pub(super) struct Login {
    header: SecretString,
    /// A password has no end.
    good_until: Option<Instant>,
}

/// `name` is the repository's, or empty for the registry's root.
pub(super) async fn send(
    job: &Job,
    remote: &Remote,
    name: &str,
    method: Method,
    path: &str,
    accept: &str,
) -> Result<Response> {
    let scheme = if remote.credentials.flag("insecureOCIForceHttp") { "http" } else { "https" };
    let authority = remote.address.authority();
    let authority = if authority == "docker.io" { "registry-1.docker.io" } else { &authority };
    let url = format!("{scheme}://{authority}/v2/{}", tree::path::join(name, path));
    let slot = job.shared.published.logins.get(remote.key("login").with(name).finish());
    let held = slot.lock().clone().filter(|held| held.good_until.is_none_or(|end| Instant::now() < end));
    let mut request =
        Request { method, accept, authorization: held.map(|held| held.header), ..Request::get(remote, &url)? };
    let mut response = request.send(job).await?;
    let origin = request.url.origin();
    // What comes from wherever a redirect led is not the registry's word.
    let is_challenge = |response: &Response| {
        response.status == StatusCode::UNAUTHORIZED
            && response.url.origin() == origin
            && !response.header(WWW_AUTHENTICATE).is_empty()
    };
    // A token may end before its time, and not every registry then sends a challenge. ECR Public answers 400.
    let is_refusal = response.status.is_client_error() && !matches!(response.status.as_u16(), 404 | 405 | 429);
    if is_refusal && !is_challenge(&response) && request.authorization.take().is_some() {
        *slot.lock() = None;
        response = request.send(job).await?;
    }
    if response.status != StatusCode::UNAUTHORIZED || response.url.origin() != origin {
        return Ok(response);
    }
    let login = log_in(job, remote, name, response.header(WWW_AUTHENTICATE), scheme).await?;
    slot.lock().clone_from(&login);
    request.authorization = login.map(|login| login.header);
    request.send(job).await
}

/// What meets a challenge. Most registries name a service that issues tokens.
async fn log_in(job: &Job, remote: &Remote, name: &str, challenge: &str, scheme: &str) -> Result<Option<Login>> {
    #[derive(Deserialize)]
    struct Grant {
        token: Option<SecretString>,
        access_token: Option<SecretString>,
        expires_in: Option<u64>,
    }
    let wants_token =
        challenge.to_lowercase().starts_with("bearer") && remote.credentials.expose("bearerToken").is_empty();
    let Some(realm) = parameter(challenge, "realm").filter(|_| wants_token) else {
        return Ok(authorization(remote).map(|header| Login { header, good_until: None }));
    };
    let (mut request, service) = (Request::get(remote, realm)?, parameter(challenge, "service"));
    if scheme == "https" && request.url.scheme() != "https" {
        return Err(remote.failed("it names a token service that is not encrypted"));
    }
    let of_cloud = cloud::registry_login(job, remote, &request.url, service.unwrap_or_default()).await?;
    request.authorization = of_cloud.or_else(|| authorization(remote));
    let scope = (!name.is_empty()).then(|| ("scope", format!("repository:{name}:pull")));
    request.url.query_pairs_mut().extend_pairs(scope).extend_pairs(service.map(|service| ("service", service)));
    let asked_at = Instant::now();
    let body = request.send(job).await?.success(remote)?;
    let granted = serde_json::from_slice(&body).ok();
    let granted = granted.and_then(|grant: Grant| Some((grant.token.or(grant.access_token)?, grant.expires_in)));
    let (token, seconds) = granted.ok_or_else(|| remote.failed("its token service gave no token"))?;
    // A tenth is left for the way to the registry.
    let lifetime =
        Duration::from_secs(seconds.filter(|seconds| *seconds > 0).unwrap_or(DEFAULT_LIFETIME_SECONDS)) / 10 * 9;
    Ok(Some(Login {
        header: format!("Bearer {}", token.expose_secret()).into(),
        good_until: asked_at.checked_add(lifetime),
    }))
}

fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    challenge.split_once(&format!("{name}=\""))?.1.split('"').next()
}
