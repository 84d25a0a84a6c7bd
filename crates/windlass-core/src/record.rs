//! What the controller must remember of an Application and Argo CD's CRD has no field for. It is kept in one annotation,
//! which is written together with the status, and is absent while there is nothing to remember.

mod journal;
mod migration;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use windlass_api::names::annotation::RECORD;
use windlass_api::{Application, Condition, OperationState, Time};

pub use self::journal::{Journal, Outcome, SyncKind, Termination, is_dry_run};
pub use self::migration::migrate;
use crate::approval::{Edit, Hold};
use crate::release::Releases;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// Why the last operation ended, where that decides what comes next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<Ended>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hold: Option<Hold>,
    /// The commits at which the sources began to fail.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub broke_at: Vec<String>,
    /// The commits at which objects left the sources, and which also broke another Application. Their prune waits for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_at: Vec<String>,
    /// The [`fingerprint`] of each warning about the last plan, which no later pass would find again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plan_warnings: Vec<String>,
    /// For each source, the plugin that claimed it by discovery, or nothing. Empty where no plugin rendered any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plugins: Vec<String>,
    /// Whether a render has ever put a decrypted value into anything but a Secret. Live objects may still hold it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_decrypted: bool,
    #[serde(flatten)]
    pub releases: Releases,
    #[serde(flatten)]
    pub journal: Journal,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ended {
    /// Tells the operation from others, since clients replace `operationState` and know nothing of the record.
    pub started_at: Time,
    pub reason: EndReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EndReason {
    /// It made way for a newer commit or a pause. The next sync must run in full even if nothing differs.
    Superseded,
    /// A policy stopped it. It may run again as soon as the policy allows that.
    Denied,
}

#[derive(Serialize, Deserialize)]
struct Versioned {
    version: u32,
    #[serde(flatten)]
    record: Record,
}

impl Record {
    /// One that cannot be read counts as empty. Nothing is approved by it, and a hold is found again by the next pass.
    pub fn of(application: &Application) -> Self {
        let stored = application.metadata.annotation(RECORD).and_then(|text| serde_json::from_str(text).ok());
        let Some(Versioned { version: VERSION, mut record }) = stored else { return Self::default() };
        let state = application.status.operation_state.as_ref();
        record.ended.take_if(|ended| !state.is_some_and(|state| ended.is_of(state)));
        record
    }

    pub fn end_reason(&self) -> Option<EndReason> {
        self.ended.map(|ended| ended.reason)
    }

    /// The change to the annotation that stores this record, if any is needed.
    pub fn edit(&self, application: &Application) -> Option<Edit> {
        let text = if *self == Self::default() {
            None
        } else {
            serde_json::to_string(&Versioned { version: VERSION, record: self.clone() }).ok()
        };
        (text.as_deref() != application.metadata.annotation(RECORD)).then_some((RECORD, text))
    }
}

impl Ended {
    fn is_of(&self, state: &OperationState) -> bool {
        state.started_at == self.started_at && state.phase.is_failure()
    }
}

pub fn fingerprint(condition: &Condition) -> String {
    hex::encode(&Sha256::digest(&condition.message)[..6])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_record_is_stored_only_while_it_says_something_and_only_about_its_own_operation() {
        let state = json!({"phase": "Failed", "startedAt": "2026-03-01T10:00:00Z"});
        let mut application: Application =
            serde_json::from_value(json!({"status": {"operationState": state}})).unwrap();
        assert_eq!(Record::default().edit(&application), None);

        let started_at = application.status.operation_state.as_ref().unwrap().started_at;
        let record = Record { ended: Some(Ended { started_at, reason: EndReason::Denied }), ..Record::default() };
        let (name, text) = record.edit(&application).unwrap();
        application.metadata.annotations.insert(name.into(), text.unwrap());
        assert_eq!((Record::of(&application), record.edit(&application)), (record, None));

        application.status.operation_state = None;
        assert_eq!(Record::of(&application).edit(&application), Some((RECORD, None)));
    }
}
