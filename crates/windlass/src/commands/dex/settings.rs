//! Reads what Dex's configuration is made from. Each object is asked for by name, so that Dex's account needs no right
//! to the Secrets of clusters and repositories.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use serde_json::Value;
use windlass_api::StringMap;
use windlass_cluster::{Api, ApiError, Resource};
use windlass_core::dex::{ConfigError, Configuration, Declared, Listeners, SERVER_SECRET};
use windlass_core::object::text;
use windlass_core::secret::SettingsSecret;
use windlass_mtls::{CERTIFICATE, KEY};
use windlass_store::seen::{CONFIG, PARAMETERS};

use crate::client::Kube;

pub const NOT_CONFIGURED: &str = "argocd-cm has no key dex.config; add it, or run no Dex";

#[derive(Args)]
pub struct Source {
    /// Where Dex serves Windlass
    #[arg(long, env = "WINDLASS_DEX_LISTEN", value_name = "ADDRESS", default_value = "0.0.0.0:5556")]
    listen: String,
    /// Where Dex serves its metrics and its probes
    #[arg(long, env = "WINDLASS_DEX_METRICS_LISTEN", value_name = "ADDRESS", default_value = "0.0.0.0:5558")]
    metrics_listen: String,
    /// The directory of Dex's tls.crt and tls.key; where it has none, `run` makes a certificate
    #[arg(long, env = "WINDLASS_DEX_TLS_DIR", value_name = "DIR", default_value = "/tls")]
    pub tls_dir: PathBuf,
    #[command(flatten)]
    pub kube: Kube,
}

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("cannot read {object}: {cause}")]
    Unreachable { object: String, cause: ApiError },
    #[error("cannot read {0}; grant the right to get it, which the chart does for the Secrets in dex.secrets")]
    Forbidden(String),
    #[error("the Secret {SERVER_SECRET} has no server.secretkey yet; `windlass run` makes it when it starts")]
    NoServerKey,
    #[error(transparent)]
    Invalid(#[from] ConfigError),
}

pub fn unresolved(field: &str) -> String {
    format!(
        "{field} in dex.config names no value of {SERVER_SECRET}, or of a Secret with the label \
         app.kubernetes.io/part-of=argocd, so Dex gets it as it is written"
    )
}

impl Source {
    /// None where Dex is not configured. `tls_dir` is where Dex is to find its certificate.
    pub async fn read(&self, api: &Api, tls_dir: &Path) -> Result<Option<Configuration>, SettingsError> {
        let Some(declared) = Declared::read(&self.config_map(api, CONFIG.name).await?)? else { return Ok(None) };
        let parameters = self.config_map(api, PARAMETERS.name).await?;
        let own = self.get(api, "secrets", SERVER_SECRET).await?;
        let server_key = BASE64_STANDARD.decode(text(&own["data"]["server.secretkey"])).unwrap_or_default();
        if server_key.is_empty() {
            return Err(SettingsError::NoServerKey);
        }
        let mut secrets = vec![SettingsSecret::from_object(&own)];
        for name in declared.other_secrets() {
            secrets.push(SettingsSecret::from_object(&self.get(api, "secrets", &name).await?));
        }
        let [certificate_file, key_file] = &[CERTIFICATE, KEY].map(|name| tls_dir.join(name).display().to_string());
        let listeners = Listeners { web: &self.listen, metrics: &self.metrics_listen, certificate_file, key_file };
        Ok(Some(declared.complete(&parameters, &listeners, &secrets, &server_key)))
    }

    async fn config_map(&self, api: &Api, name: &str) -> Result<StringMap, SettingsError> {
        Ok(serde_json::from_value(self.get(api, "configmaps", name).await?["data"].take()).unwrap_or_default())
    }

    /// Null where it does not exist.
    async fn get(&self, api: &Api, plural: &str, name: &str) -> Result<Value, SettingsError> {
        let found = api.get(&Resource::core(plural, &self.kube.namespace), name).await;
        found.map(Option::unwrap_or_default).map_err(|cause| {
            let object = format!("{plural}/{name}");
            match cause.code() {
                Some(403) => SettingsError::Forbidden(object),
                _ => SettingsError::Unreachable { object, cause },
            }
        })
    }
}
