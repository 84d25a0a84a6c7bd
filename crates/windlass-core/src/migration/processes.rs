//! What Argo CD's own Deployments and StatefulSets are given besides the ConfigMaps. Windlass reads none of it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Gap, Topic};
use crate::glob;
use crate::object::{items, text};

const COMPONENTS: &str = "*argocd-{application-controller,applicationset-controller,repo-server,server}";
const PLUGIN_SERVER: &str = "*argocd-cmp-server";

/// Flags and variables that only connect Argo CD's processes to one another.
const WIRING: [&str; 3] = [
    "--{port,metrics-port,metrics-addr,probe-addr,webhook-addr,redis*,sentinel*,*repo-server*,dex-server*}",
    "--{commit-server,enable-leader-election,status-processors,operation-processors}",
    "ARGOCD_{*_NAME,CONTROLLER_REPLICAS,API_SERVER_REPLICAS,CONTROLLER_HEARTBEAT_TIME,REDIS*}",
];

pub(super) fn gaps(workload: &Value) -> Vec<Gap> {
    let user = || [format!("{} {}", text(&workload["kind"]), text(&workload["metadata"]["name"]))];
    let mut gaps = Vec::new();
    for container in items(&workload["spec"]["template"]["spec"]["containers"]) {
        let words = || {
            items(&container["command"])
                .iter()
                .chain(items(&container["args"]))
                .flat_map(|word| text(word).split_whitespace())
        };
        let runs =
            |program| words().take_while(|word| !word.starts_with("--")).any(|word| glob::matches(program, word));
        if runs(PLUGIN_SERVER) {
            let name = text(&container["name"]);
            gaps.extend(Gap::used(
                Topic::Plugins,
                format!("the container {name} is a config management plugin"),
                user(),
            ));
        } else if runs(COMPONENTS) {
            // Only names are reported, since a value may be a secret.
            let flags = words().filter(|word| word.starts_with("--")).filter_map(|flag| flag.split('=').next());
            let literal = items(&container["env"]).iter().filter(|variable| !text(&variable["value"]).is_empty());
            let variables = literal.map(|variable| text(&variable["name"]));
            let given: BTreeSet<&str> = flags
                .chain(variables.filter(|name| name.starts_with("ARGOCD_") || name.to_uppercase().ends_with("_PROXY")))
                .filter(|name| !WIRING.iter().any(|pattern| glob::matches(pattern, name)))
                .collect();
            if !given.is_empty() {
                let message = format!(
                    "{} is set outside argocd-cmd-params-cm; move it there, or give Windlass its equivalent",
                    Vec::from_iter(given).join(", ")
                );
                gaps.extend(Gap::used(Topic::Flags, message, user()));
            }
        }
    }
    gaps
}
