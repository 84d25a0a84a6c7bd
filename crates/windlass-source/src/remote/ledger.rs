//! Keeps a caller from going back in time when it changes replicas, each of which has fetched at its own moments.
//!
//! An answer lists what each moving name that it read came to: a branch, a version range, a tag, a file's address. Where
//! that differs from what the caller last saw, the answer counts only if it was fetched after the caller saw that.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::Freshness;
use crate::digest::Key;

/// Far longer than a replica keeps a reading that nobody asks for.
const FORGET_AFTER: Duration = Duration::from_secs(24 * 3600);

#[derive(Serialize, Deserialize)]
pub(crate) struct ResolvedRef {
    name: String,
    value: String,
}

/// What one request has read.
#[derive(Default)]
pub(crate) struct ResolvedRefs(Mutex<Vec<ResolvedRef>>);

impl ResolvedRefs {
    pub fn add(&self, name: &[&str], value: &str) {
        let name = name.iter().fold(Key::new("ref"), Key::with).finish();
        self.0.lock().push(ResolvedRef { name: hex::encode(name), value: value.to_owned() });
    }

    pub fn take(&self) -> Vec<ResolvedRef> {
        std::mem::take(&mut self.0.lock())
    }
}

struct Entry {
    value: String,
    first_seen: Instant,
    last_seen: Instant,
}

#[derive(Default)]
pub(super) struct Ledger {
    entries: HashMap<String, Entry>,
    swept: Option<Instant>,
}

impl Ledger {
    /// Records an answer to a request with this freshness, or gives the instant with which to ask again.
    pub fn admit(
        &mut self,
        resolved_refs: Vec<ResolvedRef>,
        freshness: Freshness,
        now: Instant,
    ) -> Result<(), Instant> {
        let differing =
            resolved_refs.iter().filter_map(|new| self.entries.get(&new.name).filter(|old| old.value != new.value));
        if let Some(needed) = differing.map(|old| old.first_seen).max()
            && !matches!(freshness, Freshness::Since(since) if since >= needed)
        {
            return Err(needed);
        }
        for ResolvedRef { name, value } in resolved_refs {
            let first_seen = self.entries.get(&name).filter(|old| old.value == value).map_or(now, |old| old.first_seen);
            self.entries.insert(name, Entry { value, first_seen, last_seen: now });
        }
        if now - *self.swept.get_or_insert(now) > FORGET_AFTER {
            self.swept = Some(now);
            self.entries.retain(|_, entry| now - entry.last_seen < FORGET_AFTER);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_commit_counts_only_from_a_fetch_after_the_last_was_first_seen() {
        let (mut ledger, origin) = (Ledger::default(), Instant::now());
        let at = |seconds| origin + Duration::from_secs(seconds);
        let mut admit = |commit: &str, since: Option<u64>, now| {
            let freshness = since.map_or(Freshness::Cached, |since| Freshness::Since(at(since)));
            ledger.admit(vec![ResolvedRef { name: "main".into(), value: commit.into() }], freshness, at(now))
        };
        assert_eq!(admit("two", None, 10), Ok(()));
        assert_eq!(admit("two", Some(0), 20), Ok(()));
        assert_eq!(admit("one", None, 30), Err(at(10)));
        assert_eq!(admit("one", Some(9), 30), Err(at(10)));
        // A forced push may really go back.
        assert_eq!(admit("one", Some(10), 40), Ok(()));
        assert_eq!(admit("two", Some(39), 50), Err(at(40)));
    }
}
