//! Kubernetes Secrets that hold settings: repositories, credential templates and clusters.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use windlass_api::{ObjectMeta, names};

/// A Secret with its values decoded. The values can't be printed.
#[derive(Clone, Debug, Default)]
pub struct SettingsSecret {
    pub metadata: ObjectMeta,
    pub data: BTreeMap<String, SecretString>,
}

impl SettingsSecret {
    /// Reads a Secret as the API server returns it.
    pub fn from_object(object: &Value) -> Self {
        let mut metadata: ObjectMeta = serde_json::from_value(object["metadata"].clone()).unwrap_or_default();
        // This annotation repeats the values in clear.
        metadata.annotations.remove(names::annotation::LAST_APPLIED);
        let decode = |(key, value): (&String, &Value)| {
            let bytes = STANDARD.decode(value.as_str()?).ok()?;
            Some((key.clone(), SecretString::from(String::from_utf8_lossy(&bytes).into_owned())))
        };
        Self { metadata, data: object["data"].as_object().into_iter().flatten().filter_map(decode).collect() }
    }

    /// `repository`, `repo-creds` or `cluster`.
    pub fn secret_type(&self) -> &str {
        self.metadata.labels.get(names::label::SECRET_TYPE).map_or("", String::as_str)
    }

    pub fn is_sops_key(&self) -> bool {
        self.metadata.labels.get(names::label::WINDLASS_SECRET_TYPE).is_some_and(|kind| kind == "sops-key")
    }

    /// A value that is not itself secret, such as `url` or `name`, without the white space around it.
    pub fn plain(&self, key: &str) -> &str {
        self.data.get(key).map_or("", |value| value.expose_secret().trim())
    }
}
