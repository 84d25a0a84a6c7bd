//! The one way in which the controller writes to an Application.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use windlass_api::names::annotation;
use windlass_api::{ApplicationStatus, SyncStatus};
use windlass_cluster::{Api, ApiError};
use windlass_reconcile::Update;

use crate::{Stored, applications_in};

/// How many writes that nothing waits for are sent at a time.
const REPORTS_IN_FLIGHT: usize = 4;

/// How long such a write gives way to syncs.
const MAX_YIELD: Duration = Duration::from_millis(250);

type Fields<'a> = BTreeMap<&'a str, &'a RawValue>;

#[derive(Clone)]
pub struct StatusWriter {
    reports: Arc<Semaphore>,
    /// How many syncs are writing to their clusters.
    syncing: watch::Sender<usize>,
}

/// While it lives, reports give way.
pub struct Syncing<'a>(&'a StatusWriter);

impl Default for StatusWriter {
    fn default() -> Self {
        Self { reports: Arc::new(Semaphore::new(REPORTS_IN_FLIGHT)), syncing: watch::Sender::new(0) }
    }
}

impl StatusWriter {
    pub fn syncing(&self) -> Syncing<'_> {
        self.syncing.send_modify(|count| *count += 1);
        Syncing(self)
    }

    /// Waits for the turn of a write that only reports.
    pub async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        let _ = tokio::time::timeout(MAX_YIELD, self.syncing.subscribe().wait_for(|count| *count == 0)).await;
        self.reports.acquire().await.ok()
    }

    /// Fails with a conflict if the Application has changed since `stored`, so no request made meanwhile is lost.
    /// Returns the JSON of the reply.
    pub async fn write(&self, api: &Api, stored: &Stored, update: &Update) -> Result<Box<RawValue>, ApiError> {
        let (metadata, patch) = (&stored.application.metadata, patch(stored, update)?);
        api.json_patch(&applications_in(&metadata.namespace), &metadata.name, &patch).await
    }
}

impl Drop for Syncing<'_> {
    fn drop(&mut self) {
        self.0.syncing.send_modify(|count| *count -= 1);
    }
}

fn set(path: &str, value: Value) -> Value {
    Value::from_iter([("op", "add".into()), ("path", path.into()), ("value", value)])
}

fn remove(path: &str) -> Value {
    json!({"op": "remove", "path": path})
}

/// The steps for a status that reports another commit and nothing else, as most do after a push.
fn revision_steps(old: &ApplicationStatus, new: &ApplicationStatus) -> Option<Vec<Value>> {
    let ApplicationStatus {
        sync,
        reconciled_at,
        health,
        resources,
        conditions,
        operation_state,
        history,
        observed_at,
        source_type,
        source_types,
        summary,
        resource_health_source,
        controller_namespace,
        source_hydrator,
    } = new;
    let (before, SyncStatus { status, compared_to, revision, revisions }) = (old.sync.as_ref()?, sync.as_ref()?);
    let is_same = (status, compared_to, health) == (&before.status, &before.compared_to, &old.health)
        && (resources, conditions, summary) == (&old.resources, &old.conditions, &old.summary)
        && (operation_state, history, observed_at) == (&old.operation_state, &old.history, &old.observed_at)
        && (source_type, source_types, source_hydrator) == (&old.source_type, &old.source_types, &old.source_hydrator)
        && (resource_health_source, controller_namespace) == (&old.resource_health_source, &old.controller_namespace);
    let step = match (revision.as_str(), revisions.as_slice()) {
        _ if !is_same => return None,
        ("", [_, ..]) if before.revision.is_empty() => set("/status/sync/revisions", json!(revisions)),
        (_, []) if before.revisions.is_empty() && !revision.is_empty() => set("/status/sync/revision", json!(revision)),
        _ => return None,
    };
    Some(vec![step, set("/status/reconciledAt", json!((*reconciled_at)?))])
}

/// Replaces only the fields of the status that changed, and so keeps those that Windlass does not know.
fn status_steps(old: &ApplicationStatus, new: &ApplicationStatus) -> Result<Vec<Value>, serde_json::Error> {
    if let Some(steps) = revision_steps(old, new) {
        return Ok(steps);
    }
    // Compared as text: most of a status stays as it is, and a tree of it would cost more than the rest of a pass.
    let (old, new) = (serde_json::to_string(old)?, serde_json::to_string(new)?);
    let (old, fields): (Fields<'_>, Fields<'_>) = (serde_json::from_str(&old)?, serde_json::from_str(&new)?);
    if old.is_empty() {
        return Ok(vec![set("/status", serde_json::from_str(&new)?)]);
    }
    let gone = old.keys().filter(|name| !fields.contains_key(*name));
    let mut steps = Vec::from_iter(gone.map(|name| remove(&format!("/status/{name}"))));
    for (name, value) in fields.iter().filter(|(name, value)| old.get(*name).map(|old| old.get()) != Some(value.get()))
    {
        steps.push(set(&format!("/status/{name}"), serde_json::from_str(value.get())?));
    }
    Ok(steps)
}

/// A JSON patch, because a merge patch would drop the nulls in Helm values.
fn patch(Stored { application, has_annotations, .. }: &Stored, update: &Update) -> Result<Value, serde_json::Error> {
    let mut steps = vec![set("/metadata/resourceVersion", json!(application.metadata.resource_version))];
    steps.extend(status_steps(&application.status, &update.status)?);
    match &update.operation {
        Some(Some(operation)) => steps.push(set("/operation", serde_json::to_value(operation)?)),
        Some(None) => steps.push(remove("/operation")),
        None => {}
    }
    steps.extend(update.finalizers.as_ref().map(|finalizers| set("/metadata/finalizers", json!(finalizers))));
    if !has_annotations && !update.annotations.is_empty() {
        steps.push(set("/metadata/annotations", json!({})));
    }
    for (name, value) in update.annotations.iter().chain(update.serves_refresh.then_some(&(annotation::REFRESH, None)))
    {
        let path = format!("/metadata/annotations/{}", name.replace('/', "~1"));
        steps.push(value.as_ref().map_or_else(|| remove(&path), |value| set(&path, json!(value))));
    }
    Ok(steps.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(old: Value, new: Value) -> Vec<String> {
        let status = |fields: Value, at: &str| {
            let mut status: ApplicationStatus = serde_json::from_value(fields).unwrap();
            status.reconciled_at = serde_json::from_value(at.into()).unwrap();
            status
        };
        let steps = status_steps(&status(old, "2026-01-01T00:00:00Z"), &status(new, "2026-01-01T00:00:09Z")).unwrap();
        let paths = steps.iter().map(|step| step["path"].as_str().unwrap().replace("/status/", ""));
        paths.filter(|path| path != "reconciledAt").collect()
    }

    #[test]
    fn a_commit_that_changes_nothing_else_patches_the_revision_alone() {
        let one = |revision| json!({"sync": {"status": "Synced", "revision": revision}, "sourceType": "Helm"});
        let many = |revision| json!({"sync": {"status": "Synced", "revisions": ["a", revision]}, "sourceType": "Helm"});
        assert_eq!(paths(one("a"), one("b")), ["sync/revision"]);
        assert_eq!(paths(many("a"), many("b")), ["sync/revisions"]);
        for (old, new) in [(one("a"), many("b")), (many("a"), one("b")), (one("a"), one(""))] {
            assert_eq!(paths(old, new), ["sync"]);
        }
        let drifted = json!({"sync": {"status": "OutOfSync", "revision": "b"}, "sourceType": "Helm"});
        assert_eq!(paths(one("a"), drifted), ["sync"]);
        assert_eq!(paths(one("a"), json!({"sync": one("b")["sync"]})), ["sourceType", "sync"]);
    }
}
