//! The life of a hook, the same in a sync and in the deletion of an Application.

use sha2::{Digest, Sha256};
use windlass_api::{HealthCode, HookType, OperationPhase};

use super::action::{Action, Subject, Verb};
use super::guard::{DeletionGuard, Permit, Route};
use crate::desired::Declared;
use crate::directives::Hook;
use crate::item::{Item, Observed, Ownership};
use crate::object::ObjectKey;
use crate::options::SyncOptions;

/// A Job's name becomes a label value, which may have 63 characters.
const MAX_PREFIX_LENGTH: usize = 53;

/// Names the run of the hooks of one type.
pub(super) fn run(attempt: &str, hook_type: HookType) -> String {
    format!("{attempt}-{hook_type}")
}

/// The key of a hook in one run. `position` tells hooks with the same `generateName` apart.
pub(super) fn key(declared: &Declared, run: &str, position: usize) -> ObjectKey {
    if !declared.key.name.is_empty() {
        return declared.key.clone();
    }
    let prefix = &declared.generate_name;
    let suffix = hex::encode(Sha256::digest(format!("{run}/{position}")).split_at(5).0);
    ObjectKey {
        name: format!("{}{suffix}", prefix.split_at(prefix.floor_char_boundary(MAX_PREFIX_LENGTH)).0),
        ..declared.key.clone()
    }
}

/// How far a hook has come. One without health is done once it exists.
pub(super) fn progress(live: &Observed) -> (OperationPhase, String) {
    let Some(health) = &live.health else { return (OperationPhase::Succeeded, "created".into()) };
    let phase = match health.status {
        HealthCode::Healthy => OperationPhase::Succeeded,
        HealthCode::Degraded | HealthCode::Unknown => OperationPhase::Failed,
        HealthCode::Progressing | HealthCode::Suspended | HealthCode::Missing => OperationPhase::Running,
    };
    (phase, health.message.clone())
}

/// The permit to delete the object of an earlier run, if that must go before this one starts. Any other object of the
/// hook's name is updated in place.
pub(super) fn replacement(guard: &DeletionGuard<'_>, hook: &Hook, item: &Item) -> Option<Permit> {
    let live = item.live.as_deref()?;
    // A sync that was cut short never got to the policy, and its finished Job would pass for the new run.
    let has_run = live.run.is_some() && live.health.is_some() && !item.key.is("", "PersistentVolumeClaim");
    let is_overdue = has_run
        && match progress(live).0 {
            OperationPhase::Succeeded => hook.deletes_on_success,
            OperationPhase::Failed => hook.deletes_on_failure,
            _ => false,
        };
    let is_hook = live.ownership == Ownership::Ours || live.directives.hook().is_some();
    if live.is_deleting || (is_hook && (hook.deletes_before_creation || is_overdue)) {
        guard.check(item, Route::Rerun).ok()
    } else {
        None
    }
}

/// Whether the new run must wait for an object of its name to go.
pub(super) fn is_in_the_way(guard: &DeletionGuard<'_>, hook: &Hook, item: &Item) -> bool {
    item.live.as_ref().is_some_and(|live| live.is_deleting) || replacement(guard, hook, item).is_some()
}

/// Whether [`delete`] will remove this hook when its delete policy says so.
pub(super) fn is_cleaned_up(declared: &Declared) -> bool {
    let (key, directives) = (&declared.key, &declared.directives);
    let is_kept = key.is_crd()
        || key.is_namespace()
        || key.known_alias().is_some()
        || SyncOptions::default().with(&directives.sync_options).needs_confirmation();
    !is_kept && directives.hook().is_some_and(|hook| hook.deletes_on_success || hook.deletes_on_failure)
}

pub(super) fn release(item: &Item, live: &Observed) -> Option<Action> {
    live.has_hook_finalizer.then(|| Action::on_live(item, live, Verb::Release { uid: live.uid.clone() }))
}

/// Deletes a hook that has run. No sync waits for that, so a hook whose deletion needs approval stays.
pub(super) fn delete(guard: &DeletionGuard<'_>, item: &Item, live: &Observed) -> Option<Action> {
    let permit = guard.check(item, Route::Rerun).ok().filter(|permit| !live.is_deleting && !permit.needs_approval())?;
    Some(Action::on_live(item, live, Verb::DeleteHook { permit, is_replaced: false }))
}

/// Deletes the hook of an earlier run. A failure is the result of the new one, which `subject` names.
pub(super) fn make_way(guard: &DeletionGuard<'_>, hook: &Hook, item: &Item, subject: &Subject) -> Option<Action> {
    item.live.as_ref().filter(|live| !live.is_deleting)?;
    let verb = Verb::DeleteHook { permit: replacement(guard, hook, item)?, is_replaced: true };
    Some(Action { subject: subject.clone(), verb })
}

/// Releases the hooks of an Application that runs none, which a sync that was cut short may have left held.
pub fn stray_releases(items: &[Item]) -> Vec<Action> {
    let stray = |item: &Item| {
        release(item, item.live.as_deref().filter(|live| !matches!(live.ownership, Ownership::Other(_)))?)
    };
    items.iter().filter_map(stray).collect()
}
