//! Values that were decrypted for a render. A chart may put them into any object, so they are masked by what they are,
//! and not by where they stand.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use windlass_api::names::annotation::{LAST_APPLIED, TRACKING_ID};

use crate::mask::MASK;
use crate::object::{ObjectKey, items, remove_field, set_field, text};

/// Shorter values occur everywhere, and masking them would show what they are.
const SHORTEST_VALUE: usize = 3;
/// A shorter value counts only as a word of its own, and never in a key.
const DISTINCT_LENGTH: usize = 12;

/// The texts to mask. None spans lines, since a chart indents what it embeds.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decrypted(Option<Arc<BTreeSet<String>>>);

/// Finds those texts.
#[derive(Default)]
pub struct Masker(Option<AhoCorasick>);

impl fmt::Debug for Decrypted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} decrypted values", self.texts().count())
    }
}

impl Decrypted {
    /// These values, as they are, quoted and in base64.
    pub fn of<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let mut texts = Vec::new();
        for value in values.into_iter().filter(|value| value.len() >= SHORTEST_VALUE) {
            texts.extend(value.lines().map(str::to_owned));
            texts.extend([Value::from(value).to_string().trim_matches('"').to_owned(), STANDARD.encode(value)]);
        }
        Self::exactly(texts)
    }

    pub fn union<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::exactly(parts.into_iter().flat_map(Self::texts).cloned())
    }

    fn exactly(texts: impl IntoIterator<Item = String>) -> Self {
        let counts = |text: &String| text.len() >= SHORTEST_VALUE;
        let texts: BTreeSet<String> = texts.into_iter().map(|text| text.trim().to_owned()).filter(counts).collect();
        Self((!texts.is_empty()).then(|| Arc::new(texts)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn texts(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flat_map(|texts| texts.iter())
    }

    pub fn masker(&self) -> Masker {
        // It fails only past two billion states, which is far beyond the size of a render.
        Masker(self.0.as_ref().and_then(|texts| AhoCorasick::new(texts.iter()).ok()))
    }
}

/// Another text of the same form, to render a chart with in the value's place.
pub fn decoy(value: &str) -> String {
    let next = |character: char| match character {
        '9' => '1',
        'z' => 'a',
        'Z' => 'A',
        _ if character.is_ascii_alphanumeric() => char::from(character as u8 + 1),
        _ => character,
    };
    value.chars().map(next).collect()
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The fields that may be masked. What names an object never is, and a Secret's values have masks of their own.
fn parts(object: &Value) -> Vec<String> {
    let is_secret = ObjectKey::of(object).is_secret();
    let is_left = |name: &&String| {
        ["apiVersion", "kind", "metadata"].contains(&name.as_str())
            || (is_secret && ["data", "stringData", "type"].contains(&name.as_str()))
    };
    let names = object.as_object().into_iter().flat_map(|fields| fields.keys()).filter(|name| !is_left(name));
    let pointers = names.map(|name| format!("/{}", name.replace('~', "~0").replace('/', "~1")));
    pointers.chain(["/metadata/labels", "/metadata/annotations"].map(String::from)).collect()
}

impl Masker {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Where the values stand in `text`, in order. Those that overlap are one.
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let continues = |neighbour: Option<char>| neighbour.is_some_and(char::is_alphanumeric);
        let counts = |found: &Range<usize>| {
            found.len() >= DISTINCT_LENGTH
                || !(continues(text[..found.start].chars().next_back()) || continues(text[found.end..].chars().next()))
        };
        let mut merged: Vec<Range<usize>> = Vec::new();
        let found = self.0.iter().flat_map(|texts| texts.find_overlapping_iter(text)).map(|found| found.range());
        for mut range in found.filter(counts) {
            while let Some(earlier) = merged.pop_if(|earlier| earlier.end > range.start) {
                range.start = range.start.min(earlier.start);
            }
            merged.push(range);
        }
        merged
    }

    fn replace(&self, text: &str, mut with: impl FnMut(&str) -> String) -> String {
        let (mut replaced, mut position) = (String::new(), 0);
        for found in self.find(text) {
            replaced.extend([&text[position..found.start], &with(&text[found.clone()])]);
            position = found.end;
        }
        replaced + &text[position..]
    }

    pub fn text(&self, text: &str) -> String {
        self.replace(text, |_| MASK.to_owned())
    }

    /// What `object` holds of the values. `decoy` is the same object, rendered from a [`decoy`] of each value. Whatever
    /// differs in it or is missing was made from a value, by whichever function, and whatever is equal in it was not.
    pub fn trace(&self, object: &Value, decoy: Option<&Value>) -> Decrypted {
        let mut found = Vec::new();
        for part in parts(object) {
            if let Some(value) = object.pointer(&part) {
                self.trace_value(value, decoy.map(|decoy| decoy.pointer(&part).unwrap_or(&Value::Null)), &mut found);
            }
        }
        Decrypted::exactly(found)
    }

    fn trace_value(&self, value: &Value, other: Option<&Value>, found: &mut Vec<String>) {
        let within = |text: &str| Vec::from_iter(self.find(text).into_iter().map(|range| text[range].to_owned()));
        match value {
            _ if other == Some(value) => {}
            Value::Object(fields) => {
                for (name, field) in fields {
                    found.extend(within(name).into_iter().filter(|text| text.len() >= DISTINCT_LENGTH));
                    self.trace_value(field, other.map(|other| &other[name]), found);
                }
            }
            Value::Array(values) => {
                for (index, item) in values.iter().enumerate() {
                    self.trace_value(item, other.map(|other| &other[index]), found);
                }
            }
            _ => {
                let other = other.map(|other| scalar(other).unwrap_or_default());
                let other_lines: HashSet<&str> = other.iter().flat_map(|text| text.lines()).collect();
                for line in scalar(value).unwrap_or_default().lines().filter(|line| !other_lines.contains(line)) {
                    found.extend(within(line));
                    if other.is_some() && !other_lines.contains(self.replace(line, decoy).as_str()) {
                        found.push(line.to_owned());
                    }
                }
            }
        }
    }

    /// Masks several versions of one object together, so that equal values get equal runs of `+`. Where `declared`
    /// holds a value, a version may hold the one before it, so there only lines that are also declared are shown.
    pub fn objects<'a>(&self, declared: Option<&Value>, versions: impl IntoIterator<Item = &'a mut Value>) {
        if !self.is_empty() {
            let mut masking = Masking { masker: self, seen: Vec::new() };
            versions.into_iter().for_each(|object| masking.object(object, declared));
        }
    }

    /// Whether masking would change the object.
    pub fn touches(&self, object: &Value) -> bool {
        !self.is_empty() && !self.trace(object, None).is_empty()
    }
}

struct Masking<'a> {
    masker: &'a Masker,
    /// The distinct values, in the order in which they were met.
    seen: Vec<String>,
}

impl Masking<'_> {
    fn object(&mut self, object: &mut Value, declared: Option<&Value>) {
        let path = ["metadata", "annotations", LAST_APPLIED];
        if let Some(record) = remove_field(object, &path) {
            let mut record = serde_json::from_str(text(&record)).unwrap_or_default();
            remove_field(&mut record, &path);
            self.parts(&mut record, declared);
            set_field(object, &path, record.to_string().into());
        }
        self.parts(object, declared);
    }

    fn parts(&mut self, object: &mut Value, declared: Option<&Value>) {
        for part in parts(object) {
            if let Some(value) = object.pointer_mut(&part) {
                self.value(value, declared.and_then(|declared| declared.pointer(&part)));
            }
        }
    }

    fn value(&mut self, value: &mut Value, declared: Option<&Value>) {
        match value {
            Value::Object(fields) => {
                for (name, mut field) in std::mem::take(fields) {
                    if name != TRACKING_ID {
                        self.value(&mut field, declared.and_then(|declared| declared.get(&name)));
                    }
                    let masker = self.masker;
                    let in_key = |text: &str| if text.len() < DISTINCT_LENGTH { text.into() } else { self.run(text) };
                    fields.insert(masker.replace(&name, in_key), field);
                }
            }
            Value::Array(values) => {
                let declared = declared.map_or(&[][..], items);
                for (index, item) in values.iter_mut().enumerate() {
                    let named = item.get("name").and_then(|name| declared.iter().find(|other| other["name"] == *name));
                    self.value(item, named.or(declared.get(index)));
                }
            }
            _ => {
                let Some(text) = scalar(value) else { return };
                let masked = self.lines(&text, declared.and_then(scalar));
                if masked != text {
                    *value = masked.into();
                }
            }
        }
    }

    fn lines(&mut self, text: &str, declared: Option<String>) -> String {
        let masker = self.masker;
        let declared = declared.filter(|declared| !masker.find(declared).is_empty());
        let known: Option<HashSet<&str>> = declared.as_ref().map(|declared| declared.split('\n').collect());
        let line = |line: &str| match &known {
            Some(known) if !known.contains(line) && !line.is_empty() => MASK.to_owned(),
            _ => masker.replace(line, |value| self.run(value)),
        };
        text.split('\n').map(line).collect::<Vec<_>>().join("\n")
    }

    /// A certificate has dozens of lines, so the runs stop growing at some point.
    fn run(&mut self, value: &str) -> String {
        const LENGTHS: usize = 8;
        let position = self.seen.iter().position(|earlier| earlier == value).unwrap_or_else(|| {
            self.seen.push(value.to_owned());
            self.seen.len() - 1
        });
        "+".repeat(MASK.len() + 4 * (1 + position % LENGTHS))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn config_map(data: Value) -> Value {
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "postgres"}, "data": data})
    }

    #[test]
    fn whatever_is_made_from_a_value_is_masked_and_what_only_looks_like_it_is_not() {
        let render = |user: &str, password: &str| {
            let login = STANDARD.encode(format!("{user}:{password}"));
            let file = format!("host = db\nloud = {}\nurl = db://{password}@db", password.to_uppercase());
            config_map(json!({"login": login, "file": file, "engine": "postgres"}))
        };
        let mut object = render("postgres", "hunter-two");
        let other = render(&decoy("postgres"), &decoy("hunter-two"));
        let traced = Decrypted::of(["postgres", "hunter-two"]).masker().trace(&object, Some(&other));
        traced.masker().objects(None, [&mut object]);
        let shown = object["data"].to_string().replace('+', "");
        assert_eq!(shown, r#"{"engine":"postgres","file":"host = db\n\nurl = db://@db","login":""}"#);
    }

    #[test]
    fn the_value_before_a_rotation_is_masked_without_being_known() {
        let declared = config_map(json!({"file": "host = db\npassword = new-hush", "pin": 918273}));
        let mut live = config_map(json!({"file": "host = db\npassword = old-hush", "pin": 111222}));
        live["metadata"]["annotations"] = json!({LAST_APPLIED: live.to_string()});
        let mut target = declared.clone();
        Decrypted::of(["new-hush", "918273"]).masker().objects(Some(&declared), [&mut target, &mut live]);
        let shown = json!([target, live]).to_string();
        assert!(!shown.contains("hush") && !shown.contains("918") && !shown.contains("111"), "{shown}");
        assert_eq!(live["data"]["file"], format!("host = db\n{MASK}"));
        assert_ne!(live["data"]["pin"], target["data"]["pin"]);
    }

    #[test]
    fn a_short_value_counts_only_as_a_word_and_overlapping_ones_leave_nothing() {
        let masker =
            Decrypted::of(["app", "x", "horse-battery-one", "battery-one-staple", "line one\nline two"]).masker();
        assert_eq!(masker.text("apps x app é"), format!("apps x {MASK} é"));
        assert_eq!(masker.text("xhorse-battery-one-staple."), format!("x{MASK}."));
        assert_eq!(masker.text("  line two"), format!("  {MASK}"));
    }
}
