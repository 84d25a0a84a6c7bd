//! What a plan sets off beyond its own changes, and what a confirmation of it stands for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use windlass_core::change::ChangeVerb;
use windlass_core::object::ObjectKey;

use super::{Kept, Plan, denial};

/// What goes with a deleted Application, ApplicationSet, Namespace or CRD.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Effect {
    /// The object whose deletion has this effect.
    #[serde(flatten)]
    pub key: ObjectKey,
    /// Without those that the plan, or an earlier effect, names.
    pub deleted: Vec<Deleted>,
    pub kept: Vec<Kept>,
    /// Why a policy will not let this Application go, so that whatever deletes it would wait for good.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denial: Option<String>,
    /// What `deleted` leaves out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Why `deleted` is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Deleted {
    #[serde(flatten)]
    pub key: ObjectKey,
    pub uid: String,
    pub needs_approval: bool,
}

impl Deleted {
    pub fn new(key: ObjectKey, uid: &str) -> Self {
        Self { key, uid: uid.to_owned(), needs_approval: false }
    }
}

impl Effect {
    pub fn of(key: ObjectKey) -> Self {
        Self { key, ..Self::default() }
    }

    fn lines(&self) -> impl Iterator<Item = String> {
        let deleted = self.deleted.iter().map(|deleted| format!("delete {}, with {}", deleted.key, self.key));
        deleted.chain(self.problem.iter().map(|problem| format!("what goes with {} is unknown: {problem}", self.key)))
    }
}

impl Plan {
    /// The live objects that its own changes delete, or delete and create anew.
    pub fn deleted(&self) -> Vec<Deleted> {
        let deletes = |verb| matches!(verb, ChangeVerb::Delete | ChangeVerb::Replace);
        let changes = self.changes.iter().filter(|change| deletes(change.verb) && !change.uid.is_empty());
        let deleted = changes.map(|change| Deleted {
            needs_approval: change.needs_approval,
            ..Deleted::new(change.key.clone(), &change.uid)
        });
        deleted.collect()
    }

    /// Why the policies forbid it, or the deletion of an Application that it would wait for.
    pub fn denial(&self) -> Option<String> {
        let of_child = |effect: &Effect| Some(format!("{}, in deleting {}", effect.denial.as_ref()?, effect.key));
        denial(&self.verdicts).or_else(|| self.effects.iter().find_map(of_child))
    }

    /// For people: a line for each change, those that wait for approval first, and for each further deletion.
    pub fn summary(&self) -> Vec<String> {
        let (held, others): (Vec<_>, Vec<_>) = self.changes.iter().partition(|change| change.needs_approval);
        let changes = held.into_iter().chain(others).map(ToString::to_string);
        changes.chain(self.effects.iter().flat_map(Effect::lines)).collect()
    }

    /// Equal for two plans that do the same things to the same objects. What is written follows from the revisions, so
    /// this has no content, and tells nothing of a Secret.
    pub fn outline(&self) -> BTreeSet<String> {
        let changes = self.changes.iter().map(|change| match change.hook {
            // A hook's name may be new each time, and its last run may be cleaned up at any moment.
            true => format!("hook {}", change.key.group_kind()),
            false => format!("{} {} {} {}", change.verb, change.key, change.uid, change.needs_approval),
        });
        let deleted = self.effects.iter().flat_map(|effect| &effect.deleted);
        let deleted = deleted.map(|deleted| format!("also {} {}", deleted.uid, deleted.needs_approval));
        let unknown = self.effects.iter().filter(|effect| effect.problem.is_some());
        let unknown = unknown.map(|effect| format!("unknown {}", effect.key));
        changes.chain(deleted).chain(unknown).chain([format!("at {}", self.revisions.join(" "))]).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn outline(revision: &str, hook: &str, uid: &str, contents: &[&str]) -> BTreeSet<String> {
        let object = |name: &str, uid: &str, hook: bool| {
            json!({
                "group": "", "kind": "Namespace", "namespace": "", "name": name, "uid": uid, "hook": hook,
                "verb": "delete", "reason": "", "needsApproval": false, "before": null, "after": null,
            })
        };
        let mut effect = object("shop", uid, false);
        effect["deleted"] = contents.iter().map(|uid| object("inside", uid, false)).collect::<Value>();
        let changes = [object("shop", uid, false), object(hook, hook, true)];
        let plan = json!({"revisions": [revision], "changes": changes, "effects": [effect]});
        serde_json::from_value::<Plan>(plan).unwrap().outline()
    }

    #[test]
    fn a_plan_differs_by_its_revision_a_recreated_object_or_what_goes_with_one_and_not_by_a_hooks_name() {
        let shown = outline("1", "hook-1", "a", &["x", "y"]);
        assert_eq!(shown, outline("1", "hook-2", "a", &["y", "x"]));
        assert_ne!(shown, outline("2", "hook-1", "a", &["x", "y"]));
        assert_ne!(shown, outline("1", "hook-1", "b", &["x", "y"]));
        assert_ne!(shown, outline("1", "hook-1", "a", &["x", "y", "z"]));
    }
}
