//! `syncResult.resources`: what an operation has done with each object. It is all that the planner remembers.

use std::collections::HashMap;

use windlass_api::{OperationPhase, OperationState, ResourceResult, ResultCode, SyncPhase};

use super::action::{Action, Subject, Verb};
use crate::object::ObjectKey;

/// How many objects a message names before it counts the rest.
const MAX_LISTED: usize = 5;

/// What came of an action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done(String),
    /// The object was not what the plan took it for. Nothing was changed, and the next plan sees it as it is.
    Outdated,
    Failed(String),
}

pub(super) struct Results<'a> {
    entries: &'a mut Vec<ResourceResult>,
    positions: HashMap<(ObjectKey, Option<SyncPhase>), usize>,
}

/// Only a hook can take part in several phases. A Namespace that was moved to an earlier one is still the same task.
fn slot(key: ObjectKey, is_hook: bool, phase: Option<SyncPhase>) -> (ObjectKey, Option<SyncPhase>) {
    (key, phase.filter(|_| is_hook))
}

impl<'a> Results<'a> {
    pub fn of(state: &'a mut OperationState) -> Self {
        let entries = &mut state.sync_result.get_or_insert_default().resources;
        let slot = |entry: &ResourceResult| slot(key_of(entry), entry.hook_type.is_some(), entry.sync_phase);
        Self {
            positions: entries.iter().enumerate().map(|(position, entry)| (slot(entry), position)).collect(),
            entries,
        }
    }

    fn position(&self, subject: &Subject) -> Option<usize> {
        self.positions.get(&slot(subject.key.clone(), subject.hook_type.is_some(), Some(subject.phase))).copied()
    }

    pub fn get(&self, subject: &Subject) -> Option<&ResourceResult> {
        self.entries.get(self.position(subject)?)
    }

    pub fn is_running(&self, subject: &Subject) -> bool {
        self.get(subject).is_some_and(|entry| entry.hook_phase == Some(OperationPhase::Running))
    }

    pub fn set(
        &mut self,
        subject: &Subject,
        status: ResultCode,
        progress: OperationPhase,
        message: String,
        images: &[String],
    ) {
        let key = subject.key.clone();
        let entry = ResourceResult {
            group: key.group,
            version: subject.version.clone(),
            kind: key.kind,
            namespace: key.namespace,
            name: key.name,
            status: Some(status),
            message,
            hook_type: subject.hook_type,
            hook_phase: Some(progress),
            sync_phase: Some(subject.phase),
            images: images.to_vec(),
        };
        match self.position(subject).and_then(|position| self.entries.get_mut(position)) {
            Some(earlier) => *earlier = entry,
            None => {
                self.positions.insert(
                    slot(subject.key.clone(), subject.hook_type.is_some(), Some(subject.phase)),
                    self.entries.len(),
                );
                self.entries.push(entry);
            }
        }
    }

    pub fn fail(&mut self, subject: &Subject, message: String) {
        self.set(subject, ResultCode::SyncFailed, OperationPhase::Failed, message, &[]);
    }

    /// Notes how far an applied object has come. An empty message leaves the earlier one.
    pub fn advance(&mut self, subject: &Subject, progress: OperationPhase, message: String) {
        if let Some(entry) = self.position(subject).and_then(|position| self.entries.get_mut(position)) {
            entry.hook_phase = Some(progress);
            if !message.is_empty() {
                entry.message = message;
            }
        }
    }

    pub fn has_reached(&self, phase: SyncPhase) -> bool {
        self.entries.iter().any(|entry| entry.sync_phase == Some(phase))
    }

    pub fn failed(&self) -> impl Iterator<Item = &ResourceResult> {
        self.entries.iter().filter(|entry| entry.hook_phase.is_some_and(OperationPhase::is_failure))
    }

    /// What went wrong, if anything did.
    pub fn failures(&self) -> Option<String> {
        let describe = |entry: &ResourceResult| match entry.status {
            // The message of a failed write names its object already.
            Some(ResultCode::SyncFailed) => entry.message.clone(),
            _ => format!("{} failed: {}", key_of(entry), entry.message),
        };
        Some(listed(self.failed().map(describe))).filter(|text| !text.is_empty())
    }
}

fn key_of(entry: &ResourceResult) -> ObjectKey {
    ObjectKey::new(&entry.group, &entry.kind, &entry.namespace, &entry.name)
}

pub(super) fn listed(mut entries: impl Iterator<Item = String>) -> String {
    let shown = entries.by_ref().take(MAX_LISTED).collect::<Vec<_>>().join("; ");
    match entries.count() {
        0 => shown,
        rest => format!("{shown}; and {rest} more"),
    }
}

/// Enters the outcomes of a step's actions into the operation's state.
pub fn record<'a>(state: &mut OperationState, outcomes: impl IntoIterator<Item = (&'a Action, Outcome)>) {
    let is_dry_run = state.operation.sync.as_ref().is_some_and(|sync| sync.dry_run);
    let mut results = Results::of(state);
    for (Action { subject, verb }, outcome) in outcomes {
        match (verb, outcome) {
            (_, Outcome::Failed(cause)) => {
                let origin = if let Verb::Apply(apply) = verb {
                    format!(" ({})", apply.declared.manifest.origin)
                } else {
                    String::new()
                };
                results.fail(subject, format!("{}{origin}: {cause}", subject.key));
            }
            (Verb::Apply(apply), Outcome::Done(message)) => {
                let progress = if is_dry_run { OperationPhase::Succeeded } else { OperationPhase::Running };
                results.set(subject, ResultCode::Synced, progress, message, &apply.declared.images);
            }
            (Verb::ApplyNamespace(_), Outcome::Done(message)) => {
                results.set(subject, ResultCode::Synced, OperationPhase::Succeeded, message, &[])
            }
            (Verb::Prune(_), Outcome::Done(message)) => {
                results.set(subject, ResultCode::Pruned, OperationPhase::Succeeded, message, &[])
            }
            (Verb::DeleteHook { .. } | Verb::Release { .. }, _) | (_, Outcome::Outdated) => {}
        }
    }
}
