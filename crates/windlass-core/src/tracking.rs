//! Which Application an object belongs to.

use serde_json::Value;
use windlass_api::names::{annotation, label};

use crate::object::{ObjectKey, remove_field, set_field};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TrackingMethod {
    #[default]
    Annotation,
    Label,
    /// The annotation decides; the label is for other tools.
    AnnotationAndLabel,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tracking {
    pub method: TrackingMethod,
    pub label_key: String,
    /// Tells installations that share a cluster apart.
    pub installation_id: String,
}

/// What a live object's metadata says about its origin.
#[derive(Default)]
pub struct Marks<'a> {
    pub tracking_id: Option<&'a str>,
    pub installation_id: Option<&'a str>,
    pub label: Option<&'a str>,
    pub has_owner: bool,
    /// Whether Windlass or Argo CD is among its field managers.
    pub was_applied: bool,
}

const MAX_LABEL_LENGTH: usize = 63;

impl Default for Tracking {
    fn default() -> Self {
        Self { method: TrackingMethod::default(), label_key: label::INSTANCE.into(), installation_id: String::new() }
    }
}

/// The name that objects carry: `NAME`, or `NAMESPACE_NAME` for an Application outside the control plane's namespace.
pub fn instance_name(namespace: &str, name: &str, control_namespace: &str) -> String {
    if namespace == control_namespace { name.to_owned() } else { format!("{namespace}_{name}") }
}

impl Tracking {
    /// Marks a declared object. A CRD is left unmarked, so that no prune can take all its objects with it.
    pub fn mark(&self, object: &mut Value, instance: &str, destination_namespace: &str) {
        let key = ObjectKey::of(object);
        if key.is_crd() {
            return;
        }
        if self.method != TrackingMethod::Label {
            let namespace = if key.namespace.is_empty() { destination_namespace } else { &key.namespace };
            let id = format!("{instance}:{}/{}:{namespace}/{}", key.group, key.kind, key.name);
            set_field(object, &["metadata", "annotations", annotation::TRACKING_ID], id.into());
            let installation = ["metadata", "annotations", annotation::INSTALLATION_ID];
            match self.installation_id.as_str() {
                "" => drop(remove_field(object, &installation)),
                id => set_field(object, &installation, id.into()),
            }
        }
        let label = match self.method {
            TrackingMethod::Annotation => return,
            TrackingMethod::Label => instance,
            TrackingMethod::AnnotationAndLabel => {
                instance.get(..MAX_LABEL_LENGTH).unwrap_or(instance).trim_end_matches(['-', '_', '.'])
            }
        };
        set_field(object, &["metadata", "labels", &self.label_key], label.into());
    }

    /// The Application that the object belongs to. A CRD belongs to none, even if a chart gave it the label.
    pub fn owner<'a>(&self, key: &ObjectKey, marks: &Marks<'a>) -> Option<&'a str> {
        // Controllers copy labels and annotations to what they create; these two kinds get them without an owner.
        let gets_copied_labels = key.is("", "Endpoints") || key.is("", "PersistentVolumeClaim");
        let may_be_copy = marks.has_owner || (self.method == TrackingMethod::Label && gets_copied_labels);
        if key.is_crd() || (may_be_copy && !marks.was_applied) {
            return None;
        }
        if self.method == TrackingMethod::Label {
            return marks.label.filter(|instance| !instance.is_empty());
        }
        if marks.installation_id.unwrap_or_default() != self.installation_id {
            return None;
        }
        // The id names the object that it was made for, which tells it from a copy. A name may hold colons.
        let (instance, rest) = marks.tracking_id?.split_once(':')?;
        let (group_kind, place) = rest.split_once(':')?;
        let (namespace, name) = place.split_once('/')?;
        let is_itself = group_kind.split_once('/')? == (&*key.group, &*key.kind)
            && name == key.name
            && (key.namespace.is_empty() || namespace == key.namespace);
        is_itself.then_some(instance)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_belongs_to_the_application_that_marked_it_and_a_copy_does_not() {
        let tracking = Tracking::default();
        let mut role =
            json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "a:b"}});
        tracking.mark(&mut role, "shop", "prod");
        let marks =
            Marks { tracking_id: crate::object::annotation(&role, annotation::TRACKING_ID), ..Marks::default() };
        assert_eq!(marks.tracking_id, Some("shop:rbac.authorization.k8s.io/ClusterRole:prod/a:b"));
        let key = ObjectKey::of(&role);
        assert_eq!(tracking.owner(&key, &marks), Some("shop"));
        assert_eq!(tracking.owner(&ObjectKey { name: "copy".into(), ..key.clone() }, &marks), None);
        assert_eq!(tracking.owner(&key, &Marks { installation_id: Some("other"), ..marks }), None);
        assert_eq!(tracking.owner(&key, &Marks { has_owner: true, ..marks }), None);
        assert_eq!(tracking.owner(&key, &Marks { has_owner: true, was_applied: true, ..marks }), Some("shop"));
    }

    #[test]
    fn a_claim_that_a_stateful_set_labelled_is_not_owned_and_neither_is_a_crd() {
        let tracking = Tracking { method: TrackingMethod::Label, ..Tracking::default() };
        let marks = Marks { label: Some("shop"), ..Marks::default() };
        assert_eq!(tracking.owner(&ObjectKey::new("", "PersistentVolumeClaim", "prod", "data-0"), &marks), None);
        let crd = ObjectKey::new("apiextensions.k8s.io", "CustomResourceDefinition", "", "widgets.example.com");
        assert_eq!(tracking.owner(&crd, &marks), None);
        assert_eq!(tracking.owner(&ObjectKey::new("", "ConfigMap", "prod", "a"), &marks), Some("shop"));
    }
}
