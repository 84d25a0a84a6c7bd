//! `windlass cluster`.

mod account;
mod agent;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use windlass_api::StringMap;
use windlass_cluster::KubeContext;

use windlass_wire::messages::{self, ClusterConfig, TLSClientConfig};

use self::account::Account;
use self::agent::AgentFlags;
use super::Outcome;
use super::trial::Output;
use crate::client::{Client, Connect, Route};
use crate::terminal::{Line, Page, print_json, prompt};

type Done = Result<(Value, Page), Box<dyn std::error::Error + Send + Sync>>;

#[derive(Args)]
pub struct Cluster {
    #[command(subcommand)]
    command: Command,
    /// What to print
    #[arg(long, short, global = true, value_enum, default_value = "text", value_name = "FORMAT")]
    output: Output,
    #[command(flatten)]
    connect: Connect,
}

#[derive(Subcommand)]
enum Command {
    /// Create a service account in the cluster of a kubeconfig context, and register the cluster with its token
    Add(Box<Add>),
    /// List clusters, and whether they can be reached
    #[command(alias = "ls")]
    List,
    /// Revoke the token of a cluster's agent, which is cut off at once. The cluster stays registered
    Revoke {
        /// Its name or address
        cluster: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Forget a cluster. Nothing in it is deleted
    #[command(alias = "remove")]
    Rm {
        /// Its name or address
        cluster: String,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Args)]
struct Add {
    /// The kubeconfig context of the cluster to add; with --agent, its name
    context: String,
    /// The kubeconfig that has the context [default: that of --kubeconfig]
    #[arg(long, value_name = "FILE")]
    from_kubeconfig: Option<PathBuf>,
    /// The name that Applications use for it [default: the context's]
    #[arg(long)]
    name: Option<String>,
    /// The address at which Windlass reaches it [default: the context's]
    #[arg(long, value_name = "URL")]
    address: Option<String>,
    /// Manage only these namespaces, and give the account rights only there
    #[arg(long, value_name = "NAMESPACES", value_delimiter = ',')]
    only_namespaces: Vec<String>,
    /// Use this existing account with the rights that it has, and create only its token
    #[arg(long, value_name = "NAME")]
    service_account: Option<String>,
    /// The namespace of the account
    #[arg(long, value_name = "NAMESPACE", default_value = "kube-system")]
    system_namespace: String,
    /// Scope the cluster to this project
    #[arg(long)]
    project: Option<String>,
    /// A label, by which ApplicationSets and policies select clusters; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    label: Vec<(String, String)>,
    /// An annotation; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    annotation: Vec<(String, String)>,
    /// Replace the cluster if it is registered already
    #[arg(long)]
    upsert: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    agent: AgentFlags,
}

pub(super) fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("write KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub async fn run(Cluster { command, output, connect }: Cluster) -> Outcome {
    let client = connect.client(super::sandbox_worker::sandbox()?).await?;
    let clusters: Vec<messages::Cluster> = client.list(Route::new(&["clusters"])).await?;
    let (value, page) = match command {
        Command::Add(options) if options.agent.agent => return agent::add(&client, &clusters, *options, output).await,
        Command::Add(mut options) => {
            options.from_kubeconfig = options.from_kubeconfig.or(connect.kube.kubeconfig);
            add(&client, &clusters, *options).await?
        }
        Command::List => list(clusters),
        Command::Revoke { cluster, yes } => agent::revoke(&client, find(&clusters, &cluster)?, yes).await?,
        Command::Rm { cluster, yes } => remove(&client, find(&clusters, &cluster)?, yes).await?,
    };
    match output {
        Output::Json => print_json(&value)?,
        Output::Text => page.print()?,
    };
    Ok(ExitCode::SUCCESS)
}

async fn add(client: &Client, registered: &[messages::Cluster], options: Add) -> Done {
    let context = KubeContext::load(options.from_kubeconfig.as_deref(), &options.context).await?;
    let server = options.address.unwrap_or_else(|| context.api.server()).trim_end_matches('/').to_owned();
    let name = options.name.unwrap_or(options.context);
    // What can be checked is refused before an account with so many rights is made.
    for cluster in registered {
        let (other_name, other_server) = (cluster.name.as_str(), cluster.server.as_str());
        if other_server == server && !options.upsert {
            return Err(format!("{server} is registered already, as {other_name}; pass --upsert to replace it").into());
        } else if other_server != server && other_name == name {
            return Err(format!("the name {name} is taken by {other_server}; choose another with --name").into());
        }
    }
    let account = Account {
        existing: options.service_account.as_deref(),
        namespace: &options.system_namespace,
        managed_namespaces: &options.only_namespaces,
    };
    let question = format!(
        "In {}, create {}, and give its token to {}?",
        context.api.server(),
        account.describe(),
        client.place()
    );
    prompt::confirm(options.yes, &question)?;
    let token = account.install(&context.api).await?;

    let tls_client_config = TLSClientConfig {
        ca_data: context.ca_data,
        insecure: context.is_insecure,
        server_name: context.tls_server_name,
        ..TLSClientConfig::default()
    };
    let cluster = messages::Cluster {
        name: name.clone(),
        server: server.clone(),
        project: options.project.unwrap_or_default(),
        namespaces: options.only_namespaces.clone(),
        labels: StringMap::from_iter(options.label),
        annotations: StringMap::from_iter(options.annotation),
        config: ClusterConfig {
            bearer_token: token.expose_secret().into(),
            tls_client_config,
            ..ClusterConfig::default()
        },
        ..Default::default()
    };
    let stored = client.post(Route::new(&["clusters"]).with("upsert", options.upsert), &cluster).await;
    let stored = stored.map_err(|error| {
        format!("{error}\nThe account {} stays in the cluster, and the next try uses it.", account.path())
    })?;
    Ok((stored, Page::of(format!("Added {name} at {server}."))))
}

fn list(clusters: Vec<messages::Cluster>) -> (Value, Page) {
    let row = |cluster: &messages::Cluster| {
        let (cluster, info) = (cluster.clone(), cluster.info.clone().unwrap_or_default());
        let state = info.connection_state.unwrap_or_default();
        [
            cluster.name.into(),
            cluster.server.into(),
            info.server_version.into(),
            Line::status(&state.status),
            info.applications_count.to_string().into(),
            cluster.project.into(),
            cluster.namespaces.join(",").into(),
            state.message.into(),
        ]
    };
    let mut page = Page::default();
    page.table(
        ["NAME", "SERVER", "VERSION", "STATUS", "APPS", "PROJECT", "NAMESPACES", "MESSAGE"],
        clusters.iter().map(row),
    );
    (json!(clusters), page)
}

fn find<'a>(registered: &'a [messages::Cluster], wanted: &str) -> Result<&'a messages::Cluster, String> {
    let is_meant =
        |cluster: &&messages::Cluster| cluster.name == wanted || cluster.server == wanted.trim_end_matches('/');
    match registered.iter().filter(is_meant).collect::<Vec<_>>()[..] {
        [] => Err(format!("there is no cluster {wanted}; `windlass cluster list` shows them")),
        [cluster] => Ok(cluster),
        _ => Err(format!("several clusters are named {wanted}; give the address")),
    }
}

async fn remove(client: &Client, cluster: &messages::Cluster, has_agreed: bool) -> Done {
    let (name, server) = (&cluster.name, &cluster.server);
    let used = match cluster.info.as_ref().map_or(0, |info| info.applications_count) {
        0 => String::new(),
        count => format!(" Its Applications ({count}) will stop working."),
    };
    prompt::confirm(has_agreed, &format!("Forget {name} ({server}) on {}?{used}", client.place()))?;
    client.delete(Route::new(&["clusters", server])).await?;
    let done = match windlass_core::cluster::agent_name(server) {
        Some(_) => format!("Removed {name}. Its agent is cut off, and can be deleted from that cluster."),
        None => format!("Removed {name}. Its token stays valid until you delete the service account in that cluster."),
    };
    Ok((json!(cluster), Page::of(done)))
}
