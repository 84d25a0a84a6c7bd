//! The first half of a pass: everything that the decisions need, from the sources, the cluster and the other Applications.

use std::collections::BTreeSet;

use windlass_api::names::annotation;
use windlass_api::{Application, ApplicationSource, OperationState};
use windlass_cluster::{ClusterError, Interest, Snapshot};
use windlass_core::item::Item;
use windlass_core::moves::Clearance;
use windlass_core::namespace;
use windlass_core::object::GroupKind;
use windlass_core::status::{Findings, one_or_many};
use windlass_core::sync::{lifecycle, stray_releases};
use windlass_policy::{Requests, Verdict};

use super::operate::has_begun;
use super::quota::Bid;
use super::scene::{Obstacle, Scene};
use super::track::{Refresh, Track};
use super::{Reconciler, findings, guard};
use crate::applications::Seen;

pub struct Gathered {
    pub scene: Result<Scene, Obstacle>,
    pub findings: Findings,
    /// The items of the running operation, where it syncs to something other than the spec's sources.
    pub pinned_items: Option<Vec<Item>>,
    /// What the Application and Manifest rules say of what would be synced.
    pub verdicts: Vec<Verdict>,
    pub clearance: Clearance,
    pub snapshot: Snapshot,
}

impl Reconciler {
    pub(super) async fn gather(&mut self, seen: &Seen, state: Option<&OperationState>) -> Gathered {
        let application = &seen.application;
        let asked = application.metadata.annotation(annotation::REFRESH);
        let is_new_request = state.is_some()
            && application.status.operation_state.as_ref().is_none_or(|stored| stored.phase.is_finished());
        let requested_at = (asked.is_some() || is_new_request).then_some(seen.at);
        let refresh = requested_at.max(self.poll_due.take()).map(|since| Refresh {
            since,
            is_requested: requested_at.is_some(),
            is_hard: asked == Some("hard"),
        });

        let outcome = match self.scene(application, requested_at.filter(|_| asked == Some("hard"))).await {
            Ok(scene) => self.survey(scene, seen, refresh, state).await,
            Err(obstacle) => {
                // The request stands until the sources can be looked at.
                self.poll_due = refresh.map(|refresh| refresh.since);
                Err(obstacle)
            }
        };
        outcome.unwrap_or_else(|obstacle| {
            let findings = Findings { conditions: obstacle.conditions(), ..Findings::default() };
            Gathered {
                scene: Err(obstacle),
                findings,
                pinned_items: None,
                verdicts: Vec::new(),
                clearance: Clearance::Clear,
                snapshot: Snapshot::default(),
            }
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
        match refresh {
            Some(Refresh { is_requested: true, .. }) => self.head.memos.clear(),
            Some(_) => self.head.memos.clear_at_poll(&scene.settings),
            None => {}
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

        self.head.note_breakage(&scene).await;
        let desired: Vec<_> = self.tracks().filter_map(|track| track.desired()).collect();
        let orphans = scene.project.spec.orphaned_resources.as_ref();
        let named =
            desired.iter().flat_map(|desired| &desired.objects).filter(|declared| !declared.key.name.is_empty());
        let namespace = findings::follows_namespace(&scene).then(|| namespace::key(&scene.application.spec));
        let interest = Interest {
            declared: named.map(|declared| declared.key.clone()).chain(namespace).collect(),
            kinds: used_kinds(&scene.application, &desired),
            namespace: orphans
                .map(|_| scene.application.spec.destination.namespace.as_str())
                .filter(|namespace| !namespace.is_empty()),
        };
        let Some(subscription) = &self.subscription else {
            return Err(Obstacle::Cluster(ClusterError::Stuck("the cluster is not watched")));
        };
        let mut snapshot = subscription.snapshot(interest).await.map_err(Obstacle::Cluster)?;
        let mut items = self.head.items(&scene, &snapshot).await.map_err(Obstacle::Cluster)?;
        let mut pinned_items = match &mut self.pinned {
            Some(track) => Some(track.items(&scene, &snapshot).await.map_err(Obstacle::Cluster)?),
            None => None,
        };
        let clearance = self.clear_deletions(&scene, pinned_items.as_mut().unwrap_or(&mut items), state);
        let bid = Bid::new(&scene, pinned_items.as_ref().unwrap_or(&items), state).await.map_err(Obstacle::Cluster)?;
        let verdicts = match bid {
            None => self.verdicts(&scene, state, None),
            Some(bid) => {
                let (verdicts, is_waiting) =
                    bid.place(&scene, |requests| self.verdicts(&scene, state, Some(requests))).await;
                self.is_held_by_siblings |= is_waiting;
                verdicts
            }
        };
        self.releases = stray_releases(pinned_items.as_ref().unwrap_or(&items));
        snapshot.unmanaged.retain(|key| scene.bounds().reports_orphan(key));
        self.slot.counts.lock().orphans = orphans.map(|_| snapshot.unmanaged.len());
        let mut findings = Findings {
            namespace_differs: findings::namespace_differs(&scene, &items).await.map_err(Obstacle::Cluster)?,
            items: Some(items),
            rendered: self.head.rendered_at(),
            is_as_last_synced: false,
            is_current: self.head.desired().is_some() && self.head.error().is_none(),
            conditions: self.head.conditions(),
            images: std::mem::take(&mut snapshot.images),
            orphans: std::mem::take(&mut snapshot.unmanaged),
            warns_of_orphans: orphans.is_some_and(|orphans| orphans.warn == Some(true)),
        };
        if let Some(earlier) = findings::revisions_to_compare(&scene, &findings).filter(|_| state.is_none()) {
            findings.is_as_last_synced = self.head.is_same_as(&scene, earlier).await;
        }
        Ok(Gathered { scene: Ok(scene), findings, pinned_items, verdicts, clearance, snapshot })
    }

    /// An operation may bring its own sources and manifests, and those are what the rules must see.
    fn verdicts(&mut self, scene: &Scene, state: Option<&OperationState>, requests: Option<&Requests>) -> Vec<Verdict> {
        if scene.policies.is_empty() {
            return Vec::new();
        }
        let application = &*scene.application;
        let mut verdicts = guard::application_verdicts(scene, application);
        if let Some(sources) = state
            .map(|state| self.chosen_sources(application, state))
            .filter(|sources| sources != application.spec.all_sources())
        {
            let mut overridden = application.clone();
            let is_multi = sources.len() > 1 || !application.spec.sources.is_empty();
            let (source, sources) = one_or_many(sources, is_multi);
            (overridden.spec.source, overridden.spec.sources) = ((!is_multi).then_some(source), sources);
            verdicts.extend(guard::application_verdicts(scene, &overridden));
        }
        let track = self.pinned.as_mut().unwrap_or(&mut self.head);
        let desired = track.desired();
        verdicts.extend_from_slice(track.verdicts.check_with(scene, desired, requests));
        verdicts
    }

    /// The operation's sources, each at the revision that a person chose in place of the newest, if any.
    fn chosen_sources(&self, application: &Application, state: &OperationState) -> Vec<ApplicationSource> {
        let mut sources = lifecycle::target(application, state).sources.to_vec();
        let is_chosen = !state.operation.initiated_by.automated
            && self.pinned.is_some()
            && !has_begun(state)
            && self.began_at_newest != Some(state.started_at);
        let revisions = state.operation.sync.iter().filter(|_| is_chosen).flat_map(|sync| sync.all_revisions());
        for (source, revision) in sources.iter_mut().zip(revisions).filter(|(_, revision)| !revision.is_empty()) {
            source.target_revision.clone_from(revision);
        }
        sources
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
