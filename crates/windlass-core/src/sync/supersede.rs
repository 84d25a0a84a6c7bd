//! When a newer commit ends an operation that is waiting.

use std::collections::{BTreeSet, HashSet};

use windlass_api::{OperationPhase, OperationState, SyncCode};

use super::guard::{DeletionGuard, Route};
use super::plan::{OperationResult, Wait};
use super::{lifecycle, tasks};
use crate::approval::{Hold, Scope};
use crate::item::Item;
use crate::record::EndReason;

/// The two renders that an Application has while its operation is behind its sources.
pub struct Versions<'a> {
    /// What the operation syncs to.
    pub pinned: &'a [Item],
    /// What the sources hold now, and their revisions.
    pub newest: &'a [Item],
    pub revisions: &'a [String],
    /// Whether the Application syncs by itself.
    pub is_automated: bool,
    pub application_options: &'a [String],
    pub hold: Option<&'a Hold>,
    /// What the operation waited for at its last step.
    pub wait: Option<Wait>,
    /// Whether the operation's revision is known to have been the newest when it began.
    pub began_at_newest: bool,
}

/// How the operation ends, if it should not go on.
pub fn result(state: &OperationState, versions: &Versions<'_>) -> Option<OperationResult> {
    let is_waiting = state.finished_at.is_some()
        || versions.hold.is_some()
        || versions.wait.is_some_and(|wait| wait != Wait::SyncWindow);
    if state.phase != OperationPhase::Running
        || !is_waiting
        || lifecycle::runs_hook(state)
        || digests(versions.pinned) == digests(versions.newest)
    {
        return None;
    }
    let revisions = versions.revisions.join(", ");
    if state.operation.initiated_by.automated && versions.is_automated {
        Some(OperationResult {
            reason: Some(EndReason::Superseded),
            ..OperationResult::failed(format!("superseded by {revisions}"))
        })
    } else if (versions.began_at_newest || !is_rollback(state)) && holds_unwanted(state, versions) {
        Some(OperationResult::failed(format!(
            "withdrawn, because {revisions} no longer needs the changes that were waiting for approval"
        )))
    } else {
        None
    }
}

fn digests(items: &[Item]) -> BTreeSet<u64> {
    items.iter().filter_map(|item| Some(item.declared.as_ref()?.digest)).collect()
}

/// Whether someone chose what to sync to, so that the newest commit is not what they wanted anyway.
fn is_rollback(state: &OperationState) -> bool {
    let Some((sync, result)) = state.operation.sync.as_ref().zip(state.sync_result.as_ref()) else { return false };
    let is_chosen = |(revision, source): (&String, &windlass_api::ApplicationSource)| {
        !revision.is_empty() && *revision != source.target_revision
    };
    !sync.manifests.is_empty() || sync.all_revisions().iter().zip(result.all_sources()).any(is_chosen)
}

/// Whether a change that waits for approval is one that the newest commit does not ask for.
fn holds_unwanted(state: &OperationState, versions: &Versions<'_>) -> bool {
    let (Some(hold), Some(sync)) = (versions.hold, &state.operation.sync) else { return false };
    let differs = |item: &&Item| item.is_resource() && item.sync_code() != SyncCode::Synced;
    let digest = |item: &Item| item.declared.as_ref().map(|declared| declared.digest);
    let wanted: HashSet<_> = versions.newest.iter().filter(differs).map(|item| (&item.key, digest(item))).collect();
    let options = [&sync.sync_options, versions.application_options].concat();
    let guard = DeletionGuard::new(versions.pinned, &options);
    let is_held = |item: &Item| match (&item.declared, guard.check(item, Route::Prune)) {
        (None, permit) => {
            sync.prune && permit.is_ok_and(|permit| hold.scope == Scope::Everything || permit.needs_approval())
        }
        (Some(_), _) => hold.scope == Scope::Everything || item.needs_confirmation(&options),
    };
    let unwanted = versions.pinned.iter().filter(differs).filter(|item| !wanted.contains(&(&item.key, digest(item))));
    unwanted.filter(|item| tasks::is_chosen(sync, &item.key)).any(is_held)
}
