//! Protobuf to JSON, without the empty values that mean "unset".

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};
use serde_json::{Map, Value};

use super::bind::store;
use super::schema::{Field, Kind, Shape, fields};
use crate::weight::{Scale, TooHeavy};

const MAX_DEPTH: usize = 32;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the request is no valid protobuf")]
    Malformed,
    #[error("the request has a value of the wrong type in {0}")]
    Mismatch(&'static str),
    #[error("the request is nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error(transparent)]
    TooHeavy(#[from] TooHeavy),
}

impl From<prost::DecodeError> for DecodeError {
    fn from(_: prost::DecodeError) -> Self {
        Self::Malformed
    }
}

type Result<T> = std::result::Result<T, DecodeError>;

#[derive(Clone, Copy)]
enum Raw<'a> {
    Integer(i64),
    Bytes(&'a [u8]),
    Fixed,
}

struct Decoded {
    value: Value,
    /// Whether it holds nothing that was set.
    is_blank: bool,
}

struct Decoder {
    depth: usize,
    scale: Scale,
}

/// Fields that the message does not define are skipped.
pub fn decode(message: &str, bytes: &[u8]) -> Result<Value> {
    Ok(Decoder { depth: 0, scale: Scale::for_protobuf(bytes) }.message(message, bytes)?.value)
}

impl Decoder {
    fn message(&mut self, message: &str, mut bytes: &[u8]) -> Result<Decoded> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(DecodeError::TooDeep);
        }
        let (fields, mut object, mut is_blank) = (fields(message), Map::new(), true);
        while let Some((number, raw)) = next(&mut bytes)? {
            if let Some(field) = fields.iter().find(|field| field.number == number) {
                is_blank &= !self.field(field, raw, &mut object)?;
            }
        }
        self.depth -= 1;
        // The argocd CLI sends every part of a message, and those that are empty are dropped.
        if !object.is_empty() {
            self.scale.add_object(object.len())?;
        }
        Ok(Decoded { value: object.into(), is_blank })
    }

    /// Returns whether the field was set.
    fn field(&mut self, field: &Field, raw: Raw<'_>, object: &mut Map<String, Value>) -> Result<bool> {
        match (field.shape, field.kind, raw) {
            (Shape::Map, _, Raw::Bytes(entry)) => {
                let key = text(field, part(entry, 1)?.unwrap_or(Raw::Bytes(&[])))?;
                let zero =
                    if matches!(field.kind, Kind::Bool | Kind::Integer) { Raw::Integer(0) } else { Raw::Bytes(&[]) };
                let value = self.value(field, part(entry, 2)?.unwrap_or(zero))?.value;
                if let Value::Object(entries) = object.entry(field.name).or_insert_with(|| Map::new().into()) {
                    self.scale.add_value()?;
                    entries.insert(key, value);
                }
            }
            (Shape::Map, ..) => return Err(DecodeError::Mismatch(field.name)),
            (Shape::List, Kind::Bool | Kind::Integer, Raw::Bytes(mut packed)) => {
                while !packed.is_empty() {
                    let item = Raw::Integer(decode_varint(&mut packed)?.cast_signed());
                    self.scale.add_value()?;
                    store(field, object, self.value(field, item)?.value);
                }
            }
            _ => {
                let Decoded { value, is_blank } = self.value(field, raw)?;
                match field.kind {
                    Kind::Message(_) if field.shape == Shape::List && value.as_object().is_some_and(Map::is_empty) => {
                        self.scale.add_object(1)?
                    }
                    _ if field.shape == Shape::List => self.scale.add_value()?,
                    _ => {}
                }
                let is_set = !value.is_null() && (!is_blank || !matches!(field.shape, Shape::Plain | Shape::Kept));
                match (field.flattened(), value) {
                    (Some(inner), Value::Object(entries)) => {
                        if field.shape == Shape::Optional {
                            object.extend(empty_collections(inner));
                        }
                        object.extend(entries);
                    }
                    (_, Value::Null) => {}
                    (_, value) if is_set || field.shape == Shape::Kept => store(field, object, value),
                    _ => {}
                }
                return Ok(is_set);
            }
        }
        Ok(true)
    }

    fn value(&mut self, field: &Field, raw: Raw<'_>) -> Result<Decoded> {
        let mismatch = || DecodeError::Mismatch(field.name);
        let number_in = |bytes, number| match part(bytes, number)? {
            None => Ok(0),
            Some(Raw::Integer(value)) => Ok(value),
            Some(_) => Err(mismatch()),
        };
        let value: Value = match (field.kind, raw) {
            (Kind::Message(inner), Raw::Bytes(bytes)) => return self.message(inner, bytes),
            (Kind::MessageAsText(inner), Raw::Bytes(bytes)) => {
                let inner = self.message(inner, bytes)?;
                return Ok(Decoded { value: inner.value.to_string().into(), ..inner });
            }
            (Kind::Json, Raw::Bytes(bytes)) => {
                let value = match part(bytes, 1)? {
                    None | Some(Raw::Bytes([])) => Value::Null,
                    Some(Raw::Bytes(json)) => {
                        self.scale.add_json(json)?;
                        serde_json::from_slice(json).map_err(|_| mismatch())?
                    }
                    Some(_) => return Err(mismatch()),
                };
                return Ok(Decoded { is_blank: value.is_null(), value });
            }
            (Kind::Text, _) => text(field, raw)?.into(),
            (Kind::Bool, Raw::Integer(value)) => (value != 0).into(),
            (Kind::Integer, Raw::Integer(value)) => value.into(),
            (Kind::Bytes, Raw::Bytes(bytes)) => STANDARD.encode(bytes).into(),
            (Kind::Time, Raw::Bytes([])) => Value::Null,
            (Kind::Time, Raw::Bytes(bytes)) => {
                Timestamp::from_second(number_in(bytes, 1)?).map_err(|_| mismatch())?.to_string().into()
            }
            (Kind::IntegerOrText, Raw::Bytes(bytes)) if number_in(bytes, 1)? == 0 => number_in(bytes, 2)?.into(),
            (Kind::IntegerOrText, Raw::Bytes(bytes)) => text(field, part(bytes, 3)?.unwrap_or(Raw::Bytes(&[])))?.into(),
            _ => return Err(mismatch()),
        };
        Ok(Decoded { is_blank: value.is_null() || value == "" || value == 0 || value == false, value })
    }
}

/// A wrapper that is present but empty is how protobuf tells `array: []` from no `array`.
fn empty_collections(wrapper: &str) -> impl Iterator<Item = (String, Value)> {
    fields(wrapper).iter().filter_map(|field| match field.shape {
        Shape::List => Some((field.name.to_owned(), Value::Array(Vec::new()))),
        Shape::Map => Some((field.name.to_owned(), Map::new().into())),
        _ => None,
    })
}

fn text(field: &Field, raw: Raw<'_>) -> Result<String> {
    let Raw::Bytes(bytes) = raw else { return Err(DecodeError::Mismatch(field.name)) };
    String::from_utf8(bytes.to_vec()).map_err(|_| DecodeError::Mismatch(field.name))
}

/// The last value of one field of a message.
fn part(mut bytes: &[u8], wanted: u32) -> Result<Option<Raw<'_>>> {
    let mut found = None;
    while let Some((number, raw)) = next(&mut bytes)? {
        found = if number == wanted { Some(raw) } else { found };
    }
    Ok(found)
}

fn next<'a>(bytes: &mut &'a [u8]) -> Result<Option<(u32, Raw<'a>)>> {
    if bytes.is_empty() {
        return Ok(None);
    }
    let (number, wire_type) = decode_key(bytes)?;
    let raw = match wire_type {
        WireType::Varint => Raw::Integer(decode_varint(bytes)?.cast_signed()),
        WireType::LengthDelimited => {
            let length = usize::try_from(decode_varint(bytes)?).ok();
            Raw::Bytes(length.and_then(|length| bytes.split_off(..length)).ok_or(DecodeError::Malformed)?)
        }
        other => skip_field(other, number, bytes, DecodeContext::default()).map(|()| Raw::Fixed)?,
    };
    Ok(Some((number, raw)))
}
