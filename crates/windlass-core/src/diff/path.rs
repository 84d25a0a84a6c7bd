//! Paths to fields, which find the same list item in another version of an object.

use std::fmt;

use serde_json::Value;

use super::schema::{Identity, Type};
use crate::object::items;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Field(String),
    /// The item of an atomic list at this position.
    Index(usize),
    /// The item with this key; where several have it, the one that `repeat` of them precede.
    Item {
        key: ItemKey,
        repeat: usize,
    },
}

/// The key fields of a list item with their values. An item of a set has one entry, with an empty name.
pub type ItemKey = Vec<(String, Value)>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldPath(pub Vec<Step>);

/// The step to each item of a list.
pub fn item_steps(list: Type<'_>, values: &[Value]) -> Vec<Step> {
    let identity = list.identity();
    let mut seen = std::collections::HashMap::new();
    let step = |(index, item): (usize, &Value)| {
        let key = match &identity {
            Identity::Atomic => return Step::Index(index),
            Identity::Set => vec![(String::new(), item.clone())],
            Identity::Keys(names) => names.iter().map(|name| (name.clone(), key_value(list, item, name))).collect(),
        };
        let count: &mut usize = seen.entry(key.clone()).or_default();
        *count += 1;
        Step::Item { key, repeat: *count - 1 }
    };
    values.iter().enumerate().map(step).collect()
}

/// A key field that is left out has its default: a port without a protocol is the TCP one.
fn key_value(list: Type<'_>, item: &Value, name: &str) -> Value {
    let given = item.get(name).filter(|value| !value.is_null() && *value != "");
    given.or_else(|| list.item().default_of(name)).cloned().unwrap_or_default()
}

impl Step {
    pub fn position(&self, list: Type<'_>, values: &[Value]) -> Option<usize> {
        item_steps(list, values).iter().position(|step| step == self)
    }

    pub fn descend<'a>(&self, parent: Type<'a>) -> Type<'a> {
        match self {
            Self::Field(name) => parent.field(name),
            Self::Index(_) | Self::Item { .. } => parent.item(),
        }
    }

    pub fn get<'v>(&self, kind: Type<'_>, parent: &'v Value) -> Option<&'v Value> {
        match self {
            Self::Field(name) => parent.get(name),
            _ => parent.get(self.position(kind, items(parent))?),
        }
    }

    pub fn get_mut<'v>(&self, kind: Type<'_>, parent: &'v mut Value) -> Option<&'v mut Value> {
        match self {
            Self::Field(name) => parent.get_mut(name),
            _ => parent.get_mut(self.position(kind, items(parent))?),
        }
    }
}

impl FieldPath {
    pub fn find<'v>(&self, root: Type<'_>, object: &'v Value) -> Option<&'v Value> {
        let descend = |(kind, value), step: &Step| Some((step.descend(kind), step.get(kind, value)?));
        self.0.iter().try_fold((root, object), descend).map(|(_, value)| value)
    }
}

/// `spec.ports[port=53,protocol=TCP].name`
impl fmt::Display for FieldPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (depth, step) in self.0.iter().enumerate() {
            match step {
                Step::Field(name) if name.contains(['.', '[']) => write!(formatter, "[{name:?}]")?,
                Step::Field(name) => write!(formatter, "{}{name}", if depth == 0 { "" } else { "." })?,
                Step::Index(index) => write!(formatter, "[{index}]")?,
                Step::Item { key, .. } => {
                    let part = |(name, value): &(String, Value)| {
                        format!("{name}={}", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
                    };
                    write!(formatter, "[{}]", key.iter().map(part).collect::<Vec<_>>().join(","))?;
                }
            }
        }
        Ok(())
    }
}
