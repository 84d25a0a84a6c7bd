//! Pull requests and repositories of Git hosts, and their parameters.

pub mod azure_devops;
pub mod bitbucket;
pub mod bitbucket_server;
pub mod gitea;
pub mod github;
pub mod gitlab;
#[cfg(test)]
mod tests;

use serde_json::json;
use windlass_core::applicationset::Parameters;
use windlass_core::applicationset::filters::RepositoryFilters;
use windlass_core::applicationset::parameters::{fields, normalize};
use windlass_template::slug;

use crate::generate::Answer;
use crate::web::{Service, WebError};

const SLUG_LENGTH: usize = 50;

#[derive(Debug, Default, PartialEq)]
pub struct PullRequest {
    pub number: u64,
    pub title: String,
    pub branch: String,
    pub target_branch: String,
    pub head_sha: String,
    pub author: String,
    pub labels: Vec<String>,
}

impl PullRequest {
    pub fn parameters(&self) -> Parameters {
        fields([
            ("number", json!(self.number.to_string())),
            ("title", json!(self.title)),
            ("branch", json!(self.branch)),
            ("branch_slug", json!(slug(&self.branch, SLUG_LENGTH, true))),
            ("target_branch", json!(self.target_branch)),
            ("target_branch_slug", json!(slug(&self.target_branch, SLUG_LENGTH, true))),
            ("head_sha", json!(self.head_sha)),
            ("head_short_sha", json!(shortened(&self.head_sha, 8))),
            ("head_short_sha_7", json!(shortened(&self.head_sha, 7))),
            ("author", json!(self.author)),
            ("labels", json!(self.labels)),
        ])
    }
}

fn shortened(sha: &str, length: usize) -> &str {
    sha.get(..length).unwrap_or(sha)
}

#[derive(Debug, Default)]
pub struct Repository {
    pub id: String,
    pub organization: String,
    pub name: String,
    /// What else its API's addresses hold: the slug at Bitbucket Server, and the project at Azure DevOps.
    pub locator: String,
    pub ssh_url: String,
    pub https_url: String,
    /// Empty where the repository has no commits.
    pub default_branch: String,
    pub labels: Vec<String>,
}

struct Branch {
    name: String,
    sha: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Github,
    Gitlab,
    Gitea,
    Bitbucket,
    BitbucketServer,
    AzureDevOps,
}

/// Which branches of which repositories to yield.
pub struct Scan<'a> {
    pub provider: Provider,
    pub service: &'a Service<'a>,
    pub filters: &'a RepositoryFilters,
    pub all_branches: bool,
    pub https: bool,
}

impl Scan<'_> {
    pub async fn parameters(&self, repositories: Vec<Repository>) -> Result<Answer, WebError> {
        let mut answer = Answer::default();
        for repository in repositories {
            if repository.default_branch.is_empty() || !self.filters.may_keep(&repository.name, &repository.labels) {
                continue;
            }
            let branches = self.branches(&repository).await?;
            // GitHub and Bitbucket may name a default branch even where there are no commits. The others say that a
            // repository is empty, and GitLab also answers 404 while its storage is down.
            if branches.is_empty()
                && matches!(self.provider, Provider::Gitlab | Provider::Gitea | Provider::AzureDevOps)
            {
                let Repository { organization, name, default_branch, .. } = &repository;
                answer.gap = Some(format!("the branch {default_branch} of {organization}/{name} was not found"));
            }
            for branch in branches {
                if self.keeps(&repository, &branch).await? {
                    answer.parameters.push(self.branch_parameters(&repository, &branch));
                }
            }
        }
        Ok(answer)
    }

    async fn branches(&self, repository: &Repository) -> Result<Vec<Branch>, WebError> {
        let (service, all) = (self.service, self.all_branches);
        match self.provider {
            Provider::Github => github::branches(service, repository, all, github::PAGE_SIZE).await,
            Provider::Gitea => github::branches(service, repository, all, gitea::PAGE_SIZE).await,
            Provider::Gitlab => gitlab::branches(service, repository, all).await,
            Provider::Bitbucket => bitbucket::branches(service, repository, all).await,
            Provider::BitbucketServer => bitbucket_server::branches(service, repository, all).await,
            Provider::AzureDevOps => azure_devops::branches(service, repository, all).await,
        }
    }

    async fn keeps(&self, repository: &Repository, branch: &Branch) -> Result<bool, WebError> {
        'filters: for paths in self.filters.path_conditions(&repository.name, &repository.labels, &branch.name) {
            for (path, must_exist) in paths {
                if self.has_path(repository, branch, path).await? != *must_exist {
                    continue 'filters;
                }
            }
            return Ok(true);
        }
        Ok(false)
    }

    async fn has_path(&self, repository: &Repository, branch: &Branch, path: &str) -> Result<bool, WebError> {
        match self.provider {
            Provider::Github | Provider::Gitea => github::has_path(self.service, repository, branch, path).await,
            Provider::Gitlab => gitlab::has_path(self.service, repository, branch, path).await,
            Provider::Bitbucket => bitbucket::has_path(self.service, repository, branch, path).await,
            Provider::BitbucketServer => bitbucket_server::has_path(self.service, repository, branch, path).await,
            Provider::AzureDevOps => azure_devops::has_path(self.service, repository, branch, path).await,
        }
    }

    fn branch_parameters(&self, repository: &Repository, branch: &Branch) -> Parameters {
        let sha = &branch.sha;
        fields([
            ("organization", json!(repository.organization)),
            ("repository", json!(repository.name)),
            // As text, since a template would print a large number with an exponent.
            ("repository_id", json!(repository.id)),
            ("url", json!(if self.https { &repository.https_url } else { &repository.ssh_url })),
            ("branch", json!(branch.name)),
            ("branchNormalized", json!(normalize(&branch.name))),
            ("sha", json!(sha)),
            ("short_sha", json!(shortened(sha, 8))),
            ("short_sha_7", json!(shortened(sha, 7))),
            ("labels", json!(repository.labels.join(","))),
        ])
    }
}

/// `base` with `suffix` at the end of its path, unless that is there already.
fn with_suffix(mut base: url::Url, suffix: &str) -> url::Url {
    let path = base.path().trim_end_matches('/');
    base.set_path(&format!("{}{suffix}", path.strip_suffix(suffix).unwrap_or(path)));
    base
}
