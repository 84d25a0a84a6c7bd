//! A look at one Application on demand. It shares the caches of the Application's task but none of its state, so it
//! works with or without that task, and stores nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt};
use serde_json::Value;
use windlass_api::{AppProject, Application, ApplicationSource, HealthCode, SyncCode};
use windlass_cluster::{Cluster, ClusterError, Interest, LiveState, Subscriber};
use windlass_core::catalog::Catalog;
use windlass_core::cluster::ClusterSpec;
use windlass_core::desired::{Desired, Placement};
use windlass_core::diff::Preview;
use windlass_core::item::Item;
use windlass_core::object::{GroupKind, ObjectKey, remove_field};
use windlass_core::project::Bounds;
use windlass_core::status::last_revisions;
use windlass_core::{client_diff, manifest};
use windlass_policy::{Requests, Verdict};
use windlass_reconcile::{Admitted, ReconcileError};
use windlass_source::{Freshness, Rendered, SourceError, Upload};

use crate::compare::{CompareError, Comparer};
use crate::diff_cache::DiffCache;
use crate::reader::Reader;
use crate::render_state;
use crate::verdicts::ManifestVerdicts;
use crate::{AppContext, Context};

/// How many objects wait for a request or a script at a time.
pub(crate) const CONCURRENCY: usize = 8;

/// How old the list of a kind that cannot be watched may be. A stream of a tree looks several times a second.
const UNWATCHED_MAX_AGE: Duration = Duration::from_secs(60);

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
    #[error(
        "its objects hold decrypted values, and are not shown while the sources that tell which can't be rendered: {0}"
    )]
    Unmaskable(Box<Self>),
}

pub struct Inspector {
    pub(crate) app: AppContext,
    pub(crate) subscriber: Subscriber,
    /// Absent where every object within the project's bounds may be shown.
    pub(crate) reader: Option<Reader>,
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

/// One item with its objects. They hold Secrets' values until [`crate::Masks`] have seen them.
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
        let rules = (context.store.settings.borrow().clone(), context.store.policies.borrow().clone());
        let admitted = context.check(&application, &rules.0).await??;
        let cluster = context.cluster(&admitted.cluster);
        let app = AppContext::new(context, application, rules, admitted, cluster, None).await?;
        Ok(Self { subscriber: Subscriber::new(app.cluster.clone(), &app.instance), app, reader: None })
    }

    pub fn application(&self) -> &Arc<Application> {
        &self.app.application
    }

    /// The project, with what it inherits, and the cluster.
    pub fn bounds(&self) -> Bounds<'_> {
        self.app.bounds()
    }

    pub fn placement(&self) -> Placement<'_> {
        self.app.placement()
    }

    pub fn catalog(&self) -> &Catalog {
        &self.app.catalog
    }

    pub fn cluster(&self) -> &Arc<Cluster> {
        &self.app.cluster
    }

    /// Returns once one of the Application's objects, or a descendant, has changed.
    pub async fn changed(&self) {
        self.subscriber.changed().await;
    }

    /// The version that the status is about. Where the last comparison failed it is the newest that is known, so
    /// that the failure shows again and no older render passes for the present one.
    pub fn reported(&self) -> Version {
        let application = &self.app.application;
        let is_compared = application.status.sync_code() != SyncCode::Unknown;
        let version = Version::newest(if is_compared { last_revisions(application).to_vec() } else { Vec::new() });
        let is_fetched = self.app.context.store.shards.is_local(&self.app.spec.server) || !version.revisions.is_empty();
        if is_fetched { Version { freshness: Freshness::Cached, ..version } } else { version }
    }

    pub async fn render(&self, version: &Version) -> Result<Render, InspectError> {
        let app = &self.app;
        let sources = if version.sources.is_empty() { app.application.spec.all_sources() } else { &version.sources };
        self.check_sources(sources)?;
        self.declare(
            render_state::render(app, sources, &version.revisions, version.freshness, version.bypasses_cache).await?,
        )
    }

    /// Renders a client's files in place of the Application's repository. Its other sources stay as they are reported.
    pub async fn render_upload(&self, upload: Upload) -> Result<Render, InspectError> {
        let sources = self.app.application.spec.all_sources();
        self.check_sources(sources)?;
        let request = render_state::request(&self.app, sources, &self.reported().revisions);
        self.declare(self.app.context.sources.render_upload(request, upload).await?)
    }

    fn check_sources(&self, sources: &[ApplicationSource]) -> Result<(), InspectError> {
        let app = &self.app;
        for source in sources {
            app.bounds().check_repository(&source.repo_url).map_err(|error| InspectError::Spec(error.to_string()))?;
        }
        if !app.may_render {
            return Err(InspectError::Spec("the Application is being deleted, and its sources may not be read".into()));
        }
        Ok(())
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
        self.items_of_sync(desired, false).await
    }

    pub(crate) async fn items_of_sync(
        &self,
        desired: Option<&Desired>,
        regenerates: bool,
    ) -> Result<Vec<Item>, InspectError> {
        let declared = desired.iter().flat_map(|desired| &desired.objects).map(|declared| declared.key.clone());
        let mut snapshot = self.snapshot(declared.filter(|key| !key.name.is_empty()).collect(), None).await?;
        self.restrict(&mut snapshot, desired).await;
        let mut diffs = DiffCache::default();
        diffs.regenerates = regenerates;
        Ok(diffs.items(&self.app, desired, &snapshot).await?)
    }

    pub(crate) async fn snapshot(
        &self,
        mut declared: Vec<ObjectKey>,
        namespace: Option<&str>,
    ) -> Result<LiveState, ClusterError> {
        declared.retain(|key| self.permits(key));
        let deployed = self
            .app
            .application
            .status
            .resources
            .iter()
            .filter(|resource| resource.health.as_ref().is_none_or(|health| health.status != HealthCode::Missing));
        let kinds = deployed.map(|resource| GroupKind::new(&resource.group, &resource.kind)).collect();
        let polled_since = Instant::now().checked_sub(UNWATCHED_MAX_AGE);
        self.subscriber.snapshot(Interest { declared, kinds, namespace, polled_since }).await
    }

    pub(crate) fn permits(&self, key: &ObjectKey) -> bool {
        self.bounds().check_object(key, !key.namespace.is_empty()).is_ok()
    }

    /// The verdicts of the Manifest rules on these declarations. Without `requests`, a rule that reads them fails.
    pub fn manifest_verdicts(&self, desired: &Arc<Desired>, requests: Option<&Requests>) -> Vec<Verdict> {
        ManifestVerdicts::default().check(&self.app, Some(desired.clone()), requests).to_vec()
    }

    /// The items with their objects, in the same order.
    pub async fn objects(&self, items: Vec<Item>) -> Result<Vec<Inspected>, InspectError> {
        futures::stream::iter(items).map(|item| self.inspect(item)).buffered(CONCURRENCY).try_collect().await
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
            Some(observed) => self.app.cluster.read(&item.key, &observed.version).await?,
            None => None,
        };
        let preview = match (&item.declared, &desired, &live) {
            (Some(declared), Some(desired), Some(live)) if declared.is_served && item.is_resource() => {
                let is_equal = item.sync_code() == SyncCode::Synced;
                let preview =
                    async { Comparer::new(&self.app, declared).await?.preview(desired, live, is_equal).await };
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
        let comparison = &self.app.settings.comparison;
        // A rule that cannot be read has failed the comparison of each declared object that it names.
        let mut rules = comparison.rules(&item.key).unwrap_or_default().ignored;
        rules.add_matching(&self.app.application.spec.ignore_differences, &item.key);
        let mut declared = desired.clone().unwrap_or_default();
        // An object that is no longer declared has not been compared, but another revision may declare it.
        let unfiltered = if desired.is_some() { &mut declared } else { &mut preview.live };
        let mut selected = Vec::new();
        if !rules.jq_path_expressions.is_empty() {
            let found = self.app.context.sandbox.jq_paths(&rules.jq_path_expressions, &[unfiltered]).await;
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
}

impl From<CompareError> for InspectError {
    fn from(error: CompareError) -> Self {
        match error {
            CompareError::Cluster(error) => Self::Cluster(error),
            CompareError::Object(cause) => Self::Manifests(cause),
        }
    }
}

impl From<ReconcileError> for InspectError {
    fn from(error: ReconcileError) -> Self {
        Self::Spec(error.message())
    }
}

impl Context {
    /// Checks an Application against its project, without a request to its cluster or repositories. Returns the
    /// project, with what it inherits, and the cluster.
    pub async fn admit(&self, application: &Application) -> Result<(Arc<AppProject>, Arc<ClusterSpec>), InspectError> {
        let settings = self.store.settings.borrow().clone();
        let Admitted { project, cluster, .. } = self.check(application, &settings).await??;
        Ok((project, cluster))
    }
}
