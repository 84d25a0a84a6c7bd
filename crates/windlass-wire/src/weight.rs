//! What a request takes in memory once it is parsed, which its size does not tell: `{"a":1}` takes 700 bytes.
//!
//! A request is weighed as it is read, without being built, and refused at the first value past its limit.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

const OBJECT_BYTES: usize = 640;
const VALUE_BYTES: usize = 64;
/// Any request may take this much, and more in proportion to its size.
const FREE_BYTES: usize = 4 << 20;
/// An Application with 5,000 objects and the results of their sync takes about half.
pub const MAX_BYTES: usize = 32 << 20;
/// A spec is copied for each check, and again into the status, so it may take less.
const MAX_SPEC_BYTES: usize = 5 << 20;
/// The keys of texts that hold JSON or YAML, which a handler parses in turn.
const DOCUMENTS: [&str; 6] = ["elementsYaml", "manifests", "patch", "targetManifests", "templatePatch", "values"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{what} holds too many values, which would take more than {} MiB of memory; split it", limit >> 20)]
pub struct TooHeavy {
    what: &'static str,
    limit: usize,
}

pub(crate) struct Scale {
    weight: usize,
    refusal: TooHeavy,
}

impl Scale {
    fn up_to(what: &'static str, limit: usize) -> Self {
        Self { weight: 0, refusal: TooHeavy { what, limit } }
    }

    fn in_proportion(size: usize, factor: usize) -> Self {
        Self::up_to("the request", size.saturating_mul(factor).saturating_add(FREE_BYTES).min(MAX_BYTES))
    }

    /// Protobuf has no keys, so the same request is a third of the size of its JSON.
    pub fn for_protobuf(bytes: &[u8]) -> Self {
        Self::in_proportion(bytes.len(), 60)
    }

    fn add(&mut self, bytes: usize) -> Result<(), TooHeavy> {
        self.weight = self.weight.saturating_add(bytes);
        if self.weight > self.refusal.limit { Err(self.refusal) } else { Ok(()) }
    }

    pub fn add_value(&mut self) -> Result<(), TooHeavy> {
        self.add(VALUE_BYTES)
    }

    pub fn add_object(&mut self, fields: usize) -> Result<(), TooHeavy> {
        self.add(OBJECT_BYTES + fields * VALUE_BYTES)
    }

    /// What is no JSON is the parser's to report.
    pub fn add_json(&mut self, json: &[u8]) -> Result<(), TooHeavy> {
        let _ = self.deserialize(&mut serde_json::Deserializer::from_slice(json));
        self.add(0)
    }

    fn add_parsed(&mut self, key: &str, value: &Value) -> Result<(), TooHeavy> {
        self.add_value()?;
        match value {
            Value::Object(fields) => {
                self.add_object(0)?;
                fields.iter().try_for_each(|(key, value)| self.add_parsed(key, value))
            }
            Value::Array(items) => items.iter().try_for_each(|item| self.add_parsed(key, item)),
            Value::String(text) if DOCUMENTS.contains(&key) => {
                let objects: usize =
                    ["{", "- ", ":\n", ":\r"].into_iter().map(|start| text.matches(start).count()).sum();
                self.add(objects * OBJECT_BYTES + text.matches([',', '\n', '[']).count() * VALUE_BYTES)
            }
            _ => Ok(()),
        }
    }
}

/// For JSON that is about to be parsed.
pub fn check_json(json: &[u8]) -> Result<(), TooHeavy> {
    Scale::in_proportion(json.len(), 20).add_json(json)
}

/// The bytes that a parsed request takes with the documents in it, unless that is too many.
pub fn of_request(request: &Value) -> Result<usize, TooHeavy> {
    let resources = request.as_object().into_iter().flat_map(|fields| fields.values());
    for resource in resources.chain([request]) {
        for (key, what) in [("spec", "the spec"), ("metadata", "the metadata"), ("patch", "the patch")] {
            let mut scale = Scale::up_to(what, MAX_SPEC_BYTES);
            match &resource[key] {
                // These are the API server's, and are dropped unread.
                Value::Object(fields) => fields
                    .iter()
                    .filter(|(key, _)| *key != "managedFields")
                    .try_for_each(|(key, part)| scale.add_parsed(key, part))?,
                other => scale.add_parsed(key, other)?,
            }
        }
    }
    let mut scale = Scale::up_to("the request", MAX_BYTES);
    scale.add_parsed("", request).map(|()| scale.weight)
}

impl<'de> DeserializeSeed<'de> for &mut Scale {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.add_value().map_err(Error::custom)?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Scale {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        self.add_object(0).map_err(Error::custom)?;
        while entries.next_entry_seed(std::marker::PhantomData::<IgnoredAny>, &mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        // A list has room for four items from its first.
        self.add(2 * VALUE_BYTES).map_err(Error::custom)?;
        while items.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }
}
