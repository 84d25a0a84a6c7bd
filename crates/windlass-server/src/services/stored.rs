//! Reading and changing the objects in the control plane.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use windlass_api::ObjectMeta;
use windlass_cluster::{Api, Resource};
use windlass_core::object::{items, set_field};
use windlass_core::project::validate::is_plain_name;
use windlass_inspect::Context;
use windlass_wire::messages::List;

use crate::{Code, Error};

/// How often a change is worked out again because the object changed under it.
pub const MAX_TRIES: usize = 25;

/// How long a reply waits for the controller's watches to deliver a write, so that the next call sees it.
pub const CATCH_UP: Duration = Duration::from_secs(2);

pub fn too_many_conflicts(name: &str) -> Error {
    Error::new(Code::Aborted, format!("{name} changed under each of {MAX_TRIES} attempts to write it; try again"))
}

/// Refuses to create what exists. A request that says `upsert=false` has decided against that, and is not advised to.
pub fn exists(what: &str, upsert: Option<bool>) -> Error {
    let advice = if upsert.is_some() { "edit that one instead" } else { "use upsert to change it" };
    Error::invalid(format!("{what} exists already, and differs; {advice}"))
}

/// Refuses a name that no project can have. The project may be created later.
pub fn check_project_name(name: &str) -> Result<(), Error> {
    if name.is_empty() || name.split('.').all(is_plain_name) {
        return Ok(());
    }
    Err(Error::invalid(format!("{name:?} cannot be a project's name; use lower-case letters, digits, '-' and '.'")))
}

pub fn parse<T: DeserializeOwned>(object: &Value) -> Result<T, Error> {
    crate::decode::decode("the object", object)
}

/// Lets `change` edit the object as it is stored, or `null` where there is none, and stores the result if it differs.
pub async fn modify(
    api: &Api,
    resource: &Resource,
    name: &str,
    mut change: impl FnMut(&mut Value) -> Result<(), Error>,
) -> Result<Value, Error> {
    for _ in 0..MAX_TRIES {
        let stored = api.get(resource, name).await?.unwrap_or_default();
        let mut changed = stored.clone();
        change(&mut changed)?;
        let written = match stored {
            _ if changed == stored => return Ok(stored),
            Value::Null => api.post(resource, &changed, false).await,
            _ => api.put(resource, name, &changed).await,
        };
        match written {
            Err(error) if error.is_conflict() => {}
            written => return Ok(written?),
        }
    }
    Err(too_many_conflicts(name))
}

/// Runs a write to a ConfigMap or Secret of the settings, and waits for the controller to take it in.
pub async fn change_settings<T>(context: &Context, write: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let mut settings = context.store.settings.subscribe();
    let written = write.await?;
    let _ = tokio::time::timeout(CATCH_UP, settings.changed()).await;
    Ok(written)
}

/// Makes in `stored` the change that leads from `old` to `new`, which hold only the fields that Windlass knows.
pub fn carry_over(stored: &mut Value, old: &impl Serialize, new: &impl Serialize) {
    carry(stored, &json!(old), &json!(new));
}

fn carry(stored: &mut Value, old: &Value, new: &Value) {
    match (stored, new) {
        _ if old == new && !new.is_null() => {}
        (Value::Object(stored), Value::Object(new)) => {
            stored.retain(|name, _| new.contains_key(name) || old.get(name).is_none());
            new.iter().for_each(|(name, value)| carry(stored.entry(name).or_insert(Value::Null), &old[name], value));
        }
        (Value::Array(stored), Value::Array(new)) => {
            let (earlier, old) = (std::mem::take(stored), items(old));
            for (position, item) in new.iter().enumerate() {
                let in_place = (old.len() == new.len()).then_some(position);
                let unchanged = in_place.filter(|_| old.get(position) == Some(item));
                let source = unchanged.or_else(|| old.iter().position(|known| known == item)).or(in_place);
                match source.and_then(|index| earlier.get(index).zip(old.get(index))) {
                    Some((whole, known)) => {
                        let mut whole = whole.clone();
                        carry(&mut whole, known, item);
                        stored.push(whole);
                    }
                    None => stored.push(item.clone()),
                }
            }
        }
        (stored, new) => new.clone_into(stored),
    }
}

/// The metadata that a client may choose.
pub fn chosen_metadata(given: &ObjectMeta, namespace: &str) -> ObjectMeta {
    ObjectMeta {
        name: given.name.clone(),
        namespace: namespace.to_owned(),
        labels: given.labels.clone(),
        annotations: given.annotations.clone(),
        finalizers: given.finalizers.clone(),
        ..ObjectMeta::default()
    }
}

/// What an upsert makes of the stored metadata: nothing is taken away, since the client may never have seen it.
pub fn merged_metadata(stored: &ObjectMeta, given: &ObjectMeta) -> ObjectMeta {
    let mut merged = stored.clone();
    merged.labels.extend(given.labels.clone());
    merged.annotations.extend(given.annotations.clone());
    merged.finalizers.extend(given.finalizers.iter().filter(|name| !stored.finalizers.contains(name)).cloned());
    merged
}

/// The namespace that a request means.
pub fn namespace_or_own<'a>(context: &'a Context, given: &'a str) -> &'a str {
    if given.is_empty() { &context.store.namespaces.control_plane } else { given }
}

/// What the policy calls an Application or ApplicationSet.
pub fn rbac_name(context: &Context, project: &str, namespace: &str, name: &str) -> String {
    let project = if project.is_empty() { windlass_api::names::DEFAULT_PROJECT } else { project };
    if namespace_or_own(context, namespace) == context.store.namespaces.control_plane {
        format!("{project}/{name}")
    } else {
        format!("{project}/{namespace}/{name}")
    }
}

/// What the policy calls a repository or cluster.
pub fn scoped_name(project: &str, address: &str) -> String {
    if project.is_empty() { address.to_owned() } else { format!("{project}/{address}") }
}

/// They are passed on as the cluster has them.
pub async fn events(api: &Api, namespace: &str, uid: &str) -> Result<List<Value>, Error> {
    let mut events = api.events(namespace, uid).await?;
    for metadata in events.iter_mut().filter_map(|event| event.get_mut("metadata")?.as_object_mut()) {
        metadata.remove("managedFields");
    }
    Ok(List::from_iter(events))
}

/// Sets or removes one key of a ConfigMap of the settings, which may be `null` as yet.
pub fn set_entry(config_map: &mut Value, name: &str, key: &str, value: Option<String>) {
    match value {
        Some(value) => {
            if config_map.is_null() {
                let metadata = json!({"name": name, "labels": {windlass_api::names::label::PART_OF: "argocd"}});
                *config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
            }
            set_field(config_map, &["data", key], value.into());
        }
        None => drop(windlass_core::object::remove_field(config_map, &["data", key])),
    }
}

pub fn entries(config_map: &Value) -> impl Iterator<Item = (&str, &str)> {
    let data = config_map["data"].as_object().into_iter().flat_map(Map::iter);
    data.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)))
}

/// A switch in `argocd-cm`.
pub fn switch(context: &Context, key: &str) -> Option<bool> {
    let settings = context.store.settings.borrow();
    let given = settings.argocd_cm.get(key).map(|text| text.trim().to_lowercase()).filter(|text| !text.is_empty());
    // Each switch is stricter when it is on, so a value that cannot be read counts as on.
    given.map(|text| !matches!(text.as_str(), "false" | "f" | "0"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_keeps_the_fields_that_are_not_known() {
        let mut stored =
            json!({"new": 1, "gone": 2, "list": [{"a": 1, "new": 1}, {"a": 2, "new": 2}], "values": {"a": 1}});
        let old = json!({"gone": 2, "list": [{"a": 1}, {"a": 2}], "values": {"a": 1}});
        let edited = json!({"list": [{"a": 1}, {"a": 3}], "values": {"a": null, "b": null}});
        carry_over(&mut stored, &old, &edited);
        let list = json!([{"a": 1, "new": 1}, {"a": 3, "new": 2}]);
        assert_eq!(stored, json!({"new": 1, "list": list, "values": {"a": null, "b": null}}));
        carry_over(&mut stored, &edited, &json!({"list": [{"a": 3}]}));
        assert_eq!(stored, json!({"new": 1, "list": [{"a": 3, "new": 2}]}));
    }
}
