//! Writes to an object that others keep changing.
//!
//! A write names the resource version that it was worked out from. Over a slow link, a controller that touches the
//! object often would refuse every one. So after a conflict it names only what it depends on, in `test` steps.

use serde_json::{Value, json};
use windlass_api::names::annotation::LAST_APPLIED;

use super::write::Write;

/// The API server's limit: <https://github.com/kubernetes/apiserver/blob/v0.34.0/pkg/endpoints/handlers/patch.go>
const MAX_STEPS: usize = 10_000;
const REPLACED_METADATA: [&str; 4] = ["labels", "annotations", "finalizers", "ownerReferences"];

impl Write {
    /// The same change, refused only if the object was recreated, was synced by another controller meanwhile, or has
    /// changed in a field that this write changes. A server-side apply can name nothing but the UID.
    pub fn despite_unrelated_changes(mut self, live: &Value) -> Self {
        let metadata = &live["metadata"];
        let mut steps = vec![test("/metadata/uid", &metadata["uid"])];
        if metadata["annotations"].is_object() {
            steps.push(test(&below("/metadata/annotations", LAST_APPLIED), &metadata["annotations"][LAST_APPLIED]));
        }
        let mut wanted = live.clone();
        match &self {
            Self::Create(_) => return self,
            Self::Apply(_) => {
                self.drop_resource_version();
                return self;
            }
            Self::MergePatch(patch) | Self::Prepare(patch) => json_patch::merge(&mut wanted, patch),
            Self::JsonPatch(patch) => {
                let patch = serde_json::from_value::<json_patch::Patch>(patch.clone()).ok();
                if patch.and_then(|patch| json_patch::patch(&mut wanted, &patch).ok()).is_none() {
                    return self;
                }
            }
            Self::Replace(object) => replace(live, object, &mut steps),
        }
        change("", Some(live), Some(&wanted), &mut steps);
        if steps.len() > MAX_STEPS { self } else { Self::JsonPatch(steps.into()) }
    }
}

/// A test for `null` also passes where the key is absent.
fn test(pointer: &str, value: &Value) -> Value {
    json!({"op": "test", "path": pointer, "value": value})
}

fn below(pointer: &str, name: &str) -> String {
    format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"))
}

fn set(pointer: &str, from: Option<&Value>, to: Option<&Value>) -> Value {
    match to {
        // In a list, `add` would insert.
        Some(value) => json!({"op": if from.is_some() { "replace" } else { "add" }, "path": pointer, "value": value}),
        None => json!({"op": "remove", "path": pointer}),
    }
}

fn change(pointer: &str, from: Option<&Value>, to: Option<&Value>, steps: &mut Vec<Value>) {
    let is_same_item =
        |(from, to): (&Value, &Value)| from == to || (from["name"].is_string() && from["name"] == to["name"]);
    match (from, to) {
        _ if from == to => {}
        (Some(Value::Object(from)), Some(Value::Object(to))) => {
            for name in from.keys().chain(to.keys().filter(|name| !from.contains_key(*name))) {
                change(&below(pointer, name), from.get(name), to.get(name), steps);
            }
        }
        (Some(Value::Array(from)), Some(Value::Array(to)))
            if from.len() == to.len() && from.iter().zip(to).all(is_same_item) =>
        {
            for (index, (from, to)) in from.iter().zip(to).enumerate().filter(|(_, (from, to))| from != to) {
                steps.push(test(&format!("{pointer}/{index}/name"), &from["name"]));
                change(&format!("{pointer}/{index}"), Some(from), Some(to), steps);
            }
        }
        _ => steps.extend([test(pointer, from.unwrap_or(&Value::Null)), set(pointer, from, to)]),
    }
}

/// A replacement drops whatever others have written, so it depends on none of that.
fn replace(live: &Value, object: &Value, steps: &mut Vec<Value>) {
    let keys = [live, object].into_iter().filter_map(Value::as_object).flat_map(|fields| fields.keys());
    let keys: std::collections::BTreeSet<&str> = keys.map(String::as_str).collect();
    let own = keys.into_iter().filter(|key| !["apiVersion", "kind", "metadata", "status"].contains(key));
    for pointer in own.map(|key| below("", key)).chain(REPLACED_METADATA.map(|key| below("/metadata", key))) {
        let (from, to) = (live.pointer(&pointer), object.pointer(&pointer));
        steps.extend((from != to).then(|| set(&pointer, from, to)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diff::merge_patch;

    fn live() -> Value {
        json!({
            "metadata": {"uid": "1", "resourceVersion": "5", "annotations": {LAST_APPLIED: "old", "beat": "1"}},
            "spec": {"replicas": 1, "old": true, "containers": [{"name": "web", "image": "v1", "beat": 1}], "args": ["a"]},
        })
    }

    fn with(patch: Value) -> Value {
        let mut object = live();
        json_patch::merge(&mut object, &patch);
        object
    }

    /// What the server makes of the write, where it holds `stored` by then.
    fn outcome(write: &Write, mut stored: Value) -> Option<Value> {
        let Write::JsonPatch(Value::Array(steps)) = write.clone().despite_unrelated_changes(&live()) else { panic!() };
        for step in steps {
            if step["op"] != "test" {
                json_patch::patch(&mut stored, &[serde_json::from_value(step).unwrap()]).ok()?;
            } else if *stored.pointer(step["path"].as_str().unwrap()).unwrap_or(&Value::Null) != step["value"] {
                return None;
            }
        }
        Some(stored)
    }

    #[test]
    fn an_unrelated_change_is_kept_and_a_related_one_refuses_the_write() {
        let containers = json!([{"name": "web", "image": "v2", "beat": 1}]);
        let wanted = with(json!({"spec": {"old": null, "new": 1, "containers": containers, "args": ["b"]}}));
        let write = Write::MergePatch(merge_patch(&live(), &wanted));
        assert_eq!(outcome(&write, live()), Some(wanted));
        let beaten = json!([{"name": "web", "image": "v1", "beat": 2}]);
        let touched =
            with(json!({"metadata": {"resourceVersion": "6"}, "spec": {"replicas": 3, "containers": beaten}}));
        assert_eq!(
            outcome(&write, touched).unwrap()["spec"],
            json!({"replicas": 3, "new": 1, "containers": [{"name": "web", "image": "v2", "beat": 2}], "args": ["b"]})
        );
        for related in [
            json!({"metadata": {"uid": "2"}}),
            json!({"metadata": {"annotations": {LAST_APPLIED: "of a later commit"}}}),
            json!({"spec": {"new": 2}}),
            json!({"spec": {"args": ["a", "added"]}}),
            json!({"spec": {"containers": [{"name": "injected", "image": "v1"}, {"name": "web", "image": "v1"}]}}),
        ] {
            assert_eq!(outcome(&write, with(related.clone())), None, "{related}");
        }
    }

    #[test]
    fn a_replacement_passes_whatever_others_have_written_to_the_same_object() {
        let write = Write::Replace(json!({"metadata": {"uid": "1", "resourceVersion": "5"}, "spec": {"replicas": 2}}));
        let touched = with(json!({"metadata": {"annotations": {"beat": "2"}}, "spec": {"replicas": 3}, "status": {}}));
        let replaced = json!({"metadata": {"uid": "1", "resourceVersion": "5"}, "spec": {"replicas": 2}, "status": {}});
        assert_eq!(outcome(&write, touched), Some(replaced));
        assert_eq!(outcome(&write, with(json!({"metadata": {"uid": "2"}}))), None);
    }
}
