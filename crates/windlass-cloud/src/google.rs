//! Access tokens of Google Cloud: <https://cloud.google.com/docs/authentication/application-default-credentials>

use jiff::{SignedDuration, Timestamp};
use reqsign_core::{Context, ProvideCredential};
use reqsign_google::{
    Credential, ServiceAccount, ServiceAccountTokenCredentialProvider, StaticCredentialProvider,
    VmMetadataCredentialProvider,
};
use serde::Deserialize;

use crate::host::Host;
use crate::{Environment, Error, Token};

const PLATFORM: &str = "https://www.googleapis.com/auth/cloud-platform";
/// With it, GKE knows an account by its address, which is what role bindings name.
const EMAIL: &str = "https://www.googleapis.com/auth/userinfo.email";
const KEY_FILE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
const GCLOUD_FILE: &str = ".config/gcloud/application_default_credentials.json";
/// For a token that comes without an end.
const SHORT_LIFETIME: SignedDuration = SignedDuration::from_mins(5);

#[derive(Deserialize)]
struct Key {
    #[serde(rename = "type")]
    kind: String,
    client_email: String,
    private_key: String,
    token_uri: Option<String>,
}

impl Key {
    /// None for the other kinds of credential file, which name files to read and addresses to send them to.
    fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json.trim_start_matches('\u{feff}'))
            .ok()
            .filter(|key: &Self| key.kind == "service_account")
    }

    async fn token(self, context: &Context, scope: &str) -> Result<Token, Error> {
        let account = ServiceAccount { client_email: self.client_email, private_key: self.private_key };
        let mut provider = ServiceAccountTokenCredentialProvider::new(account).with_scope(scope);
        if let Some(address) = self.token_uri.filter(|address| !address.is_empty()) {
            provider = provider.with_token_uri(address)?;
        }
        issued(provider.provide_credential(context).await?)
    }
}

fn issued(credential: Option<Credential>) -> Result<Token, Error> {
    let none = "found no Google credentials; bind Windlass's service account by Workload Identity";
    let token = credential.and_then(|credential| credential.token).ok_or_else(|| Error::Refused(none.into()))?;
    let expires_at = token.expires_at.and_then(|end| Timestamp::from_second(end.as_second()).ok());
    Ok(Token { value: token.access_token.into(), expires_at: expires_at.unwrap_or(Timestamp::now() + SHORT_LIFETIME) })
}

/// The address of the service account whose key this is, and a token of it.
pub async fn token_of_key(json: &str) -> Result<(String, Token), Error> {
    let key = Key::parse(json).ok_or_else(|| Error::Invalid("it is not the JSON key of a service account".into()))?;
    let context = Host { reaches_node: false }.context(&Environment::default());
    Ok((key.client_email.clone(), key.token(&context, PLATFORM).await?))
}

/// A token for GKE, from the application default credentials.
pub async fn cluster_token(environment: &Environment) -> Result<Token, Error> {
    environment.refuse_foreign("GCE_METADATA_HOST")?;
    let is_foreign = environment.is_foreign(KEY_FILE);
    let context = Host { reaches_node: !is_foreign }.context(environment);
    let of_gcloud = || context.home_dir().map(|home| home.join(GCLOUD_FILE)).filter(|file| file.exists());
    let Some(file) = environment.get(KEY_FILE).map(Into::into).or_else(of_gcloud) else {
        let metadata = VmMetadataCredentialProvider::new().with_scope(format!("{PLATFORM},{EMAIL}"));
        return issued(metadata.provide_credential(&context).await?);
    };
    let (json, scope) = (context.file_read_as_string(&file.to_string_lossy()).await?, format!("{PLATFORM} {EMAIL}"));
    match Key::parse(&json) {
        Some(key) => key.token(&context, &scope).await,
        None if is_foreign => Err(Error::Confined(KEY_FILE)),
        None => issued(StaticCredentialProvider::new(json).with_scope(scope).provide_credential(&context).await?),
    }
}
