//! Approvals, bound to the changes that were reviewed.
//!
//! Each approved change leaves a keyed token in an annotation of the Application. So it stays approved across restarts
//! while the plan around it shrinks, and nobody without the server's key can forge or move an approval.

use std::collections::BTreeSet;

use jiff::Timestamp;
use ring::hmac;
use serde::{Deserialize, Serialize};
use windlass_api::names::annotation::{APPROVALS, APPROVED_PLAN, DELETION_APPROVED};
use windlass_api::{Application, Destination, Time};

use crate::change::{Change, ChangeVerb};

/// How many held changes a message lists. The digest covers all of them.
const MAX_LISTED: usize = 100;
const MAX_LINE_BYTES: usize = 600;
const DIGEST_BYTES: usize = 16;
const TOKEN_BYTES: usize = 8;

/// A change to an annotation: its name, and its new value or none.
pub type Edit = (&'static str, Option<String>);

#[derive(Clone, Debug)]
pub struct ApprovalKey(hmac::Key);

/// A change of the plan, and what asks for its approval.
pub struct Candidate<'a> {
    pub change: &'a Change,
    /// The message of a Confirm rule that it meets.
    pub rule: Option<String>,
    /// Whether it has `Prune=confirm` or `Delete=confirm`.
    pub is_guarded: bool,
}

/// The changes that wait for an approval.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    pub digest: String,
    pub scope: Scope,
    /// For people: the first changes, and a count of the rest.
    pub changes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// The deletions with a confirm option, and with each the rest of its wave.
    Deletions,
    Everything,
}

/// The approvals of one operation or deletion.
pub struct Approvals<'a> {
    key: &'a ApprovalKey,
    application: &'a Application,
    began: Time,
    ledger: Ledger,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Ledger {
    /// The last value of `deletion-approved` that was acted on. A value approves once.
    #[serde(skip_serializing_if = "String::is_empty")]
    deletion_approved: String,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    tokens: BTreeSet<String>,
}

/// `deletion-approved` needs no right beyond editing the Application, so it cannot satisfy a policy.
#[derive(Clone, Copy, Debug)]
enum Strength {
    Plan,
    Deletion,
}

impl ApprovalKey {
    pub fn new(server_key: &[u8]) -> Self {
        let derived = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, server_key), b"windlass approvals");
        Self(hmac::Key::new(hmac::HMAC_SHA256, derived.as_ref()))
    }

    pub(crate) fn hash(&self, text: &str, bytes: usize) -> String {
        hex::encode(hmac::sign(&self.0, text.as_bytes()).as_ref().split_at(bytes).0)
    }
}

impl Hold {
    pub fn message(&self, application: &Application) -> String {
        let Self { digest, scope, changes } = self;
        let message = format!(
            "waiting for approval of plan {digest}: {}. Approve it with: windlass app approve {}",
            changes.join("; "),
            application.metadata.name
        );
        match scope {
            Scope::Everything => message,
            Scope::Deletions => format!("{message}, or set the annotation {DELETION_APPROVED} to the time"),
        }
    }
}

impl Ledger {
    fn of(application: &Application) -> Self {
        application.metadata.annotation(APPROVALS).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    fn edit(&self, application: &Application) -> Option<Edit> {
        let text = serde_json::to_string(self).ok().filter(|_| *self != Self::default());
        (*self != Self::of(application)).then_some((APPROVALS, text))
    }
}

/// The edits that use up every approval, for an Application that has nothing under way.
pub fn use_up(application: &Application) -> Vec<Edit> {
    let metadata = &application.metadata;
    let ledger = Ledger {
        deletion_approved: metadata.annotation(DELETION_APPROVED).unwrap_or_default().into(),
        tokens: BTreeSet::new(),
    };
    ledger
        .edit(application)
        .into_iter()
        .chain(metadata.annotation(APPROVED_PLAN).map(|_| (APPROVED_PLAN, None)))
        .collect()
}

impl<'a> Approvals<'a> {
    /// `began` is when the operation or the deletion did.
    pub fn new(key: &'a ApprovalKey, application: &'a Application, began: Time) -> Self {
        Self { key, application, began, ledger: Ledger::of(application) }
    }

    fn identity(&self, change: &Change) -> String {
        let content = change.object.as_ref().map(ToString::to_string).unwrap_or_default();
        // A hook is deleted only as the object of its own run, which has no UID until it is created.
        let uid = if change.is_hook && change.verb == ChangeVerb::Delete { "" } else { &change.uid };
        let Destination { server, name, .. } = &self.application.spec.destination;
        let parts = [
            &self.application.metadata.uid,
            server,
            name,
            change.verb.as_str(),
            &change.key.to_string(),
            uid,
            &content,
        ];
        self.key.hash(&parts.join("\n"), DIGEST_BYTES)
    }

    /// A hook is replaced in two steps, so what is left of that change after the first is approved with it.
    fn plan_tokens(&self, change: &Change) -> Vec<String> {
        let is_two_steps = change.is_hook && change.verb == ChangeVerb::Replace;
        let rest = is_two_steps.then(|| Change { verb: ChangeVerb::Create, uid: String::new(), ..change.clone() });
        rest.iter().chain([change]).map(|change| self.token(change, Strength::Plan)).collect()
    }

    fn token(&self, change: &Change, strength: Strength) -> String {
        self.key.hash(&format!("{strength:?} {} {}", self.began, self.identity(change)), TOKEN_BYTES)
    }

    /// Whether a Confirm rule is satisfied for this change.
    pub fn covers(&self, change: &Change) -> bool {
        self.ledger.tokens.contains(&self.token(change, Strength::Plan))
    }

    /// Whether a confirm option is satisfied for this change.
    pub fn covers_deletion(&self, change: &Change) -> bool {
        self.covers(change) || self.ledger.tokens.contains(&self.token(change, Strength::Deletion))
    }

    /// Takes in what the annotations approve, and says what is still held. The [`Approvals::edit`] must be stored
    /// before anything is written. `shown` is the hold that was stored last.
    pub fn review(&mut self, plan: &[Candidate<'_>], shown: Option<&Hold>, now: Timestamp) -> Option<Hold> {
        let metadata = &self.application.metadata;
        let (hold, held, digest) = self.held(plan);
        let value = metadata.annotation(DELETION_APPROVED).unwrap_or_default();
        let is_new_value = std::mem::replace(&mut self.ledger.deletion_approved, value.to_owned()) != value;
        let moment = value.trim().parse::<Timestamp>().ok().filter(|moment| *moment >= self.began.timestamp());
        // The value is for the plan that was shown. With none shown yet, only its own time can tell that it came after.
        let is_for_these = match shown {
            Some(shown) => moment.is_some() && shown.digest == digest,
            None => moment.is_some_and(|moment| moment <= now),
        };
        let granted: Vec<String> = if metadata.annotation(APPROVED_PLAN).map(str::trim) == Some(&digest) {
            held.iter().flat_map(|held| self.plan_tokens(held.change)).collect()
        } else if is_new_value && is_for_these {
            held.iter().filter(|held| held.is_guarded).map(|held| self.token(held.change, Strength::Deletion)).collect()
        } else {
            return hold;
        };
        self.ledger.tokens.extend(granted);
        self.held(plan).0
    }

    pub fn edit(&self) -> Option<Edit> {
        self.ledger.edit(self.application)
    }

    /// The changes that still need approval, and their digest.
    pub fn outstanding<'p>(&self, plan: &'p [Candidate<'p>]) -> (Vec<&'p Candidate<'p>>, String) {
        let (_, held, digest) = self.held(plan);
        (held, digest)
    }

    fn held<'p>(&self, plan: &'p [Candidate<'p>]) -> (Option<Hold>, Vec<&'p Candidate<'p>>, String) {
        // Most plans ask for nothing, and their changes need not be hashed.
        let asks = plan.iter().any(|candidate| candidate.rule.is_some() || candidate.is_guarded);
        let mut held: Vec<&Candidate<'_>> =
            plan.iter().filter(|candidate| asks && !self.covers(candidate.change)).collect();
        let holds_everything = held.iter().any(|candidate| candidate.rule.is_some());
        if !holds_everything {
            held.retain(|held| held.is_guarded && !self.covers_deletion(held.change));
        }
        let identities: BTreeSet<String> = held.iter().map(|held| self.identity(held.change)).collect();
        let digest = self.key.hash(&identities.into_iter().collect::<String>(), DIGEST_BYTES);
        // What asks for the approval comes first, so that it is never among the changes that are only counted.
        held.sort_by_key(|held| held.rule.is_none() && !held.is_guarded);
        let describe = |held: &&Candidate<'_>| match &held.rule {
            Some(rule) => format!("{} [{rule}]", held.change),
            None => held.change.to_string(),
        };
        let mut listed: Vec<String> = held.iter().take(MAX_LISTED).map(describe).collect();
        listed.iter_mut().for_each(|line| line.truncate(line.floor_char_boundary(MAX_LINE_BYTES)));
        listed.extend((held.len() > MAX_LISTED).then(|| format!("and {} more", held.len() - MAX_LISTED)));
        let scope = if holds_everything { Scope::Everything } else { Scope::Deletions };
        ((!held.is_empty()).then(|| Hold { digest: digest.clone(), scope, changes: listed }), held, digest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::ObjectKey;

    const BEGAN: &str = "2026-03-01T10:00:00Z";

    fn deletion(name: &str, uid: &str) -> Change {
        let key = ObjectKey::new("", "ConfigMap", "shop", name);
        Change {
            verb: ChangeVerb::Delete,
            key,
            uid: uid.into(),
            reason: String::new(),
            is_hook: false,
            object: None,
            old_object: None,
        }
    }

    /// One pass: reviews the changes, and stores the ledger. The first change meets a rule if `by_rule`.
    fn review(application: &mut Application, changes: &[Change], by_rule: bool) -> Option<Hold> {
        let key = ApprovalKey::new(b"key");
        let candidate =
            |(at, change)| Candidate { change, rule: (by_rule && at == 0).then(|| "ask".into()), is_guarded: true };
        let mut approvals = Approvals::new(&key, application, BEGAN.parse::<Timestamp>().unwrap().into());
        let (hold, edit) = (
            approvals.review(
                &changes.iter().enumerate().map(candidate).collect::<Vec<_>>(),
                None,
                "2026-03-01T10:05:00Z".parse().unwrap(),
            ),
            approvals.edit(),
        );
        store(application, edit);
        hold
    }

    fn store(application: &mut Application, edits: impl IntoIterator<Item = Edit>) {
        for (name, value) in edits {
            application.metadata.annotations.remove(name);
            application.metadata.annotations.extend(value.map(|value| (name.to_owned(), value)));
        }
    }

    #[test]
    fn a_plan_has_the_digest_that_format_version_1_gave_it() {
        let mut application = Application::default();
        application.metadata.uid = "ed31e061-83ee-4fb7-9b0c-2719c8fb2741".into();
        application.spec.destination.server = windlass_api::names::IN_CLUSTER_SERVER.into();
        let key = ObjectKey::new("", "ConfigMap", "t5f2b29de", "data");
        let change = Change { key, ..deletion("", "08e11007-33de-4787-bd1e-b9961b7d3b14") };
        let key = ApprovalKey::new(b"Z0FSQzRHVHV0bW1Bb2hHYkI0aDFhSFJlQXZqUHlpVjlJMjNaaUpIYXhmbz0=");
        let approvals = Approvals::new(&key, &application, Time::default());
        let candidates = [Candidate { change: &change, rule: None, is_guarded: true }];
        assert_eq!(approvals.outstanding(&candidates).1, "8efd781e9a271d35c1171c4ab4fa684c");
    }

    #[test]
    fn an_approval_survives_the_changes_already_made_and_does_not_cover_a_recreated_object() {
        let (mut application, plan) = (Application::default(), [deletion("a", "1"), deletion("b", "2")]);
        let hold = review(&mut application, &plan, true);
        store(&mut application, [(APPROVED_PLAN, hold.clone().map(|hold| hold.digest))]);
        assert_eq!(review(&mut application, &plan, true), None);
        assert_eq!(review(&mut application, &plan[1..], true), None);
        assert!(matches!(
            review(&mut application, &[deletion("b", "3")], true),
            Some(Hold { scope: Scope::Everything, .. })
        ));

        let edits = use_up(&application);
        store(&mut application, edits);
        assert_eq!(review(&mut application, &plan, true), hold);
    }

    #[test]
    fn deletion_approved_counts_once_and_never_for_a_rule() {
        let mut application = Application::default();
        store(&mut application, [(DELETION_APPROVED, Some("2026-03-01T10:01:00Z".into()))]);
        assert!(matches!(
            review(&mut application.clone(), &[deletion("a", "1")], true),
            Some(Hold { scope: Scope::Everything, .. })
        ));
        assert_eq!(review(&mut application, &[deletion("a", "1")], false), None);
        assert!(matches!(
            review(&mut application, &[deletion("b", "2")], false),
            Some(Hold { scope: Scope::Deletions, .. })
        ));
        for unseen in ["2020-01-01T00:00:00Z", "2099-01-01T00:00:00Z"] {
            store(&mut application, [(DELETION_APPROVED, Some(unseen.into()))]);
            assert!(matches!(
                review(&mut application, &[deletion("b", "2")], false),
                Some(Hold { scope: Scope::Deletions, .. })
            ));
        }
    }
}
