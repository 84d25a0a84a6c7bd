//! An Application's objects and their descendants, as the API shows them.

use crate::meta::{StringMap, Time};
use crate::source::NameValue;
use crate::status::Health;

shapes! {
    pub struct ApplicationTree {
        pub nodes: Vec<ResourceNode>,
        /// The objects in the destination namespace that no Application manages, where the project asks for them.
        pub orphaned_nodes: Vec<ResourceNode>,
    }

    /// One object. A declared one that does not exist has no `uid`.
    pub struct ResourceNode {
        pub group: String,
        pub version: String,
        pub kind: String,
        pub namespace: String,
        pub name: String,
        pub uid: String,
        pub parent_refs: Vec<ResourceRef>,
        pub info: Vec<NameValue>,
        pub networking_info: Option<NetworkingInfo>,
        pub resource_version: String,
        pub images: Vec<String>,
        pub health: Option<Health>,
        pub created_at: Option<Time>,
    }

    pub struct ResourceRef {
        pub group: String,
        pub version: String,
        pub kind: String,
        pub namespace: String,
        pub name: String,
        pub uid: String,
    }

    /// How traffic reaches an object, and where it goes from there.
    pub struct NetworkingInfo {
        pub target_labels: StringMap,
        pub target_refs: Vec<ResourceRef>,
        pub labels: StringMap,
        pub ingress: Vec<LoadBalancerAddress>,
        #[serde(rename = "externalURLs")]
        pub external_urls: Vec<String>,
    }

    pub struct LoadBalancerAddress {
        pub ip: String,
        pub hostname: String,
    }
}

impl ResourceNode {
    pub fn reference(&self) -> ResourceRef {
        let Self { group, version, kind, namespace, name, uid, .. } = self;
        ResourceRef {
            group: group.clone(),
            version: version.clone(),
            kind: kind.clone(),
            namespace: namespace.clone(),
            name: name.clone(),
            uid: uid.clone(),
        }
    }
}
