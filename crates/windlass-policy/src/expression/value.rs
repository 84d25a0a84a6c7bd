//! CEL's values. Each is cheap to clone, and borrows the JSON that it stands for.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

use serde_json::Value;
use windlass_core::change::Change;

use super::{Budget, Outcome};

const CHANGE_FIELDS: [&str; 10] =
    ["verb", "group", "kind", "namespace", "name", "uid", "reason", "hook", "object", "oldObject"];

#[derive(Clone)]
pub enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    Text(Text<'a>),
    List(List<'a>),
    Map(Map<'a>),
    Optional(Option<Rc<Val<'a>>>),
    /// In billionths.
    Quantity(i128),
    Type(&'static str),
    /// Bytes, a duration or a timestamp.
    Library(Rc<cel::Value>),
}

#[derive(Clone)]
pub enum Text<'a> {
    Borrowed(&'a str),
    Made(Rc<str>),
}

#[derive(Clone)]
pub enum List<'a> {
    Json(&'a [Value]),
    Changes(&'a [Change]),
    Made(Rc<[Val<'a>]>),
}

#[derive(Clone)]
pub enum Map<'a> {
    Json(&'a serde_json::Map<String, Value>),
    Change(&'a Change),
    /// A literal, and so short.
    Made(Rc<[(Val<'a>, Val<'a>)]>),
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Made(text) => text,
        }
    }
}

impl PartialEq for Text<'_> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Text<'_> {}

impl Hash for Text<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}

impl<'a> From<&'a Value> for Val<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(truth) => Self::Bool(*truth),
            Value::Number(number) => {
                number.as_i64().map_or_else(|| Self::Double(number.as_f64().unwrap_or(f64::NAN)), Self::Int)
            }
            Value::String(text) => text.as_str().into(),
            Value::Array(items) => Self::List(List::Json(items)),
            Value::Object(fields) => Self::Map(Map::Json(fields)),
        }
    }
}

impl<'a> From<Option<&'a Value>> for Val<'a> {
    fn from(value: Option<&'a Value>) -> Self {
        value.map_or(Self::Null, Self::from)
    }
}

impl<'a> From<&'a str> for Val<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(Text::Borrowed(text))
    }
}

impl<'a> From<Vec<Val<'a>>> for Val<'a> {
    fn from(items: Vec<Val<'a>>) -> Self {
        Self::List(List::Made(items.into()))
    }
}

impl Val<'_> {
    pub fn made(text: &str) -> Self {
        Self::Text(Text::Made(text.into()))
    }

    pub fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Rc::new))
    }

    pub fn count(count: usize) -> Self {
        Self::Int(i64::try_from(count).unwrap_or(i64::MAX))
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::Text(_) => "string",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Quantity(_) => "quantity",
            Self::Type(_) => "type",
            Self::Library(value) => match **value {
                cel::Value::Duration(_) => "duration",
                cel::Value::Timestamp(_) => "timestamp",
                _ => "bytes",
            },
        }
    }

    /// The length of a text or of bytes; zero for all else.
    pub fn byte_length(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Library(value) => match &**value {
                cel::Value::Bytes(bytes) => bytes.len(),
                _ => 0,
            },
            _ => 0,
        }
    }

    /// `None` where the two have no order. Numbers of different types have one.
    pub fn order(&self, other: &Self, budget: &mut Budget) -> Outcome<Option<Ordering>> {
        budget.spend(1)?;
        budget.spend_on_bytes(self.byte_length().min(other.byte_length()))?;
        Ok(match (self, other) {
            (Self::Text(left), Self::Text(right)) => Some((**left).cmp(right)),
            (Self::Bool(left), Self::Bool(right)) => Some(left.cmp(right)),
            (Self::Quantity(left), Self::Quantity(right)) => Some(left.cmp(right)),
            (Self::Library(left), Self::Library(right)) => match (&**left, &**right) {
                (cel::Value::Bytes(left), cel::Value::Bytes(right)) => Some(left.cmp(right)),
                (left, right) => left.partial_cmp(right),
            },
            _ => match (self.integer(), other.integer()) {
                (Some(left), Some(right)) => Some(left.cmp(&right)),
                _ => self.double().zip(other.double()).and_then(|(left, right)| left.partial_cmp(&right)),
            },
        })
    }

    pub fn equals(&self, other: &Self, budget: &mut Budget) -> Outcome<bool> {
        budget.spend(1)?;
        match (self, other) {
            (Self::Null, Self::Null) | (Self::Optional(None), Self::Optional(None)) => Ok(true),
            (Self::Type(left), Self::Type(right)) => Ok(left == right),
            (Self::Optional(Some(left)), Self::Optional(Some(right))) => left.equals(right, budget),
            (Self::List(left), Self::List(right)) if left.len() == right.len() => {
                for (left, right) in left.iter().zip(right.iter()) {
                    if !left.equals(&right, budget)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (Self::Map(left), Self::Map(right)) if left.len() == right.len() => {
                for (key, left) in left.entries(budget)? {
                    match right.get(&key, budget)? {
                        Some(right) if left.equals(&right, budget)? => {}
                        _ => return Ok(false),
                    }
                }
                Ok(true)
            }
            _ => Ok(self.order(other, budget)? == Some(Ordering::Equal)),
        }
    }

    fn integer(&self) -> Option<i128> {
        match *self {
            Self::Int(number) => Some(number.into()),
            Self::Uint(number) => Some(number.into()),
            _ => None,
        }
    }

    fn double(&self) -> Option<f64> {
        if let Self::Double(number) = *self { Some(number) } else { self.integer().map(|number| number as f64) }
    }
}

impl<'a> List<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Json(items) => items.len(),
            Self::Changes(changes) => changes.len(),
            Self::Made(items) => items.len(),
        }
    }

    pub fn get(&self, at: usize) -> Option<Val<'a>> {
        match self {
            Self::Json(items) => items.get(at).map(Val::from),
            Self::Changes(changes) => changes.get(at).map(|change| Val::Map(Map::Change(change))),
            Self::Made(items) => items.get(at).cloned(),
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Val<'a>> {
        (0..self.len()).filter_map(|at| self.get(at))
    }

    pub fn contains(&self, wanted: &Val<'a>, budget: &mut Budget) -> Outcome<bool> {
        for item in self.iter() {
            if item.equals(wanted, budget)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl<'a> Map<'a> {
    pub fn len(&self) -> usize {
        match self {
            Self::Json(fields) => fields.len(),
            Self::Change(_) => CHANGE_FIELDS.len(),
            Self::Made(entries) => entries.len(),
        }
    }

    pub fn get(&self, key: &Val<'a>, budget: &mut Budget) -> Outcome<Option<Val<'a>>> {
        budget.spend_on_bytes(key.byte_length())?;
        match (self, key) {
            (Self::Json(fields), Val::Text(name)) => Ok(fields.get(&**name).map(Val::from)),
            (Self::Change(change), Val::Text(name)) => Ok(change_field(change, name)),
            (Self::Made(entries), _) => {
                for (own, value) in entries.iter() {
                    if own.equals(key, budget)? {
                        return Ok(Some(value.clone()));
                    }
                }
                Ok(None)
            }
            _ => Ok(None),
        }
    }

    pub fn entries(&self, budget: &mut Budget) -> Outcome<Vec<(Val<'a>, Val<'a>)>> {
        budget.spend(self.len())?;
        Ok(match self {
            Self::Json(fields) => fields.iter().map(|(name, value)| (name.as_str().into(), value.into())).collect(),
            Self::Change(change) => {
                CHANGE_FIELDS.into_iter().filter_map(|name| Some((name.into(), change_field(change, name)?))).collect()
            }
            Self::Made(entries) => entries.to_vec(),
        })
    }
}

pub fn change_field<'a>(change: &'a Change, name: &str) -> Option<Val<'a>> {
    Some(match name {
        "verb" => change.verb.as_str().into(),
        "group" => change.key.group.as_str().into(),
        "kind" => change.key.kind.as_str().into(),
        "namespace" => change.key.namespace.as_str().into(),
        "name" => change.key.name.as_str().into(),
        "uid" => change.uid.as_str().into(),
        "reason" => change.reason.as_str().into(),
        "hook" => Val::Bool(change.is_hook),
        "object" => change.object.as_ref().into(),
        "oldObject" => change.old_object.as_ref().into(),
        _ => return None,
    })
}
