//! Which objects descend from which, by UID, and the images of the Pods among them.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use windlass_core::object::ObjectKey;

use super::entry::Live;

/// Owner references may form a cycle; real chains are three or four long.
pub const MAX_DEPTH: usize = 8;

type Uid = Arc<str>;

#[derive(Default)]
pub struct Lineage {
    parents: HashMap<Uid, Uid>,
    /// Each with its key, as `GROUP/KIND/NAMESPACE/NAME`, which takes a quarter of the memory.
    children: HashMap<Uid, HashMap<Uid, Box<str>>>,
    images: HashMap<Uid, Vec<String>>,
    /// The Application of each tracked object.
    roots: HashMap<Uid, Arc<str>>,
}

impl Lineage {
    /// Returns whether the images under the object's ancestors may have changed.
    pub fn insert(&mut self, key: &ObjectKey, live: &Live, images: Vec<String>) -> bool {
        let is_known = self.parents.get(&live.uid) == live.parent.as_ref()
            && self.images.get(&live.uid).map_or(&[][..], Vec::as_slice) == images;
        self.remove(live);
        if let Some(parent) = &live.parent {
            self.parents.insert(live.uid.clone(), parent.clone());
            let place = [&*key.group, &key.kind, &key.namespace, &key.name].join("/");
            self.children.entry(parent.clone()).or_default().insert(live.uid.clone(), place.into());
        }
        self.roots.extend(live.owner.clone().map(|owner| (live.uid.clone(), owner)));
        self.images.extend((!images.is_empty()).then(|| (live.uid.clone(), images)));
        !is_known
    }

    pub fn remove(&mut self, live: &Live) {
        // Another key with the same UID may be the one that is tracked.
        if live.owner.is_some() {
            self.roots.remove(&live.uid);
        }
        self.images.remove(&live.uid);
        let Some(parent) = self.parents.remove(&live.uid) else { return };
        if self
            .children
            .get_mut(&parent)
            .is_some_and(|siblings| siblings.remove(&live.uid).is_some() && siblings.is_empty())
        {
            self.children.remove(&parent);
        }
    }

    /// The Application that tracks one of the object's ancestors.
    pub fn application_above(&self, live: &Live) -> Option<Arc<str>> {
        let ancestors = std::iter::successors(live.parent.as_ref(), |uid| self.parents.get(*uid));
        ancestors.take(MAX_DEPTH).find_map(|uid| self.roots.get(uid).cloned())
    }

    pub fn children(&self, uid: &str) -> impl Iterator<Item = ObjectKey> {
        self.children.get(uid).into_iter().flat_map(HashMap::values).filter_map(|place| {
            let mut parts = place.splitn(4, '/');
            Some(ObjectKey::new(parts.next()?, parts.next()?, parts.next()?, parts.next()?))
        })
    }

    pub fn images_under<'a>(&'a self, tops: impl Iterator<Item = &'a Uid>) -> Vec<String> {
        let mut images = BTreeSet::new();
        let mut generation: Vec<&Uid> = tops.collect();
        for _ in 0..MAX_DEPTH {
            images.extend(generation.iter().filter_map(|uid| self.images.get(*uid)).flatten());
            generation = generation.iter().filter_map(|uid| self.children.get(*uid)).flat_map(HashMap::keys).collect();
        }
        images.into_iter().cloned().collect()
    }
}
