//! Whose AWS keys sign a token.

use reqsign_aws_v4::{
    AssumeRoleCredentialProvider, AssumeRoleWithWebIdentityCredentialProvider, Credential as Keys,
    ECSCredentialProvider, EnvCredentialProvider, IMDSv2CredentialProvider, Profile, RequestSigner, SharedConfig,
    StaticCredentialProvider,
};
use reqsign_core::{Context, Error, ProvideCredential, Result, Signer};
use windlass_core::cluster::AwsAuth;

use crate::Environment;
use crate::host::Host;

const SESSION_NAME: &str = "windlass";
const MAX_CHAINED_PROFILES: usize = 8;
/// The region of the global endpoint.
const GLOBAL_REGION: &str = "us-east-1";
const NEED_THE_CLI: [&str; 4] = ["credential_process", "sso_session", "sso_start_url", "mfa_serial"];

pub struct Sts {
    /// A scheme and an authority.
    pub url: String,
    pub region: String,
}

struct Search {
    context: Context,
    sts: Sts,
}

pub async fn find(aws: &AwsAuth) -> Result<(Sts, Keys)> {
    let context = Host { reaches_node: true }.context(&Environment::own().with(&aws.env, false));
    let named = Some(aws.profile.clone()).filter(|name| !name.is_empty()).or_else(|| context.env_var("AWS_PROFILE"));
    let profile = load(&context, named.as_deref().unwrap_or("default")).await?;
    let endpoint = context.env_var("AWS_ENDPOINT_URL_STS");
    let search = Search { sts: Sts::new(profile.region(), endpoint.as_deref().or(profile.endpoint_url()))?, context };
    let mut keys = None;
    // As with the AWS CLI, only a profile that the Secret names comes before the environment.
    if aws.profile.is_empty() {
        keys = search.in_environment().await?;
    }
    if keys.is_none() {
        keys = search.in_profile(&profile, 0).await?;
    }
    let mut keys = match (keys, named) {
        (Some(keys), _) => keys,
        (None, Some(name)) if profile.get("region").is_none() => return Err(lacks_keys(&name)),
        (None, _) => search.on_host().await?,
    };
    if !aws.role_arn.is_empty() {
        keys = search.assume(&aws.role_arn, &keys, None).await?;
    }
    Ok((search.sts, keys))
}

async fn load(context: &Context, name: &str) -> Result<Profile> {
    SharedConfig::new().with_profile(name).load(context).await
}

fn lacks_keys(profile: &str) -> Error {
    Error::config_invalid(format!("the profile {profile} does not exist, or has no keys; see AWS_CONFIG_FILE"))
}

impl Sts {
    fn new(region: Option<&str>, endpoint: Option<&str>) -> Result<Self> {
        let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
        let url = match (endpoint, region) {
            // It becomes part of a host's name.
            (_, Some(region)) if !region.chars().all(is_plain) => {
                return Err(Error::config_invalid("the region is not a name such as eu-west-1"));
            }
            (Some(endpoint), _) => endpoint.trim_end_matches('/').to_owned(),
            (None, Some(region)) if region.starts_with("cn-") => format!("https://sts.{region}.amazonaws.com.cn"),
            (None, Some(region)) if region.starts_with("eusc-") => format!("https://sts.{region}.amazonaws.eu"),
            (None, Some(region)) => format!("https://sts.{region}.amazonaws.com"),
            (None, None) => "https://sts.amazonaws.com".to_owned(),
        };
        Ok(Self { url, region: region.unwrap_or(GLOBAL_REGION).to_owned() })
    }
}

impl Search {
    async fn in_environment(&self) -> Result<Option<Keys>> {
        if let Some(keys) = EnvCredentialProvider::new().provide_credential(&self.context).await? {
            return Ok(Some(keys));
        }
        match self.context.env_var("AWS_ROLE_ARN").zip(self.context.env_var("AWS_WEB_IDENTITY_TOKEN_FILE")) {
            Some((role, file)) => self.by_web_identity(&role, &file, None).await.map(Some),
            None => Ok(None),
        }
    }

    async fn in_profile(&self, profile: &Profile, depth: usize) -> Result<Option<Keys>> {
        let unusable = |why: &str| Err(Error::config_invalid(format!("the profile {} {why}", profile.name())));
        if let Some(key) = NEED_THE_CLI.iter().find(|key| profile.get(key).is_some()) {
            return unusable(&format!("has {key}, which needs the AWS CLI on the PATH"));
        }
        let own = profile.get("aws_access_key_id").zip(profile.get("aws_secret_access_key")).map(|(id, secret)| Keys {
            access_key_id: id.to_owned(),
            secret_access_key: secret.to_owned(),
            session_token: profile.get("aws_session_token").map(str::to_owned),
            expires_in: None,
        });
        let Some(role) = profile.get("role_arn").filter(|_| depth == 0 || own.is_none()) else { return Ok(own) };
        if let Some(file) = profile.get("web_identity_token_file") {
            return self.by_web_identity(role, file, Some(profile)).await.map(Some);
        }
        let source = match (profile.get("source_profile"), profile.get("credential_source")) {
            _ if depth == MAX_CHAINED_PROFILES => return unusable("is in a circle of source profiles"),
            (Some(name), _) => {
                let keys = Box::pin(self.in_profile(&load(&self.context, name).await?, depth + 1)).await?;
                keys.ok_or_else(|| lacks_keys(name))?
            }
            (None, Some("Environment")) => self.in_environment().await?.ok_or_else(|| lacks_keys(profile.name()))?,
            (None, Some(_)) => self.on_host().await?,
            (None, None) => return unusable("has a role, but no source_profile, credential_source or token file"),
        };
        self.assume(role, &source, Some(profile)).await.map(Some)
    }

    /// Pod Identity, or else the role of the instance.
    async fn on_host(&self) -> Result<Keys> {
        let none = "found no AWS credentials; give Windlass's service account a role, by IRSA or Pod Identity";
        if let Some(keys) = ECSCredentialProvider::new().provide_credential(&self.context).await? {
            return Ok(keys);
        }
        let of_instance = IMDSv2CredentialProvider::new().provide_credential(&self.context).await;
        of_instance.map_err(|error| Error::config_invalid(none).with_source(error))?.ok_or(Error::config_invalid(none))
    }

    async fn by_web_identity(&self, role: &str, file: &str, profile: Option<&Profile>) -> Result<Keys> {
        let provider = AssumeRoleWithWebIdentityCredentialProvider::with_config(role.to_owned(), file.into())
            .with_role_session_name(self.session_name(profile))
            .with_sts_endpoint(&self.sts.url);
        assumed(role, provider.provide_credential(&self.context).await)
    }

    async fn assume(&self, role: &str, source: &Keys, profile: Option<&Profile>) -> Result<Keys> {
        let mut keys = StaticCredentialProvider::new(&source.access_key_id, &source.secret_access_key);
        if let Some(token) = &source.session_token {
            keys = keys.with_session_token(token);
        }
        let signer = Signer::new(self.context.clone(), keys, RequestSigner::new("sts", &self.sts.region));
        let mut provider = AssumeRoleCredentialProvider::new(role.to_owned(), signer)
            .with_role_session_name(self.session_name(profile))
            .with_region(self.sts.region.clone())
            .with_sts_endpoint(&self.sts.url);
        if let Some(id) = profile.and_then(|profile| profile.get("external_id")) {
            provider = provider.with_external_id(id.to_owned());
        }
        assumed(role, provider.provide_credential(&self.context).await)
    }

    fn session_name(&self, profile: Option<&Profile>) -> String {
        let of_profile = profile.and_then(|profile| profile.get("role_session_name")).map(str::to_owned);
        of_profile.or_else(|| self.context.env_var("AWS_ROLE_SESSION_NAME")).unwrap_or_else(|| SESSION_NAME.into())
    }
}

fn assumed(role: &str, outcome: Result<Option<Keys>>) -> Result<Keys> {
    let failure = || Error::permission_denied(format!("cannot assume {role}"));
    outcome.map_err(|error| failure().with_source(error))?.ok_or_else(failure)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_chooses_the_endpoint_and_cannot_name_another_host() {
        let url = |region| Sts::new(region, None).ok().map(|sts| format!("{} {}", sts.url, sts.region));
        assert_eq!(url(None).unwrap(), "https://sts.amazonaws.com us-east-1");
        assert_eq!(url(Some("eu-west-1")).unwrap(), "https://sts.eu-west-1.amazonaws.com eu-west-1");
        assert_eq!(url(Some("cn-north-1")).unwrap(), "https://sts.cn-north-1.amazonaws.com.cn cn-north-1");
        assert_eq!(url(Some("example.com/")), None);
    }
}
