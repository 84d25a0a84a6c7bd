//! The two texts of a diff that people read.

use serde_json::Value;
use windlass_api::names::annotation::LAST_APPLIED;

use super::merge::{self, Previous};
use super::{CompareOptions, Sides, UnknownType};
use crate::object::{remove_field, set_field};

/// An object as it is and as a sync would leave it, without the ignored fields and `managedFields`.
#[derive(Clone, Default)]
pub struct Preview {
    pub live: Value,
    pub predicted: Value,
}

impl Preview {
    /// For sides that are not compared, as where one is missing.
    pub fn plain(live: Option<Value>, desired: Option<Value>) -> Self {
        let mut live = live.unwrap_or_default();
        tidy(&mut live);
        Self { live, predicted: desired.unwrap_or_default() }
    }
}

/// Clients would show these as about to be removed.
fn tidy(live: &mut Value) {
    for field in ["managedFields", "creationTimestamp"] {
        remove_field(live, &["metadata", field]);
    }
}

impl Sides<'_> {
    /// Clients compute a three-way diff of their own from [`Preview::live`] and the declaration, with none of the
    /// cluster's schemas. So that they come to the same verdict, `live` always says what was declared before, and
    /// where `is_equal` it spells every declared field as the declaration does.
    pub fn preview(&self, options: &CompareOptions<'_>, is_equal: bool) -> Result<Preview, UnknownType> {
        let [desired, previous, live] = [0, 1, 2].map(|side| self.visible(self.documents()[side], side, options));
        let (desired, mut previous, mut live) = (desired?, previous?, live?);
        tidy(&mut live);
        // A client reads the record as a whole object, and passes over one without a kind.
        for path in [&["apiVersion"][..], &["kind"], &["metadata", "name"]] {
            set_field(&mut previous, path, path.iter().fold(&desired, |part, name| &part[name]).clone());
        }
        if is_equal {
            respell(&mut live, &desired);
            previous = desired.clone();
        }
        set_field(&mut live, &["metadata", "annotations", LAST_APPLIED], previous.to_string().into());
        let previous = Previous { object: previous, is_exact: self.previous.is_exact };
        let predicted = match is_equal {
            true => live.clone(),
            false => merge::merge(self.schema.root(), &desired, &previous, &live, options.is_harmless).object,
        };
        Ok(Preview { live, predicted })
    }
}

/// Writes each declared field into `live`, and keeps what the server or others added beside it.
fn respell(live: &mut Value, desired: &Value) {
    match (live, desired) {
        (Value::Object(live), Value::Object(desired)) => {
            for (name, value) in desired {
                match value {
                    Value::Null => drop(live.remove(name)),
                    _ => respell(live.entry(name).or_insert(Value::Null), value),
                }
            }
        }
        (Value::Array(live), Value::Array(desired)) => {
            let mut found = std::mem::take(live);
            for (position, declared) in desired.iter().enumerate() {
                let has_same_name = |item: &Value| declared["name"].is_string() && item["name"] == declared["name"];
                let same_place = (found.len() == desired.len() && declared["name"].is_null()).then_some(position);
                let counterpart = same_place.or_else(|| found.iter().position(has_same_name));
                let mut item = counterpart.and_then(|index| found.get_mut(index)).map(Value::take).unwrap_or_default();
                respell(&mut item, declared);
                live.push(item);
            }
            live.extend(found.into_iter().filter(|item| item["name"].is_string()));
        }
        (live, desired) => desired.clone_into(live),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn respelling_keeps_defaults_and_injected_items() {
        let mut live =
            json!({"gone": 1, "containers": [{"name": "proxy"}, {"name": "web", "cpu": "1", "pull": "Always"}]});
        respell(&mut live, &json!({"gone": null, "containers": [{"name": "web", "cpu": "1000m", "args": []}]}));
        let web = json!({"name": "web", "cpu": "1000m", "pull": "Always", "args": []});
        assert_eq!(live, json!({"containers": [web, {"name": "proxy"}]}));
    }
}
