//! What a rule says of one object.

use std::fmt;

use serde::{Deserialize, Serialize};
use windlass_api::PolicyAction;
use windlass_core::object::ObjectKey;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Verdict {
    pub action: PolicyAction,
    pub policy: String,
    pub rule: String,
    /// Absent where the rule itself is at fault.
    pub object: Option<ObjectKey>,
    pub message: String,
}

/// `policy team-a, rule no-latest: apps/Deployment shop/web: pin the image`
impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "policy {}, rule {}", self.policy, self.rule)?;
        if let Some(object) = &self.object {
            write!(formatter, ": {object}")?;
        }
        if !self.message.is_empty() {
            write!(formatter, ": {}", self.message)?;
        }
        Ok(())
    }
}
