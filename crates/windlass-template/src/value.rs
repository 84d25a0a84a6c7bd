//! The values of a running template, which behave as Go's do.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use jiff::{SignedDuration, Zoned};
use serde_json::Value as Json;
use windlass_core::applicationset::parameters::number_text;
use windlass_core::applicationset::shield::could_be_syntax;

use crate::budget::Budget;
use crate::functions::time::duration_text;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// Text that may come from a parameter.
    Text(Rc<str>),
    /// Text whose syntax the template's author chose: a literal, or what an encoder such as `toYaml` gave.
    Markup(Rc<str>),
    List(Rc<[Value]>),
    Map(Rc<Dict>),
    Time(Rc<Zoned>),
    Duration(SignedDuration),
    /// A month or a day of the week, which in Go is a number that prints as its name.
    Named(i64, Rc<str>),
    Function(Rc<Function>),
}

pub type Function = dyn Fn(&[Value], &Budget) -> crate::Result<Value>;

#[derive(Default)]
pub struct Dict {
    pub entries: RefCell<BTreeMap<Rc<str>, Value>>,
    /// Stands for Go's `map[string]string`, in which `index` finds empty text under a missing key.
    pub of_text: bool,
}

impl Dict {
    pub fn get(&self, key: &str) -> Option<Value> {
        self.entries.borrow().get(key).cloned()
    }

    pub fn zero(&self) -> Value {
        if self.of_text { "".into() } else { Value::Nil }
    }

    pub fn pairs(&self) -> Vec<(Rc<str>, Value)> {
        self.entries.borrow().iter().map(|(key, value)| (key.clone(), value.clone())).collect()
    }
}

impl Value {
    pub fn map<K: Into<Rc<str>>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value)).collect();
        Self::Map(Rc::new(Dict { entries: RefCell::new(entries), of_text: false }))
    }

    pub fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// Numbers become floats, as they do in Argo CD and Helm. `name` is the key that the value is stored under.
    pub fn from_json(name: &str, json: &Json) -> Self {
        match json {
            Json::Null => Self::Nil,
            Json::Bool(truth) => Self::Bool(*truth),
            Json::Number(number) => Self::Float(number.as_f64().unwrap_or_default()),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::list(items.iter().map(|item| Self::from_json("", item))),
            Json::Object(fields) => {
                let entries = fields.iter().map(|(key, field)| (key.as_str().into(), Self::from_json(key, field)));
                // Argo CD's generators give these three as maps of text.
                let of_text =
                    ["labels", "annotations", "values"].contains(&name) && fields.values().all(Json::is_string);
                Self::Map(Rc::new(Dict { entries: RefCell::new(entries.collect()), of_text }))
            }
        }
    }

    /// Whole numbers stay whole, as they do in an object that Go has read from Kubernetes.
    pub fn from_object(json: &Json) -> Self {
        match json {
            Json::Number(number) if let Some(whole) = number.as_i64() => Self::Int(whole),
            Json::Array(items) => Self::list(items.iter().map(Self::from_object)),
            Json::Object(fields) => {
                Self::map(fields.iter().map(|(key, field)| (key.as_str(), Self::from_object(field))))
            }
            other => Self::from_json("", other),
        }
    }

    pub fn function(function: impl Fn(&[Value], &Budget) -> crate::Result<Value> + 'static) -> Self {
        Self::Function(Rc::new(function))
    }

    pub fn to_json(&self) -> Json {
        match self {
            Self::Nil | Self::Function(_) => Json::Null,
            Self::Duration(length) => (length.as_nanos() as i64).into(),
            Self::Bool(truth) => (*truth).into(),
            Self::Int(number) | Self::Named(number, _) => (*number).into(),
            Self::Float(number) if number.fract() == 0.0 && number.abs() < 9e18 => (*number as i64).into(),
            Self::Float(number) => (*number).into(),
            Self::Text(text) | Self::Markup(text) => (**text).into(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(dict) => dict.entries.borrow().iter().map(|(key, field)| (&**key, field.to_json())).collect(),
            Self::Time(time) => time.timestamp().to_string().into(),
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Markup(text) => Some(text),
            _ => None,
        }
    }

    pub fn length(&self) -> Option<usize> {
        match self {
            Self::List(items) => Some(items.len()),
            Self::Map(dict) => Some(dict.entries.borrow().len()),
            other => other.as_text().map(str::len),
        }
    }

    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Nil => false,
            Self::Bool(truth) => *truth,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            other => other.length() != Some(0),
        }
    }

    /// Whether some text in the value may come from a parameter, and could be read as YAML syntax.
    pub fn is_suspect(&self) -> bool {
        match self {
            Self::Text(text) => could_be_syntax(text),
            Self::List(items) => items.iter().any(Self::is_suspect),
            Self::Map(dict) => dict.entries.borrow().iter().any(|(key, one)| could_be_syntax(key) || one.is_suspect()),
            _ => false,
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Nil => "invalid",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::Named(..) => "int",
            Self::Float(_) => "float64",
            Self::Text(_) | Self::Markup(_) => "string",
            Self::List(_) => "slice",
            Self::Map(_) => "map",
            Self::Time(_) => "struct",
            Self::Duration(_) => "int64",
            Self::Function(_) => "func",
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Nil => "<nil>",
            Self::List(_) => "[]interface {}",
            Self::Map(dict) if dict.of_text => "map[string]string",
            Self::Map(_) => "map[string]interface {}",
            Self::Time(_) => "time.Time",
            Self::Duration(_) => "time.Duration",
            other => other.kind(),
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Nil, Self::Nil) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) | (Self::Named(a, _), Self::Named(b, _)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a.entries == b.entries,
            (Self::Time(a), Self::Time(b)) => a == b,
            (Self::Duration(a), Self::Duration(b)) => a == b,
            (a, b) => a.as_text().is_some_and(|a| Some(a) == b.as_text()),
        }
    }
}

/// As Go's `%v` prints it.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => formatter.write_str("<nil>"),
            Self::Bool(truth) => write!(formatter, "{truth}"),
            Self::Int(number) => write!(formatter, "{number}"),
            Self::Float(number) => formatter.write_str(&number_text(*number)),
            Self::Text(text) | Self::Markup(text) | Self::Named(_, text) => formatter.write_str(text),
            Self::List(items) => {
                write!(formatter, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(" "))
            }
            Self::Map(dict) => {
                let pairs: Vec<_> = dict.entries.borrow().iter().map(|(key, one)| format!("{key}:{one}")).collect();
                write!(formatter, "map[{}]", pairs.join(" "))
            }
            Self::Duration(length) => formatter.write_str(&duration_text(*length)),
            Self::Function(_) => formatter.write_str("<func>"),
            Self::Time(time) => write!(formatter, "{}", time.strftime("%Y-%m-%d %H:%M:%S%.f %z %Z")),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Float(number)
    }
}

impl From<&Value> for Value {
    fn from(value: &Value) -> Self {
        value.clone()
    }
}
