//! Whether a live object holds what was declared, decided without any of Windlass's code.

use crate::harness::{Value, items, json};

/// Maps to which the API server adds no key by itself.
const USERS_MAPS: [&str; 6] = ["data", "labels", "hard", "limits", "nodeSelector", "notes"];

/// The first declared value that `live` lacks. With `exactly`, a surplus list item or map key counts too.
pub fn shortfall(declared: &Value, live: &Value, exactly: bool) -> Option<String> {
    check("", declared, live, exactly)
}

fn check(path: &str, declared: &Value, live: &Value, exactly: bool) -> Option<String> {
    let differs = || format!("has {live} at {path}, and not {declared}");
    let field = path.rsplit('.').next().unwrap_or_default();
    match declared {
        Value::Object(fields) => {
            let surplus = live.as_object().is_some_and(|live| live.len() > fields.len());
            let inner = || {
                fields.iter().find_map(|(name, value)| check(&format!("{path}.{name}"), value, &live[name], exactly))
            };
            (exactly && surplus && USERS_MAPS.contains(&field)).then(differs).or_else(inner)
        }
        Value::Array(wanted) => {
            let present = if field == "env" { in_effect(items(live)) } else { items(live).iter().collect() };
            let is_present = |item: &Value| present.iter().any(|other| check(path, item, other, exactly).is_none());
            // The order of arguments is their meaning.
            let is_misordered = field == "args" && !wanted.is_empty() && declared != live;
            let surplus = exactly && present.len() > wanted.len();
            (is_misordered || surplus || !wanted.iter().all(is_present)).then(differs)
        }
        _ => (declared != live).then(differs),
    }
}

/// Of variables with one name, a container sees the last.
fn in_effect(variables: &[Value]) -> Vec<&Value> {
    let is_last = |index: usize| variables[index + 1..].iter().all(|later| later["name"] != variables[index]["name"]);
    (0..variables.len()).filter(|&index| is_last(index)).map(|index| &variables[index]).collect()
}

/// The JSON merge patch from one value to another, if they differ.
pub fn merge_patch(from: &Value, to: &Value) -> Option<Value> {
    let (Value::Object(old), Value::Object(new)) = (from, to) else { return (from != to).then(|| to.clone()) };
    let changes =
        old.keys().chain(new.keys()).filter_map(|name| Some((name.clone(), merge_patch(&from[name], &to[name])?)));
    Some(Value::Object(changes.collect())).filter(|patch| *patch != json!({}))
}
