//! The conditions of an Application. Those that end in `Error` stop it; those that end in `Warning` do not.

use windlass_api::{Condition, Time};

pub const COMPARISON_ERROR: &str = "ComparisonError";
pub const DEPENDENCY_ERROR: &str = "DependencyError";
pub const DELETION_ERROR: &str = "DeletionError";
pub const INVALID_SPEC_ERROR: &str = "InvalidSpecError";
pub const POLICY_ERROR: &str = "PolicyError";
pub const SYNC_ERROR: &str = "SyncError";
pub const APPROVAL_PENDING_WARNING: &str = "ApprovalPendingWarning";
pub const DEPENDENCY_WARNING: &str = "DependencyWarning";
pub const DELETION_PENDING_WARNING: &str = "DeletionPendingWarning";
pub const EXCLUDED_RESOURCE_WARNING: &str = "ExcludedResourceWarning";
pub const ORPHANED_RESOURCE_WARNING: &str = "OrphanedResourceWarning";
pub const POLICY_WARNING: &str = "PolicyWarning";
pub const REPEATED_RESOURCE_WARNING: &str = "RepeatedResourceWarning";
pub const SHARED_RESOURCE_WARNING: &str = "SharedResourceWarning";
pub const UNSTABLE_RENDER_WARNING: &str = "UnstableRenderWarning";
pub const UNSUPPORTED_SETTING_WARNING: &str = "UnsupportedSettingWarning";

/// Keeps the status small when every object of a large Application has the same fault.
const MAX_OF_ONE_TYPE: usize = 10;

pub fn new(kind: &str, message: impl ToString) -> Condition {
    Condition { kind: kind.to_owned(), message: message.to_string(), last_transition_time: None }
}

/// The conditions to store: errors first, each with the time at which it first appeared.
pub fn settle(mut found: Vec<Condition>, stored: &[Condition], now: Time) -> Vec<Condition> {
    found.sort_by_cached_key(|condition| (!condition.kind.ends_with("Error"), condition.kind.clone()));
    found.dedup_by(|a, b| (&a.kind, &a.message) == (&b.kind, &b.message));
    let mut settled = Vec::new();
    for same_type in found.chunk_by(|a, b| a.kind == b.kind) {
        let (shown, rest) = same_type.split_at(same_type.len().min(MAX_OF_ONE_TYPE));
        settled.extend_from_slice(shown);
        settled.extend(rest.first().map(|next| new(&next.kind, format!("and {} more of this type", rest.len()))));
    }
    for condition in &mut settled {
        let earlier =
            stored.iter().find(|earlier| (&earlier.kind, &earlier.message) == (&condition.kind, &condition.message));
        condition.last_transition_time = earlier.and_then(|earlier| earlier.last_transition_time).or(Some(now));
    }
    settled
}
