//! Replaces the values of a Secret with runs of `+`, so that a diff shows which keys changed and nothing more.

use std::collections::{BTreeSet, HashMap};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use windlass_api::StringMap;
use windlass_api::names::annotation::LAST_APPLIED;

use crate::directives::split_list;
use crate::object::{ObjectKey, annotation, remove_field, set_field};

/// The key in `argocd-cm` that lists the annotations of Secrets that are masked too.
pub const ANNOTATIONS_SETTING: &str = "resource.sensitive.mask.annotations";

/// The shortest run. Each is a multiple of four long, and so is valid base64, which clients parse it as.
pub const MASK: &str = "++++++++";

/// Masks several versions of one object together, their last-applied copies included. Under one key, equal values
/// get equal runs and different values different ones. Anything but a Secret stays as it is.
pub fn secrets<'a>(versions: impl IntoIterator<Item = &'a mut Value>, argocd_cm: &StringMap) {
    let listed = argocd_cm.get(ANNOTATIONS_SETTING).map_or("", String::as_str);
    let mut masker = Masker { annotations: split_list(listed).collect(), seen: HashMap::new() };
    for secret in versions.into_iter().filter(|object| ObjectKey::of(object).is_secret()) {
        let record = annotation(secret, LAST_APPLIED).map(serde_json::from_str::<Value>);
        masker.mask(secret);
        let path = ["metadata", "annotations", LAST_APPLIED];
        match record {
            Some(Ok(mut record)) if record.is_object() => {
                remove_field(&mut record, &path);
                masker.mask(&mut record);
                set_field(secret, &path, record.to_string().into());
            }
            Some(_) => set_field(secret, &path, MASK.into()),
            None => {}
        }
    }
}

/// The keys and list positions that lead to the first text with a mask in it. What was read masked must not be written.
pub fn find(value: &Value) -> Option<Vec<String>> {
    let under = |step: &dyn ToString, inner| find(inner).map(|rest| [vec![step.to_string()], rest].concat());
    match value {
        Value::String(text) => text.contains(MASK).then(Vec::new),
        Value::Array(items) => items.iter().enumerate().find_map(|(position, item)| under(&position, item)),
        Value::Object(fields) => fields.iter().find_map(|(key, field)| under(key, field)),
        _ => None,
    }
}

struct Masker<'a> {
    annotations: BTreeSet<&'a str>,
    /// The distinct values of each key, in the order in which they were met.
    seen: HashMap<(&'static str, String), Vec<Value>>,
}

impl Masker<'_> {
    fn mask(&mut self, secret: &mut Value) {
        // What is no map is invalid, but may still be someone's password.
        if secret.get("data").is_some_and(|data| !data.is_object() && !data.is_null()) {
            set_field(secret, &["data"], MASK.into());
        }
        if let Some(Value::Object(entries)) = remove_field(secret, &["stringData"]) {
            for (key, value) in entries {
                let encoded = value.as_str().map(|text| STANDARD.encode(text).into());
                set_field(secret, &["data", &key], encoded.unwrap_or(value));
            }
        }
        for (key, value) in secret.get_mut("data").and_then(Value::as_object_mut).into_iter().flatten() {
            self.replace("data", key, value);
        }
        let annotations = secret.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
        for (key, value) in annotations.into_iter().flatten() {
            if self.annotations.contains(key.as_str()) {
                self.replace("annotations", key, value);
            }
        }
    }

    fn replace(&mut self, field: &'static str, key: &str, value: &mut Value) {
        let seen = self.seen.entry((field, key.to_owned())).or_default();
        let position = seen.iter().position(|earlier| earlier == value).unwrap_or_else(|| {
            seen.push(value.take());
            seen.len() - 1
        });
        *value = "+".repeat(MASK.len() + 4 * position).into();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn equal_values_get_equal_runs_and_no_copy_is_left() {
        let record = json!({"kind": "Secret", "stringData": {"host": "db", "password": "hunter-zero"}}).to_string();
        let metadata = json!({"annotations": {LAST_APPLIED: record, "token": "hunter-token", "team": "blue"}});
        let data = json!({"host": "ZGI=", "password": "aHVudGVyLW9uZQ=="});
        let mut live = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data});
        let mut target =
            json!({"apiVersion": "v1", "kind": "Secret", "stringData": {"host": "db", "password": "hunter-two"}});
        secrets([&mut target, &mut live], &StringMap::from([(ANNOTATIONS_SETTING.into(), "token".into())]));
        assert_eq!(target["data"]["host"], live["data"]["host"]);
        assert_ne!(target["data"]["password"], live["data"]["password"]);
        assert_eq!(annotation(&live, "team"), Some("blue"));
        let shown = json!([target, live]).to_string();
        assert!(!shown.contains("hunter") && !shown.contains("aHVudGVy") && !shown.contains("ZGI"), "{shown}");
    }

    #[test]
    fn malformed_secrets_are_masked_and_other_kinds_are_not() {
        let metadata = json!({"annotations": {LAST_APPLIED: "{hunter"}});
        let mut broken = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": "hunter", "stringData": ["hunter"]});
        let mut other = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": "plain"}});
        secrets([&mut broken, &mut other, &mut Value::Null], &StringMap::new());
        assert!(!broken.to_string().contains("hunter"), "{broken}");
        assert_eq!(other["data"]["a"], "plain");
    }
}
