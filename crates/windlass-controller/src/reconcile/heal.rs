//! Self-heal while something newer waits: for an approval, for other Applications, or for a dependency.

use std::collections::HashSet;

use jiff::Timestamp;
use windlass_api::{OperationState, RevisionHistory};
use windlass_cluster::Snapshot;
use windlass_core::autosync::{self, Decision};
use windlass_core::heal;
use windlass_core::item::Item;
use windlass_core::object::ObjectKey;
use windlass_core::record::EndReason;
use windlass_core::sync::lifecycle::Target;
use windlass_source::Freshness;

use super::Reconciler;
use super::scene::Scene;
use super::track::Track;

impl Reconciler {
    /// The render of an entry of the history. It is kept until the Application has nothing newer waiting.
    async fn render_deployed(&mut self, scene: &Scene, entry: &RevisionHistory) -> Option<&mut Track> {
        let target = Target { sources: entry.all_sources(), revisions: entry.all_revisions() };
        let is_refused = target.sources.iter().any(|source| scene.bounds().check_repository(&source.repo_url).is_err());
        if is_refused || target.revisions.is_empty() {
            return None;
        }
        if !self.deployed.as_ref().is_some_and(|track| track.serves(&target)) {
            self.deployed = Some(Box::new(Track::of_operation(scene, &target, &[], Freshness::Cached).await));
        }
        let track = self.deployed.as_deref_mut()?;
        track.declare(scene);
        Some(track)
    }

    /// The objects that self-heal may put back although this operation waits.
    pub(super) async fn drift(&mut self, scene: &Scene, items: &[Item], state: &OperationState) -> HashSet<ObjectKey> {
        let application = &*scene.application;
        let is_dry_run = state.operation.sync.as_ref().is_some_and(|sync| sync.dry_run);
        if is_dry_run || !autosync::heals(application) || !items.iter().any(heal::differs) {
            return HashSet::new();
        }

        let deployed = match application.status.history.last() {
            Some(entry) => self.render_deployed(scene, entry).await.and_then(|track| track.desired()),
            None => None,
        };
        let declared = deployed.iter().flat_map(|desired| &desired.objects);
        heal::drift(items, state, &declared.map(|declared| (declared.key.clone(), declared.digest)).collect())
    }

    /// Self-heal at the deployed revision, for an Application whose newer one waits for a dependency.
    pub(super) async fn heal_deployed(
        &mut self,
        scene: &Scene,
        snapshot: &Snapshot,
        ended: Option<EndReason>,
    ) -> Decision {
        let application = &*scene.application;
        let Some(entry) = autosync::deployed(application, ended) else { return Decision::Nothing };
        let Some(track) = self.render_deployed(scene, entry).await else { return Decision::Nothing };
        let Ok(items) = track.items(scene, snapshot).await else { return Decision::Nothing };
        autosync::heal_deployed(
            application,
            entry,
            &items,
            &scene.settings.self_heal(),
            scene.bounds(),
            Timestamp::now(),
        )
    }
}
