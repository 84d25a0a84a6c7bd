//! A plan as people and programs read it. It holds no Secret's value.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use windlass_api::names::annotation::LAST_APPLIED;
use windlass_core::change::Change;
use windlass_core::object::{ObjectKey, remove_field};
use windlass_policy::{PolicyAction, Verdict};

const SERVERS_METADATA: [&str; 5] = ["creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"];

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    /// Everything that was looked at, with or without changes.
    pub applications: Vec<Owner>,
    /// Those of one Application are in the order in which they would be made.
    pub changes: Vec<ChangeEntry>,
    pub verdicts: Vec<VerdictEntry>,
    pub notes: Vec<Finding>,
    pub errors: Vec<Finding>,
}

/// An Application or an ApplicationSet.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    /// `NAMESPACE/NAME` outside the control plane's namespace.
    pub application: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_application_set: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangeEntry {
    #[serde(flatten)]
    pub owner: Owner,
    pub verb: String,
    #[serde(flatten)]
    pub key: ObjectKey,
    pub server: String,
    pub uid: String,
    pub reason: String,
    pub hook: bool,
    /// Whether `Prune=confirm` or `Delete=confirm` would hold it.
    pub needs_approval: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub likely_renamed_to: Option<ObjectKey>,
    /// The two sides of the diff. One that does not exist is `null`.
    pub before: Value,
    pub after: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct VerdictEntry {
    #[serde(flatten)]
    pub owner: Owner,
    #[serde(flatten)]
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    #[serde(flatten)]
    pub owner: Owner,
    pub message: String,
}

impl Report {
    /// Whether something could not be planned, or would be denied.
    pub fn is_blocked(&self) -> bool {
        !self.errors.is_empty() || self.verdicts.iter().any(|entry| entry.verdict.action == PolicyAction::Deny)
    }

    pub(crate) fn of(owner: &Owner) -> Self {
        Self { applications: vec![owner.clone()], ..Self::default() }
    }

    pub(crate) fn note(&mut self, owner: &Owner, message: impl ToString) {
        self.notes.push(Finding { owner: owner.clone(), message: message.to_string() });
    }

    pub(crate) fn fail(&mut self, owner: &Owner, message: impl ToString) {
        self.errors.push(Finding { owner: owner.clone(), message: message.to_string() });
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.applications.extend(other.applications);
        self.changes.extend(other.changes);
        self.verdicts.extend(other.verdicts);
        self.notes.extend(other.notes);
        self.errors.extend(other.errors);
    }
}

impl ChangeEntry {
    /// `sides` are masked already.
    pub(crate) fn new(owner: &Owner, server: &str, change: &Change, sides: [Value; 2]) -> Self {
        let [before, after] = sides.map(without_bookkeeping);
        Self {
            owner: owner.clone(),
            verb: change.verb.to_string(),
            key: change.key.clone(),
            server: windlass_core::redact::url(server),
            uid: change.uid.clone(),
            reason: change.reason.clone(),
            hook: change.is_hook,
            needs_approval: false,
            likely_renamed_to: None,
            before,
            after,
        }
    }
}

/// Leaves out what the API server writes, which is noise in a diff.
pub fn without_bookkeeping(mut object: Value) -> Value {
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
