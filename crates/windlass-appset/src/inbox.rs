//! What the supervisor and the task of one ApplicationSet share. News piles up while the task is busy, so none is lost.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::stored::Stored;

const MAX_NOTED_REPOSITORIES: usize = 256;

pub struct Inbox {
    stored: Mutex<Arc<Stored>>,
    /// The names of the Applications whose changes wake the task.
    followed: Mutex<HashSet<String>>,
    /// The repositories whose pull requests have changed since the task last looked. It holds None once some were missed.
    changed_pull_requests: Mutex<Option<BTreeSet<String>>>,
    bell: Notify,
}

impl Inbox {
    pub fn new(stored: Stored) -> Self {
        let (stored, changed_pull_requests) = (Mutex::new(Arc::new(stored)), Mutex::new(Some(BTreeSet::new())));
        Self { stored, followed: Mutex::default(), changed_pull_requests, bell: Notify::new() }
    }

    pub fn stored(&self) -> Arc<Stored> {
        self.stored.lock().clone()
    }

    /// Takes a version from the watch or from a write's reply, unless a later one is known.
    pub fn offer(&self, offered: Stored) {
        let mut stored = self.stored.lock();
        if offered.set.metadata.uid == stored.set.metadata.uid && offered.is_newer_than(&stored) {
            *stored = Arc::new(offered);
            self.wake();
        }
    }

    /// Changes the followed names. No change is judged meanwhile, so what `update` reads of the store misses none.
    pub fn follow<T>(&self, update: impl FnOnce(&mut HashSet<String>) -> T) -> T {
        update(&mut self.followed.lock())
    }

    pub fn is_following(&self, name: &str) -> bool {
        self.followed.lock().contains(name)
    }

    /// `repositories` is absent where they are not known.
    pub fn note_pull_requests(&self, repositories: Option<&BTreeSet<String>>) {
        let mut changed = self.changed_pull_requests.lock();
        let merged = changed.take().zip(repositories).map(|(known, added)| &known | added);
        *changed = merged.filter(|merged| merged.len() <= MAX_NOTED_REPOSITORIES);
        self.wake();
    }

    /// Whether the pull requests of any of these have changed since the last call.
    pub fn take_pull_requests(&self, listed: &BTreeSet<String>) -> bool {
        let changed = self.changed_pull_requests.lock().replace(BTreeSet::new());
        changed.map_or(!listed.is_empty(), |changed| !changed.is_disjoint(listed))
    }

    pub fn wake(&self) {
        self.bell.notify_one();
    }

    pub async fn woken(&self) {
        self.bell.notified().await;
    }
}
