//! A plan as people and programs read it. It holds no Secret's value.

use serde::{Deserialize, Serialize};
use windlass_core::object::ObjectKey;
use windlass_policy::{PolicyAction, Verdict};
use windlass_reconcile::plan::PlannedChange;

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
    /// What a sync would change without the revision too. It is in none of the other lists.
    pub drift: Vec<Drift>,
}

/// How many changes one Application has anyway.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Drift {
    #[serde(flatten)]
    pub owner: Owner,
    pub changes: usize,
}

/// An Application or an ApplicationSet.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
    pub server: String,
    #[serde(flatten)]
    pub change: PlannedChange,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub likely_renamed_to: Option<ObjectKey>,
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
    pub(crate) fn new(owner: &Owner, server: &str, change: PlannedChange) -> Self {
        Self { owner: owner.clone(), server: windlass_core::redact::url(server), change, likely_renamed_to: None }
    }
}
