//! The clusters that this process looks at without reconciling them, so that no task keeps them watched.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use windlass_cluster::{Cluster, ClusterInfo};
use windlass_core::cluster::ClusterSpec;

use crate::Context;

/// Someone who has opened one Application is likely to open another, and should not wait for a listing again.
const KEPT_FOR: Duration = Duration::from_secs(15 * 60);
const CHECK_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct OnDemand(Mutex<Vec<(Arc<Cluster>, Instant)>>);

impl Context {
    /// A registered cluster. It is watched for as long as anyone holds it.
    pub fn cluster(&self, spec: &Arc<ClusterSpec>) -> Arc<Cluster> {
        let cluster = self.clusters.get(spec, &self.store.settings.borrow().clone());
        if !self.store.is_reconciling() || self.store.shards.is_elsewhere(&spec.server) {
            let mut kept = self.on_demand.0.lock();
            kept.retain(|(other, _)| !Arc::ptr_eq(other, &cluster));
            kept.push((cluster.clone(), Instant::now()));
        }
        cluster
    }

    /// The state of each cluster that is being watched, here or by another controller.
    pub fn watched_clusters(&self) -> Vec<ClusterInfo> {
        let mut watched = self.store.leases.reported_clusters(self.store.identity());
        watched.extend(self.clusters.in_use().iter().map(|cluster| cluster.info()));
        watched
    }
}

/// A cluster whose Secret has changed or gone is let go too, since its credentials may be meant to be out of use.
pub async fn expire(context: Arc<Context>) {
    loop {
        tokio::time::sleep(CHECK_INTERVAL).await;
        let settings = context.store.settings.borrow().clone();
        context.on_demand.0.lock().retain(|(cluster, since)| {
            since.elapsed() < KEPT_FOR && settings.clusters.iter().any(|spec| cluster.serves(spec, &settings))
        });
    }
}
