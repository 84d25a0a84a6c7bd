//! JSON to protobuf. The text is read one level at a time, so a long list is never held as a tree.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use prost::encoding::{WireType, encode_key, encode_varint, int64};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::schema::{Field, Kind, Shape, fields, json_fields};

#[derive(Debug, thiserror::Error)]
#[error("the reply has a value of the wrong type in {0}")]
pub struct EncodeError(String);

type Object<'a> = BTreeMap<String, Option<&'a RawValue>>;

/// Appends the message to `out`. Keys that it has no field for are left out.
pub fn encode(message: &str, json: &str, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    object(message, &parse(json)?, out)
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, EncodeError> {
    serde_json::from_str(json).map_err(|_| EncodeError(String::new()))
}

fn object(message: &str, entries: &Object<'_>, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    let get = |name: &str| entries.get(name).copied().flatten().map(RawValue::get);
    for field in fields(message) {
        if let Some(inner) = field.flattened() {
            if json_fields(inner).iter().any(|field| get(field.name).is_some()) {
                nested(field.number, out, |out| object(inner, entries, out))?;
            }
        } else if let Some(json) = get(field.name) {
            values(field, json, out).map_err(|EncodeError(path)| EncodeError(format!(".{}{path}", field.name)))?;
        } else if field.shape == Shape::Required {
            match field.kind {
                Kind::Bool | Kind::Integer => integer(field.number, 0, out),
                Kind::Message(inner) => nested(field.number, out, |out| object(inner, &Object::new(), out))?,
                _ => bytes(field.number, &[], out),
            }
        }
    }
    Ok(())
}

fn values(field: &Field, json: &str, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    match field.shape {
        Shape::List => parse::<Vec<Option<&RawValue>>>(json)?
            .into_iter()
            .flatten()
            .try_for_each(|item| value(field.number, field.kind, item.get(), out)),
        Shape::Map => parse::<Object<'_>>(json)?.into_iter().try_for_each(|(key, item)| {
            nested(field.number, out, |out| {
                bytes(1, key.as_bytes(), out);
                item.map_or(Ok(()), |item| value(2, field.kind, item.get(), out))
            })
        }),
        _ => value(field.number, field.kind, json, out),
    }
}

fn value(number: u32, kind: Kind, json: &str, out: &mut Vec<u8>) -> Result<(), EncodeError> {
    let mismatch = || EncodeError(String::new());
    match kind {
        Kind::Text => bytes(number, parse::<String>(json)?.as_bytes(), out),
        Kind::Bool => integer(number, parse::<bool>(json)?.into(), out),
        Kind::Integer => integer(number, parse(json)?, out),
        Kind::Bytes => bytes(number, &STANDARD.decode(parse::<String>(json)?).map_err(|_| mismatch())?, out),
        Kind::Message(inner) => nested(number, out, |out| encode(inner, json, out))?,
        Kind::MessageAsText(inner) => nested(number, out, |out| encode(inner, &parse::<String>(json)?, out))?,
        Kind::Time | Kind::Json | Kind::IntegerOrText => nested(number, out, |out| {
            if kind == Kind::Json {
                bytes(1, json.as_bytes(), out);
            } else if kind == Kind::Time {
                let time: Timestamp = parse(json)?;
                integer(1, time.as_second(), out);
                integer(2, time.subsec_nanosecond().into(), out);
            } else if let Ok(count) = parse(json) {
                integer(2, count, out);
            } else {
                integer(1, 1, out);
                bytes(3, parse::<String>(json)?.as_bytes(), out);
            }
            Ok(())
        })?,
    }
    Ok(())
}

fn nested(
    number: u32,
    out: &mut Vec<u8>,
    write: impl FnOnce(&mut Vec<u8>) -> Result<(), EncodeError>,
) -> Result<(), EncodeError> {
    let mut inner = Vec::new();
    write(&mut inner)?;
    bytes(number, &inner, out);
    Ok(())
}

fn bytes(number: u32, content: &[u8], out: &mut Vec<u8>) {
    encode_key(number, WireType::LengthDelimited, out);
    encode_varint(content.len() as u64, out);
    out.extend_from_slice(content);
}

fn integer(number: u32, value: i64, out: &mut Vec<u8>) {
    int64::encode(number, &value, out);
}
