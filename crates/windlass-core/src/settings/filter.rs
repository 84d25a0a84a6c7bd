//! `resource.exclusions` and `resource.inclusions`: the kinds that Windlass neither watches nor writes.

use serde::Deserialize;
use windlass_api::StringMap;
use windlass_api::any_case::{DecodeError, Decoded};

use super::{SettingError, parse_text, unknown_key_warning};
use crate::glob;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KindFilter {
    pub exclusions: Vec<KindRule>,
    pub inclusions: Vec<KindRule>,
}

/// An empty list matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KindRule {
    api_groups: Option<Vec<String>>,
    kinds: Option<Vec<String>>,
    clusters: Option<Vec<String>>,
}

/// An unknown key is an error in a rule that lacks one of its lists: it may be that list, misspelt.
pub(super) fn rules(config: &StringMap, key: &str, warnings: &mut Vec<String>) -> Result<Vec<KindRule>, SettingError> {
    let Decoded::<Vec<KindRule>> { value: rules, unknown, .. } =
        parse_text(key, config.get(key).map_or("", String::as_str))?;
    for (index, rule) in rules.iter().enumerate() {
        for path in unknown.iter().filter(|path| path.starts_with(&format!("[{index}]."))) {
            if [&rule.api_groups, &rule.kinds, &rule.clusters].iter().any(|list| list.is_none()) {
                let cause = DecodeError::UnknownKey(path.clone());
                return Err(SettingError::new(key, format!("{cause} (a rule has apiGroups, kinds and clusters)")));
            }
            warnings.push(unknown_key_warning(key, path));
        }
    }
    Ok(rules)
}

fn any(patterns: &Option<Vec<String>>, text: &str) -> bool {
    patterns
        .as_ref()
        .is_none_or(|patterns| patterns.is_empty() || patterns.iter().any(|pattern| glob::matches(pattern, text)))
}

impl KindFilter {
    pub fn excludes(&self, group: &str, kind: &str, server: &str) -> bool {
        // These change all the time, and nobody declares them.
        let is_chatter = matches!(
            (group, kind),
            ("events.k8s.io" | "metrics.k8s.io", _) | ("", "Event") | ("coordination.k8s.io", "Lease")
        );
        let on_cluster = |rule: &&KindRule| any(&rule.clusters, server);
        let names_kind = |rule: &KindRule| any(&rule.api_groups, group) && any(&rule.kinds, kind);
        let mut inclusions = self.inclusions.iter().filter(on_cluster).peekable();
        let is_left_out = inclusions.peek().is_some() && !inclusions.any(names_kind);
        is_chatter || is_left_out || self.exclusions.iter().filter(on_cluster).any(names_kind)
    }
}
