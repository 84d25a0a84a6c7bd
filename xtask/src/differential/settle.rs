//! Waits until one system has done all that it will do about a scenario.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use windlass_testbed::wait;

use super::activity::{self, Activity};
use super::cluster::Cluster;
use super::manifests::Address;
use crate::error::Result;

const REFRESH: &str = "argocd.argoproj.io/refresh";

/// On a machine under heavy load, a sync of several waves takes Argo CD more than two minutes.
const PATIENCE: Duration = Duration::from_secs(300);

/// Argo CD misses events while it rebuilds its cache, as it does when any scenario changes the settings. A sync then
/// goes on only with the next refresh.
const REFRESH_INTERVAL_WHILE_BUSY: Duration = Duration::from_secs(5);

/// What to wait for.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// The URL paths of the Applications.
    pub applications: &'a [String],
    pub objects: &'a [Address],
    pub head: &'a str,
    /// Whether the first Application must show that it has seen a new exclusion.
    pub awaits_exclusion: bool,
}

#[derive(Clone, PartialEq)]
pub struct Snapshot {
    /// `Busy` in the result of [`settle`] means that the system did not settle.
    pub activity: Activity,
    /// For each of the target's objects. None if it is absent or being deleted.
    pub uids: Vec<Option<String>>,
    pub summary: Vec<String>,
}

/// The system has settled once it is not busy, and so many refreshes in a row have changed nothing.
pub fn settle(cluster: &Cluster, target: Target<'_>, quiet_refreshes: u32) -> Result<Snapshot> {
    let refresh = || -> Result<Instant> {
        let patch = json!({"metadata": {"annotations": {REFRESH: "normal"}}});
        target.applications.iter().try_for_each(|path| cluster.patch(path, &patch))?;
        Ok(Instant::now())
    };
    let (mut refreshed_at, mut previous, mut quiet) = (refresh()?, None, 0);
    let mut check = || -> Result<Option<Snapshot>> {
        let applications = read_applications(cluster, target)?;
        if applications.iter().any(|application| !application["metadata"]["annotations"][REFRESH].is_null()) {
            return Ok(None);
        }
        let is_busy = activity_of(cluster, target, &applications) == Activity::Busy;
        let snapshot = if is_busy { None } else { Some(read_snapshot(cluster, target, &applications)?) };
        let snapshot = snapshot.filter(|snapshot| snapshot.activity != Activity::Busy);
        quiet = if snapshot.is_some() && snapshot == previous { quiet + 1 } else { 0 };
        if quiet == quiet_refreshes {
            return Ok(snapshot);
        }
        if snapshot.is_some() || refreshed_at.elapsed() > REFRESH_INTERVAL_WHILE_BUSY {
            refreshed_at = refresh()?;
        }
        previous = snapshot;
        Ok(None)
    };
    wait::poll(PATIENCE, || check().transpose()).unwrap_or_else(|| {
        let last = read_snapshot(cluster, target, &read_applications(cluster, target)?)?;
        Ok(Snapshot { activity: Activity::Busy, ..last })
    })
}

fn read_applications(cluster: &Cluster, target: Target<'_>) -> Result<Vec<Value>> {
    target.applications.iter().filter_map(|path| cluster.get(path).transpose()).collect()
}

fn activity_of(cluster: &Cluster, target: Target<'_>, applications: &[Value]) -> Activity {
    // An Application with an invalid spec is not compared, so it cannot show the exclusion, and deletes nothing.
    let has_seen_exclusion = |application: &Value| {
        ["ExcludedResourceWarning", "InvalidSpecError"].iter().any(|kind| activity::has_condition(application, kind))
    };
    if target.awaits_exclusion && !applications.first().is_some_and(has_seen_exclusion) {
        return Activity::Busy;
    }
    let activities = applications.iter().map(|application| activity::of(application, cluster.system, target.head));
    activities.max().unwrap_or(Activity::Idle)
}

fn read_snapshot(cluster: &Cluster, target: Target<'_>, applications: &[Value]) -> Result<Snapshot> {
    let mut snapshot = Snapshot {
        activity: activity_of(cluster, target, applications),
        uids: Vec::new(),
        summary: applications.iter().map(activity::summary).collect(),
    };
    for address in target.objects {
        let metadata = cluster.get(&address.path())?.unwrap_or_default()["metadata"].take();
        if metadata["deletionTimestamp"].is_null() {
            snapshot.uids.push(metadata["uid"].as_str().map(str::to_owned));
        } else {
            snapshot.uids.push(None);
            snapshot.activity = Activity::Busy;
            snapshot
                .summary
                .push(format!("{address} is being deleted, with the finalizers {}", metadata["finalizers"]));
        }
    }
    Ok(snapshot)
}
