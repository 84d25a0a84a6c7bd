//! The messages as types, which the server and the command line share. There is a module for each package of `proto/`.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

include!(concat!(env!("OUT_DIR"), "/types.rs"));

/// The reply to a call that lists.
#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "T: Deserialize<'de>"))]
pub struct List<T: Serialize> {
    #[serde(default)]
    pub metadata: k8s::ListMeta,
    #[serde(default, serialize_with = "null_if_empty", deserialize_with = "or_default")]
    pub items: Vec<T>,
}

impl<T: Serialize> FromIterator<T> for List<T> {
    fn from_iter<Items: IntoIterator<Item = T>>(items: Items) -> Self {
        Self { metadata: k8s::ListMeta::default(), items: items.into_iter().collect() }
    }
}

/// That is what Argo CD's clients expect of an empty list.
fn null_if_empty<S: Serializer>(items: &[impl Serialize], serializer: S) -> Result<S::Ok, S::Error> {
    Some(items).filter(|items| !items.is_empty()).serialize(serializer)
}

/// Programs written in Go send `null` for what is unset.
fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
