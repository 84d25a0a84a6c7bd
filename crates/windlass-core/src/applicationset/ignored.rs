//! `ignoreApplicationDifferences`: carries the live values of ignored fields over into what is to be written.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

/// The way to a field, as jq gives it: a string for each object and a number for each list.
pub type Path = Vec<Value>;

/// What one JSON pointer or jq expression selects in the live Application and in the generated one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ignored {
    pub live: Vec<Path>,
    pub desired: Vec<Path>,
}

impl Ignored {
    /// A pointer can't tell a list's index from an object's key, so the two documents decide.
    pub fn pointer(pointer: &str, live: &Value, desired: &Value) -> Self {
        let mut path = Path::new();
        for token in pointer.split('/').skip(1) {
            let in_list = [live, desired].iter().any(|document| get(document, &path).is_some_and(Value::is_array));
            path.push(match token.parse::<usize>() {
                Ok(index) if in_list => index.into(),
                _ => token.replace("~1", "/").replace("~0", "~").into(),
            });
        }
        Self { live: vec![path.clone()], desired: vec![path] }
    }

    /// Makes `desired` agree with `live` in these fields.
    pub fn carry(&self, live: &Value, desired: &mut Value) {
        let mut alike = BTreeMap::<Vec<Option<&str>>, [Vec<&Path>; 2]>::new();
        for (side, paths) in [&self.live, &self.desired].into_iter().enumerate() {
            for path in paths.iter() {
                alike.entry(path.iter().map(Value::as_str).collect()).or_default()[side].push(path);
            }
        }
        // Fields before the items that hold them, since adding or removing an item moves the others.
        alike.values().rev().for_each(|[from, to]| carry_alike(live, from, desired, to));
    }
}

/// The paths differ only in their indexes. An item may have another index on each side, so where both sides select
/// equally many, the nth of one goes with the nth of the other.
fn carry_alike(live: &Value, from: &[&Path], desired: &mut Value, to: &[&Path]) {
    let is_paired = from.len() == to.len();
    // Last first, so that no removal moves the next one's index.
    for (rank, path) in to.iter().enumerate().rev() {
        let partner = if is_paired { from.get(rank) } else { from.iter().find(|other| *other == path) };
        match partner.and_then(|partner| get(live, partner)) {
            Some(value) => put(desired, path, value.clone(), false),
            None => remove(desired, path),
        }
    }
    for path in from.iter().filter(|path| !is_paired && !to.contains(path)) {
        // An index on the way is trusted only in a list that has kept its length.
        let length = |document: &Value, end: usize| get(document, &path[..end]).and_then(Value::as_array).map(Vec::len);
        let mut lists = (0..path.len().saturating_sub(1)).filter(|step| path[*step].is_number());
        if lists.all(|end| length(live, end) == length(desired, end))
            && let Some(value) = get(live, path)
        {
            put(desired, path, value.clone(), true);
        }
    }
}

fn index(step: &Value) -> Option<usize> {
    step.as_u64().and_then(|index| usize::try_from(index).ok())
}

fn get<'a>(document: &'a Value, path: &[Value]) -> Option<&'a Value> {
    path.iter().try_fold(document, |parent, step| match step {
        Value::String(name) => parent.get(name),
        _ => parent.get(index(step)?),
    })
}

fn get_mut<'a>(document: &'a mut Value, path: &[Value]) -> Option<&'a mut Value> {
    path.iter().try_fold(document, |parent, step| match step {
        Value::String(name) => parent.get_mut(name),
        _ => parent.get_mut(index(step)?),
    })
}

/// With `insert`, an item moves the later ones of its list along; without, it replaces the one in its place.
fn put(document: &mut Value, path: &[Value], value: Value, insert: bool) {
    let Some((last, parents)) = path.split_last() else { return };
    if get(document, parents).is_none() && parents.last().is_some_and(Value::is_string) {
        put(document, parents, if last.is_string() { Map::new().into() } else { Value::Array(Vec::new()) }, false);
    }
    match (get_mut(document, parents), last.as_str(), index(last)) {
        (Some(Value::Object(fields)), Some(name), _) => drop(fields.insert(name.to_owned(), value)),
        (Some(Value::Array(items)), _, Some(index)) => match items.get_mut(index) {
            Some(item) if !insert => *item = value,
            _ => items.insert(index.min(items.len()), value),
        },
        _ => {}
    }
}

fn remove(document: &mut Value, path: &[Value]) {
    let Some((last, parents)) = path.split_last() else { return };
    match (get_mut(document, parents), last.as_str(), index(last)) {
        (Some(Value::Object(fields)), Some(name), _) => drop(fields.remove(name)),
        (Some(Value::Array(items)), _, Some(index)) if index < items.len() => drop(items.remove(index)),
        _ => {}
    }
}
