//! A plan is the ordered list of the changes that a sync or a cascading deletion will make.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::object::{ObjectKey, join_api_version, set_field};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeVerb {
    Create,
    Update,
    /// Deletes the object and creates it anew.
    Replace,
    Delete,
}

/// The objects may be Secrets, so `Debug` omits them.
#[derive(Clone, PartialEq, Eq)]
pub struct Change {
    pub verb: ChangeVerb,
    pub key: ObjectKey,
    /// Of the live object. Empty for a creation.
    pub uid: String,
    pub reason: String,
    pub is_hook: bool,
    /// What is declared. Absent for a deletion.
    pub object: Option<Value>,
    /// What is live. Absent for a creation.
    pub old_object: Option<Value>,
}

impl Change {
    /// The same change as it would look under the object's other key, for rules that ask for that kind. It keeps its
    /// own key, so that a verdict names the change that is in the plan.
    pub fn views(&self) -> impl Iterator<Item = Self> {
        self.key.known_alias().into_iter().map(|alias| {
            let retyped = |object: &Value| {
                let mut object = object.clone();
                set_field(&mut object, &["apiVersion"], join_api_version(&alias.group, "v1").into());
                set_field(&mut object, &["kind"], alias.kind.as_str().into());
                object
            };
            Self {
                object: self.object.as_ref().map(retyped),
                old_object: self.old_object.as_ref().map(retyped),
                ..self.clone()
            }
        })
    }
}

impl ChangeVerb {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Replace => "replace",
            Self::Delete => "delete",
        }
    }
}

impl fmt::Display for ChangeVerb {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

/// `delete ConfigMap shop/a (UID 1f3…)`
impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.verb, self.key)?;
        if self.uid.is_empty() { Ok(()) } else { write!(formatter, " (UID {})", self.uid) }
    }
}

impl fmt::Debug for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
