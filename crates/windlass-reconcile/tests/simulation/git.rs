//! One repository, and the manifests in it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use windlass_api::names::annotation::{SYNC_OPTIONS, SYNC_WAVE};
use windlass_api::names::{self, finalizer};

pub const URL: &str = "https://git/fleet";
pub const HOME: &str = names::IN_CLUSTER_SERVER;
pub const EDGE: &str = "https://edge";

#[derive(Clone, Default)]
pub struct Tree {
    /// The objects of each directory, by name.
    pub directories: BTreeMap<String, BTreeMap<String, Value>>,
    /// The directories that cannot be rendered.
    pub broken: BTreeSet<String>,
}

impl Tree {
    pub fn put(&mut self, directory: &str, object: Value) -> &mut Self {
        let name = object["metadata"]["name"].as_str().unwrap().to_owned();
        self.directories.entry(directory.into()).or_default().insert(name, object);
        self
    }

    pub fn take(&mut self, name: &str) -> Value {
        self.directories.values_mut().find_map(|objects| objects.remove(name)).unwrap()
    }

    pub fn shift(&mut self, name: &str, directory: &str) -> &mut Self {
        let object = self.take(name);
        self.put(directory, object)
    }

    pub fn objects(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.directories.values().flatten()
    }

    pub fn declares(&self, name: &str) -> bool {
        self.directories.values().any(|objects| objects.contains_key(name))
    }
}

pub fn config_map(name: &str, options: &str) -> Value {
    let metadata = json!({"name": name, "namespace": "shop", "annotations": {SYNC_OPTIONS: options}});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"version": "1"}})
}

pub fn in_wave(mut object: Value, wave: u8) -> Value {
    object["metadata"]["annotations"][SYNC_WAVE] = wave.to_string().into();
    object
}

/// One that stays Progressing for so many seconds after it was written.
pub fn slow_to_start(mut object: Value, seconds: u64) -> Value {
    object["data"]["startsIn"] = seconds.into();
    object
}

pub fn application(name: &str, directory: &str, server: &str) -> Value {
    json!({
        "apiVersion": names::API_VERSION,
        "kind": "Application",
        "metadata": {"name": name, "namespace": "argocd", "finalizers": [finalizer::RESOURCES]},
        "spec": {
            "project": "default",
            "source": {"repoURL": URL, "targetRevision": "main", "path": directory},
            "destination": {"server": server, "namespace": "shop"},
            "syncPolicy": {"automated": {"prune": true, "selfHeal": true, "allowEmpty": true}},
        },
    })
}
