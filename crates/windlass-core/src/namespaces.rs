//! The namespaces in which one installation looks for its resources.

use crate::project::matches_namespace;

#[derive(Clone, Debug, Default)]
pub struct Namespaces {
    /// Holds the projects, policies and settings.
    pub control_plane: String,
    /// Globs of further namespaces whose Applications are reconciled.
    pub applications: Vec<String>,
    /// Globs of further namespaces whose cluster Secrets serve the Applications there.
    pub cluster_secrets: Vec<String>,
}

impl Namespaces {
    pub fn reconciles(&self, namespace: &str) -> bool {
        self.includes(&self.applications, namespace)
    }

    pub fn reads_cluster_secrets_in(&self, namespace: &str) -> bool {
        self.includes(&self.cluster_secrets, namespace)
    }

    /// The namespace to watch for Applications, or empty for all.
    pub fn application_scope(&self) -> &str {
        if self.applications.is_empty() { &self.control_plane } else { "" }
    }

    /// The namespace to watch for cluster Secrets, or empty for all.
    pub fn cluster_secret_scope(&self) -> &str {
        if self.cluster_secrets.is_empty() { &self.control_plane } else { "" }
    }

    fn includes(&self, globs: &[String], namespace: &str) -> bool {
        namespace == self.control_plane || globs.iter().any(|glob| matches_namespace(glob, namespace))
    }
}
