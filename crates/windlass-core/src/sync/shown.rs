//! A sync that was confirmed for a plan prunes only what that plan showed, whatever turns up while it runs.

use std::collections::HashSet;

use windlass_api::{NameValue, Operation};

/// The entry of `operation.info` that lists the objects. Argo CD's CRD has no other place for it.
const ENTRY: &str = "windlass.dev/shown-deletions";

/// The start of a UID tells it from the others of one Application, and thousands of them fit into an operation.
const UID_CHARS: usize = 8;

/// The objects that a sync's plan showed as deleted.
pub struct Shown(HashSet<String>);

fn short(uid: &str) -> String {
    uid.chars().take(UID_CHARS).collect()
}

impl Shown {
    /// The entry of `operation.info` for the objects with these UIDs.
    pub fn entry<'a>(uids: impl IntoIterator<Item = &'a str>) -> NameValue {
        // An entry must have a value.
        let value = format!("[{}]", Vec::from_iter(uids.into_iter().map(short)).join(" "));
        NameValue { name: ENTRY.into(), value }
    }

    /// None for an operation that is bound to no plan.
    pub fn of(operation: &Operation) -> Option<Self> {
        let entry = operation.info.iter().rfind(|entry| entry.name == ENTRY)?;
        Some(Self(entry.value.trim_matches(['[', ']']).split_whitespace().map(str::to_owned).collect()))
    }

    pub fn has(&self, uid: &str) -> bool {
        self.0.contains(&short(uid))
    }
}
