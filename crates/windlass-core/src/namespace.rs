//! The destination namespace, where `CreateNamespace=true` and `managedNamespaceMetadata` make it the spec's business.

use serde_json::{Value, json};
use windlass_api::names::{FIELD_MANAGER, annotation};
use windlass_api::{Application, ApplicationSpec, ManagedNamespaceMetadata, OperationState, ResultCode};

use crate::item::Item;
use crate::object::{ObjectKey, items, set_field};
use crate::options::SyncOptions;

/// The API server and kubectl write these, and an apply does not take them away.
const UNMANAGED: [&str; 2] = ["kubernetes.io/metadata.name", annotation::LAST_APPLIED];

pub fn key(spec: &ApplicationSpec) -> ObjectKey {
    ObjectKey::new("", "Namespace", "", &spec.destination.namespace)
}

pub fn managed_metadata(spec: &ApplicationSpec) -> Option<&ManagedNamespaceMetadata> {
    spec.sync_policy.as_ref()?.managed_namespace_metadata.as_ref()
}

/// Whether this is the namespace that `managedNamespaceMetadata` describes, which is declared by the spec itself.
pub fn is_managed(application: &Application, candidate: &ObjectKey) -> bool {
    managed_metadata(&application.spec).is_some() && *candidate == key(&application.spec)
}

/// Whether a sync with the Application's own options gives the namespace its metadata.
pub fn is_written_by_syncs(spec: &ApplicationSpec) -> bool {
    managed_metadata(spec).is_some()
        && !spec.destination.namespace.is_empty()
        && SyncOptions::of_application(spec.sync_options()).creates_namespace()
}

/// A Namespace that the sources declare is left to them.
pub fn is_declared(spec: &ApplicationSpec, items: &[Item]) -> bool {
    let key = key(spec);
    items.iter().any(|item| item.key == key && item.declared.is_some() && item.is_resource())
}

/// What a sync applies.
pub fn object(spec: &ApplicationSpec) -> Value {
    let mut object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": spec.destination.namespace}});
    if let Some(managed) = managed_metadata(spec) {
        set_field(&mut object, &["metadata", "labels"], json!(managed.labels));
        set_field(&mut object, &["metadata", "annotations"], json!(managed.annotations));
        // Argo CD writes this too, so neither changes the namespace after taking over from the other.
        set_field(&mut object, &["metadata", "annotations", annotation::SYNC_OPTIONS], "ServerSideApply=true".into());
    }
    object
}

/// Whether the live Namespace lacks a label or an annotation of the spec's, or still has one that was withdrawn.
pub fn differs(spec: &ApplicationSpec, live: Option<&Value>) -> bool {
    let (Some(live), wanted) = (live, object(spec)) else { return true };
    let mut entries = items(&live["metadata"]["managedFields"]).iter();
    let applied = entries.find(|entry| entry["manager"] == FIELD_MANAGER && entry["operation"] == "Apply");
    ["labels", "annotations"].into_iter().any(|field| {
        let (wanted, found) = (&wanted["metadata"][field], &live["metadata"][field]);
        let owned = applied.and_then(|entry| entry["fieldsV1"]["f:metadata"][format!("f:{field}")].as_object());
        let owned = owned.into_iter().flatten().filter_map(|(name, _)| name.strip_prefix("f:"));
        let mut declared = wanted.as_object().into_iter().flatten();
        declared.any(|(name, value)| name != annotation::SYNC_OPTIONS && found[name] != *value)
            || owned.filter(|name| !UNMANAGED.contains(name)).any(|name| wanted[name].is_null())
    })
}

/// Whether `managedNamespaceMetadata` changed since the last sync began, whatever came of that.
pub fn has_new_metadata(application: &Application) -> bool {
    let wanted = managed_metadata(&application.spec);
    let last = application.status.operation_state.as_ref().and_then(|state| state.sync_result.as_ref());
    wanted.is_some() && last.is_some_and(|last| last.managed_namespace_metadata.as_ref() != wanted)
}

/// Stands in for [`differs`] where Namespaces cannot be watched: whether the metadata is new, or the last sync did not
/// get as far as writing it.
pub fn is_unwritten(application: &Application) -> bool {
    let was_skipped = |state: &OperationState| {
        let mut results = state.sync_result.iter().flat_map(|result| &result.resources);
        state.phase.is_failure()
            && !results.any(|result| result.kind == "Namespace" && result.status == Some(ResultCode::Synced))
    };
    has_new_metadata(application) || application.status.operation_state.as_ref().is_some_and(was_skipped)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_differs_by_what_is_missing_changed_or_withdrawn_and_not_by_what_others_added() {
        let policy = json!({"managedNamespaceMetadata": {"labels": {"level": "restricted"}}});
        let spec = serde_json::from_value(json!({"destination": {"namespace": "shop"}, "syncPolicy": policy})).unwrap();
        let differs_with = |labels: Value, owned: Value| {
            let fields = json!({"f:metadata": {"f:labels": owned}});
            let applied = json!({"manager": FIELD_MANAGER, "operation": "Apply", "fieldsV1": fields});
            differs(&spec, Some(&json!({"metadata": {"labels": labels, "managedFields": [applied]}})))
        };
        assert!(differs(&spec, None));
        assert!(differs_with(json!({}), json!({})));
        assert!(differs_with(json!({"level": "baseline"}), json!({"f:level": {}})));
        let both = json!({"level": "restricted", "team": "blue"});
        assert!(differs_with(both.clone(), json!({"f:level": {}, "f:team": {}})));
        assert!(!differs_with(both, json!({".": {}, "f:level": {}, "f:kubernetes.io/metadata.name": {}})));
    }
}
