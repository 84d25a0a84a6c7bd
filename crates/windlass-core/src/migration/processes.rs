//! What Argo CD's own Deployments and StatefulSets are given besides the ConfigMaps. Windlass reads none of it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Gap, Topic};
use crate::glob;
use crate::object::{items, text};
use crate::settings::parameters::CONFIG_MAP;

const COMPONENTS: &str = "*argocd-{application-controller,applicationset-controller,repo-server,server}";
const PLUGIN_SERVER: &str = "*argocd-cmp-server";

/// Flags and variables that only connect Argo CD's processes to one another.
const WIRING: [&str; 3] = [
    "--{port,metrics-port,metrics-addr,probe-addr,webhook-addr,redis*,sentinel*,*repo-server*,dex-server*}",
    "--{commit-server,enable-leader-election,status-processors,operation-processors}",
    "ARGOCD_{*_NAME,CONTROLLER_REPLICAS,API_SERVER_REPLICAS,CONTROLLER_HEARTBEAT_TIME,REDIS*}",
];

/// Of those, the ones that restrict access where they name a host.
const LISTENERS: [&str; 2] = ["--metrics-addr", "--webhook-addr"];

fn words(container: &Value) -> impl Iterator<Item = &str> {
    items(&container["command"]).iter().chain(items(&container["args"])).flat_map(|word| text(word).split_whitespace())
}

fn flag_value<'a>(container: &'a Value, flag: &str) -> Option<&'a str> {
    let mut rest = words(container).skip_while(|word| word.split('=').next() != Some(flag));
    rest.next()?.split_once('=').map(|(_, value)| value).or_else(|| rest.next())
}

fn names_host(address: &str) -> bool {
    !matches!(address.rsplit_once(':'), None | Some(("" | "0.0.0.0" | "[::]", _)))
}

/// Whether a variable's value comes from anywhere but the ConfigMaps that Windlass reads.
fn is_set_apart(variable: &Value) -> bool {
    let source = &variable["valueFrom"];
    !text(&variable["value"]).is_empty()
        || source["secretKeyRef"].is_object()
        || ![CONFIG_MAP, "argocd-cm", ""].contains(&text(&source["configMapKeyRef"]["name"]))
}

pub(super) fn enables_progressive_syncs(workload: &Value) -> bool {
    items(&workload["spec"]["template"]["spec"]["containers"]).iter().any(|container| {
        let is_on = |variable: &Value| {
            variable["name"] == "ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_PROGRESSIVE_SYNCS"
                && text(&variable["value"]).eq_ignore_ascii_case("true")
        };
        words(container).any(|word| matches!(word, "--enable-progressive-syncs" | "--enable-progressive-syncs=true"))
            || items(&container["env"]).iter().any(is_on)
    })
}

pub(super) fn gaps(workload: &Value) -> Vec<Gap> {
    let user = || [format!("{} {}", text(&workload["kind"]), text(&workload["metadata"]["name"]))];
    let mut gaps = Vec::new();
    for container in items(&workload["spec"]["template"]["spec"]["containers"]) {
        let words = || words(container);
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
            let own = items(&container["env"]).iter().filter(|variable| is_set_apart(variable));
            let variables = own.map(|variable| text(&variable["name"]));
            let given: BTreeSet<&str> = flags
                .chain(variables.filter(|name| name.starts_with("ARGOCD_") || name.to_uppercase().ends_with("_PROXY")))
                .filter(|name| !WIRING.iter().any(|pattern| glob::matches(pattern, name)))
                .chain(LISTENERS.into_iter().filter(|flag| flag_value(container, flag).is_some_and(names_host)))
                .chain((!items(&container["envFrom"]).is_empty()).then_some("envFrom"))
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
