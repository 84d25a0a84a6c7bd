//! `windlass run`.

mod agents;
mod certificates;
mod data_dir;
mod flags;
mod listeners;
pub mod logging;
pub mod params;
mod repo;
mod roles;
mod site;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::registry::Registry;
use tokio::signal::unix::{SignalKind, signal};
use windlass_cluster::Api;
use windlass_controller::Controller;
use windlass_core::namespaces::Namespaces;
use windlass_core::settings::parameters::{ListenerParameters, SourceParameters};
use windlass_inspect::{Context, Options};
use windlass_notify::Notifier;
use windlass_server::{Port, Server};

pub use self::flags::{Run, address};
use self::roles::Role;
use super::Outcome;
use crate::client::entries;
use crate::probes;

/// How long the passes that are under way may take to end. Any of them is safe to cut short.
const STOP_GRACE: Duration = Duration::from_secs(5);

type ControllerRole = (Arc<Controller>, Arc<Notifier>);

pub async fn run(run: Run) -> Outcome {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stopped = async {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    };
    let mut stopped = std::pin::pin!(stopped);
    let _lock = if run.plays(Role::Repo) { Some(data_dir::lock(&run).await?) } else { None };
    if repo::is_only_role(&run) {
        return Box::pin(repo::run_alone(run, stopped)).await.map(|()| ExitCode::SUCCESS);
    }
    let (context, controller) = tokio::select! {
        started = start(run) => started?,
        () = &mut stopped => return Ok(ExitCode::SUCCESS),
    };
    stopped.await;
    tracing::info!("stopping");
    context.store.stop.cancel();
    if let Some((controller, notifier)) = controller {
        let finished = async { tokio::join!(controller.finish_passes(), notifier.finish()) };
        let _ = tokio::time::timeout(STOP_GRACE, finished).await;
        controller.leave().await;
    }
    logging::finish().await;
    Ok(ExitCode::SUCCESS)
}

async fn start(run: Run) -> Result<(Arc<Context>, Option<ControllerRole>), Box<dyn std::error::Error + Send + Sync>> {
    let api = Api::home(run.kubeconfig.as_deref()).await;
    let api = api.map_err(|error| {
        format!("found no cluster ({error}); set KUBECONFIG to a kubeconfig file, or pass --kubeconfig")
    })?;
    let (mut run, params) = params::honour::<Run>(&api, &run.namespace).await?;
    params.check()?;
    let listeners = ListenerParameters::of(&params.data)?;
    run.confine_listeners(&listeners, params.is_given("metrics_listen"))?;
    logging::start_with_traces(&run)?;
    params.log();
    if let Err(error) = crate::memory::return_freed_pages() {
        tracing::warn!(%error, "freed memory will be returned to the system late");
    }
    let (role, serves) = (run.store_role(), run.plays(Role::Server));
    let (mut applicationsets, site) =
        (run.applicationsets.clone().options()?, run.site.clone().site(listeners.server)?);
    params.add_scm_root_ca(&mut applicationsets.generators)?;
    certificates::start(&api, &run).await?;
    let sourcing = repo::sourcing(&run)?;
    let context = Context::open(api, role, sourcing, options(&run)?, super::sandbox_worker::sandbox()?).await?;
    let controller = context.store.is_reconciling().then(|| {
        let sync_timeout = Some(run.sync_timeout).filter(|timeout| !timeout.is_zero());
        let metric_labels = entries(&run.metrics_application_labels);
        (
            Controller::new(context.clone(), windlass_controller::Options { sync_timeout, metric_labels }),
            Notifier::new(context.clone()),
        )
    });
    context.sources.restrict(SourceParameters::of(&params.data)?);
    repo::accompany(&run, &context).await?;
    let mut registry = Registry::default();
    context.sources.register_metrics(&mut registry);
    context.store.events.register_metrics(&mut registry);
    if let Some((controller, notifier)) = &controller {
        controller.register_metrics(&mut registry);
        notifier.register_metrics(&mut registry);
        applicationsets.metrics.register(&mut registry);
    }
    let agents = run.peers.start(&context, &run.tls, serves).await?;
    agents.register_metrics(&mut registry);
    let port = if serves { Some(Port::open(run.listen).await?) } else { None };
    let probed = context.clone();
    let is_ready = move || probed.store.applications.is_current() && !probed.store.stop.is_cancelled();
    probes::serve_confined(run.metrics_listen, run.metrics_host, is_ready, registry).await?;
    let stand_in = context.store.generators.add();
    context.store.start().await;
    tokio::spawn(params.follow(context.clone()));
    if let Some((controller, notifier)) = &controller {
        controller.start();
        notifier.start();
        tokio::spawn(windlass_appset::run(context.clone(), applicationsets.clone(), stand_in));
    }
    // Only now can a list be told from an empty one.
    if let Some(port) = port {
        let server = Server::new(context.clone());
        server.applicationsets.get_or_init(|| applicationsets);
        server.site.get_or_init(|| site);
        server.agents.get_or_init(|| agents);
        port.serve(server.clone(), run.plaintext).await?;
        if let Some(address) = run.admission_listen {
            Port::serve_admission(address, server).await?;
        }
    }
    tracing::info!(version = env!("CARGO_PKG_VERSION"), namespace = context.store.namespaces.control_plane, api = %run.listen, metrics = %run.metrics_listen, "running");
    Ok((context, controller))
}

fn options(run: &Run) -> Result<Options, Box<dyn std::error::Error + Send + Sync>> {
    let namespaces = Namespaces {
        control_plane: run.namespace.clone(),
        applications: entries(&run.application_namespaces),
        cluster_secrets: entries(&run.cluster_secret_namespaces),
    };
    let checks = run.checks_dir.as_deref().map(windlass_sandbox::load_checks_dir).transpose()?;
    Ok(Options {
        store: windlass_store::Options {
            namespaces,
            allowed_commands: entries(&run.allow_exec),
            checks_directory: checks.unwrap_or_default(),
            serves_api: run.plays(Role::Server),
        },
        allowed_local_roots: entries(&run.allow_local).into_iter().map(PathBuf::from).collect(),
        data_dir: data_dir::path(run)?,
        cache_limit_bytes: u64::from(run.cache_limit_mib) << 20,
        plugin_sockets: windlass_plugin::socket_directory(),
    })
}
