//! `windlass admin`. These work straight through a kubeconfig, so they work while no server does.

mod backup;

use std::process::ExitCode;

use clap::{Args, Subcommand};
use windlass_cluster::{Api, Resource};
use windlass_core::secret::SettingsSecret;

use super::Outcome;
use crate::client::Kube;
use crate::terminal::Page;

const PASSWORD_SECRET: &str = "argocd-initial-admin-secret";

#[derive(Args)]
pub struct Admin {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    kube: Kube,
}

#[derive(Subcommand)]
enum Command {
    /// Print the password that the account admin was given at the first start
    InitialPassword,
    /// Write settings, credentials, projects, policies, Applications and ApplicationSets as YAML
    Export(backup::Export),
    /// Restore what `windlass admin export` or `argocd admin export` wrote
    Import(backup::Import),
}

pub async fn run(Admin { command, kube }: Admin) -> Outcome {
    let api = kube.api().await?;
    match command {
        Command::InitialPassword => initial_password(&api, &kube.namespace).await,
        Command::Export(options) => backup::export(&api, &kube, options).await,
        Command::Import(options) => backup::import(&api, &kube, options).await,
    }
}

async fn initial_password(api: &Api, namespace: &str) -> Outcome {
    let secret = api.get(&Resource::core("secrets", namespace), PASSWORD_SECRET).await;
    let secret =
        secret.map_err(|error| format!("cannot read the Secret {PASSWORD_SECRET} from {}: {error}", api.server()))?;
    match SettingsSecret::from_object(&secret.unwrap_or_default()).plain("password") {
        "" => Err(format!(
            "the namespace {namespace} has no {PASSWORD_SECRET}: it was deleted, or Windlass has not run there; \
             name another namespace with --namespace"
        )
        .into()),
        password => Ok(Page::of(password).print().map(|_| ExitCode::SUCCESS)?),
    }
}
