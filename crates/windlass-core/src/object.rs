//! The identity of Kubernetes objects, and reading their common fields.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GroupKind {
    pub group: String,
    pub kind: String,
}

impl GroupKind {
    pub fn new(group: impl Into<String>, kind: impl Into<String>) -> Self {
        Self { group: group.into(), kind: kind.into() }
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }
}

impl fmt::Display for GroupKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group.as_str() {
            "" => formatter.write_str(&self.kind),
            group => write!(formatter, "{group}/{}", self.kind),
        }
    }
}

/// Names one object in one cluster, in any API version. The namespace is empty for a cluster-scoped object.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectKey {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ApplicationKey {
    pub namespace: String,
    pub name: String,
}

impl ApplicationKey {
    pub fn of(metadata: &windlass_api::ObjectMeta) -> Self {
        Self { namespace: metadata.namespace.clone(), name: metadata.name.clone() }
    }

    /// None for an object of another kind.
    pub fn of_object(key: &ObjectKey) -> Option<Self> {
        key.is(windlass_api::names::GROUP, "Application")
            .then(|| Self { namespace: key.namespace.clone(), name: key.name.clone() })
    }

    pub fn object_key(&self) -> ObjectKey {
        ObjectKey::new(windlass_api::names::GROUP, "Application", &self.namespace, &self.name)
    }
}

impl ObjectKey {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn of(object: &Value) -> Self {
        let (group, _) = split_api_version(text(&object["apiVersion"]));
        let metadata = &object["metadata"];
        Self::new(group, text(&object["kind"]), text(&metadata["namespace"]), text(&metadata["name"]))
    }

    pub fn group_kind(&self) -> GroupKind {
        GroupKind::new(&self.group, &self.kind)
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }

    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    /// The Namespace that an OpenShift Project is a view of. Deleting either deletes both:
    /// <https://github.com/openshift/openshift-apiserver/blob/master/pkg/project/apiserver/registry/project/proxy/proxy.go>
    pub fn known_alias(&self) -> Option<Self> {
        self.is("project.openshift.io", "Project").then(|| Self::new("", "Namespace", "", &self.name))
    }

    /// Whether Kubernetes itself defines the kind.
    pub fn is_built_in(&self) -> bool {
        !self.group.contains('.') || self.group.ends_with(".k8s.io")
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    /// Whether it is an Application or an ApplicationSet.
    pub fn makes_applications(&self) -> bool {
        self.group == windlass_api::names::GROUP && matches!(self.kind.as_str(), "Application" | "ApplicationSet")
    }

    pub fn is_binding(&self) -> bool {
        self.group == "rbac.authorization.k8s.io" && matches!(self.kind.as_str(), "RoleBinding" | "ClusterRoleBinding")
    }

    pub fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }
}

impl From<&windlass_api::ResourceStatus> for ObjectKey {
    fn from(resource: &windlass_api::ResourceStatus) -> Self {
        Self::new(&resource.group, &resource.kind, &resource.namespace, &resource.name)
    }
}

/// `apps/Deployment shop/web`, as messages name an object.
impl fmt::Display for ObjectKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = |part: &str| if part.is_empty() { "" } else { "/" };
        let Self { group, kind, namespace, name } = self;
        write!(formatter, "{group}{}{kind} {namespace}{}{name}", slash(group), slash(namespace))
    }
}

/// `apps/v1` is `("apps", "v1")`, and `v1` is `("", "v1")`.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

pub fn join_api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}

/// The value as text; empty where it is absent or of another type.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The value's items; none where it is absent or of another type.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn annotation<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object["metadata"]["annotations"][name].as_str()
}

/// Sets the field at `path`, and makes an object of each step on the way that is none.
pub fn set_field(object: &mut Value, path: &[&str], value: Value) {
    let slot = path.iter().fold(object, |parent, name| {
        if !parent.is_object() {
            *parent = Value::Object(Map::new());
        }
        &mut parent[*name]
    });
    *slot = value;
}

pub fn remove_field(object: &mut Value, path: &[&str]) -> Option<Value> {
    let (name, parents) = path.split_last()?;
    parents.iter().try_fold(object, |parent, name| parent.get_mut(*name))?.as_object_mut()?.remove(*name)
}

/// What sort of value this is, for a message.
pub(crate) fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "empty",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}
