//! What every look at an Application needs: the store, the sources, the clusters and the sandbox.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use secrecy::ExposeSecret;
use windlass_cluster::{Api, Clusters};
use windlass_core::approval::ApprovalKey;
use windlass_core::catalog::Catalog;
use windlass_sandbox::Sandbox;
use windlass_source::{ClusterFacts, SourceError, SourceSettings, Sources, Sourcing};
use windlass_store::{Change, Role, SourceObjects, StartError, Store};

use crate::on_demand::{self, OnDemand};
use crate::quota::Ledgers;

#[derive(Default)]
pub struct Options {
    pub store: windlass_store::Options,
    pub allowed_local_roots: Vec<PathBuf>,
    pub data_dir: PathBuf,
    pub cache_limit_bytes: u64,
    pub plugin_sockets: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Store(#[from] StartError),
    #[error("{0}; set WINDLASS_DATA_DIR to a directory that Windlass may write")]
    DataDirectory(#[from] SourceError),
}

pub struct Context {
    pub store: Arc<Store>,
    pub sources: Sources,
    pub sandbox: Sandbox,
    pub clusters: Clusters,
    pub approval_key: ApprovalKey,
    pub(crate) ledgers: Ledgers,
    pub(crate) on_demand: OnDemand,
    /// When a repository Secret or a renderer's setting last changed.
    pub(crate) sources_changed_at: Mutex<Instant>,
    pub(crate) cluster_facts: Mutex<Vec<(Weak<Catalog>, Arc<ClusterFacts>)>>,
}

impl Context {
    /// Opens the store, which the caller then starts.
    pub async fn open(
        api: Api,
        role: Role,
        sourcing: Sourcing,
        options: Options,
        sandbox: Sandbox,
    ) -> Result<Arc<Self>, OpenError> {
        let Options { store, allowed_local_roots, data_dir, cache_limit_bytes, plugin_sockets } = options;
        let store = Store::open(api, role, store).await?;
        let cache_key = store.server_key.clone();
        let config = windlass_source::Config {
            data_dir,
            allowed_local_roots,
            cache_limit_bytes,
            cache_key,
            sandbox: sandbox.clone(),
            plugin_sockets,
        };
        let context = Arc::new(Self {
            sources: Sources::open_as(sourcing, config)?,
            clusters: Clusters::new(store.api.clone()),
            approval_key: ApprovalKey::new(store.server_key.expose_secret().as_bytes()),
            ledgers: Ledgers::default(),
            on_demand: OnDemand::default(),
            sources_changed_at: Mutex::new(Instant::now()),
            cluster_facts: Mutex::default(),
            store,
            sandbox,
        });
        let observer = context.clone();
        context.store.observe(move |change| {
            if let Change::NewSettings(_, objects) = change {
                observer.configure_sources(objects);
            }
        });
        if context.store.role != Role::Command {
            tokio::spawn(on_demand::expire(context.clone()));
        }
        Ok(context)
    }

    /// For commands that work from a kubeconfig: follows the settings, projects and Applications, but creates nothing
    /// in the cluster and reconciles nothing. Returns once all of them are known.
    pub async fn connect(api: Api, options: Options, sandbox: Sandbox) -> Result<Arc<Self>, OpenError> {
        let context = Self::open(api, Role::Command, Sourcing::default(), options, sandbox).await?;
        context.store.start().await;
        // A value that cannot be honoured is among the warnings of the settings.
        context.sources.restrict(context.store.settings.borrow().sources().unwrap_or_default());
        Ok(context)
    }

    fn configure_sources(
        &self,
        SourceObjects { argocd_cm, secrets, tls_certs, ssh_known_hosts, gpg_keys }: &SourceObjects,
    ) {
        let settings = SourceSettings {
            secrets: secrets.clone(),
            argocd_cm: argocd_cm.clone(),
            tls_certs: tls_certs.clone(),
            ssh_known_hosts: ssh_known_hosts.clone(),
            gpg_keys: gpg_keys.clone(),
        };
        if self.sources.configure(settings) {
            *self.sources_changed_at.lock() = Instant::now();
        }
    }
}
