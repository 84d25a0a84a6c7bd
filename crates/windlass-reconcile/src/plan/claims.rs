//! Who declares what, so that an object that moves between Applications is no deletion.

use std::collections::{HashMap, HashSet};

use windlass_core::object::{ApplicationKey, ObjectKey};

/// Those of the `candidates` for deletion that stay because `declarer` declares `declared`. A Namespace stays for its
/// contents, unless their Application is itself among the candidates.
pub fn claimed<'a>(
    declarer: &ApplicationKey,
    declared: impl IntoIterator<Item = &'a ObjectKey>,
    candidates: &HashSet<ObjectKey>,
) -> Vec<ObjectKey> {
    let (mut found, mut namespaces) = (Vec::new(), HashSet::new());
    for key in declared {
        found.extend(candidates.get(key).cloned());
        namespaces.insert(key.namespace.as_str());
    }
    if !candidates.contains(&declarer.object_key()) {
        found.extend(namespaces.into_iter().map(namespace).filter(|key| candidates.contains(key)));
    }
    found
}

fn namespace(name: &str) -> ObjectKey {
    ObjectKey::new("", "Namespace", "", name)
}

/// The declarations of many Applications at once: their names, by cluster and object.
#[derive(Default)]
pub struct Claims(HashMap<String, HashMap<ObjectKey, Vec<String>>>);

impl Claims {
    /// A claim on an object is one on its Namespace too.
    pub fn add(&mut self, server: &str, application: &str, keys: impl IntoIterator<Item = ObjectKey>) {
        let claims = self.0.entry(server.to_owned()).or_default();
        for key in keys.into_iter().flat_map(|key| [namespace(&key.namespace), key]) {
            let names = claims.entry(key).or_default();
            if names.last().is_none_or(|last| last != application) {
                names.push(application.to_owned());
            }
        }
    }

    pub fn other_than(&self, application: &str, server: &str, key: &ObjectKey) -> Option<String> {
        self.0.get(server)?.get(key)?.iter().find(|name| *name != application).cloned()
    }
}
