//! What SOPS has encrypted: which files and objects those are, and which of their keys `sops` may try.
//!
//! The format is described at <https://getsops.io/docs/#encryption-protocol>.

mod file;
mod keys;

use serde_json::Value;

pub use self::file::{EncryptedFile, Format};
pub use self::keys::{Access, Service};
use crate::object::{ObjectKey, text};

const CIPHERTEXT: &str = "ENC[AES256_GCM,";
/// The same in base64, as a Secret's `data` has it.
const ENCODED_CIPHERTEXT: &str = "RU5DW0FFUzI1Nl9HQ00s";

pub fn is_ciphertext(value: &Value) -> bool {
    text(value).starts_with(CIPHERTEXT)
}

/// Whether the object is an encrypted file, or a Secret that a tool made from encrypted values. A whole encrypted file
/// as one value is meant for whoever reads it, and so is a kind such as SopsSecret, which an operator decrypts.
pub fn is_encrypted(object: &Value) -> bool {
    let key = ObjectKey::of(object);
    let values = |field: &str| object[field].as_object().into_iter().flat_map(|values| values.values());
    let is_encrypted_file = text(&object["sops"]["mac"]).starts_with("ENC[");
    let has_ciphertext = || {
        values("stringData").chain(values("data")).any(is_ciphertext)
            || values("data").any(|value| text(value).starts_with(ENCODED_CIPHERTEXT))
    };
    (is_encrypted_file && !is_for_operator(object)) || (key.is_secret() && has_ciphertext())
}

fn is_for_operator(object: &Value) -> bool {
    !is_ciphertext(&object["kind"]) && text(&object["kind"]).to_lowercase().contains("sops")
}

/// Visits each value of `plain` that is ciphertext in `encrypted`.
pub fn visit_decrypted(encrypted: &Value, plain: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    match plain {
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, field)| visit_decrypted(&encrypted[name], field, visit))
        }
        // An encrypted comment is an item of its own, so the positions need not agree.
        Value::Array(values) => {
            let items = crate::object::items(encrypted).iter();
            let items = items.filter(|item| !text(item).ends_with("type:comment]"));
            items.zip(values).for_each(|(encrypted, item)| visit_decrypted(encrypted, item, visit));
        }
        _ if is_ciphertext(encrypted) => visit(plain),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use serde_json::json;

    use super::*;

    #[test]
    fn ciphertext_is_recognised_unless_it_is_meant_to_reach_the_cluster() {
        let value = "ENC[AES256_GCM,data:AAAA,iv:BBBB,tag:CCCC,type:str]";
        let sops = json!({"mac": value, "version": "3.9.0"});
        for (kind, mut object, expected) in [
            ("Secret", json!({"stringData": {"a": value}, "sops": sops}), true),
            ("ConfigMap", json!({"data": {"a": value}, "sops": sops}), true),
            ("Secret", json!({"stringData": {"a": value}}), true),
            ("Secret", json!({"data": {"a": STANDARD.encode(value)}}), true),
            ("Secret", json!({"stringData": {"a.yaml": format!("a: {value}")}}), false),
            ("Secret", json!({"stringData": {"a": "plain"}}), false),
            ("SopsSecret", json!({"spec": {"a": value}, "sops": sops}), false),
        ] {
            (object["apiVersion"], object["kind"]) = ("v1".into(), kind.into());
            assert_eq!(is_encrypted(&object), expected, "{object}");
        }
    }
}
