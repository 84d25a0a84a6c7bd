//! What a pass asks the controller to do, in the order of the fields of [`Decision`].

use std::sync::Arc;

use jiff::Timestamp;
use windlass_api::{Application, ApplicationStatus, Operation};
use windlass_core::approval::Edit;
use windlass_core::object::ApplicationKey;
use windlass_core::record::Record;
use windlass_core::sync::{Action, lifecycle};

use crate::ownership::Claim;
use crate::plan::Gate;
use crate::{Event, Memory};

pub struct Decision {
    /// Replaces the memory that the pass was given.
    pub memory: Memory,
    /// For the ownership index.
    pub claim: Option<Claim>,
    /// The Applications that must look at their repositories again, whichever controller has them.
    pub refreshes: Vec<ApplicationKey>,
    /// If this cannot be stored, nothing that follows is done.
    pub update: Option<Update>,
    pub events: Vec<Event>,
    /// The outcomes of each go to [`Memory::record`].
    pub work: Vec<Work>,
    pub requeue: Requeue,
}

/// What one pass changes in an Application. It never touches the spec.
#[derive(Default)]
pub struct Update {
    pub status: ApplicationStatus,
    /// The request to store, or `Some(None)` to remove it.
    pub operation: Option<Option<Operation>>,
    pub finalizers: Option<Vec<String>>,
    pub serves_refresh: bool,
    /// The record is among them by the time that the pass ends.
    pub annotations: Vec<Edit>,
    pub(crate) record: Record,
}

/// Writes to the destination cluster.
pub struct Work {
    pub purpose: Purpose,
    /// Each batch runs after the one before, unless that one was outdated. The actions of a batch run concurrently.
    pub batches: Vec<Vec<Action>>,
    /// The account to impersonate.
    pub user: Option<String>,
    pub is_dry_run: bool,
    pub gate: Arc<Gate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Releases and deletes the hooks of the running operation. A failure changes no result.
    HookCleanup,
    /// Releases the hooks that no operation follows any more.
    StrayHooks,
    Sync {
        deadline: Option<Timestamp>,
    },
    /// Puts drift back while the operation waits.
    SelfHeal,
    /// A step of the Application's deletion.
    Deletion,
}

/// When the next pass follows, unless something changes before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Requeue {
    Now,
    /// At once if the update took effect, and otherwise at this moment. The reply to the removal of the last finalizer
    /// may be the Application as it was.
    IfUpdated(Option<Timestamp>),
    At(Timestamp),
    /// After a pause that grows with each failure in a row.
    Backoff,
    Never,
}

impl Update {
    /// One that changes nothing.
    pub(crate) fn keeping(stored: &Application) -> Self {
        Self { status: stored.status.clone(), record: Record::of(stored), ..Self::default() }
    }

    /// Whether a sync, a deletion or a person waits for this write.
    pub fn is_urgent(&self, stored: &Application) -> bool {
        self.serves_refresh
            || !self.annotations.is_empty()
            || self.operation.is_some()
            || self.finalizers.is_some()
            || self.status.operation_state != stored.status.operation_state
    }
}

impl Work {
    /// Whether no further write may begin. `application` is the newest version, and absent once it is gone.
    pub fn is_called_off(&self, application: Option<&Application>, now: Timestamp) -> bool {
        let Purpose::Sync { deadline } = self.purpose else { return false };
        deadline.is_some_and(|deadline| now >= deadline) || application.is_none_or(lifecycle::is_withdrawn)
    }
}

impl Requeue {
    pub(crate) fn at(moments: impl IntoIterator<Item = Option<Timestamp>>) -> Self {
        moments.into_iter().flatten().min().map_or(Self::Never, Self::At)
    }

    /// Settles [`Requeue::IfUpdated`].
    pub fn after_update(self, before: &Application, after: &Application) -> Self {
        let is_updated = || {
            before.metadata.finalizers != after.metadata.finalizers || before.status.resources != after.status.resources
        };
        match self {
            Self::IfUpdated(_) if is_updated() => Self::Now,
            Self::IfUpdated(otherwise) => Self::at([otherwise]),
            other => other,
        }
    }
}
