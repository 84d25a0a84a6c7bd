//! `windlass agent`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use prometheus_client::registry::Registry;
use tokio::signal::unix::{SignalKind, signal};
use windlass_agent::{Dialer, Gate};
use windlass_core::cluster::{ClusterSpec, agent_server};

use super::Outcome;
use super::run::logging::{self, LogFormat};
use crate::probes;

pub const DEFAULT_NAMESPACE: &str = "windlass-agent";

#[derive(Args)]
pub struct Agent {
    /// The address of Windlass's API, which must be https
    #[arg(long, env = "WINDLASS_AGENT_SERVER", value_name = "URL")]
    server: String,
    /// The file with the token from `windlass cluster add --agent`
    #[arg(long, env = "WINDLASS_AGENT_TOKEN_FILE", value_name = "FILE")]
    token_file: PathBuf,
    /// Trust only the authorities in this PEM file, and not the system's
    #[arg(long, env = "WINDLASS_AGENT_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Also trust a server that has one of the very certificates in this PEM file, under any name
    #[arg(long, env = "WINDLASS_AGENT_PINNED_FILE", value_name = "FILE")]
    pinned_file: Option<PathBuf>,
    /// The kubeconfig of the cluster to manage [default: $KUBECONFIG, the Pod's account or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The agent's own namespace, which holds its ChangePolicies and is closed to the control plane
    #[arg(long, short, env = "WINDLASS_AGENT_NAMESPACE", default_value = DEFAULT_NAMESPACE)]
    namespace: String,
    /// What rules see as cluster.name
    #[arg(long, env = "WINDLASS_AGENT_CLUSTER_NAME", value_name = "NAME", default_value = "")]
    cluster_name: String,
    /// What rules see as cluster.labels
    #[arg(long, env = "WINDLASS_AGENT_CLUSTER_LABELS", value_name = "KEY=VALUE", value_delimiter = ',', value_parser = super::cluster::pair)]
    cluster_labels: Vec<(String, String)>,
    /// Where to serve /metrics, /healthz and /readyz
    #[arg(long, env = "WINDLASS_METRICS_LISTEN", value_name = "ADDRESS", default_value = "0.0.0.0:8082", value_parser = super::run::address)]
    metrics_listen: SocketAddr,
    /// error, warn, info or debug
    #[arg(long, env = "WINDLASS_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: tracing::Level,
    /// How log lines are written to standard error
    #[arg(long, env = "WINDLASS_LOG_FORMAT", value_name = "FORMAT", default_value = "json")]
    log_format: LogFormat,
}

pub async fn run(flags: Agent) -> Outcome {
    logging::start(flags.log_level, flags.log_format);
    if let Err(error) = crate::memory::return_freed_pages() {
        tracing::warn!(%error, "freed memory will be returned to the system late");
    }
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let Agent { token_file, ca_file, pinned_file, cluster_name: name, .. } = flags;
    let dialer = Dialer { server: Dialer::address(&flags.server)?, token_file, ca_file, pinned_file };
    dialer.check()?;
    let labels = flags.cluster_labels.into_iter().collect();
    let cluster = ClusterSpec { server: agent_server(&name), name, labels, ..ClusterSpec::default() };
    let gate = Gate::open(flags.kubeconfig.as_deref(), &flags.namespace, cluster).await;
    let gate = gate.map_err(|error| format!("cannot use the cluster: {error}; check --kubeconfig and --namespace"))?;
    let agent = Arc::new(windlass_agent::Agent { dialer, gate });

    let (mut registry, probed) = (Registry::default(), agent.clone());
    agent.register_metrics(&mut registry);
    probes::serve(flags.metrics_listen, move || probed.is_ready(), registry).await?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), namespace = flags.namespace, metrics = %flags.metrics_listen, "running");
    tokio::select! { () = agent.run() => {}, _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    tracing::info!("stopping");
    Ok(ExitCode::SUCCESS)
}
