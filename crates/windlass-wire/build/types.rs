//! A Rust type for each message that has none, with the JSON of the REST API.

use std::collections::BTreeMap;

use prost_reflect::{DescriptorPool, FieldDescriptor, MessageDescriptor};

use crate::descriptors::{Content, WhenEmpty, content, has_flag, is_optional, option, reached, when_empty};

fn given_type(message: &MessageDescriptor) -> Option<String> {
    Some(option(message.parent_pool(), &message.options(), "rust_type")?.as_str()?.to_owned())
}

fn module_of(message: &MessageDescriptor) -> String {
    message.package_name().replace('.', "_")
}

pub fn module(pool: &DescriptorPool) -> String {
    let mut modules: BTreeMap<String, String> = BTreeMap::new();
    for message in reached(pool, |message| given_type(message).is_none()).values() {
        // There is no Debug, since some hold passwords.
        *modules.entry(module_of(message)).or_default() += &format!(
            "#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]\n#[serde(default)]\npub struct {} {{\n{}}}\n",
            message.name(),
            message.fields().map(|one| field(&one)).collect::<String>(),
        );
    }
    let wrapped = |(name, types): (String, String)| {
        if name.is_empty() { types } else { format!("pub mod {name} {{\n{types}}}\n") }
    };
    modules.into_iter().map(wrapped).collect()
}

fn field(field: &FieldDescriptor) -> String {
    let (content, empty) = (content(field), when_empty(field));
    let one = match &content {
        Content::Text | Content::Bytes | Content::MessageAsText(_) => "String".into(),
        Content::Bool => "bool".into(),
        Content::Integer => "i64".into(),
        Content::Time => "windlass_api::Time".into(),
        Content::Json | Content::IntegerOrText => "serde_json::Value".into(),
        Content::Message(inner) => given_type(inner).unwrap_or_else(|| {
            format!("crate::messages::{}::{}", module_of(inner), inner.name()).replace("::::", "::")
        }),
    };
    let name = field.name();
    if has_flag(field, "flattened") {
        return format!("    #[serde(flatten)]\n    pub r#{name}: {one},\n");
    }
    let is_always_there = matches!(empty, WhenEmpty::Kept | WhenEmpty::Sent);
    let may_be_absent = matches!(content, Content::Time | Content::Message(_)) && !is_always_there;
    let (whole, is_empty) = if field.is_map() {
        (format!("std::collections::BTreeMap<String, {one}>"), "std::collections::BTreeMap::is_empty")
    } else if field.is_list() {
        (format!("Vec<{one}>"), "Vec::is_empty")
    } else if is_optional(field) || may_be_absent {
        (format!("Option<{one}>"), "Option::is_none")
    } else {
        (one, "crate::messages::is_default")
    };
    let skip =
        if empty == WhenEmpty::LeftOut { format!(", skip_serializing_if = {is_empty:?}") } else { String::new() };
    let key = field.json_name();
    format!(
        "    #[serde(rename = {key:?}, deserialize_with = \"crate::messages::or_default\"{skip})]\n    pub r#{name}: {whole},\n"
    )
}
