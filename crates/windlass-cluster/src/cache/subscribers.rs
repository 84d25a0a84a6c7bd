//! Looks at an Application's objects from outside its task. They declare nothing, so they change no pass.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use tokio::sync::Notify;
use windlass_api::ResourceNode;
use windlass_core::health::Checks;
use windlass_core::object::ObjectKey;

use super::entry::Glance;
use super::lineage::MAX_DEPTH;
use super::{Cache, Instance, Live, LiveState};

/// Some objects, and all that descend from them.
pub type Family = BTreeMap<ObjectKey, Live>;

impl Cache {
    pub fn add_subscriber(&mut self, instance: &Instance, wake: &Arc<Notify>) {
        self.subscribers.entry(instance.clone()).or_default().push(wake.clone());
    }

    pub fn remove_subscriber(&mut self, instance: &str, wake: &Arc<Notify>) {
        let Some(subscribers) = self.subscribers.get_mut(instance) else { return };
        subscribers.retain(|other| !Arc::ptr_eq(other, wake));
        if subscribers.is_empty() {
            self.subscribers.remove(instance);
        }
    }

    /// What the Application would see if it declared these objects.
    pub fn peek(&self, instance: &str, declared: &[ObjectKey], namespace: Option<&str>) -> LiveState {
        let objects = self.found(declared.iter().chain(self.tracked_by(instance)));
        let mut unmanaged = namespace.map(|namespace| self.unmanaged(namespace)).unwrap_or_default();
        unmanaged.retain(|key| !objects.contains_key(key));
        LiveState { images: self.lineage.images_under(objects.values().map(|live| &live.uid)), objects, unmanaged }
    }

    fn found<'a>(&self, keys: impl IntoIterator<Item = &'a ObjectKey>) -> Family {
        keys.into_iter().filter_map(|key| Some((key.clone(), self.get(key)?.clone()))).collect()
    }

    /// An object that `admits` refuses is left out with its descendants.
    pub fn family(&self, tops: &[ObjectKey], admits: impl Fn(&ObjectKey) -> bool) -> Family {
        let (mut family, mut visited) = (Family::new(), HashSet::new());
        let mut generation = self.found(tops);
        for _ in 0..=MAX_DEPTH {
            generation.retain(|key, live| admits(key) && visited.insert(live.uid.clone()));
            // Kubernetes knows no owner in another namespace, but anyone can write such a reference.
            let children = |(parent, live): (&ObjectKey, &Live)| {
                let is_within = |child: &ObjectKey| parent.namespace.is_empty() || child.namespace == parent.namespace;
                self.lineage.children(&live.uid).filter(is_within).collect::<Vec<_>>()
            };
            let next: Vec<ObjectKey> = generation.iter().flat_map(children).collect();
            family.append(&mut generation);
            generation = self.found(&next);
        }
        family
    }

    /// Keeps the node of an object until that changes, so that it is not fetched and judged for every look.
    pub fn remember(&mut self, key: &ObjectKey, serial: u64, checks: &Checks, node: ResourceNode) {
        let objects = self.kinds.get_mut(&key.group_kind()).and_then(|kind| kind.objects.get_mut(&key.namespace));
        let live = objects.and_then(|objects| objects.get_mut(key.name.as_str()));
        if let Some(live) = live.filter(|live| live.serial == serial && !key.is("", "Pod")) {
            live.glance = Some(Arc::new(Glance::Described(Box::new((checks.clone(), node)))));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use windlass_core::object::GroupKind;
    use windlass_core::tracking::Tracking;

    use super::*;
    use crate::cache::Arrival;

    #[test]
    fn a_family_follows_owners_within_their_namespace_and_survives_a_cycle() {
        let mut cache = Cache::default();
        for (namespace, name, owner) in [("a", "top", "leaf"), ("a", "leaf", "top"), ("b", "alien", "top")] {
            let metadata =
                json!({"namespace": namespace, "name": name, "uid": name, "ownerReferences": [{"uid": owner}]});
            let (json, kind) = (json!({"metadata": metadata}).to_string(), GroupKind::new("", "Thing"));
            cache.watched("", Arrival::parse(&json, &kind, None, &Tracking::default(), |_| false).unwrap(), false);
        }
        let family = cache.family(&[ObjectKey::new("", "Thing", "a", "top")], |_| true);
        assert_eq!(family.keys().map(|key| &*key.name).collect::<Vec<_>>(), ["leaf", "top"]);
    }
}
