//! Says in an Application's status that it cannot be reconciled at all, with the smallest write that can do so. The
//! status would otherwise go on saying what was true before.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use windlass_api::{Application, Condition, SyncCode};
use windlass_core::conditions::{self, ConditionType};
use windlass_core::object::{ApplicationKey, text};
use windlass_core::redact;
use windlass_store::{Store, applications_in};

/// For an Application that Kubernetes has stored and Windlass cannot parse.
pub async fn report_unreadable(store: Arc<Store>, key: ApplicationKey, json: String) {
    let object: Value = serde_json::from_str(&json).unwrap_or_default();
    // From a tree, the error has no position, which would change with each write.
    let Err(error) = Application::deserialize(&object) else { return };
    let stored = Vec::<Condition>::deserialize(&object["status"]["conditions"]).unwrap_or_default();
    let message = format!("the Application cannot be read, and is left alone until it is corrected: {error}");
    report(&store, &key, text(&object["metadata"]["resourceVersion"]), &stored, &message).await;
}

pub async fn report_failure(store: &Store, application: &Application, message: &str) {
    let (metadata, conditions) = (&application.metadata, &application.status.conditions);
    report(store, &ApplicationKey::of(metadata), &metadata.resource_version, conditions, message).await;
}

async fn report(store: &Store, key: &ApplicationKey, resource_version: &str, stored: &[Condition], message: &str) {
    let condition = conditions::new(ConditionType::ComparisonError, redact::message(message, []));
    let conditions = conditions::settle(vec![condition], stored, Timestamp::now().into());
    if conditions == stored {
        return;
    }
    let status = json!({"conditions": conditions, "sync": {"status": SyncCode::Unknown}});
    let patch = json!({"metadata": {"resourceVersion": resource_version}, "status": status});
    if let Err(error) = store.api.merge_patch(&applications_in(&key.namespace), &key.name, &patch).await {
        tracing::warn!(application = key.name, namespace = key.namespace, %error, "cannot store a condition");
    }
}
