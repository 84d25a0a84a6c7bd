//! Users' Lua scripts, from `argocd-cm` and from a directory, by `GROUP/KIND` (or `KIND` in the core group).

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use windlass_api::{StringMap, any_case};

use super::GENERIC_SETTING;
use crate::{glob, yaml};

const CUSTOMIZATIONS: &str = "resource.customizations";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Script {
    pub source: Arc<str>,
    /// Whether it may use `string`, `math` and `coroutine`.
    pub use_open_libs: bool,
}

impl Script {
    fn new(source: &str, use_open_libs: bool) -> Self {
        Self { source: source.into(), use_open_libs }
    }
}

/// The scripts of a directory laid out like Argo CD's `resource_customizations`. Cheap to clone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ChecksDirectory {
    /// By path from the directory.
    files: Arc<BTreeMap<String, Script>>,
    /// The health checks whose directories have `_` for `*`.
    wildcards: Arc<[(String, Script)]>,
}

impl ChecksDirectory {
    /// Takes each script's path from the directory, such as `example.com/Gadget/health.lua`, and its text.
    pub fn new(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let files: BTreeMap<_, _> = files.into_iter().map(|(path, text)| (path, Script::new(&text, true))).collect();
        let wildcards = files.iter().filter_map(|(path, script)| {
            let key = path.strip_suffix("/health.lua").filter(|key| key.contains('_'))?;
            Some((key.replace('_', "*"), script.clone()))
        });
        Self { wildcards: wildcards.collect(), files: Arc::new(files) }
    }

    pub(super) fn health(&self, key: &str) -> Option<Script> {
        let exact = self.files.get(&format!("{key}/health.lua"));
        let wildcards = self.wildcards.iter().filter(|(pattern, _)| matches_segments(pattern, key));
        exact.or_else(|| wildcards.max_by_key(|(pattern, _)| pattern.len()).map(|(_, script)| script)).cloned()
    }

    pub(super) fn discovery(&self, key: &str) -> Option<Script> {
        self.files.get(&format!("{key}/actions/discovery.lua")).cloned()
    }

    pub(super) fn action(&self, key: &str, name: &str) -> Option<Script> {
        self.files.get(&format!("{key}/actions/{name}/action.lua")).cloned()
    }
}

/// Matching `*.example.com/*` part by part spares compiling a glob for every object.
fn matches_segments(pattern: &str, key: &str) -> bool {
    match (pattern.split_once('/'), key.split_once('/')) {
        (Some(patterns), Some((group, kind))) => glob::matches(patterns.0, group) && glob::matches(patterns.1, kind),
        _ => glob::matches_path(pattern, key),
    }
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Settings {
    health: BTreeMap<String, Script>,
    actions: BTreeMap<String, Actions>,
    pub generic: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct Actions {
    pub discovery: Option<Script>,
    pub definitions: BTreeMap<String, Script>,
    /// Whether the directory's actions are offered as well.
    pub merge: bool,
}

/// What the settings say of one kind. Its other fields belong to the comparison.
#[derive(Default, Deserialize)]
struct Customization {
    #[serde(rename = "health.lua")]
    health: Option<String>,
    #[serde(rename = "health.lua.useOpenLibs")]
    use_open_libs: Option<bool>,
    actions: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WrittenActions {
    #[serde(rename = "discovery.lua")]
    discovery: Option<String>,
    definitions: Option<Vec<WrittenAction>>,
    #[serde(rename = "mergeBuiltinActions")]
    merge: bool,
}

#[derive(Deserialize)]
struct WrittenAction {
    name: String,
    #[serde(rename = "action.lua")]
    source: String,
}

impl Settings {
    pub fn read(argocd_cm: &StringMap) -> (Self, Vec<String>) {
        let mut warnings = Vec::new();
        let mut warn = |key: &str, problem: String| warnings.push(format!("argocd-cm: {key} is ignored: {problem}"));
        let mut settings = Self::default();
        if let Some(value) = argocd_cm.get(GENERIC_SETTING) {
            settings.generic = flag(value).map_err(|problem| warn(GENERIC_SETTING, problem)).unwrap_or_default();
        }
        for (key, written) in customizations(argocd_cm, &mut warn) {
            let use_open_libs = written.use_open_libs.unwrap_or_default();
            if let Some(source) = written.health.filter(|source| !source.is_empty()) {
                settings.health.insert(key.clone(), Script::new(&source, use_open_libs));
            }
            match written.actions.filter(|text| !text.is_empty()).map(|text| from_yaml::<WrittenActions>(&text)) {
                Some(Ok(actions)) => drop(settings.actions.insert(key, actions.into_scripts(use_open_libs))),
                Some(Err(problem)) => warn(&format!("the `actions` setting of {key}"), problem),
                None => {}
            }
        }
        (settings, warnings)
    }

    /// Of several wildcards that match, the longest counts.
    pub fn health(&self, key: &str) -> Option<Script> {
        let matches = |pattern: &str| {
            if pattern.contains('/') { matches_segments(pattern, key) } else { glob::matches(pattern, key) }
        };
        let wildcard = || self.health.iter().filter(|(pattern, _)| matches(pattern)).max_by_key(|(key, _)| key.len());
        self.health.get(key).or_else(|| wildcard().map(|(_, script)| script)).cloned()
    }

    pub fn scripts(&self) -> Vec<(String, &Script)> {
        let mut all =
            Vec::from_iter(self.health.iter().map(|(key, script)| (format!("the health check of {key}"), script)));
        for (key, Actions { discovery, definitions, .. }) in &self.actions {
            all.extend(discovery.iter().map(|script| (format!("the discovery of the actions of {key}"), script)));
            all.extend(definitions.iter().map(|(name, script)| (format!("the action {name} of {key}"), script)));
        }
        all
    }

    pub fn actions(&self, key: &str) -> Option<&Actions> {
        self.actions.get(key)
    }
}

impl WrittenActions {
    fn into_scripts(self, use_open_libs: bool) -> Actions {
        let script = |source: String| Script::new(&source, use_open_libs);
        // Reversed, so that the first of two with one name counts.
        let definitions = self.definitions.into_iter().flatten().rev();
        Actions {
            discovery: self.discovery.map(script),
            definitions: definitions.map(|action| (action.name, script(action.source))).collect(),
            merge: self.merge,
        }
    }
}

/// The single `resource.customizations` key, overridden by the keys `resource.customizations.WHAT.GROUP_KIND`.
fn customizations(argocd_cm: &StringMap, warn: &mut impl FnMut(&str, String)) -> BTreeMap<String, Customization> {
    let mut kinds = BTreeMap::<String, Customization>::new();
    let combined = from_yaml::<BTreeMap<String, Value>>(argocd_cm.get(CUSTOMIZATIONS).map_or("", String::as_str));
    for (key, value) in combined.map_err(|problem| warn(CUSTOMIZATIONS, problem)).unwrap_or_default() {
        match from_json(value) {
            Ok(customization) => drop(kinds.insert(key, customization)),
            Err(problem) => warn(&format!("{key} in {CUSTOMIZATIONS}"), problem),
        }
    }
    for (name, value) in argocd_cm {
        let parts = name.strip_prefix(CUSTOMIZATIONS).and_then(|rest| rest.strip_prefix('.')?.split_once('.'));
        let Some((what @ ("health" | "useOpenLibs" | "actions"), group_kind)) = parts else { continue };
        if group_kind.is_empty() || group_kind.matches('_').count() > 1 {
            warn(name, "it must end in GROUP_KIND, or in KIND for the core group".into());
            continue;
        }
        let key = if group_kind == "all" { "*/*".into() } else { group_kind.trim_start_matches('_').replace('_', "/") };
        let kind = kinds.entry(key).or_default();
        match what {
            "health" => kind.health = Some(value.clone()),
            "actions" => kind.actions = Some(value.clone()),
            _ => kind.use_open_libs = flag(value).map_err(|problem| warn(name, problem)).ok(),
        }
    }
    kinds
}

fn flag(text: &str) -> Result<bool, String> {
    crate::settings::flag(text).ok_or("it must be \"true\" or \"false\"".into())
}

fn from_yaml<T: DeserializeOwned + Default>(text: &str) -> Result<T, String> {
    from_json(yaml::parse(text).map_err(|error| error.to_string())?)
}

fn from_json<T: DeserializeOwned + Default>(value: Value) -> Result<T, String> {
    let decoded = any_case::from_yaml::<Option<T>>(&value).map_err(|error| error.to_string())?;
    Ok(decoded.value.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_count_in_any_letter_case() {
        let written = "example.com/Gadget:\n  Health.LUA: return {}\n  Actions: 'mergebuiltinactions: true'";
        let (settings, warnings) = Settings::read(&StringMap::from([(CUSTOMIZATIONS.into(), written.into())]));
        assert!(warnings.is_empty() && settings.health("example.com/Gadget").is_some());
        assert!(settings.actions("example.com/Gadget").unwrap().merge);
    }
}
