//! The built-in resource actions. They have Argo CD's names, since RBAC rules and scripts use those.

mod argo;
mod cloudnative_pg;
mod operators;
#[cfg(test)]
mod tests;
mod workloads;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};
use windlass_api::Time;

use crate::object::ObjectKey;

/// The name of a Job or a Workflow becomes the value of a label of its Pods.
const MAX_RUN_NAME_BYTES: usize = 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltIn {
    pub name: &'static str,
    /// Whether it makes no sense in the object's present state.
    pub is_disabled: bool,
    pub parameters: &'static [&'static str],
}

/// Each holds a whole object.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Change(Value),
    Create(Value),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ActionError {
    #[error("{object} has no action {name:?}")]
    Unknown { object: ObjectKey, name: String },
    #[error("this action needs the parameter replicas, a whole number from 0, and got {0:?}")]
    Replicas(String),
    #[error("{0} has ended")]
    Ended(ObjectKey),
    #[error("{0} has no canary step left to skip")]
    NoStep(ObjectKey),
    #[error("the Cluster {cluster} has no healthy replica {wanted:?} to promote; the candidates are {candidates:?}")]
    NoInstance { cluster: String, wanted: String, candidates: Vec<String> },
}

type Outcome = Result<Effect, ActionError>;

struct Action {
    shown: BuiltIn,
    run: fn(&Call<'_>) -> Outcome,
}

impl Action {
    fn new(name: &'static str, run: fn(&Call<'_>) -> Outcome) -> Self {
        Self { shown: BuiltIn { name, is_disabled: false, parameters: &[] }, run }
    }

    fn disabled_if(self, is_disabled: bool) -> Self {
        Self { shown: BuiltIn { is_disabled, ..self.shown }, ..self }
    }

    fn taking(self, parameters: &'static [&'static str]) -> Self {
        Self { shown: BuiltIn { parameters, ..self.shown }, ..self }
    }
}

/// One run of an action.
struct Call<'a> {
    object: &'a Value,
    key: ObjectKey,
    parameters: &'a BTreeMap<String, String>,
    now: Timestamp,
}

impl Call<'_> {
    /// The object under a JSON merge patch.
    #[expect(clippy::unnecessary_wraps, reason = "it is the last expression of most actions")]
    fn patch(&self, patch: &Value) -> Outcome {
        let mut changed = self.object.clone();
        json_patch::merge(&mut changed, patch);
        Ok(Effect::Change(changed))
    }

    fn annotate(&self, name: &str, value: impl Into<Value>) -> Outcome {
        self.patch(&json!({"metadata": {"annotations": {name: value.into()}}}))
    }

    fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", |given| given.trim())
    }

    fn replicas(&self) -> Result<i32, ActionError> {
        let given = self.parameter("replicas");
        given.parse().ok().filter(|count| *count >= 0).ok_or_else(|| ActionError::Replicas(given.to_owned()))
    }

    /// In whole seconds, as Kubernetes writes a time.
    fn time(&self) -> Time {
        Time::from(self.now)
    }

    /// For a request that is a change of an annotation, so that two in one second both count.
    fn exact_time(&self) -> String {
        format!("{:.6}", self.now)
    }

    /// The name, namespace and owner of a run that is started from this object.
    fn metadata_of_run(&self) -> Value {
        let (name, suffix) = (&self.key.name, self.now.strftime("-%y%m%d%H%M%S").to_string());
        let stem = name.split_at(name.floor_char_boundary(MAX_RUN_NAME_BYTES.saturating_sub(suffix.len()))).0;
        let owner = json!({
            "apiVersion": self.object["apiVersion"],
            "kind": self.key.kind,
            "name": name,
            "uid": self.object["metadata"]["uid"],
            "controller": true,
            "blockOwnerDeletion": true,
        });
        let name = format!("{}{suffix}", stem.trim_end_matches('.'));
        json!({"name": name, "namespace": self.key.namespace, "ownerReferences": [owner]})
    }
}

fn actions(object: &Value) -> Vec<Action> {
    let key = ObjectKey::of(object);
    match (key.group.as_str(), key.kind.as_str()) {
        ("apps" | "batch", kind) => workloads::actions(&key.group, kind, object),
        ("argoproj.io", kind) => argo::actions(kind, object),
        ("postgresql.cnpg.io", "Cluster") => cloudnative_pg::actions(object),
        ("external-secrets.io", kind) => operators::external_secrets(kind, object),
        ("keda.sh", kind) => operators::keda(kind, object),
        (group, kind) => {
            let controller = group.strip_suffix(".toolkit.fluxcd.io");
            controller.map(|controller| operators::flux(controller, kind, object)).unwrap_or_default()
        }
    }
}

/// The object's actions, by name.
pub fn offered(object: &Value) -> Vec<BuiltIn> {
    actions(object).into_iter().map(|action| action.shown).collect()
}

/// Pausing what is paused changes nothing, and is no error: a script may run twice.
pub fn run(object: &Value, name: &str, parameters: &BTreeMap<String, String>, now: Timestamp) -> Outcome {
    let key = ObjectKey::of(object);
    match actions(object).into_iter().find(|action| action.shown.name == name) {
        Some(action) => (action.run)(&Call { object, key, parameters, now }),
        None => Err(ActionError::Unknown { object: key, name: name.to_owned() }),
    }
}
