//! A map that follows a watch.

use std::collections::BTreeMap;

use windlass_cluster::watch::Event;

/// Keeps a map equal to a watched collection, less the objects parsed as `None`. Returns whether it changed.
pub fn mirror<K: Ord, V>(map: &mut Option<BTreeMap<K, V>>, event: Event<Option<(K, V)>>, what: &str) -> bool {
    match event {
        Event::Listed(objects, _) => *map = Some(objects.into_iter().flatten().collect()),
        Event::Applied(Some((key, value))) => drop(map.get_or_insert_default().insert(key, value)),
        Event::Deleted(Some((key, _))) => drop(map.get_or_insert_default().remove(&key)),
        Event::Failed(error) => {
            tracing::warn!(%error, "cannot watch {what}; trying again");
            return false;
        }
        _ => return false,
    }
    true
}
