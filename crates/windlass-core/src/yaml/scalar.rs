//! What a scalar means to kubectl, which follows YAML 1.1 but for its base-60 numbers and timestamps.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Number, Value};

use super::YamlCause;

#[derive(Clone, PartialEq)]
pub(super) enum Scalar<'a> {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text(Cow<'a, str>),
}

impl<'a> Scalar<'a> {
    /// The meaning of `text` written with no quotes and no tag.
    pub fn plain(text: Cow<'a, str>) -> Self {
        match text.as_ref() {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Self::Bool(true),
            "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Self::Bool(false),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            other => number(other).unwrap_or(Self::Text(text)),
        }
    }

    /// The meaning of `text` under the standard tag `!!name`.
    pub fn tagged(name: &str, text: Cow<'a, str>) -> Result<Self, YamlCause> {
        let wrong = || YamlCause::WrongTag(name.to_owned());
        match name {
            "binary" => {
                let bytes = STANDARD.decode(text.replace(['\r', '\n'], "")).map_err(|_| wrong())?;
                Ok(Self::Text(String::from_utf8_lossy(&bytes).into_owned().into()))
            }
            "null" | "bool" | "int" | "float" => match (name, Self::plain(text)) {
                ("float", Self::Integer(whole)) => Ok(Self::Float(whole as f64)),
                ("null", fit @ Self::Null)
                | ("bool", fit @ Self::Bool(_))
                | ("int", fit @ Self::Integer(_))
                | ("float", fit @ Self::Float(_)) => Ok(fit),
                _ => Err(wrong()),
            },
            _ => Ok(Self::Text(text)),
        }
    }

    pub fn into_value(self) -> Result<Value, YamlCause> {
        match self {
            Self::Null => Ok(Value::Null),
            Self::Bool(flag) => Ok(flag.into()),
            Self::Integer(whole) => {
                i64::try_from(whole).map(Value::from).or_else(|_| Self::Float(whole as f64).into_value())
            }
            // kubectl passes through JSON text, where 2.0 and 1e3 become integers.
            Self::Float(number) => {
                let whole = number.to_string().parse().ok().and_then(Number::from_i128);
                whole.or_else(|| Number::from_f64(number)).map(Value::Number).ok_or(YamlCause::NotFinite)
            }
            Self::Text(text) => Ok(text.into_owned().into()),
        }
    }

    pub fn into_key(self) -> Result<String, YamlCause> {
        match self {
            Self::Null => Err(YamlCause::UnusableKey),
            Self::Bool(flag) => Ok(flag.to_string()),
            Self::Integer(whole) => Ok(whole.to_string()),
            Self::Float(number) => Ok(float_key(number as f32)),
            Self::Text(text) => Ok(text.into_owned()),
        }
    }
}

fn number(text: &str) -> Option<Scalar<'static>> {
    match text.bytes().next()? {
        // Here, and only here, an underscore must stand between digits.
        b'.' => {
            let is_digit = |c: char| c.is_ascii_digit();
            let mut around = text.split('_').zip(text.split('_').skip(1));
            let fits = around.all(|(left, right)| left.ends_with(is_digit) && right.starts_with(is_digit));
            float(&text.replace('_', "")).filter(|_| fits)
        }
        b'0'..=b'9' | b'+' | b'-' => {
            let text = text.replace('_', "");
            integer(&text).or_else(|| float(&text))
        }
        _ => None,
    }
}

fn integer(text: &str) -> Option<Scalar<'static>> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    let size = i128::from(u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?);
    let whole = if text.starts_with('-') { -size } else { size };
    (unsigned == text || i64::try_from(whole).is_ok()).then_some(Scalar::Integer(whole))
}

/// A number too large for a float, such as the commit id `12e4567`, stays text.
fn float(text: &str) -> Option<Scalar<'static>> {
    text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Scalar::Float)
}

/// kubectl prints a key that is a float with 32 bits, and with an exponent outside 0.0001 to 999999.
fn float_key(number: f32) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((_, -4..=5)) => number.to_string(),
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => scientific.to_lowercase().replace("inf", ".inf").replace("nan", ".nan"),
    }
}
