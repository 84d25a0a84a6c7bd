//! What the supervisor and the task of one ApplicationSet share. News piles up while the task is busy, so none is lost.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::stored::Stored;

pub struct Inbox {
    stored: Mutex<Arc<Stored>>,
    /// The names of the Applications whose changes wake the task.
    followed: Mutex<HashSet<String>>,
    bell: Notify,
}

impl Inbox {
    pub fn new(stored: Stored) -> Self {
        Self { stored: Mutex::new(Arc::new(stored)), followed: Mutex::default(), bell: Notify::new() }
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

    pub fn wake(&self) {
        self.bell.notify_one();
    }

    pub async fn woken(&self) {
        self.bell.notified().await;
    }
}
