//! What is remembered of an Application's releases: a rollback that holds, and the trial of `windlass.dev/auto-rollback`.

mod rollback;
mod setback;
mod trial;

use serde::{Deserialize, Serialize};
use windlass_api::{Application, ApplicationSource, ApplicationStatus, HealthCode, Operation, OperationState, Time};

pub use self::rollback::{Phase, Rollback, holds, is_rollback, mark, mark_rollback};
pub use self::setback::{Setback, SetbackStage};
pub use self::trial::{Facts, Trial, trial_time};
use crate::approval::ApprovalKey;
use crate::autosync;
use crate::desired::Desired;

const DIGEST_BYTES: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Releases {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rollback: Option<Rollback>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
    /// The newest entry of the history that was seen Healthy. It is kept only for automatic rollbacks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub healthy_id: Option<i64>,
    /// When a sync last changed anything, where later ones found nothing to change. A soak counts from then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_at: Option<Time>,
}

/// Tells one render from another. The digests are keyed, since the manifests hold secrets that could be guessed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Render {
    pub revisions: Vec<String>,
    sources: String,
    /// Empty where the sources could not be rendered.
    manifests: String,
}

/// What an operation is to the releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A dry run, a self-heal, or a sync of some objects.
    Partial,
    Automated,
    Manual,
    AutomaticRollback,
    HeldRollback,
}

impl Kind {
    pub fn of(operation: &Operation) -> Self {
        let is_whole = operation.sync.as_ref().is_some_and(|sync| !sync.dry_run && sync.resources.is_empty());
        match (is_whole, holds(operation), operation.initiated_by.automated) {
            (false, ..) => Self::Partial,
            (true, true, true) => Self::AutomaticRollback,
            (true, true, false) => Self::HeldRollback,
            (true, false, true) => Self::Automated,
            (true, false, false) => Self::Manual,
        }
    }
}

impl Render {
    pub fn new(
        sources: &[ApplicationSource],
        revisions: &[String],
        desired: Option<&Desired>,
        key: &ApprovalKey,
    ) -> Self {
        let sources = serde_json::to_string(sources).unwrap_or_default();
        Self {
            revisions: revisions.to_vec(),
            // This one must outlast a new key, and says no more than the spec does.
            sources: ApprovalKey::new(b"sources").hash(&sources, DIGEST_BYTES),
            manifests: desired.map(|desired| key.hash(desired.digest(), DIGEST_BYTES)).unwrap_or_default(),
        }
    }

    /// The same inputs count as the same render, whatever a plugin makes of them this time.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (!self.manifests.is_empty() && self.manifests == other.manifests)
            || (&self.revisions, &self.sources) == (&other.revisions, &other.sources)
    }
}

/// An operation at its first step.
pub struct Start<'a> {
    pub state: &'a OperationState,
    /// Whether every object is as it declares already.
    pub changes_nothing: bool,
    /// Give what it syncs to, and what the sources hold now. Each may take a look at every manifest.
    pub target: &'a dyn Fn() -> Render,
    pub newest: &'a dyn Fn() -> Render,
}

impl Releases {
    /// `status` is what this pass reports.
    pub fn begin(&mut self, application: &Application, status: &ApplicationStatus, start: &Start<'_>) {
        let operation = &start.state.operation;
        if operation.sync.as_ref().is_some_and(|sync| sync.dry_run) {
            return;
        }
        let last_deployed = status.history.last().map(|entry| entry.deployed_at);
        self.changed_at = self.changed_at.or(last_deployed).filter(|_| start.changes_nothing);
        match Kind::of(operation) {
            Kind::Partial | Kind::AutomaticRollback => {}
            Kind::Manual => (self.rollback, self.trial) = (None, None),
            Kind::HeldRollback => {
                let rollback = Rollback::by_hand((start.newest)(), (start.target)().revisions, operation);
                (self.rollback, self.trial) = (Some(rollback), None);
            }
            Kind::Automated => {
                self.rollback = None;
                if trial_time(application).is_ok_and(|time| time.is_some()) {
                    self.begin_trial(application, status, start);
                }
            }
        }
    }

    /// Since when the Application has been Synced and Healthy, given that it is. Times are stored in whole seconds, so
    /// it may be up to one later.
    pub fn steady_since(&self, status: &ApplicationStatus) -> Option<Time> {
        let is_real = |state: &&OperationState| state.operation.sync.as_ref().is_some_and(|sync| !sync.dry_run);
        let synced_at = status.operation_state.as_ref().filter(is_real).and_then(|state| state.finished_at);
        let changed_at = self.changed_at.or(synced_at.max(status.history.last().map(|entry| entry.deployed_at)));
        changed_at.max(status.health.as_ref().and_then(|health| health.last_transition_time))
    }

    fn note_health(&mut self, application: &Application, status: &ApplicationStatus) {
        if status.health_code() == HealthCode::Healthy
            && let Some(entry) = autosync::last_deployed(application)
        {
            self.healthy_id = Some(entry.id);
        }
    }
}

/// Commits as Git abbreviates them, and any other revision in full.
pub fn short(revisions: &[String]) -> String {
    let is_commit = |id: &str| id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    revisions.iter().map(|id| id.get(..7).filter(|_| is_commit(id)).unwrap_or(id)).collect::<Vec<_>>().join(",")
}
