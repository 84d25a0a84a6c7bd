//! What Argo CD's status does not say of operations: which were rollbacks, which was terminated, how the last sync ended
//! before a dry run took its place, and who deleted the Application. It is for people, and decides no write.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use windlass_api::{
    Application, ApplicationStatus, Initiator, Operation, OperationPhase, OperationState, RevisionHistory, Time,
};

use crate::sync::lifecycle;
use crate::{autosync, release};

/// How far apart a request to delete and the deletion may be, by two clocks, and still be the same.
const DELETION_MARGIN: SignedDuration = SignedDuration::from_mins(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Journal {
    /// The entries of the history that a rollback made.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rollback_ids: Vec<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    terminated: Option<Termination>,
    #[serde(skip_serializing_if = "Option::is_none")]
    before_dry_run: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deleted: Option<Deletion>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Termination {
    /// Tells the operation from others.
    started_at: Time,
    /// Empty unless it was asked for through the API.
    pub user: String,
    pub is_timeout: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Deletion {
    user: String,
    at: Time,
}

/// An operation in brief.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub phase: OperationPhase,
    /// When it ended, or else began.
    pub at: Time,
    pub initiated_by: Initiator,
    pub revisions: Vec<String>,
    pub kind: SyncKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub termination: Option<Termination>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SyncKind {
    Sync,
    /// Of objects that someone chose.
    PartialSync,
    SelfHeal,
    Rollback,
    DryRun,
}

impl SyncKind {
    pub fn of(operation: &Operation) -> Self {
        match &operation.sync {
            Some(sync) if sync.dry_run => Self::DryRun,
            _ if release::is_rollback(operation) => Self::Rollback,
            _ if autosync::is_self_heal(operation) => Self::SelfHeal,
            Some(sync) if !sync.resources.is_empty() => Self::PartialSync,
            _ => Self::Sync,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Sync => "Sync",
            Self::PartialSync => "PartialSync",
            Self::SelfHeal => "SelfHeal",
            Self::Rollback => "Rollback",
            Self::DryRun => "DryRun",
        }
    }
}

pub fn is_dry_run(state: &OperationState) -> bool {
    SyncKind::of(&state.operation) == SyncKind::DryRun
}

impl Termination {
    fn is_of(&self, state: &OperationState) -> bool {
        state.started_at == self.started_at && state.phase.is_failure()
    }
}

impl Journal {
    pub fn note_termination(&mut self, state: &OperationState, is_timeout: bool) {
        let user = lifecycle::terminated_by(state).unwrap_or_default().to_owned();
        self.terminated = Some(Termination { started_at: state.started_at, user, is_timeout });
    }

    pub fn note_deletion(&mut self, user: &str, now: Timestamp) {
        self.deleted = Some(Deletion { user: user.to_owned(), at: now.into() });
    }

    /// For the moment at which `operation` takes the place of the one in the `stored` status.
    pub fn note_start(&mut self, stored: &ApplicationStatus, operation: &Operation) {
        if SyncKind::of(operation) != SyncKind::DryRun {
            self.before_dry_run = None;
        } else if let Some(real) = stored.operation_state.as_ref().filter(|state| !is_dry_run(state)) {
            self.before_dry_run = Some(self.outcome(real));
        }
        self.terminated = None;
    }

    /// Takes in what a pass has made of the `stored` status, and forgets what is no longer about it.
    pub fn follow(&mut self, stored: &ApplicationStatus, status: &ApplicationStatus) {
        self.rollback_ids.retain(|id| status.history.iter().any(|entry| entry.id == *id));
        let Some(state) = &status.operation_state else { return };
        if !is_dry_run(state) {
            self.before_dry_run = None;
        } else if let Some(real) = stored.operation_state.as_ref().filter(|state| !is_dry_run(state)) {
            self.before_dry_run = Some(self.outcome(real));
        }
        self.terminated.take_if(|termination| !termination.is_of(state));
        let newest = |status: &ApplicationStatus| status.history.last().map(|entry| entry.id);
        if release::is_rollback(&state.operation) && newest(status) != newest(stored) {
            self.rollback_ids.extend(newest(status));
        }
    }

    pub fn outcome(&self, state: &OperationState) -> Outcome {
        let pinned = state.sync_result.as_ref().map(|result| result.all_revisions());
        let revisions = pinned.or(state.operation.sync.as_ref().map(|sync| sync.all_revisions()));
        Outcome {
            phase: state.phase,
            at: state.finished_at.unwrap_or(state.started_at),
            initiated_by: state.operation.initiated_by.clone(),
            revisions: revisions.unwrap_or_default().to_vec(),
            kind: SyncKind::of(&state.operation),
            termination: self.terminated.clone().filter(|termination| termination.is_of(state)),
        }
    }

    /// The running or last operation that is no dry run.
    pub fn last_sync(&self, status: &ApplicationStatus) -> Option<Outcome> {
        let of_entry = |entry: &RevisionHistory| Outcome {
            phase: OperationPhase::Succeeded,
            at: entry.deployed_at,
            initiated_by: entry.initiated_by.clone(),
            revisions: entry.all_revisions().to_vec(),
            kind: if self.rollback_ids.contains(&entry.id) { SyncKind::Rollback } else { SyncKind::Sync },
            termination: None,
        };
        match status.operation_state.as_ref().filter(|state| !is_dry_run(state)) {
            Some(state) => Some(self.outcome(state)),
            None => self.before_dry_run.clone().or_else(|| status.history.last().map(of_entry)),
        }
    }

    /// The newest entry of the history, unless a later sync may have written something else.
    pub fn current_entry<'a>(&self, status: &'a ApplicationStatus) -> Option<&'a RevisionHistory> {
        let (entry, last) = (status.history.last()?, self.last_sync(status)?);
        let is_intact = last.phase == OperationPhase::Succeeded && last.kind != SyncKind::PartialSync;
        (is_intact && last.revisions == entry.all_revisions()).then_some(entry)
    }

    /// The entry that was deployed before what runs now. After a rollback there is none, since that is the bad release.
    pub fn previous_entry<'a>(&self, status: &'a ApplicationStatus) -> Option<&'a RevisionHistory> {
        let Some(current) = self.current_entry(status) else { return status.history.last() };
        let is_same = |entry: &RevisionHistory| {
            (entry.all_revisions(), entry.all_sources()) == (current.all_revisions(), current.all_sources())
        };
        let newest_first = status.history.iter().rev();
        let mut decisive = newest_first.filter(|entry| !is_same(entry) || self.rollback_ids.contains(&entry.id));
        decisive.next().filter(|entry| !is_same(entry))
    }

    /// Who asked the API for the deletion that is under way. A request that failed earlier names nobody.
    pub fn deleted_by(&self, application: &Application) -> Option<&str> {
        let (asked, began) = self.deleted.as_ref().zip(application.metadata.deletion_timestamp)?;
        (began.timestamp().duration_since(asked.at.timestamp()).abs() <= DELETION_MARGIN).then_some(&asked.user)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The history has an entry for each letter of `deployed`, which is its revision.
    fn status(deployed: &str, phase: &str, sync: Value) -> ApplicationStatus {
        let history: Vec<_> = deployed.chars().enumerate().map(|(id, at)| json!({"id": id, "revision": at})).collect();
        let state = json!({"phase": phase, "operation": {"sync": sync}});
        serde_json::from_value(json!({"history": history, "operationState": state})).unwrap()
    }

    #[test]
    fn a_terminated_sync_outlasts_dry_runs_and_not_the_next_sync() {
        let (failed, mut journal) = (status("ab", "Failed", json!({"revision": "c"})), Journal::default());
        journal.note_termination(failed.operation_state.as_ref().unwrap(), true);
        let dry_run = status("ab", "Succeeded", json!({"revision": "b", "dryRun": true}));
        journal.follow(&failed, &dry_run);
        journal.note_start(&dry_run, &dry_run.operation_state.as_ref().unwrap().operation);
        let last = journal.last_sync(&dry_run).unwrap();
        assert_eq!((last.phase, last.termination.unwrap().is_timeout), (OperationPhase::Failed, true));
        assert_eq!(journal.current_entry(&dry_run), None);
        assert_eq!(journal.previous_entry(&dry_run).unwrap().revision, "b");

        journal.follow(&dry_run, &status("abc", "Succeeded", json!({"revision": "c"})));
        assert_eq!(journal, Journal::default());
    }

    #[test]
    fn the_way_back_skips_repeated_syncs_and_does_not_lead_to_what_was_rolled_back() {
        let (before, mut journal) = (status("abb", "Succeeded", json!({"revision": "b"})), Journal::default());
        assert_eq!(journal.previous_entry(&before).unwrap().revision, "a");

        let mut after = status("abba", "Succeeded", json!({"revision": "a"}));
        release::mark_rollback(&mut after.operation_state.as_mut().unwrap().operation);
        journal.follow(&before, &after);
        journal.follow(&after, &after);
        assert_eq!((journal.rollback_ids.as_slice(), journal.previous_entry(&after)), ([3].as_slice(), None));
    }
}
