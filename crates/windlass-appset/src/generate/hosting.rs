//! The pull request and SCM provider generators: which service to ask, and with which token.

use jiff::{SignedDuration, Timestamp};
use secrecy::{ExposeSecret, SecretString};
use url::Url;
use windlass_api::{
    BitbucketBasicAuth, BitbucketBearerToken, ConfigMapKeyRef, PullRequestGenerator, ScmProviderGenerator, SecretKeyRef,
};
use windlass_core::applicationset::Error;
use windlass_core::applicationset::filters::{PullRequestFilters, RepositoryFilters};

use super::{Answer, GeneratorError, Result, Run};
use crate::providers::{Provider, Scan, azure_devops, bitbucket, bitbucket_server, gitea, github, gitlab};
use crate::web::{Credential, Service, Tls};

/// A GitHub App's token is replaced this long before it expires.
const TOKEN_MARGIN: SignedDuration = SignedDuration::from_mins(15);

/// The settings that all providers share, or lack.
#[derive(Default)]
struct Access<'a> {
    api: &'a str,
    token: Option<&'a SecretKeyRef>,
    /// Whose password the token is, if it is one.
    username: Option<&'a str>,
    insecure: bool,
    authorities: Option<&'a ConfigMapKeyRef>,
    /// The Secret of a GitHub App, and the account that it is installed on.
    app: Option<(&'a str, &'a str)>,
}

fn app<'a>(secret: &'a str, owner: &'a str) -> Option<(&'a str, &'a str)> {
    (!secret.is_empty()).then_some((secret, owner))
}

impl<'a> Access<'a> {
    /// As in Argo CD, a bearer token comes before a password.
    fn to_bitbucket(
        api: &'a str,
        basic: &'a Option<BitbucketBasicAuth>,
        bearer: &'a Option<BitbucketBearerToken>,
    ) -> Self {
        let (token, username) = match (bearer, basic) {
            (Some(bearer), _) => (Some(&bearer.token_ref), None),
            (None, Some(basic)) => (Some(&basic.password_ref), Some(basic.username.as_str())),
            (None, None) => (None, None),
        };
        Self { api, token, username, ..Self::default() }
    }
}

fn no_provider() -> GeneratorError {
    GeneratorError::malformed("names no provider, such as github or gitlab")
}

/// The repository whose pull requests a generator lists, as a webhook names it.
pub(super) fn repository_name(generator: &PullRequestGenerator) -> Option<String> {
    let names = [
        generator.github.as_ref().map(|host| format!("{}/{}", host.owner, host.repo)),
        generator.gitlab.as_ref().map(|host| host.project.clone()),
        generator.gitea.as_ref().map(|host| format!("{}/{}", host.owner, host.repo)),
        generator.bitbucket.as_ref().map(|host| format!("{}/{}", host.owner, host.repo)),
        generator.bitbucket_server.as_ref().map(|host| format!("{}/{}", host.project, host.repo)),
        generator.azuredevops.as_ref().map(|host| format!("{}/{}", host.project, host.repo)),
    ];
    names.into_iter().flatten().next().map(|name| name.to_lowercase())
}

impl<'a> Run<'a> {
    pub(super) async fn pull_requests(&mut self, generator: &PullRequestGenerator) -> Result<Answer> {
        let filters = PullRequestFilters::new(&generator.filters)?;
        let listed = if let Some(host) = &generator.github {
            let (token, app) = (host.token_ref.as_ref(), app(&host.app_secret_name, &host.owner));
            let access = Access { api: &host.api, token, app, ..Access::default() };
            github::pull_requests(&self.connect(Provider::Github, access).await?, host).await
        } else if let Some(host) = &generator.gitlab {
            let (token, authorities) = (host.token_ref.as_ref(), host.ca_ref.as_ref());
            let access = Access { api: &host.api, token, insecure: host.insecure, authorities, ..Access::default() };
            gitlab::pull_requests(&self.connect(Provider::Gitlab, access).await?, host).await
        } else if let Some(host) = &generator.gitea {
            let token = host.token_ref.as_ref();
            let access = Access { api: &host.api, token, insecure: host.insecure, ..Access::default() };
            gitea::pull_requests(&self.connect(Provider::Gitea, access).await?, host).await
        } else if let Some(host) = &generator.bitbucket {
            let access = Access::to_bitbucket(&host.api, &host.basic_auth, &host.bearer_token);
            bitbucket::pull_requests(&self.connect(Provider::Bitbucket, access).await?, host).await
        } else if let Some(host) = &generator.bitbucket_server {
            let access = Access::to_bitbucket(&host.api, &host.basic_auth, &host.bearer_token);
            let access = Access { insecure: host.insecure, authorities: host.ca_ref.as_ref(), ..access };
            bitbucket_server::pull_requests(&self.connect(Provider::BitbucketServer, access).await?, host).await
        } else if let Some(host) = &generator.azuredevops {
            let access = Access { api: &host.api, token: host.token_ref.as_ref(), ..Access::default() };
            azure_devops::pull_requests(&self.connect(Provider::AzureDevOps, access).await?, host).await
        } else {
            return Err(no_provider());
        };
        let pulls = match listed {
            Err(error) if error.is_not_found() && generator.continue_on_repo_not_found_error => Vec::new(),
            listed => listed?,
        };
        let kept = pulls.iter().filter(|pull| filters.keep(&pull.branch, &pull.target_branch, &pull.title));
        let mut parameters: Vec<_> = kept.map(|pull| pull.parameters()).collect();
        if !self.renderer.is_go() {
            // As flat names they would clash in a matrix, and a plain template can't loop over them.
            parameters.iter_mut().for_each(|one| drop(one.remove("labels")));
        }
        Ok(Answer { parameters, gap: None })
    }

    pub(super) async fn repositories(&mut self, generator: &ScmProviderGenerator) -> Result<Answer> {
        let filters = RepositoryFilters::new(&generator.filters)?;
        let https = match generator.clone_protocol.as_str() {
            "" | "ssh" => false,
            "https" => true,
            other => {
                return Err(
                    Error::Choice { field: "cloneProtocol", found: other.into(), allowed: "ssh or https" }.into()
                );
            }
        };
        let (provider, all_branches, repositories, service) = if let Some(host) = &generator.github {
            let (token, app) = (host.token_ref.as_ref(), app(&host.app_secret_name, &host.organization));
            let service =
                self.connect(Provider::Github, Access { api: &host.api, token, app, ..Access::default() }).await?;
            (Provider::Github, host.all_branches, github::repositories(&service, &host.organization).await?, service)
        } else if let Some(host) = &generator.gitlab {
            let (token, authorities) = (host.token_ref.as_ref(), host.ca_ref.as_ref());
            let access = Access { api: &host.api, token, insecure: host.insecure, authorities, ..Access::default() };
            let service = self.connect(Provider::Gitlab, access).await?;
            (Provider::Gitlab, host.all_branches, gitlab::repositories(&service, host).await?, service)
        } else if let Some(host) = &generator.gitea {
            let token = host.token_ref.as_ref();
            let access = Access { api: &host.api, token, insecure: host.insecure, ..Access::default() };
            let service = self.connect(Provider::Gitea, access).await?;
            (Provider::Gitea, host.all_branches, gitea::repositories(&service, &host.owner).await?, service)
        } else if let Some(host) = &generator.bitbucket {
            let access =
                Access { token: Some(&host.app_password_ref), username: Some(&host.user), ..Access::default() };
            let service = self.connect(Provider::Bitbucket, access).await?;
            (Provider::Bitbucket, host.all_branches, bitbucket::repositories(&service, &host.owner).await?, service)
        } else if let Some(host) = &generator.bitbucket_server {
            let access = Access::to_bitbucket(&host.api, &host.basic_auth, &host.bearer_token);
            let access = Access { insecure: host.insecure, authorities: host.ca_ref.as_ref(), ..access };
            let service = self.connect(Provider::BitbucketServer, access).await?;
            (
                Provider::BitbucketServer,
                host.all_branches,
                bitbucket_server::repositories(&service, &host.project).await?,
                service,
            )
        } else if let Some(host) = &generator.azure_devops {
            let access = Access { api: &host.api, token: Some(&host.access_token_ref), ..Access::default() };
            let service = self.connect(Provider::AzureDevOps, access).await?;
            (Provider::AzureDevOps, host.all_branches, azure_devops::repositories(&service, host).await?, service)
        } else if generator.aws_code_commit.is_some() {
            return Err(GeneratorError::UnsupportedProvider("awsCodeCommit"));
        } else {
            return Err(no_provider());
        };
        Ok(Scan { provider, service: &service, filters: &filters, all_branches, https }
            .parameters(repositories)
            .await?)
    }

    async fn connect(&mut self, provider: Provider, access: Access<'_>) -> Result<Service<'a>> {
        let (generators, namespace) = (self.generators, &self.request.set.metadata.namespace);
        let is_vouched_for = self.check_address(access.api)?;
        let (base, credential, variable): (_, fn(SecretString) -> Credential, _) = match provider {
            Provider::Github => (github::base(access.api)?, Credential::bearer, Some("GITHUB_TOKEN")),
            Provider::Gitlab => (gitlab::base(access.api)?, gitlab::credential, Some("GITLAB_TOKEN")),
            Provider::Gitea => (gitea::base(access.api)?, gitea::credential, Some("GITEA_TOKEN")),
            Provider::Bitbucket => (bitbucket::base(access.api)?, Credential::bearer, None),
            Provider::BitbucketServer => (bitbucket_server::base(access.api)?, Credential::bearer, None),
            Provider::AzureDevOps => (azure_devops::base(access.api)?, azure_devops::credential, None),
        };
        let mut tls = Tls { insecure: access.insecure, authorities: String::new() };
        if let Some(reference) = access.authorities {
            tls.authorities +=
                self.config_map(namespace, &reference.config_map_name).await?.required(&reference.key)?;
        }
        if !access.api.is_empty() && !generators.options.scm_root_ca.is_empty() {
            tls.authorities += &format!("\n{}", generators.options.scm_root_ca);
        }
        let (base, token) = match (access.app, access.token) {
            (Some(app), _) => {
                self.app_token(app, &access, is_vouched_for, &tls).await.map(|(base, token)| (base, Some(token)))?
            }
            (None, Some(reference)) => (base, Some(self.token(reference).await?)),
            // The operator's own token goes only where the operator has said that it may.
            (None, None) if is_vouched_for && !access.insecure && *namespace == generators.control_namespace => (
                base,
                variable
                    .and_then(|name| std::env::var(name).ok())
                    .filter(|token| !token.is_empty())
                    .map(SecretString::from),
            ),
            (None, None) => (base, None),
        };
        let credential = token.map(|token| match access.username {
            Some(username) => Credential::basic(username, &token),
            None => credential(token),
        });
        Ok(generators.web.service(base, credential, &tls)?)
    }

    /// Refuses an address that the operator has ruled out. Returns whether it is the provider's own or a listed one.
    fn check_address(&self, api: &str) -> Result<bool> {
        let options = &self.generators.options;
        if options.disable_scm_providers {
            return Err(GeneratorError::Forbidden(
                "SCM providers are turned off by WINDLASS_DISABLE_SCM_PROVIDERS".into(),
            ));
        }
        let is_api = |allowed: &String| allowed.trim_end_matches('/') == api.trim_end_matches('/');
        let is_vouched_for = api.is_empty() || options.allowed_scm_providers.iter().any(is_api);
        let is_tenants = self.request.set.metadata.namespace != self.generators.control_namespace;
        if !is_vouched_for && (is_tenants || !options.allowed_scm_providers.is_empty()) {
            return Err(GeneratorError::Forbidden(
                "its api is not allowed; add it to WINDLASS_ALLOWED_SCM_PROVIDERS".into(),
            ));
        }
        Ok(is_vouched_for)
    }

    async fn token(&self, reference: &SecretKeyRef) -> Result<SecretString> {
        let secret = self.secret(&self.request.set.metadata.namespace, &reference.secret_name).await?;
        if self.generators.options.token_ref_strict_mode {
            secret.require_type("scm-creds")?;
        }
        secret.value(&reference.key)
    }

    /// The address of the App's GitHub, and a token for it.
    async fn app_token(
        &mut self,
        (name, owner): (&str, &str),
        access: &Access<'_>,
        is_vouched_for: bool,
        tls: &Tls,
    ) -> Result<(Url, SecretString)> {
        let secret = self.secret(&self.generators.control_namespace, name).await?;
        secret.require_type("repo-creds")?;
        let own = github::base(secret.plain("githubAppEnterpriseBaseUrl"))?;
        let base = if access.api.is_empty() { own.clone() } else { github::base(access.api)? };
        if !is_vouched_for && base.origin() != own.origin() {
            return Err(secret.problem("is for another host than api; set its githubAppEnterpriseBaseUrl"));
        }
        let key = [name, owner, base.as_str()].map(str::to_owned);
        let held =
            self.app_tokens.get(&key).filter(|held| held.expires_at.duration_since(Timestamp::now()) > TOKEN_MARGIN);
        if let Some(held) = held {
            return Ok((base, held.token.clone()));
        }
        let proof = windlass_source::github_app_proof(
            secret.plain("githubAppID"),
            secret.value("githubAppPrivateKey")?.expose_secret(),
        );
        let proof = proof.map_err(|reason| secret.problem(format!("can't be used: {reason}")))?;
        let app = self.generators.web.service(base.clone(), Some(Credential::bearer(proof.into())), tls)?;
        let granted = github::installation_token(&app, secret.plain("githubAppInstallationID"), owner).await?;
        self.app_tokens.insert(key, granted.clone());
        Ok((base, granted.token))
    }
}
