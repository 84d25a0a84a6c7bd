//! Searches, filters, sorts, pages and cuts any list. It works on the reply, so it sees only what the caller may.

use std::cmp::Ordering;

use serde::Deserialize;
use serde_json::Value;

use super::fields::Fields;
use crate::Error;

const MAX_FILTERS: usize = 50;

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Listing {
    search: String,
    /// Each is `PATH=VALUE`. Of those with the same path, one must match.
    filter: Vec<String>,
    sort: String,
    offset: usize,
    limit: usize,
    fields: String,
}

/// The items of one page, and, for those who page, how many follow it.
pub fn page<T>(items: Vec<T>, offset: usize, limit: usize) -> (Vec<T>, Option<usize>) {
    let remaining = (limit > 0).then(|| items.len().saturating_sub(offset).saturating_sub(limit));
    (items.into_iter().skip(offset).take(if limit == 0 { usize::MAX } else { limit }).collect(), remaining)
}

impl Listing {
    /// `names` are the paths that `search` looks at. They also break ties, so that pages do not overlap.
    pub fn apply(&self, reply: String, names: &[&str]) -> Result<String, Error> {
        if *self == Self::default() {
            return Ok(reply);
        }
        let filters: Option<Vec<_>> = self.filter.iter().map(|filter| filter.split_once('=')).collect();
        let filters = filters.filter(|filters| filters.len() <= MAX_FILTERS);
        let filters = filters
            .ok_or_else(|| Error::invalid(format!("give up to {MAX_FILTERS} filters, each of the form PATH=VALUE")))?;
        let (fields, search) = (Fields::parse(&self.fields, "items")?, self.search.trim().to_lowercase());
        let mut reply: Value = serde_json::from_str(&reply)?;
        let mut items = if let Value::Array(items) = reply["items"].take() { items } else { Vec::new() };

        items.retain(|item| {
            let has = |path: &str| filters.iter().any(|(other, wanted)| *other == path && is(at(item, path), wanted));
            let is_found =
                |path: &&str| at(item, path).as_str().is_some_and(|name| name.to_lowercase().contains(&search));
            filters.iter().all(|(path, _)| has(path)) && (search.is_empty() || names.iter().any(is_found))
        });
        let key = self.sort.trim_start_matches('-');
        items.sort_by(|a, b| {
            let by = |path: &&str| order(at(a, path), at(b, path));
            let chosen = if self.sort.starts_with('-') { by(&key).reverse() } else { by(&key) };
            names.iter().map(by).fold(chosen, Ordering::then)
        });
        let (mut items, remaining) = page(items, self.offset, self.limit);
        items.iter_mut().for_each(|item| fields.cut(item));
        if let Some(remaining) = remaining {
            reply["metadata"]["remainingItemCount"] = remaining.into();
        }
        reply["items"] = Some(items).filter(|items| !items.is_empty()).into();
        Ok(reply.to_string())
    }
}

/// The rest of the path may be one key, since those of labels have dots in them.
fn at<'a>(mut value: &'a Value, mut path: &str) -> &'a Value {
    while let (None, Some((name, rest)), true) = (value.get(path), path.split_once('.'), value.is_object()) {
        (value, path) = (&value[name], rest);
    }
    &value[path]
}

/// What is absent is the empty text, and a list is each of its items.
fn is(value: &Value, wanted: &str) -> bool {
    match value {
        Value::Null => wanted.is_empty(),
        Value::String(text) => text == wanted,
        Value::Array(items) => items.iter().any(|item| is(item, wanted)),
        other => wanted.parse::<Value>().is_ok_and(|wanted| wanted == *other),
    }
}

fn order(a: &Value, b: &Value) -> Ordering {
    (a.as_str(), a.as_i64(), a.as_bool()).cmp(&(b.as_str(), b.as_i64(), b.as_bool()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn listed(query: Value) -> Result<Value, Error> {
        let items = json!([
            {"name": "west", "size": 10, "labels": {"a.b/tier": "prod"}, "zones": ["x", "y"]},
            {"name": "East", "size": 9, "labels": {"a.b/tier": "test"}},
            {"name": "north", "size": 10, "on": true},
        ]);
        let reply = Listing::deserialize(query).unwrap().apply(json!({"items": items}).to_string(), &["name"])?;
        Ok(reply.parse().unwrap())
    }

    #[test]
    fn options_add_up() {
        for (query, wanted) in [
            (json!({}), "west East north"),
            (json!({"sort": "-size"}), "north west East"),
            (json!({"search": " eA"}), "East"),
            (json!({"filter": ["labels.a.b/tier=prod", "labels.a.b/tier="]}), "north west"),
            (json!({"filter": ["size=10", "on=true"]}), "north"),
            (json!({"filter": ["zones=y"]}), "west"),
            (json!({"offset": 5}), ""),
        ] {
            let reply = listed(query.clone()).unwrap();
            let names: Vec<_> =
                reply["items"].as_array().into_iter().flatten().flat_map(|item| item["name"].as_str()).collect();
            assert_eq!(names.join(" "), wanted, "{query}");
        }
        assert_eq!(
            listed(json!({"offset": 1, "limit": 1, "fields": "items.name"})).unwrap(),
            json!({"metadata": {"remainingItemCount": 1}, "items": [{"name": "north"}]})
        );
        assert!(listed(json!({"filter": ["name"]})).is_err());
    }
}
