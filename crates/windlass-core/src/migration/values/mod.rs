//! The values with which Windlass's chart takes the place of an installation of Argo CD.
//!
//! Where an Application deploys Argo CD, its next sync prunes whatever the chart does not declare. So each of its objects
//! is either one of Argo CD's own processes, or is declared by these values.

mod companions;
mod objects;
mod pod;
mod rights;
mod service;
mod settings;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use windlass_api::{Application, StringMap};

use super::Component;
use crate::object::{ObjectKey, set_field};

pub struct Installation<'a> {
    pub namespace: &'a str,
    /// The Application that deploys Argo CD, if one does.
    pub application: Option<&'a Application>,
    /// The live objects of the namespace, the cluster's bindings and roles, and all that the Application declares.
    pub live: BTreeMap<ObjectKey, Value>,
    /// What the Application declares, as it was last applied.
    pub declared: BTreeMap<ObjectKey, Value>,
    /// Whether Windlass can send notifications to a service of this type.
    pub supports_service: fn(&str) -> bool,
    /// Whether Argo CD's Dex is to stay even where the chart could run one like it.
    pub keeps_dex: bool,
}

#[derive(Debug, Default)]
pub struct Translation {
    /// It holds no credential.
    pub values: Value,
    /// What is in use, and is not in the values.
    pub missing: Vec<String>,
    pub notes: Vec<String>,
    /// The Application's objects that the values do not declare.
    pub pruned: Vec<ObjectKey>,
    /// The parts of Argo CD that go on running beside Windlass.
    pub staying: BTreeSet<Component>,
}

struct Translator<'a> {
    from: &'a Installation<'a>,
    out: Translation,
    /// The objects that the chart renders, or that are listed already.
    placed: BTreeSet<ObjectKey>,
    /// Objects of Argo CD's own processes that are still needed.
    needed: BTreeSet<ObjectKey>,
}

pub fn translate(from: &Installation<'_>) -> Translation {
    // An Application's release has the Application's name, which would give some objects the names of Argo CD's.
    let values = json!({"fullnameOverride": "windlass", "takeover": true});
    let mut translator = Translator {
        from,
        out: Translation { values, ..Translation::default() },
        placed: BTreeSet::new(),
        needed: BTreeSet::new(),
    };
    translator.settings();
    translator.rights();
    translator.notifications();
    translator.dex();
    translator.pods();
    translator.service();
    translator.other_objects();
    translator.out
}

impl Installation<'_> {
    fn key(&self, kind: &str, name: &str) -> ObjectKey {
        ObjectKey::new("", kind, self.namespace, name)
    }

    fn config_map(&self, name: &str) -> StringMap {
        let data = self.live.get(&self.key("ConfigMap", name)).map(|live| live["data"].clone());
        serde_json::from_value(data.unwrap_or_default()).unwrap_or_default()
    }

    fn of_kind(&self, kind: &str) -> impl Iterator<Item = (&ObjectKey, &Value)> {
        self.live
            .iter()
            .filter(move |(key, _)| key.kind == kind && [self.namespace, ""].contains(&key.namespace.as_str()))
    }

    fn workloads(&self) -> impl Iterator<Item = (Component, &ObjectKey, &Value)> {
        let all = self.of_kind("Deployment").chain(self.of_kind("StatefulSet"));
        all.filter_map(|(key, workload)| Some((Component::of(workload)?, key, workload)))
    }

    fn workload(&self, component: Component) -> Option<&Value> {
        self.workloads().find(|(found, ..)| *found == component).map(|(.., workload)| workload)
    }

    /// Whether the chart may declare it. What another Application or a person looks after stays theirs.
    fn may_declare(&self, key: &ObjectKey) -> bool {
        self.application.is_none() || self.declared.contains_key(key)
    }
}

impl Translator<'_> {
    /// Leaves out a value that is null or empty.
    fn set(&mut self, path: &[&str], value: Value) {
        if ![Value::Null, json!(""), json!([]), json!({})].contains(&value) {
            set_field(&mut self.out.values, path, value);
        }
    }

    fn push(&mut self, list: &str, entry: Value) {
        let entries = crate::object::items(&self.out.values[list]).iter().cloned().chain([entry]).collect();
        self.set(&[list], entries);
    }
}

/// The labels or annotations that a person gave an object, without those of the tools that deploy it.
fn own_metadata(object: &Value, field: &str) -> Value {
    const OF_TOOLS: [&str; 8] = [
        "app.kubernetes.io/",
        "argocd.argoproj.io/",
        "checksum/",
        "helm.sh/",
        "kubectl.kubernetes.io/",
        "meta.helm.sh/",
        "openshift.io/internal-registry",
        "cloud.google.com/neg-status",
    ];
    let entries = object["metadata"][field].as_object().into_iter().flatten();
    let is_own = |(name, value): &(&String, &Value)| {
        !OF_TOOLS.iter().any(|start| name.starts_with(start)) && !super::sensitive::holds_credential(value)
    };
    Value::Object(entries.filter(is_own).map(|(name, value)| (name.clone(), value.clone())).collect())
}
