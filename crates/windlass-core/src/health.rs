//! Which check applies to an object, and the verdict of those that need no script.

mod catalog;
mod kubernetes;
mod rule;
mod scripts;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde_json::Value;
use windlass_api::{Health, HealthCode, StringMap};

use crate::object::{items, split_api_version, text};
use scripts::Settings;
pub use scripts::{ChecksDirectory, Script};

/// The key in `argocd-cm` that gives every other custom kind a check of `Ready` and `observedGeneration`.
pub const GENERIC_SETTING: &str = "windlass.health.generic";

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// The object does not count towards its Application's health.
    NoHealth,
    Known(Health),
    RunScript(Script),
}

/// The health checks and resource actions in force. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checks {
    settings: Arc<Settings>,
    directory: ChecksDirectory,
}

/// The Application's own check, if it is the one to judge this object.
pub fn own_check(spec: &windlass_api::ApplicationSpec, object: &Value) -> Option<Script> {
    let check = spec.health.as_ref().filter(|check| !check.lua.trim().is_empty())?;
    let key = crate::object::ObjectKey::of(object);
    let applies = match check.kinds.as_slice() {
        [] => !object["spec"]["replicas"].is_null(),
        kinds => kinds.iter().any(|kind| *kind == key.kind || kind.split_once('/') == Some((&key.group, &key.kind))),
    };
    let is_deleting = !object["metadata"]["deletionTimestamp"].is_null();
    (applies && !is_deleting).then(|| Script { source: check.lua.as_str().into(), use_open_libs: true })
}

impl Checks {
    /// A setting that can't be read is left out, with a warning.
    pub fn new(argocd_cm: &StringMap, directory: &ChecksDirectory) -> (Checks, Vec<String>) {
        let (settings, warnings) = Settings::read(argocd_cm);
        (Self { settings: Arc::new(settings), directory: directory.clone() }, warnings)
    }

    /// The scripts of `argocd-cm`, each with what messages call it.
    pub fn configured_scripts(&self) -> Vec<(String, &Script)> {
        self.settings.scripts()
    }

    /// The first that applies decides: deletion, the settings, the directory, the built-in checks, the general check.
    pub fn judge(&self, object: &Value) -> Verdict {
        let metadata = &object["metadata"];
        let is_held_hook =
            || items(&metadata["finalizers"]).iter().any(|name| name == windlass_api::names::finalizer::HOOK);
        if !text(&metadata["deletionTimestamp"]).is_empty() && !is_held_hook() {
            return Verdict::Known(Health::new(HealthCode::Progressing, "Being deleted"));
        }
        let (group, kind) = group_and_kind(object);
        if let Some(script) = self.health_script(group, kind) {
            return Verdict::RunScript(script);
        }
        let health = match kubernetes::check_for(group, kind) {
            Some(check) => Some(check(object)),
            None => self.table_for(group, kind).and_then(|table| table.judge(object)),
        };
        health.map_or(Verdict::NoHealth, Verdict::Known)
    }

    /// Whether objects of this kind can have a health other than that of being deleted.
    pub fn covers(&self, group: &str, kind: &str) -> bool {
        kubernetes::check_for(group, kind).is_some()
            || self.table_for(group, kind).is_some()
            || self.health_script(group, kind).is_some()
    }

    /// The scripts that tell which actions the object offers. Where two name the same action, the first counts.
    pub fn action_discovery(&self, object: &Value) -> Vec<Script> {
        let key = script_key(group_and_kind(object));
        let configured = self.settings.actions(&key);
        let from_directory = self.directory.discovery(&key).filter(|_| configured.is_none_or(|actions| actions.merge));
        configured.and_then(|actions| actions.discovery.clone()).into_iter().chain(from_directory).collect()
    }

    /// Actions in `argocd-cm` replace the built-in ones of their kind, unless they set `mergeBuiltinActions`.
    pub fn offers_built_in_actions(&self, object: &Value) -> bool {
        self.settings.actions(&script_key(group_and_kind(object))).is_none_or(|actions| actions.merge)
    }

    pub fn action(&self, object: &Value, name: &str) -> Option<Script> {
        let key = script_key(group_and_kind(object));
        let configured = self.settings.actions(&key).and_then(|actions| actions.definitions.get(name));
        configured.cloned().or_else(|| self.directory.action(&key, name))
    }

    fn health_script(&self, group: &str, kind: &str) -> Option<Script> {
        let key = script_key((group, kind));
        self.settings.health(&key).or_else(|| self.directory.health(&key))
    }

    fn table_for(&self, group: &str, kind: &str) -> Option<&'static catalog::Table> {
        let is_custom = group.contains('.');
        catalog::table_for(group, kind).or_else(|| (self.settings.generic && is_custom).then(catalog::generic)?)
    }
}

fn group_and_kind(object: &Value) -> (&str, &str) {
    (split_api_version(text(&object["apiVersion"])).0, text(&object["kind"]))
}

fn script_key((group, kind): (&str, &str)) -> String {
    if group.is_empty() { kind.to_owned() } else { format!("{group}/{kind}") }
}
