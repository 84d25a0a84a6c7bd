//! Access tokens of Microsoft Entra ID, by the client credentials grant or from a managed identity.
//! <https://learn.microsoft.com/entra/identity-platform/v2-oauth2-client-creds-grant-flow>

use std::time::Duration;

use jiff::Timestamp;
use oauth2::basic::BasicClient;
use oauth2::{AuthType, ClientId, ClientSecret, Scope, TokenResponse, TokenUrl};
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;
use windlass_http::oauth::TokenError;

use crate::host::Host;
use crate::{Environment, Error, Token};

/// The id of Azure DevOps, the same in every tenant.
const DEVOPS: &str = "499b84ac-1321-427f-aa17-267ca6975798";
/// The id of the server application of every AKS cluster.
const AKS: &str = "6dae42f8-4368-4678-94ff-3960e28e3630";
const RESOURCE_MANAGER: &str = "https://management.core.windows.net";
const METADATA_SERVICE: &str = "http://169.254.169.254";
const ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const AUTHORITY: &str = "AZURE_AUTHORITY_HOST";
const CLOUDS: [(&str, &str); 3] = [
    ("AzurePublicCloud", "https://login.microsoftonline.com"),
    ("AzureUSGovernmentCloud", "https://login.microsoftonline.us"),
    ("AzureChinaCloud", "https://login.chinacloudapi.cn"),
];
const ADVICE: &str = "label Windlass's Pods azure.workload.identity/use: \"true\", and annotate their service account";

/// A token for AKS, by the method and the variables of kubelogin, which `argocd-k8s-auth azure` is built on.
/// <https://azure.github.io/kubelogin/concepts/login-modes.html>
pub async fn cluster_token(environment: &Environment) -> Result<Token, Error> {
    let resource = environment.get("AAD_SERVER_APPLICATION_ID").unwrap_or(AKS);
    let first = |names: [&str; 2]| names.into_iter().find_map(|name| environment.get(name));
    let client = first(["AZURE_CLIENT_ID", "AAD_SERVICE_PRINCIPAL_CLIENT_ID"]);
    match environment.get("AAD_LOGIN_METHOD").unwrap_or("workloadidentity") {
        "workloadidentity" => of_workload(environment, resource).await,
        "spn" => {
            let secret = first(["AZURE_CLIENT_SECRET", "AAD_SERVICE_PRINCIPAL_CLIENT_SECRET"]);
            let unset = Error::Unset("AZURE_CLIENT_SECRET", "a service principal logs in here with a secret only");
            grant(environment, client, Proof::Secret(secret.ok_or(unset)?), resource).await
        }
        "msi" => of_machine(environment, client, resource).await,
        _ => Err(Error::Invalid("AAD_LOGIN_METHOD must be workloadidentity, spn or msi".into())),
    }
}

/// A token for the Git repositories of Azure DevOps.
pub async fn devops_token(environment: &Environment) -> Result<Token, Error> {
    of_workload(environment, DEVOPS).await
}

/// The token that a container registry takes in exchange for one of its own.
pub async fn resource_manager_token(environment: &Environment) -> Result<Token, Error> {
    of_workload(environment, environment.get("AZURE_ARM_TOKEN_RESOURCE").unwrap_or(RESOURCE_MANAGER)).await
}

enum Proof<'a> {
    Secret(&'a str),
    Assertion(&'a str),
}

/// The file is read each time, since the kubelet replaces it.
async fn of_workload(environment: &Environment, resource: &str) -> Result<Token, Error> {
    let name = "AZURE_FEDERATED_TOKEN_FILE";
    let file = environment.get(name).ok_or(Error::Unset(name, ADVICE))?;
    let assertion = Host { reaches_node: false }.context(environment).file_read_as_string(file).await?;
    grant(environment, environment.get("AZURE_CLIENT_ID"), Proof::Assertion(assertion.trim()), resource).await
}

/// A Secret may choose among Microsoft's own authorities. Any other would be sent the Pod's token.
fn authority(environment: &Environment) -> Result<&str, Error> {
    if let Some(given) = environment.get(AUTHORITY).map(|given| given.trim_end_matches('/')) {
        if !CLOUDS.iter().any(|(_, known)| *known == given) {
            environment.refuse_foreign(AUTHORITY)?;
        }
        return Ok(given);
    }
    let name = environment.get("AAD_ENVIRONMENT_NAME").unwrap_or(CLOUDS[0].0);
    let known = CLOUDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, authority)| *authority);
    known.ok_or_else(|| Error::Invalid(format!("AAD_ENVIRONMENT_NAME names no known cloud; set {AUTHORITY}")))
}

async fn grant(
    environment: &Environment,
    client: Option<&str>,
    proof: Proof<'_>,
    resource: &str,
) -> Result<Token, Error> {
    let client = client.ok_or(Error::Unset("AZURE_CLIENT_ID", ADVICE))?;
    let tenant = environment.get("AZURE_TENANT_ID").ok_or(Error::Unset("AZURE_TENANT_ID", ADVICE))?;
    let no_address = || Error::Invalid(format!("{AUTHORITY} is no web address"));
    let mut address = Url::parse(authority(environment)?).map_err(|_| no_address())?;
    address.path_segments_mut().map_err(|()| no_address())?.pop_if_empty().extend([tenant, "oauth2", "v2.0", "token"]);
    let http = Host { reaches_node: false }.client(address.scheme() == "https").map_err(unreachable)?;
    let mut client = BasicClient::new(ClientId::new(client.into()))
        .set_auth_type(AuthType::RequestBody)
        .set_token_uri(TokenUrl::from_url(address));
    if let Proof::Secret(secret) = proof {
        client = client.set_client_secret(ClientSecret::new(secret.into()));
    }
    let scope = Scope::new(format!("{}/.default", resource.trim_end_matches("/.default")));
    let mut request = client.exchange_client_credentials().add_scope(scope);
    if let Proof::Assertion(assertion) = proof {
        request = request.add_extra_param("client_assertion_type", ASSERTION_TYPE);
        request = request.add_extra_param("client_assertion", assertion);
    }
    let granted = request.request_async(&http).await.map_err(|error| match TokenError::from(error) {
        // The number tells the cause. The rest of the description may quote the request.
        TokenError::Refused { code, description } => {
            let number =
                description.split(':').next().filter(|number| number.starts_with("AADSTS") && number.len() < 16);
            Error::Refused(format!("Entra ID answered {code} {}", number.unwrap_or_default()).trim_end().into())
        }
        error => Error::Refused(error.to_string()),
    })?;
    Ok(lasting(granted.access_token().secret().as_str().into(), granted.expires_in().unwrap_or_default()))
}

/// <https://learn.microsoft.com/entra/identity/managed-identities-azure-resources/how-to-use-vm-token>
async fn of_machine(environment: &Environment, client: Option<&str>, resource: &str) -> Result<Token, Error> {
    #[derive(Deserialize)]
    struct Granted {
        access_token: SecretString,
        /// Seconds, as a text.
        expires_in: String,
    }

    let name = "AZURE_POD_IDENTITY_AUTHORITY_HOST";
    environment.refuse_foreign(name)?;
    let service = environment.get(name).unwrap_or(METADATA_SERVICE).trim_end_matches('/');
    let query =
        [("api-version", "2018-02-01"), ("resource", resource)].into_iter().chain(client.map(|id| ("client_id", id)));
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
    let request =
        http::Request::get(format!("{service}/metadata/identity/oauth2/token?{query}")).header("Metadata", "true");
    let request = request.body(Default::default()).map_err(|_| Error::Invalid(format!("{name} is no web address")))?;
    let reply =
        Host { reaches_node: true }.client(false).map_err(unreachable)?.send(request).await.map_err(unreachable)?;
    let refused = |_| Error::Refused(format!("the metadata service answered {}, with no token", reply.status()));
    let granted: Granted = serde_json::from_slice(reply.body()).map_err(refused)?;
    Ok(lasting(granted.access_token, Duration::from_secs(granted.expires_in.parse().unwrap_or_default())))
}

fn unreachable(error: windlass_http::Error) -> Error {
    Error::Refused(format!("cannot reach Azure: {error}"))
}

fn lasting(value: SecretString, lifetime: Duration) -> Token {
    let now = Timestamp::now();
    Token { value, expires_at: now.checked_add(lifetime).unwrap_or(now) }
}
