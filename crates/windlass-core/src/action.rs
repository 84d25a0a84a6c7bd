//! The built-in resource actions of Kubernetes' own kinds.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};
use windlass_api::Time;

use crate::object::{ObjectKey, items, remove_field, set_field, text};

/// A Job's name becomes the value of a label of its Pods.
const MAX_JOB_NAME_BYTES: usize = 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltIn {
    pub name: &'static str,
    /// Whether it makes no sense in the object's present state.
    pub is_disabled: bool,
    pub parameters: &'static [&'static str],
}

/// Each holds a whole object.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Change(Value),
    Create(Value),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ActionError {
    #[error("{object} has no action {name:?}")]
    Unknown { object: ObjectKey, name: String },
    #[error("the action scale needs the parameter replicas, a whole number from 0, and got {0:?}")]
    Replicas(String),
    #[error("{0} has ended")]
    Ended(ObjectKey),
}

/// The object's actions, by name.
pub fn offered(object: &Value) -> Vec<BuiltIn> {
    let action = |name, is_disabled| BuiltIn { name, is_disabled, parameters: &[] };
    let (restart, scale) = (action("restart", false), BuiltIn { parameters: &["replicas"], ..action("scale", false) });
    let (is_paused, is_suspended) = (object["spec"]["paused"] == true, object["spec"]["suspend"] == true);
    let key = ObjectKey::of(object);
    match (key.group.as_str(), key.kind.as_str()) {
        ("apps", "Deployment") => vec![action("pause", is_paused), restart, action("resume", !is_paused), scale],
        ("apps", "StatefulSet") => vec![restart, scale],
        ("apps", "DaemonSet") => vec![restart],
        ("batch", "CronJob") => {
            vec![action("create-job", false), action("resume", !is_suspended), action("suspend", is_suspended)]
        }
        ("batch", "Job") => {
            let has_ended = has_ended(object);
            let (resume, suspend) = (has_ended || !is_suspended, has_ended || is_suspended);
            vec![action("resume", resume), action("suspend", suspend), action("terminate", has_ended)]
        }
        _ => Vec::new(),
    }
}

/// Pausing what is paused changes nothing, and is no error: a script may run twice.
pub fn run(
    object: &Value,
    name: &str,
    parameters: &BTreeMap<String, String>,
    now: Timestamp,
) -> Result<Effect, ActionError> {
    let (key, mut changed, time) = (ObjectKey::of(object), object.clone(), Time::from(now));
    if !offered(object).iter().any(|action| action.name == name) {
        return Err(ActionError::Unknown { object: key, name: name.to_owned() });
    }
    match name {
        "restart" => {
            let path = ["spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"];
            set_field(&mut changed, &path, json!(time));
        }
        "scale" => {
            let given = parameters.get("replicas").map_or("", |given| given.trim());
            let replicas = given.parse::<i32>().ok().filter(|count| *count >= 0);
            let replicas = replicas.ok_or_else(|| ActionError::Replicas(given.to_owned()))?;
            set_field(&mut changed, &["spec", "replicas"], replicas.into());
        }
        "pause" => set_field(&mut changed, &["spec", "paused"], true.into()),
        "resume" if key.group == "apps" => drop(remove_field(&mut changed, &["spec", "paused"])),
        "resume" | "suspend" => set_field(&mut changed, &["spec", "suspend"], (name == "suspend").into()),
        "terminate" if has_ended(object) => return Err(ActionError::Ended(key)),
        // The Job controller stops the Pods of a Job with this condition, and then marks it as failed.
        "terminate" => {
            let mut conditions = items(&object["status"]["conditions"]).to_vec();
            conditions.push(json!({
                "type": "FailureTarget",
                "status": "True",
                "reason": "ManuallyTerminated",
                "message": "Someone ran the action terminate",
                "lastTransitionTime": time,
            }));
            set_field(&mut changed, &["status", "conditions"], conditions.into());
        }
        _ => return Ok(Effect::Create(job_of(object, &key, now))),
    }
    Ok(Effect::Change(changed))
}

fn has_ended(job: &Value) -> bool {
    let is_final = |condition: &Value| {
        condition["status"] == "True"
            && matches!(text(&condition["type"]), "Complete" | "Failed" | "FailureTarget" | "SuccessCriteriaMet")
    };
    items(&job["status"]["conditions"]).iter().any(is_final)
}

/// What `kubectl create job --from=cronjob/NAME` makes.
fn job_of(cron_job: &Value, key: &ObjectKey, now: Timestamp) -> Value {
    let (template, suffix) = (&cron_job["spec"]["jobTemplate"], now.strftime("-%y%m%d%H%M%S").to_string());
    let stem = key.name.split_at(key.name.floor_char_boundary(MAX_JOB_NAME_BYTES.saturating_sub(suffix.len()))).0;
    let owner = json!({
        "apiVersion": cron_job["apiVersion"],
        "kind": key.kind,
        "name": key.name,
        "uid": cron_job["metadata"]["uid"],
        "controller": true,
        "blockOwnerDeletion": true,
    });
    let metadata = json!({
        "name": format!("{}{suffix}", stem.trim_end_matches('.')),
        "namespace": key.namespace,
        "labels": template["metadata"]["labels"],
        "annotations": template["metadata"]["annotations"],
        "ownerReferences": [owner],
    });
    let mut job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": template["spec"]});
    set_field(&mut job, &["metadata", "annotations", "cronjob.kubernetes.io/instantiate"], "manual".into());
    job
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(object: &Value, name: &str, replicas: &str) -> Result<Value, ActionError> {
        let parameters = BTreeMap::from([("replicas".to_owned(), replicas.to_owned())]);
        let (Effect::Change(object) | Effect::Create(object)) =
            run(object, name, &parameters, "2026-01-05T10:00:30Z".parse().unwrap())?;
        Ok(object)
    }

    #[test]
    fn a_deployment_is_paused_resumed_scaled_and_restarted() {
        let running = json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": 1}});
        let paused = outcome(&running, "pause", "").unwrap();
        let disabled: Vec<_> = offered(&paused).into_iter().filter(|action| action.is_disabled).collect();
        assert_eq!(disabled.iter().map(|action| action.name).collect::<Vec<_>>(), ["pause"]);
        assert_eq!(outcome(&paused, "resume", "").unwrap(), running);
        assert_eq!(outcome(&running, "scale", " 0").unwrap()["spec"]["replicas"], 0);
        for wrong in ["", "-1", "1.5", "99999999999"] {
            assert_eq!(outcome(&running, "scale", wrong), Err(ActionError::Replicas(wrong.into())));
        }
        let restarted = outcome(&running, "restart", "").unwrap();
        assert!(restarted["spec"]["template"].to_string().contains("2026-01-05T10:00:30Z"));
        assert!(matches!(outcome(&running, "suspend", ""), Err(ActionError::Unknown { .. })));
    }

    #[test]
    fn a_cron_job_makes_a_job_that_it_owns_and_that_is_terminated_once() {
        let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"backoffLimit": 0}});
        let metadata = json!({"name": "n".repeat(52), "uid": "7"});
        let cron_job = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": metadata, "spec": {"jobTemplate": template}});
        let job = outcome(&cron_job, "create-job", "").unwrap();
        assert_eq!(text(&job["metadata"]["name"]).len(), MAX_JOB_NAME_BYTES);
        assert_eq!((&job["metadata"]["ownerReferences"][0]["uid"], &job["spec"]), (&json!("7"), &template["spec"]));
        let terminated = outcome(&job, "terminate", "").unwrap();
        assert!(offered(&terminated).iter().all(|action| action.is_disabled));
        assert!(matches!(outcome(&terminated, "terminate", ""), Err(ActionError::Ended(_))));
    }
}
