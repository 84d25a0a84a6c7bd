//! Puts the live generated values in place of the rendered ones.

use std::collections::HashMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::certificates::{Candidate, Renewal};
use super::{Field, Kind, decoded, is_hash_of, name_of, replaced, split_hash};
use crate::approval::ApprovalKey;
use crate::desired::{Declared, Desired};
use crate::object::{ObjectKey, items, remove_field, set_field};

/// A SHA-256 in hex.
const CHECKSUM_CHARS: usize = 64;
const MARK_BYTES: usize = 4;
const TAG_BYTES: usize = 12;

/// An object with generated fields.
struct Side<'a> {
    declared: &'a Declared,
    object: Value,
    live: Option<&'a Value>,
}

/// What the Secrets say of the fields elsewhere.
struct Secrets {
    /// Each rendered value that is not the live one, with that.
    kept: Vec<(String, String)>,
    renewal: Renewal,
    exist: bool,
    /// Whether a sync would change none of their keys.
    are_as_live: bool,
    /// A checksum that Windlass wrote begins with `mark`, and goes on with the `tag` of the Secrets' stable keys. So it
    /// tells by itself whether it is out of date, also after the Secrets have been written.
    mark: String,
    tag: String,
}

/// The declarations as they are compared and written. `live` has those of the objects with generated fields that exist.
pub fn keep(desired: &Desired, live: &HashMap<ObjectKey, Value>, key: &ApprovalKey) -> Desired {
    let generating = desired.objects.iter().filter(|declared| !declared.manifest.generated.is_empty());
    let mut sides: Vec<Side<'_>> = generating
        .map(|declared| Side { declared, object: declared.manifest.object(), live: live.get(&declared.key) })
        .collect();
    let renewal = Renewal::of(&Vec::from_iter(sides.iter().flat_map(Side::candidates)));
    let kept: Vec<_> = sides
        .iter()
        .flat_map(|side| side.kept_values(&renewal).into_iter().map(|pair| (&*side.declared.key.namespace, pair)))
        .collect();
    sides.iter_mut().for_each(|side| side.keep_secret(&kept, &renewal));

    let secrets = || sides.iter().filter(|side| side.declared.key.is_secret());
    let stable = secrets().map(|side| {
        let stable: Value = serde_json::from_str(&side.declared.manifest.stable_json()).unwrap_or_default();
        json!([stable["data"], stable["stringData"]])
    });
    let secrets = Secrets {
        exist: secrets().all(|side| side.live.is_some()),
        are_as_live: secrets().all(Side::is_as_live),
        mark: key.hash("checksum", MARK_BYTES),
        tag: key.hash(&Value::from_iter(stable).to_string(), TAG_BYTES),
        kept: kept.into_iter().map(|(_, pair)| pair).collect(),
        renewal,
    };
    let mut changed = sides.iter_mut().map(|side| Arc::new(side.declared.with_object(side.follow(&secrets))));
    let objects = desired
        .objects
        .iter()
        .filter_map(|one| if one.manifest.generated.is_empty() { Some(one.clone()) } else { changed.next() });
    Desired::of_objects(objects.collect())
}

impl<'a> Side<'a> {
    /// Each generated key of a Secret, with its live value in base64.
    fn secret_fields(&self) -> Vec<(&'a Field, &'a str, Option<&'a str>)> {
        let keys =
            self.declared.manifest.generated.iter().filter_map(|field| Some((field, field.secret_key(&self.object)?)));
        let live = |key: &str| self.live?["data"][key].as_str().filter(|value| !value.is_empty());
        keys.map(|(field, key)| (field, key, live(key))).collect()
    }

    fn candidates(&self) -> Vec<Candidate<'a>> {
        let values = self.secret_fields().into_iter().filter(|(field, ..)| field.kind == Kind::Value);
        let candidate = |(field, _, live): (&'a Field, _, Option<&str>)| {
            Some(Candidate { rendered: field.text(&self.object)?, names: &field.stable, live: live.and_then(decoded) })
        };
        values.filter_map(candidate).collect()
    }

    fn kept_values(&self, renewal: &Renewal) -> Vec<(String, String)> {
        let pairs = self.candidates().into_iter().filter_map(|value| Some((value.rendered, value.live?)));
        pairs.filter(|(rendered, live)| rendered != live && !renewal.covers(rendered)).collect()
    }

    /// `kept` has the namespace of each value, which no commit may bring to another where it was not before.
    fn keep_secret(&mut self, kept: &[(&str, (String, String))], renewal: &Renewal) {
        for (field, key, live) in self.secret_fields() {
            let value = match (&field.kind, live, field.text(&self.object)) {
                (Kind::Value, _, Some(text)) if renewal.covers(&text) => BASE64_STANDARD.encode(text),
                (Kind::Value, Some(live), _) => live.to_owned(),
                (_, _, None) => continue,
                (Kind::Hash, Some(live), Some(text))
                    if is_same_login(&text, &decoded(live).unwrap_or_default(), &field.stable) =>
                {
                    live.to_owned()
                }
                (Kind::Lines(numbers), Some(live), Some(text)) => {
                    BASE64_STANDARD.encode(with_live_lines(&text, numbers, &decoded(live).unwrap_or_default()))
                }
                (_, _, Some(text)) => {
                    let (own, live) = (&self.declared.key.namespace, live.and_then(decoded).unwrap_or_default());
                    let at_hand =
                        kept.iter().filter(|(namespace, (_, value))| namespace == own || has_value(&live, value));
                    BASE64_STANDARD.encode(replaced(&text, at_hand.map(|(_, pair)| pair)))
                }
            };
            remove_field(&mut self.object, &["stringData", key]);
            set_field(&mut self.object, &["data", key], value.into());
        }
    }

    fn is_as_live(&self) -> bool {
        let (Some(live), mut object) = (self.live, self.object.clone()) else { return false };
        crate::diff::fold_string_data(&mut object);
        object["data"].as_object().into_iter().flatten().all(|(key, value)| live["data"][key] == *value)
    }

    /// Makes the fields outside a Secret's data agree with the Secrets.
    fn follow(&mut self, secrets: &Secrets) -> &Value {
        for field in &self.declared.manifest.generated {
            let Some(rendered) = field.text(&self.object).filter(|_| field.secret_key(&self.object).is_none()) else {
                continue;
            };
            let live = self.live.and_then(|live| counterpart(&self.object, live, &field.pointer)?.as_str());
            let value = secrets.agreeing(&field.kind, rendered, live.filter(|live| !live.is_empty()));
            self.object.pointer_mut(&field.pointer).into_iter().for_each(|place| *place = value.as_str().into());
        }
        &self.object
    }
}

impl Secrets {
    fn agreeing(&self, kind: &Kind, rendered: String, live: Option<&str>) -> String {
        match (kind, live) {
            // No commit may bring a Secret's value to a place where it is not masked, and was not before.
            (Kind::Derived, Some(live)) => {
                replaced(&rendered, self.kept.iter().filter(|(_, value)| has_value(live, value)))
            }
            (Kind::Certificate, _) => {
                let pem = decoded(&rendered).unwrap_or_else(|| rendered.clone());
                let is_same = |(value, live): &&(String, String)| *value == pem && super::find::is_certificate(live);
                match (self.kept.iter().find(is_same), live) {
                    (Some(pair), _) => replaced(&rendered, [pair].into_iter()),
                    (None, Some(live)) if !self.kept.is_empty() && !self.renewal.covers(&pem) => live.to_owned(),
                    (None, _) => rendered,
                }
            }
            (Kind::Checksum, _) => {
                let own = format!("{}{}", self.mark, self.tag);
                let is_current = |live: &&str| {
                    if live.starts_with(&self.mark) { self.exist && live.starts_with(&own) } else { self.are_as_live }
                };
                let marked = rendered
                    .get(own.len()..)
                    .filter(|_| rendered.len() == CHECKSUM_CHARS)
                    .map(|rest| format!("{own}{rest}"));
                live.filter(is_current).map(str::to_owned).or(marked).unwrap_or(rendered)
            }
            _ => rendered,
        }
    }
}

fn has_value(text: &str, value: &str) -> bool {
    text.contains(value) || text.contains(&BASE64_STANDARD.encode(value))
}

fn is_same_login(rendered: &str, live: &str, password: &str) -> bool {
    split_hash(rendered)
        .zip(split_hash(live))
        .is_some_and(|((user, _), (live_user, hash))| user == live_user && is_hash_of(password, hash))
}

/// Each of the numbered lines is taken from the live text, where it is the same one in order of those with its name.
fn with_live_lines(text: &str, numbers: &[usize], live: &str) -> String {
    let mut live_lines: HashMap<_, Vec<&str>> = HashMap::new();
    live.lines().rev().for_each(|line| live_lines.entry(name_of(line)).or_default().push(line));
    let lines = text.split_inclusive('\n').enumerate().flat_map(|(at, whole)| {
        let (line, end) = whole.split_at(whole.trim_end_matches(['\r', '\n']).len());
        let live = live_lines.get_mut(&name_of(line)).and_then(Vec::pop);
        [live.filter(|_| numbers.binary_search(&at).is_ok()).unwrap_or(line), end]
    });
    lines.collect()
}

/// The live value at a place in the rendered object. An item of a list is found by its name, since a commit may move it.
fn counterpart<'a>(mut rendered: &Value, mut live: &'a Value, pointer: &str) -> Option<&'a Value> {
    for segment in pointer.split('/').skip(1) {
        let (step, is_list) = (format!("/{segment}"), rendered.is_array());
        rendered = rendered.pointer(&step)?;
        live = match rendered.get("name").filter(|_| is_list) {
            Some(name) => items(live).iter().find(|item| item["name"] == *name)?,
            None => live.pointer(&step)?,
        };
    }
    Some(live)
}
