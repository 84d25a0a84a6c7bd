//! Tells what a revision changes from what a sync would change without it.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;
use windlass_core::change::ChangeVerb;
use windlass_core::object::ObjectKey;

use crate::report::{ChangeEntry, Drift, Owner, Report};

fn identity(ChangeEntry { owner, server, change, .. }: &ChangeEntry) -> (&Owner, &str, &ObjectKey, ChangeVerb) {
    (owner, server, &change.key, change.verb)
}

/// What the change would write. A Secret's masks would hide a difference.
fn content(entry: &ChangeEntry) -> &Value {
    let declared = entry.change.unmasked.as_ref().and_then(|change| change.object.as_ref());
    declared.unwrap_or(&entry.change.after)
}

impl Report {
    /// Leaves only what the revision adds to `baseline`, the plan without it. An error stays in any case, since what
    /// could not be planned may hide a change.
    pub(crate) fn without(mut self, baseline: &Report) -> Self {
        let anyway: HashMap<_, _> = baseline.changes.iter().map(|entry| (identity(entry), entry)).collect();
        let is_anyway =
            |entry: &ChangeEntry| anyway.get(&identity(entry)).is_some_and(|other| content(other) == content(entry));
        let changed: HashSet<Owner> =
            self.changes.iter().filter(|entry| !is_anyway(entry)).map(|entry| entry.owner.clone()).collect();
        // A sync runs every hook, whatever else called for it.
        let is_drift =
            |entry: &mut ChangeEntry| is_anyway(entry) && !(entry.change.hook && changed.contains(&entry.owner));
        let mut drift: BTreeMap<Owner, usize> = BTreeMap::new();
        for entry in self.changes.extract_if(.., is_drift).filter(|entry| !entry.change.hook) {
            *drift.entry(entry.owner).or_default() += 1;
        }
        // Two masks of a Secret were not made together, and cannot be compared.
        for entry in self.changes.iter_mut().filter(|entry| !entry.change.hook && !entry.change.key.is_secret()) {
            if let Some(before) = anyway.get(&identity(entry)).map(|other| other.change.after.clone()) {
                entry.change.before = before;
                entry.change.reason =
                    "it differs without the revision too, and only the revision's part is shown".into();
            }
        }

        // What holds or denies the changes of an Application does so whether or not the revision caused it.
        let verdicts: HashSet<_> = baseline.verdicts.iter().map(|entry| (&entry.owner, &entry.verdict)).collect();
        self.verdicts
            .retain(|entry| changed.contains(&entry.owner) || !verdicts.contains(&(&entry.owner, &entry.verdict)));
        let notes: HashSet<_> = baseline.notes.iter().map(|note| (&note.owner, &note.message)).collect();
        self.notes.retain(|note| changed.contains(&note.owner) || !notes.contains(&(&note.owner, &note.message)));
        Self { drift: drift.into_iter().map(|(owner, changes)| Drift { owner, changes }).collect(), ..self }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn report(changes: &[(&str, &str, u8)]) -> Report {
        let change = |(application, name, value): &(&str, &str, u8)| {
            json!({
                "application": application, "server": "a", "verb": "update", "group": "", "kind": "ConfigMap", "namespace": "",
                "name": name, "uid": "", "reason": "", "hook": *name == "hook", "needsApproval": false, "before": 0, "after": value,
            })
        };
        let verdict = |(application, ..): &(&str, &str, u8)| json!({"application": application, "action": "Deny", "policy": "p", "rule": "r", "object": null, "message": ""});
        let (verdicts, changes) =
            (Vec::from_iter(changes.iter().map(verdict)), Vec::from_iter(changes.iter().map(change)));
        serde_json::from_value(json!({"changes": changes, "verdicts": verdicts})).unwrap()
    }

    #[test]
    fn only_what_the_revision_adds_counts() {
        let baseline =
            report(&[("mail", "a", 1), ("mail", "hook", 1), ("shop", "a", 1), ("shop", "b", 1), ("shop", "hook", 1)]);
        let plan =
            report(&[("mail", "a", 1), ("mail", "hook", 1), ("shop", "a", 1), ("shop", "b", 2), ("shop", "hook", 1)]);
        let Report { changes, drift, verdicts, .. } = plan.without(&baseline);
        let shown: Vec<_> = changes
            .iter()
            .map(|entry| json!([entry.change.key.name, entry.change.before, entry.change.after]))
            .collect();
        assert_eq!(shown, [json!(["b", 1, 2]), json!(["hook", 0, 1])]);
        assert_eq!(json!(drift), json!([{"application": "mail", "changes": 1}, {"application": "shop", "changes": 1}]));
        assert!(!verdicts.is_empty() && verdicts.iter().all(|entry| entry.owner.application == "shop"));
    }
}
