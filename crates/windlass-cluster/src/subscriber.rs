//! A look at one Application's part of a cluster, beside its own subscription or without one.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Notify;
use windlass_api::ResourceNode;
use windlass_core::health::Checks;
use windlass_core::object::ObjectKey;

use crate::cluster::LOAD_TIMEOUT;
use crate::supervise::{self, InformerState};
use crate::{Cluster, ClusterError, Family, Interest, LiveState};

/// Unlike a subscription it restarts no watch and claims no object. A body that the cache lacks must be fetched.
pub struct Subscriber {
    cluster: Arc<Cluster>,
    instance: Arc<str>,
    wake: Arc<Notify>,
}

impl Subscriber {
    pub fn new(cluster: Arc<Cluster>, instance: &str) -> Self {
        let (instance, wake) = (Arc::from(instance), Arc::default());
        cluster.shared.state.lock().cache.add_subscriber(&instance, &wake);
        Self { cluster, instance, wake }
    }

    /// Returns once one of the Application's objects, or a descendant, has changed since the last time it returned.
    pub async fn changed(&self) {
        self.wake.notified().await;
    }

    /// A complete view or an error, so that an object which is not in it does not exist.
    pub async fn snapshot(&self, interest: Interest<'_>) -> Result<LiveState, ClusterError> {
        let shared = &self.cluster.shared;
        let mut kinds = interest.kinds;
        kinds.extend(interest.declared.iter().map(ObjectKey::group_kind));
        let mut changes = shared.changed.subscribe();
        let deadline = Instant::now() + LOAD_TIMEOUT;
        loop {
            let wait_until = {
                let mut state = shared.state.lock();
                shared.check_connection(&state)?;
                kinds.iter().for_each(|kind| supervise::poll(shared, &mut state, kind, interest.polled_since));
                let mut loading = None;
                for kind in &kinds {
                    match state.informers.get(kind).map(|informer| informer.state()) {
                        _ if state.catalog.failing_groups.contains(&kind.group) => {
                            return Err(shared.list_error(kind, "its aggregated API server does not answer"));
                        }
                        Some(InformerState::Failed(cause)) => return Err(shared.list_error(kind, cause)),
                        Some(InformerState::Loading) => loading = Some(kind),
                        Some(InformerState::Ready) | None => {}
                    }
                }
                match shared.wait_for_lists(&state, loading, deadline)? {
                    Some(end) => end,
                    None => return Ok(state.cache.peek(&self.instance, &interest.declared, interest.namespace)),
                }
            };
            let _ = tokio::time::timeout_at(wait_until.into(), changes.changed()).await;
        }
    }

    /// Those of `tops` that exist, with their descendants. An object that `admits` refuses ends its branch.
    pub fn family(&self, tops: &[ObjectKey], admits: impl Fn(&ObjectKey) -> bool) -> Family {
        self.cluster.shared.state.lock().cache.family(tops, admits)
    }

    /// Keeps the node of the object's version with this serial, for `Live::described`.
    pub fn remember(&self, key: &ObjectKey, serial: u64, checks: &Checks, node: ResourceNode) {
        self.cluster.shared.state.lock().cache.remember(key, serial, checks, node);
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        self.cluster.shared.state.lock().cache.remove_subscriber(&self.instance, &self.wake);
    }
}
