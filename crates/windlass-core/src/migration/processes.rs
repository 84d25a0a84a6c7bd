//! What Argo CD's own Deployments and StatefulSets are given besides the ConfigMaps. Windlass reads none of it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Component::{ApplicationSets, Controller, Dex, RepoServer, Server};
use super::component::words;
use super::{Component, Gap, Topic};
use crate::glob;
use crate::object::{items, text};
use crate::settings::parameters::{CONFIG_MAP, PROGRESSIVE_SYNCS};

/// The flags and variables that stand for a key of the ConfigMap. A flag with a `!` takes no value.
const PARAMETERS: &[(Component, &str, &str, &str)] = &[
    (Server, "--insecure!", "ARGOCD_SERVER_INSECURE", "server.insecure"),
    (Server, "--rootpath", "ARGOCD_SERVER_ROOTPATH", "server.rootpath"),
    (Server, "--basehref", "ARGOCD_SERVER_BASEHREF", "server.basehref"),
    (Server, "--x-frame-options", "ARGOCD_SERVER_X_FRAME_OPTIONS", "server.x.frame.options"),
    (Server, "--tlsminversion", "ARGOCD_TLS_MIN_VERSION", "server.tls.minversion"),
    (Server, "--dex-server", "ARGOCD_SERVER_DEX_SERVER", "server.dex.server"),
    (Server, "--dex-server-plaintext!", "ARGOCD_SERVER_DEX_SERVER_PLAINTEXT", "server.dex.server.plaintext"),
    (Server, "--dex-server-strict-tls!", "ARGOCD_SERVER_DEX_SERVER_STRICT_TLS", "server.dex.server.strict.tls"),
    (Server, "--enable-proxy-extension!", "ARGOCD_SERVER_ENABLE_PROXY_EXTENSION", "server.enable.proxy.extension"),
    (Dex, "--disable-tls!", "ARGOCD_DEX_SERVER_DISABLE_TLS", "dexserver.disable.tls"),
    (Dex, "--logformat", "ARGOCD_DEX_SERVER_LOGFORMAT", "dexserver.log.format"),
    (Dex, "--loglevel", "ARGOCD_DEX_SERVER_LOGLEVEL", "dexserver.log.level"),
    (Server, "--application-namespaces", "ARGOCD_APPLICATION_NAMESPACES", "application.namespaces"),
    (Controller, "--application-namespaces", "ARGOCD_APPLICATION_NAMESPACES", "application.namespaces"),
    (Controller, "--loglevel", "ARGOCD_APPLICATION_CONTROLLER_LOGLEVEL", "controller.log.level"),
    (Controller, "--logformat", "ARGOCD_APPLICATION_CONTROLLER_LOGFORMAT", "controller.log.format"),
    (Controller, "--sync-timeout", "ARGOCD_APPLICATION_CONTROLLER_SYNC_TIMEOUT", "controller.sync.timeout.seconds"),
    (
        Controller,
        "--server-side-diff-enabled!",
        "ARGOCD_APPLICATION_CONTROLLER_SERVER_SIDE_DIFF",
        "controller.diff.server.side",
    ),
    (Controller, "", "ARGOCD_SYNC_WAVE_DELAY", "controller.sync.wave.delay.seconds"),
    (RepoServer, "", "ARGOCD_GIT_MODULES_ENABLED", "reposerver.enable.git.submodule"),
    (ApplicationSets, "--policy", "ARGOCD_APPLICATIONSET_CONTROLLER_POLICY", "applicationsetcontroller.policy"),
    (ApplicationSets, "--dry-run!", "ARGOCD_APPLICATIONSET_CONTROLLER_DRY_RUN", "applicationsetcontroller.dryrun"),
    (
        ApplicationSets,
        "--applicationset-namespaces",
        "ARGOCD_APPLICATIONSET_CONTROLLER_NAMESPACES",
        "applicationsetcontroller.namespaces",
    ),
    (
        ApplicationSets,
        "--enable-progressive-syncs!",
        "ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_PROGRESSIVE_SYNCS",
        PROGRESSIVE_SYNCS,
    ),
];

/// The flags that stand for a variable of Windlass, and for no key. Each takes a list, and may be repeated.
const LISTS: [(&str, &str); 2] = [
    ("--metrics-application-labels", "WINDLASS_METRICS_APPLICATION_LABELS"),
    ("--metrics-applicationset-labels", "WINDLASS_METRICS_APPLICATIONSET_LABELS"),
];

/// The repo server's variable for the time limit of its tools.
pub(super) const EXEC_TIMEOUT: &str = "ARGOCD_EXEC_TIMEOUT";

const PLUGIN_SERVER: &str = "*argocd-cmp-server";

/// Flags and variables that only connect Argo CD's processes to one another, or ask for what Windlass does anyway.
const WIRING: [&str; 4] = [
    "--metrics-application-conditions",
    "--{port,metrics-port,metrics-addr,probe-addr,webhook-addr,redis*,sentinel*,*repo-server*}",
    "--{commit-server,enable-leader-election,status-processors,operation-processors}",
    "ARGOCD_{*_NAME,CONTROLLER_REPLICAS,API_SERVER_REPLICAS,CONTROLLER_HEARTBEAT_TIME,REDIS*}",
];

/// Of those, the ones that restrict access where they name a host.
const LISTENERS: [&str; 2] = ["--metrics-addr", "--webhook-addr"];

pub(super) fn flag_value<'a>(container: &'a Value, flag: &str) -> Option<&'a str> {
    flag_values(container, flag).into_iter().next()
}

fn flag_values<'a>(container: &'a Value, flag: &str) -> Vec<&'a str> {
    let (mut rest, mut values) = (words(container), Vec::new());
    while let Some(word) = rest.find(|word| word.split('=').next() == Some(flag)) {
        values.extend(word.split_once('=').map(|(_, value)| value).or_else(|| rest.next()));
    }
    values
}

/// The variables of Windlass that the flags of these workloads stand for. One without such a flag is empty.
pub(super) fn variables(workloads: &[&Value]) -> [(&'static str, String); LISTS.len()] {
    LISTS.map(|(flag, variable)| {
        let all = workloads.iter().flat_map(|workload| containers(workload));
        (variable, all.flat_map(|(_, container)| flag_values(container, flag)).collect::<Vec<_>>().join(","))
    })
}

pub(super) fn exec_timeout(workload: &Value) -> Option<&str> {
    let repo_servers = containers(workload).filter(|(component, _)| *component == RepoServer);
    let mut variables = repo_servers.flat_map(|(_, container)| items(&container["env"]));
    variables.find(|variable| variable["name"] == EXEC_TIMEOUT)?["value"].as_str()
}

pub(super) fn stands_for_variable(flag: &str) -> bool {
    LISTS.iter().any(|(known, _)| *known == flag)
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

/// The containers that run a part of Argo CD whose work Windlass does.
pub(super) fn containers(workload: &Value) -> impl Iterator<Item = (Component, &Value)> {
    items(&workload["spec"]["template"]["spec"]["containers"]).iter().filter_map(|container| {
        let component = Component::of_container(container)?;
        matches!(component, Controller | ApplicationSets | Server | RepoServer | Dex).then_some((component, container))
    })
}

/// The keys of the ConfigMap that a workload's flags and variables stand for, each with its value and with that flag or
/// variable. Of two for one key, the later wins.
pub(super) fn parameters(workload: &Value) -> Vec<(&'static str, &str, &'static str)> {
    let mut found = Vec::new();
    for (component, container) in containers(workload) {
        for &(_, flag, variable, key) in PARAMETERS.iter().filter(|(of, ..)| *of == component) {
            let set = items(&container["env"]).iter().find(|one| one["name"] == variable);
            found.extend(set.and_then(|one| one["value"].as_str()).map(|value| (key, value, variable)));
            let name = flag.trim_end_matches('!');
            let value = if name != flag && words(container).any(|word| word == name) {
                Some("true")
            } else {
                flag_value(container, name)
            };
            found.extend(value.map(|value| (key, value, name)));
        }
    }
    found
}

pub(super) fn enables_progressive_syncs(workload: &Value) -> bool {
    parameters(workload).iter().any(|(key, value, _)| *key == PROGRESSIVE_SYNCS && value.eq_ignore_ascii_case("true"))
}

pub(super) fn is_plugin(container: &Value) -> bool {
    words(container).take_while(|word| !word.starts_with("--")).any(|word| glob::matches(PLUGIN_SERVER, word))
}

/// The init containers that put JavaScript where Argo CD's server hands it to browsers.
pub(super) fn extension_installers(workload: &Value) -> impl Iterator<Item = &Value> {
    let is_server = Component::of(workload) == Some(Server);
    let installs = |one: &Value| items(&one["volumeMounts"]).iter().any(is_for_extensions);
    items(&workload["spec"]["template"]["spec"]["initContainers"]).iter().filter(move |one| is_server && installs(one))
}

pub(super) fn is_for_extensions(mount: &Value) -> bool {
    text(&mount["mountPath"]).starts_with("/tmp/extensions")
}

/// The flags and `ARGOCD_` variables that a container has of its own. Only their names, since a value may be a secret.
pub(super) fn own_settings(container: &Value) -> BTreeSet<&str> {
    let flags = words(container).filter(|word| word.starts_with("--")).filter_map(|flag| flag.split('=').next());
    flags
        .chain(own_variables(container).filter(|name| name.starts_with("ARGOCD_")))
        .filter(|name| !WIRING.iter().any(|pattern| glob::matches(pattern, name)))
        .chain(LISTENERS.into_iter().filter(|flag| flag_value(container, flag).is_some_and(names_host)))
        .collect()
}

fn own_variables(container: &Value) -> impl Iterator<Item = &str> {
    items(&container["env"]).iter().filter(|variable| is_set_apart(variable)).map(|variable| text(&variable["name"]))
}

pub(super) fn gaps(workload: &Value) -> Vec<Gap> {
    let user = || [format!("{} {}", text(&workload["kind"]), text(&workload["metadata"]["name"]))];
    let mut gaps = Vec::new();

    if containers(workload).any(|(of, one)| of == Server && items(&one["volumeMounts"]).iter().any(is_for_extensions)) {
        gaps.extend(Gap::used(Topic::Extensions, "the web UI loads no JavaScript extension", user()));
    }
    let flags = super::notifications::unsupported_flags(workload);
    if !flags.is_empty() {
        let message =
            format!("Windlass has nothing for {}, so Argo CD's notifications controller must stay", flags.join(", "));
        gaps.extend(Gap::used(Topic::Notifications, message, user()));
    }
    for (_, container) in containers(workload) {
        let mut given = own_settings(container);
        given.extend(own_variables(container).filter(|name| name.to_uppercase().ends_with("_PROXY")));
        given.extend((!items(&container["envFrom"]).is_empty()).then_some("envFrom"));
        if !given.is_empty() {
            let message = format!(
                "{} is set outside argocd-cmd-params-cm; windlass migrate values carries over what it can, and names the rest",
                Vec::from_iter(given).join(", ")
            );
            gaps.extend(Gap::used(Topic::Flags, message, user()));
        }
    }
    gaps
}

/// Argo CD's ApplicationSet controller has a port of its own for webhooks, and Windlass takes them all in its API.
pub fn webhook_gap(ingresses: &[Value]) -> Option<Gap> {
    let is_to_controller = |backend: &Value| text(&backend["service"]["name"]).ends_with("applicationset-controller");
    let leads_there = |ingress: &&Value| {
        let paths = items(&ingress["spec"]["rules"]).iter().flat_map(|rule| items(&rule["http"]["paths"]));
        paths.map(|path| &path["backend"]).chain([&ingress["spec"]["defaultBackend"]]).any(is_to_controller)
    };
    let names =
        ingresses.iter().filter(leads_there).map(|ingress| format!("Ingress {}", text(&ingress["metadata"]["name"])));
    let message = "ApplicationSets get their webhooks from the API server; send them to its /api/webhook";
    Gap::used(Topic::Repositories, message, names)
}
