//! Keeps secret values out of messages.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::mask::MASK;
use crate::object::ObjectKey;

/// The longest message that is stored for one object. The API server may quote a whole object in an error.
const MAX_MESSAGE_BYTES: usize = 1500;

/// Shorter values occur in ordinary words, and masking them would show what they are.
const MIN_MASKED_BYTES: usize = 3;

/// An API server's message about `objects`, without the values of those that are Secrets, and cut to a storable length.
pub fn message<'a>(text: &str, objects: impl IntoIterator<Item = &'a Value>) -> String {
    let mut values: Vec<String> =
        objects.into_iter().filter(|object| ObjectKey::of(object).is_secret()).flat_map(spellings).collect();
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    let mut masked = values
        .iter()
        .filter(|value| value.len() >= MIN_MASKED_BYTES)
        .fold(text.to_owned(), |text, value| text.replace(value, MASK));
    if masked.len() > MAX_MESSAGE_BYTES {
        // The cause comes last, after whatever the server quotes.
        let cut = masked.floor_char_boundary(MAX_MESSAGE_BYTES / 3)
            ..masked.ceil_char_boundary(masked.len() - MAX_MESSAGE_BYTES * 2 / 3);
        masked.replace_range(cut, " … ");
    }
    masked
}

fn spellings(secret: &Value) -> Vec<String> {
    let mut spellings = Vec::new();
    for value in
        ["data", "stringData"].iter().filter_map(|field| secret[field].as_object()).flat_map(|data| data.values())
    {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        spellings.extend(STANDARD.decode(&text).ok().and_then(|bytes| String::from_utf8(bytes).ok()));
        spellings.extend([STANDARD.encode(&text), text]);
    }
    spellings
}

/// A URL without the password or token that it may hold.
pub fn url(text: &str) -> String {
    match url::Url::parse(text) {
        Ok(mut url) if url.password().is_some() || (url.scheme().starts_with("http") && !url.username().is_empty()) => {
            let _ = (url.set_password(None), url.set_username(""));
            url.into()
        }
        _ => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secrets_values_are_masked_in_every_spelling() {
        let secret =
            json!({"apiVersion": "v1", "kind": "Secret", "data": {"a": "aHVudGVyMg=="}, "stringData": {"pin": 918273}});
        let masked = message("bad: aHVudGVyMg== or hunter2 or 918273", [&secret]);
        assert_eq!(masked, format!("bad: {MASK} or {MASK} or {MASK}"));
        assert!(message(&"é".repeat(5000), []).len() < MAX_MESSAGE_BYTES + 10);
        assert_eq!(url("https://ann:hunter2@host/repo.git"), "https://host/repo.git");
    }
}
