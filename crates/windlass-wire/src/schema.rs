//! The fields of each message, for code that works on any message.

/// Sorted by name.
pub static MESSAGES: &[(&str, &[Field])] = include!(concat!(env!("OUT_DIR"), "/fields.rs"));

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub number: u32,
    /// Its key in JSON.
    pub name: &'static str,
    pub kind: Kind,
    pub shape: Shape,
    is_flattened: bool,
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
    /// Empty means unset.
    Plain,
    /// The same, but JSON has the key whenever it has the message.
    Kept,
    /// Presence has a meaning.
    Optional,
    /// A client rejects the message without it.
    Required,
    List,
    Map,
}

/// The names of all but those of gRPC's own services.
pub fn rest_messages() -> impl Iterator<Item = &'static str> {
    MESSAGES.iter().map(|(name, _)| *name).filter(|name| !name.starts_with("grpc."))
}

pub fn fields(message: &str) -> &'static [Field] {
    let place = MESSAGES.binary_search_by_key(&message, |(name, _)| name).ok();
    place.and_then(|place| MESSAGES.get(place)).map_or(&[], |(_, fields)| fields)
}

impl Field {
    /// The message whose fields JSON has in place of this one.
    pub fn flattened(&self) -> Option<&'static str> {
        match self.kind {
            Kind::Message(inner) if self.is_flattened => Some(inner),
            _ => None,
        }
    }
}

/// A message's fields as JSON has them.
pub fn json_fields(message: &str) -> Vec<Field> {
    fields(message).iter().flat_map(|field| field.flattened().map_or_else(|| vec![*field], json_fields)).collect()
}
