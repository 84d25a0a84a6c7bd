//! Protobuf to JSON, without the empty values that mean "unset".

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::bind::store;
use super::schema::{Field, Kind, Shape, fields};
use super::{DELIMITED, FIXED_32, FIXED_64, VARINT};

const MAX_DEPTH: usize = 32;
/// Two bytes on the wire can make a value that takes hundreds in memory.
const MAX_VALUES: usize = 250_000;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the request is no valid protobuf")]
    Malformed,
    #[error("the request has a value of the wrong type in {0}")]
    Mismatch(&'static str),
    #[error("the request is nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the request has more than {MAX_VALUES} values")]
    TooMany,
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

#[derive(Default)]
struct Decoder {
    depth: usize,
    values: usize,
}

/// Fields that the message does not define are skipped.
pub fn decode(message: &str, bytes: &[u8]) -> Result<Value> {
    Ok(Decoder::default().message(message, bytes)?.value)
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
                    entries.insert(key, value);
                }
            }
            (Shape::Map, ..) => return Err(DecodeError::Mismatch(field.name)),
            (Shape::List, Kind::Bool | Kind::Integer, Raw::Bytes(mut packed)) => {
                while !packed.is_empty() {
                    let item = Raw::Integer(varint(&mut packed)?.cast_signed());
                    store(field, object, self.value(field, item)?.value);
                }
            }
            _ => {
                let Decoded { value, is_blank } = self.value(field, raw)?;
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
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(DecodeError::TooMany);
        }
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
                    Some(Raw::Bytes(json)) => serde_json::from_slice(json).map_err(|_| mismatch())?,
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
fn part(mut bytes: &[u8], wanted: u64) -> Result<Option<Raw<'_>>> {
    let mut found = None;
    while let Some((number, raw)) = next(&mut bytes)? {
        found = if number == wanted { Some(raw) } else { found };
    }
    Ok(found)
}

fn next<'a>(bytes: &mut &'a [u8]) -> Result<Option<(u64, Raw<'a>)>> {
    if bytes.is_empty() {
        return Ok(None);
    }
    let tag = varint(bytes)?;
    let raw = match tag & 7 {
        VARINT => Raw::Integer(varint(bytes)?.cast_signed()),
        DELIMITED => {
            let length = varint(bytes)?;
            Raw::Bytes(take(bytes, length)?)
        }
        FIXED_64 => take(bytes, 8).map(|_| Raw::Fixed)?,
        FIXED_32 => take(bytes, 4).map(|_| Raw::Fixed)?,
        _ => return Err(DecodeError::Malformed),
    };
    Ok(Some((tag >> 3, raw)))
}

fn take<'a>(bytes: &mut &'a [u8], length: u64) -> Result<&'a [u8]> {
    usize::try_from(length).ok().and_then(|length| bytes.split_off(..length)).ok_or(DecodeError::Malformed)
}

fn varint(bytes: &mut &[u8]) -> Result<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first().ok_or(DecodeError::Malformed)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(DecodeError::Malformed)
}
