//! Git hosts' webhooks. All that one can do is bring a repository's next poll forward.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, StatusCode};
use ring::hmac;
use secrecy::ExposeSecret;
use serde::Deserialize;
use windlass_core::push::Push;

use crate::auth::is_same_secret;
use crate::config::{SERVER_SECRET, Secrets};
use crate::transport::{Request, Response, header_text, text};
use crate::{Error, Server};

const MAX_CLONE_LINKS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Host {
    AzureDevOps,
    Gitea,
    GitHub,
    GitLab,
    BitbucketCloud,
    BitbucketServer,
}

/// The places where the hosts name the repository. The rest of a payload is skipped, not held.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Payload {
    repository: Option<Repository>,
    project: Option<Repository>,
    resource: Option<Box<Payload>>,
    commits: Option<Vec<Commit>>,
}

/// As GitHub, GitLab and Gitea send it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Commit {
    added: Option<Vec<String>>,
    modified: Option<Vec<String>>,
    removed: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Repository {
    html_url: Option<String>,
    web_url: Option<String>,
    clone_url: Option<String>,
    ssh_url: Option<String>,
    git_ssh_url: Option<String>,
    #[serde(rename = "remoteUrl")]
    remote_url: Option<String>,
    links: Option<Links>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Links {
    html: Option<Link>,
    clone: Vec<Link>,
}

#[derive(Deserialize)]
struct Link {
    href: String,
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

/// It names no repository for an event that moves no ref.
fn push(host: Host, secrets: &Secrets, headers: &HeaderMap, body: &[u8]) -> Result<Push, Error> {
    if !host.is_authentic(secrets, headers, body) {
        return Err(Error::unauthenticated(format!(
            "the webhook does not match {} of {SERVER_SECRET}",
            host.secret_key()
        )));
    }
    if !host.may_have_moved_a_ref(headers) {
        return Ok(Push::default());
    }
    let is_form = header_text(headers, CONTENT_TYPE).starts_with("application/x-www-form-urlencoded");
    let field = is_form.then(|| url::form_urlencoded::parse(body).find(|(name, _)| name == "payload")).flatten();
    let payload: Payload = serde_json::from_slice(field.as_ref().map_or(body, |(_, json)| json.as_bytes()))
        .map_err(|error| Error::invalid(format!("the payload is not the host's JSON, at column {}", error.column())))?;
    let inner = payload.resource.and_then(|resource| resource.repository);
    let urls: Vec<String> =
        [payload.repository, payload.project, inner].into_iter().flatten().flat_map(Repository::urls).collect();
    let lists = payload.commits.iter().flatten().flat_map(|commit| [&commit.added, &commit.modified, &commit.removed]);
    Ok(Push::new(urls.iter().map(String::as_str), lists.flatten().flatten().map(String::as_str)))
}

impl Repository {
    fn urls(self) -> impl Iterator<Item = String> {
        let Links { html, clone } = self.links.unwrap_or_default();
        let links = html.into_iter().chain(clone.into_iter().take(MAX_CLONE_LINKS)).map(|link| link.href);
        let named = [self.html_url, self.web_url, self.clone_url, self.ssh_url, self.git_ssh_url, self.remote_url];
        named.into_iter().flatten().chain(links)
    }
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

    /// Azure DevOps names the event only in the payload, and sends only the one that was subscribed to.
    fn may_have_moved_a_ref(self, headers: &HeaderMap) -> bool {
        let names = ["x-gitea-event", "x-gogs-event", "x-github-event", "x-gitlab-event", "x-event-key"];
        let events =
            ["push", "create", "delete", "Push Hook", "Tag Push Hook", "System Hook", "repo:push", "repo:refs_changed"];
        self == Self::AzureDevOps || names.into_iter().any(|name| events.contains(&header_text(headers, name)))
    }
}

#[cfg(test)]
mod tests;
