//! Format version 1 kept the record's facts in the wording of messages. This reads them once, when a controller first
//! meets an Application that has no record.

use windlass_api::Application;
use windlass_api::names::annotation::{DELETION_APPROVED, RECORD};

use super::{EndReason, Ended, Record, fingerprint};
use crate::approval::{Hold, Scope};
use crate::conditions::ConditionType;

const DIGEST_LENGTH: usize = 32;

/// None where there is nothing to convert.
pub fn migrate(application: &Application) -> Option<Record> {
    if application.metadata.annotation(RECORD).is_some() {
        return None;
    }
    let (status, conditions) = (&application.status, || application.status.conditions.iter());
    let ended = status.operation_state.as_ref().filter(|state| state.phase.is_failure()).and_then(|state| {
        let reasons = [("superseded by", EndReason::Superseded), ("denied by policy: ", EndReason::Denied)];
        let (_, reason) = reasons.into_iter().find(|(wording, _)| state.message.starts_with(wording))?;
        Some(Ended { started_at: state.started_at, reason })
    });
    let commits =
        conditions().filter_map(|found| found.message.rsplit_once(" (failing since commit ")?.1.strip_suffix(')'));
    let record = Record {
        left_at: Vec::new(),
        releases: Default::default(),
        journal: Default::default(),
        plugins: Vec::new(),
        has_decrypted: false,
        ended,
        hold: conditions()
            .find(|found| found.kind == ConditionType::ApprovalPendingWarning)
            .and_then(|found| hold(&found.message)),
        broke_at: commits.flat_map(|commits| commits.split(", ")).map(str::to_owned).collect(),
        plan_warnings: conditions()
            .filter(|found| found.message.starts_with("in the last sync: "))
            .map(fingerprint)
            .collect(),
    };
    (record != Record::default()).then_some(record)
}

fn hold(message: &str) -> Option<Hold> {
    let (digest, rest) = message.strip_prefix("waiting for approval of plan ")?.split_at_checked(DIGEST_LENGTH)?;
    let (list, advice) = rest.strip_prefix(": ")?.rsplit_once(". Approve it with")?;
    Some(Hold {
        digest: digest.to_owned(),
        scope: if advice.contains(DELETION_APPROVED) { Scope::Deletions } else { Scope::Everything },
        changes: list.split("; ").map(str::to_owned).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Applications as the release with format version 1 stored them.
    fn released(name: &str) -> Application {
        let all: Vec<Application> = serde_json::from_str(include_str!("format-1.json")).unwrap();
        all.into_iter().find(|application| application.metadata.name == name).unwrap()
    }

    #[test]
    fn a_hold_keeps_its_digest_its_scope_and_its_message() {
        for (name, scope) in [("held-by-option", Scope::Deletions), ("held-by-rule", Scope::Everything)] {
            let application = released(name);
            let hold = migrate(&application).unwrap().hold.unwrap();
            assert_eq!(hold.scope, scope);
            assert_eq!(hold.message(&application), application.status.operation_state.as_ref().unwrap().message);
        }
    }

    #[test]
    fn the_end_of_an_operation_a_breakage_and_a_warning_are_carried_over() {
        assert_eq!(migrate(&released("denied")).unwrap().end_reason(), Some(EndReason::Denied));
        assert_eq!(migrate(&released("superseded")).unwrap().end_reason(), Some(EndReason::Superseded));
        assert_eq!(migrate(&released("broken")).unwrap().broke_at.concat().len(), 40);
        assert_eq!(migrate(&released("warned")).unwrap().plan_warnings.len(), 1);
        assert_eq!(migrate(&released("failed")), None);
    }

    #[test]
    fn it_happens_once() {
        let mut application = released("denied");
        let record = migrate(&application).unwrap();
        let (name, text) = record.edit(&application).unwrap();
        application.metadata.annotations.insert(name.into(), text.unwrap());
        assert_eq!((migrate(&application), Record::of(&application)), (None, record));
    }
}
