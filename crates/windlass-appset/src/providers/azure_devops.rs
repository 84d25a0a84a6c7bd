//! Azure DevOps: <https://learn.microsoft.com/rest/api/azure/devops/git/>

use secrecy::SecretString;
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;
use windlass_api::{AzurePullRequests, AzureRepositories};

use super::{Branch, PullRequest, Repository};
use crate::web::{Credential, Item, Next, Page, Service, WebError, parse_url};

/// Azure DevOps Server has it from its release of 2019.
const VERSION: (&str, &str) = ("api-version", "5.0");
const PAGE_SIZE: usize = 100;

pub fn base(api: &str) -> Result<Url, WebError> {
    parse_url(if api.is_empty() { "https://dev.azure.com" } else { api })
}

/// A personal access token is the password of any user.
pub fn credential(token: SecretString) -> Credential {
    Credential::basic("", &token)
}

#[derive(Deserialize)]
struct Listed<T> {
    value: Vec<T>,
}

/// Nothing but a page that is not full tells the end.
impl Page for Listed<Pull> {
    type Item = Pull;

    fn open(self, earlier: usize) -> (Vec<Pull>, Next) {
        let count = self.value.len();
        (
            self.value,
            if count < PAGE_SIZE { Next::Nowhere } else { Next::Parameter("$skip", (earlier + count).to_string()) },
        )
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pull {
    pull_request_id: u64,
    title: String,
    source_ref_name: String,
    target_ref_name: String,
    last_merge_source_commit: Option<Commit>,
    created_by: Option<Identity>,
    labels: Option<Vec<Label>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Commit {
    commit_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Identity {
    unique_name: Option<String>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Repo {
    id: String,
    name: String,
    default_branch: Option<String>,
    remote_url: Option<String>,
    #[serde(default)]
    is_disabled: bool,
}

#[derive(Deserialize)]
struct Head {
    name: String,
    commit: Commit,
}

impl Item for Pull {
    fn key(&self) -> String {
        self.pull_request_id.to_string()
    }
}

fn short(name: &str) -> String {
    name.strip_prefix("refs/heads/").unwrap_or(name).to_owned()
}

fn url(service: &Service<'_>, [organization, project]: [&str; 2], rest: &[&str], query: &[(&str, &str)]) -> Url {
    service
        .url(&[&[organization, project, "_apis", "git", "repositories"], rest].concat(), &[query, &[VERSION]].concat())
}

pub async fn pull_requests(service: &Service<'_>, settings: &AzurePullRequests) -> Result<Vec<PullRequest>, WebError> {
    let query = [("searchCriteria.status", "active"), ("$top", &PAGE_SIZE.to_string())];
    let first = url(service, [&settings.organization, &settings.project], &[&settings.repo, "pullrequests"], &query);
    let pulls = service.list_pages::<Listed<Pull>>(first).await?.into_iter().filter_map(|pull| {
        let address = pull.created_by.and_then(|author| author.unique_name).unwrap_or_default();
        Some(PullRequest {
            number: pull.pull_request_id,
            title: pull.title,
            branch: short(&pull.source_ref_name),
            target_branch: short(&pull.target_ref_name),
            // A new pull request has none until its first trial merge.
            head_sha: pull.last_merge_source_commit?.commit_id,
            author: address.split('@').next().unwrap_or_default().to_owned(),
            labels: pull.labels.into_iter().flatten().map(|label| label.name).collect(),
        })
    });
    Ok(pulls.filter(|pull| settings.labels.iter().all(|label| pull.labels.contains(label))).collect())
}

/// As in Argo CD, a repository's address is the one for HTTPS, whatever `cloneProtocol` says.
pub async fn repositories(service: &Service<'_>, settings: &AzureRepositories) -> Result<Vec<Repository>, WebError> {
    let listed: Listed<Repo> =
        service.get(url(service, [&settings.organization, &settings.team_project], &[], &[])).await?;
    let repository = |repo: Repo| Repository {
        id: repo.id,
        organization: settings.organization.clone(),
        name: repo.name,
        locator: settings.team_project.clone(),
        ssh_url: repo.remote_url.clone().unwrap_or_default(),
        https_url: repo.remote_url.unwrap_or_default(),
        default_branch: short(&repo.default_branch.unwrap_or_default()),
        labels: Vec::new(),
    };
    Ok(listed.value.into_iter().filter(|repo| !repo.is_disabled).map(repository).collect())
}

pub(super) async fn branches(
    service: &Service<'_>,
    repository: &Repository,
    all: bool,
) -> Result<Vec<Branch>, WebError> {
    let name = if all { "" } else { &repository.default_branch };
    let url = url(
        service,
        [&repository.organization, &repository.locator],
        &[&repository.id, "stats", "branches"],
        &[("name", name)],
    );
    let heads: Vec<Head> = if all {
        service.get::<Listed<Head>>(url).await?.value
    } else {
        service.find(url).await?.into_iter().collect()
    };
    Ok(heads.into_iter().map(|head| Branch { name: head.name, sha: head.commit.commit_id }).collect())
}

pub(super) async fn has_path(
    service: &Service<'_>,
    repository: &Repository,
    branch: &Branch,
    path: &str,
) -> Result<bool, WebError> {
    let query = [("path", path), ("versionDescriptor.version", &branch.name)];
    let url = url(service, [&repository.organization, &repository.locator], &[&repository.id, "items"], &query);
    Ok(service.find::<IgnoredAny>(url).await?.is_some())
}
