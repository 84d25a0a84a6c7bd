//! A look at one Application on demand. It shares the caches of the Application's task but none of its state, so it
//! works with or without that task, and stores nothing.

use std::sync::Arc;
use std::time::Instant;

use futures::{StreamExt, TryStreamExt};
use jiff::Timestamp;
use serde_json::Value;
use windlass_api::{AppProject, Application, ApplicationSource, HealthCode, Operation, SyncCode, SyncOperation};
use windlass_cluster::{Cluster, ClusterError, Interest, Onlooker, Snapshot};
use windlass_core::catalog::Catalog;
use windlass_core::cluster::ClusterSpec;
use windlass_core::desired::{Desired, Placement};
use windlass_core::diff::Preview;
use windlass_core::item::Item;
use windlass_core::object::{GroupKind, ObjectKey, remove_field};
use windlass_core::project::{self, Bounds};
use windlass_core::status::last_revisions;
use windlass_core::sync::{deletion, lifecycle};
use windlass_core::tracking::instance_name;
use windlass_core::{client_diff, manifest, mask};
use windlass_source::{Freshness, Rendered, SourceError};

use super::assess::Memos;
use super::changes::{self, Planned};
use super::compare::{CompareError, Comparer};
use super::reader::Reader;
use super::scene::{self, Obstacle, Scene};
use super::track;
use crate::Context;

/// How many objects wait for a request or a script at a time.
pub(super) const CONCURRENCY: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum InspectError {
    /// The spec, its project or the settings rule the Application out.
    #[error("{0}")]
    Spec(String),
    #[error(transparent)]
    Source(#[from] SourceError),
    /// The manifests cannot be deployed or compared.
    #[error("{0}")]
    Manifests(String),
    #[error(transparent)]
    Cluster(#[from] ClusterError),
}

pub struct Inspector {
    pub(super) scene: Scene,
    pub(super) onlooker: Onlooker,
    /// Absent where every object within the project's bounds may be shown.
    pub(super) reader: Option<Reader>,
}

/// Which state of the sources to render.
#[derive(Clone, Debug)]
pub struct Version {
    /// In place of the spec's, unless empty.
    pub sources: Vec<ApplicationSource>,
    /// For each source, what to render in place of its `targetRevision`. Missing or empty means no override.
    pub revisions: Vec<String>,
    pub freshness: Freshness,
    pub bypasses_cache: bool,
}

pub struct Render {
    pub rendered: Rendered,
    pub desired: Arc<Desired>,
}

/// One item with its objects. They hold Secrets' values until [`Inspector::mask`] has seen them.
pub struct Inspected {
    pub item: Item,
    /// As it would be written. Absent for an object that is no longer declared.
    pub desired: Option<Value>,
    pub live: Option<Value>,
    /// The two sides of its diff. One that does not exist is `null`.
    pub preview: Preview,
}

impl Version {
    /// What the repositories hold now at these revisions, or at the spec's where there are none.
    pub fn newest(revisions: Vec<String>) -> Self {
        Self { sources: Vec::new(), revisions, freshness: Freshness::Since(Instant::now()), bypasses_cache: false }
    }
}

impl Inspector {
    /// The Application need not be stored. It is checked against its project as a pass checks it.
    pub async fn open(context: &Arc<Context>, application: Arc<Application>) -> Result<Self, InspectError> {
        let settings = context.settings.borrow().clone();
        let (project, spec, may_render) = scene::admit(context, &application, &settings).await?;
        let cluster = context.cluster(&spec);
        let (catalog, kube_version) = cluster.catalog(None).await?;
        let metadata = &application.metadata;
        let instance = instance_name(&metadata.namespace, &metadata.name, &context.options.namespace);
        let (onlooker, context) = (Onlooker::new(cluster.clone(), &instance), context.clone());
        let policies = context.policies.borrow().clone();
        let scene = Scene {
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
        };
        Ok(Self { scene, onlooker, reader: None })
    }

    pub fn application(&self) -> &Arc<Application> {
        &self.scene.application
    }

    /// The project, with what it inherits, and the cluster.
    pub fn bounds(&self) -> Bounds<'_> {
        self.scene.bounds()
    }

    pub fn placement(&self) -> Placement<'_> {
        self.scene.placement()
    }

    pub fn catalog(&self) -> &Catalog {
        &self.scene.catalog
    }

    pub fn cluster(&self) -> &Arc<Cluster> {
        &self.scene.cluster
    }

    /// Returns once one of the Application's objects, or a descendant, has changed.
    pub async fn changed(&self) {
        self.onlooker.changed().await;
    }

    /// The version that the status is about. Where the last comparison failed it is the newest that is known, so
    /// that the failure shows again and no older render passes for the present one.
    pub fn reported(&self) -> Version {
        let application = &self.scene.application;
        let is_compared = application.status.sync_code() != SyncCode::Unknown;
        let version = Version::newest(if is_compared { last_revisions(application).to_vec() } else { Vec::new() });
        let is_fetched = self.scene.context.replicas.works_on(&self.scene.spec.server) || !version.revisions.is_empty();
        if is_fetched { Version { freshness: Freshness::Cached, ..version } } else { version }
    }

    pub async fn render(&self, version: &Version) -> Result<Render, InspectError> {
        let scene = &self.scene;
        let sources = if version.sources.is_empty() { scene.application.spec.all_sources() } else { &version.sources };
        for source in sources {
            scene.bounds().check_repository(&source.repo_url).map_err(|error| InspectError::Spec(error.to_string()))?;
        }
        if !scene.may_render {
            return Err(InspectError::Spec("the Application is being deleted, and its sources may not be read".into()));
        }
        self.declare(
            track::render(scene, sources, &version.revisions, version.freshness, version.bypasses_cache).await?,
        )
    }

    /// Takes manifests that were rendered elsewhere, each a text in JSON or YAML.
    pub fn read(&self, manifests: &[String]) -> Result<Render, InspectError> {
        let read = |text: &String| manifest::read_rendered("the given manifests", text.as_bytes());
        let manifests: Result<Vec<_>, _> = manifests.iter().map(read).collect();
        let manifests = manifests.map_err(|error| InspectError::Manifests(error.to_string()))?.concat();
        self.declare(Rendered { manifests, ..Rendered::default() })
    }

    pub fn declare(&self, rendered: Rendered) -> Result<Render, InspectError> {
        let desired = Desired::new(&rendered.manifests, self.placement());
        Ok(Render { desired: Arc::new(desired.map_err(|error| InspectError::Manifests(error.message))?), rendered })
    }

    /// The items that a pass would find with these declarations. With none, they are the Application's live objects.
    pub async fn items(&self, desired: Option<&Desired>) -> Result<Vec<Item>, InspectError> {
        let declared = desired.iter().flat_map(|desired| &desired.objects).map(|declared| declared.key.clone());
        let mut snapshot = self.snapshot(declared.filter(|key| !key.name.is_empty()).collect(), None).await?;
        self.restrict(&mut snapshot, desired).await;
        Ok(Memos::default().items(&self.scene, desired, &snapshot).await?)
    }

    pub(super) async fn snapshot(
        &self,
        mut declared: Vec<ObjectKey>,
        namespace: Option<&str>,
    ) -> Result<Snapshot, ClusterError> {
        declared.retain(|key| self.permits(key));
        let deployed = self
            .scene
            .application
            .status
            .resources
            .iter()
            .filter(|resource| resource.health.as_ref().is_none_or(|health| health.status != HealthCode::Missing));
        let kinds = deployed.map(|resource| GroupKind::new(&resource.group, &resource.kind)).collect();
        self.onlooker.snapshot(Interest { declared, kinds, namespace }).await
    }

    pub(super) fn permits(&self, key: &ObjectKey) -> bool {
        self.bounds().check_object(key, !key.namespace.is_empty()).is_ok()
    }

    /// The plan of a sync of these items, exactly as the controller would make it. What other Applications declare is
    /// kept only if the caller has set `claimed_by`.
    pub async fn plan(&self, items: &[Item], prune: bool) -> Result<Vec<Planned>, InspectError> {
        if self.reader.is_none() {
            return Ok(changes::of_sync(&self.scene, items, prune).await?);
        }
        let sync_options = self.scene.application.spec.sync_options().to_vec();
        let sync = SyncOperation { prune, sync_options, ..SyncOperation::default() };
        let state = lifecycle::begin(Operation { sync: Some(sync), ..Operation::default() }, Timestamp::now());
        self.changes(&self.outline(&state, items).await, items).await
    }

    /// The plan of the Application's deletion, by the finalizers that it has.
    pub async fn deletion_plan(&self, items: &[Item]) -> Result<Vec<Planned>, InspectError> {
        self.changes(&deletion::outline(&self.scene.application, items), items).await
    }

    /// The verdicts of the Manifest rules on these declarations.
    pub fn manifest_verdicts(&self, desired: &Arc<Desired>) -> Vec<windlass_policy::Verdict> {
        super::guard::ManifestVerdicts::default().check(&self.scene, Some(desired.clone())).to_vec()
    }

    /// The items with their objects, in the same order.
    pub async fn objects(&self, items: Vec<Item>) -> Result<Vec<Inspected>, InspectError> {
        let looks: Vec<_> = items.into_iter().map(|item| self.inspect(item)).collect();
        futures::stream::iter(looks).buffered(CONCURRENCY).try_collect().await
    }

    /// Renders a version, and compares it with the cluster.
    pub async fn compare(&self, version: &Version) -> Result<(Render, Vec<Inspected>), InspectError> {
        let render = self.render(version).await?;
        let inspected = self.objects(self.items(Some(&render.desired)).await?).await?;
        Ok((render, inspected))
    }

    async fn inspect(&self, item: Item) -> Result<Inspected, InspectError> {
        tokio::task::coop::consume_budget().await;
        let desired = item.declared.as_ref().map(|declared| declared.object(&item.key.name, self.placement()));
        let live = match &item.live {
            Some(observed) => self.scene.cluster.read(&item.key, &observed.version).await?,
            None => None,
        };
        let preview = match (&item.declared, &desired, &live) {
            (Some(declared), Some(desired), Some(live)) if declared.is_served && item.is_resource() => {
                let is_equal = item.sync_code() == SyncCode::Synced;
                let preview =
                    async { Comparer::new(&self.scene, declared).await?.preview(desired, live, is_equal).await };
                preview.await.map_err(|error| match error {
                    CompareError::Cluster(error) => error.into(),
                    error => InspectError::Manifests(format!("cannot compare {}: {error}", item.describe())),
                })?
            }
            _ => Preview::plain(live.clone(), desired.clone()),
        };
        Ok(Inspected { item, desired, live, preview })
    }

    /// Shapes the item's preview so that a client which works out its own diff finds no ignored field in it.
    pub async fn shape_for_clients(&self, inspected: &mut Inspected) {
        let Inspected { item, desired, live: Some(live), preview } = inspected else { return };
        let comparison = &self.scene.settings.comparison;
        // A rule that cannot be read has failed the comparison of each declared object that it names.
        let mut rules = comparison.rules(&item.key).unwrap_or_default().ignored;
        rules.add_matching(&self.scene.application.spec.ignore_differences, &item.key);
        let mut declared = desired.clone().unwrap_or_default();
        // An object that is no longer declared has not been compared, but another revision may declare it.
        let unfiltered = if desired.is_some() { &mut declared } else { &mut preview.live };
        let mut selected = Vec::new();
        if !rules.jq_path_expressions.is_empty() {
            let found = self.scene.context.sandbox.jq_paths(&rules.jq_path_expressions, &[unfiltered]).await;
            selected = found.ok().and_then(|mut found| found.pop()).unwrap_or_default();
        }
        client_diff::remove_ignored(unfiltered, &rules.json_pointers, &selected);
        for side in [&mut preview.live, &mut preview.predicted] {
            client_diff::fill_ignored(side, live, &declared);
            if comparison.ignores_status(&item.key) {
                remove_field(side, &["status"]);
            }
        }
    }

    /// Replaces a Secret's values in each of the item's objects.
    pub fn mask(&self, inspected: &mut Inspected) {
        let Inspected { desired, live, preview, .. } = inspected;
        let versions = desired.iter_mut().chain(live).chain([&mut preview.live, &mut preview.predicted]);
        mask::secrets(versions, &self.scene.settings.argocd_cm);
    }
}

impl From<CompareError> for InspectError {
    fn from(error: CompareError) -> Self {
        match error {
            CompareError::Cluster(error) => Self::Cluster(error),
            CompareError::Object(cause) => Self::Manifests(cause),
        }
    }
}

impl From<Obstacle> for InspectError {
    fn from(obstacle: Obstacle) -> Self {
        match obstacle {
            Obstacle::Cluster(error) => Self::Cluster(error),
            other => Self::Spec(other.message()),
        }
    }
}

impl Context {
    /// Checks an Application against its project, without a request to its cluster or repositories. Returns the
    /// project, with what it inherits, and the cluster.
    pub async fn admit(&self, application: &Application) -> Result<(Arc<AppProject>, Arc<ClusterSpec>), InspectError> {
        let settings = self.settings.borrow().clone();
        let (project, cluster, _) = scene::admit(self, application, &settings).await?;
        Ok((project, cluster))
    }

    /// The project as it is stored, looked up live if the watch has not delivered it.
    pub async fn find_project(&self, name: &str) -> Result<Option<Arc<AppProject>>, windlass_cluster::ApiError> {
        match self.projects.get(name) {
            Some(project) => Ok(Some(project)),
            None => crate::projects::look_up(self, name).await,
        }
    }

    /// The project with its scoped repositories and clusters, and the rules of its global projects.
    pub fn effective_project(&self, project: &AppProject) -> AppProject {
        project::effective(project, |name| self.projects.get(name), &self.settings.borrow().clone())
    }
}
