//! What the planner asks for. The executor carries these out and chooses nothing.

use std::sync::Arc;

use serde_json::Value;
use windlass_api::names::{annotation, finalizer};
use windlass_api::{HookType, SyncPhase};

use super::guard::Permit;
use crate::desired::{Declared, Placement};
use crate::diff::Method;
use crate::item::{Item, Observed};
use crate::object::{ObjectKey, items, set_field};

#[derive(Clone, Debug)]
pub struct Action {
    pub subject: Subject,
    pub verb: Verb,
}

#[derive(Clone, Debug)]
pub struct Subject {
    pub key: ObjectKey,
    pub version: String,
    pub phase: SyncPhase,
    pub hook_type: Option<HookType>,
}

#[derive(Clone, Debug)]
pub enum Verb {
    Apply(Apply),
    /// Creates the destination namespace, or gives it the managed metadata, by server-side apply.
    ApplyNamespace(Value),
    Prune(Permit),
    /// Deletes a hook, which is no result of the operation unless it fails.
    DeleteHook {
        permit: Permit,
        /// Whether it makes way for a new run, and so is part of that one's change.
        is_replaced: bool,
    },
    /// Removes the finalizer that keeps a hook until its outcome is stored.
    Release {
        uid: String,
    },
}

#[derive(Clone, Debug)]
pub struct Apply {
    pub declared: Arc<Declared>,
    pub method: Method,
    pub force: Force,
    pub validates: bool,
    pub respects_ignored: bool,
    /// Marks a hook as this run's, so that it is recognised after a restart.
    pub run: Option<String>,
    /// Marks a delete hook with how the hooks are declared, so that a later fix is recognised.
    pub hook_digest: Option<String>,
    /// Whether a delete policy will remove this hook once it has run.
    pub is_cleaned_up: bool,
}

/// When an object is deleted and created anew.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Force {
    Never,
    /// If the server refuses the update as invalid, and would accept the object as a new one.
    OnImmutableField(Permit),
    Always(Permit),
}

impl Force {
    pub fn permit(&self) -> Option<&Permit> {
        match self {
            Self::Never => None,
            Self::OnImmutableField(permit) | Self::Always(permit) => Some(permit),
        }
    }
}

impl Apply {
    pub fn object(&self, name: &str, placement: Placement<'_>) -> Value {
        let mut object = self.declared.object(name, placement);
        if let Some(digest) = &self.hook_digest {
            set_field(&mut object, &["metadata", "annotations", annotation::HOOK_DIGEST], digest.as_str().into());
        }
        if let Some(run) = &self.run {
            set_field(&mut object, &["metadata", "annotations", annotation::HOOK_RUN], run.as_str().into());
            // Without it, a Job's time to live could remove the hook before anyone saw how it ended.
            let mut finalizers = items(&object["metadata"]["finalizers"]).to_vec();
            finalizers.push(finalizer::HOOK.into());
            set_field(&mut object, &["metadata", "finalizers"], finalizers.into());
        }
        object
    }
}

impl Action {
    /// Whether it may delete an object whose deletion needs approval.
    pub fn is_guarded(&self) -> bool {
        let permit = match &self.verb {
            Verb::Prune(permit) | Verb::DeleteHook { permit, .. } => Some(permit),
            Verb::Apply(apply) => apply.force.permit(),
            Verb::ApplyNamespace(_) | Verb::Release { .. } => None,
        };
        permit.is_some_and(Permit::needs_approval)
    }

    /// An action on a live object that is part of no sync phase.
    pub(super) fn on_live(item: &Item, live: &Observed, verb: Verb) -> Self {
        Self {
            subject: Subject {
                key: item.key.clone(),
                version: live.version.clone(),
                phase: SyncPhase::Sync,
                hook_type: None,
            },
            verb,
        }
    }
}
