//! Git hosts' webhooks. All that one can do is bring forward the next look at a repository or its pull requests.

mod payload;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, StatusCode};
use ring::hmac;
use secrecy::ExposeSecret;
use windlass_core::push::Push;

use self::payload::Payload;
use crate::auth::is_same_secret;
use crate::config::{SERVER_SECRET, Secrets};
use crate::transport::{Request, Response, header_text, text};
use crate::{Error, Server};

const EVENT_HEADERS: [&str; 5] = ["x-gitea-event", "x-gogs-event", "x-github-event", "x-gitlab-event", "x-event-key"];
const PUSH_EVENTS: [&str; 8] =
    ["push", "create", "delete", "Push Hook", "Tag Push Hook", "System Hook", "repo:push", "repo:refs_changed"];
/// How the names of events about pull requests begin. Reviews and comments are among them, and cost one more look.
const PULL_REQUEST_EVENTS: [&str; 4] = ["pull_request", "Merge Request Hook", "pullrequest:", "pr:"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Host {
    AzureDevOps,
    Gitea,
    GitHub,
    GitLab,
    BitbucketCloud,
    BitbucketServer,
}

pub async fn answer(server: &Server, request: Request) -> Result<Response, Error> {
    let (config, (head, body)) = (server.config(), request.into_parts());
    let unknown = || Error::invalid("the headers are not those of GitHub, GitLab, Gitea, Bitbucket or Azure DevOps");
    let host = Host::of(&head.headers).ok_or_else(unknown)?;
    let body = server.read(body, config.webhook_limit_bytes).await?;
    let read = tokio::task::spawn_blocking(move || push(host, &config.secrets, &head.headers, &body));
    let push = read
        .await
        .map_err(Error::internal)?
        .inspect_err(|error| tracing::warn!(?host, %error, "a webhook is refused"))?;
    tracing::info!(?host, repository = push.repositories.first(), "a webhook");
    server.context.store.pushed(&push);
    Ok(text(StatusCode::OK, "ok"))
}

/// It is empty for an event that moves no ref and changes no pull request.
fn push(host: Host, secrets: &Secrets, headers: &HeaderMap, body: &[u8]) -> Result<Push, Error> {
    let event = EVENT_HEADERS.into_iter().map(|name| header_text(headers, name)).find(|event| !event.is_empty());
    let event = event.unwrap_or_default();
    // Its "Test connection" is not signed: https://confluence.atlassian.com/bitbucketserver/manage-webhooks-938025878.html
    if host == Host::BitbucketServer && event == "diagnostics:ping" {
        return Ok(Push::default());
    }
    if !host.is_authentic(secrets, headers, body) {
        return Err(Error::unauthenticated(format!(
            "the webhook does not match {} of {SERVER_SECRET}",
            host.secret_key()
        )));
    }
    let is_pull_request = PULL_REQUEST_EVENTS.iter().any(|start| event.starts_with(start));
    // Azure DevOps names the event only in the payload, and sends only those that were subscribed to.
    if !is_pull_request && !PUSH_EVENTS.contains(&event) && host != Host::AzureDevOps {
        return Ok(Push::default());
    }
    let is_form = header_text(headers, CONTENT_TYPE).starts_with("application/x-www-form-urlencoded");
    let field = is_form.then(|| url::form_urlencoded::parse(body).find(|(name, _)| name == "payload")).flatten();
    let payload: Payload<'_> = serde_json::from_slice(field.as_ref().map_or(body, |(_, json)| json.as_bytes()))
        .map_err(|error| Error::invalid(format!("the payload is not the host's JSON, at column {}", error.column())))?;
    Ok(if is_pull_request || payload.is_of_pull_request() { payload.pull_requests() } else { payload.push() })
}

impl Host {
    /// Gitea sends GitHub's headers too, and Bitbucket Cloud those of Bitbucket Server.
    fn of(headers: &HeaderMap) -> Option<Self> {
        let marks = [
            ("x-vss-activityid", Self::AzureDevOps),
            ("x-gitea-event", Self::Gitea),
            ("x-gogs-event", Self::Gitea),
            ("x-github-event", Self::GitHub),
            ("x-gitlab-event", Self::GitLab),
            ("x-hook-uuid", Self::BitbucketCloud),
            ("x-event-key", Self::BitbucketServer),
        ];
        marks.into_iter().find(|(header, _)| headers.contains_key(*header)).map(|(_, host)| host)
    }

    fn secret_key(self) -> &'static str {
        match self {
            Self::AzureDevOps => "webhook.azuredevops.password",
            Self::Gitea => "webhook.gogs.secret",
            Self::GitHub => "webhook.github.secret",
            Self::GitLab => "webhook.gitlab.secret",
            Self::BitbucketCloud => "webhook.bitbucket.uuid",
            Self::BitbucketServer => "webhook.bitbucketserver.secret",
        }
    }

    /// Where the host has no secret configured, anyone passes.
    fn is_authentic(self, secrets: &Secrets, headers: &HeaderMap, body: &[u8]) -> bool {
        let configured = |key| secrets.get(SERVER_SECRET, key).map(|value| secrets.resolve(value.expose_secret()));
        let username = configured("webhook.azuredevops.username").filter(|_| self == Self::AzureDevOps);
        let Some(secret) = configured(self.secret_key()).or(username.map(|_| "")) else { return true };
        // A secret that was saved with a line end is typed without it at the host.
        let secret = secret.trim_end_matches(['\r', '\n']).as_bytes();
        let header = |name| header_text(headers, name);
        let is_signed = |name, prefix, algorithm| {
            let signature = header(name).strip_prefix(prefix).and_then(|digits: &str| hex::decode(digits).ok());
            signature
                .is_some_and(|signature| hmac::verify(&hmac::Key::new(algorithm, secret), body, &signature).is_ok())
        };
        match self {
            Self::GitHub if headers.contains_key("x-hub-signature-256") => {
                is_signed("x-hub-signature-256", "sha256=", hmac::HMAC_SHA256)
            }
            Self::GitHub => is_signed("x-hub-signature", "sha1=", hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY),
            Self::Gitea => {
                ["x-gitea-signature", "x-gogs-signature"].into_iter().any(|name| is_signed(name, "", hmac::HMAC_SHA256))
            }
            Self::BitbucketServer => is_signed("x-hub-signature", "sha256=", hmac::HMAC_SHA256),
            Self::GitLab => is_same_secret(header("x-gitlab-token").as_bytes(), secret),
            Self::BitbucketCloud => is_same_secret(header("x-hook-uuid").as_bytes(), secret),
            Self::AzureDevOps => {
                let given =
                    header_text(headers, AUTHORIZATION).strip_prefix("Basic ").map(|login| STANDARD.decode(login));
                let wanted = [username.unwrap_or_default().trim().as_bytes(), b":", secret].concat();
                given.and_then(Result::ok).is_some_and(|given| is_same_secret(&given, &wanted))
            }
        }
    }
}

#[cfg(test)]
mod tests;
