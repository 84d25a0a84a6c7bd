//! The surroundings of one pass: the settings, the project and the cluster.

use std::sync::Arc;
use std::time::Instant;

use windlass_api::{AppProject, Application, Condition, names};
use windlass_cluster::{Cluster, ClusterError, Executor, Subscription};
use windlass_core::catalog::Catalog;
use windlass_core::cluster::{self, ClusterSpec, UnknownDestination};
use windlass_core::conditions::{self, COMPARISON_ERROR, INVALID_SPEC_ERROR};
use windlass_core::desired::Placement;
use windlass_core::object::ObjectKey;
use windlass_core::project::{self, Bounds, Refusal};
use windlass_core::settings::{SettingError, Settings};
use windlass_core::spec::{self, InvalidSpec};
use windlass_policy::Policies;

use super::Reconciler;
use crate::{Context, projects};

pub struct Scene {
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

/// Why a pass cannot look at the cluster.
#[derive(Debug)]
pub enum Obstacle {
    Settings(Vec<SettingError>),
    Spec(InvalidSpec),
    Destination(UnknownDestination),
    Refused(Vec<Refusal>),
    Cluster(ClusterError),
}

impl Obstacle {
    pub fn conditions(&self) -> Vec<Condition> {
        match self {
            Self::Settings(errors) => errors.iter().map(|error| conditions::new(COMPARISON_ERROR, error)).collect(),
            Self::Spec(invalid) => vec![conditions::new(INVALID_SPEC_ERROR, invalid)],
            Self::Destination(unknown) => vec![conditions::new(INVALID_SPEC_ERROR, unknown)],
            Self::Refused(refusals) => {
                refusals.iter().map(|refusal| conditions::new(INVALID_SPEC_ERROR, refusal)).collect()
            }
            Self::Cluster(error) => vec![conditions::new(COMPARISON_ERROR, error)],
        }
    }

    pub fn message(&self) -> String {
        self.conditions().into_iter().map(|condition| condition.message).collect::<Vec<_>>().join("; ")
    }
}

impl Scene {
    pub fn bounds(&self) -> Bounds<'_> {
        Bounds { project: &self.project, cluster: &self.spec }
    }

    /// For dry runs, as the account that a sync would write as: the controller's own may be allowed only to read.
    pub fn rehearser(&self) -> Executor<'_> {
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

impl Reconciler {
    /// With `discover_since`, the cluster's kinds are as found after that moment.
    pub(super) async fn scene(
        &mut self,
        application: &Arc<Application>,
        discover_since: Option<Instant>,
    ) -> Result<Scene, Obstacle> {
        let context = self.context.clone();
        let settings = context.settings.borrow().clone();
        let admitted = admit(&context, application, &settings).await;
        let (project, spec, may_render) = admitted.inspect_err(|_| self.subscription = None)?;
        self.slot.counts.lock().server.clone_from(&spec.server);
        let cluster =
            match self.subscription.as_ref().filter(|subscription| subscription.cluster.serves(&spec, &settings)) {
                Some(subscription) => subscription.cluster.clone(),
                None => {
                    let cluster = context.clusters.get(&spec, &settings);
                    self.subscription = None;
                    self.subscription =
                        Some(Subscription::new(cluster.clone(), &self.instance, self.slot.wake.clone()));
                    cluster
                }
            };
        let (catalog, kube_version) = cluster.catalog(discover_since).await.map_err(Obstacle::Cluster)?;
        let (application, instance) = (application.clone(), self.instance.clone());
        let policies = context.policies.borrow().clone();
        Ok(Scene {
            policies,
            context,
            application,
            instance,
            settings,
            project,
            spec,
            cluster,
            catalog,
            kube_version,
            may_render,
        })
    }
}

pub(super) async fn admit(
    context: &Context,
    application: &Application,
    settings: &Settings,
) -> Result<(Arc<AppProject>, Arc<ClusterSpec>, bool), Obstacle> {
    if !settings.errors.is_empty() {
        return Err(Obstacle::Settings(settings.errors.clone()));
    }
    let name = application.spec.project_name();
    let project = match context.projects.get(name) {
        Some(project) => Some(project),
        None => projects::look_up(context, name).await.map_err(|cause| {
            let key = ObjectKey::new(names::GROUP, "AppProject", &context.options.namespace, name);
            Obstacle::Cluster(ClusterError::Read { key: Box::new(key), cause: Box::new(cause) })
        })?,
    };
    let project = project.ok_or_else(|| Obstacle::Spec(InvalidSpec::UnknownProject(name.to_owned())))?;
    let project = project::effective(&project, |name| context.projects.get(name), settings);
    let namespace = &application.metadata.namespace;
    let cluster = cluster::resolve(&settings.clusters, &application.spec.destination, namespace)
        .map_err(Obstacle::Destination)?;
    let refusals = Bounds { project: &project, cluster }.check_application(application, &context.options.namespace);
    let is_about_sources = refusals.iter().all(|refusal| matches!(refusal, Refusal::Repository { .. }));
    let obstacle = if refusals.is_empty() {
        spec::check(&application.spec, &project)
            .and_then(|()| spec::check_renderer(application))
            .err()
            .map(Obstacle::Spec)
    } else {
        Some(Obstacle::Refused(refusals))
    };
    match obstacle {
        Some(obstacle) if !is_about_sources || application.metadata.deletion_timestamp.is_none() => Err(obstacle),
        obstacle => Ok((Arc::new(project), cluster.clone(), obstacle.is_none())),
    }
}
