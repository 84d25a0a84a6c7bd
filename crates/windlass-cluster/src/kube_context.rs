//! One named context of a kubeconfig.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig};

use crate::connection::Origin;
use crate::{Api, ApiError};

/// A context's own access to its cluster, and what anyone needs to trust that cluster.
pub struct KubeContext {
    pub api: Api,
    /// Base64 of PEM, as a cluster Secret holds it. Empty where the system's authorities are trusted.
    pub ca_data: String,
    pub is_insecure: bool,
    pub tls_server_name: String,
}

impl KubeContext {
    /// `kubeconfig` is a file to use in place of `$KUBECONFIG` and `~/.kube/config`.
    pub async fn load(kubeconfig: Option<&Path>, name: &str) -> Result<Self, ApiError> {
        let unusable = |error: &dyn std::error::Error| ApiError::Credentials(error.to_string());
        let file = kubeconfig.map_or_else(Kubeconfig::read, Kubeconfig::read_from).map_err(|error| unusable(&error))?;
        let Some(context) = file.contexts.iter().find(|context| context.name == name) else {
            let names: Vec<&str> = file.contexts.iter().map(|context| context.name.as_str()).collect();
            let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            return Err(ApiError::Credentials(format!("the kubeconfig has no context {name:?}; it has {known}")));
        };
        let cluster_name = context.context.as_ref().map(|context| &context.cluster);
        let cluster = file.clusters.iter().find(|cluster| Some(&cluster.name) == cluster_name);
        let cluster = cluster.and_then(|named| named.cluster.clone()).unwrap_or_default();
        let ca_data = match (cluster.certificate_authority_data, cluster.certificate_authority) {
            (Some(data), _) => data,
            (None, Some(path)) => {
                let unreadable = |error| ApiError::Credentials(format!("cannot read {path}: {error}"));
                STANDARD.encode(std::fs::read(&path).map_err(unreadable)?)
            }
            (None, None) => String::new(),
        };
        let options = KubeConfigOptions { context: Some(name.to_owned()), ..KubeConfigOptions::default() };
        let config = Config::from_custom_kubeconfig(file, &options).await.map_err(|error| unusable(&error))?;
        Ok(Self {
            ca_data,
            is_insecure: config.accept_invalid_certs,
            tls_server_name: config.tls_server_name.clone().unwrap_or_default(),
            api: Api::new(Origin::Home(Box::new(config))),
        })
    }
}
