//! What the Change rules and the approvals say of a list of changes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use windlass_api::{Application, names};
use windlass_core::approval::{Approvals, Candidate, Edit, Hold};
use windlass_core::change::Change;
use windlass_core::cluster::ClusterSpec;
use windlass_core::namespaces::Namespaces;
use windlass_core::object::ObjectKey;
use windlass_core::sync::{Pending, Verb};
use windlass_policy::{Policies, PolicyAction, Selected, Verdict, installation};

const MAX_NAMED_DENIALS: usize = 5;

/// What some actions would change, in their order. It is cheap to clone.
#[derive(Clone, Default)]
pub struct Changes {
    all: Arc<[Change]>,
    /// For each, whether it deletes an object with a confirm option.
    guarded: Vec<bool>,
}

pub struct Review {
    pub verdicts: Vec<Verdict>,
    /// One for each change.
    pub standings: Vec<Standing>,
    /// Of the changes that were not approved before this review.
    pub digest: String,
    /// What is still held, once the annotations have approved what they do.
    pub hold: Option<Hold>,
    /// Records those approvals, and must be stored before anything is written.
    pub approvals: Option<Edit>,
}

pub struct Standing {
    /// Whether it is among the changes of the digest.
    pub needs_approval: bool,
    pub held_by: Option<HeldBy>,
}

pub enum HeldBy {
    /// Names the policy and the rule, and has its message.
    Rule(String),
    ConfirmOption,
}

impl Changes {
    pub fn all(&self) -> &[Change] {
        &self.all
    }

    /// Each with whether a confirm option guards it.
    pub fn iter(&self) -> impl Iterator<Item = (&Change, bool)> {
        self.all.iter().zip(self.guarded.iter().copied())
    }
}

impl FromIterator<(Change, bool)> for Changes {
    fn from_iter<T: IntoIterator<Item = (Change, bool)>>(changes: T) -> Self {
        let (all, guarded): (Vec<_>, _) = changes.into_iter().unzip();
        Self { all: all.into(), guarded }
    }
}

/// `safeguards` are the holds that no policy's rule asks for, and `shown` is the hold that was stored last. `drift` is what self-heal
/// puts back. It needs no approval, unless a rule or an option names it, and those objects are taken out of it.
pub fn review(
    changes: &Changes,
    safeguards: Vec<Verdict>,
    rules: &Selected<'_>,
    mut approvals: Approvals<'_>,
    shown: Option<&Hold>,
    drift: &mut HashSet<ObjectKey>,
    now: Timestamp,
) -> Review {
    let verdicts = [rules.check_changes(changes.all()), safeguards].concat();
    let confirms = verdicts.iter().filter(|verdict| verdict.action == PolicyAction::Confirm);
    let confirms: HashMap<Option<&ObjectKey>, &Verdict> =
        confirms.map(|verdict| (verdict.object.as_ref(), verdict)).collect();
    let rule = |change: &Change| {
        let verdict = confirms.get(&Some(&change.key)).or(confirms.get(&None))?;
        Some(format!("policy {}, rule {}: {}", verdict.policy, verdict.rule, verdict.message))
    };
    let mut candidates: Vec<Candidate<'_>> =
        changes.iter().map(|(change, is_guarded)| Candidate { change, rule: rule(change), is_guarded }).collect();
    let mut held_by = Vec::new();
    for Candidate { change, rule, is_guarded } in &candidates {
        let cause = rule.clone().map(HeldBy::Rule).or(is_guarded.then_some(HeldBy::ConfirmOption));
        if cause.is_some() {
            drift.remove(&change.key);
        }
        held_by.push(cause);
    }
    candidates.retain(|candidate| !drift.contains(&candidate.change.key));

    let (outstanding, digest) = approvals.outstanding(&candidates);
    let outstanding: HashSet<_> = outstanding.iter().map(|held| (&held.change.key, held.change.verb)).collect();
    let standing = |(change, held_by): (&Change, _)| Standing {
        needs_approval: outstanding.contains(&(&change.key, change.verb)),
        held_by,
    };
    let standings = changes.all().iter().zip(held_by).map(standing).collect();
    let hold = approvals.review(&candidates, shown, now);
    Review { verdicts, standings, digest, hold, approvals: approvals.edit() }
}

/// Why these verdicts forbid going on, if they do.
pub fn denial(verdicts: &[Verdict]) -> Option<String> {
    let denials = verdicts.iter().filter(|verdict| verdict.action == PolicyAction::Deny);
    let named: Vec<String> = denials.take(MAX_NAMED_DENIALS).map(ToString::to_string).collect();
    (!named.is_empty()).then(|| named.join("; "))
}

/// The verdicts of the Application rules on `checked`. Here `oldApp` is null until the first sync, and `stored` after it.
pub fn application_verdicts(
    policies: &Policies,
    cluster: &ClusterSpec,
    stored: &Application,
    checked: &Application,
) -> Vec<Verdict> {
    policies.select(checked, cluster).check_application((!stored.status.history.is_empty()).then_some(stored))
}

/// A denied manifest does not keep an Application from going, unless it is a hook that would run now.
pub fn about_delete_hooks(verdicts: &[Verdict], actions: &[Pending]) -> Vec<Verdict> {
    let hooks: Vec<_> = actions
        .iter()
        .filter_map(|pending| if let Verb::Apply(apply) = &pending.action.verb { Some(&apply.declared) } else { None })
        .collect();
    let is_hook = |key: &ObjectKey| {
        hooks.iter().any(|hook| {
            hook.key.group_kind() == key.group_kind() && [&hook.key.name, &hook.generate_name].contains(&&key.name)
        })
    };
    verdicts.iter().filter(|verdict| verdict.object.as_ref().map_or(!hooks.is_empty(), is_hook)).cloned().collect()
}

/// Whether a write to this key may be held although no rule of a policy names it.
pub fn may_meet_safeguard(namespaces: &Namespaces, policies: &Policies, key: &ObjectKey) -> bool {
    installation::may_affect(&namespaces.control_plane, key) || may_cause_exit(namespaces, policies, key)
}

/// Whether a write to this key can change what the policies select.
pub fn may_cause_exit(namespaces: &Namespaces, policies: &Policies, key: &ObjectKey) -> bool {
    !policies.is_empty()
        && match () {
            () if key.is(names::GROUP, "Application") => namespaces.reconciles(&key.namespace),
            () if key.is_secret() => namespaces.reads_cluster_secrets_in(&key.namespace),
            () => key.is(names::WINDLASS_GROUP, "ChangePolicy") && key.namespace == namespaces.control_plane,
        }
}
