//! What users have added to Argo CD's Pods: variables, volumes, plugins, init containers and their place in the cluster.

use serde_json::{Map, Value, json};

use super::{Translator, own_metadata};
use crate::glob;
use crate::migration::Component::{self, ApplicationSets, Controller, Dex, Notifications, RepoServer, Server};
use crate::migration::processes;
use crate::migration::sensitive::holds_credential;
use crate::object::{ObjectKey, items, set_field, text};
use crate::settings::parameters::CONFIG_MAP;

/// The variables and mounts that Argo CD's own manifests have, or that Windlass's chart has itself.
const STOCK_VARIABLES: &str =
    "{ARGOCD_*,REDIS_*,HELM_*_HOME,KUBECACHEDIR,NAMESPACE,GOMAXPROCS,GOMEMLIMIT,POD_NAME,POD_IP}";
const STOCK_MOUNTS: &str = "{/tmp,/helm-working-dir,/home/argocd,/home/argocd/params,/home/argocd/cmp-server/plugins,/shared/app/custom,/var/run/argocd,/app/config/{ssh,tls,gpg/*,*/tls}}";

const STOCK_MOUNTS_OF_DEX: &str = "{/tmp,/shared,/tls}";

/// The names of the chart's own volumes.
const RESERVED_VOLUMES: [&str; 6] = ["cluster-token", "data", "dex-tls", "internal-tls", "private-memory", "program"];

/// Where a plugin needs which of the chart's volumes.
const PLUGIN_VOLUMES: [(&str, &str); 2] =
    [("/home/argocd/cmp-server/plugins", "plugins"), ("/var/run/argocd", "var-files")];

/// Affinities are left out, since they name Argo CD's Pods.
const PLACEMENT: [&str; 6] =
    ["nodeSelector", "tolerations", "priorityClassName", "hostAliases", "dnsPolicy", "dnsConfig"];

fn add(pod: &mut Value, list: &str, entry: Value) {
    if !items(&pod[list]).contains(&entry) {
        set_field(pod, &[list], items(&pod[list]).iter().cloned().chain([entry]).collect());
    }
}

fn volume_name(name: &Value) -> Value {
    if RESERVED_VOLUMES.contains(&text(name)) { format!("argocd-{}", text(name)).into() } else { name.clone() }
}

impl Translator<'_> {
    pub(super) fn pods(&mut self) {
        let from = self.from;
        let replicas = |component| {
            from.workload(component).and_then(|workload| workload["spec"]["replicas"].as_u64()).unwrap_or(1)
        };
        // Its proxy and its certificates are what the services are reached with.
        let notifier: &[_] = if self.takes_over_notifications() { &[Notifications] } else { &[] };
        let controller = [&[Controller, ApplicationSets][..], notifier].concat();
        let roles = [("controller", &controller[..]), ("server", &[Server]), ("repo", &[RepoServer])];
        // An installation that survives the loss of a node goes on doing so.
        if [Server, Controller, RepoServer].into_iter().any(|component| replicas(component) > 1) {
            self.set(&["split", "enabled"], true.into());
            for (role, components) in roles {
                let pod = self.pod(components);
                self.set(&["split", role, "pod"], pod);
                self.set(&["split", role, "replicas"], json!(components.iter().map(|one| replicas(*one).max(1)).max()));
            }
        } else {
            let pod = self.pod(&[&[Controller, RepoServer, Server, ApplicationSets][..], notifier].concat());
            self.set(&["pod"], pod);
        }
        let mut secrets = Vec::new();
        for (_, _, workload) in from.workloads() {
            let spec = &workload["spec"]["template"]["spec"];
            let account = from.declared.get(&from.key("ServiceAccount", text(&spec["serviceAccountName"])));
            secrets.extend(
                account
                    .into_iter()
                    .chain([spec])
                    .flat_map(|one| items(&one["imagePullSecrets"]))
                    .map(|one| text(&one["name"])),
            );
        }
        secrets.sort_unstable();
        secrets.dedup();
        self.set(&["image", "pullSecrets"], json!(secrets));
        let commands = self.credential_commands().join(",");
        self.out.notes.extend(
            (!commands.is_empty())
                .then(|| format!("clusters' credentials come from {commands}, which Windlass's Pods must have too")),
        );
        self.set(&["pod", "env", "WINDLASS_ALLOW_EXEC"], commands.into());
        let workloads: Vec<&Value> = from.workloads().map(|(.., workload)| workload).collect();
        let timeout = workloads.iter().find_map(|workload| processes::exec_timeout(workload));
        self.set(&["pod", "env", "WINDLASS_RENDER_TIMEOUT"], timeout.unwrap_or_default().into());
        for (variable, value) in processes::variables(&workloads) {
            self.set(&["pod", "env", variable], value.into());
        }
    }

    /// One Pod's values for these components. Where they disagree, the earlier one counts.
    pub(super) fn pod(&mut self, components: &[Component]) -> Value {
        let (from, mut pod) = (self.from, json!({}));
        let workloads =
            components.iter().flat_map(|component| from.workloads().filter(move |(found, ..)| found == component));
        for (component, key, workload) in workloads {
            let (template, spec) = (&workload["spec"]["template"], &workload["spec"]["template"]["spec"]);
            for field in PLACEMENT.into_iter().filter(|field| !spec[field].is_null() && spec[field] != "ClusterFirst") {
                if pod[field].is_null() {
                    set_field(&mut pod, &[field], spec[field].clone());
                }
            }
            for field in ["labels", "annotations"] {
                for (name, value) in own_metadata(template, field).as_object().into_iter().flatten() {
                    // Prometheus would be sent to Argo CD's port.
                    let value =
                        if name == "prometheus.io/port" && component != Dex { json!("8082") } else { value.clone() };
                    set_field(&mut pod, &[field, name], value);
                }
            }
            let own: Vec<_> = items(&spec["containers"])
                .iter()
                .filter(|one| Component::of_container(one) == Some(component))
                .collect();
            for container in items(&spec["containers"]) {
                let name = text(&container["name"]);
                if own.contains(&container) {
                    self.add_container(&mut pod, key, spec, container);
                } else if processes::is_plugin(container) {
                    self.add_plugin(&mut pod, key, spec, container);
                } else if !own.is_empty() {
                    self.out.missing.push(format!("the sidecar {name} of the {key} is not carried over"));
                }
            }
            for container in items(&spec["initContainers"]).iter().filter(|container| container["name"] != "copyutil") {
                if processes::extension_installers(workload).any(|installer| installer == container) {
                    let name = text(&container["name"]);
                    self.out.missing.push(format!("the init container {name} of the {key} installs a JavaScript extension, and the web UI loads none"));
                } else {
                    self.add_whole(&mut pod, "initContainers", key, spec, container);
                }
            }
        }
        pod
    }

    fn add_container(&mut self, pod: &mut Value, key: &ObjectKey, spec: &Value, container: &Value) {
        for variable in items(&container["env"]) {
            let name = text(&variable["name"]);
            let value = if variable["valueFrom"].is_object() {
                variable["valueFrom"].clone()
            } else {
                text(&variable["value"]).into()
            };
            let is_stock = glob::matches(STOCK_VARIABLES, name) || value["configMapKeyRef"]["name"] == CONFIG_MAP;
            if is_stock || pod["env"][name] == value {
                continue;
            }
            if holds_credential(variable) {
                self.out.missing.push(format!(
                    "the variable {name} of the {key} may be a credential; add it to pod.env with a secretKeyRef"
                ));
            } else if pod["env"][name].is_null() {
                set_field(pod, &["env", name], value);
            } else {
                self.out.missing.push(format!(
                    "the variable {name} of the {key} is left out, since another of Argo CD's Pods has another value"
                ));
            }
        }
        items(&container["envFrom"]).iter().for_each(|source| add(pod, "envFrom", source.clone()));
        let stock = if Component::of_container(container) == Some(Dex) { STOCK_MOUNTS_OF_DEX } else { STOCK_MOUNTS };
        for mount in items(&container["volumeMounts"]) {
            let path = text(&mount["mountPath"]).trim_end_matches('/');
            let is_taken = items(&pod["volumeMounts"]).iter().any(|other| other["mountPath"] == mount["mountPath"]);
            if !glob::matches(stock, path) && !is_taken && !processes::is_for_extensions(mount) {
                let mount = self.add_volume(pod, key, spec, mount);
                add(pod, "volumeMounts", mount);
            }
        }
    }

    fn add_plugin(&mut self, pod: &mut Value, key: &ObjectKey, spec: &Value, container: &Value) {
        let name = text(&container["name"]);
        self.add_whole(pod, "sidecars", key, spec, container);
        // Only its own user may connect to the socket that Argo CD's server makes.
        let mut users = [container, spec].into_iter().map(|one| &one["securityContext"]["runAsUser"]);
        if let Some(user) = users.find(|user| user.is_number()) {
            set_field(pod, &["securityContext", "runAsUser"], user.clone());
        }
        for mount in items(&container["volumeMounts"]) {
            let expected =
                PLUGIN_VOLUMES.iter().find(|(path, _)| *path == text(&mount["mountPath"]).trim_end_matches('/'));
            if let Some((path, volume)) = expected.filter(|(_, volume)| mount["name"] != *volume) {
                self.out.missing.push(format!("the plugin {name} must mount the volume {volume} at {path}"));
            }
        }
        if spec["automountServiceAccountToken"] != false {
            self.out.notes.push(format!(
                "the plugin {name} gets no cluster token; if it logs in with one, as to Vault, mount a projected token with an audience of its own"
            ));
        }
    }

    /// `list` is `initContainers` or `sidecars`.
    fn add_whole(&mut self, pod: &mut Value, list: &str, key: &ObjectKey, spec: &Value, container: &Value) {
        let name = text(&container["name"]);
        if holds_credential(container) {
            return self
                .out
                .missing
                .push(format!("the container {name} of the {key} may hold a credential; add it to pod.{list}"));
        }
        if items(&pod[list]).iter().all(|other| other["name"] != name) {
            let mut fields: Map<String, Value> = container.as_object().cloned().unwrap_or_default();
            fields.retain(|field, value| !field.starts_with("terminationMessage") && *value != json!({}));
            let mounts: Vec<_> =
                items(&container["volumeMounts"]).iter().map(|mount| self.add_volume(pod, key, spec, mount)).collect();
            fields.extend((!mounts.is_empty()).then(|| ("volumeMounts".into(), mounts.into())));
            add(pod, list, fields.into());
        }
    }

    /// Adds the volume that a mount needs, and returns the mount as the Pod has it.
    fn add_volume(&mut self, pod: &mut Value, key: &ObjectKey, spec: &Value, mount: &Value) -> Value {
        let renamed = |entry: &Value| {
            let mut entry = entry.clone();
            set_field(&mut entry, &["name"], volume_name(&mount["name"]));
            entry
        };
        // The chart has a volume `tmp` of its own, for the same purpose.
        if let Some(volume) =
            items(&spec["volumes"]).iter().find(|one| one["name"] == mount["name"] && one["name"] != "tmp").map(renamed)
        {
            match items(&pod["volumes"]).iter().find(|other| other["name"] == volume["name"]) {
                Some(other) if *other != volume => self.out.missing.push(format!(
                    "the volume {} of the {key} is left out, since another of Argo CD's Pods has another of that name",
                    text(&mount["name"])
                )),
                _ => add(pod, "volumes", volume),
            }
        }
        renamed(mount)
    }
}
