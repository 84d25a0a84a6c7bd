//! The tables that `calls.rs` and `schema.rs` include.

use prost_reflect::{DescriptorPool, FieldDescriptor, MethodDescriptor, Value};

use crate::descriptors::{Content, WhenEmpty, content, has_flag, is_optional, option, reached, when_empty};

pub fn calls(pool: &DescriptorPool) -> String {
    let short_name = |service: &str| service.trim_end_matches("Service").to_lowercase();
    let mut services: Vec<_> = pool.services().map(|service| (short_name(service.name()), service)).collect();
    services.sort_by(|(a, _), (b, _)| a.cmp(b));
    let all = services.iter().flat_map(|(name, service)| service.methods().map(move |method| call(name, &method)));
    format!("&[\n{}]", all.collect::<String>())
}

fn call(service: &str, method: &MethodDescriptor) -> String {
    let route = option(method.parent_pool(), &method.options(), "route");
    let part = |name| Some(route.as_ref()?.as_message()?.get_field_by_name(name)?.into_owned());
    let text = |name| Some(part(name)?.as_str()?.to_owned()).filter(|text| !text.is_empty());
    let (name, paths) = (method.name(), part("path"));
    let paths: Vec<_> = paths.iter().filter_map(Value::as_list).flatten().filter_map(Value::as_str).collect();
    format!(
        "Call {{ name: \"{service}.{name}\", grpc_path: \"/{}/{name}\", request: {:?}, reply: {:?}, is_stream: {}, \
         takes_stream: {}, verb: {:?}, paths: &{paths:?}, body: {:?} }},\n",
        method.parent_service().full_name(),
        method.input().full_name(),
        method.output().full_name(),
        method.is_server_streaming(),
        method.is_client_streaming(),
        text("verb").unwrap_or("GET".into()),
        text("body"),
    )
}

pub fn fields(pool: &DescriptorPool) -> String {
    let all = reached(pool, |_| true).into_iter().map(|(name, message)| {
        format!("({name:?}, &[{}]),\n", message.fields().map(|one| field(&one)).collect::<String>())
    });
    format!("&[\n{}]", all.collect::<String>())
}

fn field(field: &FieldDescriptor) -> String {
    let kind = match content(field) {
        Content::Text => "Text".into(),
        Content::Bool => "Bool".into(),
        Content::Integer => "Integer".into(),
        Content::Bytes => "Bytes".into(),
        Content::Time => "Time".into(),
        Content::Json => "Json".into(),
        Content::IntegerOrText => "IntegerOrText".into(),
        Content::Message(inner) => format!("Message({:?})", inner.full_name()),
        Content::MessageAsText(inner) => format!("MessageAsText({:?})", inner.full_name()),
    };
    let shape = match when_empty(field) {
        _ if field.is_map() => "Map",
        _ if field.is_list() => "List",
        _ if is_optional(field) => "Optional",
        WhenEmpty::Kept => "Kept",
        WhenEmpty::Sent => "Required",
        WhenEmpty::LeftOut | WhenEmpty::Shown => "Plain",
    };
    let (number, name, is_flattened) = (field.number(), field.json_name(), has_flag(field, "flattened"));
    format!(
        "Field {{ number: {number}, name: {name:?}, kind: Kind::{kind}, shape: Shape::{shape}, is_flattened: {is_flattened} }}, "
    )
}
