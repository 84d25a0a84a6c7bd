//! Finds the generated fields in two renders of the same inputs.

use std::ops::Range;
use std::sync::LazyLock;

use super::{Field, Kind, certificates, decoded, is_hash_of, name_of, replaced, split_hash};
use crate::manifest::Manifest;
use crate::object::{ObjectKey, text};
use crate::unstable::{Segment, differing_fields};

/// Sprig's functions that draw on randomness: <https://masterminds.github.io/sprig/crypto.html>
const RANDOM_FUNCTIONS: &str = r"(?-u)\b(rand(Alpha|AlphaNum|Ascii|Bytes|Int|Numeric)|gen(CA|SelfSignedCert|SignedCert)(WithKey)?|genPrivateKey|uuidv4|shuffle|bcrypt|htpasswd|encryptAES)\b";
/// Each takes about 60 ms.
const MAX_PASSWORD_TRIALS: usize = 32;
const MAX_PASSWORD_BYTES: usize = 72;
const PEM: &str = "-----BEGIN ";

/// Whether a file of a chart names a function that makes up values.
pub fn may_generate(contents: &[u8]) -> bool {
    static PATTERN: LazyLock<Result<regex::bytes::Regex, regex::Error>> =
        LazyLock::new(|| regex::bytes::Regex::new(RANDOM_FUNCTIONS));
    PATTERN.as_ref().is_ok_and(|pattern| pattern.is_match(contents))
}

/// Notes in each of `manifests` where the `other` render differs.
pub fn mark(manifests: &mut [Manifest], other: &[Manifest]) {
    if manifests.len() != other.len() {
        return;
    }
    let mut found = Vec::new();
    for (at, (ours, theirs)) in manifests.iter().zip(other).enumerate().filter(|(_, (a, b))| a.json() != b.json()) {
        let (ours, theirs) = (ours.object(), theirs.object());
        for pointer in differing_fields(&ours, &theirs).iter().map(|path| pointer(path)) {
            let field = Field { pointer, kind: Kind::Other, stable: String::new() };
            let texts = (field.text(&ours).unwrap_or_default(), field.text(&theirs).unwrap_or_default());
            found.push((at, field.secret_key(&ours).is_some(), field, texts));
        }
    }
    let values: Vec<_> =
        found.iter().filter(|(_, is_secret, ..)| *is_secret).map(|(.., texts)| texts.clone()).collect();
    let (mut trials, has_hash) = (0..MAX_PASSWORD_TRIALS, values.iter().any(|(value, _)| split_hash(value).is_some()));
    let passwords = if has_hash { passwords(manifests, &values) } else { Vec::new() };

    for (at, is_secret, mut field, (ours, theirs)) in found {
        // A Secret's value is not derived from itself, nor from its copies.
        let parts = || values.iter().filter(|(value, _)| !is_secret || *value != ours);
        if ours != theirs && replaced(&ours, parts()) == theirs && (is_secret || !is_certificate(&ours)) {
            let blanks: Vec<_> = parts().map(|(value, _)| (value.clone(), String::new())).collect();
            (field.kind, field.stable) = (Kind::Derived, replaced(&ours, blanks.iter()));
        } else if let Some((_, hash)) = split_hash(&ours).filter(|_| is_secret)
            && let Some((password, _)) =
                passwords.iter().zip(&mut trials).find(|(password, _)| is_hash_of(password, hash))
        {
            (field.kind, field.stable) = (Kind::Hash, password.clone());
        } else if is_secret && are_hashes(&ours) && !may_be_of_any(&ours, &values, &mut trials) {
            // The password is one that the user has set, and shows nowhere else. A live hash would hide its change.
            field.kind = Kind::Other;
        } else if is_secret {
            let names = Some(certificates::names(&ours)).filter(|names| *names == certificates::names(&theirs));
            (field.kind, field.stable) = lines(&ours, &theirs).unwrap_or((Kind::Value, names.unwrap_or_default()));
        } else if !values.is_empty() {
            field.kind = beside_secrets(&field.pointer, &ours);
        }
        manifests.get_mut(at).into_iter().for_each(|manifest| manifest.generated.push(field.clone()));
    }
}

/// Whether it is a bcrypt hash, or an htpasswd file of them.
fn are_hashes(text: &str) -> bool {
    !text.trim().is_empty() && text.trim().lines().all(|line| split_hash(line).is_some())
}

/// Whether one of the hashes may be of a generated value. What is more than a word may have the password inside it.
fn may_be_of_any(hashes: &str, generated: &[(String, String)], trials: &mut Range<usize>) -> bool {
    let values = generated.iter().map(|(value, _)| value);
    values.filter(|value| !are_hashes(value) && !value.trim_start().starts_with(PEM)).any(|value| {
        let is_word = value.len() <= MAX_PASSWORD_BYTES && value.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let mut may_match = |password: &str| {
            hashes.lines().filter_map(split_hash).any(|(_, hash)| trials.next().is_none() || is_hash_of(password, hash))
        };
        !is_word || may_match(value) || decoded(value).is_some_and(|inner| may_match(&inner))
    })
}

/// The values of Secrets that could be a password which the user has set, those whose key says so first.
fn passwords(manifests: &[Manifest], generated: &[(String, String)]) -> Vec<String> {
    let mut found = Vec::new();
    for mut object in manifests.iter().map(Manifest::object).filter(|object| ObjectKey::of(object).is_secret()) {
        crate::diff::fold_string_data(&mut object);
        let values = object["data"].as_object().into_iter().flatten();
        found.extend(
            values.filter_map(|(key, value)| Some((!key.to_lowercase().contains("pass"), decoded(text(value))?))),
        );
    }
    found.retain(|(_, value)| value.len() <= MAX_PASSWORD_BYTES && generated.iter().all(|(other, _)| other != value));
    found.sort();
    found.dedup();
    found.into_iter().map(|(_, value)| value).collect()
}

fn pointer(path: &[Segment<'_>]) -> String {
    let spell = |segment: &Segment<'_>| match segment {
        Segment::Name(name) => format!("/{}", name.replace('~', "~0").replace('/', "~1")),
        Segment::Index(at) => format!("/{at}"),
    };
    path.iter().map(spell).collect()
}

/// In a file of settings only the generated lines stay, so that a change to the others is applied.
fn lines(ours: &str, theirs: &str) -> Option<(Kind, String)> {
    let (mut differing, mut stable) = (Vec::new(), String::new());
    for (at, (line, other)) in ours.lines().zip(theirs.lines()).enumerate() {
        if line == other {
            stable.extend([line, "\n"]);
        } else {
            stable.extend([name_of(line).filter(|name| other.starts_with(name))?, "\n"]);
            differing.push(at);
        }
    }
    let count = ours.lines().count();
    (count == theirs.lines().count() && differing.len() < count).then_some((Kind::Lines(differing), stable))
}

/// One in PEM form, or that in base64, with no key beside it. Anyone may see it.
pub(super) fn is_certificate(text: &str) -> bool {
    let text = decoded(text).unwrap_or_else(|| text.to_owned());
    text.trim_start().starts_with(PEM) && text.split(PEM).skip(1).all(|block| block.starts_with("CERTIFICATE-"))
}

fn beside_secrets(pointer: &str, text: &str) -> Kind {
    let name = pointer.rsplit('/').next().unwrap_or_default().to_lowercase();
    let is_hash = text.len() >= 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_certificate(text) {
        Kind::Certificate
    } else if is_hash || name.contains("checksum") || name.contains("hash") {
        Kind::Checksum
    } else {
        Kind::Other
    }
}
