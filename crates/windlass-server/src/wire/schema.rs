//! The messages, read from the tables beside this file.
//!
//! A message is its name at the margin, then its fields, which may go on in indented lines. A field is
//! `NUMBER:NAME:TYPE`. `NAME` is its key in JSON, or `^` where JSON has the inner message's fields in its place.
//!
//! | around the type | meaning |
//! |---|---|
//! | `[]T`, `{}T` | a list, and a map from strings |
//! | `"T` | a message that JSON holds as a text |
//! | `T` | empty means unset. The argocd CLI sends such a field always. |
//! | `T=` | the same, but JSON has the key whenever it has the message |
//! | `T?` | presence has a meaning |
//! | `T!` | a client rejects the message without it |

use std::collections::BTreeMap;
use std::sync::LazyLock;

const TABLES: [&str; 4] = [
    include_str!("kubernetes.txt"),
    include_str!("requests.txt"),
    include_str!("resources.txt"),
    include_str!("windlass.txt"),
];

static MESSAGES: LazyLock<BTreeMap<&str, Vec<Field>>> = LazyLock::new(|| {
    let mut messages: Vec<(&str, Vec<Field>)> = Vec::new();
    for word in TABLES.into_iter().flat_map(lines).flat_map(str::split_whitespace) {
        match (Field::parse(word), messages.last_mut()) {
            (Some(field), Some((_, fields))) => fields.push(field),
            _ => messages.push((word, Vec::new())),
        }
    }
    messages.into_iter().collect()
});

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub number: u64,
    pub name: &'static str,
    pub kind: Kind,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    Bool,
    Integer,
    /// Base64 in JSON.
    Bytes,
    /// Seconds and nanoseconds in protobuf, RFC 3339 in JSON.
    Time,
    /// Any JSON value, which protobuf holds as bytes in a message of one field.
    Json,
    IntegerOrText,
    Message(&'static str),
    MessageAsText(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Plain,
    Kept,
    Optional,
    Required,
    List,
    Map,
}

/// The lines of a table, less the comments and empty ones.
pub fn lines(table: &str) -> impl Iterator<Item = &str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

pub fn messages() -> &'static BTreeMap<&'static str, Vec<Field>> {
    &MESSAGES
}

/// A test checks that the tables define every message that they name.
pub fn fields(message: &str) -> &'static [Field] {
    messages().get(message).map_or(&[], Vec::as_slice)
}

impl Field {
    fn parse(word: &'static str) -> Option<Self> {
        let (number, rest) = word.split_once(':')?;
        let (name, written) = rest.split_once(':')?;
        let prefixed = |mark, shape| Some((written.strip_prefix(mark)?, shape));
        let suffixed = |mark, shape| Some((written.strip_suffix(mark)?, shape));
        let (kind, shape) = prefixed("[]", Shape::List)
            .or(prefixed("{}", Shape::Map))
            .or(suffixed('=', Shape::Kept))
            .or(suffixed('?', Shape::Optional))
            .or(suffixed('!', Shape::Required))
            .unwrap_or((written, Shape::Plain));
        let kind = match kind {
            "str" => Kind::Text,
            "bool" => Kind::Bool,
            "int" => Kind::Integer,
            "bytes" => Kind::Bytes,
            "time" => Kind::Time,
            "json" => Kind::Json,
            "int-or-str" => Kind::IntegerOrText,
            name => name.strip_prefix('"').map_or(Kind::Message(name), Kind::MessageAsText),
        };
        Some(Self { number: number.parse().ok()?, name, kind, shape })
    }

    /// The message whose fields JSON has in place of this one.
    pub fn flattened(&self) -> Option<&'static str> {
        match self.kind {
            Kind::Message(inner) if self.name == "^" => Some(inner),
            _ => None,
        }
    }
}

/// A message's fields as JSON has them.
pub fn json_fields(message: &str) -> Vec<Field> {
    fields(message).iter().flat_map(|field| field.flattened().map_or_else(|| vec![*field], json_fields)).collect()
}
