//! Cluster Secrets.

use windlass_testbed::ControlPlane;

use super::objects::{With, secret};
use super::{Case, Value, json};

/// The `config` of a cluster Secret that trusts the control plane and has no credential.
pub fn trusting(plane: &ControlPlane) -> Value {
    json!({"tlsClientConfig": {"caData": plane.ca_data()}})
}

pub fn with_token(plane: &ControlPlane, token: &str) -> Value {
    trusting(plane).with(json!({"bearerToken": token}))
}

pub fn cluster_secret(name: &str, server: &str, config: &Value) -> Value {
    secret(name, json!({"name": name, "server": server, "config": config.to_string()}))
        .with(json!({"metadata": {"labels": {"argocd.argoproj.io/secret-type": "cluster"}}}))
}

impl Case {
    /// Creates or replaces the Secret of the cluster named `remote`. `fields` are further keys, such as `project`.
    #[track_caller]
    pub fn register(&self, plane: &ControlPlane, config: &Value, fields: Value) {
        let secret = cluster_secret("remote", &plane.url(), config).with(json!({"stringData": fields}));
        self.kube.apply("testbed", &self.control_namespace, &secret);
    }
}

/// The part of an Application's spec that deploys to a cluster by its name.
pub fn to_cluster(name: &str) -> Value {
    json!({"destination": {"server": null, "name": name}})
}
