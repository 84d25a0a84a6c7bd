//! The repo role, and how the other roles reach it.

use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use prometheus_client::registry::Registry;
use secrecy::{ExposeSecret, SecretString};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use windlass_inspect::Context;
use windlass_sandbox::tool::Core;
use windlass_source::{Config, Redis, RedisConfig, RepoServer, Sources, Sourcing, Storage};

use super::flags::address;
use super::roles::Role;
use super::{Run, STOP_GRACE, data_dir, entries, logging};
use crate::probes;

const DEFAULT_PORT: u16 = 8081;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Args)]
pub(super) struct RepoFlags {
    /// Where to fetch and render for other processes [default: 0.0.0.0:8081 if repo is the only role, else nowhere]
    #[arg(long, env = "WINDLASS_REPO_LISTEN", value_name = "ADDRESS", value_parser = address)]
    pub(super) repo_listen: Option<SocketAddr>,
    /// Where a process without the repo role finds it; every address of each host is a replica
    #[arg(long, env = "WINDLASS_REPO_SERVER", value_name = "HOST:PORT", value_delimiter = ',')]
    repo_server: Vec<String>,
    /// How long one call to the repo role may take, with its fetches and renders
    #[arg(long, env = "WINDLASS_REPO_TIMEOUT", value_name = "DURATION", default_value = "20m", value_parser = length)]
    repo_timeout: std::time::Duration,
    /// The size limit of all copies of Git repositories together; 0 means none
    #[arg(long, env = "WINDLASS_REPOSITORIES_LIMIT_MIB", value_name = "MIB", default_value_t = 10240)]
    repositories_limit_mib: u32,
    /// How many Helm and Kustomize processes run at a time [default: one for each core, up to 4]
    #[arg(long, env = "WINDLASS_RENDER_PARALLELISM", value_name = "COUNT")]
    render_parallelism: Option<NonZero<u16>>,
    /// How long one run of Helm, Kustomize or SOPS may take [default: 90s]
    #[arg(long, env = "WINDLASS_RENDER_TIMEOUT", value_name = "DURATION", value_parser = length)]
    render_timeout: Option<std::time::Duration>,
    /// Share renders with other replicas through redis://HOST:PORT or rediss://HOST:PORT
    #[arg(long, env = "WINDLASS_REDIS_URL", value_name = "URL", hide_env_values = true)]
    redis_url: Option<SecretString>,
    /// The password for Redis; give it by the variable, which other users can't see
    #[arg(long, env = "WINDLASS_REDIS_PASSWORD", value_name = "PASSWORD", hide_env_values = true)]
    redis_password: Option<SecretString>,
    /// The certificates to trust for rediss://, in place of the system's
    #[arg(long, env = "WINDLASS_REDIS_CA_FILE", value_name = "FILE")]
    redis_ca_file: Option<PathBuf>,
    /// How long Redis keeps a render
    #[arg(long, env = "WINDLASS_REDIS_LIFETIME", value_name = "DURATION", default_value = "24h", value_parser = length)]
    redis_lifetime: std::time::Duration,
}

fn length(text: &str) -> Result<std::time::Duration> {
    let length = windlass_core::duration::parse(text)?;
    if length.is_positive() { Ok(length.unsigned_abs()) } else { Err("it must be more than 0".into()) }
}

impl RepoFlags {
    fn redis_url(&self) -> Option<SecretString> {
        self.redis_url.clone().filter(|url| !url.expose_secret().trim().is_empty())
    }

    fn storage(&self) -> Result<Storage> {
        let (password, ca_file) = (self.redis_password.clone(), self.redis_ca_file.clone());
        let redis = self.redis_url().map(|url| RedisConfig { url, password, ca_file, lifetime: self.redis_lifetime });
        let repositories_limit_bytes = u64::from(self.repositories_limit_mib) << 20;
        Ok(Storage {
            repositories_limit_bytes,
            render_timeout: self.render_timeout,
            redis: redis.map(Redis::start).transpose()?,
        })
    }
}

pub(super) fn is_only_role(run: &Run) -> bool {
    run.roles.iter().all(|role| *role == Role::Repo)
}

/// Where a server or a controller has its sources fetched and rendered.
pub(super) fn sourcing(run: &Run) -> Result<Sourcing> {
    let (flags, addresses) = (&run.repo, entries(&run.repo.repo_server));
    if run.plays(Role::Repo) {
        if !addresses.is_empty() {
            tracing::warn!("WINDLASS_REPO_SERVER has no effect, since this process has the repo role itself");
        }
        flags.render_parallelism.into_iter().for_each(Core::provide);
        return Ok(Sourcing::Here(flags.storage()?));
    }
    if addresses.is_empty() {
        return Err("this process lacks the repo role; set WINDLASS_REPO_SERVER, or add repo to WINDLASS_ROLES".into());
    }
    let has_port = |address: &str| {
        let (host, port) = address.rsplit_once(':').unwrap_or_default();
        !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok()
    };
    if let Some(wrong) = addresses.iter().find(|address| !has_port(address)) {
        return Err(format!("'{wrong}' in WINDLASS_REPO_SERVER must be HOST:PORT, such as windlass-repo:8081").into());
    }
    for (variable, is_set) in [
        ("WINDLASS_REDIS_URL", flags.redis_url().is_some()),
        ("WINDLASS_REPO_LISTEN", flags.repo_listen.is_some()),
        ("WINDLASS_ALLOW_LOCAL", !entries(&run.allow_local).is_empty()),
    ] {
        if is_set {
            tracing::warn!("{variable} has no effect here; it is for the process with the repo role");
        }
    }
    let tls = run.tls.load("calling the repo role")?;
    Ok(Sourcing::Remote(RepoServer { addresses, tls, timeout: flags.repo_timeout }))
}

/// What a server or a controller does for its sources once it has them.
pub(super) async fn accompany(run: &Run, context: &Arc<Context>) -> Result<()> {
    if let Some(address) = run.repo.repo_listen.filter(|_| run.plays(Role::Repo)) {
        serve(run, address, context.sources.clone(), context.store.stop.clone()).await?;
    }
    let context = context.clone();
    // What an outage of the repo role made Unknown does not wait for the next poll.
    tokio::spawn(async move {
        loop {
            context.store.polls.fire(&context.sources.await_recovery().await);
        }
    });
    Ok(())
}

async fn serve(run: &Run, address: SocketAddr, sources: Sources, stop: CancellationToken) -> Result<JoinHandle<()>> {
    let tls = run.tls.load("the repo role")?;
    let listener = TcpListener::bind(address).await;
    let listener = listener
        .map_err(|cause| format!("cannot listen on {address}: {cause}; set WINDLASS_REPO_LISTEN to a free address"))?;
    Ok(tokio::spawn(sources.serve(listener, tls, stop)))
}

/// A process with no other role. It knows of no cluster.
pub(super) async fn run_alone(run: Run, stopped: impl Future<Output = ()>) -> Result<()> {
    logging::start_with_traces(&run)?;
    if let Err(error) = crate::memory::return_freed_pages() {
        tracing::warn!(%error, "freed memory will be returned to the system late");
    }
    let config = Config {
        plugin_sockets: windlass_plugin::socket_directory(),
        data_dir: data_dir::path(&run)?,
        allowed_local_roots: entries(&run.allow_local).into_iter().map(PathBuf::from).collect(),
        cache_limit_bytes: u64::from(run.cache_limit_mib) << 20,
        // Nothing is stored under this one: each caller brings its own.
        cache_key: SecretString::default(),
        sandbox: crate::commands::sandbox_worker::sandbox()?,
    };
    let sources = Sources::open_as(sourcing(&run)?, config)?;
    let (stop, mut registry) = (CancellationToken::new(), Registry::default());
    sources.register_metrics(&mut registry);
    let address = run.repo.repo_listen.unwrap_or((Ipv4Addr::UNSPECIFIED, DEFAULT_PORT).into());
    let served = serve(&run, address, sources, stop.clone()).await?;
    let stopping = stop.clone();
    probes::serve_confined(run.metrics_listen, run.metrics_host, move || !stopping.is_cancelled(), registry).await?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), repo = %address, metrics = %run.metrics_listen, "running");

    stopped.await;
    tracing::info!("stopping");
    stop.cancel();
    let _ = tokio::time::timeout(STOP_GRACE, served).await;
    logging::finish().await;
    Ok(())
}
