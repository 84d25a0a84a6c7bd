//! The OpenAPI 2.0 document.

use serde_json::{Map, Value, json};

use super::Call;
use super::schema::{Field, Kind, Shape, json_fields, rest_messages};

pub fn openapi<'a>(calls: impl Iterator<Item = &'a Call>) -> Value {
    let mut paths = json!({});
    for call in calls {
        for (index, path) in call.paths.iter().enumerate() {
            paths[path.replace("=**", "")][call.verb.to_lowercase()] = operation(call, path, index);
        }
    }
    let definition = |name: &str| {
        let properties: Map<_, _> = json_fields(name).iter().map(|field| (field.name.into(), schema(field))).collect();
        (name.to_string(), json!({"type": "object", "properties": properties}))
    };
    let mut definitions: Map<_, _> = rest_messages().map(definition).collect();
    let error = json!({"error": {"type": "string"}, "code": {"type": "integer"}, "message": {"type": "string"}});
    definitions.insert("Error".into(), json!({"type": "object", "properties": error}));
    json!({
        "swagger": "2.0",
        "info": {"title": "Windlass", "version": env!("CARGO_PKG_VERSION")},
        "consumes": ["application/json"],
        "produces": ["application/json"],
        "securityDefinitions": {"bearer": {"type": "apiKey", "in": "header", "name": "Authorization"}},
        "security": [{"bearer": []}],
        "paths": paths,
        "definitions": definitions,
    })
}

fn operation(call: &Call, path: &str, index: usize) -> Value {
    let in_path: Vec<&str> =
        path.split('/').filter_map(|part| Some(part.strip_prefix('{')?.trim_end_matches(['}', '*', '=']))).collect();
    let mut parameters: Vec<Value> =
        in_path.iter().map(|name| json!({"name": name, "in": "path", "required": true, "type": "string"})).collect();
    let body = |schema: Value| json!({"name": "body", "in": "body", "required": true, "schema": schema});
    if call.body == Some("*") {
        parameters.push(body(reference(call.request)));
    } else {
        for field in json_fields(call.request) {
            let leaves = match field.kind {
                _ if call.body == Some(field.name) => {
                    parameters.push(body(schema(&field)));
                    continue;
                }
                Kind::Message(_) if field.shape == Shape::List => continue,
                Kind::Message(inner) => {
                    json_fields(inner).into_iter().map(|leaf| (format!("{}.{}", field.name, leaf.name), leaf)).collect()
                }
                _ => vec![(field.name.to_owned(), field)],
            };
            let leaves = leaves.into_iter().filter(|(name, _)| !in_path.contains(&name.as_str()));
            parameters.extend(leaves.map(|(name, leaf)| query_parameter(name, &leaf)));
        }
    }
    let (description, reply) = match call.is_stream {
        true => ("One line for each item", json!({"type": "object", "properties": {"result": reference(call.reply)}})),
        false => ("The reply", reference(call.reply)),
    };
    let name = call.grpc_path.rsplit('.').next().unwrap_or_default();
    let suffix = if index == 0 { String::new() } else { (index + 1).to_string() };
    json!({
        "operationId": name.replace('/', "_") + &suffix,
        "tags": [name.split('/').next()],
        "parameters": parameters,
        "responses": {
            "200": {"description": description, "schema": reply},
            "default": {"description": "An error", "schema": reference("Error")},
        },
    })
}

fn query_parameter(name: String, field: &Field) -> Value {
    let mut parameter = schema(field);
    (parameter["name"], parameter["in"]) = (name.into(), "query".into());
    if field.shape == Shape::List {
        parameter["collectionFormat"] = "multi".into();
    }
    parameter
}

fn schema(field: &Field) -> Value {
    let one = match field.kind {
        Kind::Text | Kind::MessageAsText(_) => json!({"type": "string"}),
        Kind::Bool => json!({"type": "boolean"}),
        Kind::Integer => json!({"type": "integer", "format": "int64"}),
        Kind::Bytes => json!({"type": "string", "format": "byte"}),
        Kind::Time => json!({"type": "string", "format": "date-time"}),
        Kind::Json | Kind::IntegerOrText => json!({}),
        Kind::Message(inner) => reference(inner),
    };
    match field.shape {
        Shape::List => json!({"type": "array", "items": one}),
        Shape::Map => json!({"type": "object", "additionalProperties": one}),
        _ => one,
    }
}

fn reference(message: &str) -> Value {
    json!({"$ref": format!("#/definitions/{message}")})
}
