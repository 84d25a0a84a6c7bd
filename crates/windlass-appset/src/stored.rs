//! An ApplicationSet as the API server holds it.

use serde::Deserialize;
use serde_json::Value;
use windlass_api::{ApplicationSet, ApplicationSetSpec, ApplicationSetStatus, ObjectMeta};
use windlass_cluster::watch::ordinal;

#[derive(Debug)]
pub struct Stored {
    pub set: ApplicationSet,
    /// Why the spec, which is then empty, could not be read. The CRD does not check its free-form parts.
    pub unreadable: Option<String>,
}

impl Stored {
    pub fn read(object: &Value) -> Self {
        let spec = ApplicationSetSpec::deserialize(&object["spec"]);
        let unreadable = spec.as_ref().err().map(ToString::to_string);
        let mut metadata = ObjectMeta::deserialize(&object["metadata"]).unwrap_or_default();
        metadata.annotations.remove(windlass_api::names::annotation::LAST_APPLIED);
        let status = ApplicationSetStatus::deserialize(&object["status"]).unwrap_or_default();
        let set = ApplicationSet { metadata, spec: spec.unwrap_or_default(), status, ..ApplicationSet::default() };
        Self { set, unreadable }
    }

    pub fn is_newer_than(&self, other: &Self) -> bool {
        ordinal(&self.set.metadata.resource_version) > ordinal(&other.set.metadata.resource_version)
    }
}
