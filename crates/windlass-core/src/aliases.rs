//! Two keys with one UID are one object. A cluster may serve an object under several kinds, as OpenShift serves each
//! Namespace as a Project too, with the same labels. Deleting it under one key deletes it under all.

use std::collections::{HashMap, HashSet};

use windlass_api::Application;

use crate::item::Item;
use crate::namespace;
use crate::object::ObjectKey;

/// Leaves one item for each object that is not declared, and none for one that is declared under another key.
pub fn deduplicate(items: &mut Vec<Item>, application: &Application) {
    let is_repeatable = |item: &Item| item.declared.is_none() && !item.aliases().is_empty();
    if !items.iter().any(is_repeatable) {
        return;
    }
    let listed: HashSet<ObjectKey> = application.status.resources.iter().map(ObjectKey::from).collect();
    // The key under which it was declared until now stays, so that its prune names what left Git.
    let rank = |item: &Item| (item.declared.is_some(), listed.contains(&item.key), item.key.is_built_in());
    let ranks: HashMap<ObjectKey, _> = items.iter().map(|item| (item.key.clone(), rank(item))).collect();
    let is_deleting = application.metadata.deletion_timestamp.is_some();
    items.retain(|item| {
        let is_preferred = |alias: &ObjectKey| {
            ranks.get(alias).is_some_and(|other| (other, alias) > (&rank(item), &item.key))
                || (!is_deleting && namespace::is_managed(application, alias))
        };
        !is_repeatable(item) || !item.aliases().iter().any(is_preferred)
    });
}
