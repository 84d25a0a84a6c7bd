//! Removes from a declaration what the server owns, and finds what was declared before.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use windlass_api::names::annotation::LAST_APPLIED;
use windlass_api::names::{self, FIELD_MANAGER};

use super::assigned;
use super::managed_fields::{self, is_entry_of};
use super::merge::Previous;
use super::scalar::is_zero;
use super::schema::{KindSchema, Type};
use super::write::Method;
use crate::object::{ObjectKey, annotation, remove_field, set_field};

const SERVER_METADATA: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "selfLink",
    "managedFields",
];

/// What the server or its controllers own in one kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ServerOwned {
    pub status: bool,
    /// The rules of an aggregated ClusterRole, even where the manifest lists some.
    pub aggregated_rules: bool,
}

/// Brings a declaration, often pasted from `kubectl get`, into the form in which it is compared and written.
pub fn normalize(object: &mut Value, owned: ServerOwned) {
    for field in SERVER_METADATA {
        remove_field(object, &["metadata", field]);
    }
    remove_field(object, &["metadata", "annotations", LAST_APPLIED]);
    if owned.status {
        remove_field(object, &["status"]);
    }
    assigned::drop_blank_bundles(object);
    let key = ObjectKey::of(object);
    if key.is_secret() {
        fold_string_data(object);
    }
    if key.is(names::GROUP, "Application") {
        for name in names::annotation::NEVER_DECLARED {
            remove_field(object, &["metadata", "annotations", name]);
        }
    }
    if key.is("apps", "Deployment") {
        remove_field(object, &["metadata", "annotations", "deployment.kubernetes.io/revision"]);
    }
    let is_aggregated = key.is("rbac.authorization.k8s.io", "ClusterRole") && object["aggregationRule"].is_object();
    if is_aggregated && (owned.aggregated_rules || is_zero(&object["rules"])) {
        remove_field(object, &["rules"]);
    }
}

/// `stringData` is never stored, so a key removed from it could not be seen. Values that are no text stay for the
/// server to refuse.
pub(crate) fn fold_string_data(secret: &mut Value) {
    let Some(Value::Object(entries)) = remove_field(secret, &["stringData"]) else { return };
    for (key, value) in entries {
        match value {
            Value::String(text) => set_field(secret, &["data", &key], STANDARD.encode(text).into()),
            Value::Null => set_field(secret, &["data", &key], "".into()),
            other => set_field(secret, &["stringData", &key], other),
        }
    }
}

pub fn last_applied(live: &Value, owned: ServerOwned) -> Option<Value> {
    let mut object: Value = serde_json::from_str(annotation(live, LAST_APPLIED)?).ok().filter(Value::is_object)?;
    normalize(&mut object, owned);
    Some(object)
}

/// What a sync takes away from `live` unless it is still declared.
pub fn previous(root: Type<'_>, live: &Value, method: &Method, owned: ServerOwned) -> Previous {
    let mut previous = last_written(root, live, method, owned);
    if assigned::keeps_replicas(live) {
        remove_field(&mut previous.object, &["spec", "replicas"]);
    }
    previous
}

/// What was declared when `live` was last written: the last-applied annotation, or else the fields that are ours alone.
fn last_written(root: Type<'_>, live: &Value, method: &Method, owned: ServerOwned) -> Previous {
    let is_ours = |entry: &Value, operation| is_entry_of(entry, FIELD_MANAGER, operation);
    let was_applied = managed_fields::entries(live).any(|entry| is_ours(entry, "Apply"));
    let prefers_fields = was_applied && matches!(method, Method::ServerSide { .. });
    if !prefers_fields && let Some(mut object) = last_applied(live, owned) {
        // A cluster-scoped object may have been declared with a namespace, and an older version with another name.
        for path in [&["apiVersion"][..], &["metadata", "namespace"]] {
            remove_field(&mut object, path);
        }
        return Previous { object: assigned::without_taken_replicas(root, object, live), is_exact: true };
    }
    let counts = |entry: &&Value| is_ours(entry, "Apply") || (!prefers_fields && is_ours(entry, "Update"));
    let mut ours = managed_fields::union(managed_fields::entries(live).filter(counts));
    if let Some(keys) = ours.get("f:stringData").and_then(Value::as_object).cloned() {
        keys.into_iter().for_each(|(key, leaf)| set_field(&mut ours, &["f:data", &key], leaf));
    }
    let theirs = managed_fields::union(managed_fields::entries(live).filter(|entry| entry["manager"] != FIELD_MANAGER));
    let mut object = managed_fields::extract(root, live, &ours, Some(&theirs));
    if !was_applied && live["spec"]["template"].is_object() {
        // The server copies the labels of a Job's template to a Job that has none, and counts them as the writer's.
        remove_field(&mut object, &["metadata", "labels"]);
    }
    normalize(&mut object, owned);
    Previous { object, is_exact: false }
}

/// What a sync last applied to `live`, with its identity. Where that is unknown, it is all of `live` that can be declared.
pub fn last_declared(schema: &KindSchema, live: &Value) -> Value {
    let owned = ServerOwned { status: true, aggregated_rules: true };
    let applied = managed_fields::entries(live).find(|entry| is_entry_of(entry, FIELD_MANAGER, "Apply"));
    let applied = applied.map(|entry| managed_fields::extract(schema.root(), live, &entry["fieldsV1"], None));
    let mut object = applied.or_else(|| last_applied(live, owned)).unwrap_or_else(|| live.clone());
    for path in [&["apiVersion"][..], &["kind"], &["metadata", "name"], &["metadata", "namespace"]] {
        match path.iter().fold(live, |parent, name| &parent[name]) {
            Value::Null => drop(remove_field(&mut object, path)),
            value => set_field(&mut object, path, value.clone()),
        }
    }
    normalize(&mut object, owned);
    object
}
