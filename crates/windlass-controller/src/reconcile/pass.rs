//! One pass over an Application.

use std::collections::BTreeSet;
use std::time::Instant;

use jiff::Timestamp;
use windlass_api::names::annotation;
use windlass_api::{Application, OperationState};
use windlass_cluster::{ClusterError, Interest, RequestObserver};
use windlass_core::autosync::{self, Decision};
use windlass_core::conditions::{self, SYNC_ERROR};
use windlass_core::item::Item;
use windlass_core::object::GroupKind;
use windlass_core::status::{self, Findings};
use windlass_core::sync::{deletion, lifecycle, stray_releases};

use super::act::Actor;
use super::scene::{Obstacle, Scene};
use super::track::{Refresh, Track};
use super::{Reconciler, Then};
use crate::applications::Seen;
use crate::metrics::Counts;
use crate::writer::Update;

/// Everything that a pass has gathered.
pub struct Gathered {
    pub scene: Result<Scene, Obstacle>,
    pub findings: Findings,
    /// The items of the running operation, where it syncs to something other than the spec's sources.
    pub pinned_items: Option<Vec<Item>>,
}

impl Reconciler {
    pub(super) async fn pass(&mut self, seen: Seen) -> Then {
        let application = &seen.application;
        if application
            .metadata
            .annotation(annotation::SKIP_RECONCILE)
            .is_some_and(|flag| flag.eq_ignore_ascii_case("true") || flag == "1")
        {
            self.subscription = None;
            return Then::Wait(None);
        }
        self.context
            .polls
            .follow(&mut self.polls, application.spec.all_sources().iter().map(|source| source.repo_url.as_str()));
        let mut state = lifecycle::current(application, self.unsaved.take(), Timestamp::now());
        let retry_at = state.as_mut().and_then(|state| self.advance(state));
        let mut gathered = self.gather(&seen, state.as_ref().filter(|_| retry_at.is_none())).await;

        let now = Timestamp::now();
        let status = status::report(application, &gathered.findings, &self.context.options.namespace, now.into());
        let mut update = Update {
            status,
            serves_refresh: application.metadata.annotation(annotation::REFRESH).is_some(),
            ..Update::default()
        };
        let is_deleting = application.metadata.deletion_timestamp.is_some();
        if let Some(desired) = self.head.desired().filter(|_| gathered.findings.is_current && !is_deleting) {
            update.finalizers = Some(deletion::finalizers(application, &desired))
                .filter(|wanted| *wanted != application.metadata.finalizers);
        }
        let decision = match (state, &gathered.scene) {
            (Some(state), _) if let Some(retry_at) = retry_at => {
                let deadline = lifecycle::deadline(&state, self.context.options.sync_timeout);
                Decision::WaitUntil(deadline.map_or(retry_at, |deadline| deadline.min(retry_at)))
            }
            (Some(state), _) => return self.operate(application, &mut gathered, update, state).await,
            (None, _) if is_deleting => return self.delete(application, &gathered, update).await,
            (None, Ok(scene)) => autosync::decide(application, &update.status, &gathered.findings, scene.bounds(), now),
            (None, Err(_)) => Decision::Nothing,
        };
        let mut wake_at = None;
        match decision {
            Decision::Start(operation) => {
                update.operation = Some(Some((*operation).clone()));
                return self.operate(application, &mut gathered, update, lifecycle::begin(*operation, now)).await;
            }
            Decision::WaitUntil(moment) => wake_at = Some(moment),
            Decision::Refuse(message) => update.status.conditions.push(conditions::new(SYNC_ERROR, message)),
            Decision::Nothing => {}
        }
        if let Err(then) = self.store(application, update).await {
            return then;
        }
        match &gathered.scene {
            Err(Obstacle::Cluster(
                ClusterError::Request(_) | ClusterError::Schema { .. } | ClusterError::UnknownKind { .. },
            )) => return Then::Retry,
            Ok(scene) if let Ok(actor) = Actor::new(scene, self.observer(scene), false) => {
                drop(actor.run([self.releases.as_slice()]).await)
            }
            _ => {}
        }
        Then::Wait(wake_at)
    }

    pub(super) fn observer(&self, scene: &Scene) -> RequestObserver {
        Counts::observer(&self.slot.counts, &scene.spec.server)
    }

    /// Returns when the operation's next attempt is due, if it is waiting for that.
    fn advance(&mut self, state: &mut OperationState) -> Option<Timestamp> {
        let was_waiting = state.finished_at.is_some();
        let retry_at =
            lifecycle::advance(state, lifecycle::deadline(state, self.context.options.sync_timeout), Timestamp::now());
        if was_waiting && retry_at.is_none() && (lifecycle::follows_head(state) || self.head.error().is_some()) {
            self.poll_due = Some(Instant::now());
        }
        retry_at
    }

    async fn gather(&mut self, seen: &Seen, state: Option<&OperationState>) -> Gathered {
        let application = &seen.application;
        let asked = application.metadata.annotation(annotation::REFRESH);
        let is_new_request = state.is_some()
            && application.status.operation_state.as_ref().is_none_or(|stored| stored.phase.is_finished());
        let requested_at = (asked.is_some() || is_new_request).then_some(seen.at);
        let refresh =
            requested_at.max(self.poll_due.take()).map(|since| Refresh { since, is_hard: asked == Some("hard") });
        let has_unknown_kind =
            self.head.desired().is_some_and(|desired| desired.objects.iter().any(|declared| !declared.is_served));
        let discover_since = requested_at.filter(|_| has_unknown_kind || asked == Some("hard"));

        let outcome = match self.scene(application, discover_since).await {
            Ok(scene) => self.survey(scene, seen, refresh, state).await,
            Err(obstacle) => {
                // The request stands until the sources can be looked at.
                self.poll_due = refresh.map(|refresh| refresh.since);
                Err(obstacle)
            }
        };
        outcome.unwrap_or_else(|obstacle| {
            let findings = Findings { conditions: obstacle.conditions(), ..Findings::default() };
            Gathered { scene: Err(obstacle), findings, pinned_items: None }
        })
    }

    async fn survey(
        &mut self,
        mut scene: Scene,
        seen: &Seen,
        refresh: Option<Refresh>,
        state: Option<&OperationState>,
    ) -> Result<Gathered, Obstacle> {
        if scene.may_render {
            self.head.follow_spec(&scene, refresh, seen.at).await;
        } else {
            self.head = Track::default();
        }
        if refresh.is_some() {
            self.head.memos.clear();
        }
        self.pin(&scene, state, seen.at).await;
        self.tracks().for_each(|track| track.declare(&scene));
        // A sync must not fail on a kind only because discovery has not caught up with it.
        let lacks_kind = self
            .tracks()
            .filter_map(|track| track.desired())
            .any(|desired| desired.objects.iter().any(|declared| !declared.is_served));
        if lacks_kind && refresh.is_some() {
            (scene.catalog, scene.kube_version) =
                scene.cluster.catalog(Some(seen.at)).await.map_err(Obstacle::Cluster)?;
            self.tracks().for_each(|track| track.declare(&scene));
        }

        let desired: Vec<_> = self.tracks().filter_map(|track| track.desired()).collect();
        let orphans = scene.project.spec.orphaned_resources.as_ref();
        let named =
            desired.iter().flat_map(|desired| &desired.objects).filter(|declared| !declared.key.name.is_empty());
        let interest = Interest {
            declared: named.map(|declared| declared.key.clone()).collect(),
            kinds: used_kinds(&scene.application, &desired),
            namespace: orphans
                .map(|_| scene.application.spec.destination.namespace.as_str())
                .filter(|namespace| !namespace.is_empty()),
        };
        let Some(subscription) = &self.subscription else {
            return Err(Obstacle::Cluster(ClusterError::Stuck("the cluster is not watched")));
        };
        let mut snapshot = subscription.snapshot(interest).await.map_err(Obstacle::Cluster)?;
        let items = self.head.items(&scene, &snapshot).await.map_err(Obstacle::Cluster)?;
        let pinned_items = match &mut self.pinned {
            Some(track) => Some(track.items(&scene, &snapshot).await.map_err(Obstacle::Cluster)?),
            None => None,
        };
        self.releases = stray_releases(pinned_items.as_ref().unwrap_or(&items));
        snapshot.unmanaged.retain(|key| scene.bounds().reports_orphan(key));
        self.slot.counts.lock().orphans = orphans.map(|_| snapshot.unmanaged.len());
        let findings = Findings {
            items: Some(items),
            rendered: self.head.rendered_at(),
            is_current: self.head.desired().is_some() && self.head.error().is_none(),
            conditions: self.head.conditions(),
            images: snapshot.images,
            orphans: snapshot.unmanaged,
            warns_of_orphans: orphans.is_some_and(|orphans| orphans.warn == Some(true)),
        };
        Ok(Gathered { scene: Ok(scene), findings, pinned_items })
    }

    fn tracks(&mut self) -> impl Iterator<Item = &mut Track> {
        std::iter::once(&mut self.head).chain(&mut self.pinned)
    }
}

/// The kinds that must be readable besides the named objects': those deployed before, and those of generated hooks.
fn used_kinds(
    application: &Application,
    desired: &[std::sync::Arc<windlass_core::desired::Desired>],
) -> BTreeSet<GroupKind> {
    let deployed = application.status.resources.iter().filter(|resource| {
        resource.health.as_ref().is_none_or(|health| health.status != windlass_api::HealthCode::Missing)
    });
    let generated = desired.iter().flat_map(|desired| &desired.objects).filter(|declared| declared.key.name.is_empty());
    deployed
        .map(|resource| GroupKind::new(&resource.group, &resource.kind))
        .chain(generated.map(|declared| declared.key.group_kind()))
        .collect()
}
