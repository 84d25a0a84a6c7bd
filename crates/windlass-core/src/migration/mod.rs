//! What would change if Windlass took over an installation of Argo CD.

mod bundled;
mod component;
mod gaps;
mod notifications;
mod parents;
mod processes;
mod rollouts;
mod sensitive;
#[cfg(test)]
mod tests;
pub mod values;
mod verdicts;

use serde::Serialize;

pub use self::component::{Component, NAME_LABEL};
pub use self::gaps::{Inventory, gaps};
pub use self::parents::deploys_argo_cd;
pub use self::processes::webhook_gap;
pub use self::rollouts::new_rollout;
pub use self::verdicts::{Difference, differences};

/// A setting or feature that is in use, and that Windlass lacks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Gap {
    pub topic: Topic,
    pub message: String,
    /// The objects that use it, each as `KIND NAME`.
    pub used_by: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Topic {
    SelfManagement,
    Hydrator,
    Notifications,
    Extensions,
    Clusters,
    Repositories,
    Settings,
    Access,
    Flags,
    Actions,
}

impl Gap {
    pub fn new(topic: Topic, message: impl ToString) -> Self {
        Self { topic, message: message.to_string(), used_by: Vec::new() }
    }

    /// None where nothing uses it.
    fn used(topic: Topic, message: impl ToString, users: impl IntoIterator<Item = String>) -> Option<Self> {
        let used_by: Vec<String> = users.into_iter().collect();
        (!used_by.is_empty()).then(|| Self { used_by, ..Self::new(topic, message) })
    }
}
