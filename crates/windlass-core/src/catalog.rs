//! The kinds that a cluster serves.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::object::{GroupKind, items, join_api_version, text};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Catalog {
    pub kinds: BTreeMap<GroupKind, Kind>,
    /// The groups whose aggregated API server does not answer. What they hold is unknown, not absent.
    pub failing_groups: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kind {
    pub plural: String,
    pub is_namespaced: bool,
    pub readability: Readability,
    /// The preferred version comes first.
    pub versions: Vec<KindVersion>,
}

/// From the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Readability {
    Unlistable,
    Listable,
    Watchable,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KindVersion {
    pub name: String,
    pub has_status: bool,
}

impl Catalog {
    /// Reads the aggregated discovery documents of `/api` and `/apis`.
    pub fn from_discovery(documents: &[Value]) -> Self {
        let mut catalog = Self::default();
        for group in documents.iter().flat_map(|document| items(&document["items"])) {
            let name = text(&group["metadata"]["name"]);
            for version in items(&group["versions"]) {
                if version["freshness"] == "Stale" {
                    catalog.failing_groups.insert(name.to_owned());
                }
                items(&version["resources"])
                    .iter()
                    .for_each(|resource| catalog.add(name, text(&version["version"]), resource));
            }
        }
        catalog
    }

    fn add(&mut self, group: &str, version: &str, resource: &Value) {
        let allows = |verb: &str| items(&resource["verbs"]).iter().any(|allowed| allowed == verb);
        let name = text(&resource["responseKind"]["kind"]);
        if name.is_empty() {
            return;
        }
        let readability = match (allows("list"), allows("watch")) {
            (false, _) => Readability::Unlistable,
            (true, false) => Readability::Listable,
            (true, true) => Readability::Watchable,
        };
        let offered = Kind {
            plural: text(&resource["resource"]).to_owned(),
            is_namespaced: resource["scope"] == "Namespaced",
            readability,
            versions: Vec::new(),
        };
        // Several resources may answer with one kind, as OpenShift's `processedtemplates` and `templates` do.
        let kind = self.kinds.entry(GroupKind::new(group, name)).or_insert_with(|| offered.clone());
        if kind.plural != offered.plural {
            if readability <= kind.readability {
                return;
            }
            *kind = offered;
        }
        let has_status = items(&resource["subresources"]).iter().any(|part| part["subresource"] == "status");
        kind.versions.push(KindVersion { name: version.to_owned(), has_status });
    }

    pub fn served(&self, group_kind: &GroupKind, version: &str) -> Option<(&Kind, &KindVersion)> {
        let kind = self.kinds.get(group_kind)?;
        Some((kind, kind.versions.iter().find(|served| served.name == version)?))
    }

    /// `apps/v1` and `apps/v1/Deployment` for every kind, sorted, as Helm takes them.
    pub fn api_versions(&self) -> Vec<String> {
        let mut all = BTreeSet::new();
        for (name, kind) in &self.kinds {
            for version in kind.versions.iter().map(|version| join_api_version(&name.group, &version.name)) {
                all.extend([format!("{version}/{}", name.kind), version]);
            }
        }
        all.into_iter().collect()
    }
}

impl Kind {
    pub fn preferred_version(&self) -> &str {
        self.versions.first().map_or("", |version| &version.name)
    }
}
