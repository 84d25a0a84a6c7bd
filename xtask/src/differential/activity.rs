//! Reads from an Application whether its controller has more to do.

use serde_json::Value;

use crate::bench::stand::System;

pub const DELETION_APPROVED: &str = "argocd.argoproj.io/deletion-approved";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Idle,
    AwaitingConfirmation,
    Busy,
}

pub fn of(application: &Value, system: System, head: &str) -> Activity {
    let status = &application["status"];
    let is_deleting = !application["metadata"]["deletionTimestamp"].is_null();
    let is_syncing = !application["operation"].is_null() || status["operationState"]["phase"] == "Running";
    let awaits_confirmation = match system {
        System::Windlass => has_condition(application, "ApprovalPendingWarning"),
        _ if !application["metadata"]["annotations"][DELETION_APPROVED].is_null() => false,
        // Argo CD has no field for this wait, only the message of `setRunningPhase` in gitops-engine/pkg/sync.
        _ if is_syncing => text(&status["operationState"]["message"]).starts_with("waiting for pruning confirmation"),
        _ => is_deleting && items(&status["resources"]).any(|item| item["requiresDeletionConfirmation"] == true),
    };
    let is_done = if is_deleting {
        has_condition(application, "DeletionError")
    } else {
        // A comparison that failed, as it may on a busy machine, says nothing of what the system would delete.
        let is_compared = status["sync"]["revision"] == head && status["sync"]["status"] != "Unknown";
        !is_syncing && (is_compared || has_condition(application, "InvalidSpecError"))
    };
    if awaits_confirmation && (is_syncing || is_deleting) {
        Activity::AwaitingConfirmation
    } else if is_done {
        Activity::Idle
    } else {
        Activity::Busy
    }
}

pub fn has_condition(application: &Value, kind: &str) -> bool {
    items(&application["status"]["conditions"]).any(|condition| condition["type"] == kind)
}

/// One line for a report. It changes with each operation.
pub fn summary(application: &Value) -> String {
    let (metadata, status) = (&application["metadata"], &application["status"]);
    let mut line = format!("{} is {}", text(&metadata["name"]), text(&status["sync"]["status"]));
    if !metadata["deletionTimestamp"].is_null() {
        line += &format!(", and is being deleted with the finalizers {}", metadata["finalizers"]);
    }
    if let Some(phase) = status["operationState"]["phase"].as_str() {
        let [start, message] = ["startedAt", "message"].map(|field| text(&status["operationState"][field]));
        line += &format!("; the sync of {start} is {phase}: {message:.300}");
    }
    for condition in items(&status["conditions"]) {
        line += &format!("; {}: {:.300}", text(&condition["type"]), text(&condition["message"]));
    }
    line.replace('\n', " ")
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Activity::{AwaitingConfirmation, Busy, Idle};
    use super::*;

    fn on_both(application: &Value) -> [Activity; 2] {
        [System::Argocd, System::Windlass].map(|system| of(application, system, "head"))
    }

    #[test]
    fn only_a_comparison_of_the_newest_commit_is_idle() {
        let compared = |revision, status| json!({"status": {"sync": {"revision": revision, "status": status}}});
        assert_eq!(on_both(&compared("head", "OutOfSync")), [Idle; 2]);
        assert_eq!(on_both(&compared("older", "Synced")), [Busy; 2]);
        assert_eq!(on_both(&compared("head", "Unknown")), [Busy; 2]);
        let mut requested = compared("head", "Synced");
        requested["operation"] = json!({"sync": {}});
        assert_eq!(on_both(&requested), [Busy; 2]);
    }

    #[test]
    fn each_system_shows_a_held_cascade_in_its_own_way() {
        let mut application = json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}});
        assert_eq!(on_both(&application), [Busy; 2]);
        application["status"]["resources"] = json!([{"requiresDeletionConfirmation": true}]);
        assert_eq!(on_both(&application), [AwaitingConfirmation, Busy]);
        application["metadata"]["annotations"][DELETION_APPROVED] = "2026-01-01T00:00:01Z".into();
        application["status"]["conditions"] = json!([{"type": "ApprovalPendingWarning"}]);
        assert_eq!(on_both(&application), [Busy, AwaitingConfirmation]);
    }
}
