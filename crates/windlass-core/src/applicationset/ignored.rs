//! `ignoreApplicationDifferences`: carries the live values of ignored fields over into what is to be written.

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

    /// Makes `desired` agree with `live` in these fields. Lists may be in another order on each side, so the nth
    /// field selected on one side goes with the nth on the other.
    pub fn carry(&self, live: &Value, desired: &mut Value) {
        let mut absent = Vec::new();
        for (rank, to) in self.desired.iter().enumerate() {
            let from = if self.live.len() == self.desired.len() {
                self.live.get(rank)
            } else {
                self.live.iter().find(|from| *from == to)
            };
            match from.and_then(|from| get(live, from)) {
                Some(value) => put(desired, to, value.clone(), false),
                None => absent.push(to),
            }
        }
        // Last first, so that no removal moves the next one's index.
        absent.into_iter().rev().for_each(|path| remove(desired, path));
        if self.live.len() != self.desired.len() {
            for from in self.live.iter().filter(|from| !self.desired.contains(from)) {
                // A field inside an item that the generated list lacks has no place to go.
                let in_item =
                    from.iter().rev().skip(1).any(Value::is_number) && !from.last().is_some_and(Value::is_number);
                if !in_item && let Some(value) = get(live, from) {
                    put(desired, from, value.clone(), true);
                }
            }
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
