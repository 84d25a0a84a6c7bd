//! The life of a hook, the same in a sync and in the deletion of an Application.

use sha2::{Digest, Sha256};
use windlass_api::{HealthCode, OperationPhase};

use super::action::{Action, Subject, Verb};
use crate::desired::Declared;
use crate::directives::Hook;
use crate::item::{Item, Observed, Ownership};
use crate::object::ObjectKey;

/// A Job's name becomes a label value, which may have 63 characters.
const MAX_PREFIX_LENGTH: usize = 53;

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

/// Whether an object of an earlier run must go before this one starts. A namesake that is no hook is never deleted.
pub(super) fn is_in_the_way(hook: &Hook, live: &Observed) -> bool {
    // A sync that was cut short never got to the policy, and its finished Job would pass for the new run.
    let is_overdue = live.run.is_some()
        && match progress(live).0 {
            OperationPhase::Succeeded => hook.deletes_on_success,
            OperationPhase::Failed => hook.deletes_on_failure,
            _ => false,
        };
    let is_hook = live.ownership == Ownership::Ours || live.directives.hook().is_some();
    live.is_deleting || (is_hook && (hook.deletes_before_creation || is_overdue))
}

pub(super) fn release(item: &Item, live: &Observed) -> Option<Action> {
    live.has_hook_finalizer.then(|| Action::on_live(item, live, Verb::Release { uid: live.uid.clone() }))
}

pub(super) fn delete(item: &Item, live: &Observed) -> Option<Action> {
    (!live.is_deleting)
        .then(|| Action::on_live(item, live, Verb::DeleteHook { uid: live.uid.clone(), is_replaced: false }))
}

/// Deletes the hook of an earlier run. A failure is the result of the new one, which `subject` names.
pub(super) fn make_way(subject: &Subject, live: &Observed) -> Option<Action> {
    (!live.is_deleting).then(|| Action {
        subject: subject.clone(),
        verb: Verb::DeleteHook { uid: live.uid.clone(), is_replaced: true },
    })
}

/// Releases the hooks of an Application that runs none, which a sync that was cut short may have left held.
pub fn stray_releases(items: &[Item]) -> Vec<Action> {
    let stray = |item: &Item| {
        release(item, item.live.as_deref().filter(|live| !matches!(live.ownership, Ownership::Other(_)))?)
    };
    items.iter().filter_map(stray).collect()
}
