//! What keeps a small commit from doing large damage.

mod approvals;
mod exits;
mod moves;
mod routes;
mod unwatched;
mod waiting;

use crate::harness::objects::object;
use crate::harness::{App, Case, With, json, wait};

/// Gives the test a project of its own, with a policy of one rule that is in force when this returns.
pub fn enforce(case: &Case, stage: &str, when: &str, action: &str) {
    case.create_project(json!({}));
    let rule = json!({"name": "the-rule", "stage": stage, "when": when, "action": action, "message": "ask first"});
    let spec = json!({"spec": {"match": {"projects": [case.name]}, "rules": [rule]}});
    case.kube.create(&case.control_namespace, &object("windlass.dev/v1alpha1", "ChangePolicy", &case.name).with(spec));
    wait::until("the policy to be in force", || {
        !case.kube.get("ChangePolicy", &case.control_namespace, &case.name).unwrap()["status"]["observedGeneration"]
            .is_null()
    });
}

/// The digest of the plan that waits for approval.
pub fn pending(app: &App) -> String {
    app.await_condition("ApprovalPendingWarning").split("plan ").nth(1).unwrap()[..32].to_owned()
}

pub fn approve(app: &App, digest: &str) {
    app.patch(json!({"metadata": {"annotations": {"windlass.dev/approved-plan": digest}}}));
}
