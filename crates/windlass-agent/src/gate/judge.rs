//! What a write amounts to, and what the rules make of it. Pure.

use ring::hmac;
use serde_json::Value;
use windlass_api::ChangePolicy;
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::cluster::ClusterSpec;
use windlass_core::diff::merge_patch;
use windlass_core::object::{ObjectKey, items, remove_field, text};
use windlass_policy::{Policies, PolicyAction, Verdict};

/// An annotation of a policy with this prefix and a digest approves one change that the policy holds.
pub const APPROVED: &str = "approved.windlass.dev/";
const DIGEST_BYTES: usize = 16;
const MAX_FIELDS_NAMED: usize = 10;

pub struct InForce {
    pub policies: Vec<ChangePolicy>,
    pub compiled: std::sync::Arc<Policies>,
}

pub struct Finding {
    pub verdict: Verdict,
    pub policy_uid: String,
    /// The verdict, the change and, for one that is held, how to approve it.
    pub message: String,
    /// The annotation that approves a held change, if the policy has it.
    pub approval: Option<String>,
}

impl Finding {
    pub fn stops(&self) -> bool {
        self.verdict.action != PolicyAction::Warn && self.approval.is_none()
    }
}

/// `new` is what a dry run gave. As in a plan, an object that stays the same is no change.
pub fn changes(old: Option<&Value>, new: Option<&Value>) -> Vec<Change> {
    let change = |verb, new: Option<&Value>, reason: &str| Change {
        verb,
        key: old.or(new).map(ObjectKey::of).unwrap_or_default(),
        uid: old.map_or("", |old| text(&old["metadata"]["uid"])).to_owned(),
        reason: reason.to_owned(),
        is_hook: false,
        object: new.cloned(),
        old_object: old.cloned(),
    };
    let (Some(before), Some(after)) = (old, new) else {
        return vec![change(if old.is_some() { ChangeVerb::Delete } else { ChangeVerb::Create }, new, "")];
    };
    let mut fields = Vec::new();
    name_fields(&merge_patch(&comparable(before), &comparable(after)), "", &mut fields);
    if fields.is_empty() {
        return Vec::new();
    }
    let more = if fields.len() > MAX_FIELDS_NAMED { " and more" } else { "" };
    fields.truncate(MAX_FIELDS_NAMED);
    let mut all = vec![change(ChangeVerb::Update, new, &format!("it changes {}{more}", fields.join(", ")))];
    // The garbage collector deletes an object whose owners are gone, so naming a false one would be a way around the rules.
    let [had, has] = [before, after].map(|object| items(&object["metadata"]["ownerReferences"]));
    if !has.is_empty() && (has.len() < had.len() || has.iter().any(|owner| !had.contains(owner))) {
        all.push(change(ChangeVerb::Delete, None, "with other owners, the garbage collector may delete it"));
    }
    all
}

fn comparable(object: &Value) -> Value {
    let mut object = object.clone();
    for field in ["managedFields", "resourceVersion", "generation"] {
        remove_field(&mut object, &["metadata", field]);
    }
    object
}

fn name_fields(patch: &Value, path: &str, found: &mut Vec<String>) {
    match patch.as_object().filter(|fields| path.is_empty() || !fields.is_empty()) {
        Some(fields) => fields.iter().for_each(|(name, value)| name_fields(value, &format!("{path}.{name}"), found)),
        None => found.push(path.to_owned()),
    }
}

impl InForce {
    /// `essence` is that of the request. The strictest finding comes first.
    pub fn judge(&self, cluster: &ClusterSpec, changes: &[Change], essence: &str) -> Vec<Finding> {
        let (rules, mut findings) = (self.compiled.select_all(cluster), Vec::new());
        for change in changes {
            for verdict in rules.check_change(change, changes) {
                let policy = self.policies.iter().find(|policy| policy.metadata.name == verdict.policy);
                let metadata = policy.map(|policy| policy.metadata.clone()).unwrap_or_default();
                let reason = if change.reason.is_empty() { String::new() } else { format!("; {}", change.reason) };
                let mut message = format!("{} [{change}{reason}]", Verdict { object: None, ..verdict.clone() });
                let mut approval = None;
                if verdict.action == PolicyAction::Confirm {
                    let annotation = format!("{APPROVED}{}", digest(&metadata.uid, change, essence));
                    let (name, namespace) = (&metadata.name, &metadata.namespace);
                    message += &format!(
                        ". To approve it, run `kubectl -n {namespace} annotate changepolicy {name} {annotation}=yes` \
                         in that cluster, and sync again"
                    );
                    approval = Some(annotation).filter(|annotation| metadata.annotation(annotation) == Some("yes"));
                }
                findings.push(Finding { verdict, policy_uid: metadata.uid, message, approval });
            }
        }
        findings.sort_by_key(|finding| finding.verdict.action);
        findings
    }
}

/// Keyed, so that whoever reads it in an Application's status cannot try guesses at a Secret's value.
fn digest(policy_uid: &str, change: &Change, essence: &str) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, policy_uid.as_bytes());
    let tag = hmac::sign(&key, format!("{change}\n{essence}").as_bytes());
    hex::encode(tag.as_ref().get(..DIGEST_BYTES).unwrap_or_default())
}
