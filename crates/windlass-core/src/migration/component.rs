//! The parts of an installation of Argo CD, as its Helm chart and its `install.yaml` name them.

use serde_json::Value;

use crate::object::{items, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Component {
    Controller,
    ApplicationSets,
    Server,
    RepoServer,
    Notifications,
    Dex,
    /// Redis and the commit server, which only Argo CD's own processes use.
    Internal,
}

pub const NAME_LABEL: &str = "app.kubernetes.io/name";

impl Component {
    pub fn named(name: &str) -> Option<Self> {
        let name = name.strip_suffix("-network-policy").unwrap_or(name);
        if name == "argocd-metrics" {
            return Some(Self::Controller);
        }
        Some(match name.strip_suffix("-metrics").unwrap_or(name).strip_prefix("argocd-")? {
            "application-controller" => Self::Controller,
            "applicationset-controller" => Self::ApplicationSets,
            "server" => Self::Server,
            "repo-server" => Self::RepoServer,
            "notifications-controller" => Self::Notifications,
            "dex-server" => Self::Dex,
            "redis" | "redis-ha" | "redis-ha-haproxy" | "commit-server" => Self::Internal,
            _ => return None,
        })
    }

    /// The part that an object belongs to. A workload also shows it by the program that it runs.
    pub fn of(object: &Value) -> Option<Self> {
        let (metadata, template) = (&object["metadata"], &object["spec"]["template"]);
        let labels = &metadata["labels"];
        // The chart's highly available Redis comes from a chart of its own.
        if matches!(text(&labels["app"]), "redis-ha" | "redis-ha-haproxy") {
            return Some(Self::Internal);
        }
        let names = [&template["metadata"]["labels"][NAME_LABEL], &labels[NAME_LABEL], &metadata["name"]];
        let by_program = || items(&template["spec"]["containers"]).iter().find_map(Self::of_container);
        names.into_iter().find_map(|name| Self::named(text(name))).or_else(by_program)
    }

    /// The part whose program a container runs.
    pub fn of_container(container: &Value) -> Option<Self> {
        let programs = words(container).take_while(|word| !word.starts_with("--"));
        programs.filter_map(|program| program.rsplit('/').next()).find_map(|program| match program {
            "argocd-dex" => Some(Self::Dex),
            "argocd-notifications" => Some(Self::Notifications),
            other => Self::named(other),
        })
    }
}

/// A container's command and arguments.
pub(super) fn words(container: &Value) -> impl Iterator<Item = &str> {
    items(&container["command"]).iter().chain(items(&container["args"])).flat_map(|word| text(word).split_whitespace())
}
