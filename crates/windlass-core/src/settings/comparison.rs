//! The settings that change how objects are compared.

use serde::Deserialize;
use serde_json::Value;
use windlass_api::StringMap;

use super::{SettingError, parse};
use crate::diff::{IgnoreRules, KnownTypeField};
use crate::glob;
use crate::object::ObjectKey;

const PREFIX: &str = "resource.customizations";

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
    pub(super) fn read(config: &StringMap) -> Result<Self, SettingError> {
        let mut customizations = Vec::new();
        for (key, text) in config {
            let Some((aspect, target)) =
                key.strip_prefix(PREFIX).and_then(|rest| rest.strip_prefix('.')?.split_once('.'))
            else {
                continue;
            };
            let (group, kind) =
                if target == "all" { ("*", "*") } else { target.split_once('_').unwrap_or(("", target)) };
            let rules = KindRules::read(key, aspect, &Value::from(text.as_str())).transpose();
            customizations.extend(rules.map(|rules| Customization { group: group.into(), kind: kind.into(), rules }));
        }
        let by_kind: std::collections::BTreeMap<String, Option<serde_json::Map<String, Value>>> =
            parse(config, PREFIX)?;
        for (target, aspects) in &by_kind {
            let (group, kind) = target.split_once('/').unwrap_or(("", target));
            for (aspect, value) in aspects.iter().flatten() {
                let rules = KindRules::read(&format!("{PREFIX} ({target})"), aspect, value).transpose();
                customizations.extend(rules.map(|rules| Customization {
                    group: group.into(),
                    kind: kind.into(),
                    rules,
                }));
            }
        }
        let ignores_updates =
            config.get("resource.ignoreResourceUpdatesEnabled").is_none_or(|flag| flag.trim() != "false");
        Ok(Self { options: parse(config, "resource.compareoptions")?, ignores_updates, customizations })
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
    fn read(key: &str, aspect: &str, value: &Value) -> Result<Option<Self>, SettingError> {
        fn decode<T: Default + serde::de::DeserializeOwned>(key: &str, value: &Value) -> Result<T, SettingError> {
            match value {
                Value::String(text) => super::parse_text(key, text),
                other => T::deserialize(other).map_err(|error| SettingError::new(key, error)),
            }
        }
        Ok(match aspect {
            "ignoreDifferences" => Some(Self { ignored: decode(key, value)?, ..Self::default() }),
            "ignoreResourceUpdates" => Some(Self { ignored_updates: decode(key, value)?, ..Self::default() }),
            "knownTypeFields" => Some(Self { known_types: decode(key, value)?, ..Self::default() }),
            _ => None,
        })
    }
}
