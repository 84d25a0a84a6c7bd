//! Who would declare what, so that an object that moves between Applications shows as no deletion.

use std::collections::HashMap;

use windlass_core::object::ObjectKey;

/// The names of the Applications, by cluster and object.
#[derive(Default)]
pub struct Claims(HashMap<String, HashMap<ObjectKey, Vec<String>>>);

impl Claims {
    /// A claim on an object is one on its Namespace too.
    pub fn add(&mut self, server: &str, application: &str, keys: impl IntoIterator<Item = ObjectKey>) {
        let claims = self.0.entry(server.to_owned()).or_default();
        for key in keys {
            for key in [ObjectKey::new("", "Namespace", "", &key.namespace), key] {
                let names = claims.entry(key).or_default();
                if names.last().is_none_or(|last| last != application) {
                    names.push(application.to_owned());
                }
            }
        }
    }

    pub fn other_than(&self, application: &str, server: &str, key: &ObjectKey) -> Option<String> {
        self.0.get(server)?.get(key)?.iter().find(|name| *name != application).cloned()
    }
}
