//! Where two statuses of one Application disagree.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use windlass_api::{ApplicationStatus, HealthCode, ResourceStatus, SyncCode};

use crate::object::ObjectKey;

const UNLISTED: &str = "not its object";
const UNRECORDED: &str = "not recorded";

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    /// Absent for the Application as a whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<ObjectKey>,
    /// `sync` or `health`.
    pub aspect: &'static str,
    pub stored: String,
    pub windlass: String,
    /// The fields that differ, or the message of the health check.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cause: String,
}

fn objects(status: &ApplicationStatus) -> BTreeMap<ObjectKey, &ResourceStatus> {
    let key = |one: &ResourceStatus| ObjectKey::new(&one.group, &one.kind, &one.namespace, &one.name);
    status.resources.iter().filter(|one| !one.hook).map(|one| (key(one), one)).collect()
}

fn sync(resource: Option<&ResourceStatus>) -> String {
    match resource {
        None => UNLISTED.into(),
        Some(resource) if resource.requires_pruning => "to be pruned".into(),
        Some(resource) => resource.status.unwrap_or(SyncCode::Unknown).to_string(),
    }
}

fn health(resource: &ResourceStatus) -> String {
    resource.health.as_ref().map_or("no health".into(), |health| health.status.to_string())
}

/// `stored` is Argo CD's status, and `ours` the one that Windlass would store for the same revisions.
pub fn differences(stored: &ApplicationStatus, ours: &ApplicationStatus) -> Vec<Difference> {
    let mut found = Vec::new();
    let mut compare = |object: Option<&ObjectKey>, aspect, stored: String, windlass: String, cause: String| {
        if stored != windlass {
            found.push(Difference { object: object.cloned(), aspect, stored, windlass, cause });
        }
    };
    compare(None, "sync", stored.sync_code().to_string(), ours.sync_code().to_string(), String::new());
    compare(None, "health", stored.health_code().to_string(), ours.health_code().to_string(), String::new());
    let (before, after) = (objects(stored), objects(ours));
    // By default Argo CD keeps the health of single objects in its Redis alone.
    let records_health = stored.resource_health_source.is_empty();
    // After a failed comparison, its entries say nothing about single objects.
    let keys = before.keys().chain(after.keys()).filter(|_| stored.sync_code() != SyncCode::Unknown);
    for key in keys.collect::<BTreeSet<_>>() {
        let (old, new) = (before.get(key).copied(), after.get(key).copied());
        let fields: Vec<&str> = new.iter().flat_map(|new| &new.differences).map(|field| &*field.path).collect();
        compare(Some(key), "sync", sync(old), sync(new), fields.join(", "));
        let Some((old, new)) = old.zip(new) else { continue };
        let message = new.health.as_ref().map(|health| health.message.clone()).unwrap_or_default();
        let is_cause = stored.health_code() != ours.health_code()
            && new.health.as_ref().is_some_and(|health| health.status == ours.health_code())
            && ours.health_code() != HealthCode::Healthy;
        if records_health {
            compare(Some(key), "health", health(old), health(new), message);
        } else if is_cause {
            compare(Some(key), "health", UNRECORDED.into(), health(new), message);
        }
    }
    found
}
