//! The settings and features that an installation uses, and Windlass lacks.

use std::sync::Arc;

use serde_json::Value;
use windlass_api::{Application, ObjectMeta, StringMap};

use super::{Component, Gap, Topic, bundled, notifications, parents, processes};
use crate::cluster::Access;
use crate::dex::{ConfigError, Declared};
use crate::secret::SettingsSecret;
use crate::settings::Settings;

/// What is in the control plane's namespace, and the Applications of all namespaces.
pub struct Inventory<'a> {
    pub namespace: &'a str,
    pub settings: &'a Settings,
    pub applications: &'a [Arc<Application>],
    pub secrets: &'a [SettingsSecret],
    /// The data of `argocd-notifications-cm`.
    pub notifications: &'a StringMap,
    /// Deployments and StatefulSets, each with its `kind`.
    pub workloads: &'a [Value],
}

/// In the order of their topics, the gravest first.
pub fn gaps(inventory: &Inventory<'_>) -> Vec<Gap> {
    let settings = inventory.settings;
    let stops = |error| format!("{error}; no Application is compared until that is fixed");
    let messages = settings.errors.iter().map(stops).chain(settings.warnings.iter().cloned());
    let mut gaps: Vec<Gap> = messages.map(|message| Gap::new(Topic::Settings, message)).collect();
    gaps.extend(inventory.features().into_iter().flatten());
    gaps.extend(parents::gaps(inventory));
    gaps.extend(inventory.credentials());
    gaps.extend(inventory.workloads.iter().flat_map(processes::gaps));
    gaps.extend(bundled::gaps(inventory));
    gaps.sort_by_key(|gap| gap.topic);
    gaps
}

impl Inventory<'_> {
    pub(super) fn describe(&self, application: &Application) -> String {
        match &application.metadata {
            ObjectMeta { namespace, name, .. } if namespace == self.namespace => format!("Application {name}"),
            ObjectMeta { namespace, name, .. } => format!("Application {namespace}/{name}"),
        }
    }

    fn applications(&self, uses: fn(&Application) -> bool) -> impl Iterator<Item = String> {
        self.applications.iter().filter(move |one| uses(one)).map(|one| self.describe(one))
    }

    fn secrets(&self, uses: impl Fn(&SettingsSecret) -> bool) -> impl Iterator<Item = String> {
        self.secrets.iter().filter(move |one| uses(one)).map(|one| format!("Secret {}", one.metadata.name))
    }

    fn features(&self) -> [Option<Gap>; 3] {
        let runs = |component| {
            self.workloads.iter().any(|one| Component::of(one) == Some(component) && one["spec"]["replicas"] != 0)
        };
        let would_begin = notifications::services(self.notifications).next().is_some()
            && runs(Component::Controller)
            && !runs(Component::Notifications);
        [
            Gap::used(
                Topic::Hydrator,
                "there is no source hydrator, so an Application with `sourceHydrator` is not deployed",
                self.applications(|one| one.spec.source_hydrator.is_some())
                    .chain(self.secrets(|one| matches!(one.secret_type(), "repository-write" | "repo-write-creds"))),
            ),
            Gap::used(
                Topic::Notifications,
                "no notifications controller runs here, and Windlass would begin to send; remove the services that are to get nothing",
                would_begin.then(|| "ConfigMap argocd-notifications-cm".to_owned()),
            ),
            // The server's own review has the other errors.
            (Declared::read(&self.settings.argocd_cm).err())
                .filter(|error| matches!(error, ConfigError::NoConnectors | ConfigError::Connector(_)))
                .map(|error| Gap::new(Topic::Access, error)),
        ]
    }

    fn credentials(&self) -> Vec<Gap> {
        let is_repository = |secret: &SettingsSecret| matches!(secret.secret_type(), "repository" | "repo-creds");
        let mut gaps = Vec::new();
        let tunnels = |one: &SettingsSecret| !one.plain("proxy").is_empty() && !one.plain("sshPrivateKey").is_empty();
        let users = self.secrets(|one| is_repository(one) && tunnels(one));
        gaps.extend(Gap::used(Topic::Repositories, "a proxy for SSH is not supported", users));
        for cluster in &self.settings.clusters {
            if let Access::Broken(cause) = &cluster.access {
                gaps.extend(Gap::used(Topic::Clusters, cause, [format!("Secret {}", cluster.secret_name)]));
            }
        }
        gaps
    }
}
