//! `resource.exclusions` and `resource.inclusions`: the kinds that Windlass neither watches nor writes.

use serde::Deserialize;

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
