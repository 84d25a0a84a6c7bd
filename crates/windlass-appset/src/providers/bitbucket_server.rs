//! Bitbucket Server and Data Center: <https://developer.atlassian.com/server/bitbucket/rest/>

use http::StatusCode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;
use windlass_api::BitbucketServerPullRequests;

use super::bitbucket::Links;
use super::{Branch, PullRequest, Repository, with_suffix};
use crate::web::{Item, Next, Page, Service, WebError, parse_url};

const PAGE_SIZE: (&str, &str) = ("limit", "100");

/// `api` may end in `/rest` or not.
pub fn base(api: &str) -> Result<Url, WebError> {
    Ok(with_suffix(with_suffix(parse_url(api)?, "/rest"), "/api/1.0"))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Paged<T> {
    values: Vec<T>,
    is_last_page: bool,
    next_page_start: Option<usize>,
}

impl<T: Item> Page for Paged<T> {
    type Item = T;

    fn open(self, earlier: usize) -> (Vec<T>, Next) {
        let start = self.next_page_start.unwrap_or(earlier + self.values.len());
        (self.values, if self.is_last_page { Next::Nowhere } else { Next::Parameter("start", start.to_string()) })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pull {
    id: u64,
    title: String,
    from_ref: Head,
    to_ref: Head,
    author: Option<Participant>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    display_id: String,
    #[serde(default)]
    latest_commit: String,
}

#[derive(Deserialize)]
struct Participant {
    user: User,
}

#[derive(Deserialize)]
struct User {
    name: String,
}

#[derive(Deserialize)]
struct Repo {
    id: u64,
    name: String,
    slug: String,
    project: Project,
    links: Links,
}

#[derive(Deserialize)]
struct Project {
    key: String,
}

impl Item for Pull {
    fn key(&self) -> String {
        self.id.to_string()
    }
}

impl Item for Repo {
    fn key(&self) -> String {
        self.id.to_string()
    }
}

impl Item for Head {
    fn key(&self) -> String {
        self.display_id.clone()
    }
}

pub async fn pull_requests(
    service: &Service<'_>,
    settings: &BitbucketServerPullRequests,
) -> Result<Vec<PullRequest>, WebError> {
    let path = ["projects", &settings.project, "repos", &settings.repo, "pull-requests"];
    let pulls = service.list_pages::<Paged<Pull>>(service.url(&path, &[("state", "OPEN"), PAGE_SIZE])).await?;
    let pull_request = |pull: Pull| PullRequest {
        number: pull.id,
        title: pull.title,
        branch: pull.from_ref.display_id,
        target_branch: pull.to_ref.display_id,
        head_sha: pull.from_ref.latest_commit,
        author: pull.author.map(|author| author.user.name).unwrap_or_default(),
        labels: Vec::new(),
    };
    Ok(pulls.into_iter().map(pull_request).collect())
}

/// The list does not name a repository's default branch, so each is given as `HEAD`.
pub async fn repositories(service: &Service<'_>, project: &str) -> Result<Vec<Repository>, WebError> {
    let repos = service.list_pages::<Paged<Repo>>(service.url(&["projects", project, "repos"], &[PAGE_SIZE])).await?;
    let repository = |repo: Repo| Repository {
        id: repo.id.to_string(),
        organization: repo.project.key,
        name: repo.name,
        locator: repo.slug,
        ssh_url: repo.links.to_clone_by("ssh"),
        https_url: repo.links.to_clone_by("http"),
        default_branch: "HEAD".into(),
        labels: Vec::new(),
    };
    Ok(repos.into_iter().map(repository).collect())
}

fn url(service: &Service<'_>, repository: &Repository, rest: &[&str], query: &[(&str, &str)]) -> Url {
    service.url(&[&["projects", &repository.organization, "repos", &repository.locator], rest].concat(), query)
}

/// As in Argo CD, a repository without a default branch has none. That is a 204 if it is empty, and otherwise a 404.
pub(super) async fn branches(
    service: &Service<'_>,
    repository: &Repository,
    all: bool,
) -> Result<Vec<Branch>, WebError> {
    let heads = match service.find::<Head>(url(service, repository, &["branches", "default"], &[])).await {
        Ok(None) | Err(WebError::Refused { status: StatusCode::NO_CONTENT, .. }) => Vec::new(),
        Ok(Some(_)) if all => {
            service.list_pages::<Paged<Head>>(url(service, repository, &["branches"], &[PAGE_SIZE])).await?
        }
        default => default?.into_iter().collect(),
    };
    Ok(heads.into_iter().map(|head| Branch { name: head.display_id, sha: head.latest_commit }).collect())
}

pub(super) async fn has_path(
    service: &Service<'_>,
    repository: &Repository,
    branch: &Branch,
    path: &str,
) -> Result<bool, WebError> {
    let segments: Vec<&str> = ["browse"].into_iter().chain(path.split('/')).collect();
    let query = [("at", branch.name.as_str()), ("type", "true")];
    Ok(service.find::<IgnoredAny>(url(service, repository, &segments, &query)).await?.is_some())
}
