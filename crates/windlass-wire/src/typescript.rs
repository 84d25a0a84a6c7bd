//! The UI's types.

#![allow(clippy::disallowed_methods, reason = "this test reads and writes the file that it checks")]

use std::path::Path;

use super::calls;
use super::schema::{Field, Kind, Shape, json_fields, rest_messages};

const UPDATE: &str = "UPDATE_TYPES=1 cargo test -p windlass-wire typescript";

/// `application.LogEntry` is `ApplicationLogEntry`, and `application.ApplicationQuery` is `ApplicationQuery`.
fn type_name(message: &str) -> String {
    let Some((package, name)) = message.split_once('.') else { return message.to_owned() };
    if name.to_lowercase().starts_with(package) {
        return name.to_owned();
    }
    let (first, rest) = package.split_at(1);
    format!("{}{rest}{name}", first.to_uppercase())
}

fn property(field: &Field) -> String {
    let one = match field.kind {
        Kind::Text | Kind::Bytes | Kind::Time | Kind::MessageAsText(_) => "string".to_owned(),
        Kind::Bool => "boolean".to_owned(),
        Kind::Integer => "number".to_owned(),
        Kind::Json => "unknown".to_owned(),
        Kind::IntegerOrText => "number | string".to_owned(),
        Kind::Message(inner) => type_name(inner),
    };
    let name = if field.name.contains('.') { format!("{:?}", field.name) } else { field.name.to_owned() };
    match field.shape {
        Shape::Kept | Shape::Required => format!("  {name}: {one};\n"),
        Shape::Plain | Shape::Optional => format!("  {name}?: {one};\n"),
        // An empty list of a page is `null`, as Argo CD's clients expect.
        Shape::List if name == "items" => format!("  {name}?: {one}[] | null;\n"),
        Shape::List => format!("  {name}?: {one}[];\n"),
        Shape::Map => format!("  {name}?: Record<string, {one}>;\n"),
    }
}

fn module() -> String {
    let mut text = format!("// Made from crates/windlass-wire/proto by: {UPDATE}\n");
    for message in rest_messages() {
        let (name, properties) = (type_name(message), json_fields(message).iter().map(property).collect::<String>());
        text += &match properties.is_empty() {
            true => format!("\nexport type {name} = Record<string, never>;\n"),
            false => format!("\nexport interface {name} {{\n{properties}}}\n"),
        };
    }
    text +=
        "\n/** The messages of each call. The reply of a stream is one of its items. */\nexport interface Calls {\n";
    for call in calls().iter().filter(|call| !call.paths.is_empty()) {
        let (name, request, reply) = (&call.name, type_name(call.request), type_name(call.reply));
        text += &format!("  \"{name}\": {{ request: {request}; reply: {reply} }};\n");
    }
    text += "}\n\n/** `body` is the field of the request that the body holds, or `*` for all of it. */\n";
    text += "export const routes = {\n";
    for call in calls().iter().filter(|call| !call.paths.is_empty()) {
        let (name, verb, path) = (&call.name, call.verb, call.paths.last().unwrap());
        let body = call.body.map(|body| format!(", body: \"{body}\"")).unwrap_or_default();
        let stream = if call.is_stream { ", stream: true" } else { "" };
        text += &format!("  \"{name}\": {{ verb: \"{verb}\", path: \"{path}\"{body}{stream} }},\n");
    }
    text + "} as const;\n"
}

#[test]
fn no_two_messages_get_one_name() {
    let mut names = std::collections::HashSet::new();
    for message in rest_messages() {
        assert!(names.insert(type_name(message)), "{message}");
    }
}

#[test]
fn the_committed_types_are_those_of_the_proto_files() {
    let path = Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").unwrap()).join("../../ui/src/api/generated.ts");
    if std::env::var_os("UPDATE_TYPES").is_some() {
        std::fs::write(&path, module()).unwrap();
    }
    let committed = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    assert!(committed == module(), "ui/src/api/generated.ts is out of date; run: {UPDATE}");
}
