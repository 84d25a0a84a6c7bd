//! What the controller's tasks share, and how they are started.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Instant;

use jiff::SignedDuration;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use secrecy::SecretString;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use windlass_cluster::{Api, Clusters};
use windlass_core::approval::ApprovalKey;
use windlass_core::catalog::Catalog;
use windlass_core::health::ChecksFolder;
use windlass_core::project::matches_namespace;
use windlass_core::settings::Settings;
use windlass_policy::Policies;
use windlass_sandbox::Sandbox;
use windlass_source::{ClusterFacts, Sources, Sourcing};

use crate::bootstrap::{self, StartError};
use crate::borrowed::Borrowed;
use crate::events::Events;
use crate::metrics::Metrics;
use crate::projects::Projects;
use crate::writer::StatusWriter;
use crate::{Applications, Part, Polls, Replicas, Siblings, applications, projects, replicas, settings};

#[derive(Default)]
pub struct Options {
    /// The control plane's namespace, which holds the projects and settings.
    pub namespace: String,
    /// Globs of further namespaces whose Applications are reconciled.
    pub application_namespaces: Vec<String>,
    /// Globs of further namespaces whose cluster Secrets serve the Applications there.
    pub cluster_secret_namespaces: Vec<String>,
    /// The programs that a cluster Secret may run for its credentials.
    pub allowed_commands: Vec<String>,
    pub allowed_local_roots: Vec<PathBuf>,
    pub checks_folder: ChecksFolder,
    pub data_dir: PathBuf,
    pub cache_limit_bytes: u64,
    pub sync_timeout: Option<SignedDuration>,
    /// The labels of Applications that `argocd_app_labels` reports.
    pub metric_labels: Vec<String>,
}

pub struct Context {
    /// The cluster that holds the Applications.
    pub api: Api,
    pub options: Options,
    pub sources: Sources,
    pub sandbox: Sandbox,
    pub settings: watch::Sender<Arc<Settings>>,
    pub policies: watch::Sender<Arc<Policies>>,
    pub applications: Applications,
    pub polls: Polls,
    pub siblings: Siblings,
    pub part: Part,
    pub replicas: Replicas,
    pub(crate) approval_key: ApprovalKey,
    pub(crate) ledgers: crate::reconcile::quota::Ledgers,
    /// Once cancelled, no task begins another pass.
    pub stop: CancellationToken,
    pub(crate) passes: TaskTracker,
    pub(crate) clusters: Clusters,
    pub projects: Projects,
    pub(crate) borrowed: Borrowed,
    /// When a repository Secret or a renderer's setting last changed.
    pub(crate) sources_changed_at: Mutex<Instant>,
    pub(crate) cluster_facts: Mutex<Vec<(Weak<Catalog>, Arc<ClusterFacts>)>>,
    pub(crate) writer: StatusWriter,
    pub(crate) events: Events,
    pub(crate) metrics: Metrics,
}

impl Options {
    pub fn reconciles(&self, namespace: &str) -> bool {
        namespace == self.namespace
            || self.application_namespaces.iter().any(|pattern| matches_namespace(pattern, namespace))
    }

    pub fn reads_cluster_secrets_in(&self, namespace: &str) -> bool {
        namespace == self.namespace
            || self.cluster_secret_namespaces.iter().any(|pattern| matches_namespace(pattern, namespace))
    }

    /// The namespace to watch for Applications, or empty for all.
    pub fn application_scope(&self) -> &str {
        if self.application_namespaces.is_empty() { &self.namespace } else { "" }
    }
}

impl Context {
    /// Checks the cluster, and creates what a new installation lacks.
    pub async fn prepare(api: Api, options: Options, sandbox: Sandbox) -> Result<Arc<Self>, StartError> {
        let part = Part::Controller { identity: format!("{:016x}", fastrand::u64(..)), may_be_alone: true };
        Self::prepare_as(part, Sourcing::default(), api, options, sandbox).await
    }

    /// As [`Context::prepare`], for any part.
    pub async fn prepare_as(
        part: Part,
        sourcing: Sourcing,
        api: Api,
        options: Options,
        sandbox: Sandbox,
    ) -> Result<Arc<Self>, StartError> {
        let server_key = bootstrap::run(&api, &options).await?;
        let context = Self::new(part, sourcing, api, options, sandbox, server_key)?;
        let rights = replicas::check_rights(&context).await;
        rights.map_err(|cause| StartError::Request { action: "list leases".into(), cause })?;
        Ok(Arc::new(context))
    }

    /// For commands that work from a kubeconfig: follows the settings, projects and Applications, but creates nothing
    /// in the cluster and reconciles nothing. Returns once all of them are known.
    pub async fn connect(api: Api, options: Options, sandbox: Sandbox) -> Result<Arc<Self>, StartError> {
        let server_key = bootstrap::read_only(&api, &options).await?;
        let context = Arc::new(Self::new(Part::Command, Sourcing::default(), api, options, sandbox, server_key)?);
        context.start().await;
        // A value that cannot be honoured is among the warnings of the settings.
        context.sources.restrict(context.settings.borrow().sources().unwrap_or_default());
        Ok(context)
    }

    /// Whether the process is a controller. Others may share the work with it.
    pub fn is_reconciling(&self) -> bool {
        matches!(self.part, Part::Controller { .. })
    }

    /// Empty for a process that is no controller.
    pub(crate) fn identity(&self) -> &str {
        match &self.part {
            Part::Controller { identity, .. } => identity,
            Part::Server | Part::Command => "",
        }
    }

    fn new(
        part: Part,
        sourcing: Sourcing,
        api: Api,
        options: Options,
        sandbox: Sandbox,
        server_key: SecretString,
    ) -> Result<Self, StartError> {
        let approval_key = ApprovalKey::new(secrecy::ExposeSecret::expose_secret(&server_key).as_bytes());
        let sources = Sources::open_as(
            sourcing,
            windlass_source::Config {
                data_dir: options.data_dir.clone(),
                allowed_local_roots: options.allowed_local_roots.clone(),
                cache_limit_bytes: options.cache_limit_bytes,
                cache_key: server_key,
                sandbox: sandbox.clone(),
            },
        )?;
        let settings = watch::Sender::new(Arc::default());
        let writer = StatusWriter::default();
        Ok(Self {
            clusters: Clusters::new(api.clone()),
            part,
            replicas: Replicas::default(),
            borrowed: Borrowed::default(),
            events: Events::start(api.clone(), writer.clone()),
            polls: Polls::new(settings.subscribe()),
            siblings: Siblings::default(),
            approval_key,
            ledgers: Default::default(),
            api,
            options,
            sources,
            sandbox,
            settings,
            policies: watch::Sender::default(),
            applications: Applications::default(),
            stop: CancellationToken::new(),
            passes: TaskTracker::new(),
            projects: Projects::default(),
            sources_changed_at: Mutex::new(Instant::now()),
            cluster_facts: Mutex::default(),
            writer,
            metrics: Metrics::default(),
        })
    }

    /// Starts the watches, and returns once every Application has its task. None is compared before the settings
    /// and projects are known.
    pub async fn start(self: &Arc<Self>) {
        tokio::join!(settings::start(self), projects::start(self), crate::policies::start(self), replicas::start(self));
        applications::start(self).await;
        replicas::take_part(self);
        tokio::spawn(crate::borrowed::give_back(self.clone()));
        if self.is_reconciling() {
            tokio::spawn(projects::finalize(self.clone()));
        }
    }

    /// Returns once the passes that are under way have ended.
    pub async fn shut_down(&self) {
        self.stop.cancel();
        self.passes.close();
        self.passes.wait().await;
    }

    /// Ends whatever pass is left, and lets the other controllers take over at once.
    pub async fn leave(&self) {
        self.replicas.leave().await;
    }

    pub fn register_metrics(self: &Arc<Self>, registry: &mut Registry) {
        self.sources.register_metrics(registry);
        crate::metrics::register(self, registry);
    }
}
