//! Tells a settings object that has been deleted from one that never existed, which counts as empty.
//!
//! The names of those that have existed are kept in a ConfigMap, so that a restart does not turn one into the other.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use windlass_api::{StringMap, names};
use windlass_cluster::{Api, ApiError, Resource};
use windlass_core::settings::missing::MissingObject;
use windlass_core::settings::parameters;

use crate::StartError;

/// Its keys are the names of the settings objects that have been seen.
pub const RECORD: &str = "windlass-seen-settings";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SettingsObject {
    pub kind: &'static str,
    pub name: &'static str,
}

pub const CONFIG: SettingsObject = config_map("argocd-cm");
pub const RBAC: SettingsObject = config_map("argocd-rbac-cm");
pub const PARAMETERS: SettingsObject = config_map(parameters::CONFIG_MAP);
pub const TLS_CERTS: SettingsObject = config_map("argocd-tls-certs-cm");
pub const KNOWN_HOSTS: SettingsObject = config_map("argocd-ssh-known-hosts-cm");
pub const SERVER_SECRET: SettingsObject = SettingsObject { kind: "Secret", name: "argocd-secret" };
pub const REVOKED_TOKENS: SettingsObject = SettingsObject { kind: "Secret", name: "windlass-revoked-tokens" };

pub(crate) const ALL: [SettingsObject; 7] =
    [CONFIG, RBAC, PARAMETERS, TLS_CERTS, KNOWN_HOSTS, SERVER_SECRET, REVOKED_TOKENS];

const fn config_map(name: &'static str) -> SettingsObject {
    SettingsObject { kind: "ConfigMap", name }
}

/// The last content of each settings object that this process has seen.
pub struct Seen<T>(BTreeMap<SettingsObject, T>);

/// What a look at the current objects found.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Observation {
    /// Deleted while this process ran, so their last content is known.
    pub deleted: Vec<SettingsObject>,
    /// Deleted before this process started.
    pub lost: Vec<SettingsObject>,
    /// They exist, and the record lacks them.
    pub unrecorded: Vec<SettingsObject>,
}

impl SettingsObject {
    pub fn missing(self) -> MissingObject {
        MissingObject { kind: self.kind, name: self.name }
    }
}

impl<T> Default for Seen<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Clone> Seen<T> {
    /// `current` has the objects that exist, by name, and `record` is the data of [`RECORD`].
    pub fn observe(
        &mut self,
        objects: &[SettingsObject],
        current: &BTreeMap<String, T>,
        record: Option<&StringMap>,
    ) -> Observation {
        let mut found = Observation::default();
        for object in objects.iter().copied() {
            let is_recorded = record.is_some_and(|record| record.contains_key(object.name));
            match current.get(object.name) {
                Some(content) => {
                    self.0.insert(object, content.clone());
                    found.unrecorded.extend((!is_recorded).then_some(object));
                }
                None if self.0.contains_key(&object) => found.deleted.push(object),
                None if is_recorded => found.lost.push(object),
                None => {}
            }
        }
        found
    }

    /// What it holds, or held when it was deleted.
    pub fn get(&self, object: SettingsObject) -> Option<&T> {
        self.0.get(&object)
    }
}

/// Adds objects to the record. After a failure this process still knows them, and tries again when a setting changes.
pub async fn record(api: Api, namespace: String, objects: Vec<SettingsObject>) {
    if objects.is_empty() {
        return;
    }
    let data: Map<String, Value> = objects.iter().map(|object| (object.name.into(), object.kind.into())).collect();
    let metadata = json!({"name": RECORD, "labels": {names::label::PART_OF: "argocd"}});
    let (config_maps, patch) = (Resource::core("configmaps", &namespace), json!({"data": data}));
    let new = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
    let written = match api.create(&config_maps, &new).await {
        Err(error) if error.is_conflict() => api.merge_patch(&config_maps, RECORD, &patch).await,
        created => created,
    };
    if let Err(error) = written {
        tracing::warn!(%error, "cannot write the ConfigMap {RECORD}, so a restart would read deleted settings as empty");
    }
}

/// Asks the API server which of all the settings objects are lost or unrecorded.
pub(crate) async fn look_up(api: &Api, namespace: &str) -> Result<Observation, StartError> {
    let read = async {
        let mut record = api.get(&Resource::core("configmaps", namespace), RECORD).await?.unwrap_or_default();
        let record: Option<StringMap> = serde_json::from_value(record["data"].take())?;
        let mut current = BTreeMap::new();
        for object in ALL {
            let plural = if object.kind == "Secret" { "secrets" } else { "configmaps" };
            if api.get(&Resource::core(plural, namespace), object.name).await?.is_some() {
                current.insert(object.name.to_owned(), ());
            }
        }
        Ok::<_, ApiError>(Seen::default().observe(&ALL, &current, record.as_ref()))
    };
    read.await.map_err(|cause| StartError::Request { action: "read the settings".into(), cause })
}

/// Fails if a settings object that has been seen is missing.
pub async fn require_all(api: &Api, namespace: &str) -> Result<(), StartError> {
    look_up(api, namespace).await?.lost.first().map_or(Ok(()), |object| Err(object.missing().into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_object_that_was_never_seen_may_be_absent() {
        let (mut seen, objects) = (Seen::default(), [CONFIG, RBAC, TLS_CERTS]);
        let record = StringMap::from([(RBAC.name.into(), RBAC.kind.into())]);
        let first = seen.observe(&objects, &BTreeMap::from([(CONFIG.name.into(), 1)]), Some(&record));
        assert_eq!(first, Observation { deleted: vec![], lost: vec![RBAC], unrecorded: vec![CONFIG] });

        let second = seen.observe(&objects, &BTreeMap::from([(RBAC.name.into(), 2)]), Some(&record));
        assert_eq!(second, Observation { deleted: vec![CONFIG], ..Observation::default() });
        assert_eq!(objects.map(|object| seen.get(object)), [Some(&1), Some(&2), None]);
    }
}
