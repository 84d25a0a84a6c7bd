//! Shapes a live object for `argocd app diff`, which works out a diff of its own.
//!
//! That program removes the ignored fields from both sides, fills in Kubernetes' defaults, and prints the result
//! against the `normalizedLiveState` that it was sent, as it was sent (`findAndPrintDiff` in
//! <https://github.com/argoproj/argo-cd/blob/v3.4.3/cmd/argocd/commands/app.go>). So an ignored field shows as a
//! difference unless that state already has what the program will put in its place.

use serde_json::{Value, json};

use crate::diff::JqPath;
use crate::object::{ObjectKey, items, text};

/// Removes the fields that JSON pointers name and jq selected. As in the client, a map that is left empty stays.
pub fn remove_ignored(object: &mut Value, pointers: &[String], selected: &[JqPath]) {
    let escape = |step: &Value| match step.as_str() {
        Some(name) => format!("/{}", name.replace('~', "~0").replace('/', "~1")),
        None => format!("/{step}"),
    };
    // The last comes first, so that removing an item of a list does not move those that are still to go.
    let mut selected: Vec<&JqPath> = selected.iter().collect();
    selected.sort_by_cached_key(|path| path.iter().map(|step| (step.as_u64(), text(step))).collect::<Vec<_>>());
    selected.dedup();
    let selected = selected.iter().rev().map(|path| path.iter().map(escape).collect::<String>());
    for pointer in selected.chain(pointers.iter().cloned()) {
        let Some((parent, last)) = pointer.rsplit_once('/') else { continue };
        match object.pointer_mut(parent) {
            Some(Value::Object(fields)) => drop(fields.remove(&last.replace("~1", "/").replace("~0", "~"))),
            Some(Value::Array(values)) => {
                if let Some(index) = last.parse().ok().filter(|index| *index < values.len()) {
                    values.remove(index);
                }
            }
            _ => {}
        }
    }
}

/// Gives each field of `live` that `shown` lacks the value that the client will give it: the declared one, or else its
/// default. `declared` has been through [`remove_ignored`], so it still has the fields that are ignored by their
/// manager, which the client cannot tell.
pub fn fill_ignored(shown: &mut Value, live: &Value, declared: &Value) {
    fill(shown, live, declared, &defaults(&ObjectKey::of(live)));
}

fn fill(shown: &mut Value, live: &Value, declared: &Value, defaults: &Value) {
    match (shown, live) {
        (Value::Object(shown), Value::Object(live)) => {
            for (name, live) in live {
                if !shown.contains_key(name) {
                    let value = match (&declared[name], defaults.get(name)) {
                        (Value::Null, None) => continue,
                        (Value::Null, Some(_)) if name == "imagePullPolicy" => pull_policy(shown.get("image")).into(),
                        (Value::Null, Some(default)) => default.clone(),
                        (declared, _) => declared.clone(),
                    };
                    shown.insert(name.clone(), value);
                }
                let inner = defaults.get(name).unwrap_or(&defaults[format!("{name}?")]);
                if let Some(field) = shown.get_mut(name) {
                    fill(field, live, &declared[name], inner);
                }
            }
        }
        (Value::Array(shown), Value::Array(live)) => {
            let length = shown.len();
            for (position, item) in shown.iter_mut().enumerate() {
                let [live, declared] = [live.as_slice(), items(declared)].map(|list| match item.get("name") {
                    Some(name) => list.iter().find(|other| other["name"] == *name),
                    None => list.get(position).filter(|_| list.len() == length),
                });
                fill(item, live.unwrap_or(&Value::Null), declared.unwrap_or(&Value::Null), defaults);
            }
        }
        _ => {}
    }
}

fn pull_policy(image: Option<&Value>) -> &'static str {
    let name = image.map_or("", text).rsplit('/').next().unwrap_or_default();
    let is_latest = !name.is_empty() && (!name.contains(':') || name.ends_with(":latest"));
    if is_latest { "Always" } else { "IfNotPresent" }
}

/// The defaults that the client knows, which are those of Kubernetes' own kinds. A name that ends in `?` has none
/// itself, but its fields, or those of its items, do.
fn defaults(key: &ObjectKey) -> Value {
    let probe = json!({"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3});
    let container = json!({
        "imagePullPolicy": "IfNotPresent",
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "ports?": {"protocol": "TCP"},
        "livenessProbe?": probe,
        "readinessProbe?": probe,
        "startupProbe?": probe,
    });
    let mode = json!({"defaultMode": 420});
    let pod = json!({"spec?": {
        "dnsPolicy": "ClusterFirst",
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "terminationGracePeriodSeconds": 30,
        "containers?": container,
        "initContainers?": container,
        "volumes?": {"configMap?": mode, "secret?": mode, "projected?": mode},
    }});
    let rolling = |settings: Value| json!({"type": "RollingUpdate", "rollingUpdate": settings});
    let spec = match (key.group.as_str(), key.kind.as_str()) {
        ("", "Pod") => return pod,
        ("admissionregistration.k8s.io", "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration") => {
            return json!({"webhooks?": {
                "failurePolicy": "Fail",
                "matchPolicy": "Equivalent",
                "namespaceSelector": {},
                "objectSelector": {},
                "reinvocationPolicy": "Never",
                "timeoutSeconds": 10,
                "rules?": {"scope": "*"},
            }});
        }
        ("apps", "Deployment") => json!({
            "replicas": 1,
            "revisionHistoryLimit": 10,
            "progressDeadlineSeconds": 600,
            "strategy": {
                "type": "RollingUpdate",
                "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"},
                // The client adds its defaults as a strategic merge patch, and leaves this directive of it in.
                "$retainKeys": ["rollingUpdate", "type"],
            },
            "template?": pod,
        }),
        ("apps", "StatefulSet") => json!({
            "replicas": 1,
            "revisionHistoryLimit": 10,
            "podManagementPolicy": "OrderedReady",
            "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Retain", "whenScaled": "Retain"},
            "updateStrategy": rolling(json!({"partition": 0})),
            "template?": pod,
        }),
        ("apps", "DaemonSet") => json!({
            "revisionHistoryLimit": 10,
            "updateStrategy": rolling(json!({"maxSurge": 0, "maxUnavailable": 1})),
            "template?": pod,
        }),
        ("apps", "ReplicaSet") | ("", "ReplicationController") => json!({"replicas": 1, "template?": pod}),
        ("batch", "Job") => json!({"backoffLimit": 6, "parallelism": 1, "suspend": false, "template?": pod}),
        ("batch", "CronJob") => json!({
            "concurrencyPolicy": "Allow",
            "suspend": false,
            "successfulJobsHistoryLimit": 3,
            "failedJobsHistoryLimit": 1,
            "jobTemplate?": {"spec?": {"template?": pod}},
        }),
        ("", "Service") => json!({
            "type": "ClusterIP",
            "sessionAffinity": "None",
            "internalTrafficPolicy": "Cluster",
            "externalTrafficPolicy": "Cluster",
            "ports?": {"protocol": "TCP"},
        }),
        ("", "PersistentVolumeClaim") => json!({"volumeMode": "Filesystem"}),
        ("autoscaling", "HorizontalPodAutoscaler") => json!({"minReplicas": 1}),
        _ => return Value::Null,
    };
    json!({"spec?": spec})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn removing_leaves_empty_maps_and_takes_the_right_items() {
        let mut object = json!({"data": {"a/b": 1}, "list": [0, 1, 2, 3]});
        let selected = [vec![json!("list"), json!(0)], vec![json!("list"), json!(2)], vec![json!("list"), json!(9)]];
        remove_ignored(&mut object, &["/data/a~1b".into(), "/absent/a".into(), String::new()], &selected);
        assert_eq!(object, json!({"data": {}, "list": [1, 3]}));
    }

    #[test]
    fn an_ignored_field_gets_its_declared_value_or_its_default_and_no_other_field_changes() {
        let deployment = |spec: Value, container: Value| {
            let mut object = json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": spec});
            object["spec"]["template"] = json!({"spec": {"containers": [container]}});
            object
        };
        let live = deployment(
            json!({"replicas": 7, "minReadySeconds": 9, "paused": true}),
            json!({"name": "web", "image": "host:5000/web", "imagePullPolicy": "Never", "livenessProbe": {"periodSeconds": 2}}),
        );
        let declared = deployment(json!({"minReadySeconds": 1, "revisionHistoryLimit": 2}), json!({"name": "web"}));
        let mut shown = deployment(json!({}), json!({"name": "web", "image": "host:5000/web"}));
        fill_ignored(&mut shown, &live, &declared);
        let container = json!({"name": "web", "image": "host:5000/web", "imagePullPolicy": "Always"});
        assert_eq!(shown, deployment(json!({"replicas": 1, "minReadySeconds": 1}), container));
    }
}
