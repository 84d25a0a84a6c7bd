//! The requests that make a live object what is declared.

use serde_json::{Map, Value, json};
use windlass_api::names::FIELD_MANAGER;
use windlass_api::names::annotation::LAST_APPLIED;

use super::assigned::{carried_over, with_kept_replicas};
use super::managed_fields::{self, is_entry_of};
use super::merge::{PossibleDefault, Previous, merge};
use super::normalize::{ServerOwned, last_applied, previous};
use super::nulls::{json_patch, sendable, sets_null, without_nulls};
use super::path::{Step, item_steps};
use super::schema::Type;
use crate::object::{annotation, items, remove_field, set_field, text};

const PRECONDITIONS: [&str; 2] = ["uid", "resourceVersion"];

/// What the API server allows for the keys and values of an object's annotations together.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Method {
    #[default]
    ClientSide,
    /// `migrate_from` is the client-side manager whose fields become ours first, along with our own client-side ones.
    ServerSide {
        migrate_from: Option<String>,
    },
    Replace,
}

/// A request, with its body. Those on an existing object carry its UID and resource version as preconditions.
#[derive(Clone, PartialEq, Eq)]
pub enum Write {
    Create(Value),
    MergePatch(Value),
    /// In place of a merge patch, where a null must be stored.
    JsonPatch(Value),
    /// A merge patch that clears the way for a server-side apply. Another write follows it.
    Prepare(Value),
    Apply(Value),
    Replace(Value),
}

impl Write {
    pub fn body_mut(&mut self) -> &mut Value {
        let (Self::Create(body)
        | Self::MergePatch(body)
        | Self::JsonPatch(body)
        | Self::Prepare(body)
        | Self::Apply(body)
        | Self::Replace(body)) = self;
        body
    }

    /// Whether it is the first server-side apply in another API version. The server then takes the object through the
    /// earlier version, which may reorder a list, and only a second apply stores it as declared.
    pub fn changes_version(&self, live: &Value) -> bool {
        let Self::Apply(body) = self else { return false };
        managed_fields::entries(live)
            .any(|entry| is_entry_of(entry, FIELD_MANAGER, "Apply") && entry["apiVersion"] != body["apiVersion"])
    }

    /// Lets it pass whatever has changed in the object meanwhile.
    pub fn drop_resource_version(&mut self) {
        match self {
            Self::JsonPatch(Value::Array(steps)) => steps.retain(|step| step["path"] != "/metadata/resourceVersion"),
            other => drop(remove_field(other.body_mut(), &["metadata", "resourceVersion"])),
        }
    }
}

pub struct Writer<'a> {
    pub root: Type<'a>,
    pub method: &'a Method,
    pub owned: ServerOwned,
    pub is_harmless: &'a (dyn Fn(PossibleDefault) -> bool + Sync),
}

impl Writer<'_> {
    pub fn create(&self, desired: &Value) -> Write {
        match self.method {
            Method::ClientSide => Write::Create(with_record(sendable(self.root, desired), desired)),
            Method::ServerSide { .. } => Write::Apply(last_of_each_key(self.root, &sendable(self.root, desired))),
            Method::Replace => Write::Create(sendable(self.root, desired)),
        }
    }

    /// The next request for an object that exists, or none where nothing would change.
    pub fn update(&self, desired: &Value, live: &Value) -> Option<Write> {
        let desired = &as_stored(self.root, desired, self.method);
        let earlier = previous(self.root, live, self.method, self.owned);
        let merged = merge(self.root, desired, &earlier, live, self.is_harmless);
        let is_equal = merged.differences.is_empty();
        match self.method {
            Method::ClientSide => {
                let is_recorded = match last_applied(live, self.owned) {
                    Some(record) => without_nulls(&record) == without_nulls(desired),
                    None => is_equal && annotation(live, LAST_APPLIED).is_none() && record(live, desired).is_none(),
                };
                (!is_equal || !is_recorded).then(|| self.patch(live, &with_record(merged.object, desired)))
            }
            Method::Replace => {
                let mut object = sendable(self.root, &carried_over(desired, &merged.object));
                keep_own_annotations(&mut object, live);
                if is_equal && !self.has_foreign_fields(&object, live) {
                    return None;
                }
                // Kubernetes never lets the annotation go stale: a replacement renews it or it would mislead.
                let has_record = last_applied(live, self.owned).is_some();
                Some(Write::Replace(guarded(if has_record { with_record(object, desired) } else { object }, live)))
            }
            Method::ServerSide { .. } if merged.displaces => {
                Some(Write::Prepare(guarded(merge_patch(live, &merged.object), live)))
            }
            Method::ServerSide { migrate_from } => match migrate_from.as_ref().and_then(|from| migration(live, from)) {
                Some(entries) => Some(Write::Prepare(guarded(json!({"metadata": {"managedFields": entries}}), live))),
                None if is_equal && self.owns_all(desired, live) => None,
                // The server would reset what an apply no longer names. An autoscaler takes the field once it scales.
                None if applies_replicas(live) => {
                    Some(Write::Apply(guarded(sendable(self.root, &with_kept_replicas(desired, live)), live)))
                }
                None => Some(Write::Apply(guarded(sendable(self.root, desired), live))),
            },
        }
    }

    /// Whether the live object is as declared, whatever others have added to it.
    pub fn is_synced(&self, desired: &Value, live: &Value) -> bool {
        let earlier = previous(self.root, live, self.method, self.owned);
        merge(self.root, &as_stored(self.root, desired, self.method), &earlier, live, self.is_harmless)
            .differences
            .is_empty()
    }

    /// The one request whose dry run shows what the server would store.
    pub fn trial(&self, desired: &Value, live: &Value) -> Option<Write> {
        let is_migrating =
            |write: &Write| matches!(write, Write::Prepare(patch) if !patch["metadata"]["managedFields"].is_null());
        match self.method {
            // A replacement also drops what others added, which is no drift; a patch shows only what is.
            Method::Replace => {
                let earlier = previous(self.root, live, self.method, self.owned);
                let merged = merge(self.root, desired, &earlier, live, self.is_harmless);
                Some(self.patch(live, &merged.object))
            }
            Method::ServerSide { .. } if self.update(desired, live).as_ref().is_some_and(is_migrating) => {
                Writer { method: &Method::ServerSide { migrate_from: None }, ..*self }.update(desired, live)
            }
            _ => self.update(desired, live),
        }
    }

    fn patch(&self, live: &Value, wanted: &Value) -> Write {
        if !sets_null(self.root, live, wanted) {
            return Write::MergePatch(guarded(merge_patch(live, wanted), live));
        }
        let mut steps = Vec::new();
        json_patch("", live, wanted, &mut steps);
        let restate =
            |field| json!({"op": "add", "path": format!("/metadata/{field}"), "value": live["metadata"][field]});
        steps.extend(PRECONDITIONS.map(restate));
        Write::JsonPatch(steps.into())
    }

    /// Whether every declared field is ours, so that its removal from Git will be noticed.
    fn owns_all(&self, desired: &Value, live: &Value) -> bool {
        let Some(entry) = managed_fields::entries(live).find(|entry| is_entry_of(entry, FIELD_MANAGER, "Apply")) else {
            return false;
        };
        let ours = managed_fields::extract(self.root, live, &entry["fieldsV1"], None);
        let unowned = merge(self.root, desired, &Previous::default(), &ours, &|_| true).differences;
        let is_identity =
            |path: String| ["apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"].contains(&&*path);
        unowned.iter().all(|difference| is_identity(difference.path.to_string()))
    }

    /// Whether another manager wrote something outside `metadata` that a replacement would drop.
    fn has_foreign_fields(&self, desired: &Value, live: &Value) -> bool {
        let theirs =
            managed_fields::union(managed_fields::entries(live).filter(|entry| entry["manager"] != FIELD_MANAGER));
        let mut paths = Vec::new();
        managed_fields::leaves(self.root, live, &theirs, &mut Vec::new(), &mut paths);
        let is_kept = |path: String| path.starts_with("status") || path.contains("deployment.kubernetes.io/revision");
        paths.iter().any(|path| path.find(self.root, desired).is_none() && !is_kept(path.to_string()))
    }
}

fn applies_replicas(live: &Value) -> bool {
    managed_fields::entries(live).any(|entry| {
        is_entry_of(entry, FIELD_MANAGER, "Apply") && entry["fieldsV1"]["f:spec"].get("f:replicas").is_some()
    })
}

/// A parent that replaces an Application ends neither its pause nor its held rollback.
fn keep_own_annotations(object: &mut Value, live: &Value) {
    use windlass_api::names::annotation::{PAUSE_REASON, PAUSED_BY, PAUSED_UNTIL, RECORD};

    if !crate::object::ObjectKey::of(live).is(windlass_api::names::GROUP, "Application") {
        return;
    }
    for name in [PAUSED_UNTIL, PAUSE_REASON, PAUSED_BY, RECORD] {
        if let Some(value) = annotation(live, name).filter(|_| annotation(object, name).is_none()) {
            crate::object::set_field(object, &["metadata", "annotations", name], value.into());
        }
    }
}

/// The declaration as this method can store it. A server-side apply refuses a repeated key, and the last one counts anyway.
pub fn as_stored(root: Type<'_>, desired: &Value, method: &Method) -> Value {
    match method {
        Method::ServerSide { .. } => last_of_each_key(root, desired),
        Method::ClientSide | Method::Replace => desired.clone(),
    }
}

fn last_of_each_key(kind: Type<'_>, value: &Value) -> Value {
    match value {
        Value::Object(fields) => Value::Object(
            fields.iter().map(|(name, inner)| (name.clone(), last_of_each_key(kind.field(name), inner))).collect(),
        ),
        Value::Array(values) => {
            let steps = item_steps(kind, values);
            let repeats: std::collections::HashSet<&Step> = steps.iter().collect();
            let is_last = |step: &Step| match step {
                Step::Item { key, repeat } => !repeats.contains(&Step::Item { key: key.clone(), repeat: repeat + 1 }),
                _ => true,
            };
            steps
                .iter()
                .zip(values)
                .filter(|(step, _)| is_last(step))
                .map(|(_, item)| last_of_each_key(kind.item(), item))
                .collect()
        }
        other => other.clone(),
    }
}

/// The last-applied annotation for `desired`, unless it is too large to stand beside the other annotations of `object`.
fn record(object: &Value, desired: &Value) -> Option<String> {
    let annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
    let others: usize =
        annotations.filter(|(name, _)| *name != LAST_APPLIED).map(|(name, value)| name.len() + text(value).len()).sum();
    Some(format!("{desired}\n")).filter(|record| others + LAST_APPLIED.len() + record.len() <= MAX_ANNOTATION_BYTES)
}

/// An object that is too large goes without, and its `managedFields` tell what was declared.
fn with_record(mut object: Value, desired: &Value) -> Value {
    let path = ["metadata", "annotations", LAST_APPLIED];
    match record(&object, desired) {
        Some(record) => set_field(&mut object, &path, record.into()),
        None => drop(remove_field(&mut object, &path)),
    }
    object
}

fn guarded(mut body: Value, live: &Value) -> Value {
    for field in PRECONDITIONS {
        set_field(&mut body, &["metadata", field], live["metadata"][field].clone());
    }
    body
}

/// The JSON merge patch from one value to another. Lists were merged here, so they are sent whole.
pub fn merge_patch(from: &Value, to: &Value) -> Value {
    let (Value::Object(from), Value::Object(to)) = (from, to) else { return to.clone() };
    let mut patch: Map<String, Value> =
        from.keys().filter(|name| !to.contains_key(*name)).map(|name| (name.clone(), Value::Null)).collect();
    for (name, value) in to.iter().filter(|(name, value)| from.get(*name) != Some(value)) {
        patch.insert(name.clone(), merge_patch(from.get(name).unwrap_or(&Value::Null), value));
    }
    Value::Object(patch)
}

/// `managedFields` with the client-side entries folded into our server-side one, where there are any.
fn migration(live: &Value, from: &str) -> Option<Vec<Value>> {
    let is_client_side =
        |entry: &Value| [from, FIELD_MANAGER].iter().any(|manager| is_entry_of(entry, manager, "Update"));
    let all = items(&live["metadata"]["managedFields"]);
    let mut folded = all.iter().find(|entry| is_client_side(entry))?.clone();
    let (ours, mut entries): (Vec<Value>, Vec<Value>) =
        all.iter().cloned().partition(|entry| is_client_side(entry) || is_entry_of(entry, FIELD_MANAGER, "Apply"));
    set_field(&mut folded, &["manager"], FIELD_MANAGER.into());
    set_field(&mut folded, &["operation"], "Apply".into());
    set_field(&mut folded, &["fieldsV1"], managed_fields::union(ours.iter()));
    entries.push(folded);
    Some(entries)
}
