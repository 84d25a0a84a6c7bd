//! `windlass cluster add --agent` and `windlass cluster revoke`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use secrecy::ExposeSecret;
use serde_json::json;
use windlass_agent::{Dialer, Installation};
use windlass_api::StringMap;
use windlass_core::cluster::{agent_server, is_agent_name};

use windlass_wire::messages::Cluster;
use windlass_wire::messages::agent::Issued;

use super::{Add, Done};
use crate::client::{Client, Route};
use crate::commands::trial::Output;
use crate::commands::{Outcome, print};
use crate::terminal::{Line, Page, prompt};

const HEADING: &str = "Agent";
const IMAGE: &str = concat!("windlass:", env!("CARGO_PKG_VERSION"));

#[derive(Args)]
pub struct AgentFlags {
    /// Register a cluster that Windlass cannot reach, under this name, and print the manifests of its agent
    #[arg(long, conflicts_with_all = ["from_kubeconfig", "name", "address", "service_account", "system_namespace"], help_heading = HEADING)]
    pub agent: bool,
    /// The address at which the agent reaches Windlass [default: the server that this command calls]
    #[arg(long, value_name = "URL", requires = "agent", help_heading = HEADING)]
    agent_server: Option<String>,
    /// The authorities that the agent trusts [default: the system's, and the server's self-signed certificate]
    #[arg(long, value_name = "FILE", requires = "agent", help_heading = HEADING)]
    agent_ca_file: Option<PathBuf>,
    /// The image of Windlass that the agent runs
    #[arg(long, value_name = "IMAGE", default_value = IMAGE, requires = "agent", help_heading = HEADING)]
    agent_image: String,
    /// The agent's own namespace, to which nothing can be deployed
    #[arg(long, value_name = "NAMESPACE", default_value = crate::commands::agent::DEFAULT_NAMESPACE, requires = "agent", help_heading = HEADING)]
    agent_namespace: String,
}

/// Only the manifests go to standard output, so that they can be piped into kubectl.
pub async fn add(client: &Client, registered: &[Cluster], options: Add, output: Output) -> Outcome {
    let (flags, name) = (&options.agent, &options.context);
    // What can be checked is refused before an earlier token is replaced.
    let server = match (&flags.agent_server, client) {
        (Some(given), _) => given.as_str(),
        (None, Client::Remote(remote)) => remote.address(),
        (None, Client::InProcess(_)) => return Err("say where the agent reaches Windlass, with --agent-server".into()),
    };
    let server = Dialer::address(server).map_err(|error| format!("{error}; see --agent-server"))?;
    if let Some(unfit) = options.only_namespaces.iter().chain([&flags.agent_namespace]).find(|one| !is_agent_name(one))
    {
        return Err(format!("{unfit:?} cannot be the name of a namespace").into());
    } else if options.only_namespaces.contains(&flags.agent_namespace) {
        return Err("the agent cannot manage its own namespace; choose another with --agent-namespace".into());
    }
    let authorities = flags.agent_ca_file.as_deref().map(prompt::read_secret).transpose()?.unwrap_or_default();
    let authorities = authorities.expose_secret();
    if flags.agent_ca_file.is_some()
        && (!authorities.contains("BEGIN CERTIFICATE") || authorities.contains("PRIVATE KEY"))
    {
        return Err("the file of --agent-ca-file must hold certificates in PEM, and no key".into());
    }
    if registered.iter().any(|cluster| cluster.server == agent_server(name)) {
        if !options.upsert {
            return Err(format!("{name} is registered already; pass --upsert to replace it and its token").into());
        }
        prompt::confirm(options.yes, &format!("Replace {name}, and cut off its agent until it has the new token?"))?;
    }

    let labels = StringMap::from_iter(options.label);
    let cluster = Cluster {
        name: name.clone(),
        project: options.project.unwrap_or_default(),
        namespaces: options.only_namespaces.clone(),
        labels: labels.clone(),
        annotations: StringMap::from_iter(options.annotation),
        ..Cluster::default()
    };
    let issued: Issued = client.post(Route::new(&["agents"]).with("upsert", options.upsert), &cluster).await?;
    let objects = Installation {
        cluster_name: name,
        cluster_labels: &labels,
        namespace: &flags.agent_namespace,
        managed_namespaces: &options.only_namespaces,
        image: &flags.agent_image,
        server: server.as_str().trim_end_matches('/'),
        token: &issued.token,
        authorities,
        pinned: if authorities.is_empty() { &issued.certificate } else { "" },
    }
    .objects();
    print(&match output {
        Output::Json => format!("{:#}\n", json!({"apiVersion": "v1", "kind": "List", "items": objects})),
        Output::Text => objects.iter().map(windlass_core::yaml::to_string).collect::<Vec<_>>().join("---\n"),
    })?;
    let added = format!("Added {name} as {}. Apply these manifests to that cluster.", agent_server(name));
    Line::from(format!("{added} They hold its token, which is not shown again.")).tell();
    if flags.agent_image == IMAGE {
        Line::from(format!("They run the image {IMAGE}, which no registry has; name yours with --agent-image.")).tell();
    }
    Ok(ExitCode::SUCCESS)
}

pub async fn revoke(client: &Client, cluster: &Cluster, has_agreed: bool) -> Done {
    let name = &cluster.name;
    prompt::confirm(has_agreed, &format!("Cut off the agent of {name} on {}?", client.place()))?;
    client.delete(Route::new(&["agents", &cluster.server, "token"])).await?;
    let done = format!("Revoked the token of {name}. `windlass cluster add {name} --agent --upsert` issues another.");
    Ok((json!(cluster), Page::of(done)))
}
