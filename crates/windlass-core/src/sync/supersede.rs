//! When a newer commit ends an operation that is waiting.

use std::collections::BTreeSet;

use windlass_api::{OperationPhase, OperationState, SyncCode};

use super::plan::Ending;
use crate::item::Item;

/// How the message of an operation that waits begins.
pub(super) const WAITING: &str = "waiting for";
const SUPERSEDED: &str = "superseded by";

/// The two renders that an Application has while its operation is behind its sources.
pub struct Versions<'a> {
    /// What the operation syncs to.
    pub pinned: &'a [Item],
    /// What the sources hold now, and their revisions.
    pub newest: &'a [Item],
    pub revisions: &'a [String],
    /// Whether the Application syncs by itself.
    pub is_automated: bool,
    /// The message that lists the changes which wait for an approval, if any do.
    pub held: Option<&'a str>,
    /// Whether the operation's revision is known to have been the newest when it began.
    pub began_at_newest: bool,
}

/// How the operation ends, if it should not go on.
pub fn ending(state: &OperationState, versions: &Versions<'_>) -> Option<Ending> {
    let results = state.sync_result.iter().flat_map(|result| &result.resources);
    let runs_hook = results
        .filter(|result| result.hook_type.is_some())
        .any(|hook| hook.hook_phase == Some(OperationPhase::Running));
    let is_waiting = state.finished_at.is_some() || state.message.starts_with(WAITING);
    if state.phase != OperationPhase::Running
        || !is_waiting
        || runs_hook
        || digests(versions.pinned) == digests(versions.newest)
    {
        return None;
    }
    let revisions = versions.revisions.join(", ");
    let message = if state.operation.initiated_by.automated && versions.is_automated {
        format!("{SUPERSEDED} {revisions}")
    } else if (versions.began_at_newest || !is_rollback(state)) && holds_unwanted(versions) {
        format!("withdrawn, because {revisions} no longer needs the changes that were waiting for approval")
    } else {
        return None;
    };
    Some(Ending { phase: OperationPhase::Failed, message })
}

/// Whether this operation made way for another, which must then run in full even if nothing differs.
pub fn was_superseded(state: &OperationState) -> bool {
    state.phase == OperationPhase::Failed && state.message.starts_with(SUPERSEDED)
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
fn holds_unwanted(versions: &Versions<'_>) -> bool {
    let changes = |items: &'_ [Item]| -> BTreeSet<_> {
        let differing = items.iter().filter(|item| item.is_resource() && item.sync_code() != SyncCode::Synced);
        differing.map(|item| (item.key.clone(), item.declared.as_ref().map(|declared| declared.digest))).collect()
    };
    let Some(held) = versions.held else { return false };
    let is_listed = |key: String| [' ', ';', '.'].iter().any(|end| held.contains(&format!(" {key}{end}")));
    changes(versions.pinned).difference(&changes(versions.newest)).any(|(key, _)| is_listed(key.to_string()))
}
