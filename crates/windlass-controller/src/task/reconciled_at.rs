//! When `status.reconciledAt` moves although the rest of the status stays as it is.
//!
//! Clients such as the Terraform provider edit an Application, and then wait for that field to change.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use jiff::SignedDuration;
use windlass_api::names::annotation::{APPROVALS, APPROVED_PLAN, NOTIFIED, RECORD, REFRESH};
use windlass_api::{Application, Time};

/// A poll moves the field if it is this old. That is every poll by default, and frequent polls cost no more writes.
const MAX_AGE_AT_POLL: SignedDuration = SignedDuration::from_secs(100);

/// The controller changes these itself, in a write that moves the field anyway. The record of notifications is no edit
/// either: a trigger that reads the field would otherwise fire for ever.
const OWN_ANNOTATIONS: [&str; 5] = [APPROVALS, APPROVED_PLAN, NOTIFIED, RECORD, REFRESH];

#[derive(Default)]
pub struct ReconciledAt {
    /// Of what users edit, at the last pass.
    digest: Option<u64>,
    /// The stored value that must be left behind.
    stale: Option<Time>,
}

impl ReconciledAt {
    pub fn observe(&mut self, application: &Application, is_poll: bool, now: Time) {
        let (metadata, stored) = (&application.metadata, application.status.reconciled_at);
        let mut hasher = DefaultHasher::new();
        serde_json::to_vec(&application.spec).unwrap_or_default().hash(&mut hasher);
        let is_users = |(name, _): &(&String, &String)| !OWN_ANNOTATIONS.contains(&name.as_str());
        metadata
            .labels
            .iter()
            .chain(metadata.annotations.iter().filter(is_users))
            .for_each(|entry| entry.hash(&mut hasher));
        let digest = hasher.finish();
        let is_edited = self.digest.replace(digest).is_some_and(|earlier| earlier != digest);
        if is_edited {
            self.stale = stored;
        } else if self.stale != stored {
            self.stale = None;
        }
        if is_poll {
            self.observe_poll(application, now);
        }
    }

    pub fn observe_poll(&mut self, application: &Application, now: Time) {
        let is_old = |at: &Time| now.timestamp().duration_since(at.timestamp()) >= MAX_AGE_AT_POLL;
        self.stale = application.status.reconciled_at.filter(is_old).or(self.stale);
    }

    /// The field has whole seconds, so a write in the second of the last one would not move it.
    pub fn is_due(&self, now: Time) -> bool {
        self.stale.is_some_and(|stale| stale != now)
    }

    pub fn written(&mut self, now: Time) {
        self.stale.take_if(|stale| *stale != now);
    }

    pub fn retry_after(&self) -> Option<Duration> {
        self.stale.map(|_| Duration::from_secs(1))
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn at(second: i64) -> Time {
        Timestamp::from_second(second).unwrap().into()
    }

    #[test]
    fn the_record_of_a_notification_is_no_edit() {
        let (mut application, mut reconciled_at) = (Application::default(), ReconciledAt::default());
        application.status.reconciled_at = Some(at(1));
        reconciled_at.observe(&application, false, at(2));
        for (annotation, is_edit) in [(NOTIFIED, false), ("team", true)] {
            application.metadata.annotations.insert(annotation.into(), "a".into());
            reconciled_at.observe(&application, false, at(3));
            assert_eq!(reconciled_at.is_due(at(3)), is_edit);
        }
    }

    #[test]
    fn it_moves_after_an_edit_and_at_a_poll_but_never_within_the_same_second() {
        let (mut application, mut field) = (Application::default(), ReconciledAt::default());
        application.status.reconciled_at = Some(at(10));
        field.observe(&application, true, at(10));
        assert!(!field.is_due(at(11)));

        application.metadata.labels.insert("team".into(), "shop".into());
        field.observe(&application, false, at(10));
        field.written(at(10));
        assert!(!field.is_due(at(10)) && field.is_due(at(11)) && field.retry_after().is_some());
        field.written(at(11));
        application.status.reconciled_at = Some(at(11));

        field.observe(&application, false, at(200));
        assert!(!field.is_due(at(200)) && field.retry_after().is_none());
        field.observe(&application, true, at(200));
        assert!(field.is_due(at(200)));
    }
}
