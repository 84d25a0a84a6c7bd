//! Tries the connection to a cluster, whether or not an Application uses it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use windlass_core::cluster::ClusterSpec;
use windlass_inspect::Context;
use windlass_wire::messages::{Cluster, ConnectionState};

const TIMEOUT: Duration = Duration::from_secs(20);

pub async fn tried(context: &Context, spec: &Arc<ClusterSpec>) -> Cluster {
    let cluster = context.cluster(spec);
    let (status, message, version) = match tokio::time::timeout(TIMEOUT, cluster.catalog(Some(Instant::now()))).await {
        Ok(Ok((_, version))) => ("Successful", String::new(), version),
        Ok(Err(error)) => ("Failed", error.to_string(), String::new()),
        Err(_) => ("Failed", format!("no answer within {} s", TIMEOUT.as_secs()), String::new()),
    };
    let state = ConnectionState { status: status.into(), message, attempted_at: Some(Timestamp::now().into()) };
    let mut shown = super::shown(context, std::slice::from_ref(spec)).pop().unwrap_or_default();
    let info = shown.info.get_or_insert_default();
    (info.connection_state, info.server_version) = (Some(state.clone()), version.clone());
    Cluster { connection_state: Some(state), server_version: version, ..shown }
}
