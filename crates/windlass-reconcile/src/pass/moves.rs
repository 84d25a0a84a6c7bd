//! This Application's side of moves: it says what it declares, and asks before it deletes.

use std::collections::HashSet;

use windlass_api::{OperationState, SyncCode};
use windlass_core::item::Item;
use windlass_core::moves::Clearance;
use windlass_core::object::{ApplicationKey, ObjectKey};
use windlass_core::sync::{DeletionGuard, deletion, lifecycle};

use super::{Checked, Pass};
use crate::ownership::{Claim, Deletion};
use crate::{ReconcileError, Request};

impl Pass<'_> {
    /// `checked` is absent for an Application that is not reconciled. `is_syncing` includes a sync that is about to start.
    pub(super) fn claim(&mut self, checked: Option<Result<&Checked<'_>, &ReconcileError>>, is_syncing: bool) {
        let (sources, now) = (&self.snapshot.sources, self.now.instant);
        let found = checked.and_then(Result::ok);
        let head = found.map(|found| &found.compared.head).filter(|head| head.comparison.rendered.is_some());
        let pinned = found.filter(|found| found.is_pinned).map(|found| found.version);
        let declared =
            || head.into_iter().chain(pinned).flat_map(|version| version.items()).filter(|item| item.is_applied());
        let mut keys: Vec<ObjectKey> = declared().map(|item| item.key.clone()).collect();
        let is_refused = matches!(checked, Some(Err(ReconcileError::Refused(_) | ReconcileError::Spec(_))));
        if head.is_none() && !is_refused {
            // Without items, the last render and the stored status are all that is known.
            let stored = self.application.status.resources.iter().filter(|resource| !resource.requires_pruning);
            keys.extend(stored.map(ObjectKey::from));
            keys.extend(
                sources.desired.iter().flat_map(|desired| &desired.objects).map(|declared| declared.key.clone()),
            );
        }

        let will_sync = is_syncing || self.is_held_back();
        let is_cut_off = matches!(checked, Some(Err(ReconcileError::Cluster { .. })))
            && sources.fetched_since.is_none_or(|fetched| sources.poll_due > Some(fetched));
        let unread_since = &mut self.decision.memory.unread_since;
        *unread_since = (is_cut_off || (found.is_some() && sources.is_unread)).then(|| unread_since.unwrap_or(now));
        let has_new_child = |item: &Item| item.key.makes_applications() && item.sync_code() == SyncCode::OutOfSync;

        self.decision.claim = Some(Claim {
            application: self.snapshot.application.clone(),
            as_of: sources.fetched_since.filter(|_| found.is_some()).unwrap_or(now),
            keys,
            commits: sources.commits(),
            is_current: head.is_some_and(|head| head.comparison.is_current),
            unread_since: *unread_since,
            broke_at: sources.broke_at.clone(),
            broke_when: sources.broke_when,
            is_syncing,
            is_spawning: will_sync && declared().any(has_new_child),
        });
    }

    /// Whether the objects that no other Application declares may be deleted yet.
    pub(super) fn clearance(
        &mut self,
        checked: &Checked<'_>,
        operation: Option<&OperationState>,
    ) -> Result<Clearance, Request> {
        let ruling = match &self.snapshot.answers.ruling {
            Some(ruling) => Some(ruling),
            None => {
                self.deletion(checked, operation).map_or(Ok(None), |deletion| Err(Request::Ruling(deletion.into())))?
            }
        };
        let waiting_since = &mut self.decision.memory.catching_up_since;
        let Some(ruling) = ruling.filter(|ruling| ruling.clearance != Clearance::Clear) else {
            *waiting_since = None;
            return Ok(Clearance::Clear);
        };
        self.recheck_after = Some(ruling.recheck_after);
        // The whole sync waits only for as long as an answer usually takes. After that, only the deletions do.
        let waited = self.now.instant.saturating_duration_since(*waiting_since.get_or_insert(self.now.instant));
        let clearance = ruling.clearance.clone();
        Ok(if waited >= ruling.recheck_after { clearance.without_stalling() } else { clearance })
    }

    /// None where it has nothing that it might delete.
    fn deletion(&self, checked: &Checked<'_>, operation: Option<&OperationState>) -> Option<Deletion> {
        let (application, items, sources) = (self.application, checked.version.items(), &self.snapshot.sources);
        let is_cascading = operation.is_none()
            && application.metadata.deletion_timestamp.is_some()
            && deletion::propagation(application).is_some();
        let is_candidate = |item: &&Item| if is_cascading { item.live.is_some() } else { item.extraneous().is_some() };
        let candidates: HashSet<ObjectKey> = items.iter().filter(is_candidate).flat_map(Item::keys).cloned().collect();
        if candidates.is_empty() {
            return None;
        }
        let sync = operation.map(|state| lifecycle::request(application, state));
        let (prunes, options) = match &sync {
            Some(sync) => (sync.prune, sync.sync_options.as_slice()),
            None => (
                application.spec.automated().is_some_and(|policy| policy.prune == Some(true)),
                application.spec.sync_options(),
            ),
        };
        let guard = DeletionGuard::new(items, options);
        let is_deleted = |item: &Item| {
            item.live.as_ref().is_some_and(|live| !live.is_deleting)
                && (is_cascading || (prunes && guard.protection(item).is_none()))
        };
        // An automated sync may be behind its sources, which may have taken the object back. A person may mean that.
        let is_automated = !is_cascading && operation.is_none_or(|state| state.operation.initiated_by.automated);
        let newest = if is_automated && checked.is_pinned { checked.compared.head.items() } else { &[] };
        let taken_back = newest.iter().filter(|item| item.is_applied() && candidates.contains(&item.key));
        let broke_at = if checked.is_pinned { &[] } else { sources.broke_at.as_slice() };
        Some(Deletion {
            application: self.snapshot.application.clone(),
            server: checked.compared.admitted.cluster.server.clone(),
            taken_back: taken_back.map(|item| item.key.clone()).collect(),
            children: items.iter().filter_map(|item| ApplicationKey::of_object(&item.key)).collect(),
            is_intended: items.iter().filter(is_candidate).any(is_deleted),
            is_cascading,
            is_automated,
            commits: [checked.version.revisions(), broke_at].concat(),
            left_at: self.stored.left_at.clone(),
            sources: sources.clone(),
            candidates,
        })
    }
}
