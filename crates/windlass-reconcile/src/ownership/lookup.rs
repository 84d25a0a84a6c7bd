//! Finds Applications by what a deletion asks about them. Without it each deletion would look at every Application, and
//! a commit that prunes in all of them would cost the square of their number.
//!
//! Applications that follow the same revisions of a repository and have read the same commits form a group. One fetch
//! that finds those commits still there speaks for the whole group, so a deletion costs the others no pass.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::time::{Duration, Instant};

use windlass_core::object::ObjectKey;

use super::{Entry, Id};

/// Forgetting a head is safe: the members of its group are then asked themselves.
const HEAD_KEPT_FOR: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct Lookup {
    marked: BTreeSet<(Mark, Id)>,
    marks: HashMap<Id, Vec<Mark>>,
    /// By the hash of a repository and its revisions: the latest fetch, and the hash of the commits that it found.
    heads: HashMap<u64, (Instant, u64)>,
    /// How many heads there may be before old ones are looked for.
    room_for_heads: usize,
}

/// The numbers are hashes. Those of an object only narrow the search, and its declarers are checked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    Parent,
    /// In this cluster, it has no claim for its present spec, or one that may hold deletions back.
    Unusual(u64),
    /// An object that it declares in its cluster, or the Namespace of one.
    Declares(u64),
    /// No entry has `None` for the moment of its fetch: that is where a search begins.
    Reads(Group, Option<Instant>),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Group {
    /// The cluster and the repository.
    place: u64,
    revisions: u64,
    commits: u64,
}

/// What a fetch since some moment says of a group.
#[derive(PartialEq)]
pub(super) enum Head {
    Unmoved,
    Moved,
    Unknown,
}

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn declares(server: &str, key: &ObjectKey) -> Mark {
    Mark::Declares(if key.is_namespace() { hash((server, &key.name)) } else { hash((server, key)) })
}

/// Each repository of the entry with its group. One that cannot vouch for its commits is a group of its own.
pub(super) fn groups(id: Id, entry: &Entry) -> impl Iterator<Item = (&String, Group)> {
    let claim = entry.current_claim().filter(|claim| claim.is_current);
    entry.repositories.iter().map(move |repository| {
        let place = hash((entry.server.as_deref().unwrap_or_default(), repository));
        let Some(claim) = claim else { return (repository, Group { place, revisions: hash(id), commits: 0 }) };
        let sources = entry.application.spec.all_sources().iter().zip(&claim.commits).zip(&entry.repositories);
        let (revisions, commits): (Vec<_>, Vec<_>) = sources
            .filter(|(_, other)| *other == repository)
            .map(|((source, commit), _)| ((&source.repo_url, &source.target_revision, &source.chart), commit))
            .unzip();
        (repository, Group { place, revisions: hash(revisions), commits: hash(commits) })
    })
}

impl Lookup {
    pub fn remove(&mut self, id: Id) {
        for mark in self.marks.remove(&id).into_iter().flatten() {
            self.marked.remove(&(mark, id));
        }
    }

    pub fn update(&mut self, id: Id, entry: &Entry) {
        if let Some(claim) = entry.current_claim().filter(|claim| claim.is_current) {
            for (_, group) in groups(id, entry) {
                let head = self.heads.entry(group.revisions).or_insert((claim.as_of, group.commits));
                if claim.as_of >= head.0 {
                    *head = (claim.as_of, group.commits);
                }
            }
        }
        let (old, new) = (self.marks.remove(&id).unwrap_or_default(), marks(id, entry));
        for gone in old.iter().filter(|mark| new.binary_search(mark).is_err()) {
            self.marked.remove(&(*gone, id));
        }
        self.marked.extend(new.iter().filter(|mark| old.binary_search(mark).is_err()).map(|mark| (*mark, id)));
        self.marks.insert(id, new);
    }

    pub fn expire(&mut self, now: Instant) {
        if self.heads.len() > self.room_for_heads {
            self.heads.retain(|_, (as_of, _)| now.saturating_duration_since(*as_of) < HEAD_KEPT_FOR);
            self.room_for_heads = self.heads.len() * 2;
        }
    }

    fn with(&self, mark: Mark) -> impl Iterator<Item = Id> {
        self.marked.range((mark, 0)..=(mark, Id::MAX)).map(|(_, id)| *id)
    }

    /// The Applications that have deployed Applications or ApplicationSets, to any cluster.
    pub fn parents(&self) -> impl Iterator<Item = Id> {
        self.with(Mark::Parent)
    }

    pub fn unusual(&self, server: &str) -> impl Iterator<Item = Id> {
        self.with(Mark::Unusual(hash(server)))
    }

    /// Those that may declare one of `keys`, or something in a Namespace among them.
    pub fn declarers(&self, server: &str, keys: &HashSet<ObjectKey>) -> BTreeSet<Id> {
        keys.iter().flat_map(|key| self.with(declares(server, key))).collect()
    }

    /// The groups that read the repository for this cluster.
    pub fn groups_of(&self, server: &str, repository: &str) -> Vec<Group> {
        let (place, mut groups) = (hash((server, repository)), Vec::new());
        let mut from = Included((Mark::Reads(Group { place, ..Group::default() }, None), 0));
        while let Some((Mark::Reads(group, _), _)) = self.marked.range((from, Unbounded)).next()
            && group.place == place
        {
            groups.push(*group);
            let Some(last) = self.members(*group).next_back() else { break };
            from = Excluded((Mark::Reads(*group, Some(last.0)), last.1));
        }
        groups
    }

    /// Each with the moment of its last fetch, the oldest first.
    pub fn members(&self, group: Group) -> impl DoubleEndedIterator<Item = (Instant, Id)> {
        let first = Included((Mark::Reads(group, None), 0));
        let next = group.commits.checked_add(1).map(|commits| Group { commits, ..group });
        let end = next.map_or(Unbounded, |next| Excluded((Mark::Reads(next, None), 0)));
        self.marked.range((first, end)).filter_map(move |(mark, id)| match mark {
            Mark::Reads(own, Some(as_of)) if *own == group => Some((*as_of, *id)),
            _ => None,
        })
    }

    pub fn head(&self, group: Group, since: Instant) -> Head {
        match self.heads.get(&group.revisions) {
            Some((_, commits)) if *commits != group.commits => Head::Moved,
            Some((as_of, _)) if *as_of >= since => Head::Unmoved,
            _ => Head::Unknown,
        }
    }
}

/// Sorted.
fn marks(id: Id, entry: &Entry) -> Vec<Mark> {
    if !entry.is_living() {
        return Vec::new();
    }
    let mut marks = Vec::from_iter(entry.is_parent().then_some(Mark::Parent));
    if let Some(server) = &entry.server {
        let is_usual = entry
            .current_claim()
            .is_some_and(|claim| !claim.is_spawning && claim.broke_at.is_empty() && claim.unread_since.is_none());
        marks.extend((!is_usual).then(|| Mark::Unusual(hash(server))));
        if let Some(claim) = &entry.claim {
            marks.extend(groups(id, entry).map(|(_, group)| Mark::Reads(group, Some(claim.as_of))));
            for key in &claim.keys {
                marks.extend([declares(server, key), Mark::Declares(hash((server, &key.namespace)))]);
            }
        }
    }
    marks.sort_unstable();
    marks.dedup();
    marks.shrink_to_fit();
    marks
}
