//! Destination clusters. Each is the one control plane under another address, which the system takes for another cluster.

use std::time::{Duration, Instant};

use serde_json::json;

use super::stand::{CONTROL_NAMESPACE, DEPLOYED, Stand};
use super::workload::{self, Tool};
use super::{Figures, link, median};
use crate::error::Result;

const ROUND_TRIP: Duration = Duration::from_millis(50);
const IDLE_CLUSTERS: usize = 30;
const SAMPLES: usize = 5;

/// Long enough for what follows a connection to be over.
const SETTLING: Duration = Duration::from_secs(60);
const IDLE_MINUTES: u32 = 10;

/// Returns the cluster's address.
fn register(stand: &Stand, name: &str, round_trip: Duration) -> Result<String> {
    let server = format!("https://{}", link::start(stand.plane.url().trim_start_matches("https://"), round_trip)?);
    let config =
        json!({"bearerToken": stand.plane.windlass_token(), "tlsClientConfig": {"caData": stand.plane.ca_data()}});
    let data = json!({"stringData": {"name": name, "server": server, "config": config.to_string()}});
    let mut secret = workload::object("v1", "Secret", name, data);
    secret["metadata"]["labels"] = json!({"argocd.argoproj.io/secret-type": "cluster"});
    stand.kube().create(CONTROL_NAMESPACE, &secret);
    Ok(server)
}

/// Commits as many small Applications, and returns their names.
fn commit(stand: &mut Stand, count: usize) -> Vec<String> {
    let names = Vec::from_iter((0..count).map(|number| format!("app-{number}")));
    for name in &names {
        Tool::Directory.write_fixed(&stand.repo, name);
        Tool::Directory.write_version(&stand.repo, name, "first");
    }
    stand.commit();
    stand.create_namespace("shop");
    names
}

fn deploy(stand: &Stand, name: &str, server: &str) {
    let mut application = stand.application(name, "shop");
    application["spec"]["destination"]["server"] = server.into();
    stand.kube().create(CONTROL_NAMESPACE, &application);
}

/// Times are given in round trips of the link, and so include the work between them.
pub fn distant(stand: &mut Stand, figures: &mut Figures) -> Result<()> {
    let (names, server) = (commit(stand, 1 + SAMPLES), register(stand, "distant", ROUND_TRIP)?);
    let (states, mut trips) = (stand.follow_applications(), Vec::new());
    for name in &names {
        stand.cpu_at_rest();
        let start = Instant::now();
        deploy(stand, name, &server);
        trips.push(states.seconds_until(std::slice::from_ref(name), DEPLOYED, start)? / ROUND_TRIP.as_secs_f64());
    }
    figures.add("a 50 ms link, the first Application until Synced and Healthy (round trips)", trips.remove(0));
    figures.add("a 50 ms link, each further one, median (round trips)", median(trips));
    Ok(())
}

pub fn idle(stand: &mut Stand, figures: &mut Figures) -> Result<()> {
    let (names, states, start) = (commit(stand, IDLE_CLUSTERS), stand.follow_applications(), Instant::now());
    for name in &names {
        deploy(stand, name, &register(stand, name, Duration::ZERO)?);
    }
    states.seconds_until(&names, DEPLOYED, start)?;
    std::thread::sleep(SETTLING);
    let audit = stand.plane.audit();
    std::thread::sleep(Duration::from_secs(60) * IDLE_MINUTES);
    let requests = audit.requests().iter().filter(|request| request.finished).count();
    figures.add("30 idle clusters, requests a minute", requests as f64 / f64::from(IDLE_MINUTES));
    figures.add("30 idle clusters, memory (MiB)", stand.memory_mib());
    Ok(())
}
