//! Gitea's API, which Forgejo shares.

use secrecy::SecretString;
use serde::Deserialize;
use url::Url;
use windlass_api::GiteaPullRequests;

use super::github::{Label, labelled_pulls};
use super::{PullRequest, Repository, with_suffix};
use crate::web::{Credential, Item, Service, WebError, parse_url};

/// The most that a server gives by default.
pub(super) const PAGE_SIZE: (&str, &str) = ("limit", "50");

pub fn base(api: &str) -> Result<Url, WebError> {
    Ok(with_suffix(parse_url(api)?, "/api/v1"))
}

pub fn credential(token: SecretString) -> Credential {
    Credential { header: "authorization", prefix: "token ", token }
}

#[derive(Deserialize)]
struct Repo {
    id: u64,
    name: String,
    ssh_url: Option<String>,
    html_url: Option<String>,
    default_branch: Option<String>,
    #[serde(default)]
    empty: bool,
}

impl Item for Repo {
    fn key(&self) -> String {
        self.id.to_string()
    }
}

pub async fn pull_requests(service: &Service<'_>, settings: &GiteaPullRequests) -> Result<Vec<PullRequest>, WebError> {
    let url = service.url(&["repos", &settings.owner, &settings.repo, "pulls"], &[("state", "open"), PAGE_SIZE]);
    labelled_pulls(service, url, &settings.labels).await
}

/// As in Argo CD, a repository's labels are those of its issues, and its https address is that of its page.
pub async fn repositories(service: &Service<'_>, owner: &str) -> Result<Vec<Repository>, WebError> {
    let mut repositories = Vec::new();
    let repos = service.list::<Repo>(service.url(&["orgs", owner, "repos"], &[PAGE_SIZE])).await?;
    for repo in repos.into_iter().filter(|repo| !repo.empty) {
        let labels = service.list::<Label>(service.url(&["repos", owner, &repo.name, "labels"], &[PAGE_SIZE])).await?;
        repositories.push(Repository {
            id: repo.id.to_string(),
            locator: String::new(),
            organization: owner.to_owned(),
            name: repo.name,
            ssh_url: repo.ssh_url.unwrap_or_default(),
            https_url: repo.html_url.unwrap_or_default(),
            default_branch: repo.default_branch.unwrap_or_default(),
            labels: labels.into_iter().map(|label| label.name).collect(),
        });
    }
    Ok(repositories)
}
