//! A rollback that automated sync does not undo, until the sources render something else.

use std::fmt;

use serde::{Deserialize, Serialize};
use windlass_api::{
    Application, NameValue, Operation, OperationPhase, OperationState, RevisionHistory, SyncOperation, SyncStrategy,
    SyncStrategyOptions,
};

use super::{Kind, Render, short};
use crate::record::EndReason;

/// The entry of `operation.info` that makes a rollback hold. Argo CD's CRD has no other place for it.
const HOLD_ENTRY: &str = "windlass.dev/hold";
/// The entry that tells a rollback which does not hold from a sync.
const ROLLBACK_ENTRY: &str = "windlass.dev/rollback";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rollback {
    pub from: Render,
    pub to: Vec<String>,
    /// The entry of the history that an automatic rollback syncs to. None for one by hand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub history_id: Option<i64>,
    /// For people: who asked for it, or what was wrong.
    pub cause: String,
    pub phase: Phase,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// It is decided, and has not started.
    Due,
    Running,
    Succeeded,
    Failed,
}

pub fn mark(operation: &mut Operation) {
    operation.info.push(NameValue { name: HOLD_ENTRY.into(), value: "true".into() });
}

pub fn holds(operation: &Operation) -> bool {
    operation.info.iter().any(|entry| entry.name == HOLD_ENTRY)
}

pub fn mark_rollback(operation: &mut Operation) {
    operation.info.push(NameValue { name: ROLLBACK_ENTRY.into(), value: "true".into() });
}

pub fn is_rollback(operation: &Operation) -> bool {
    operation.info.iter().any(|entry| entry.name == HOLD_ENTRY || entry.name == ROLLBACK_ENTRY)
}

impl Rollback {
    pub(super) fn by_hand(from: Render, to: Vec<String>, operation: &Operation) -> Self {
        let cause = match operation.initiated_by.username.as_str() {
            "" => "it was asked for".to_owned(),
            user => format!("{user} asked for it"),
        };
        Self { from, to, history_id: None, cause, phase: Phase::Running }
    }

    /// The sync that deploys an entry of the history again, with no hooks and no prune.
    pub fn sync(application: &Application, entry: &RevisionHistory) -> SyncOperation {
        let RevisionHistory { revision, revisions, source, sources, .. } = entry.clone();
        SyncOperation {
            revision,
            revisions,
            source,
            sources,
            sync_strategy: Some(SyncStrategy { apply: Some(SyncStrategyOptions::default()), hook: None }),
            sync_options: application.spec.sync_options().to_vec(),
            ..SyncOperation::default()
        }
    }

    /// Takes in how far its operation has come. `ended` is about that operation.
    pub fn follow(&mut self, state: &OperationState, ended: Option<EndReason>) {
        let own = if self.history_id.is_some() { Kind::AutomaticRollback } else { Kind::HeldRollback };
        if matches!(self.phase, Phase::Due | Phase::Running) && Kind::of(&state.operation) == own {
            self.phase = match state.phase {
                OperationPhase::Running | OperationPhase::Terminating => Phase::Running,
                OperationPhase::Succeeded => Phase::Succeeded,
                _ if ended == Some(EndReason::Superseded) => Phase::Due,
                OperationPhase::Failed | OperationPhase::Error => Phase::Failed,
            };
        }
    }
}

impl fmt::Display for Rollback {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (way, cause) = (format!("from {} to {}", short(&self.from.revisions), short(&self.to)), &self.cause);
        match self.phase {
            Phase::Due => write!(out, "a rollback {way} is due, because {cause}"),
            Phase::Running => write!(out, "rolling back {way}, because {cause}"),
            Phase::Succeeded => write!(out, "rolled back {way}, because {cause}. This holds until the sources change"),
            Phase::Failed => write!(
                out,
                "the rollback {way} failed, and nothing more is synced until the sources change. It was tried because {cause}"
            ),
        }
    }
}
