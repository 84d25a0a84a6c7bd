//! What the check found. This is also its JSON.

use serde::Serialize;
use windlass_api::ObjectMeta;
use windlass_core::migration::{Difference, Gap};
use windlass_core::object::ObjectKey;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub gaps: Vec<Gap>,
    /// Only those that would be treated differently.
    pub applications: Vec<Divergence>,
    pub application_sets: Vec<Divergence>,
    /// These do not count in the exit status.
    pub notes: Vec<String>,
    pub checked: Checked,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Checked {
    pub applications: usize,
    pub application_sets: usize,
}

#[derive(Default, Serialize)]
pub struct Divergence {
    pub name: String,
    pub differences: Vec<Difference>,
    /// What stops Windlass from comparing or syncing it.
    pub problems: Vec<String>,
    pub writes: Vec<Write>,
}

#[derive(Serialize)]
pub struct Write {
    pub verb: &'static str,
    #[serde(flatten)]
    pub key: ObjectKey,
    pub reason: String,
    pub when: When,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum When {
    /// Without anyone's asking, as soon as sync windows allow.
    AtOnce,
    OnApproval,
    /// With the next sync that a person or a commit starts. A deletion needs one that prunes.
    NextSync,
}

impl Report {
    pub fn is_clean(&self) -> bool {
        self.gaps.is_empty() && self.applications.is_empty() && self.application_sets.is_empty()
    }

    pub fn immediate_writes(&self) -> usize {
        let writes = self.applications.iter().chain(&self.application_sets).flat_map(|one| &one.writes);
        writes.filter(|write| write.when == When::AtOnce).count()
    }
}

impl Divergence {
    pub fn of(metadata: &ObjectMeta, control_namespace: &str) -> Self {
        let ObjectMeta { namespace, name, .. } = metadata;
        let name = if namespace == control_namespace { name.clone() } else { format!("{namespace}/{name}") };
        Self { name, ..Self::default() }
    }

    /// A write that waits for a sync is none where both agree on the status: Argo CD would make it too.
    pub fn is_finding(&self) -> bool {
        !self.differences.is_empty()
            || !self.problems.is_empty()
            || self.writes.iter().any(|write| write.when != When::NextSync)
    }
}
