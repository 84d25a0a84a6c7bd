//! What an Application is doing, from its record and its annotations, and what the API adds to that record.

use jiff::Timestamp;
use serde_json::Value;
use windlass_api::{Application, Operation, Time};
use windlass_core::object::{remove_field, set_field};
use windlass_core::pause::Pause;
use windlass_core::record::{Journal, Outcome, Record};
use windlass_wire::messages::activity::{self, Activity};

use crate::Caller;

pub fn of(application: &Application, now: Timestamp) -> Activity {
    let Record { journal, releases, .. } = Record::of(application);
    let running = application.status.operation_state.as_ref().filter(|state| !state.phase.is_finished());
    let last = running.map(|state| journal.outcome(state)).or_else(|| journal.last_sync(&application.status));
    Activity {
        last_operation: last.map(outcome),
        pause: Pause::of(application, now).map(|pause| activity::Pause {
            username: pause.user(),
            reason: pause.reason(),
            until: pause.ends_at().map(Time::from),
            unreadable_end: pause.unreadable_end(),
        }),
        rollback: releases.setback().map(|setback| activity::Rollback {
            phase: setback.stage.as_str().to_owned(),
            from: setback.from.to_vec(),
            to: setback.to.to_vec(),
            cause: setback.cause.to_owned(),
        }),
        deleted_by: journal.deleted_by(application).unwrap_or_default().to_owned(),
    }
}

pub fn outcome(Outcome { phase, at, initiated_by, revisions, kind, termination }: Outcome) -> activity::Outcome {
    activity::Outcome {
        phase: phase.as_str().to_owned(),
        kind: kind.as_str().to_owned(),
        at,
        username: initiated_by.username,
        automated: initiated_by.automated,
        revisions,
        termination: termination.map(|termination| activity::Termination {
            username: termination.user,
            is_timeout: termination.is_timeout,
        }),
    }
}

pub fn annotate(object: &mut Value, name: &str, value: Option<&str>) {
    match value {
        Some(value) => set_field(object, &["metadata", "annotations", name], value.into()),
        None => drop(remove_field(object, &["metadata", "annotations", name])),
    }
}

/// `object` is about to be stored in place of `current`.
fn note(object: &mut Value, current: &Application, edit: impl FnOnce(&mut Journal)) {
    let mut record = Record::of(current);
    let before = record.journal.clone();
    edit(&mut record.journal);
    if record.journal != before
        && let Some((name, value)) = record.edit(current)
    {
        annotate(object, name, value.as_deref());
    }
}

pub fn note_start(object: &mut Value, current: &Application, operation: &Operation) {
    note(object, current, |journal| journal.note_start(&current.status, operation));
}

pub fn note_deletion(object: &mut Value, current: &Application, caller: &Caller) {
    if current.metadata.deletion_timestamp.is_none() {
        note(object, current, |journal| journal.note_deletion(caller.name(), Timestamp::now()));
    }
}
