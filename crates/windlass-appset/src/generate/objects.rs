//! The ConfigMaps, Secrets and other objects that generators name. They are read when needed, and never watched.

use secrecy::SecretString;
use serde_json::Value;
use windlass_cluster::{Api, Resource};
use windlass_core::object::split_api_version;
use windlass_core::secret::SettingsSecret;

use super::{GeneratorError, Result, Run};

/// An object, with the words that name it in an error.
pub struct Named<T> {
    name: String,
    content: T,
}

impl<T> Named<T> {
    pub fn problem(&self, problem: impl Into<String>) -> GeneratorError {
        GeneratorError::Object { object: self.name.clone(), problem: problem.into() }
    }
}

impl Named<Value> {
    pub fn optional(&self, key: &str) -> Option<&str> {
        self.content["data"][key].as_str().map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn required(&self, key: &str) -> Result<&str> {
        self.optional(key).ok_or_else(|| self.problem(format!("has no key {key}")))
    }
}

impl Named<SettingsSecret> {
    pub fn plain(&self, key: &str) -> &str {
        self.content.plain(key)
    }

    /// An empty token is an error: without one, a service may answer with only what is public.
    pub fn value(&self, key: &str) -> Result<SecretString> {
        let value = self.content.data.get(key).filter(|_| !self.plain(key).is_empty());
        value.cloned().ok_or_else(|| self.problem(format!("has no value under the key {key}")))
    }

    pub fn require_type(&self, wanted: &str) -> Result<()> {
        if self.content.secret_type() == wanted {
            return Ok(());
        }
        Err(self.problem(format!("needs the label {}: {wanted}", windlass_api::names::label::SECRET_TYPE)))
    }
}

impl Run<'_> {
    pub(super) fn api(&self) -> Result<&Api> {
        self.generators.api.as_ref().ok_or(GeneratorError::Offline)
    }

    async fn get(&self, kind: &str, namespace: &str, name: &str) -> Result<Named<Value>> {
        let resource = Resource::core(&format!("{}s", kind.to_lowercase()), namespace);
        let named = Named { name: format!("{kind} {namespace}/{name}"), content: Value::Null };
        match self.api()?.get(&resource, name).await {
            Ok(Some(content)) => Ok(Named { content, ..named }),
            Ok(None) => Err(named.problem("does not exist")),
            Err(error) => Err(named.problem(format!("can't be read: {error}"))),
        }
    }

    pub(super) async fn config_map(&self, namespace: &str, name: &str) -> Result<Named<Value>> {
        self.get("ConfigMap", namespace, name).await
    }

    pub(super) async fn secret(&self, namespace: &str, name: &str) -> Result<Named<SettingsSecret>> {
        let Named { name, content } = self.get("Secret", namespace, name).await?;
        Ok(Named { name, content: SettingsSecret::from_object(&content) })
    }

    pub(super) async fn list(&self, api_version: &str, plural: &str, namespace: &str) -> Result<Vec<Value>> {
        let (group, version) = split_api_version(api_version);
        let listed = self.api()?.list(&Resource::new(group, version, plural, namespace), "").await;
        let object = format!("{plural} of {api_version}");
        listed.map_err(|error| GeneratorError::Object { object, problem: format!("can't be listed: {error}") })
    }
}
