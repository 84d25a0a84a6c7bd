//! The health of Kubernetes' own kinds.

use serde_json::Value;
use windlass_api::Health;
use windlass_api::HealthCode::{Degraded, Healthy, Progressing, Suspended, Unknown};

use crate::object::{annotation, items, text};

pub(super) fn check_for(group: &str, kind: &str) -> Option<fn(&Value) -> Health> {
    Some(match (group, kind) {
        ("apps", "Deployment") => deployment,
        ("apps", "StatefulSet") => stateful_set,
        ("apps", "DaemonSet") => daemon_set,
        ("apps", "ReplicaSet") => replica_set,
        ("", "Pod") => pod,
        ("", "Service") => service,
        ("", "PersistentVolumeClaim") => claim,
        ("batch", "Job") => job,
        ("batch", "CronJob") => cron_job,
        ("networking.k8s.io" | "extensions", "Ingress") => load_balancer,
        ("autoscaling", "HorizontalPodAutoscaler") => autoscaler,
        ("apiregistration.k8s.io", "APIService") => api_service,
        _ => return None,
    })
}

/// Kubernetes leaves out a count that is zero.
fn count(value: &Value) -> i64 {
    value.as_i64().unwrap_or(0)
}

fn condition<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    items(&object["status"]["conditions"]).iter().find(|condition| condition["type"] == name)
}

fn true_condition<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    condition(object, name).filter(|condition| condition["status"] == "True")
}

fn healthy() -> Health {
    Health::new(Healthy, "")
}

fn unobserved(object: &Value) -> Option<Health> {
    (count(&object["metadata"]["generation"]) > count(&object["status"]["observedGeneration"]))
        .then(|| Health::new(Progressing, "Its controller has not seen the latest change yet"))
}

fn short_of(have: &Value, wanted: i64, state: &str) -> Option<Health> {
    let have = count(have);
    (have < wanted).then(|| Health::new(Progressing, format!("{have} of {wanted} Pods are {state}")))
}

fn deployment(object: &Value) -> Health {
    let (spec, status) = (&object["spec"], &object["status"]);
    if spec["paused"] == true {
        return Health::new(Suspended, "The rollout is paused");
    }
    let is_late = condition(object, "Progressing").is_some_and(|found| found["reason"] == "ProgressDeadlineExceeded");
    let updated = count(&status["updatedReplicas"]);
    let old = count(&status["replicas"]).saturating_sub(updated);
    unobserved(object)
        .or_else(|| is_late.then(|| Health::new(Degraded, "The rollout has passed its progress deadline")))
        .or_else(|| short_of(&status["updatedReplicas"], count(&spec["replicas"]), "updated"))
        .or_else(|| (old > 0).then(|| Health::new(Progressing, format!("Old Pods still to stop: {old}"))))
        .or_else(|| short_of(&status["availableReplicas"], updated, "available"))
        .unwrap_or_else(healthy)
}

fn stateful_set(object: &Value) -> Health {
    let (spec, status) = (&object["spec"], &object["status"]);
    if count(&status["observedGeneration"]) == 0 {
        return Health::new(Progressing, "Its controller has not seen it yet");
    }
    let (replicas, strategy) = (count(&spec["replicas"]), &spec["updateStrategy"]);
    let update = || match (text(&strategy["type"]), &strategy["rollingUpdate"]) {
        ("OnDelete", _) => None,
        ("RollingUpdate", rolling @ Value::Object(_)) => {
            short_of(&status["updatedReplicas"], replicas.saturating_sub(rolling["partition"].as_i64()?), "updated")
        }
        _ => (status["updateRevision"] != status["currentRevision"])
            .then(|| Health::new(Progressing, format!("Pods are moving to {}", text(&status["updateRevision"])))),
    };
    unobserved(object)
        .or_else(|| short_of(&status["readyReplicas"], replicas, "ready"))
        .or_else(update)
        .unwrap_or_else(healthy)
}

fn daemon_set(object: &Value) -> Health {
    let status = &object["status"];
    let wanted = count(&status["desiredNumberScheduled"]);
    unobserved(object)
        .or_else(|| (object["spec"]["updateStrategy"]["type"] == "OnDelete").then(healthy))
        .or_else(|| short_of(&status["updatedNumberScheduled"], wanted, "updated"))
        .or_else(|| short_of(&status["numberAvailable"], wanted, "available"))
        .unwrap_or_else(healthy)
}

fn replica_set(object: &Value) -> Health {
    unobserved(object)
        .or_else(|| {
            true_condition(object, "ReplicaFailure").map(|found| Health::new(Degraded, text(&found["message"])))
        })
        .or_else(|| short_of(&object["status"]["availableReplicas"], count(&object["spec"]["replicas"]), "available"))
        .unwrap_or_else(healthy)
}

fn pod(object: &Value) -> Health {
    let status = &object["status"];
    let containers = items(&status["containerStatuses"]);
    // A Pod that runs to completion may be a hook, which must not count as failed while it can still succeed.
    let runs_forever = !matches!(text(&object["spec"]["restartPolicy"]), "Never" | "OnFailure");
    if let Some(problem) = containers.iter().find_map(stuck_container).filter(|_| runs_forever) {
        return Health::new(Degraded, problem);
    }
    let message = text(&status["message"]);
    let has_crashed = |container: &&Value| container["lastState"]["terminated"].is_object();
    match text(&status["phase"]) {
        "Succeeded" => Health::new(Healthy, message),
        "Failed" if message.is_empty() => {
            let mut all = items(&status["initContainerStatuses"]).iter().chain(containers);
            Health::new(Degraded, all.find_map(failed_container).unwrap_or_default())
        }
        "Failed" => Health::new(Degraded, message),
        "Running" if runs_forever && true_condition(object, "Ready").is_some() => Health::new(Healthy, message),
        "Running" if runs_forever => match containers.iter().find(has_crashed) {
            Some(container) => {
                Health::new(Degraded, format!("Not ready since container {} restarted", text(&container["name"])))
            }
            None => Health::new(Progressing, message),
        },
        "Pending" | "Running" => Health::new(Progressing, message),
        _ => Health::new(Unknown, message),
    }
}

fn stuck_container(container: &Value) -> Option<&str> {
    let waiting = &container["state"]["waiting"];
    let reason = text(&waiting["reason"]);
    let is_stuck = reason.starts_with("Err") || reason.ends_with("Error") || reason.ends_with("BackOff");
    is_stuck.then(|| waiting["message"].as_str().unwrap_or(reason))
}

fn failed_container(container: &Value) -> Option<String> {
    let end = &container["state"]["terminated"];
    let (name, code) = (text(&container["name"]), count(&end["exitCode"]));
    match text(&end["message"]) {
        "" if end["reason"] == "OOMKilled" => Some(format!("Container {name} ran out of memory (OOMKilled)")),
        "" => (code != 0).then(|| format!("Container {name} ended with exit code {code}")),
        message => Some(message.to_owned()),
    }
}

fn job(object: &Value) -> Health {
    let mut outcomes = [("Failed", Degraded), ("Complete", Healthy), ("Suspended", Suspended)].into_iter();
    outcomes
        .find_map(|(name, code)| Some(Health::new(code, text(&true_condition(object, name)?["message"]))))
        .unwrap_or_else(|| Health::new(Progressing, ""))
}

/// A CronJob that is suspended or running is Healthy, so that it never holds up a sync.
fn cron_job(object: &Value) -> Health {
    let status = &object["status"];
    if object["spec"]["suspend"] == true {
        return Health::new(Healthy, "The schedule is suspended");
    }
    if status.is_null() {
        return Health::new(Progressing, "It has no status yet");
    }
    // The API server writes these in UTC with a fixed width, so they sort as text.
    match (status["lastScheduleTime"].as_str(), status["lastSuccessfulTime"].as_str()) {
        (None, _) => Health::new(Healthy, "It has not run yet"),
        _ if !items(&status["active"]).is_empty() => Health::new(Healthy, "A Job is running"),
        (_, None) => Health::new(Healthy, "No run has succeeded yet"),
        (started, succeeded) if succeeded < started => Health::new(Degraded, "The last run did not succeed"),
        _ => Health::new(Healthy, "The last run succeeded"),
    }
}

fn service(object: &Value) -> Health {
    if object["spec"]["type"] == "LoadBalancer" { load_balancer(object) } else { healthy() }
}

fn load_balancer(object: &Value) -> Health {
    match items(&object["status"]["loadBalancer"]["ingress"]) {
        [] => Health::new(Progressing, "It has no address yet"),
        _ => healthy(),
    }
}

fn claim(object: &Value) -> Health {
    match text(&object["status"]["phase"]) {
        "Bound" => healthy(),
        "Pending" => Health::new(Progressing, "It is not bound to a volume yet"),
        "Lost" => Health::new(Degraded, "Its volume is lost"),
        _ => Health::new(Unknown, ""),
    }
}

/// The first condition that tells anything decides.
fn autoscaler(object: &Value) -> Health {
    // autoscaling/v1 has no field for conditions.
    let annotated: Option<Value> = annotation(object, "autoscaling.alpha.kubernetes.io/conditions")
        .filter(|_| object["apiVersion"] == "autoscaling/v1")
        .and_then(|json| serde_json::from_str(json).ok());
    let conditions = items(annotated.as_ref().unwrap_or(&object["status"]["conditions"]));
    let verdict = conditions.iter().find_map(|condition| {
        let code = match (text(&condition["type"]), text(&condition["reason"])) {
            ("AbleToScale", "FailedGetScale" | "FailedUpdateScale") => Degraded,
            ("ScalingActive", "FailedGetResourceMetric" | "InvalidSelector") => Degraded,
            ("AbleToScale" | "ScalingLimited", _) if condition["status"] == "True" => Healthy,
            _ => return None,
        };
        Some(Health::new(code, text(&condition["message"])))
    });
    verdict.unwrap_or_else(|| Health::new(Progressing, "It is not able to scale yet"))
}

fn api_service(object: &Value) -> Health {
    match condition(object, "Available") {
        Some(found) => {
            Health::new(if found["status"] == "True" { Healthy } else { Progressing }, text(&found["message"]))
        }
        None => Health::new(Progressing, "Its availability has not been checked yet"),
    }
}
