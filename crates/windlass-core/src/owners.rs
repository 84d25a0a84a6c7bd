//! Whether an object has an owner in the cluster, whose business its deletion then is.
//!
//! Besides owner references, Argo CD infers owners for four kinds, and so never deletes those either:
//! <https://github.com/argoproj/argo-cd/blob/v3.4.3/gitops-engine/pkg/cache/references.go>

use serde_json::Value;

use crate::object::{ObjectKey, annotation, items};

pub fn has_owner(object: &Value) -> bool {
    let key = ObjectKey::of(object);
    let has = |name| annotation(object, name).is_some_and(|value| !value.is_empty());
    let is_account_token = || {
        object["type"] == "kubernetes.io/service-account-token"
            && has("kubernetes.io/service-account.name")
            && has("kubernetes.io/service-account.uid")
    };
    !items(&object["metadata"]["ownerReferences"]).is_empty()
        || key.is("", "Endpoints")
        || (key.is("operators.coreos.com", "ClusterServiceVersion") && has("olm.operatorGroup"))
        || (key.is_secret() && is_account_token())
}

/// The StatefulSets that would own this object, if they exist. Their claims are named `TEMPLATE-SET-ORDINAL`, and both
/// names may hold hyphens.
pub fn possible_stateful_sets(key: &ObjectKey) -> impl Iterator<Item = ObjectKey> {
    let is_ordinal = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let stem = match key.name.rsplit_once('-') {
        Some((stem, ordinal)) if key.is("", "PersistentVolumeClaim") && is_ordinal(ordinal) => stem,
        _ => "",
    };
    stem.match_indices('-').map(|(at, _)| ObjectKey::new("apps", "StatefulSet", &key.namespace, &stem[at + 1..]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_owner_is_named_by_a_reference_or_follows_from_the_kind() {
        let token = json!({"kubernetes.io/service-account.name": "ci", "kubernetes.io/service-account.uid": "1"});
        let (csv, group) = ("operators.coreos.com/v1alpha1", json!({"olm.operatorGroup": "global"}));
        for (api_version, kind, metadata, expected) in [
            ("v1", "ConfigMap", json!({}), false),
            ("v1", "ConfigMap", json!({"ownerReferences": [{"uid": "1", "controller": false}]}), true),
            ("v1", "Endpoints", json!({}), true),
            ("v1", "Secret", json!({"annotations": token}), true),
            ("v1", "Secret", json!({"annotations": {"kubernetes.io/service-account.name": "ci"}}), false),
            (csv, "ClusterServiceVersion", json!({"annotations": group}), true),
            (csv, "ClusterServiceVersion", json!({}), false),
        ] {
            let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "type": "kubernetes.io/service-account-token"});
            assert_eq!(has_owner(&object), expected, "{object}");
        }
    }

    #[test]
    fn a_claim_may_belong_to_each_stateful_set_that_its_name_ends_with() {
        let sets = |kind, name| -> Vec<String> {
            possible_stateful_sets(&ObjectKey::new("", kind, "shop", name)).map(|key| key.name).collect()
        };
        assert_eq!(sets("PersistentVolumeClaim", "data-shop-db-10"), ["shop-db", "db"]);
        for name in ["data", "db-0", "data-db-", "data-db-x"] {
            assert!(sets("PersistentVolumeClaim", name).is_empty(), "{name}");
        }
        assert!(sets("ConfigMap", "data-db-0").is_empty());
    }
}
