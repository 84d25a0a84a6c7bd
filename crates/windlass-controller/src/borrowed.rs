//! The clusters that this process looks at without reconciling them, so that no task keeps them watched.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use windlass_cluster::{Cluster, ClusterInfo, Clusters};
use windlass_core::cluster::ClusterSpec;

use crate::{Context, Part};

/// Someone who has opened one Application is likely to open another, and should not wait for a listing again.
const KEPT_FOR: Duration = Duration::from_secs(15 * 60);
const CHECK_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Borrowed(Mutex<Vec<(Arc<Cluster>, Instant)>>);

impl Context {
    pub fn clusters(&self) -> &Clusters {
        &self.clusters
    }

    /// A registered cluster. It is watched for as long as anyone holds it.
    pub fn cluster(&self, spec: &Arc<ClusterSpec>) -> Arc<Cluster> {
        let cluster = self.clusters.get(spec, &self.settings.borrow().clone());
        if !self.is_reconciling() || self.replicas.is_elsewhere(&spec.server) {
            let mut borrowed = self.borrowed.0.lock();
            borrowed.retain(|(other, _)| !Arc::ptr_eq(other, &cluster));
            borrowed.push((cluster.clone(), Instant::now()));
        }
        cluster
    }

    /// The state of each cluster that is being watched, here or by another controller.
    pub fn watched_clusters(&self) -> Vec<ClusterInfo> {
        let mut watched = self.replicas.reported_clusters();
        watched.extend(self.clusters.in_use().iter().map(|cluster| cluster.info()));
        watched
    }
}

/// A cluster whose Secret has changed or gone is let go too, since its credentials may be meant to be out of use.
pub async fn give_back(context: Arc<Context>) {
    if context.part == Part::Command {
        return;
    }
    loop {
        tokio::time::sleep(CHECK_INTERVAL).await;
        let settings = context.settings.borrow().clone();
        context.borrowed.0.lock().retain(|(cluster, since)| {
            since.elapsed() < KEPT_FOR && settings.clusters.iter().any(|spec| cluster.serves(spec, &settings))
        });
    }
}
