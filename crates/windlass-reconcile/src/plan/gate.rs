//! The last check before a write, by the policies in force at that moment.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use windlass_api::{Application, Time};
use windlass_core::approval::{ApprovalKey, Approvals};
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::cluster::ClusterSpec;
use windlass_core::object::ObjectKey;
use windlass_core::sync::Outcome;
use windlass_policy::{Policies, PolicyAction, Verdict};

use super::{Changes, denial};

/// The plan as it was reviewed.
#[derive(Default)]
pub struct Gate {
    policies: Weak<Policies>,
    changes: Changes,
    positions: HashMap<ObjectKey, usize>,
    began: Time,
}

impl Gate {
    pub(crate) fn new(policies: &Arc<Policies>, changes: Changes, began: Time) -> Self {
        let positions = changes.all().iter().enumerate().rev().map(|(position, change)| (change.key.clone(), position));
        Self { policies: Arc::downgrade(policies), positions: positions.collect(), changes, began }
    }

    /// One at which every change meets the rules again, whether or not it was reviewed.
    pub(crate) fn distrusting(&self) -> Self {
        Self { changes: self.changes.clone(), began: self.began, ..Self::default() }
    }

    /// What stops this change, if anything. `application` holds the stored approvals.
    pub fn check(
        &self,
        (application, cluster): (&Application, &ClusterSpec),
        (policies, approval_key): (&Arc<Policies>, &ApprovalKey),
        change: &Change,
        is_guarded: bool,
        safeguards: Vec<Verdict>,
    ) -> Option<Outcome> {
        let reviewed = self.positions.get(&change.key).and_then(|position| self.changes.all().get(*position));
        if reviewed == Some(change) && safeguards.is_empty() && self.policies.as_ptr() == Arc::as_ptr(policies) {
            return None;
        }
        let verdicts =
            [policies.select(application, cluster).check_change(change, self.changes.all()), safeguards].concat();
        let approvals = Approvals::new(approval_key, application, self.began);
        let needs_approval = if verdicts.iter().any(|verdict| verdict.action == PolicyAction::Confirm) {
            !approvals.covers(change)
        } else {
            is_guarded && change.verb == ChangeVerb::Replace && !approvals.covers_deletion(change)
        };
        match denial(&verdicts) {
            None if !needs_approval => None,
            // The next pass has it in its plan, and denies or holds that. A finished hook's deletion is in no plan.
            _ if !(change.is_hook && change.verb == ChangeVerb::Delete) => Some(Outcome::Outdated),
            denial => Some(Outcome::Failed(
                denial.unwrap_or_else(|| "a policy asks for an approval that was not given".into()),
            )),
        }
    }
}
