//! The reads that a pass asks for. Each is asked at most once in a pass, and only if a decision depends on it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use windlass_api::{Application, ApplicationSource, SyncOperation};
use windlass_core::desired::Desired;
use windlass_core::item::Item;
use windlass_core::object::ApplicationKey;
use windlass_core::sync::Pending;
use windlass_core::sync::lifecycle::Target;
use windlass_policy::Verdict;

use crate::ownership::{Deletion, Ruling};
use crate::plan::Changes;
use crate::{Compared, ReconcileError};

/// Each has the [`Answer`] of the same name, unless it names another.
pub enum Request {
    /// Renders the sources, and compares them with the cluster. It also brings [`crate::Snapshot::sources`] up to date.
    Compared { refresh: Option<Refresh>, operation: Option<Box<OperationSources>> },
    /// Asks the ownership index.
    Ruling(Box<Deletion>),
    /// Puts a version before the Manifest rules, with its place in the project's quota.
    ManifestVerdicts {
        of_pinned: bool,
        /// The sync that is running, if any.
        sync: Option<Box<SyncOperation>>,
        /// Whether an Application rule denies already, so that no quota is to be taken.
        is_denied: bool,
    },
    /// Whether these earlier revisions render the same as the newest.
    SameManifests(Vec<String>),
    /// The Applications that it depends on, and theirs.
    Dependencies,
    /// What an entry of the history declares.
    Deployed(Box<OperationSources>),
    /// The same, compared with the cluster.
    DeployedItems(Box<OperationSources>),
    /// Whether the destination namespace exists.
    HasNamespace,
    /// The holds on those of these actions that take an Application out of a policy, or endanger Windlass itself.
    Safeguards(Vec<Pending>),
    /// What these actions would change.
    Changes(Vec<Pending>),
}

pub enum Answer {
    /// Also answers any later request for which the cluster cannot be read.
    Compared(Box<Result<Compared, ReconcileError>>),
    Ruling(Ruling),
    ManifestVerdicts {
        verdicts: Vec<Verdict>,
        /// Whether it may be allowed once others have made room, which nothing announces.
        awaits_quota: bool,
    },
    SameManifests(bool),
    Dependencies(HashMap<ApplicationKey, Arc<Application>>),
    /// None where it cannot be rendered.
    Deployed(Option<Arc<Desired>>),
    DeployedItems(Option<Vec<Item>>),
    HasNamespace(bool),
    Safeguards(Result<Vec<Verdict>, PlanError>),
    Changes(Result<Changes, PlanError>),
}

/// Why the changes of a plan cannot be worked out.
#[derive(Clone, Debug)]
pub enum PlanError {
    /// Says nothing about the objects, so the operation waits.
    Cluster(String),
    Object(String),
}

/// A request to look at the repositories again.
#[derive(Clone, Copy, Debug)]
pub struct Refresh {
    pub since: Instant,
    /// By a person, and not by a poll.
    pub is_requested: bool,
    pub is_hard: bool,
}

/// What an operation syncs to.
#[derive(Default)]
pub struct OperationSources {
    pub sources: Vec<ApplicationSource>,
    /// Empty, or for each source a revision in place of its `targetRevision`.
    pub revisions: Vec<String>,
    /// Manifests that take the place of a render.
    pub manifests: Vec<String>,
    /// Whether this attempt has yet to resolve its revisions, so that no earlier render will do.
    pub is_unresolved: bool,
    /// Whether it has written anything. It then goes on with what was fetched.
    pub has_begun: bool,
    /// Whether it writes new generated values.
    pub regenerates: bool,
}

impl OperationSources {
    pub fn target(&self) -> Target<'_> {
        Target { sources: &self.sources, revisions: &self.revisions }
    }
}
