//! Every field in which the two sides of a diff differ, with who last wrote it in the cluster.
//!
//! It needs no schema: `managedFields` itself says by which keys a list's items are known.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use serde_json::{Map, Value};

use crate::object::{items, text};

/// More than anyone reads. The diff itself still shows the rest.
const MAX_FIELDS: usize = 200;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct ChangedField {
    /// Such as `spec.containers[name=web].image`.
    pub path: String,
    /// A JSON pointer into the live side, to where the field is or would be.
    pub pointer: String,
    /// Kubernetes keeps no record of who removed a field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manager: Option<String>,
    /// Of that manager's last write to the object, which may have been to another field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<String>,
}

/// A place in the object, and each entry of `managedFields` that reaches it, with its field set from there on.
struct Place<'a> {
    path: String,
    pointer: String,
    owners: Vec<(&'a Value, &'a Value)>,
}

/// `live` is the whole object, which has the `managedFields`. An object with only one side has no changed fields.
pub fn changed_fields(live: &Value, before: &Value, after: &Value) -> Vec<ChangedField> {
    let owners = items(&live["metadata"]["managedFields"]).iter().map(|entry| (entry, &entry["fieldsV1"])).collect();
    let mut found = Vec::new();
    if before.is_object() && after.is_object() {
        Place { path: String::new(), pointer: String::new(), owners }.compare(before, after, &mut found);
    }
    found
}

impl<'a> Place<'a> {
    fn compare(&self, before: &Value, after: &Value, found: &mut Vec<ChangedField>) {
        if before == after || found.len() >= MAX_FIELDS {
            return;
        }
        match (before, after) {
            (Value::Object(old), Value::Object(new)) => {
                for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                    self.field(name).compare(&before[name], &after[name], found);
                }
            }
            (Value::Array(old), Value::Array(new)) if let Some((had, wanted)) = by_name(old).zip(by_name(new)) => {
                let count = found.len();
                for (index, item) in old.iter().enumerate() {
                    let other = wanted.get(text(&item["name"])).copied().unwrap_or(&Value::Null);
                    if item != other && found.len() < MAX_FIELDS {
                        self.item(index, item).compare(item, other, found);
                    }
                }
                let added = new.iter().filter(|item| !had.contains_key(text(&item["name"])));
                for (index, item) in (old.len()..).zip(added).take(MAX_FIELDS) {
                    self.item(index, item).compare(&Value::Null, item, found);
                }
                // Only their order differs.
                found.extend((found.len() == count).then(|| self.report(before)));
            }
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                let differing = old.iter().zip(new).enumerate().filter(|(_, (old, new))| old != new);
                for (index, (old, new)) in differing.take(MAX_FIELDS) {
                    self.item(index, old).compare(old, new, found);
                }
            }
            _ => found.push(self.report(before)),
        }
    }

    fn report(&self, before: &Value) -> ChangedField {
        let entries = self.owners.iter().map(|(entry, _)| *entry).filter(|_| !before.is_null());
        let last = entries.max_by_key(|entry| text(&entry["time"]));
        let part = |name: &str| Some(last?[name].as_str()?.to_owned());
        ChangedField {
            path: self.path.clone(),
            pointer: self.pointer.clone(),
            manager: part("manager"),
            time: part("time"),
        }
    }

    fn field(&self, name: &str) -> Self {
        let step = match name {
            _ if name.contains(['.', '[']) => format!("[{name:?}]"),
            _ if self.path.is_empty() => name.to_owned(),
            _ => format!(".{name}"),
        };
        let label = format!("f:{name}");
        self.descend(&step, &name.replace('~', "~0").replace('/', "~1"), |set| set.get(&label))
    }

    fn item(&self, index: usize, item: &Value) -> Self {
        let step = item["name"].as_str().map_or_else(|| format!("[{index}]"), |name| format!("[name={name}]"));
        let names_item = |label: &str| match label.split_once(':').map(|(mark, key)| (mark, key.parse::<Value>())) {
            Some(("k", Ok(Value::Object(key)))) => key.iter().all(|(name, value)| item[name] == *value),
            Some(("v", Ok(value))) => value == *item,
            _ => false,
        };
        self.descend(&step, &index.to_string(), |set| {
            set.iter().find(|(label, _)| names_item(label)).map(|(_, set)| set)
        })
    }

    /// An empty set owns the whole value, such as an atomic list.
    fn descend(&self, step: &str, token: &str, child: impl Fn(&'a Map<String, Value>) -> Option<&'a Value>) -> Self {
        let inner = |&(entry, set): &(&'a Value, &'a Value)| {
            let fields = set.as_object()?;
            Some((entry, if fields.is_empty() { set } else { child(fields)? }))
        };
        Self {
            path: format!("{}{step}", self.path),
            pointer: format!("{}/{token}", self.pointer),
            owners: self.owners.iter().filter_map(inner).collect(),
        }
    }
}

/// The items, if each has a name of its own.
fn by_name(list: &[Value]) -> Option<HashMap<&str, &Value>> {
    let named: Option<HashMap<_, _>> = list.iter().map(|item| Some((item["name"].as_str()?, item))).collect();
    named.filter(|named| named.len() == list.len())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_field_has_its_place_and_its_last_writer() {
        let entry = |manager, time, fields| json!({"manager": manager, "time": time, "fieldsV1": fields});
        let web = |fields| json!({"f:containers": {r#"k:{"name":"web"}"#: fields}});
        let live = json!({"metadata": {"managedFields": [
            entry("edit", "2", web(json!({"f:image": {}, "f:args": {}}))),
            entry("sync", "1", web(json!({"f:image": {}, "f:tty": {}}))),
            entry("label", "3", json!({"f:labels": {"f:a.b/c": {}}})),
        ]}});
        let before = json!({"labels": {"a.b/c": "1"}, "containers": [
            {"name": "same"}, {"name": "web", "image": "1", "args": ["a", "b"]},
        ]});
        let after = json!({"labels": {}, "containers": [
            {"name": "new"}, {"name": "web", "image": "2", "args": ["a", "c"], "tty": true}, {"name": "same"},
        ]});
        let line =
            |field: ChangedField| format!("{} {} {}", field.path, field.pointer, field.manager.unwrap_or("-".into()));
        assert_eq!(
            changed_fields(&live, &before, &after).into_iter().map(line).collect::<Vec<_>>(),
            [
                "containers[name=web].args[1] /containers/1/args/1 edit",
                "containers[name=web].image /containers/1/image edit",
                "containers[name=web].tty /containers/1/tty -",
                "containers[name=new] /containers/2 -",
                r#"labels["a.b/c"] /labels/a.b~1c label"#,
            ]
        );
        assert_eq!(changed_fields(&live, &Value::Null, &after), []);
    }
}
