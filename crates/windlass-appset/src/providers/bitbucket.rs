//! Bitbucket Cloud: <https://developer.atlassian.com/cloud/bitbucket/rest/intro/>

use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;
use windlass_api::BitbucketPullRequests;

use super::{Branch, PullRequest, Repository};
use crate::web::{Item, Next, Page, Service, WebError, parse_url};

/// The most that a page of pull requests may have.
const PAGE_SIZE: (&str, &str) = ("pagelen", "50");

/// The SCM provider has no field for the address. Argo CD's client library takes it from this variable.
pub fn base(api: &str) -> Result<Url, WebError> {
    let of_operator = std::env::var("BITBUCKET_API_BASE_URL").unwrap_or_default();
    parse_url(
        [api, &of_operator].into_iter().find(|given| !given.is_empty()).unwrap_or("https://api.bitbucket.org/2.0"),
    )
}

#[derive(Deserialize)]
struct Paged<T> {
    values: Vec<T>,
    next: Option<String>,
}

impl<T: Item> Page for Paged<T> {
    type Item = T;

    fn open(self, _: usize) -> (Vec<T>, Next) {
        (self.values, self.next.map_or(Next::Nowhere, Next::Link))
    }
}

#[derive(Deserialize)]
struct Pull {
    id: u64,
    title: String,
    source: Side,
    destination: Side,
    author: Option<Author>,
}

#[derive(Deserialize)]
struct Side {
    branch: Named,
    commit: Option<Commit>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Commit {
    hash: String,
}

#[derive(Deserialize)]
struct Author {
    nickname: Option<String>,
}

#[derive(Deserialize)]
struct Repo {
    uuid: String,
    slug: String,
    mainbranch: Option<Named>,
    links: Links,
}

#[derive(Deserialize)]
pub(super) struct Links {
    #[serde(default)]
    clone: Vec<CloneLink>,
}

#[derive(Deserialize)]
struct CloneLink {
    name: String,
    href: String,
}

#[derive(Deserialize)]
struct Head {
    name: String,
    target: Commit,
}

impl Links {
    pub fn to_clone_by(&self, protocol: &str) -> String {
        self.clone.iter().find(|link| link.name == protocol).map(|link| link.href.clone()).unwrap_or_default()
    }
}

impl Item for Pull {
    fn key(&self) -> String {
        self.id.to_string()
    }
}

impl Item for Repo {
    fn key(&self) -> String {
        self.uuid.clone()
    }
}

impl Item for Head {
    fn key(&self) -> String {
        self.name.clone()
    }
}

pub async fn pull_requests(
    service: &Service<'_>,
    settings: &BitbucketPullRequests,
) -> Result<Vec<PullRequest>, WebError> {
    let url = service
        .url(&["repositories", &settings.owner, &settings.repo, "pullrequests"], &[("state", "OPEN"), PAGE_SIZE]);
    let pull_request = |pull: Pull| PullRequest {
        number: pull.id,
        title: pull.title,
        branch: pull.source.branch.name,
        target_branch: pull.destination.branch.name,
        head_sha: pull.source.commit.map(|commit| commit.hash).unwrap_or_default(),
        author: pull.author.and_then(|author| author.nickname).unwrap_or_default(),
        labels: Vec::new(),
    };
    Ok(service.list_pages::<Paged<Pull>>(url).await?.into_iter().map(pull_request).collect())
}

pub async fn repositories(service: &Service<'_>, owner: &str) -> Result<Vec<Repository>, WebError> {
    let url = service.url(&["repositories", owner], &[("role", "member"), PAGE_SIZE]);
    let repository = |repo: Repo| Repository {
        id: repo.uuid,
        organization: owner.to_owned(),
        name: repo.slug,
        ssh_url: repo.links.to_clone_by("ssh"),
        https_url: repo.links.to_clone_by("https"),
        default_branch: repo.mainbranch.map(|branch| branch.name).unwrap_or_default(),
        ..Repository::default()
    };
    Ok(service.list_pages::<Paged<Repo>>(url).await?.into_iter().map(repository).collect())
}

fn url(service: &Service<'_>, repository: &Repository, rest: &[&str], query: &[(&str, &str)]) -> Url {
    service.url(&[&["repositories", &repository.organization, &repository.name], rest].concat(), query)
}

pub(super) async fn branches(
    service: &Service<'_>,
    repository: &Repository,
    all: bool,
) -> Result<Vec<Branch>, WebError> {
    let heads: Vec<Head> = if all {
        service.list_pages::<Paged<Head>>(url(service, repository, &["refs", "branches"], &[PAGE_SIZE])).await?
    } else {
        let found =
            service.find(url(service, repository, &["refs", "branches", &repository.default_branch], &[])).await?;
        found.into_iter().collect()
    };
    Ok(heads.into_iter().map(|head| Branch { name: head.name, sha: head.target.hash }).collect())
}

pub(super) async fn has_path(
    service: &Service<'_>,
    repository: &Repository,
    branch: &Branch,
    path: &str,
) -> Result<bool, WebError> {
    let segments: Vec<&str> = ["src", &branch.sha].into_iter().chain(path.split('/')).collect();
    Ok(service.find::<IgnoredAny>(url(service, repository, &segments, &[("format", "meta")])).await?.is_some())
}
