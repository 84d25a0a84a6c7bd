//! JSON, YAML, base 64 and 32, and checksums.

use data_encoding::{BASE32, BASE64, Encoding, HEXLOWER};
use serde_json::Value as Json;
use sha2::Digest;
use windlass_core::yaml;

use super::Arity::Exactly;
use super::{Call, Function, ok};
use crate::Result;
use crate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    ("toRawJson mustToRawJson", Exactly(1), |c| ok(c.value(0).to_json().to_string())),
    ("toJson mustToJson", Exactly(1), |c| ok(html_safe(&c.value(0).to_json().to_string()))),
    ("toPrettyJson mustToPrettyJson", Exactly(1), |c| ok(html_safe(&format!("{:#}", c.value(0).to_json())))),
    ("fromJson mustFromJson", Exactly(1), |c| {
        let parsed = serde_json::from_str(c.text(0)?).map_err(|error| error.to_string());
        c.unless_must(parsed.map(|json| Value::from_json("", &json)), Value::Nil)
    }),
    ("toYaml", Exactly(1), |c| {
        let text = match c.value(0).to_json() {
            // Text of several lines becomes a block, as it does inside a list.
            text @ Json::String(_) => yaml::to_string(&vec![text].into()).replacen("- ", "", 1),
            other => yaml::to_string(&other),
        };
        ok(text.strip_suffix('\n').unwrap_or(&text))
    }),
    ("fromYaml", Exactly(1), |c| from_yaml(c, Json::Object(Default::default()), "a map")),
    ("fromYamlArray", Exactly(1), |c| from_yaml(c, Json::Array(Vec::new()), "a list")),
    ("b64enc", Exactly(1), |c| ok(BASE64.encode(c.text(0)?.as_bytes()))),
    ("b32enc", Exactly(1), |c| ok(BASE32.encode(c.text(0)?.as_bytes()))),
    ("b64dec", Exactly(1), |c| decode(c, &BASE64)),
    ("b32dec", Exactly(1), |c| decode(c, &BASE32)),
    ("sha1sum", Exactly(1), |c| ok(HEXLOWER.encode(&sha1::Sha1::digest(c.text(0)?)))),
    ("sha256sum", Exactly(1), |c| ok(HEXLOWER.encode(&sha2::Sha256::digest(c.text(0)?)))),
    ("sha512sum", Exactly(1), |c| ok(HEXLOWER.encode(&sha2::Sha512::digest(c.text(0)?)))),
    ("adler32sum", Exactly(1), |c| ok(adler2::adler32_slice(c.text(0)?.as_bytes()).to_string())),
];

/// Go's JSON escapes these, and a checksum of the text would show the difference.
fn html_safe(json: &str) -> String {
    ['<', '>', '&', '\u{2028}', '\u{2029}']
        .into_iter()
        .fold(json.to_owned(), |json, special| json.replace(special, &format!("\\u{:04x}", u32::from(special))))
}

fn from_yaml(call: &Call, empty: Json, wanted: &str) -> Result<Value> {
    match yaml::parse(call.text(0)?).map_err(|error| error.to_string())? {
        Json::Null => ok(Value::from_json("", &empty)),
        json if std::mem::discriminant(&json) == std::mem::discriminant(&empty) => ok(Value::from_json("", &json)),
        _ => Err(format!("the text is not {wanted}")),
    }
}

/// Sprig gives the error's message as the decoded text; here it is an error.
fn decode(call: &Call, encoding: &Encoding) -> Result<Value> {
    let bytes =
        encoding.decode(call.text(0)?.replace(['\r', '\n'], "").as_bytes()).map_err(|error| error.to_string())?;
    ok(&*String::from_utf8_lossy(&bytes))
}
