//! A settings object that existed, and has been deleted.

use super::SettingError;

/// Reading it as empty would lift whatever it restricted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the {kind} {name} has been deleted; restore it, or create an empty one if none of its settings is wanted")]
pub struct MissingObject {
    pub kind: &'static str,
    pub name: &'static str,
}

impl From<MissingObject> for SettingError {
    fn from(missing: MissingObject) -> Self {
        Self::new("data", missing)
    }
}
