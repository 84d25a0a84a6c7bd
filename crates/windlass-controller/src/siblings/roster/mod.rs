//! An index of the Applications by what a deletion asks about them. Without it each deletion would look at every
//! Application, and a commit that prunes in all of them would cost the square of their number.
//!
//! It only narrows the search. Its keys are hashes, so whoever asks still judges each Application that it names.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, Hash, RandomState};
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use windlass_api::Application;
use windlass_core::object::ObjectKey;

use super::{Claim, is_parent, repositories};
use crate::applications::Slot;

#[derive(Default)]
pub(crate) struct Roster {
    hasher: RandomState,
    index: Mutex<Index>,
}

#[derive(Default)]
struct Index {
    marked: BTreeMap<(Mark, SlotId), Arc<Slot>>,
    marks: HashMap<SlotId, Vec<Mark>>,
}

/// A slot's address, which no other can have while the index holds it.
type SlotId = usize;

/// Each hash but that of a commit includes the destination's address or name, as the Application gives it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    Parent,
    /// It has no claim for its present spec, or one that may hold deletions back.
    Unusual(u64),
    /// An object that it declares, or the Namespace of one.
    Declares(u64),
    /// A repository, and the moment after which it was read. No slot has none: that is where a search begins.
    Read(u64, Option<Instant>),
    /// A repository, and a commit.
    At(u64, u64),
}

fn place(application: &Application) -> &str {
    let destination = &application.spec.destination;
    Some(destination.server.trim_end_matches('/')).filter(|server| !server.is_empty()).unwrap_or(&destination.name)
}

impl Index {
    fn with(&self, mark: Mark) -> impl Iterator<Item = Arc<Slot>> {
        self.marked.range((mark, 0)..=(mark, SlotId::MAX)).map(|(_, slot)| slot.clone())
    }
}

impl Roster {
    /// Every change to a slot's Application or claim is made through this, so that whoever has seen the change finds
    /// it in the index too.
    pub fn update<T>(&self, slot: &Arc<Slot>, change: impl FnOnce() -> T) -> T {
        let Index { marked, marks } = &mut *self.index.lock();
        let outcome = change();
        let (id, new) = (Arc::as_ptr(slot).addr(), self.marks(slot));
        if marks.get(&id) != Some(&new) {
            marks.remove(&id).into_iter().flatten().for_each(|old| drop(marked.remove(&(old, id))));
            marked.extend(new.iter().map(|mark| ((*mark, id), slot.clone())));
            marks.extend((!new.is_empty()).then_some((id, new)));
        }
        outcome
    }

    fn hash(&self, value: impl Hash) -> u64 {
        self.hasher.hash_one(value)
    }

    fn declares(&self, place: &str, key: &ObjectKey) -> Mark {
        Mark::Declares(if key.is_namespace() { self.hash((place, &key.name)) } else { self.hash((place, key)) })
    }

    fn marks(&self, slot: &Slot) -> Vec<Mark> {
        let application = slot.seen().map(|seen| seen.application);
        let Some(application) = application.filter(|living| living.metadata.deletion_timestamp.is_none()) else {
            return Vec::new();
        };
        let (place, claim) = (place(&application), slot.claim.lock());
        let is_usual = |claim: &Claim| {
            claim.application.spec == application.spec
                && !claim.is_spawning
                && claim.broke_at.is_empty()
                && claim.unread_since.is_none()
        };
        let mut marks = Vec::from_iter(is_parent(&application).then_some(Mark::Parent));
        marks.extend((!claim.as_ref().is_some_and(is_usual)).then(|| Mark::Unusual(self.hash(place))));
        if let Some(claim) = &*claim {
            for repository in repositories(&application).map(|url| self.hash((place, url))) {
                marks.push(Mark::Read(repository, Some(claim.as_of)));
                marks.extend(claim.commits.iter().map(|commit| Mark::At(repository, self.hash(commit))));
            }
            for key in &claim.keys {
                marks.extend([self.declares(place, key), Mark::Declares(self.hash((place, &key.namespace)))]);
            }
        }
        marks.sort_unstable();
        marks.dedup();
        marks.shrink_to_fit();
        marks
    }

    fn repositories(&self, places: &[&str], urls: &HashSet<String>) -> Vec<u64> {
        places.iter().flat_map(|place| urls.iter().map(move |url| self.hash((place, url)))).collect()
    }

    /// The Applications that have deployed Applications or ApplicationSets, to any cluster.
    pub fn parents(&self) -> Vec<Arc<Slot>> {
        self.index.lock().with(Mark::Parent).collect()
    }

    /// Those that may hold back a deletion: the unusual ones, and then any that last read one of `urls` before `since`.
    pub fn obstacles(&self, places: &[&str], urls: &HashSet<String>, since: Instant) -> Vec<Arc<Slot>> {
        let index = self.index.lock();
        let mut found = Vec::from_iter(places.iter().flat_map(|place| index.with(Mark::Unusual(self.hash(place)))));
        let unusual = found.len();
        for repository in self.repositories(places, urls) {
            let range = (Mark::Read(repository, None), 0)..(Mark::Read(repository, Some(since)), 0);
            found.extend(index.marked.range(range).map(|(_, slot)| slot.clone()));
        }
        drop(index);
        // A deleter waits for the first. In a fixed order, every deleter would be woken by each in turn.
        fastrand::shuffle(&mut found[unusual..]);
        found
    }

    /// Those that may declare one of `keys`, or something in a Namespace among them.
    pub fn declarers(&self, places: &[&str], keys: &HashSet<&ObjectKey>) -> Vec<Arc<Slot>> {
        let index = self.index.lock();
        let marks = places.iter().flat_map(|place| keys.iter().map(move |key| self.declares(place, key)));
        let mut found: Vec<Arc<Slot>> = marks.flat_map(|mark| index.with(mark)).collect();
        found.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        found.dedup_by(|a, b| Arc::ptr_eq(a, b));
        found
    }

    /// Offers the readers of `urls` at each commit, until one is taken for it. No claim changes meanwhile.
    pub fn sample_commits(&self, places: &[&str], urls: &HashSet<String>, mut take: impl FnMut(&Arc<Slot>) -> bool) {
        let index = self.index.lock();
        for repository in self.repositories(places, urls) {
            let mut from = Included((Mark::At(repository, 0), 0));
            while let Some((&(mark, id), slot)) = index.marked.range((from, Unbounded)).next()
                && mark <= Mark::At(repository, u64::MAX)
            {
                from = Excluded((mark, if take(slot) { SlotId::MAX } else { id }));
            }
        }
    }
}

#[cfg(test)]
mod tests;
