//! Renders that differ from run to run in more than their [generated values](crate::generated).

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
        let (before, after, mut fields) = (first.object(), second.object(), Vec::new());
        collect(&before, &after, "", &mut fields);
        let (key, origin) = (ObjectKey::of(&after), &second.origin);
        format!(
            "{key} ({origin}) renders differently each time, in {}; give it a fixed value, or list it in ignoreDifferences",
            fields.join(", ")
        )
    };
    first
        .iter()
        .zip(second)
        .filter(|(first, second)| first.stable_json() != second.stable_json())
        .map(describe)
        .collect()
}

fn collect(before: &Value, after: &Value, path: &str, fields: &mut Vec<String>) {
    match (before, after) {
        _ if before == after || fields.len() == MAX_FIELDS => {}
        (Value::Object(old), Value::Object(new)) if old.keys().eq(new.keys()) => {
            old.iter().for_each(|(name, old)| collect(old, &after[name], &format!("{path}.{name}"), fields));
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter()
                .zip(new)
                .enumerate()
                .for_each(|(at, (old, new))| collect(old, new, &format!("{path}[{at}]"), fields));
        }
        _ => fields.push(path.trim_start_matches('.').to_owned()),
    }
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
