//! The Secrets that register repositories, credential templates and clusters.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use secrecy::ExposeSecret;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use windlass_api::names;
use windlass_cluster::{ApiError, Resource};
use windlass_core::options::Propagation;
use windlass_core::secret::SettingsSecret;
use windlass_inspect::Context;

use super::stored;
use crate::Error;

/// Marks the Secrets that were made through the API. Only those are deleted through it.
pub const MANAGED_BY: (&str, &str) = ("managed-by", "argocd.argoproj.io");

fn resource(context: &Context) -> Resource {
    Resource::core("secrets", &context.store.namespaces.control_plane)
}

pub async fn list(context: &Context, secret_type: &str) -> Result<Vec<SettingsSecret>, Error> {
    let selector = format!("{}={secret_type}", names::label::SECRET_TYPE);
    Ok(context.store.api.list(&resource(context), &selector).await?.iter().map(SettingsSecret::from_object).collect())
}

/// An empty Secret. Its name follows from `identity`, so two calls at once cannot register one thing twice.
pub fn new(context: &Context, secret_type: &str, identity: &str) -> SettingsSecret {
    let mut secret = SettingsSecret::default();
    let digest = hex::encode(Sha256::digest(identity));
    secret.metadata.name = format!("{secret_type}-{}", digest.get(..16).unwrap_or_default());
    secret.metadata.namespace.clone_from(&context.store.namespaces.control_plane);
    secret.metadata.labels.insert(names::label::SECRET_TYPE.into(), secret_type.into());
    secret.metadata.annotations.insert(MANAGED_BY.0.into(), MANAGED_BY.1.into());
    secret
}

/// Sets a key, or removes it where the value is empty.
pub fn set(secret: &mut SettingsSecret, key: &str, value: &str) {
    match value {
        "" => secret.data.remove(key),
        value => secret.data.insert(key.to_owned(), value.into()),
    };
}

fn object(secret: &SettingsSecret) -> Value {
    let encode =
        |(key, value): (&String, &secrecy::SecretString)| (key.clone(), STANDARD.encode(value.expose_secret()).into());
    let data: Map<String, Value> = secret.data.iter().map(encode).collect();
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": secret.metadata, "data": data})
}

pub fn are_equal(one: &SettingsSecret, other: &SettingsSecret) -> bool {
    object(one) == object(other)
}

/// Stores `new` in place of `old`, unless that has changed since it was read.
pub async fn store(context: &Context, old: Option<&SettingsSecret>, new: &SettingsSecret) -> Result<(), Error> {
    let (api, resource, name) = (&context.store.api, resource(context), &new.metadata.name);
    let write = async {
        let written = match old {
            None => api.post(&resource, &object(new), false).await,
            Some(old) => {
                let mut patch = windlass_core::diff::merge_patch(&object(old), &object(new));
                let version = json!(old.metadata.resource_version);
                windlass_core::object::set_field(&mut patch, &["metadata", "resourceVersion"], version);
                api.merge_patch(&resource, name, &patch).await
            }
        };
        written.map(drop).map_err(|error| without_values(&error, new))
    };
    if old.is_some_and(|old| are_equal(old, new)) { Ok(()) } else { stored::change_settings(context, write).await }
}

fn without_values(error: &ApiError, secret: &SettingsSecret) -> Error {
    Error { message: windlass_core::redact::message(&error.to_string(), [&object(secret)]), ..error.clone().into() }
}

/// A Secret that someone else made may serve other purposes too, so it only loses its label.
pub async fn remove(context: &Context, secret: &SettingsSecret) -> Result<(), Error> {
    let metadata = &secret.metadata;
    if metadata.annotation(MANAGED_BY.0) != Some(MANAGED_BY.1) {
        let mut unlabelled = secret.clone();
        unlabelled.metadata.labels.remove(names::label::SECRET_TYPE);
        return store(context, Some(secret), &unlabelled).await;
    }
    let delete = async {
        Ok(context.store.api.delete(&resource(context), &metadata.name, &metadata.uid, Propagation::Background).await?)
    };
    stored::change_settings(context, delete).await.map(drop)
}
