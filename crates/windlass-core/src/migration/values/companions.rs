//! Dex and the notifications controller. Each gives way to Windlass's own, or stays because that would lose something.

use serde_json::{Value, json};
use windlass_api::names::NOTIFICATIONS_CONFIG_MAP;

use super::rights::account_of;
use super::{Translator, own_metadata};
use crate::dex::Declared;
use crate::migration::sensitive::holds_credential;
use crate::migration::{Component, NAME_LABEL, notifications};
use crate::object::{ObjectKey, items, text};
use crate::settings::parameters::CONFIG_MAP;

use crate::dex::TLS_SECRET as DEX_TLS_SECRET;

fn is_dex_port(port: &Value) -> bool {
    port == 5556 || port == "http"
}

/// What a Pod of Dex has, and the chart's cannot.
fn beyond_the_chart(spec: &Value) -> Option<&'static str> {
    let [container] = items(&spec["containers"]) else { return Some("it has a sidecar") };
    let tls_mount = items(&container["volumeMounts"]).iter().find(|mount| mount["mountPath"] == "/tls");
    let tls_volume =
        tls_mount.and_then(|mount| items(&spec["volumes"]).iter().find(|one| one["name"] == mount["name"]));
    if Component::of_container(container) != Some(Component::Dex) {
        Some("its configuration is not made from dex.config")
    } else if items(&spec["initContainers"]).iter().any(|one| one["name"] != "copyutil") {
        Some("it has an init container of its own")
    } else if holds_credential(container) {
        Some("a credential may be written in its container")
    } else if tls_volume.is_some_and(|volume| volume["secret"]["secretName"] != DEX_TLS_SECRET) {
        Some("its certificate is not in the Secret argocd-dex-server-tls")
    } else {
        None
    }
}

impl Translator<'_> {
    pub(super) fn notifications(&mut self) {
        let from = self.from;
        let Some(workload) = from.workload(Component::Notifications) else { return };
        let (data, parameters) = (from.config_map(NOTIFICATIONS_CONFIG_MAP), from.config_map(CONFIG_MAP));
        let lacking = notifications::lacking(workload, &data, &parameters, from.supports_service);
        if !lacking.is_empty() {
            self.out.staying.insert(Component::Notifications);
            self.out.notes.push(format!(
                "Argo CD's notifications controller is to stay, since Windlass lacks {}; it sends all of them as before, but for templates that read `repo`, and Windlass sends none while it runs",
                lacking.join(", ")
            ));
        } else if self.takes_over_notifications() {
            self.out.notes.push(
                "Windlass sends the notifications once Argo CD's notifications controller has stopped, and repeats none"
                    .into(),
            );
        }
    }

    pub(super) fn takes_over_notifications(&self) -> bool {
        !self.out.staying.contains(&Component::Notifications)
            && notifications::services(&self.from.config_map(NOTIFICATIONS_CONFIG_MAP)).next().is_some()
    }

    pub(super) fn dex(&mut self) {
        let from = self.from;
        let declared = Declared::read(&from.config_map("argocd-cm"));
        let Some((_, key, workload)) = from.workloads().find(|(component, ..)| *component == Component::Dex) else {
            let told =
                "no Dex runs in this namespace, so the chart runs none; Windlass uses the one at server.dex.server";
            return self.out.notes.extend(matches!(declared, Ok(Some(_))).then(|| told.into()));
        };
        let serves =
            |service: &Value| items(&service["spec"]["ports"]).iter().any(|one| is_dex_port(&one["targetPort"]));
        let service =
            from.of_kind("Service").find(|(_, one)| Component::of(one) == Some(Component::Dex) && serves(one));
        let spec = &workload["spec"]["template"]["spec"];
        let reason = match (declared, service, beyond_the_chart(spec)) {
            _ if from.keeps_dex => "--keep-dex says so".into(),
            (Ok(None), ..) => return,
            (Err(error), ..) => error.to_string(),
            _ if !from.may_declare(key) => "the Application does not declare it".into(),
            (_, _, Some(reason)) => reason.into(),
            (Ok(Some(declared)), Some(service), None) => return self.replace_dex(&declared, workload, service),
            (_, None, _) => "its Service was not found".into(),
        };
        self.out.staying.insert(Component::Dex);
        self.out.notes.push(format!("the {key} is to stay, and Windlass signs users on through it: {reason}"));
    }

    /// The Service and the account keep their names, which a certificate and a cloud's role are bound to.
    fn replace_dex(&mut self, declared: &Declared, workload: &Value, (key, service): (&ObjectKey, &Value)) {
        let from = self.from;
        self.set(&["dex", "enabled"], true.into());
        self.set(&["dex", "image"], workload["spec"]["template"]["spec"]["containers"][0]["image"].clone());
        self.set(&["dex", "secrets"], json!(declared.other_secrets()));
        let port = items(&service["spec"]["ports"]).iter().find(|port| is_dex_port(&port["targetPort"]));
        self.set(&["dex", "service"], json!({"name": key.name, "port": port.map(|port| &port["port"])}));
        self.placed.insert(key.clone());

        let key = from.key("ServiceAccount", account_of(workload));
        let is_shared = from.workloads().any(|(of, _, other)| of != Component::Dex && account_of(other) == key.name);
        if let Some(account) = from.live.get(&key).filter(|_| key.name != "default" && !is_shared) {
            self.set(&["dex", "serviceAccount", "name"], key.name.as_str().into());
            if from.declared.contains_key(&key) {
                self.set(&["dex", "serviceAccount", "annotations"], own_metadata(account, "annotations"));
                self.placed.insert(key);
            } else {
                self.set(&["dex", "serviceAccount", "create"], false.into());
            }
        }
        let pod = self.pod(&[Component::Dex]);
        self.set(&["dex", "pod"], pod);
        self.dex_callers();
        self.out.notes.push(
            "the chart's Dex takes the place of Argo CD's, so its users sign on again, and its gRPC port is closed; --keep-dex keeps the one that runs".into(),
        );
    }

    /// Those that its NetworkPolicy lets in besides the server, such as an ingress controller.
    fn dex_callers(&mut self) {
        let policies = self.from.of_kind("NetworkPolicy").filter(|(_, one)| Component::of(one) == Some(Component::Dex));
        let mut peers = Vec::new();
        for rule in policies.flat_map(|(_, policy)| items(&policy["spec"]["ingress"])) {
            let ports = items(&rule["ports"]);
            if ports.is_empty() || ports.iter().any(|port| is_dex_port(&port["port"])) {
                peers.extend(items(&rule["from"]).is_empty().then(|| json!({"namespaceSelector": {}})));
                peers.extend(items(&rule["from"]).iter().cloned());
            }
        }
        peers.retain(|peer| {
            Component::named(text(&peer["podSelector"]["matchLabels"][NAME_LABEL])) != Some(Component::Server)
        });
        self.set(&["networkPolicy", "dexFrom"], peers.into());
    }
}
