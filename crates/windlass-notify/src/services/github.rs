//! GitHub, as a GitHub App: <https://docs.github.com/rest>

use http::Method;
use jiff::{SignedDuration, Timestamp};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use windlass_core::object::{items, text};
use windlass_source::github_app_proof;
use windlass_template::full_name;

use super::wire::{Wire, bearer, join};
use super::{Card, Delivery, Notification, SendError, Service, compact, json_in, or, shortened};
use crate::builtin::Tone;

const MAX_DESCRIPTION: usize = 140;
/// GitHub takes 65,536 characters, and the tag needs some.
const MAX_COMMENT: usize = 65_000;
const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 30;
/// An installation's token lasts an hour.
const TOKEN_KEPT_FOR: SignedDuration = SignedDuration::from_mins(30);
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct GitHub {
    #[serde(rename = "appID")]
    app_id: String,
    #[serde(rename = "installationID")]
    installation_id: String,
    #[serde(rename = "privateKey")]
    private_key: String,
    #[serde(rename = "enterpriseBaseURL")]
    enterprise_base_url: String,
    #[serde(skip)]
    token: Mutex<Option<(String, Timestamp)>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Fields {
    #[serde(rename = "repoURLPath")]
    repo_url: String,
    #[serde(rename = "revisionPath")]
    revision: String,
    status: Option<Status>,
    deployment: Option<Deployment>,
    pull_request_comment: Option<Comment>,
    check_run: Option<CheckRun>,
    repository_dispatch: Option<Dispatch>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    state: String,
    label: String,
    #[serde(rename = "targetURL")]
    target_url: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Deployment {
    state: String,
    environment: String,
    #[serde(rename = "environmentURL")]
    environment_url: String,
    #[serde(rename = "logURL")]
    log_url: String,
    required_contexts: Option<Vec<String>>,
    auto_merge: Option<bool>,
    transient_environment: bool,
    reference: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Comment {
    content: String,
    comment_tag: String,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct CheckRun {
    name: String,
    details_url: String,
    status: String,
    conclusion: String,
    started_at: String,
    completed_at: String,
    output: windlass_api::StringMap,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Dispatch {
    event_type: String,
    client_payload: String,
}

/// One part of a path. The Application's author chooses these, and must not reach another endpoint with them.
fn segment(text: &str) -> Result<String, SendError> {
    if ["", ".", "..", "<no value>"].contains(&text) {
        return Err(SendError::Invalid(
            "the repository or the revision is not known; set github.repoURLPath and revisionPath".into(),
        ));
    }
    Ok(utf8_percent_encode(text, RESERVED).to_string())
}

fn headers(token: &str) -> [(&'static str, String); 2] {
    [bearer(token), ("accept", "application/vnd.github+json".into())]
}

impl GitHub {
    fn api(&self) -> String {
        let base = or(self.enterprise_base_url.trim().trim_end_matches('/'), "https://api.github.com");
        let host = url::Url::parse(base).ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default();
        if base.ends_with("/api/v3") || host.starts_with("api.") || host.contains(".api.") {
            base.into()
        } else {
            join(base, "api/v3")
        }
    }

    async fn token(&self, wire: &Wire) -> Result<String, SendError> {
        let (mut kept, now) = (self.token.lock().await, Timestamp::now());
        if let Some((token, _)) = kept.as_ref().filter(|(_, since)| now.duration_since(*since) < TOKEN_KEPT_FOR) {
            return Ok(token.clone());
        }
        let proof = github_app_proof(self.app_id.trim(), &self.private_key);
        let proof =
            proof.map_err(|_| SendError::Invalid("the service's privateKey is no RSA key in PEM form".into()))?;
        let url = join(&self.api(), &format!("app/installations/{}/access_tokens", self.installation_id.trim()));
        let token = text(&wire.json(Method::POST, &url, &headers(&proof), &json!({})).await?["token"]).to_owned();
        *kept = Some((token.clone(), now));
        Ok(token)
    }
}

/// One commit of one repository.
struct Commit<'a> {
    wire: &'a Wire,
    repository: String,
    token: String,
    revision: &'a str,
}

impl Commit<'_> {
    async fn call(&self, method: Method, path: &str, body: Value) -> Result<Value, SendError> {
        self.wire.json(method, &join(&self.repository, path), &headers(&self.token), &compact(body)).await
    }

    async fn deploy(&self, wanted: Deployment, description: &str) -> Result<(), SendError> {
        let reference = or(&wanted.reference, self.revision);
        let query = [("sha", self.revision), ("environment", or(&wanted.environment, "production"))];
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        let mut deployment = self.call(Method::GET, &format!("deployments?{query}"), Value::Null).await?[0].clone();
        if deployment.is_null() {
            let mut new = compact(json!({
                "ref": reference,
                "environment": wanted.environment,
                "auto_merge": wanted.auto_merge.unwrap_or(true),
                "transient_environment": wanted.transient_environment,
            }));
            // An empty list asks for no checks, and no list for all of them.
            wanted.required_contexts.into_iter().for_each(|contexts| new["required_contexts"] = json!(contexts));
            deployment = self
                .wire
                .json(Method::POST, &join(&self.repository, "deployments"), &headers(&self.token), &new)
                .await?;
        }
        // After merging the default branch into the ref, GitHub answers 202 and makes no deployment.
        let id = deployment["id"]
            .as_u64()
            .ok_or_else(|| SendError::Refused("with a merge; set deployment.autoMerge to false".into()))?;
        let status = json!({
            "state": wanted.state,
            "description": description,
            "environment": wanted.environment,
            "environment_url": wanted.environment_url,
            "log_url": wanted.log_url,
        });
        self.call(Method::POST, &format!("deployments/{id}/statuses"), status).await.map(drop)
    }

    async fn find_comment(&self, pull_request: u64, tag: &str) -> Result<Option<u64>, SendError> {
        for page in 1..=MAX_PAGES {
            let path = format!("issues/{pull_request}/comments?per_page={PAGE_SIZE}&page={page}");
            let comments = self.call(Method::GET, &path, Value::Null).await?;
            let found = items(&comments).iter().find(|comment| text(&comment["body"]).contains(tag));
            if found.is_some() || items(&comments).len() < PAGE_SIZE {
                return Ok(found.and_then(|comment| comment["id"].as_u64()));
            }
        }
        Ok(None)
    }

    async fn comment(&self, Comment { content, comment_tag }: Comment) -> Result<(), SendError> {
        // Argo CD's mark, so that its comments are updated and not repeated.
        let tag = (!comment_tag.is_empty()).then(|| format!("<!-- argocd-notifications {comment_tag} -->"));
        let lines = Vec::from_iter([shortened(&content, MAX_COMMENT)].into_iter().chain(tag.clone()));
        let body = json!({"body": lines.join("\n")});
        let pulls = self.call(Method::GET, &format!("commits/{}/pulls", segment(self.revision)?), Value::Null).await?;
        for number in Vec::from_iter(items(&pulls).iter().filter_map(|pull| pull["number"].as_u64())) {
            let earlier = match &tag {
                Some(tag) => self.find_comment(number, tag).await?,
                None => None,
            };
            match earlier {
                Some(id) => self.call(Method::PATCH, &format!("issues/comments/{id}"), body.clone()).await?,
                None => self.call(Method::POST, &format!("issues/{number}/comments"), body.clone()).await?,
            };
        }
        Ok(())
    }
}

impl Service for GitHub {
    type Fields = Option<Fields>;

    fn defaults(_: &str) -> Value {
        json!({
            "repoURLPath": "{{with .app.spec.sources}}{{(first .).repoURL}}{{else}}{{.app.spec.source.repoURL}}{{end}}",
            "revisionPath": "{{$result := .app.status.operationState.syncResult}}{{with $result.revisions}}{{first .}}{{else}}{{$result.revision}}{{end}}",
        })
    }

    fn encode(&self, card: &Card) -> Notification {
        let state = match card.tone {
            Tone::Good | Tone::Neutral => "success",
            Tone::Bad => "failure",
            Tone::Pending => "pending",
        };
        let status = json!({"state": state, "label": format!("windlass/{}", card.application), "targetURL": card.url});
        Notification {
            message: card.title.clone(),
            fields: json!({"repoURLPath": card.repo_url, "revisionPath": card.revision, "status": status}),
        }
    }

    /// What can be repeated without harm comes first, since a failure has all of it tried again.
    async fn send(&self, Delivery { wire, message, fields, .. }: Delivery<'_, Self::Fields>) -> Result<(), SendError> {
        let fields = fields.ok_or_else(|| SendError::Invalid("its template has no section github".into()))?;
        let (name, revision) = (full_name(fields.repo_url.trim()), fields.revision.trim());
        let (owner, name) = name.split_once('/').unwrap_or_default();
        let repository = join(&self.api(), &format!("repos/{}/{}", segment(owner)?, segment(name)?));
        let (commit, description) = (
            Commit { wire, repository, token: self.token(wire).await?, revision },
            shortened(message, MAX_DESCRIPTION),
        );
        if let Some(Status { state, label, target_url }) = fields.status {
            let status =
                json!({"state": state, "context": label, "target_url": target_url, "description": description});
            commit.call(Method::POST, &format!("statuses/{}", segment(revision)?), status).await?;
        }
        if let Some(deployment) = fields.deployment {
            commit.deploy(deployment, &description).await?;
        }
        if let Some(run) = fields.check_run {
            let mut run = json!(run);
            run["head_sha"] = revision.into();
            commit.call(Method::POST, "check-runs", run).await?;
        }
        if let Some(comment) = fields.pull_request_comment {
            commit.comment(comment).await?;
        }
        if let Some(Dispatch { event_type, client_payload }) = fields.repository_dispatch {
            let event =
                json!({"event_type": event_type, "client_payload": json_in("client_payload", &client_payload)?});
            commit.call(Method::POST, "dispatches", event).await?;
        }
        Ok(())
    }
}
