//! Credentials that are made on demand: by the program of `execProviderConfig`, or here for EKS, GKE and AKS.

use std::io::ErrorKind;
use std::process::Stdio;
use std::time::Duration;

use futures::FutureExt;
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use tokio::process::Command;
use windlass_cloud::{Environment, azure, eks, google};
use windlass_core::cluster::{AwsAuth, CloudLogin, ClusterConfig, ExecProvider};

use crate::ApiError;

const TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_API_VERSION: &str = "client.authentication.k8s.io/v1beta1";

/// The `status` of an ExecCredential.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Credential {
    pub token: Option<SecretString>,
    pub client_certificate_data: Option<String>,
    pub client_key_data: Option<SecretString>,
    pub expiration_timestamp: Option<Timestamp>,
}

/// Runs the cluster's credential command, if it has one. Where a cloud's command is not installed, its work is done here.
pub async fn run(config: &ClusterConfig) -> Result<Option<Credential>, ApiError> {
    #[derive(Deserialize)]
    struct Output {
        status: Credential,
    }

    if let Some(login) = &config.confined_login {
        return log_in(login, true).await.map(Some);
    }
    let Some(exec) = config.aws_auth_config.as_ref().map(aws_command).or_else(|| config.exec_provider_config.clone())
    else {
        return Ok(None);
    };
    let failure = |cause: &str| ApiError::Credentials(format!("the credential command {} {cause}", exec.command));
    let api_version = if exec.api_version.is_empty() { DEFAULT_API_VERSION } else { &exec.api_version };
    let request = json!({"apiVersion": api_version, "kind": "ExecCredential", "spec": {"interactive": false}});
    let mut command = Command::new(&exec.command);
    command
        .args(exec.args.iter().flatten().map(ExposeSecret::expose_secret))
        .envs(exec.env.iter().flatten().map(|(name, value)| (name, value.expose_secret())))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(Stdio::null())
        .kill_on_drop(true);
    // What the command prints may hold credentials, so none of it goes into an error.
    let output = match tokio::time::timeout(TIMEOUT, command.output()).await {
        Err(_) => return Err(failure(&format!("did not end within {} s", TIMEOUT.as_secs()))),
        Ok(Err(error)) => {
            let login = config.aws_auth_config.clone().map(CloudLogin::Aws).map(Ok).or_else(|| exec.as_cloud_login());
            return match login {
                Some(login) if error.kind() == ErrorKind::NotFound => {
                    log_in(&login.map_err(|cause| failure(&cause))?, false).await.map(Some)
                }
                _ => Err(failure(format!("cannot be started: {error}. {}", exec.install_hint).trim_end())),
            };
        }
        Ok(Ok(output)) if !output.status.success() => return Err(failure(&format!("failed ({})", output.status))),
        Ok(Ok(output)) => output,
    };
    let output: Output = serde_json::from_slice(&output.stdout).map_err(|_| failure("printed no ExecCredential"))?;
    Ok(Some(output.status))
}

async fn log_in(login: &CloudLogin, is_confined: bool) -> Result<Credential, ApiError> {
    let environment = |added| Environment::own().with(added, is_confined);
    let (service, token) = match login {
        CloudLogin::Aws(aws) => ("EKS", eks::token(aws).boxed()),
        CloudLogin::Google(added) => ("GKE", async { google::cluster_token(&environment(added)).await }.boxed()),
        CloudLogin::Azure(added) => ("AKS", async { azure::cluster_token(&environment(added)).await }.boxed()),
    };
    let failure = |cause: String| ApiError::Credentials(format!("cannot make a token for {service}: {cause}"));
    let token = tokio::time::timeout(TIMEOUT, token).await;
    let token = token.map_err(|_| failure(format!("the cloud gave no answer within {} s", TIMEOUT.as_secs())))?;
    let token = token.map_err(|error| failure(error.to_string()))?;
    Ok(Credential { token: Some(token.value), expiration_timestamp: Some(token.expires_at), ..Credential::default() })
}

/// Each value is joined to its flag, so that it cannot become a flag itself.
fn aws_command(aws: &AwsAuth) -> ExecProvider {
    let options = [("cluster-name", &aws.cluster_name), ("role-arn", &aws.role_arn), ("profile", &aws.profile)];
    let options =
        options.into_iter().filter(|(_, value)| !value.is_empty()).map(|(flag, value)| format!("--{flag}={value}"));
    let args = ["eks", "get-token", "--output=json"].map(str::to_owned).into_iter().chain(options);
    ExecProvider {
        command: "aws".into(),
        args: Some(args.map(SecretString::from).collect()),
        env: Some(aws.env.clone()),
        ..ExecProvider::default()
    }
}
