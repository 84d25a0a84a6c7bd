//! The shards that this process has a use for, and which of them it may work on. `windlass_core::shards` has the rules.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use windlass_cluster::Fence;

#[derive(Default)]
pub struct Shards {
    /// By the cluster's address.
    by_server: Mutex<HashMap<String, Weak<Shard>>>,
    /// Wakes whoever divides the shards.
    pub changed: Notify,
}

/// One cluster's Applications. Some controller takes it on for as long as anyone holds this value.
pub struct Shard {
    pub server: String,
    /// Whether its Lease is this controller's, even if no work may begin yet.
    pub is_leased: AtomicBool,
    fence: watch::Sender<Option<Fence>>,
}

impl Shard {
    /// Present while it is this process that works on the shard.
    pub fn fence(&self) -> Option<Fence> {
        self.fence.borrow().clone().filter(|fence| !fence.is_revoked())
    }

    /// Lets the shard's tasks run, until the fence is revoked.
    pub fn open(&self, fence: Fence) {
        self.fence.send_replace(Some(fence));
    }

    pub async fn turn(&self) -> Fence {
        let mut changes = self.fence.subscribe();
        loop {
            if let Some(fence) = self.fence() {
                return fence;
            }
            let _ = changes.changed().await;
        }
    }
}

impl Shards {
    pub fn join(&self, server: &str) -> Arc<Shard> {
        let mut shards = self.by_server.lock();
        shards.get(server).and_then(Weak::upgrade).unwrap_or_else(|| {
            let shard =
                Arc::new(Shard { server: server.to_owned(), is_leased: false.into(), fence: watch::Sender::new(None) });
            shards.insert(server.to_owned(), Arc::downgrade(&shard));
            self.changed.notify_one();
            shard
        })
    }

    pub fn get(&self, server: &str) -> Option<Arc<Shard>> {
        self.by_server.lock().get(server)?.upgrade()
    }

    pub fn all(&self) -> Vec<Arc<Shard>> {
        let mut shards = self.by_server.lock();
        shards.retain(|_, shard| shard.strong_count() > 0);
        shards.values().filter_map(Weak::upgrade).collect()
    }

    pub fn is_local(&self, server: &str) -> bool {
        self.get(server).is_some_and(|shard| shard.fence().is_some())
    }

    /// Whether Applications use the cluster, and none of their tasks runs here.
    pub fn is_elsewhere(&self, server: &str) -> bool {
        self.get(server).is_some_and(|shard| shard.fence().is_none())
    }
}
