//! Answers the requests of a pass, from the sources, the cluster and the other Applications.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use windlass_api::{Application, HealthCode, SyncOperation};
use windlass_cluster::{ClusterError, Interest, LiveState, Subscription};
use windlass_core::desired::Desired;
use windlass_core::item::Item;
use windlass_core::object::GroupKind;
use windlass_core::status::Comparison;
use windlass_core::tracking::instance_name;
use windlass_core::{dependencies, namespace};
use windlass_inspect::{AppContext, Bid, CompareError, RenderState, changes, comparison};
use windlass_reconcile::{
    Admitted, Answer, Compared, OperationSources, PlanError, ReconcileError, Refresh, Request, Snapshot, SourceState,
    Version,
};
use windlass_source::Freshness;

use crate::Controller;
use crate::tasks::Task;

/// What is kept between passes, so that only what has changed is read again.
#[derive(Default)]
pub struct Gatherer {
    pub subscription: Option<Subscription>,
    /// When a poll fell due that has not been served.
    pub poll_due: Option<Instant>,
    /// What the spec's sources hold.
    head: RenderState,
    /// What the running operation syncs to, where that is something else.
    pinned: Option<Box<RenderState>>,
    /// What was last deployed, while something newer waits and self-heal needs it.
    deployed: Option<Box<RenderState>>,
}

/// The reads of one pass.
pub struct Reads<'a> {
    kept: &'a mut Gatherer,
    controller: &'a Arc<Controller>,
    task: &'a Task,
    /// Present once the cluster has been looked at.
    found: Option<(AppContext, LiveState)>,
    needs_deployed: bool,
}

fn unreadable(cause: ClusterError) -> ReconcileError {
    use ClusterError::{Read, Request, Schema, UnknownKind};
    // The cache wakes the Application when the cluster or a kind is back, but not when a single request would succeed.
    let is_watched = !matches!(cause, Request(_) | Read { .. } | Schema { .. } | UnknownKind { .. });
    ReconcileError::Cluster { cause: cause.into(), is_watched }
}

fn unplanned(error: CompareError) -> PlanError {
    match error {
        CompareError::Cluster(error) => PlanError::Cluster(error.to_string()),
        CompareError::Object(cause) => PlanError::Object(cause),
    }
}

impl Gatherer {
    pub fn begin<'a>(&'a mut self, controller: &'a Arc<Controller>, task: &'a Task) -> Reads<'a> {
        Reads { kept: self, controller, task, found: None, needs_deployed: false }
    }

    pub fn sources(&self) -> SourceState {
        self.head.state(self.poll_due)
    }

    /// When a failed check or comparison is due again.
    pub fn next_retry(&self) -> Option<Instant> {
        self.head.diffs.next_retry()
    }

    fn renders(&mut self) -> impl Iterator<Item = &mut RenderState> {
        std::iter::once(&mut self.head).chain(self.pinned.as_deref_mut())
    }

    /// Makes `pinned` the render of the operation, unless the spec's render is that.
    async fn pin(&mut self, app: &AppContext, operation: Option<&OperationSources>, requested_at: Instant) {
        let Some(operation) = operation.filter(|_| app.may_render) else { return self.pinned = None };
        let (target, manifests) = (operation.target(), &operation.manifests);
        let is_refused = target.sources.iter().any(|source| app.bounds().check_repository(&source.repo_url).is_err());
        let is_reusable = |render: &RenderState| {
            render.error().is_none()
                && (!manifests.is_empty()
                    || (render.serves(&target) && render.diffs.regenerates == operation.regenerates))
        };
        if is_refused || (manifests.is_empty() && !operation.regenerates && self.head.serves(&target)) {
            self.pinned = None;
        } else if operation.is_unresolved || !self.pinned.as_deref().is_some_and(is_reusable) {
            let freshness = if operation.has_begun { Freshness::Cached } else { Freshness::Since(requested_at) };
            self.pinned = Some(Box::new(RenderState::of_operation(app, operation, freshness).await));
        }
    }

    async fn deployed(&mut self, app: &AppContext, entry: &OperationSources) -> &mut RenderState {
        let render = match self.deployed.take().filter(|render| render.serves(&entry.target())) {
            Some(render) => render,
            None => Box::new(RenderState::of_operation(app, entry, Freshness::Cached).await),
        };
        let render = self.deployed.insert(render);
        render.declare(app);
        render
    }
}

impl Reads<'_> {
    pub fn finish(self) -> Option<AppContext> {
        self.kept.deployed.take_if(|_| !self.needs_deployed);
        self.found.map(|(app, _)| app)
    }

    /// The revisions that the poll finds, where they have the manifests of the last pass. Otherwise the poll stays due.
    pub async fn advance(mut self, snapshot: &Snapshot, since: Instant) -> Option<Vec<String>> {
        let (_, app) = self.open(snapshot, None).await.ok()?;
        let revisions = self.kept.head.advance(&app, since, snapshot.changed_at).await?;
        self.kept.poll_due = None;
        Some(revisions)
    }

    pub async fn serve(&mut self, request: Request, snapshot: &mut Snapshot) {
        let answer =
            self.answer(request, snapshot).await.unwrap_or_else(|error| Answer::Compared(Box::new(Err(error))));
        if matches!(answer, Answer::Compared(_)) {
            snapshot.sources = self.kept.sources();
        }
        snapshot.add(answer);
    }

    async fn answer(&mut self, request: Request, snapshot: &Snapshot) -> Result<Answer, ReconcileError> {
        let (controller, task) = (self.controller, self.task);
        self.needs_deployed |= matches!(request, Request::Deployed(_) | Request::DeployedItems(_));
        Ok(match (request, &self.found) {
            (Request::Compared { refresh, operation }, _) => {
                // The request stands until the sources can be looked at.
                self.kept.poll_due = refresh.map(|refresh| refresh.since);
                let (admitted, app) = self.open(snapshot, refresh).await?;
                self.kept.poll_due = None;
                let (head, pinned) =
                    self.compare(app, snapshot.changed_at, refresh, operation.as_deref()).await.map_err(unreadable)?;
                Answer::Compared(Box::new(Ok(Compared { admitted, head, pinned })))
            }
            (Request::Ruling(deletion), _) => Answer::Ruling(controller.may_delete(&deletion)),
            (Request::Dependencies, _) => Answer::Dependencies(dependencies::closure(&snapshot.application, |key| {
                controller.ownership.lock().watch(key, &task.key);
                controller.store.applications.get(key)
            })),
            (_, None) => return Err(unreadable(ClusterError::Stuck("the cluster has not been looked at"))),
            (Request::ManifestVerdicts { of_pinned, sync, is_denied }, Some((app, _))) => {
                let render = self.kept.pinned.as_deref_mut().filter(|_| of_pinned).unwrap_or(&mut self.kept.head);
                manifest_verdicts(app, render, snapshot.items(of_pinned), sync.as_deref(), is_denied)
                    .await
                    .map_err(unreadable)?
            }
            (Request::SameManifests(earlier), Some((app, _))) => {
                Answer::SameManifests(self.kept.head.is_same_as(app, &earlier).await)
            }
            (Request::Deployed(entry), Some((app, _))) => {
                Answer::Deployed(self.kept.deployed(app, &entry).await.desired())
            }
            (Request::DeployedItems(entry), Some((app, live))) => {
                Answer::DeployedItems(self.kept.deployed(app, &entry).await.items(app, live).await.ok())
            }
            (Request::HasNamespace, Some((app, _))) => Answer::HasNamespace(changes::has_namespace(app).await),
            (Request::Safeguards(actions), Some((app, _))) => {
                Answer::Safeguards(changes::safeguard_verdicts(app, &actions).await.map_err(unplanned))
            }
            (Request::Changes(actions), Some((app, _))) => {
                Answer::Changes(changes::plan(app, &actions).await.map_err(unplanned))
            }
        })
    }

    /// Checks the Application, and has its cluster watched.
    async fn open(
        &mut self,
        snapshot: &Snapshot,
        refresh: Option<Refresh>,
    ) -> Result<(Admitted, AppContext), ReconcileError> {
        let Snapshot { application, settings, policies, changed_at, .. } = snapshot;
        let (context, subscription, key) = (&self.controller.context, &mut self.kept.subscription, &self.task.key);
        let checked = context.check(application, settings).await.map_err(unreadable).flatten();
        let admitted = checked.inspect_err(|_| *subscription = None)?;
        self.task.counts.lock().server.clone_from(&admitted.cluster.server);
        let cluster = match subscription.as_ref().filter(|known| known.cluster.serves(&admitted.cluster, settings)) {
            Some(known) => known.cluster.clone(),
            None => {
                let cluster = context.clusters.get(&admitted.cluster, settings);
                let instance = instance_name(&key.namespace, &key.name, &context.store.namespaces.control_plane);
                // The old one goes first, since a cluster has one subscription for each Application.
                *subscription = None;
                *subscription = Some(Subscription::new(cluster.clone(), &instance, self.task.wake.clone()));
                cluster
            }
        };
        let (rules, discover_since) = (
            (settings.clone(), policies.clone()),
            refresh.is_some_and(|refresh| refresh.is_hard).then_some(*changed_at),
        );
        let app = AppContext::new(context, application.clone(), rules, admitted.clone(), cluster, discover_since).await;
        Ok((admitted, app.map_err(unreadable)?))
    }

    async fn render(
        &mut self,
        app: &mut AppContext,
        changed_at: Instant,
        refresh: Option<Refresh>,
        operation: Option<&OperationSources>,
    ) -> Result<(), ClusterError> {
        let kept = &mut *self.kept;
        if app.may_render {
            kept.head.follow_spec(app, refresh, changed_at).await;
        } else {
            kept.head = RenderState::default();
        }
        match refresh {
            Some(Refresh { is_requested: true, .. }) => kept.head.diffs.clear(),
            Some(_) => kept.head.diffs.clear_at_poll(&app.settings),
            None => {}
        }
        kept.pin(app, operation, changed_at).await;
        kept.renders().for_each(|render| render.declare(app));
        // A sync must not fail on a kind only because discovery has not caught up with it.
        let lacks_kind = |desired: Arc<Desired>| desired.objects.iter().any(|declared| !declared.is_served);
        if refresh.is_some() && kept.renders().filter_map(|render| render.desired()).any(lacks_kind) {
            (app.catalog, app.kube_version) = app.cluster.catalog(Some(changed_at)).await?;
            kept.renders().for_each(|render| render.declare(app));
        }
        kept.head.note_breakage(app).await;
        Ok(())
    }

    /// Returns the spec's version and the operation's.
    async fn compare(
        &mut self,
        mut app: AppContext,
        changed_at: Instant,
        refresh: Option<Refresh>,
        operation: Option<&OperationSources>,
    ) -> Result<(Version, Option<Version>), ClusterError> {
        self.render(&mut app, changed_at, refresh, operation).await?;
        let (kept, spec, orphans) =
            (&mut *self.kept, &app.application.spec, app.project.spec.orphaned_resources.as_ref());
        let desired: Vec<_> = kept.renders().filter_map(|render| render.desired()).collect();
        let named =
            desired.iter().flat_map(|desired| &desired.objects).filter(|declared| !declared.key.name.is_empty());
        let namespace = comparison::follows_namespace(&app).then(|| namespace::key(spec));
        let interest = Interest {
            declared: named.map(|declared| declared.key.clone()).chain(namespace).collect(),
            kinds: used_kinds(&app.application, &desired),
            namespace: orphans.map(|_| spec.destination.namespace.as_str()).filter(|namespace| !namespace.is_empty()),
            polled_since: refresh.map(|refresh| refresh.since),
        };
        let subscription = kept.subscription.as_ref().ok_or(ClusterError::Stuck("the cluster is not watched"))?;
        let mut live = subscription.snapshot(interest).await?;
        let mut head = version(&mut kept.head, &app, &live).await?;
        let pinned = match &mut kept.pinned {
            Some(render) => Some(version(render, &app, &live).await?),
            None => None,
        };
        live.unmanaged.retain(|key| app.bounds().reports_orphan(key));
        self.task.counts.lock().orphans = orphans.map(|_| live.unmanaged.len());
        let images = comparison::shown_images(&app, head.desired.as_deref(), std::mem::take(&mut live.images));
        head.comparison = Comparison {
            namespace_differs: comparison::namespace_differs(&app, head.items()).await?,
            conditions: kept.head.conditions(),
            images,
            orphans: std::mem::take(&mut live.unmanaged),
            warns_of_orphans: orphans.is_some_and(|orphans| orphans.warn == Some(true)),
            ..head.comparison
        };
        self.found = Some((app, live));
        Ok((head, pinned))
    }
}

async fn version(render: &mut RenderState, app: &AppContext, live: &LiveState) -> Result<Version, ClusterError> {
    let (items, desired, error) = (Some(render.items(app, live).await?), render.desired(), render.error());
    let is_current = desired.is_some() && error.is_none();
    Ok(Version {
        desired,
        error,
        comparison: Comparison {
            items,
            rendered: render.rendered_at(),
            is_current,
            is_outdated: render.is_outdated(),
            ..Comparison::default()
        },
    })
}

async fn manifest_verdicts(
    app: &AppContext,
    render: &mut RenderState,
    items: &[Item],
    running: Option<&SyncOperation>,
    is_denied: bool,
) -> Result<Answer, ClusterError> {
    let (verdicts, awaits_quota) = match Bid::new(app, items, running, is_denied).await? {
        Some(bid) => bid.place(app, |requests| render.verdicts(app, Some(requests))).await,
        None => (render.verdicts(app, None), false),
    };
    Ok(Answer::ManifestVerdicts { verdicts, awaits_quota })
}

/// The kinds that must be readable besides the named objects': those deployed before, and those of generated hooks.
fn used_kinds(application: &Application, desired: &[Arc<Desired>]) -> BTreeSet<GroupKind> {
    let deployed = application.status.resources.iter();
    let deployed =
        deployed.filter(|resource| resource.health.as_ref().is_none_or(|health| health.status != HealthCode::Missing));
    let generated = desired.iter().flat_map(|desired| &desired.objects).filter(|declared| declared.key.name.is_empty());
    deployed
        .map(|resource| GroupKind::new(&resource.group, &resource.kind))
        .chain(generated.map(|declared| declared.key.group_kind()))
        .collect()
}
