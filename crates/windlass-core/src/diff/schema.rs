//! What a kind's OpenAPI schema says about comparing and merging its fields.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::object::items;

/// The types of one API group version, or of one custom kind. Descriptions and validations are dropped.
#[derive(Debug, Default)]
pub struct Schemas {
    nodes: Vec<Node>,
    named: HashMap<String, usize>,
    kinds: HashMap<String, usize>,
    built_in: bool,
}

/// The schema of one kind. The default knows only `metadata`.
#[derive(Clone, Debug, Default)]
pub struct KindSchema {
    schemas: Arc<Schemas>,
    root: Option<usize>,
}

#[derive(Debug)]
enum Node {
    Scalar(Scalar),
    Struct(BTreeMap<String, Field>),
    Map(usize),
    List(usize, Identity),
    Reference(String),
}

#[derive(Debug)]
struct Field {
    node: usize,
    default: Option<Value>,
    exclusive: bool,
}

/// How two values of a field are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Plain,
    Quantity,
    Bytes,
    Time,
}

/// What makes an item of a list the same item in another version of the list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    /// Nothing: the list is one value.
    Atomic,
    /// Its own value.
    Set,
    /// The values of these fields.
    Keys(Vec<String>),
}

/// A position in a schema. Where the schema says nothing, objects merge by field and lists are atomic.
#[derive(Clone, Copy)]
pub struct Type<'a> {
    schemas: &'a Schemas,
    place: Place,
    exclusive: bool,
}

/// Custom kinds do not describe their `metadata`, so its few special fields are known here.
#[derive(Clone, Copy)]
enum Place {
    Root(Option<usize>),
    Node(usize),
    Metadata,
    StringMap,
    Finalizers,
    Owners,
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Raw {
    #[serde(rename = "$ref")]
    reference: Option<String>,
    all_of: Vec<Raw>,
    format: String,
    pattern: String,
    default: Option<Value>,
    properties: BTreeMap<String, Raw>,
    additional_properties: Option<RawOrOther>,
    items: Option<RawOrOther>,
    #[serde(rename = "x-kubernetes-list-type")]
    list_type: String,
    #[serde(rename = "x-kubernetes-list-map-keys")]
    list_keys: Vec<String>,
    #[serde(rename = "x-kubernetes-patch-merge-key")]
    merge_key: Option<String>,
    #[serde(rename = "x-kubernetes-patch-strategy")]
    patch_strategy: String,
    #[serde(rename = "x-kubernetes-int-or-string")]
    int_or_string: bool,
    #[serde(rename = "x-kubernetes-group-version-kind")]
    kinds: Value,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum RawOrOther {
    Raw(Box<Raw>),
    Other(IgnoredAny),
}

impl Schemas {
    /// Reads the document that the API server serves at `/openapi/v3/apis/GROUP/VERSION`.
    pub fn from_openapi(document: &[u8], group: &str, version: &str) -> Result<Self, serde_json::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Document {
            components: Components,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Components {
            schemas: BTreeMap<String, Raw>,
        }

        let built_in = !group.contains('.') || group.ends_with(".k8s.io");
        let mut schemas = Self { built_in, ..Self::default() };
        for (name, mut raw) in serde_json::from_slice::<Document>(document)?.components.schemas {
            let kinds = raw.kinds.take();
            let is_quantity = name.ends_with(".api.resource.Quantity");
            let node = if is_quantity { schemas.push(Node::Scalar(Scalar::Quantity)) } else { schemas.add(raw) };
            for kind in items(&kinds).iter().filter(|kind| kind["group"] == group && kind["version"] == version) {
                schemas.kinds.insert(crate::object::text(&kind["kind"]).to_owned(), node);
            }
            schemas.named.insert(name, node);
        }
        Ok(schemas)
    }

    /// Reads one version's schema from a CustomResourceDefinition.
    pub fn from_crd(crd: &Value, version: &str) -> Result<Self, serde_json::Error> {
        let mut schemas = Self::default();
        let served = items(&crd["spec"]["versions"]).iter().find(|served| served["name"] == version);
        if let Some(schema) = served.map(|served| &served["schema"]["openAPIV3Schema"]).filter(|s| s.is_object()) {
            let node = schemas.add(Raw::deserialize(schema)?);
            schemas.kinds.insert(crate::object::text(&crd["spec"]["names"]["kind"]).to_owned(), node);
        }
        Ok(schemas)
    }

    pub fn kind(self: &Arc<Self>, kind: &str) -> KindSchema {
        KindSchema { schemas: self.clone(), root: self.kinds.get(kind).copied() }
    }

    /// The type with this full name, such as `io.k8s.api.core.v1.PodSpec`.
    pub fn named(&self, name: &str) -> Option<Type<'_>> {
        Some(Type { schemas: self, place: Place::Node(*self.named.get(name)?), exclusive: false })
    }

    fn push(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn add(&mut self, mut raw: Raw) -> usize {
        let reference = raw.reference.take().or_else(|| raw.all_of.first_mut()?.reference.take());
        let node = if let Some(reference) = reference {
            Node::Reference(reference.rsplit('/').next().unwrap_or_default().to_owned())
        } else if let Some(RawOrOther::Raw(item)) = raw.items.take() {
            Node::List(self.add(*item), self.identity(raw))
        } else if !raw.properties.is_empty() {
            Node::Struct(raw.properties.into_iter().map(|(name, raw)| (name, self.field(raw))).collect())
        } else if let Some(RawOrOther::Raw(value)) = raw.additional_properties {
            Node::Map(self.add(*value))
        } else {
            Node::Scalar(match raw.format.as_str() {
                "byte" => Scalar::Bytes,
                "date-time" => Scalar::Time,
                // Code generators mark a quantity in a custom kind only by its pattern, which lists the suffixes.
                _ if raw.int_or_string && raw.pattern.contains("[KMGTPE]i") => Scalar::Quantity,
                _ => Scalar::Plain,
            })
        };
        self.push(node)
    }

    fn field(&mut self, mut raw: Raw) -> Field {
        let default = raw.default.take().filter(|default| !default.is_object() && !default.is_array());
        let exclusive = raw.patch_strategy.contains("retainKeys");
        Field { default, exclusive, node: self.add(raw) }
    }

    fn identity(&self, raw: Raw) -> Identity {
        let merges = raw.patch_strategy.contains("merge");
        match raw.merge_key {
            _ if !raw.list_keys.is_empty() => Identity::Keys(raw.list_keys),
            Some(key) if merges => Identity::Keys(vec![key]),
            _ if merges || (raw.list_type == "set" && !self.built_in) => Identity::Set,
            _ => Identity::Atomic,
        }
    }
}

impl KindSchema {
    pub fn root(&self) -> Type<'_> {
        Type { schemas: &self.schemas, place: Place::Root(self.root), exclusive: false }
    }
}

impl<'a> Type<'a> {
    fn node(self) -> Option<&'a Node> {
        let (Place::Node(index) | Place::Root(Some(index))) = self.place else { return None };
        match self.schemas.nodes.get(index)? {
            Node::Reference(name) => self.schemas.nodes.get(*self.schemas.named.get(name)?),
            node => Some(node),
        }
    }

    fn at(self, place: Place, exclusive: bool) -> Self {
        Self { schemas: self.schemas, place, exclusive }
    }

    pub fn field(self, name: &str) -> Self {
        match (self.place, name, self.node()) {
            (Place::Root(_), "metadata", _) => self.at(Place::Metadata, false),
            (Place::Metadata, "labels" | "annotations", _) => self.at(Place::StringMap, false),
            (Place::Metadata, "finalizers", _) => self.at(Place::Finalizers, false),
            (Place::Metadata, "ownerReferences", _) => self.at(Place::Owners, false),
            (_, _, Some(Node::Map(value))) => self.at(Place::Node(*value), false),
            (_, _, Some(Node::Struct(fields))) if let Some(field) = fields.get(name) => {
                self.at(Place::Node(field.node), field.exclusive)
            }
            _ => self.at(Place::Unknown, false),
        }
    }

    pub fn item(self) -> Self {
        match self.node() {
            Some(Node::List(item, _)) => self.at(Place::Node(*item), self.exclusive),
            _ => self.at(Place::Unknown, false),
        }
    }

    pub fn identity(self) -> Identity {
        match (self.place, self.node()) {
            (Place::Finalizers, _) => Identity::Set,
            (Place::Owners, _) => Identity::Keys(vec!["uid".into()]),
            (_, Some(Node::List(_, identity))) => identity.clone(),
            _ => Identity::Atomic,
        }
    }

    pub fn scalar(self) -> Scalar {
        match self.node() {
            Some(Node::Scalar(scalar)) => *scalar,
            _ => Scalar::Plain,
        }
    }

    pub fn default_of(self, field: &str) -> Option<&'a Value> {
        let Some(Node::Struct(fields)) = self.node() else { return None };
        fields.get(field)?.default.as_ref()
    }

    /// Whether the keys are the user's own, as in labels, and not fields that belong together.
    pub fn is_map(self) -> bool {
        matches!(self.place, Place::StringMap) || matches!(self.node(), Some(Node::Map(_)))
    }

    /// Whether the fields are alternatives, so that a change leaves only the declared ones (`retainKeys`).
    pub fn is_exclusive(self) -> bool {
        self.exclusive
    }

    /// Whether the schema leaves the value to the user, as it does Helm values.
    pub fn is_free_form(self) -> bool {
        !self.schemas.built_in && matches!(self.place, Place::Unknown)
    }

    /// Whether a null in this field is data, and does not just say "absent". In Helm values it removes a default.
    pub fn holds_null(self, field: &str) -> bool {
        self.field(field).is_free_form() && !self.is_built_in()
    }

    /// Whether the server decodes the value into its own types, which drops empty lists and maps.
    pub fn is_built_in(self) -> bool {
        match self.place {
            Place::Metadata | Place::StringMap | Place::Finalizers | Place::Owners => true,
            Place::Unknown => false,
            Place::Root(_) | Place::Node(_) => self.schemas.built_in,
        }
    }
}
