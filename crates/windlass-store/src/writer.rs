//! The one way in which the controller writes to an Application.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use windlass_api::Application;
use windlass_api::names::annotation;
use windlass_cluster::{Api, ApiError};
use windlass_reconcile::Update;

use crate::applications_in;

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
    /// `has_annotations` says whether the stored object has that field.
    pub async fn write(
        &self,
        api: &Api,
        stored: &Application,
        has_annotations: bool,
        update: &Update,
    ) -> Result<Application, ApiError> {
        let (metadata, patch) = (&stored.metadata, patch(stored, has_annotations, update)?);
        Ok(serde_json::from_value(
            api.json_patch(&applications_in(&metadata.namespace), &metadata.name, &patch).await?,
        )?)
    }
}

impl Drop for Syncing<'_> {
    fn drop(&mut self) {
        self.0.syncing.send_modify(|count| *count -= 1);
    }
}

/// A JSON patch, because a merge patch would drop the nulls in Helm values. It replaces only the fields of the status
/// that changed, and so keeps those that Windlass does not know.
fn patch(stored: &Application, has_annotations: bool, update: &Update) -> Result<Value, serde_json::Error> {
    let set =
        |path: &str, value: Value| Value::from_iter([("op", "add".into()), ("path", path.into()), ("value", value)]);
    let remove = |path: &str| json!({"op": "remove", "path": path});
    let mut steps = vec![set("/metadata/resourceVersion", json!(stored.metadata.resource_version))];
    // Compared as text: most of a status stays as it is, and a tree of it would cost more than the rest of a pass.
    let (old, new) = (serde_json::to_string(&stored.status)?, serde_json::to_string(&update.status)?);
    let (old, fields): (Fields<'_>, Fields<'_>) = (serde_json::from_str(&old)?, serde_json::from_str(&new)?);
    if old.is_empty() {
        steps.push(set("/status", serde_json::from_str(&new)?));
    } else {
        steps.extend(
            old.keys().filter(|name| !fields.contains_key(*name)).map(|name| remove(&format!("/status/{name}"))),
        );
        for (name, value) in
            fields.iter().filter(|(name, value)| old.get(*name).map(|old| old.get()) != Some(value.get()))
        {
            steps.push(set(&format!("/status/{name}"), serde_json::from_str(value.get())?));
        }
    }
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
