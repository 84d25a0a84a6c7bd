//! What a parent's plan would do to an Application or an ApplicationSet.

use serde_json::Value;
use windlass_core::object::ApplicationKey;

#[derive(Clone, PartialEq)]
pub enum Fate {
    /// It would be stored as this object.
    Becomes(Value),
    Deleted,
}

#[derive(Clone)]
pub struct Proposal {
    pub is_set: bool,
    pub key: ApplicationKey,
    pub fate: Fate,
}

/// Applies a JSON merge patch.
pub fn patch(target: &mut Value, changes: &Value) {
    let (Some(fields), Some(changed)) = (target.as_object_mut(), changes.as_object()) else {
        return changes.clone_into(target);
    };
    for (name, value) in changed {
        match value {
            Value::Null => drop(fields.remove(name)),
            _ => patch(fields.entry(name).or_insert_with(|| Value::Object(Default::default())), value),
        }
    }
}
