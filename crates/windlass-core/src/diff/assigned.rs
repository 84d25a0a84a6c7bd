//! Fields that a controller fills in, although a manifest may mention them or a replacement would drop them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use windlass_api::names::FIELD_MANAGER;

use super::path::{FieldPath, Step};
use super::schema::Type;
use super::{ignore, managed_fields};
use crate::object::{ObjectKey, items, remove_field, set_field, text};

const CA_BUNDLE: &str = "caBundle";

/// Begin the annotations in which the volume controllers keep the state of a binding.
const BINDING_ANNOTATIONS: [&str; 3] = ["pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/"];

/// The kinds whose `spec.replicas` defaults to one.
const WORKLOADS: [(&str, &str); 6] = [
    ("", "ReplicationController"),
    ("apps", "Deployment"),
    ("apps", "ReplicaSet"),
    ("apps", "StatefulSet"),
    ("apps.openshift.io", "DeploymentConfig"),
    ("argoproj.io", "Rollout"),
];

/// The pointers to the parts of an object into which a certificate may be injected, each with its webhook's name.
fn bundle_holders(object: &Value) -> Vec<(String, String)> {
    let key = ObjectKey::of(object);
    let only = |pointer: &str| vec![(pointer.to_owned(), String::new())];
    match (key.group.as_str(), key.kind.as_str()) {
        ("admissionregistration.k8s.io", "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration") => {
            let holder =
                |(at, hook): (usize, &Value)| (format!("/webhooks/{at}/clientConfig"), text(&hook["name"]).to_owned());
            items(&object["webhooks"]).iter().enumerate().map(holder).collect()
        }
        ("apiregistration.k8s.io", "APIService") => only("/spec"),
        _ if key.is_crd() => only("/spec/conversion/webhook/clientConfig"),
        _ => Vec::new(),
    }
}

/// A blank `caBundle` only marks the place for an injector. Generators also spell it `Cg==`, which is one line break.
pub fn drop_blank_bundles(object: &mut Value) {
    let is_blank = |bundle: &Value| match bundle {
        Value::String(encoded) => STANDARD.decode(encoded.trim()).is_ok_and(|bytes| bytes.trim_ascii().is_empty()),
        other => other.is_null(),
    };
    for (pointer, _) in bundle_holders(object) {
        if let Some(holder) = object.pointer_mut(&pointer).filter(|holder| is_blank(&holder[CA_BUNDLE])) {
            remove_field(holder, &[CA_BUNDLE]);
        }
    }
}

/// Whether it is a workload that would scale down if its replicas fell back to their default of one. They leave Git when
/// an autoscaler takes over, and one that agrees with their number leaves no trace in the object.
pub fn keeps_replicas(live: &Value) -> bool {
    let key = ObjectKey::of(live);
    live["spec"]["replicas"].as_u64().is_some_and(|replicas| replicas > 1)
        && WORKLOADS.iter().any(|(group, kind)| key.is(group, kind))
}

/// The declaration with the replicas that `live` keeps, for a write that would otherwise withdraw them.
pub fn with_kept_replicas(desired: &Value, live: &Value) -> Value {
    let mut object = desired.clone();
    if keeps_replicas(live) && desired["spec"].get("replicas").is_none() {
        set_field(&mut object, &["spec", "replicas"], live["spec"]["replicas"].clone());
    }
    object
}

/// The earlier declaration without the replicas that an autoscaler has taken since. Withdrawing them would scale to one.
pub fn without_taken_replicas(root: Type<'_>, previous: Value, live: &Value) -> Value {
    // A custom kind may keep its replicas in any field.
    let scaled = managed_fields::union(managed_fields::entries(live).filter(|entry| entry["subresource"] == "scale"));
    let mut taken = Vec::new();
    managed_fields::leaves(root, &previous, &scaled, &mut Vec::new(), &mut taken);
    let declared = &previous["spec"]["replicas"];
    if declared.is_number() && *declared != live["spec"]["replicas"] {
        let path = FieldPath(vec![Step::Field("spec".into()), Step::Field("replicas".into())]);
        if managed_fields::last_writer(live, &path).is_some_and(|manager| manager != FIELD_MANAGER) {
            taken.push(path);
        }
    }
    if taken.is_empty() { previous } else { ignore::without(root, &previous, &taken) }
}

/// The declaration with what a replacement must carry over from `merged`: the binding of a claim to its volume, a
/// workload's replicas, and injected certificates.
pub fn carried_over(desired: &Value, merged: &Value) -> Value {
    let (key, mut object) = (ObjectKey::of(desired), with_kept_replicas(desired, merged));
    let bound: &[&str] = match (key.group.as_str(), key.kind.as_str()) {
        ("", "PersistentVolumeClaim") => &["volumeName", "storageClassName"],
        ("", "PersistentVolume") => &["claimRef"],
        _ => &[],
    };
    let mut paths: Vec<Vec<&str>> = bound.iter().map(|field| vec!["spec", field]).collect();
    if !bound.is_empty() {
        let annotations = merged["metadata"]["annotations"].as_object().into_iter().flat_map(|all| all.keys());
        let kept = annotations.filter(|name| BINDING_ANNOTATIONS.iter().any(|prefix| name.starts_with(prefix)));
        paths.extend(kept.map(|name| vec!["metadata", "annotations", name]));
        // They protect a volume that is in use.
        paths.push(vec!["metadata", "finalizers"]);
    }
    for path in paths {
        let found = path.iter().fold(merged, |parent, name| &parent[name]);
        if !found.is_null() {
            set_field(&mut object, &path, found.clone());
        }
    }
    let injected = bundle_holders(merged);
    for (pointer, name) in bundle_holders(desired) {
        let source = injected.iter().find(|(_, other)| *other == name);
        let bundle = source.and_then(|(source, _)| merged.pointer(source)?.get(CA_BUNDLE));
        if let Some((holder, bundle)) = object.pointer_mut(&pointer).zip(bundle) {
            set_field(holder, &[CA_BUNDLE], bundle.clone());
        }
    }
    object
}

/// The declaration without the addresses that `live` holds, which are free once that is deleted. The server allocates a
/// Service's addresses before it validates it, so a dry run with them would not show whether the rest is valid.
pub fn without_held_addresses(desired: &Value, live: &Value) -> Value {
    let mut object = desired.clone();
    let (wanted, held) = (&desired["spec"], &live["spec"]);
    let Some(spec) = object.get_mut("spec").filter(|_| ObjectKey::of(desired).is("", "Service")) else { return object };
    let service_type = text(&wanted["type"]);
    let is_held = |address: &Value| address != "None" && items(&held["clusterIPs"]).contains(address);
    let addresses = items(&wanted["clusterIPs"]).iter().chain(wanted.get("clusterIP"));
    if service_type != "ExternalName" && addresses.into_iter().all(is_held) {
        remove_field(spec, &["clusterIP"]);
        remove_field(spec, &["clusterIPs"]);
    }
    let node_ports = items(&held["ports"]).iter().map(|port| &port["nodePort"]);
    let node_ports: Vec<&Value> = node_ports.chain([&held["healthCheckNodePort"]]).collect();
    if service_type == "LoadBalancer"
        && wanted["externalTrafficPolicy"] == "Local"
        && node_ports.contains(&&wanted["healthCheckNodePort"])
    {
        remove_field(spec, &["healthCheckNodePort"]);
    }
    for port in spec.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten() {
        if matches!(service_type, "NodePort" | "LoadBalancer") && node_ports.contains(&&port["nodePort"]) {
            remove_field(port, &["nodePort"]);
        }
    }
    object
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn webhooks(bundles: &[(&str, Option<&str>)]) -> Value {
        let hook = |(name, bundle): &(&str, Option<&str>)| match bundle {
            Some(bundle) => json!({"name": name, "clientConfig": {CA_BUNDLE: bundle}}),
            None => json!({"name": name, "clientConfig": {}}),
        };
        let hooks: Vec<Value> = bundles.iter().map(hook).collect();
        json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "webhooks": hooks})
    }

    #[test]
    fn a_blank_bundle_is_not_declared_and_a_replacement_keeps_the_injected_one() {
        let mut declared = webhooks(&[("a", Some("")), ("b", Some("Cg==")), ("c", Some("b3du"))]);
        drop_blank_bundles(&mut declared);
        assert_eq!(declared, webhooks(&[("a", None), ("b", None), ("c", Some("b3du"))]));
        let merged = webhooks(&[("theirs", Some("eA==")), ("b", Some("eQ==")), ("c", Some("b3du"))]);
        assert_eq!(
            carried_over(&declared, &merged),
            webhooks(&[("a", None), ("b", Some("eQ==")), ("c", Some("b3du"))])
        );

        let settings = json!({"apiVersion": "example.com/v1", "kind": "APIService", "spec": {CA_BUNDLE: ""}});
        let mut untouched = settings.clone();
        drop_blank_bundles(&mut untouched);
        assert_eq!(untouched, settings);
    }

    #[test]
    fn only_the_addresses_of_the_old_service_are_left_out_of_the_trial_of_the_new() {
        let service = |spec| json!({"apiVersion": "v1", "kind": "Service", "spec": spec});
        let live = service(json!({"clusterIPs": ["10.0.0.7"], "ports": [{"nodePort": 30001}]}));
        let ports = json!([{"nodePort": 30001}, {"nodePort": 30002}]);
        let same = service(json!({"type": "NodePort", "clusterIP": "10.0.0.7", "ports": ports}));
        let trial = service(json!({"type": "NodePort", "ports": [{}, {"nodePort": 30002}]}));
        assert_eq!(without_held_addresses(&same, &live), trial);
        let other = service(json!({"clusterIP": "10.0.0.8", "ports": ports}));
        assert_eq!(without_held_addresses(&other, &live), other);
    }
}
