//! Passwords, keys and certificates that a chart makes up anew in every render. The live ones stay.

mod certificates;
mod find;
mod keep;
#[cfg(test)]
mod tests;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::find::{mark, may_generate};
pub use self::keep::keep;
use crate::manifest::Manifest;
use crate::object::ObjectKey;

const MAX_NAMED_FIELDS: usize = 5;
const BCRYPT_CHARS: usize = 60;
/// A shorter value would be found in texts that have nothing to do with it.
const MIN_REPLACED_BYTES: usize = 6;

/// A text in a manifest that differs between two renders.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// A JSON pointer.
    pointer: String,
    kind: Kind,
    /// What both renders have in common of it. It may be secret too.
    stable: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Kind {
    /// The value of a Secret's key. For a certificate, [`Field::stable`] has its names.
    Value,
    /// A salted hash, as `htpasswd` makes it, of a password that is not generated. [`Field::stable`] has that password.
    Hash,
    /// These lines of a file in a Secret, each a name and a value.
    Lines(Vec<usize>),
    /// A text with such values in it, such as a database's URL.
    Derived,
    /// One that must agree with a Secret's key, such as a webhook's `caBundle`.
    Certificate,
    Checksum,
    /// It is meant to change, as an annotation that restarts Pods is, or is the hash of a password that cannot be seen.
    Other,
}

impl Field {
    /// The key that it is the value of, if `object` is a Secret.
    fn secret_key(&self, object: &Value) -> Option<&str> {
        let key = self.pointer.strip_prefix("/data/").or(self.pointer.strip_prefix("/stringData/"))?;
        ObjectKey::of(object).is_secret().then_some(key)
    }

    /// A Secret's value is decoded.
    fn text(&self, object: &Value) -> Option<String> {
        let text = object.pointer(&self.pointer)?.as_str()?;
        let is_encoded = self.pointer.starts_with("/data/") && self.secret_key(object).is_some();
        if is_encoded { decoded(text) } else { Some(text.to_owned()) }
    }

    pub(crate) fn blank(&self, object: &mut Value) {
        object.pointer_mut(&self.pointer).into_iter().for_each(|value| *value = self.stable.as_str().into());
    }
}

fn decoded(text: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok()?).ok()
}

/// Replaces each first text of `pairs` with its second, as it is and in base64.
fn replaced<'a>(text: &str, pairs: impl Iterator<Item = &'a (String, String)>) -> String {
    let mut pairs: Vec<_> = pairs.filter(|(old, _)| old.len() >= MIN_REPLACED_BYTES).collect();
    pairs.sort_by_key(|(old, _)| std::cmp::Reverse(old.len()));
    pairs.into_iter().fold(text.to_owned(), |text, (old, new)| {
        text.replace(old, new).replace(&BASE64_STANDARD.encode(old), &BASE64_STANDARD.encode(new))
    })
}

/// The name before a bcrypt hash, and the hash. Sprig's have this cost, and checking a dearer one could take hours.
fn split_hash(text: &str) -> Option<(&str, &str)> {
    text.trim().split_at_checked(text.trim().find("$2a$10$")?).filter(|(_, hash)| hash.len() == BCRYPT_CHARS)
}

fn is_hash_of(password: &str, hash: &str) -> bool {
    bcrypt::verify(password, hash).unwrap_or(false)
}

/// `password:` of `password: hush`.
fn name_of(line: &str) -> Option<&str> {
    line.split_inclusive([':', '=']).next().filter(|name| name.ends_with([':', '=']))
}

/// Each names an object and its fields, never a value.
pub fn warnings(manifests: &[Manifest]) -> impl Iterator<Item = String> {
    manifests.iter().filter(|manifest| !manifest.generated.is_empty()).map(|manifest| {
        let name = |field: &Field| {
            field.pointer.trim_start_matches('/').replace('/', ".").replace("~1", "/").replace("~0", "~")
        };
        let fields = Vec::from_iter(manifest.generated.iter().take(MAX_NAMED_FIELDS).map(name)).join(", ");
        let (key, origin) = (ObjectKey::of(&manifest.object()), &manifest.origin);
        let outcome = match (key.is_secret(), manifest.generated.iter().any(|field| field.kind == Kind::Other)) {
            (_, true) => "give it a fixed value, or list it in ignoreDifferences",
            (true, false) => "the live value stays, until one is set or a sync has the option Regenerate=true",
            (false, false) => "it is kept in step with the generated values of the Secrets",
        };
        format!("{key} ({origin}) renders differently each time, in {fields}; {outcome}")
    })
}
