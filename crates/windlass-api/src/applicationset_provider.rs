//! The generators that ask a Git hosting service for its pull requests or repositories.

use crate::applicationset::ApplicationTemplate;
use crate::meta::{FreeForm, StringMap};

shapes! {
    pub struct SecretKeyRef {
        [required] pub secret_name: String,
        [required] pub key: String,
    }

    pub struct ConfigMapKeyRef {
        [required] pub config_map_name: String,
        [required] pub key: String,
    }

    pub struct PullRequestGenerator {
        pub github: Option<GithubPullRequests>,
        pub gitlab: Option<GitlabPullRequests>,
        pub gitea: Option<GiteaPullRequests>,
        pub bitbucket: Option<BitbucketPullRequests>,
        pub bitbucket_server: Option<BitbucketServerPullRequests>,
        pub azuredevops: Option<AzurePullRequests>,
        /// A pull request is kept if it meets every condition of any one filter.
        pub filters: Vec<PullRequestFilter>,
        /// Read a repository that is not found as one without pull requests.
        pub continue_on_repo_not_found_error: bool,
        pub requeue_after_seconds: Option<i64>,
        pub values: StringMap,
        #[schemars(with = "FreeForm")]
        pub template: ApplicationTemplate,
    }

    pub struct PullRequestFilter {
        pub branch_match: Option<String>,
        pub target_branch_match: Option<String>,
        pub title_match: Option<String>,
    }

    pub struct GithubPullRequests {
        [required] pub owner: String,
        [required] pub repo: String,
        pub api: String,
        pub token_ref: Option<SecretKeyRef>,
        /// A `repo-creds` Secret with a GitHub App's credentials.
        pub app_secret_name: String,
        pub labels: Vec<String>,
    }

    pub struct GitlabPullRequests {
        /// The project's number or full path.
        [required] pub project: String,
        pub api: String,
        pub token_ref: Option<SecretKeyRef>,
        pub labels: Vec<String>,
        /// `opened`, `closed`, `merged` or `locked`. Empty means all.
        pub pull_request_state: String,
        pub insecure: bool,
        pub ca_ref: Option<ConfigMapKeyRef>,
    }

    pub struct GiteaPullRequests {
        [required] pub owner: String,
        [required] pub repo: String,
        [required] pub api: String,
        pub token_ref: Option<SecretKeyRef>,
        pub labels: Vec<String>,
        pub insecure: bool,
    }

    pub struct BitbucketPullRequests {
        [required] pub owner: String,
        [required] pub repo: String,
        pub api: String,
        pub basic_auth: Option<BitbucketBasicAuth>,
        pub bearer_token: Option<BitbucketBearerToken>,
    }

    pub struct BitbucketServerPullRequests {
        [required] pub project: String,
        [required] pub repo: String,
        [required] pub api: String,
        pub basic_auth: Option<BitbucketBasicAuth>,
        pub bearer_token: Option<BitbucketBearerToken>,
        pub insecure: bool,
        pub ca_ref: Option<ConfigMapKeyRef>,
    }

    pub struct BitbucketBasicAuth {
        [required] pub username: String,
        [required] pub password_ref: SecretKeyRef,
    }

    pub struct BitbucketBearerToken {
        [required] pub token_ref: SecretKeyRef,
    }

    pub struct AzurePullRequests {
        [required] pub organization: String,
        [required] pub project: String,
        [required] pub repo: String,
        pub api: String,
        pub token_ref: Option<SecretKeyRef>,
        pub labels: Vec<String>,
    }

    pub struct ScmProviderGenerator {
        pub github: Option<GithubRepositories>,
        pub gitlab: Option<GitlabRepositories>,
        pub gitea: Option<GiteaRepositories>,
        pub bitbucket: Option<BitbucketRepositories>,
        pub bitbucket_server: Option<BitbucketServerRepositories>,
        #[serde(rename = "azureDevOps")]
        pub azure_devops: Option<AzureRepositories>,
        pub aws_code_commit: Option<CodeCommitRepositories>,
        pub filters: Vec<RepositoryFilter>,
        /// `ssh`, the default, or `https`.
        pub clone_protocol: String,
        pub requeue_after_seconds: Option<i64>,
        pub values: StringMap,
        #[schemars(with = "FreeForm")]
        pub template: ApplicationTemplate,
    }

    pub struct RepositoryFilter {
        pub repository_match: Option<String>,
        pub label_match: Option<String>,
        pub branch_match: Option<String>,
        pub paths_exist: Vec<String>,
        pub paths_do_not_exist: Vec<String>,
    }

    pub struct GithubRepositories {
        [required] pub organization: String,
        pub api: String,
        pub token_ref: Option<SecretKeyRef>,
        /// A `repo-creds` Secret with a GitHub App's credentials.
        pub app_secret_name: String,
        pub all_branches: bool,
    }

    pub struct GitlabRepositories {
        /// The group's number or full path.
        [required] pub group: String,
        pub api: String,
        pub token_ref: Option<SecretKeyRef>,
        pub all_branches: bool,
        pub include_subgroups: bool,
        /// The default is `true`.
        pub include_shared_projects: Option<bool>,
        pub topic: String,
        pub insecure: bool,
        pub ca_ref: Option<ConfigMapKeyRef>,
    }

    pub struct GiteaRepositories {
        [required] pub owner: String,
        [required] pub api: String,
        pub token_ref: Option<SecretKeyRef>,
        pub all_branches: bool,
        pub insecure: bool,
    }

    pub struct BitbucketRepositories {
        [required] pub owner: String,
        [required] pub user: String,
        [required] pub app_password_ref: SecretKeyRef,
        pub all_branches: bool,
    }

    pub struct BitbucketServerRepositories {
        [required] pub project: String,
        [required] pub api: String,
        pub basic_auth: Option<BitbucketBasicAuth>,
        pub bearer_token: Option<BitbucketBearerToken>,
        pub all_branches: bool,
        pub insecure: bool,
        pub ca_ref: Option<ConfigMapKeyRef>,
    }

    pub struct AzureRepositories {
        [required] pub organization: String,
        [required] pub team_project: String,
        [required] pub access_token_ref: SecretKeyRef,
        pub api: String,
        pub all_branches: bool,
    }

    pub struct CodeCommitRepositories {
        pub region: String,
        pub role: String,
        pub tag_filters: Vec<TagFilter>,
        pub all_branches: bool,
    }

    pub struct TagFilter {
        [required] pub key: String,
        pub value: String,
    }
}
