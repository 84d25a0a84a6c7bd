//! Stores what a pass found, if it differs from what is stored.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use windlass_api::names::IN_CLUSTER_SERVER;
use windlass_api::{Application, ApplicationStatus, Time};
use windlass_cluster::ApiError;
use windlass_core::{conditions, record};

use super::timestamp::ReconciledAt;
use super::{Reconciler, Then};
use crate::metrics::Counts;
use crate::writer::Update;

/// A report may be overtaken by newer findings for this long, and then goes out at once.
const MAX_POSTPONEMENT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Stored {
    /// How many writes were made.
    pub count: u64,
    /// The resource version that the last write led to, and a hash of the status that it sent. Argo CD's CRD drops
    /// Windlass's own fields, so what is stored may never equal what was found.
    last: Option<(String, u64)>,
    postponed_since: Option<Instant>,
    pub timestamp: ReconciledAt,
}

fn digest(status: &ApplicationStatus) -> u64 {
    let mut hasher = DefaultHasher::new();
    serde_json::to_vec(status).unwrap_or_default().hash(&mut hasher);
    hasher.finish()
}

impl Reconciler {
    /// Returns the Application as it is stored now. After an error the pass must end, and do nothing that it planned.
    pub(super) async fn store(&mut self, stored: &Application, mut update: Update) -> Result<Arc<Application>, Then> {
        let (context, slot) = (self.context.clone(), self.slot.clone());
        let now = Time::from(Timestamp::now());
        update.status.conditions =
            conditions::settle(std::mem::take(&mut update.status.conditions), &stored.status.conditions, now);
        let shown: Vec<String> = update.status.conditions.iter().map(record::fingerprint).collect();
        update.record.plan_warnings.sort();
        update.record.plan_warnings.dedup();
        update.record.plan_warnings.retain(|warning| shown.contains(warning));
        update.annotations.extend(update.record.edit(stored));
        let is_urgent = update.is_urgent(stored);
        let was_sent = |(version, sent): &(String, u64)| {
            *version == stored.metadata.resource_version && *sent == digest(&update.status)
        };
        let is_same = || update.status == stored.status || self.stored.last.as_ref().is_some_and(was_sent);
        if !is_urgent && !self.stored.timestamp.is_due(now) && is_same() {
            self.stored.postponed_since = None;
            return self.current(&stored.metadata.resource_version);
        }
        let may_wait =
            !is_urgent && self.stored.postponed_since.get_or_insert_with(Instant::now).elapsed() < MAX_POSTPONEMENT;
        let _turn = tokio::select! {
            biased;
            turn = context.writer.turn(), if may_wait => turn,
            () = slot.wake.notified(), if may_wait => return Err(Then::Again),
            else => None,
        };
        self.stored.postponed_since = None;
        update.status.reconciled_at = Some(now);
        *slot.sent_at.lock() = Some(now);
        let api = context.api.observed(Counts::observer(&slot.counts, IN_CLUSTER_SERVER));
        let has_annotations = slot.seen().is_some_and(|seen| seen.has_annotations);
        let mut outcome = context.writer.write(&api, stored, has_annotations, &update).await;
        // The history is the one part that nothing needs to go on, so it gives way first.
        while outcome.as_ref().is_err_and(ApiError::is_too_large) && update.status.history.len() > 1 {
            let history = &mut update.status.history;
            history.drain(..history.len() / 2);
            outcome = context.writer.write(&api, stored, has_annotations, &update).await;
        }
        match outcome {
            Ok(written) => {
                let version = written.metadata.resource_version.clone();
                self.stored.count += 1;
                self.stored.timestamp.written(now);
                self.stored.last = Some((version.clone(), digest(&update.status)));
                context.events.changes(stored, &written);
                context.applications.replied(&slot, written, None);
                self.current(&version)
            }
            Err(error) => Err(self.catch_up(stored, &error).await),
        }
    }

    /// The Application, unless someone has changed it since this resource version.
    fn current(&self, version: &str) -> Result<Arc<Application>, Then> {
        let application = self.slot.seen().map(|seen| seen.application);
        application.filter(|application| application.metadata.resource_version == version).ok_or(Then::Again)
    }

    /// A write usually fails because someone else changed the Application, which the watch is about to report.
    async fn catch_up(&self, stored: &Application, error: &ApiError) -> Then {
        let key = &self.slot.key;
        if error.is_not_found() {
            self.context.applications.deleted_if(key, &stored.metadata.uid);
            return Then::Retry;
        }
        if matches!(error.code(), Some(409 | 422))
            && let Ok(Some(found)) = self.context.api.get(&key.resource(), &key.name).await
            && let Ok(found) = serde_json::from_value::<Application>(found)
            && found.metadata.resource_version != stored.metadata.resource_version
        {
            self.slot.check_author(&self.context, stored, &found);
            self.context.applications.replied(&self.slot, found, Some(Instant::now()));
            return Then::Again;
        }
        tracing::warn!(application = key.name, namespace = key.namespace, %error, "cannot store the status; trying again");
        if error.is_too_large() || matches!(error.code(), Some(400 | 403 | 422)) {
            let message = format!("the status cannot be stored, so nothing is synced: {error}");
            crate::failures::report_failure(&self.context, stored, &message).await;
        }
        Then::Retry
    }
}
