//! GitLab's REST API.

use secrecy::SecretString;
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;
use windlass_api::{GitlabPullRequests, GitlabRepositories};

use super::github::{PAGE_SIZE, branches_at};
use super::{Branch, PullRequest, Repository, with_suffix};
use crate::web::{Credential, Item, Service, WebError, parse_url};

pub fn base(api: &str) -> Result<Url, WebError> {
    Ok(with_suffix(parse_url(if api.is_empty() { "https://gitlab.com" } else { api })?, "/api/v4"))
}

pub fn credential(token: SecretString) -> Credential {
    Credential { header: "private-token", prefix: "", token }
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    title: String,
    source_branch: String,
    target_branch: String,
    sha: Option<String>,
    author: Option<Author>,
    labels: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Author {
    username: String,
}

#[derive(Deserialize)]
struct Project {
    id: u64,
    path: String,
    namespace: Namespace,
    ssh_url_to_repo: Option<String>,
    http_url_to_repo: Option<String>,
    default_branch: Option<String>,
    topics: Option<Vec<String>>,
    tag_list: Option<Vec<String>>,
    #[serde(default)]
    empty_repo: bool,
}

#[derive(Deserialize)]
struct Namespace {
    full_path: String,
}

impl Item for MergeRequest {
    fn key(&self) -> String {
        self.iid.to_string()
    }
}

impl Item for Project {
    fn key(&self) -> String {
        self.id.to_string()
    }
}

pub async fn pull_requests(service: &Service<'_>, settings: &GitlabPullRequests) -> Result<Vec<PullRequest>, WebError> {
    let labels = settings.labels.join(",");
    let query = [("state", settings.pull_request_state.as_str()), ("labels", &labels), PAGE_SIZE];
    let requests = service.list(service.url(&["projects", &settings.project, "merge_requests"], &query)).await?;
    let pull_request = |request: MergeRequest| PullRequest {
        number: request.iid,
        title: request.title,
        branch: request.source_branch,
        target_branch: request.target_branch,
        head_sha: request.sha.unwrap_or_default(),
        author: request.author.map(|author| author.username).unwrap_or_default(),
        labels: request.labels.unwrap_or_default(),
    };
    Ok(requests.into_iter().map(pull_request).collect())
}

pub async fn repositories(service: &Service<'_>, settings: &GitlabRepositories) -> Result<Vec<Repository>, WebError> {
    let subgroups = settings.include_subgroups.to_string();
    let shared = settings.include_shared_projects.unwrap_or(true).to_string();
    let query = [("include_subgroups", &*subgroups), ("with_shared", &shared), ("topic", &settings.topic), PAGE_SIZE];
    let projects = service.list(service.url(&["groups", &settings.group, "projects"], &query)).await?;
    let repository = |project: Project| Repository {
        id: project.id.to_string(),
        locator: String::new(),
        organization: project.namespace.full_path,
        name: project.path,
        ssh_url: project.ssh_url_to_repo.unwrap_or_default(),
        https_url: project.http_url_to_repo.unwrap_or_default(),
        default_branch: project.default_branch.filter(|_| !project.empty_repo).unwrap_or_default(),
        labels: project.topics.filter(|topics| !topics.is_empty()).or(project.tag_list).unwrap_or_default(),
    };
    Ok(projects.into_iter().map(repository).collect())
}

pub(super) async fn branches(
    service: &Service<'_>,
    repository: &Repository,
    all: bool,
) -> Result<Vec<Branch>, WebError> {
    let path = ["projects", &repository.id, "repository", "branches"];
    branches_at(service, &path, (!all).then_some(&repository.default_branch), PAGE_SIZE).await
}

pub(super) async fn has_path(
    service: &Service<'_>,
    repository: &Repository,
    branch: &Branch,
    path: &str,
) -> Result<bool, WebError> {
    let file = service.url(&["projects", &repository.id, "repository", "files", path], &[("ref", &branch.name)]);
    if service.find::<IgnoredAny>(file).await?.is_some() {
        return Ok(true);
    }
    // For a directory that is not there, GitLab answers 404; older versions give an empty list.
    let tree =
        service.url(&["projects", &repository.id, "repository", "tree"], &[("ref", &branch.name), ("path", path)]);
    Ok(service.find::<Vec<IgnoredAny>>(tree).await?.is_some_and(|entries| !entries.is_empty()))
}
