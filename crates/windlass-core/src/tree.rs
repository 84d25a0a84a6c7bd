//! What the resource tree shows of one object, besides its name and health.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use windlass_api::{NameValue, NetworkingInfo, ResourceNode, ResourceRef, StringMap};

use crate::links::external_urls;
use crate::object::{ObjectKey, annotation, items, text};

pub const REVISION: &str = "deployment.kubernetes.io/revision";

pub fn key(node: &ResourceNode) -> ObjectKey {
    ObjectKey::new(&node.group, &node.kind, &node.namespace, &node.name)
}

/// The fields of a Pod that its health and [`describe`] read. A cluster may have 100,000 Pods.
pub fn reduce_pod(pod: &Value) -> Value {
    let pick = |object: &Value, names: &[&str]| -> Value {
        let is_set = |value: &&Value| !value.is_null() && **value != false && **value != 0;
        let found = names.iter().filter_map(|name| Some((name.to_string(), object.get(name).filter(is_set)?.clone())));
        found.collect::<Map<_, _>>().into()
    };
    let state = |state: &Value| -> Value {
        let phases = state.as_object().into_iter().flatten();
        phases.map(|(name, why)| (name.clone(), pick(why, &["reason", "message", "exitCode"]))).collect()
    };
    let container = |status: &Value| {
        let mut reduced = pick(status, &["name", "ready", "restartCount"]);
        for field in ["state", "lastState"]
            .into_iter()
            .filter(|field| status[field].as_object().is_some_and(|state| !state.is_empty()))
        {
            reduced[field] = state(&status[field]);
        }
        reduced
    };
    let (mut spec, mut status) =
        (pick(&pod["spec"], &["restartPolicy", "nodeName"]), pick(&pod["status"], &["phase", "reason", "message"]));
    for field in ["containers", "initContainers"] {
        for declared in items(&pod["spec"][field]) {
            push(&mut spec[field], pick(declared, &["image", "restartPolicy"]));
        }
    }
    for field in ["containerStatuses", "initContainerStatuses"] {
        items(&pod["status"][field]).iter().for_each(|found| push(&mut status[field], container(found)));
    }
    let is_telling = |condition: &&Value| condition["type"] == "Ready" || is_unscheduled(condition);
    for condition in items(&pod["status"]["conditions"]).iter().filter(is_telling) {
        let fields = ["type", "status", "reason", "message"];
        push(&mut status["conditions"], pick(condition, &fields[..if is_unscheduled(condition) { 4 } else { 2 }]));
    }
    json!({"metadata": pick(&pod["metadata"], &["labels", "deletionTimestamp"]), "spec": spec, "status": status})
}

fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(list) => list.push(item),
        _ => *list = json!([item]),
    }
}

fn is_unscheduled(condition: &Value) -> bool {
    condition["type"] == "PodScheduled" && condition["status"] == "False"
}

/// Fills in a node's details from its object.
pub fn describe(node: &mut ResourceNode, object: &Value) {
    let (spec, key) = (&object["spec"], key(node));
    // A dashboard makes links of these, so a `javascript:` address must not get through.
    let is_web = |link: &String| {
        let address = link.split_once('|').map_or(link.as_str(), |(_title, address)| address);
        url::Url::parse(address).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
    };
    let mut network = NetworkingInfo {
        external_urls: external_urls(object).into_iter().filter(is_web).collect(),
        ..NetworkingInfo::default()
    };
    let labels = |value: &Value| StringMap::deserialize(value).unwrap_or_default();
    let addresses = || Vec::deserialize(&object["status"]["loadBalancer"]["ingress"]).unwrap_or_default();
    let revision = match &object["revision"] {
        Value::Number(number) if key.is("apps", "ControllerRevision") => Some(number.to_string()),
        _ => annotation(object, REVISION).map(str::to_owned),
    };
    node.info.extend(revision.map(|revision| note("Revision", format!("Rev:{revision}"))));
    if key.is("", "Pod") {
        let containers = items(&spec["containers"]).iter().chain(items(&spec["initContainers"]));
        let images: BTreeSet<&str> = containers.map(|container| text(&container["image"])).collect();
        node.images = images.into_iter().map(str::to_owned).collect();
        node.info.extend(pod_notes(object));
        network.labels = labels(&object["metadata"]["labels"]);
    } else if key.is("", "Service") {
        (network.target_labels, network.ingress) = (labels(&spec["selector"]), addresses());
    } else if key.is("networking.k8s.io", "Ingress") {
        let paths = items(&spec["rules"]).iter().flat_map(|rule| items(&rule["http"]["paths"]));
        let backends = paths.map(|path| &path["backend"]).chain([&spec["defaultBackend"]]);
        let services: BTreeSet<&str> = backends.filter_map(|backend| backend["service"]["name"].as_str()).collect();
        let target = |name: &str| ResourceRef {
            kind: "Service".into(),
            namespace: key.namespace.clone(),
            name: name.into(),
            ..ResourceRef::default()
        };
        (network.target_refs, network.ingress) = (services.into_iter().map(target).collect(), addresses());
    }
    node.networking_info = Some(network).filter(|network| *network != NetworkingInfo::default());
}

fn note(name: &str, value: impl Into<String>) -> NameValue {
    NameValue { name: name.into(), value: value.into() }
}

fn pod_notes(pod: &Value) -> Vec<NameValue> {
    let (spec, status) = (&pod["spec"], &pod["status"]);
    let statuses = || items(&status["initContainerStatuses"]).iter().chain(items(&status["containerStatuses"]));
    let sidecars = items(&spec["initContainers"]).iter().filter(|container| container["restartPolicy"] == "Always");
    let total = items(&spec["containers"]).len() + sidecars.count();
    let ready = statuses().filter(|found| found["ready"] == true && found["state"]["running"].is_object()).count();
    let restarts = statuses().filter_map(|found| found["restartCount"].as_u64()).fold(0, u64::saturating_add);
    let unscheduled = items(&status["conditions"]).iter().find(|condition| is_unscheduled(condition));
    let notes = [
        note("Status Reason", pod_reason(pod)),
        note("Node", text(&spec["nodeName"])),
        note("Containers", format!("{ready}/{total}")),
        note("Restart Count", if restarts > 0 { restarts.to_string() } else { String::new() }),
        note("Scheduling", unscheduled.map_or("", |condition| text(&condition["message"]))),
    ];
    notes.into_iter().filter(|note| !note.value.is_empty()).collect()
}

/// The word that `kubectl get pods` shows as the status.
fn pod_reason(pod: &Value) -> String {
    let status = &pod["status"];
    let phase = text(&status["phase"]);
    let trouble = |container: &Value| {
        let (waiting, ended) = (&container["state"]["waiting"], &container["state"]["terminated"]);
        let reason = waiting["reason"].as_str().or(ended["reason"].as_str()).map(str::to_owned);
        let reason = reason.or_else(|| ended["exitCode"].as_i64().map(|code| format!("ExitCode:{code}")));
        reason.filter(|reason| !matches!(reason.as_str(), "Completed" | "ExitCode:0" | "PodInitializing"))
    };
    let starters = items(&status["initContainerStatuses"]);
    let is_through = |container: &&Value| container["ready"] == true || container["state"]["terminated"].is_object();
    let through = starters.iter().filter(is_through).count();
    if pod["metadata"]["deletionTimestamp"].is_string() && !matches!(phase, "Succeeded" | "Failed") {
        "Terminating".into()
    } else if let Some(reason) = starters.iter().find_map(trouble) {
        format!("Init:{reason}")
    } else if phase == "Pending" && through < starters.len() {
        format!("Init:{through}/{}", starters.len())
    } else {
        let overall = status["reason"].as_str().unwrap_or(if phase == "Succeeded" { "Completed" } else { phase });
        items(&status["containerStatuses"]).iter().find_map(trouble).unwrap_or_else(|| overall.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::health::Checks;

    fn described(group: &str, kind: &str, object: &Value) -> ResourceNode {
        let mut node = ResourceNode { group: group.into(), kind: kind.into(), ..ResourceNode::default() };
        describe(&mut node, object);
        node
    }

    #[test]
    fn a_reduced_pod_has_the_health_and_the_details_of_the_whole_one() {
        let running = json!({"name": "a", "ready": true, "state": {"running": {"startedAt": "then"}}, "imageID": "x"});
        let waiting = |reason| json!({"name": "a", "state": {"waiting": {"reason": reason, "message": "why"}}});
        let crashed = json!({"name": "a", "restartCount": 3, "state": {"running": {}}, "lastState": {"terminated": {"exitCode": 1}}});
        let failed = json!({"name": "a", "state": {"terminated": {"exitCode": 7}}});
        let ready = json!([{"type": "Ready", "status": "True"}, {"type": "Initialized", "status": "True"}]);
        for (status, reason) in [
            (json!({"phase": "Running", "containerStatuses": [running], "conditions": ready}), "Running"),
            (json!({"phase": "Pending", "containerStatuses": [waiting("ImagePullBackOff")]}), "ImagePullBackOff"),
            (json!({"phase": "Pending", "initContainerStatuses": [waiting("ErrImagePull")]}), "Init:ErrImagePull"),
            (json!({"phase": "Pending", "initContainerStatuses": [waiting("PodInitializing")]}), "Init:0/1"),
            (json!({"phase": "Running", "containerStatuses": [crashed]}), "Running"),
            (json!({"phase": "Failed", "containerStatuses": [failed]}), "ExitCode:7"),
            (json!({"phase": "Failed", "reason": "Evicted", "message": "no disk"}), "Evicted"),
        ] {
            let spec = json!({"containers": [{"image": "web:1", "env": [{"name": "A", "value": "hush"}]}]});
            let whole = json!({"apiVersion": "v1", "kind": "Pod", "spec": spec, "status": status});
            let mut reduced = reduce_pod(&whole);
            assert!(!reduced.to_string().contains("hush"));
            (reduced["apiVersion"], reduced["kind"]) = ("v1".into(), "Pod".into());
            assert_eq!(Checks::default().judge(&reduced), Checks::default().judge(&whole), "{status}");
            let node = described("", "Pod", &reduced);
            assert_eq!(node, described("", "Pod", &whole), "{status}");
            assert_eq!((node.info[0].value.as_str(), node.images), (reason, vec!["web:1".to_owned()]));
        }
    }

    #[test]
    fn only_web_addresses_become_links() {
        let links =
            json!({"link.argocd.argoproj.io/a": "Logs|https://logs", "link.argocd.argoproj.io/b": "javascript:run()"});
        let node = described("", "ConfigMap", &json!({"metadata": {"annotations": links}}));
        assert_eq!(node.networking_info.unwrap().external_urls, ["Logs|https://logs"]);
    }
}
