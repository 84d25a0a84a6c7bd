//! The flags of `windlass run`.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use clap::Args;

use super::logging::LogFormat;
use super::roles::Role;

#[derive(Args)]
pub struct Run {
    /// The kubeconfig of the cluster that holds the Applications [default: $KUBECONFIG, the Pod's account or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub(super) kubeconfig: Option<PathBuf>,
    /// The namespace of the Applications, projects and settings
    #[arg(long, short, env = "WINDLASS_NAMESPACE", default_value = "argocd")]
    pub(super) namespace: String,
    /// What this process does; the others of its installation do the rest
    #[arg(
        long,
        env = "WINDLASS_ROLES",
        value_name = "ROLES",
        value_delimiter = ',',
        default_value = "server,repo,controller"
    )]
    pub(super) roles: Vec<Role>,
    /// The name of this controller, which no other running one may have [default: the host's name and the metrics address]
    #[arg(long, env = "WINDLASS_IDENTITY", value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(super) identity: Option<String>,
    /// Where to serve gRPC, gRPC-web, REST and webhooks
    #[arg(long, env = "WINDLASS_LISTEN", value_name = "ADDRESS", default_value = "0.0.0.0:8080", value_parser = address)]
    pub(super) listen: SocketAddr,
    /// Serve the API without TLS, for a proxy in front that has it
    #[arg(long, env = "WINDLASS_PLAINTEXT", value_parser = clap::builder::BoolishValueParser::new())]
    pub(super) plaintext: bool,
    /// Where to serve the admission webhook apart, with the certificate in the Secret windlass-admission-tls
    #[arg(long, env = "WINDLASS_ADMISSION_LISTEN", value_name = "ADDRESS", value_parser = address)]
    pub(super) admission_listen: Option<SocketAddr>,
    /// Where to serve /metrics, /healthz and /readyz
    #[arg(long, env = "WINDLASS_METRICS_LISTEN", value_name = "ADDRESS", default_value = "0.0.0.0:8082", value_parser = address)]
    pub(super) metrics_listen: SocketAddr,
    /// Answer /metrics only to those who reach it at this address of the machine; the probes are not affected
    #[arg(long, env = "WINDLASS_METRICS_HOST", value_name = "IP")]
    pub(super) metrics_host: Option<IpAddr>,
    /// The directory for repositories and the render cache, which may be deleted at any time [default: ~/.cache/windlass/data]
    #[arg(long, env = "WINDLASS_DATA_DIR", value_name = "DIR")]
    pub(super) data_dir: Option<PathBuf>,
    /// The size limit of the render cache
    #[arg(long, env = "WINDLASS_CACHE_LIMIT_MIB", value_name = "MIB", default_value_t = 1024)]
    pub(super) cache_limit_mib: u32,
    /// Directories on this machine in which repositories may lie
    #[arg(long, env = "WINDLASS_ALLOW_LOCAL", value_name = "DIRS", value_delimiter = ',')]
    pub(super) allow_local: Vec<String>,
    /// Programs that a cluster Secret may run for its credentials
    #[arg(long, env = "WINDLASS_ALLOW_EXEC", value_name = "COMMANDS", value_delimiter = ',')]
    pub(super) allow_exec: Vec<String>,
    /// Further namespaces whose Applications are reconciled
    #[arg(long, env = "WINDLASS_APPLICATION_NAMESPACES", value_name = "GLOBS", value_delimiter = ',')]
    pub(super) application_namespaces: Vec<String>,
    /// Namespaces whose own cluster Secrets serve the Applications in them
    #[arg(long, env = "WINDLASS_CLUSTER_SECRET_NAMESPACES", value_name = "GLOBS", value_delimiter = ',')]
    pub(super) cluster_secret_namespaces: Vec<String>,
    /// A directory of Lua health checks and actions, laid out as GROUP/KIND/health.lua
    #[arg(long, env = "WINDLASS_CHECKS_DIR", value_name = "DIR")]
    pub(super) checks_dir: Option<PathBuf>,
    /// Terminate a sync after this long, in seconds or as a duration such as 30m; 0 means never
    #[arg(long, env = "WINDLASS_SYNC_TIMEOUT", value_name = "DURATION", default_value = "0", value_parser = windlass_core::duration::parse)]
    pub(super) sync_timeout: jiff::SignedDuration,
    /// Labels of Applications to report in the metric argocd_app_labels
    #[arg(long, env = "WINDLASS_METRICS_APPLICATION_LABELS", value_name = "LABELS", value_delimiter = ',')]
    pub(super) metrics_application_labels: Vec<String>,
    /// error, warn, info or debug
    #[arg(long, env = "WINDLASS_LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    pub(super) log_level: tracing::Level,
    /// How log lines are written to standard error
    #[arg(long, env = "WINDLASS_LOG_FORMAT", value_name = "FORMAT", default_value = "json")]
    pub(super) log_format: LogFormat,
    #[command(flatten)]
    pub(super) site: super::site::SiteFlags,
    #[command(flatten)]
    pub(super) peers: super::agents::PeerFlags,
    #[command(flatten)]
    pub(super) tls: windlass_mtls::TlsFlags,
    #[command(flatten)]
    pub(super) certificates: super::certificates::CertificateFlags,
    #[command(flatten)]
    pub(super) repo: super::repo::RepoFlags,
    #[command(flatten)]
    pub(super) traces: windlass_trace::TraceFlags,
    #[command(flatten)]
    pub(super) applicationsets: crate::commands::appset::AppsetFlags,
}

/// `HOST:PORT`, or `:PORT` or `PORT` for every interface.
pub fn address(text: &str) -> Result<SocketAddr, std::io::Error> {
    use std::net::ToSocketAddrs;
    let found = match text.trim_start_matches(':').parse::<u16>() {
        Ok(port) => ("0.0.0.0", port).to_socket_addrs()?.next(),
        Err(_) => text.to_socket_addrs()?.next(),
    };
    found.ok_or_else(|| std::io::ErrorKind::AddrNotAvailable.into())
}
