//! What happens to an Application, as a log line and a Kubernetes Event.

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use windlass_api::{Application, OperationPhase, Time, names};
use windlass_cluster::{Api, Resource};
use windlass_core::conditions::POLICY_ERROR;
use windlass_core::object::text;
use windlass_core::sync::lifecycle::is_request_of;

use crate::writer::StatusWriter;

/// Events beyond this backlog are logged only. A sync never waits for one.
const BACKLOG: usize = 4096;
const MAX_MESSAGE_BYTES: usize = 1024;

pub struct Events(mpsc::Sender<String>);

impl Events {
    pub fn start(api: Api, writer: StatusWriter) -> Self {
        let (sender, mut queue) = mpsc::channel::<String>(BACKLOG);
        tokio::spawn(async move {
            while let Some(event) = queue.recv().await {
                let event: Value = serde_json::from_str(&event).unwrap_or_default();
                let _turn = writer.turn().await;
                if let Err(error) =
                    api.create(&Resource::core("events", text(&event["metadata"]["namespace"])), &event).await
                {
                    tracing::warn!(%error, "cannot create an Event");
                }
            }
        });
        Self(sender)
    }

    /// Records what changed between two stored versions of an Application.
    pub fn changes(&self, old: &Application, new: &Application) {
        let (before, after) = (&old.status, &new.status);
        if before.sync.is_some() && before.sync_code() != after.sync_code() {
            self.record(
                new,
                false,
                "ResourceUpdated",
                &format!("Updated sync status: {} -> {}", before.sync_code(), after.sync_code()),
            );
        }
        if before.health.is_some() && before.health_code() != after.health_code() {
            self.record(
                new,
                false,
                "ResourceUpdated",
                &format!("Updated health status: {} -> {}", before.health_code(), after.health_code()),
            );
        }
        for error in after.conditions.iter().filter(|condition| {
            condition.kind.ends_with("Error")
                && condition.kind != POLICY_ERROR
                && !before.conditions.contains(condition)
        }) {
            self.record(new, true, &error.kind, &error.message);
        }
        let Some(state) =
            after.operation_state.as_ref().filter(|state| Some(*state) != before.operation_state.as_ref())
        else {
            return;
        };
        let revisions = state.sync_result.as_ref().map(|result| result.all_revisions().join(", ")).unwrap_or_default();
        if before
            .operation_state
            .as_ref()
            .is_none_or(|earlier| earlier.phase.is_finished() || !is_request_of(earlier, &state.operation))
        {
            let initiator = &state.operation.initiated_by;
            let message = match initiator.username.as_str() {
                _ if initiator.automated => format!("Initiated automated sync to '{revisions}'"),
                "" => format!("Initiated sync to '{revisions}'"),
                user => format!("{user} initiated sync to '{revisions}'"),
            };
            self.record(new, false, "OperationStarted", &message);
        }
        match state.phase {
            OperationPhase::Succeeded => {
                self.record(new, false, "OperationCompleted", &format!("Sync operation to {revisions} succeeded"))
            }
            phase if phase.is_failure() => self.record(
                new,
                true,
                "OperationCompleted",
                &format!("Sync operation to {revisions} failed: {}", state.message),
            ),
            _ => {}
        }
    }

    pub fn record(&self, application: &Application, is_warning: bool, reason: &str, message: &str) {
        let metadata = &application.metadata;
        if is_warning {
            tracing::warn!(application = metadata.name, namespace = metadata.namespace, reason, "{message}");
        } else {
            tracing::info!(application = metadata.name, namespace = metadata.namespace, reason, "{message}");
        }
        let now = Time::from(Timestamp::now());
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"generateName": format!("{}-", metadata.name), "namespace": metadata.namespace},
            "involvedObject": {
                "apiVersion": names::API_VERSION,
                "kind": "Application",
                "name": metadata.name,
                "namespace": metadata.namespace,
                "uid": metadata.uid,
                "resourceVersion": metadata.resource_version,
            },
            "source": {"component": names::STATUS_MANAGER},
            "type": if is_warning { "Warning" } else { "Normal" },
            "reason": reason,
            "message": message.split_at(message.floor_char_boundary(MAX_MESSAGE_BYTES)).0,
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
        });
        // As text, a backlog takes a tenth of the memory.
        let _ = self.0.try_send(event.to_string());
    }
}
