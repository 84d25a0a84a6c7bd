//! The settings that change how objects are compared.

use serde::Deserialize;
use serde_json::Value;
use windlass_api::StringMap;
use windlass_api::any_case::{Decoded, is_named};

use super::{SettingError, parse, parse_text, unknown_key_warning};
use crate::diff::{IgnoreRules, KnownTypeField};
use crate::glob;
use crate::object::ObjectKey;

const PREFIX: &str = "resource.customizations";
const COMPARE_OPTIONS: &str = "resource.compareoptions";
const ASPECTS: [&str; 3] = ["ignoreDifferences", "ignoreResourceUpdates", "knownTypeFields"];
/// The aspects that health checks and actions read: in keys of their own, and in the all-in-one key.
const SCRIPT_KEYS: [&str; 3] = ["health", "useOpenLibs", "actions"];
const SCRIPT_FIELDS: [&str; 3] = ["health.lua", "health.lua.useOpenLibs", "actions"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ComparisonSettings {
    pub options: CompareDefaults,
    pub ignores_updates: bool,
    customizations: Vec<Customization>,
}

/// `resource.compareoptions`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CompareDefaults {
    pub ignore_aggregated_roles: bool,
    /// YAML reads the value `off` as false.
    ignore_resource_status_field: Value,
}

#[derive(Clone, Debug, PartialEq)]
struct Customization {
    group: String,
    kind: String,
    /// An entry that cannot be read stops the kinds that it names, and no others.
    rules: Result<KindRules, SettingError>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct KindRules {
    pub ignored: IgnoreRules,
    pub ignored_updates: IgnoreRules,
    pub known_types: Vec<KnownTypeField>,
}

impl Default for CompareDefaults {
    fn default() -> Self {
        Self { ignore_aggregated_roles: false, ignore_resource_status_field: "all".into() }
    }
}

impl ComparisonSettings {
    pub(super) fn read(config: &StringMap, warnings: &mut Vec<String>) -> Result<Self, SettingError> {
        let mut customizations = Vec::new();
        for (key, text) in config {
            let Some((aspect, target)) =
                key.strip_prefix(PREFIX).and_then(|rest| rest.strip_prefix('.')?.split_once('.'))
            else {
                continue;
            };
            let (group, kind) =
                if target == "all" { ("*", "*") } else { target.split_once('_').unwrap_or(("", target)) };
            if !SCRIPT_KEYS.contains(&aspect) {
                let rules = KindRules::read(key, aspect, &Value::from(text.as_str()));
                customizations.push(Customization { group: group.into(), kind: kind.into(), rules });
            }
        }
        let by_kind: std::collections::BTreeMap<String, Option<serde_json::Map<String, Value>>> =
            parse(config, PREFIX)?;
        for (target, aspects) in &by_kind {
            let (group, kind) = target.split_once('/').unwrap_or(("", target));
            let key = format!("{PREFIX} ({target})");
            for (written, value) in aspects.iter().flatten() {
                if let Some(aspect) = ASPECTS.iter().find(|aspect| is_named(written, aspect)) {
                    let rules = KindRules::read(&key, aspect, value);
                    customizations.push(Customization { group: group.into(), kind: kind.into(), rules });
                } else if !SCRIPT_FIELDS.iter().any(|field| is_named(written, field)) {
                    warnings.push(unknown_key_warning(&key, written));
                }
            }
        }
        let broken = customizations.iter().filter_map(|customization| customization.rules.as_ref().err());
        warnings.extend(broken.map(|error| format!("{error}; objects of the kinds that it names are not compared")));

        let Decoded { value: options, mut unknown, .. } =
            parse_text(COMPARE_OPTIONS, config.get(COMPARE_OPTIONS).map_or("", String::as_str))?;
        // It only decides when Argo CD compares again, and never what it finds.
        unknown.retain(|path| !is_named(path, "ignoreDifferencesOnResourceUpdates"));
        warnings.extend(unknown.iter().map(|path| unknown_key_warning(COMPARE_OPTIONS, path)));
        let ignores_updates =
            config.get("resource.ignoreResourceUpdatesEnabled").is_none_or(|flag| flag.trim() != "false");
        Ok(Self { options, ignores_updates, customizations })
    }

    pub fn ignores_status(&self, key: &ObjectKey) -> bool {
        match &self.options.ignore_resource_status_field {
            Value::Bool(flag) => *flag,
            value if value == "none" || value == "off" || value == "false" => false,
            value if value == "crd" => key.is_crd(),
            _ => true,
        }
    }

    /// The readable rules by `GROUP/KIND` or `KIND`, as a client needs them to compare objects in the same way.
    pub fn by_target(&self) -> std::collections::BTreeMap<String, KindRules> {
        let mut by_target = std::collections::BTreeMap::<String, KindRules>::new();
        for Customization { group, kind, rules } in &self.customizations {
            let Ok(rules) = rules else { continue };
            let all =
                by_target.entry(if group.is_empty() { kind.clone() } else { format!("{group}/{kind}") }).or_default();
            all.ignored.add(&rules.ignored);
            all.ignored_updates.add(&rules.ignored_updates);
            all.known_types.extend_from_slice(&rules.known_types);
        }
        let mut targets = [("*", "*"), ("apiextensions.k8s.io", "CustomResourceDefinition")].into_iter();
        if let Some((group, kind)) =
            targets.find(|(group, kind)| self.ignores_status(&ObjectKey::new(group, kind, "", "")))
        {
            by_target.entry(format!("{group}/{kind}")).or_default().ignored.json_pointers.push("/status".into());
        }
        by_target
    }

    pub fn rules(&self, key: &ObjectKey) -> Result<KindRules, SettingError> {
        let mut all = KindRules::default();
        let names_kind =
            |entry: &&Customization| glob::matches(&entry.group, &key.group) && glob::matches(&entry.kind, &key.kind);
        for entry in self.customizations.iter().filter(names_kind) {
            let rules = entry.rules.as_ref().map_err(Clone::clone)?;
            all.ignored.add(&rules.ignored);
            all.known_types.extend_from_slice(&rules.known_types);
            if self.ignores_updates {
                all.ignored_updates.add(&rules.ignored_updates);
            }
        }
        Ok(all)
    }
}

impl KindRules {
    /// `value` is YAML text or, in the older all-in-one key, may be the structure itself.
    fn read(key: &str, aspect: &str, value: &Value) -> Result<Self, SettingError> {
        fn decode<T: Default + serde::de::DeserializeOwned>(key: &str, value: &Value) -> Result<T, SettingError> {
            let decoded = match value {
                Value::String(text) => parse_text(key, text)?,
                other => super::decode(key, other)?,
            };
            decoded.strict().map_err(|error| SettingError::new(key, error))
        }
        match aspect {
            "ignoreDifferences" => Ok(Self { ignored: decode(key, value)?, ..Self::default() }),
            "ignoreResourceUpdates" => Ok(Self { ignored_updates: decode(key, value)?, ..Self::default() }),
            "knownTypeFields" => Ok(Self { known_types: decode(key, value)?, ..Self::default() }),
            _ => {
                let known = [ASPECTS, SCRIPT_KEYS].concat().join(", ");
                Err(SettingError::new(key, format!("{aspect} must be one of {known}")))
            }
        }
    }
}
