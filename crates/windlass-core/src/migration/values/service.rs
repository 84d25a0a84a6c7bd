//! How users and Prometheus reach the server.

use serde_json::{Value, json};

use super::{Translator, own_metadata};
use crate::migration::Component;
use crate::object::{items, remove_field, set_field};

/// The fields of a Service's spec that a user sets, each with the value that says nothing.
const SPEC_FIELDS: [(&str, &str); 9] = [
    ("externalIPs", ""),
    ("externalTrafficPolicy", "Cluster"),
    ("internalTrafficPolicy", "Cluster"),
    ("ipFamilyPolicy", "SingleStack"),
    ("loadBalancerClass", ""),
    ("loadBalancerIP", ""),
    ("loadBalancerSourceRanges", ""),
    ("sessionAffinity", "None"),
    ("sessionAffinityConfig", ""),
];

fn is_api_port(port: &Value) -> bool {
    port == 8080 || port == "server"
}

impl Translator<'_> {
    pub(super) fn service(&mut self) {
        let from = self.from;
        let of_server =
            |kind| from.of_kind(kind).filter(|(_, object)| Component::of(object) == Some(Component::Server));
        if let Some((_, policy)) = of_server("NetworkPolicy").next() {
            self.network_policy(&policy["spec"]);
        }
        if let Some((_, monitor)) = from.of_kind("ServiceMonitor").find(|(_, monitor)| Component::of(monitor).is_some())
        {
            self.set(&["serviceMonitor", "enabled"], true.into());
            self.set(&["serviceMonitor", "labels"], own_metadata(monitor, "labels"));
        }
        let serves_api =
            |service: &Value| items(&service["spec"]["ports"]).iter().any(|port| is_api_port(&port["targetPort"]));
        let Some((key, service)) = of_server("Service").find(|(_, service)| serves_api(service)) else { return };
        let spec = &service["spec"];
        self.placed.insert(key.clone());
        self.set(&["service", "name"], key.name.as_str().into());
        self.set(&["service", "type"], spec["type"].clone());
        self.set(&["service", "labels"], own_metadata(service, "labels"));
        self.set(&["service", "annotations"], own_metadata(service, "annotations"));
        for (field, _) in SPEC_FIELDS.into_iter().filter(|(field, usual)| spec[field] != *usual) {
            self.set(&["service", "extraSpec", field], spec[field].clone());
        }
        let mut ports = items(&spec["ports"]).to_vec();
        ports.retain(|port| is_api_port(&port["targetPort"]));
        for port in &mut ports {
            remove_field(port, &["protocol"]);
            set_field(port, &["targetPort"], "server".into());
        }
        let usual = [("http", 80), ("https", 443)]
            .map(|(name, port)| json!({"name": name, "port": port, "targetPort": "server"}));
        if ports != usual {
            self.set(&["service", "extraSpec", "ports"], ports.into());
        }
        // So that other Services and NetworkPolicies which select Argo CD's server find Windlass.
        let pod: &[&str] = if self.out.values["split"].is_null() { &["pod"] } else { &["split", "server", "pod"] };
        for (label, value) in spec["selector"].as_object().into_iter().flatten() {
            self.set(&[pod, &["labels", label]].concat(), value.clone());
        }
        if from.application.is_none() {
            self.adopt_ingresses(&key.name);
        }
    }

    /// In a namespace that denies traffic by default, this policy is what lets it in.
    fn network_policy(&mut self, spec: &Value) {
        self.set(&["networkPolicy", "enabled"], true.into());
        let mut rules = items(&spec["ingress"]).to_vec();
        rules.retain(|rule| {
            items(&rule["ports"]).is_empty() || items(&rule["ports"]).iter().any(|port| is_api_port(&port["port"]))
        });
        if rules.iter().all(|rule| !items(&rule["from"]).is_empty()) {
            self.set(
                &["networkPolicy", "apiFrom"],
                rules.iter().flat_map(|rule| items(&rule["from"])).cloned().collect(),
            );
        }
        let mut policies = self.from.of_kind("NetworkPolicy");
        if policies.any(|(_, policy)| items(&policy["spec"]["policyTypes"]).contains(&json!("Egress"))) {
            self.out.missing.push(
                "NetworkPolicies limit the Pods' egress; add one for the label windlass.dev/release to extraObjects"
                    .into(),
            );
        }
    }

    /// Where no Application declares them, a Helm release takes them over, and leaves them when it is uninstalled.
    fn adopt_ingresses(&mut self, service: &str) {
        let from = self.from;
        for (key, ingress) in from.of_kind("Ingress") {
            let paths = items(&ingress["spec"]["rules"]).iter().flat_map(|rule| items(&rule["http"]["paths"]));
            if paths
                .map(|path| &path["backend"])
                .chain([&ingress["spec"]["defaultBackend"]])
                .any(|one| one["service"]["name"] == service)
            {
                let mut annotations = own_metadata(ingress, "annotations");
                set_field(&mut annotations, &["helm.sh/resource-policy"], "keep".into());
                let metadata =
                    json!({"name": key.name, "labels": own_metadata(ingress, "labels"), "annotations": annotations});
                self.push("extraObjects", json!({"apiVersion": ingress["apiVersion"], "kind": "Ingress", "metadata": metadata, "spec": ingress["spec"]}));
            }
        }
    }
}
