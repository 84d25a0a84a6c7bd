//! This Application's side of moves: it says what it declares, and asks before it deletes.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Instant;

use windlass_api::{Application, OperationState, SyncCode};
use windlass_core::directives::Role;
use windlass_core::item::Item;
use windlass_core::moves::{Blocker, Clearance};
use windlass_core::object::ObjectKey;
use windlass_core::sync::{DeletionGuard, deletion, lifecycle};

use super::Reconciler;
use super::gather::Gathered;
use super::scene::{Obstacle, Scene};
use crate::siblings::{Answers, Claim, Deleter, Lookahead, Round, is_generated};

impl Reconciler {
    /// `gathered` is absent for an Application that is not reconciled. `is_syncing` includes a sync that is about to start.
    pub(super) fn publish_claim(&self, application: &Arc<Application>, gathered: Option<&Gathered>, is_syncing: bool) {
        let items = gathered
            .filter(|gathered| gathered.findings.rendered.is_some())
            .and_then(|gathered| gathered.findings.items.as_ref());
        let declared = || {
            let all = items.into_iter().chain(gathered.and_then(|gathered| gathered.pinned_items.as_ref())).flatten();
            all.filter(|item| {
                item.refusal.is_none()
                    && item.declared.as_ref().is_some_and(|declared| declared.directives.role != Role::Skipped)
            })
        };
        let mut keys: Vec<ObjectKey> = declared().map(|item| item.key.clone()).collect();
        let is_refused =
            gathered.is_some_and(|gathered| matches!(gathered.scene, Err(Obstacle::Refused(_) | Obstacle::Spec(_))));
        if items.is_none() && !is_refused {
            // Without items, the last render and the stored status are all that is known.
            let stored = application.status.resources.iter().filter(|resource| !resource.requires_pruning);
            keys.extend(stored.map(ObjectKey::from));
            keys.extend(
                self.head.desired().iter().flat_map(|desired| &desired.objects).map(|declared| declared.key.clone()),
            );
        }
        let has_looked = gathered.is_some_and(|gathered| gathered.scene.is_ok());
        let is_cut_off = gathered.is_some_and(|gathered| matches!(gathered.scene, Err(Obstacle::Cluster(_))))
            && self.head.fetched_since().is_none_or(|fetched| self.poll_due > Some(fetched));
        let unread_before = self.slot.claim.lock().as_ref().and_then(|old| old.unread_since);
        let is_unread = is_cut_off || (has_looked && self.head.is_unread());
        let claim = Claim {
            application: application.clone(),
            as_of: self.head.fetched_since().filter(|_| has_looked).unwrap_or_else(Instant::now),
            keys,
            commits: self.head.commits(),
            unread_since: is_unread.then(|| unread_before.unwrap_or_else(Instant::now)),
            broke_at: self.head.broke_at().to_vec(),
            broke_when: self.head.broke_when(),
            is_syncing,
            is_spawning: is_syncing
                && declared().any(|item| item.key.makes_applications() && item.sync_code() == SyncCode::OutOfSync),
        };
        // Applications that wait for each other would otherwise wake each other without end.
        let is_same = self.slot.claim.lock().as_ref().is_some_and(|old| {
            old.application.spec == application.spec
                && old.unread_since == claim.unread_since
                && (old.as_of, old.is_spawning, &old.broke_at) == (claim.as_of, claim.is_spawning, &claim.broke_at)
        });
        self.context.applications.roster.update(&self.slot, || *self.slot.claim.lock() = Some(claim));
        if !is_same {
            self.context.applications.wake_waiters(&self.slot.key);
        }
    }

    /// Marks the items that others declare, and says whether those that remain may be deleted yet.
    pub(super) fn clear_deletions(
        &mut self,
        scene: &Scene,
        items: &mut [Item],
        state: Option<&OperationState>,
    ) -> Clearance {
        let application = &*scene.application;
        let is_cascading = state.is_none()
            && application.metadata.deletion_timestamp.is_some()
            && deletion::propagation(application).is_some();
        let is_candidate = |item: &&Item| if is_cascading { item.live.is_some() } else { item.extraneous().is_some() };
        let candidates: HashSet<&ObjectKey> = items.iter().filter(is_candidate).flat_map(Item::keys).collect();
        if candidates.is_empty() {
            self.catching_up_since = None;
            return Clearance::Clear;
        }
        let sync = state.map(|state| lifecycle::request(application, state));
        let (prunes, options) = match &sync {
            Some(sync) => (sync.prune, sync.sync_options.as_slice()),
            None => (
                application.spec.automated().is_some_and(|policy| policy.prune == Some(true)),
                application.spec.sync_options(),
            ),
        };
        let guard = DeletionGuard::new(items, options);
        let is_present = |item: &&Item| item.live.as_ref().is_some_and(|live| !live.is_deleting);
        let deletes = items
            .iter()
            .filter(is_candidate)
            .filter(is_present)
            .any(|item| is_cascading || (prunes && guard.protection(item).is_none()));

        let slot = self.slot.clone();
        let deleter = Deleter {
            slot: &slot,
            application,
            server: &scene.spec.server,
            settings: &scene.settings,
            items,
            candidates: &candidates,
        };
        let Answers { mut clearance, lookaheads } =
            if deletes { self.catch_up_with(&deleter, is_cascading) } else { Answers::default() };
        // The claims are read after the clearance, so that they are at least as new, and their commits after that.
        let mut claims = deleter.claims(&self.context, &lookaheads);
        // An automated sync may be behind its sources, which may have taken the object back. A person may mean that.
        let is_automated = !is_cascading && state.is_none_or(|state| state.operation.initiated_by.automated);
        if let Some(newest) = self.head.desired().filter(|_| is_automated && self.pinned.is_some()) {
            let again = newest.objects.iter().filter(|declared| declared.directives.role != Role::Skipped);
            let again = again.filter(|declared| candidates.contains(&declared.key));
            claims.extend(again.map(|declared| (declared.key.clone(), slot.key.name.clone())));
        }
        if deletes && clearance == Clearance::Clear {
            clearance = self.check_agreement(&deleter, &lookaheads, is_automated);
        }
        // The whole sync waits only for as long as an answer usually takes. After that, only the deletions do.
        if clearance == Clearance::Clear {
            self.catching_up_since = None;
        } else if self.catching_up_since.get_or_insert_with(Instant::now).elapsed() >= self.siblings_recheck() {
            clearance = clearance.without_stalling();
        }
        self.is_held_by_siblings |= clearance != Clearance::Clear;
        items.iter_mut().for_each(|item| item.note_claims(|key| claims.get(key).cloned()));
        clearance
    }

    /// Has everyone who may declare the objects look at the commits that call for their deletion.
    fn catch_up_with(&mut self, deleter: &Deleter<'_>, is_cascading: bool) -> Answers {
        let (application, track) = (deleter.application, self.pinned.as_ref().unwrap_or(&self.head));
        let revisions = track.rendered_at().map(|rendered| rendered.revisions).unwrap_or_default();
        let mut commits = [revisions.as_slice(), track.broke_at()].concat();
        // A deletion may follow a commit that nobody has fetched yet, so it has a round of its own.
        let occasion =
            [commits.clone(), Vec::from_iter(is_cascading.then(|| application.metadata.uid.clone()))].concat();

        // Where a person deleted the Application, a sibling that a commit broke has nothing to do with it.
        let follows_commit = !is_cascading || is_generated(application, deleter.settings);
        commits.retain(|_| follows_commit);
        let round = match self.round.take().filter(|(known, _)| *known == occasion) {
            Some((_, round)) => round,
            None => {
                let (since, known) =
                    self.context.siblings.round(&occasion, &deleter.commits_of_others(&self.context, &[]));
                let suspect_since = if is_cascading { Some(Instant::now()) } else { self.head.fetched_since() };
                Round { since, known, is_repeat: false, suspect_since: suspect_since.filter(|_| follows_commit) }
            }
        };
        let mut answers = deleter.ask(&self.context, &commits, &round);
        if is_cascading && self.head.fetched_since().is_some_and(|since| since < round.since) {
            self.slot.ask_to_fetch(round.since);
            answers.clearance = Clearance::CatchingUp(Blocker::NewerCommit);
        }
        // In a busy repository rounds may follow each other, and must not hold up the changes that delete nothing.
        if round.is_repeat {
            answers.clearance = answers.clearance.without_stalling();
        }
        self.round = Some((occasion, round));
        answers
    }

    /// An object that moves again is declared by nobody if its last owner has read the newer commit and its next one
    /// has not. So a commit that anyone reads during a round begins another.
    fn check_agreement(
        &mut self,
        deleter: &Deleter<'_>,
        lookaheads: &[Arc<Lookahead>],
        may_take_back: bool,
    ) -> Clearance {
        let (theirs, own) = (deleter.commits_of_others(&self.context, lookaheads), self.head.commits());
        let Some((_, round)) = self.round.as_mut().filter(|_| !theirs.is_empty()) else { return Clearance::Clear };
        let read: BTreeSet<String> = theirs.iter().chain(&own).cloned().collect();
        if !read.is_subset(&round.known) {
            let (since, known) = self.context.siblings.round(&Vec::from_iter(read.iter().cloned()), &read);
            (round.since, round.known, round.is_repeat) = (round.since.max(since), known, true);
            self.slot.wake.notify_one();
            return overtaken();
        }
        if !may_take_back || theirs.iter().all(|commit| own.contains(commit)) {
            return Clearance::Clear;
        }
        if self.head.fetched_since() < Some(round.since) {
            self.slot.ask_to_fetch(round.since);
            return overtaken();
        }
        if self.head.is_unread() { overtaken() } else { Clearance::Clear }
    }
}

fn overtaken() -> Clearance {
    Clearance::Waiting(Blocker::NewerCommit)
}
