//! The ConfigMaps of settings, and the flags that stand for their keys.

use serde_json::{Value, json};
use windlass_api::names::NOTIFICATIONS_CONFIG_MAP;

use super::Translator;
use crate::migration::sensitive::holds_credential;
use crate::migration::{Component, processes};
use crate::object::{set_field, text};
use crate::secret::SettingsSecret;
use crate::settings::parameters::{self, CONFIG_MAP, PROGRESSIVE_SYNCS};

const KNOWN_HOSTS: &str = "argocd-ssh-known-hosts-cm";

/// Each with its name under the chart's `config`.
const CONFIG_MAPS: [(&str, &str); 6] = [
    ("argocd-cm", "cm"),
    ("argocd-rbac-cm", "rbac"),
    (CONFIG_MAP, "params"),
    ("argocd-tls-certs-cm", "tlsCerts"),
    (KNOWN_HOSTS, "sshKnownHosts"),
    (NOTIFICATIONS_CONFIG_MAP, "notifications"),
];

impl Translator<'_> {
    pub(super) fn settings(&mut self) {
        let (from, mut empty) = (self.from, Vec::new());
        for (name, field) in CONFIG_MAPS {
            let key = from.key("ConfigMap", name);
            let live = from.live.get(&key);
            let mut data = live.map(|live| live["data"].clone()).unwrap_or_default();
            let is_sensitive = holds_credential(&data);
            let is_ours = (live.is_none() || from.may_declare(&key)) && !is_sensitive;
            if name == CONFIG_MAP {
                self.add_flags(&mut data, is_ours);
            }
            if is_sensitive {
                let entries = data.as_object().into_iter().flatten();
                let keys =
                    entries.filter(|(key, value)| holds_credential(&json!({*key: value}))).map(|(key, _)| key.as_str());
                self.out.notes.push(format!(
                    "the {key} stays as it is, since a credential may be in its {}; to have it in the values, move that to a Secret",
                    keys.collect::<Vec<_>>().join(", ")
                ));
                self.keep(&key);
            } else if is_ours {
                let value = if name == KNOWN_HOSTS { data["ssh_known_hosts"].clone() } else { data };
                self.set(&["config", field], value);
                empty.extend((live.is_some() && self.out.values["config"][field].is_null()).then_some(name));
                self.placed.insert(key);
            }
        }
        self.set(&["config", "empty"], json!(empty));
    }

    /// Adds what Argo CD's processes are told outside the ConfigMap, and keeps a default that differs as it was.
    fn add_flags(&mut self, data: &mut Value, is_ours: bool) {
        let (from, mut wanted) = (self.from, Vec::new());
        for (_, key, workload) in from.workloads() {
            let known = processes::parameters(workload);
            wanted.extend(known.iter().map(|(key, value, _)| (*key, *value)));
            let mut rest: Vec<_> =
                processes::containers(workload).flat_map(|(_, one)| processes::own_settings(one)).collect();
            rest.retain(|name| !processes::stands_for_variable(name) && !known.iter().any(|(.., given)| given == name));
            rest.retain(|name| *name != processes::EXEC_TIMEOUT || processes::exec_timeout(workload).is_none());
            self.out.missing.extend(
                (!rest.is_empty()).then(|| format!("the {key} has {}, which no value stands for", rest.join(", "))),
            );
        }
        let is_decided =
            !text(&data[PROGRESSIVE_SYNCS]).is_empty() || wanted.iter().any(|(key, _)| *key == PROGRESSIVE_SYNCS);
        if is_ours && !is_decided && from.workload(Component::ApplicationSets).is_some() {
            wanted.push((PROGRESSIVE_SYNCS, "false"));
        }
        if !text(&data["otlp.headers"]).is_empty() && text(&data["otlp.insecure"]).is_empty() {
            wanted.push(("otlp.insecure", "true"));
        }
        wanted.retain(|(key, value)| data[key] != *value);
        if !is_ours {
            let told = wanted.iter().map(|(key, _)| {
                format!("set {key} in {CONFIG_MAP} yourself; Argo CD has it as a flag, a variable or a default")
            });
            return self.out.missing.extend(told);
        }
        for (key, value) in wanted {
            set_field(data, &[key], value.into());
        }
        // They stay, since Argo CD's Pods read them until they are gone, and again on the way back.
        let unused = parameters::inapplicable(&serde_json::from_value(data.clone()).unwrap_or_default()).len();
        self.out.notes.extend(
            (unused > 0).then(|| format!("{unused} keys of config.params are only for Argo CD's own processes")),
        );
    }

    /// The programs that Argo CD runs for clusters' credentials, but for the one that Windlass has built in.
    pub(super) fn credential_commands(&self) -> Vec<String> {
        let secrets = self.from.of_kind("Secret").map(|(_, secret)| SettingsSecret::from_object(secret));
        let command = |secret: SettingsSecret| {
            let config: Value = serde_json::from_str(secret.plain("config")).ok()?;
            config["execProviderConfig"]["command"].as_str().map(str::to_owned)
        };
        let mut commands: Vec<_> =
            secrets.filter(|secret| secret.secret_type() == "cluster").filter_map(command).collect();
        commands.retain(|command| !command.ends_with("argocd-k8s-auth"));
        commands.sort();
        commands.dedup();
        commands
    }
}
