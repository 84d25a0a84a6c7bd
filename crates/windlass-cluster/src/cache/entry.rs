//! What the live cache keeps of one object.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use windlass_api::names::{FIELD_MANAGER, annotation};
use windlass_api::{ResourceNode, Time};
use windlass_core::health::Checks;
use windlass_core::object::{GroupKind, ObjectKey, join_api_version, set_field};
use windlass_core::packed::Packed;
use windlass_core::tracking::{Marks, Tracking};
use windlass_core::tree::reduce_pod;

use crate::watch::ordinal;

#[derive(Clone)]
pub struct Live {
    pub uid: Arc<str>,
    /// Changes whenever the object does.
    pub serial: u64,
    /// The instance name of the Application that tracks it.
    pub owner: Option<Arc<str>>,
    pub(crate) resource_version: u64,
    /// The UID of the object that controls it.
    pub(super) parent: Option<Arc<str>>,
    /// Kept only for managed objects.
    pub(super) body: Option<Arc<Body>>,
    pub(super) created_at: Option<Time>,
    pub(super) glance: Option<Arc<Glance>>,
}

/// What the resource tree shows of an object that may have no body here.
pub enum Glance {
    /// A Pod, as `reduce_pod` leaves it.
    Pod(Box<str>),
    /// What an earlier look made of this version of the object, under these checks.
    Described(Box<(Checks, ResourceNode)>),
}

#[derive(PartialEq)]
pub(super) struct Body {
    version: Box<str>,
    json: Packed,
}

/// An object on its way into the cache.
pub struct Arrival {
    pub(crate) key: ObjectKey,
    pub(super) live: Live,
    pub(crate) generation: i64,
    /// Of a Pod.
    pub(super) images: Vec<String>,
}

#[derive(Deserialize)]
struct Header<'a> {
    #[serde(borrow)]
    metadata: Metadata<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata<'a> {
    name: String,
    namespace: String,
    uid: &'a str,
    resource_version: &'a str,
    generation: i64,
    creation_timestamp: Option<Time>,
    #[serde(borrow)]
    labels: Option<HashMap<&'a str, &'a RawValue>>,
    #[serde(borrow)]
    annotations: Option<HashMap<&'a str, &'a RawValue>>,
    owner_references: Option<Vec<Owner>>,
    #[serde(borrow)]
    managed_fields: Option<Vec<Manager<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Owner {
    uid: String,
    controller: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manager<'a> {
    #[serde(borrow)]
    manager: Cow<'a, str>,
}

/// The parts of a Pod that are worth parsing.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Pod {
    metadata: PodMetadata,
    spec: PodSpec,
    status: Value,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct PodMetadata {
    labels: Value,
    deletion_timestamp: Value,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct PodSpec {
    node_name: Value,
    restart_policy: Value,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    image: String,
    restart_policy: Value,
}

impl Arrival {
    /// `version` is that of a whole object, and absent for its metadata alone. The body is kept if the object is
    /// tracked or `is_wanted`.
    pub fn parse(
        json: &str,
        kind: &GroupKind,
        version: Option<&str>,
        tracking: &Tracking,
        is_wanted: impl FnOnce(&ObjectKey) -> bool,
    ) -> Result<Self, serde_json::Error> {
        let Header { metadata } = serde_json::from_str(json)?;
        let read = |map: &Option<HashMap<&str, &RawValue>>, name: &str| {
            serde_json::from_str::<String>(map.as_ref()?.get(name)?.get()).ok()
        };
        let (tracking_id, installation_id) = (
            read(&metadata.annotations, annotation::TRACKING_ID),
            read(&metadata.annotations, annotation::INSTALLATION_ID),
        );
        let label = read(&metadata.labels, &tracking.label_key);
        let owners = metadata.owner_references.unwrap_or_default();
        let marks = Marks {
            tracking_id: tracking_id.as_deref(),
            installation_id: installation_id.as_deref(),
            label: label.as_deref(),
            has_owner: !owners.is_empty(),
            was_applied: metadata.managed_fields.iter().flatten().any(|entry| entry.manager == FIELD_MANAGER),
        };
        let key = ObjectKey {
            group: kind.group.clone(),
            kind: kind.kind.clone(),
            namespace: metadata.namespace,
            name: metadata.name,
        };
        let owner = tracking.owner(&key, &marks).map(Arc::from);
        let body = version
            .filter(|_| owner.is_some() || is_wanted(&key))
            .map(|version| Arc::new(Body { version: version.into(), json: Packed::new(json) }));
        let parent = owners
            .iter()
            .find(|owner| owner.controller == Some(true))
            .or(owners.first())
            .map(|owner| Arc::from(&*owner.uid));
        let pod = if kind.is("", "Pod") { Some(serde_json::from_str::<Pod>(json)?) } else { None };
        let glance = pod.as_ref().map(|pod| Arc::new(Glance::Pod(reduce_pod(&json!(pod)).to_string().into())));
        let images = pod
            .into_iter()
            .flat_map(|pod| pod.spec.containers.into_iter().chain(pod.spec.init_containers))
            .map(|container| container.image);
        let live = Live {
            uid: metadata.uid.into(),
            serial: 0,
            owner,
            resource_version: ordinal(metadata.resource_version),
            parent,
            body,
            created_at: metadata.creation_timestamp,
            glance,
        };
        Ok(Self { key, live, generation: metadata.generation, images: images.collect() })
    }

    pub(crate) fn resource_version(&self) -> u64 {
        self.live.resource_version
    }
}

impl Live {
    /// The whole object, if it is kept in this version.
    pub fn object(&self, key: &ObjectKey, version: &str) -> Option<Value> {
        typed(&self.body.as_ref().filter(|body| *body.version == *version)?.json.text(), key, version)
    }

    /// Enough of a Pod for its built-in health check and its node in the tree.
    pub fn reduced_pod(&self, key: &ObjectKey) -> Option<Value> {
        let Glance::Pod(json) = self.glance.as_deref()? else { return None };
        typed(json, key, "v1")
    }

    /// The node that was made of this version of the object before.
    pub fn described(&self, checks: &Checks) -> Option<ResourceNode> {
        let Glance::Described(described) = self.glance.as_deref()? else { return None };
        (described.0 == *checks).then(|| described.1.clone())
    }

    /// The node with what the object's metadata tells, less its parent.
    pub fn node(&self, key: &ObjectKey, version: &str) -> ResourceNode {
        let ObjectKey { group, kind, namespace, name } = key.clone();
        ResourceNode {
            group,
            kind,
            namespace,
            name,
            version: version.to_owned(),
            uid: self.uid.to_string(),
            resource_version: self.resource_version.to_string(),
            created_at: self.created_at,
            ..ResourceNode::default()
        }
    }

    /// The UID of the object that controls it.
    pub fn parent(&self) -> Option<&str> {
        self.parent.as_deref()
    }
}

fn typed(json: &str, key: &ObjectKey, version: &str) -> Option<Value> {
    let mut object = serde_json::from_str(json).ok()?;
    set_field(&mut object, &["apiVersion"], join_api_version(&key.group, version).into());
    set_field(&mut object, &["kind"], key.kind.as_str().into());
    Some(object)
}
