//! The plan of a sync or a deletion: its changes, what the policies say of them, and which wait for approval.
//!
//! The controller acts on a [`Review`]. The API, the command line and the UI show the [`Plan`] that is made from it.

mod claims;
mod effects;
mod gate;
mod review;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use windlass_api::SyncCode;
use windlass_api::names::annotation::LAST_APPLIED;
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::object::{ObjectKey, remove_field};
use windlass_policy::Verdict;

pub use self::claims::{Claims, claimed};
pub use self::effects::{Deleted, Effect};
pub use self::gate::Gate;
pub use self::review::{
    Changes, HeldBy, Review, Standing, about_delete_hooks, application_verdicts, denial, may_cause_exit,
    may_meet_safeguard, review,
};

const SERVERS_METADATA: [&str; 5] = ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"];

/// It holds no Secret's value.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Plan {
    /// By which a request names this plan as the one that was shown. The API gives it, as it does the effects.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub id: String,
    pub revisions: Vec<String>,
    /// In the order in which they would be made.
    pub changes: Vec<PlannedChange>,
    pub effects: Vec<Effect>,
    /// Every object that a sync to these revisions could be limited to.
    pub resources: Vec<Resource>,
    /// Those in which it creates objects, and which neither exist nor are created.
    pub missing_namespaces: Vec<String>,
    /// What is not deleted although it might be expected to.
    pub kept: Vec<Kept>,
    pub verdicts: Vec<Verdict>,
    pub notes: Vec<String>,
    /// Why it would fail.
    pub errors: Vec<String>,
    /// Of the changes that need approval. Where it equals the controller's, these are exactly the changes that it holds.
    #[serde(skip)]
    pub digest: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlannedChange {
    pub verb: ChangeVerb,
    #[serde(flatten)]
    pub key: ObjectKey,
    pub uid: String,
    pub reason: String,
    pub hook: bool,
    #[serde(default)]
    pub wave: i64,
    /// Whether it waits for an approval. A Confirm rule also holds the changes that it does not name.
    pub needs_approval: bool,
    /// The rule or the option that asks for that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_by: Option<String>,
    /// The two sides of its diff, masked. One that does not exist is `null`.
    pub before: Value,
    pub after: Value,
    /// The change with its objects as they are. It does not leave the process.
    #[serde(skip)]
    pub unmasked: Option<Change>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    #[serde(flatten)]
    pub key: ObjectKey,
    pub status: SyncCode,
    pub requires_pruning: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Kept {
    #[serde(flatten)]
    pub key: ObjectKey,
    pub reason: String,
}

impl PlannedChange {
    /// One that nothing holds. `sides` are masked already.
    pub fn new(change: Change, sides: [Value; 2]) -> Self {
        let [before, after] = sides.map(without_bookkeeping);
        Self {
            verb: change.verb,
            key: change.key.clone(),
            uid: change.uid.clone(),
            reason: change.reason.clone(),
            hook: change.is_hook,
            wave: 0,
            needs_approval: false,
            held_by: None,
            before,
            after,
            unmasked: Some(change),
        }
    }
}

/// `delete ConfigMap shop/a (UID 1f3…) [Prune=confirm]`
impl fmt::Display for PlannedChange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.verb, self.key)?;
        if !self.uid.is_empty() {
            write!(out, " (UID {})", self.uid)?;
        }
        self.held_by.iter().try_for_each(|cause| write!(out, " [{cause}]"))
    }
}

/// Leaves out what the API server writes, which is noise in a diff.
fn without_bookkeeping(mut object: Value) -> Value {
    for field in SERVERS_METADATA {
        remove_field(&mut object, &["metadata", field]);
    }
    remove_field(&mut object, &["status"]);
    remove_field(&mut object, &["metadata", "annotations", LAST_APPLIED]);
    if object["metadata"]["annotations"].as_object().is_some_and(|annotations| annotations.is_empty()) {
        remove_field(&mut object, &["metadata", "annotations"]);
    }
    object
}
