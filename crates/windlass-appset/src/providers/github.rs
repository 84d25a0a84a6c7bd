//! GitHub's REST API. Gitea's pull requests, branches and files have the same shape, and GitLab's branches.

use secrecy::SecretString;
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;
use windlass_api::GithubPullRequests;

use super::{Branch, PullRequest, Repository, with_suffix};
use crate::web::{Item, Service, WebError, parse_url};

pub(super) const PAGE_SIZE: (&str, &str) = ("per_page", "100");

/// GitHub Enterprise Server has its API under a path; github.com and ghe.com have it on a host of its own.
pub fn base(api: &str) -> Result<Url, WebError> {
    let base = parse_url(if api.is_empty() { "https://api.github.com" } else { api })?;
    let is_api_host = base.host_str().is_some_and(|host| host.starts_with("api.") || host.contains(".api."));
    Ok(if is_api_host { base } else { with_suffix(base, "/api/v3") })
}

#[derive(Deserialize)]
struct Pull {
    number: u64,
    title: String,
    head: Side,
    base: Side,
    user: Option<User>,
    labels: Option<Vec<Label>>,
}

#[derive(Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: String,
    #[serde(default)]
    sha: String,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

#[derive(Deserialize)]
pub(super) struct Label {
    pub name: String,
}

#[derive(Deserialize)]
struct Repo {
    id: u64,
    name: String,
    owner: User,
    ssh_url: Option<String>,
    clone_url: Option<String>,
    default_branch: Option<String>,
    topics: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Head {
    name: String,
    commit: Commit,
}

#[derive(Deserialize)]
struct Commit {
    #[serde(alias = "id")]
    sha: String,
}

impl Item for Head {
    fn key(&self) -> String {
        self.name.clone()
    }
}

impl Item for Pull {
    fn key(&self) -> String {
        self.number.to_string()
    }
}

impl Item for Label {
    fn key(&self) -> String {
        self.name.clone()
    }
}

impl Item for Repo {
    fn key(&self) -> String {
        self.id.to_string()
    }
}

pub async fn pull_requests(service: &Service<'_>, settings: &GithubPullRequests) -> Result<Vec<PullRequest>, WebError> {
    let url = service.url(&["repos", &settings.owner, &settings.repo, "pulls"], &[("state", "open"), PAGE_SIZE]);
    labelled_pulls(service, url, &settings.labels).await
}

pub(super) async fn labelled_pulls(
    service: &Service<'_>,
    url: Url,
    labels: &[String],
) -> Result<Vec<PullRequest>, WebError> {
    let pulls = service.list::<Pull>(url).await?.into_iter().map(|pull| PullRequest {
        number: pull.number,
        title: pull.title,
        branch: pull.head.branch,
        target_branch: pull.base.branch,
        head_sha: pull.head.sha,
        author: pull.user.map(|user| user.login).unwrap_or_default(),
        labels: pull.labels.into_iter().flatten().map(|label| label.name).collect(),
    });
    Ok(pulls.filter(|pull| labels.iter().all(|label| pull.labels.contains(label))).collect())
}

pub async fn repositories(service: &Service<'_>, organization: &str) -> Result<Vec<Repository>, WebError> {
    let repos = service.list::<Repo>(service.url(&["orgs", organization, "repos"], &[PAGE_SIZE])).await?;
    let repository = |repo: Repo| Repository {
        id: repo.id.to_string(),
        locator: String::new(),
        organization: repo.owner.login,
        name: repo.name,
        ssh_url: repo.ssh_url.unwrap_or_default(),
        https_url: repo.clone_url.unwrap_or_default(),
        default_branch: repo.default_branch.unwrap_or_default(),
        labels: repo.topics.unwrap_or_default(),
    };
    Ok(repos.into_iter().map(repository).collect())
}

pub(super) async fn branches(
    service: &Service<'_>,
    repository: &Repository,
    all: bool,
    page_size: (&str, &str),
) -> Result<Vec<Branch>, WebError> {
    let path = ["repos", &repository.organization, &repository.name, "branches"];
    branches_at(service, &path, (!all).then_some(&repository.default_branch), page_size).await
}

pub(super) async fn branches_at(
    service: &Service<'_>,
    path: &[&str],
    only: Option<&String>,
    page_size: (&str, &str),
) -> Result<Vec<Branch>, WebError> {
    let heads: Vec<Head> = match only {
        Some(name) => service.find(service.url(&[path, &[name]].concat(), &[])).await?.into_iter().collect(),
        None => service.list(service.url(path, &[page_size])).await?,
    };
    Ok(heads.into_iter().map(|head| Branch { name: head.name, sha: head.commit.sha }).collect())
}

pub(super) async fn has_path(
    service: &Service<'_>,
    repository: &Repository,
    branch: &Branch,
    path: &str,
) -> Result<bool, WebError> {
    let contents = ["repos", &repository.organization, &repository.name, "contents"];
    let segments: Vec<&str> = contents.into_iter().chain(path.split('/')).collect();
    Ok(service.find::<IgnoredAny>(service.url(&segments, &[("ref", &branch.name)])).await?.is_some())
}

#[derive(Clone, Deserialize)]
pub struct InstallationToken {
    pub token: SecretString,
    pub expires_at: jiff::Timestamp,
}

/// `app` is GitHub as the App itself sees it. Without an `installation`, that of the `owner` is looked up.
pub async fn installation_token(
    app: &Service<'_>,
    installation: &str,
    owner: &str,
) -> Result<InstallationToken, WebError> {
    #[derive(Deserialize)]
    struct Installation {
        id: u64,
    }
    let mut id = installation.to_owned();
    for kind in ["orgs", "users"] {
        if ["", "0"].contains(&id.as_str())
            && let Some(found) = app.find::<Installation>(app.url(&[kind, owner, "installation"], &[])).await?
        {
            id = found.id.to_string();
        }
    }
    app.post(app.url(&["app", "installations", &id, "access_tokens"], &[]), &serde_json::json!({})).await
}
