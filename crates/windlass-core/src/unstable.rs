//! Renders that differ from run to run in more than their [generated values](crate::generated).

use std::collections::BTreeSet;

use serde_json::Value;

use crate::manifest::Manifest;
use crate::object::ObjectKey;

const MAX_FIELDS: usize = 5;

/// Compares two renders of the same inputs. Each message names an object and its fields, never a value.
pub fn differences(first: &[Manifest], second: &[Manifest]) -> Vec<String> {
    if first.len() != second.len() {
        return vec![format!("the same inputs rendered {} objects, and then {}", first.len(), second.len())];
    }
    let describe = |(first, second): (&Manifest, &Manifest)| {
        let (before, after) = (first.object(), second.object());
        // Each render may have fields that the other lacks.
        let paths = [differing_fields(&before, &after), differing_fields(&after, &before)].concat();
        let fields: BTreeSet<String> = paths.iter().map(|path| dotted(path)).collect();
        let (key, origin) = (ObjectKey::of(&after), &second.origin);
        format!(
            "{key} ({origin}) renders differently each time, in {}; give it a fixed value, or list it in ignoreDifferences",
            Vec::from_iter(fields.into_iter().take(MAX_FIELDS)).join(", ")
        )
    };
    first
        .iter()
        .zip(second)
        .filter(|(first, second)| first.stable_json() != second.stable_json())
        .map(describe)
        .collect()
}

/// One step from an object to a field of it.
#[derive(Clone, Copy)]
pub(crate) enum Segment<'a> {
    Name(&'a str),
    Index(usize),
}

/// The paths to the fields of `ours` that have another value in `theirs`. Lists of two lengths differ as a whole.
pub(crate) fn differing_fields<'a>(ours: &'a Value, theirs: &Value) -> Vec<Vec<Segment<'a>>> {
    let below = |segment, ours, theirs| {
        differing_fields(ours, theirs).into_iter().map(move |path| [vec![segment], path].concat())
    };
    match (ours, theirs) {
        _ if ours == theirs => Vec::new(),
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().flat_map(|(name, value)| below(Segment::Name(name), value, &theirs[name])).collect()
        }
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            items.iter().enumerate().flat_map(|(at, item)| below(Segment::Index(at), item, &theirs[at])).collect()
        }
        _ => vec![Vec::new()],
    }
}

fn dotted(path: &[Segment<'_>]) -> String {
    let spelt = path.iter().map(|segment| match segment {
        Segment::Name(name) => format!(".{name}"),
        Segment::Index(at) => format!("[{at}]"),
    });
    spelt.collect::<String>().trim_start_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_field_is_named_and_its_value_is_not() {
        let render = |password| {
            let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"password": password, "user": "app"}});
            [Manifest::new(&secret, Default::default())]
        };
        assert!(differences(&render("hush-1"), &render("hush-1")).is_empty());
        let message = differences(&render("hush-1"), &render("hush-2")).concat();
        assert!(
            message.contains("Secret login")
                && message.contains("in stringData.password;")
                && !message.contains("hush")
        );
    }
}
