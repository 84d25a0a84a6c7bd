//! What the options of `options.proto` say of a message or a field.

use std::collections::BTreeMap;

use prost_reflect::{DescriptorPool, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value};

/// In the order of the enum in `options.proto`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WhenEmpty {
    LeftOut,
    Shown,
    Kept,
    Sent,
}

/// A field's values, as JSON has them.
pub enum Content {
    Text,
    Bool,
    Integer,
    Bytes,
    Time,
    Json,
    IntegerOrText,
    Message(MessageDescriptor),
    MessageAsText(MessageDescriptor),
}

pub fn option(pool: &DescriptorPool, options: &DynamicMessage, name: &str) -> Option<Value> {
    let extension = pool.get_extension_by_name(name).filter(|extension| options.has_extension(extension))?;
    Some(options.get_extension(&extension).into_owned())
}

pub fn has_flag(field: &FieldDescriptor, name: &str) -> bool {
    option(field.parent_pool(), &field.options(), name) == Some(Value::Bool(true))
}

pub fn is_optional(field: &FieldDescriptor) -> bool {
    field.field_descriptor_proto().proto3_optional()
}

pub fn when_empty(field: &FieldDescriptor) -> WhenEmpty {
    match option(field.parent_pool(), &field.options(), "empty").and_then(|value| value.as_enum_number()) {
        Some(1) => WhenEmpty::Shown,
        Some(2) => WhenEmpty::Kept,
        Some(3) => WhenEmpty::Sent,
        _ => WhenEmpty::LeftOut,
    }
}

pub fn content(field: &FieldDescriptor) -> Content {
    match field.kind() {
        Kind::Message(entry) if entry.is_map_entry() => content(&entry.map_entry_value_field()),
        Kind::Message(inner) => match inner.full_name() {
            "k8s.Time" => Content::Time,
            "k8s.Json" => Content::Json,
            "k8s.IntOrString" => Content::IntegerOrText,
            _ if has_flag(field, "as_text") => Content::MessageAsText(inner),
            _ => Content::Message(inner),
        },
        Kind::String => Content::Text,
        Kind::Bool => Content::Bool,
        Kind::Int64 => Content::Integer,
        Kind::Bytes => Content::Bytes,
        _ => {
            println!("cargo::error={} must be a string, bool, int64, bytes or a message", field.full_name());
            Content::Json
        }
    }
}

/// By name, the messages that the calls lead to, through those for which `enters` holds.
pub fn reached(pool: &DescriptorPool, enters: fn(&MessageDescriptor) -> bool) -> BTreeMap<String, MessageDescriptor> {
    let methods = pool.services().flat_map(|service| service.methods().collect::<Vec<_>>());
    let (mut due, mut found): (Vec<_>, BTreeMap<_, _>) =
        (methods.flat_map(|method| [method.input(), method.output()]).collect(), BTreeMap::new());
    while let Some(message) = due.pop() {
        if enters(&message) && found.insert(message.full_name().to_owned(), message.clone()).is_none() {
            due.extend(message.fields().filter_map(|field| match content(&field) {
                Content::Message(inner) | Content::MessageAsText(inner) => Some(inner),
                _ => None,
            }));
        }
    }
    found
}
