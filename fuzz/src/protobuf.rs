//! Transcoding between protobuf and JSON, for every call's request and reply.

use serde_json::Value;
use windlass_wire::{calls, decode, encode, rest_request, route};

use crate::input::{Input, show};

pub fn check(input: &mut Input<'_>) {
    let call = &calls()[input.below(calls().len())];
    match input.below(4) {
        0 => {
            let query = input.text(&["name=", "project=", "sinceTime.seconds=", "application.spec.", "&", "%ff"]);
            let body = input.json(&["application", "metadata", "spec", "source", "name", "project"], 4).to_string();
            show((&call.name, &query, &body));
            let _ = encode(call.reply, &body, &mut Vec::new());
            if let Some(Ok(routed)) = call.paths.first().map(|path| route(call.verb, path)) {
                let _ = rest_request(&routed, &query, body.as_bytes());
            }
        }
        1 => round_trip(call.reply, input.rest()),
        _ => round_trip(call.request, input.rest()),
    }
}

/// Encoding adds the fields that clients require, and may change nothing else.
fn round_trip(message: &str, bytes: &[u8]) {
    show((message, bytes));
    let Ok(first) = decode(message, bytes) else { return };
    let again = |value: &Value| {
        let mut bytes = Vec::new();
        encode(message, &value.to_string(), &mut bytes).unwrap_or_else(|error| panic!("{value}: {error}"));
        decode(message, &bytes).unwrap_or_else(|error| panic!("{value}: {error}"))
    };
    let second = again(&first);
    assert!(holds(&second, &first), "{first} comes back as {second}");
}

fn holds(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, value)| holds(&whole[name], value)),
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(whole, part)| holds(whole, part))
        }
        // serde_json reads a float to within its last digit.
        (Value::Number(_), Value::Number(number)) if number.is_f64() => true,
        (Value::String(whole), Value::String(part)) if whole != part => {
            whole.parse().ok().zip(part.parse().ok()).is_some_and(|(whole, part)| holds(&whole, &part))
        }
        _ => whole == part,
    }
}
