//! One Application with the settings, the project and the cluster under which it is looked at.

use std::sync::Arc;
use std::time::Instant;

use windlass_api::{AppProject, Application, names};
use windlass_cluster::{Cluster, ClusterError, Executor};
use windlass_core::catalog::Catalog;
use windlass_core::cluster::ClusterSpec;
use windlass_core::desired::Placement;
use windlass_core::object::ObjectKey;
use windlass_core::project::{self, Bounds};
use windlass_core::settings::Settings;
use windlass_core::tracking::instance_name;
use windlass_policy::Policies;
use windlass_reconcile::{Admitted, ReconcileError};

use crate::Context;

pub struct AppContext {
    pub context: Arc<Context>,
    pub application: Arc<Application>,
    pub instance: String,
    pub settings: Arc<Settings>,
    pub policies: Arc<Policies>,
    pub project: Arc<AppProject>,
    pub spec: Arc<ClusterSpec>,
    pub cluster: Arc<Cluster>,
    pub catalog: Arc<Catalog>,
    pub kube_version: String,
    /// Whether the sources may be read. They need not be for an Application that is being deleted.
    pub may_render: bool,
}

impl AppContext {
    /// With `discover_since`, the cluster's kinds are as found after that moment.
    pub async fn new(
        context: &Arc<Context>,
        application: Arc<Application>,
        (settings, policies): (Arc<Settings>, Arc<Policies>),
        Admitted { project, cluster: spec, may_render }: Admitted,
        cluster: Arc<Cluster>,
        discover_since: Option<Instant>,
    ) -> Result<Self, ClusterError> {
        let (catalog, kube_version) = cluster.catalog(discover_since).await?;
        let (context, metadata) = (context.clone(), &application.metadata);
        let instance = instance_name(&metadata.namespace, &metadata.name, &context.store.namespaces.control_plane);
        Ok(Self {
            context,
            application,
            instance,
            settings,
            policies,
            project,
            spec,
            cluster,
            catalog,
            kube_version,
            may_render,
        })
    }

    pub fn bounds(&self) -> Bounds<'_> {
        Bounds { project: &self.project, cluster: &self.spec }
    }

    /// For dry runs, as the account that a sync would write as: the controller's own may be allowed only to read.
    pub(crate) fn dry_runner(&self) -> Executor<'_> {
        let user = self.settings.impersonates.then(|| self.bounds().service_account(&self.application).ok()).flatten();
        Executor { cluster: &self.cluster, api: self.cluster.api().impersonating(user.as_deref()), is_dry_run: true }
    }

    pub fn placement(&self) -> Placement<'_> {
        Placement {
            instance: &self.instance,
            namespace: &self.application.spec.destination.namespace,
            cluster: &self.spec,
            catalog: &self.catalog,
            settings: &self.settings,
        }
    }
}

impl Context {
    /// Checks an Application against its project, without a request to its cluster or repositories. The outer error
    /// says that the project could not be looked up.
    pub async fn check(
        &self,
        application: &Application,
        settings: &Settings,
    ) -> Result<Result<Admitted, ReconcileError>, ClusterError> {
        let (store, name) = (&self.store, application.spec.project_name());
        let namespace = &store.namespaces.control_plane;
        let project = store.find_project(name).await.map_err(|cause| ClusterError::Read {
            key: Box::new(ObjectKey::new(names::GROUP, "AppProject", namespace, name)),
            cause: Box::new(cause),
        })?;
        let project = project.map(|project| project::effective(&project, |name| store.projects.get(name), settings));
        Ok(windlass_reconcile::admit(application, project, settings, namespace))
    }
}
