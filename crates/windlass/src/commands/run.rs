//! `windlass run`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, ValueEnum};
use prometheus_client::registry::Registry;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;
use windlass_cluster::Api;
use windlass_controller::{Context, Options};
use windlass_server::{Port, Server};

use super::Outcome;
use crate::probes;

/// How long the passes that are under way may take to end. Any of them is safe to cut short.
const STOP_GRACE: Duration = Duration::from_secs(5);

#[derive(Args)]
pub struct Run {
    /// The kubeconfig of the cluster that holds the Applications [default: $KUBECONFIG, the Pod's account or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The namespace of the Applications, projects and settings
    #[arg(long, short, env = "WINDLASS_NAMESPACE", default_value = "argocd")]
    namespace: String,
    /// Where to serve gRPC, gRPC-web, REST and webhooks
    #[arg(long, env = "WINDLASS_LISTEN", value_name = "ADDRESS", default_value = "0.0.0.0:8080", value_parser = address)]
    listen: SocketAddr,
    /// Serve the API without TLS, for a proxy in front that has it
    #[arg(long, env = "WINDLASS_PLAINTEXT", value_parser = clap::builder::BoolishValueParser::new())]
    plaintext: bool,
    /// Where to serve /metrics, /healthz and /readyz
    #[arg(long, env = "WINDLASS_METRICS_LISTEN", value_name = "ADDRESS", default_value = "0.0.0.0:8082", value_parser = address)]
    metrics_listen: SocketAddr,
    /// The folder for repositories and the render cache, which may be deleted at any time [default: ~/.cache/windlass/data]
    #[arg(long, env = "WINDLASS_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The size limit of the render cache
    #[arg(long, env = "WINDLASS_CACHE_LIMIT_MIB", value_name = "MIB", default_value_t = 1024)]
    cache_limit_mib: u32,
    /// Folders on this machine in which repositories may lie
    #[arg(long, env = "WINDLASS_ALLOW_LOCAL", value_name = "DIRS", value_delimiter = ',')]
    allow_local: Vec<String>,
    /// Programs that a cluster Secret may run for its credentials
    #[arg(long, env = "WINDLASS_ALLOW_EXEC", value_name = "COMMANDS", value_delimiter = ',')]
    allow_exec: Vec<String>,
    /// Further namespaces whose Applications are reconciled
    #[arg(long, env = "WINDLASS_APPLICATION_NAMESPACES", value_name = "GLOBS", value_delimiter = ',')]
    application_namespaces: Vec<String>,
    /// Namespaces whose own cluster Secrets serve the Applications in them
    #[arg(long, env = "WINDLASS_CLUSTER_SECRET_NAMESPACES", value_name = "GLOBS", value_delimiter = ',')]
    cluster_secret_namespaces: Vec<String>,
    /// A folder of Lua health checks and actions, laid out as GROUP/KIND/health.lua
    #[arg(long, env = "WINDLASS_CHECKS_DIR", value_name = "DIR")]
    checks_dir: Option<PathBuf>,
    /// Terminate a sync after this long, in seconds or as a duration such as 30m; 0 means never
    #[arg(long, env = "WINDLASS_SYNC_TIMEOUT", value_name = "DURATION", default_value = "0", value_parser = windlass_core::duration::parse)]
    sync_timeout: jiff::SignedDuration,
    /// Labels of Applications to report in the metric argocd_app_labels
    #[arg(long, env = "WINDLASS_METRICS_APPLICATION_LABELS", value_name = "LABELS", value_delimiter = ',')]
    metrics_application_labels: Vec<String>,
    /// error, warn, info or debug
    #[arg(long, env = "WINDLASS_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: tracing::Level,
    #[arg(long, env = "WINDLASS_LOG_FORMAT", value_name = "FORMAT", default_value = "json")]
    log_format: LogFormat,
    #[command(flatten)]
    applicationsets: super::appset::AppsetFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Json,
    Text,
}

/// `HOST:PORT`, or `:PORT` or `PORT` for every interface.
fn address(text: &str) -> Result<SocketAddr, std::io::Error> {
    use std::net::ToSocketAddrs;
    let found = match text.trim_start_matches(':').parse::<u16>() {
        Ok(port) => ("0.0.0.0", port).to_socket_addrs()?.next(),
        Err(_) => text.to_socket_addrs()?.next(),
    };
    found.ok_or_else(|| std::io::ErrorKind::AddrNotAvailable.into())
}

/// An empty entry, as a variable that is set to nothing gives, allows nothing.
pub(super) fn entries(list: &[String]) -> Vec<String> {
    list.iter().map(|entry| entry.trim().to_owned()).filter(|entry| !entry.is_empty()).collect()
}

pub async fn run(run: Run) -> Outcome {
    start_logging(run.log_level, run.log_format);
    if let Err(error) = crate::memory::return_freed_pages() {
        tracing::warn!(%error, "freed memory will be returned to the system late");
    }
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stopped = async {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    };
    let mut stopped = std::pin::pin!(stopped);
    let context = tokio::select! {
        context = start(run) => context?,
        () = &mut stopped => return Ok(ExitCode::SUCCESS),
    };
    stopped.await;
    tracing::info!("stopping");
    let _ = tokio::time::timeout(STOP_GRACE, context.shut_down()).await;
    Ok(ExitCode::SUCCESS)
}

async fn start(run: Run) -> Result<std::sync::Arc<Context>, Box<dyn std::error::Error + Send + Sync>> {
    let applicationsets = run.applicationsets.options()?;
    let api = Api::home(run.kubeconfig.as_deref()).await;
    let api = api.map_err(|error| {
        format!("found no cluster ({error}); set KUBECONFIG to a kubeconfig file, or pass --kubeconfig")
    })?;
    let options = Options {
        namespace: run.namespace,
        application_namespaces: entries(&run.application_namespaces),
        cluster_secret_namespaces: entries(&run.cluster_secret_namespaces),
        allowed_commands: entries(&run.allow_exec),
        allowed_local_roots: entries(&run.allow_local).into_iter().map(PathBuf::from).collect(),
        checks_folder: run
            .checks_dir
            .as_deref()
            .map(windlass_sandbox::load_checks_dir)
            .transpose()?
            .unwrap_or_default(),
        data_dir: run.data_dir.or_else(default_data_dir).ok_or("there is no home folder; set WINDLASS_DATA_DIR")?,
        cache_limit_bytes: u64::from(run.cache_limit_mib) << 20,
        sync_timeout: Some(run.sync_timeout).filter(|timeout| !timeout.is_zero()),
        metric_labels: entries(&run.metrics_application_labels),
    };
    let context = Context::prepare(api, options, super::sandbox_worker::sandbox()?).await?;
    let mut registry = Registry::default();
    context.register_metrics(&mut registry);
    let port = Port::open(run.listen).await?;
    probes::serve(run.metrics_listen, context.clone(), registry).await?;
    let stand_in = context.siblings.add_generator();
    context.start().await;
    tokio::spawn(windlass_appset::run(context.clone(), applicationsets.clone(), stand_in));
    // Only now can a list be told from an empty one.
    let server = Server::new(context.clone());
    server.applicationsets.get_or_init(|| applicationsets);
    port.serve(server, run.plaintext).await?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), namespace = context.options.namespace, api = %run.listen, metrics = %run.metrics_listen, "running");
    Ok(context)
}

fn default_data_dir() -> Option<PathBuf> {
    let cache =
        std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")))?;
    Some(cache.join("windlass/data"))
}

/// Only Windlass's own crates log: the libraries' debug output may hold request bodies and headers.
fn start_logging(level: tracing::Level, format: LogFormat) {
    let logs = tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::new(format!("windlass={level}")))
        .with_writer(std::io::stderr)
        .with_target(false);
    match format {
        LogFormat::Json => logs.json().flatten_event(true).init(),
        LogFormat::Text => logs.with_ansi(std::io::IsTerminal::is_terminal(&std::io::stderr())).init(),
    }
}
