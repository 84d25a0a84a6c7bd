//! Stores what a pass decided, if it differs from what is stored.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use windlass_api::names::IN_CLUSTER_SERVER;
use windlass_api::{Application, ApplicationStatus, Time};
use windlass_cluster::ApiError;
use windlass_reconcile::{Event, Requeue, Update};
use windlass_store::{Author, Stored, applications_in};

use super::Reconciler;
use super::reconciled_at::ReconciledAt;
use crate::failures;
use crate::metrics::Counts;

/// A report may be overtaken by newer findings for this long, and then goes out at once.
const MAX_POSTPONEMENT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Writes {
    /// How many were made.
    pub count: u64,
    /// The resource version that the last write led to, and a hash of the status that it sent, if another was stored.
    /// Argo CD's CRD drops Windlass's own fields, so what is stored may never equal what was found.
    last: Option<(String, u64)>,
    postponed_since: Option<Instant>,
    pub reconciled_at: ReconciledAt,
}

fn digest(status: &ApplicationStatus) -> u64 {
    let mut hasher = DefaultHasher::new();
    serde_json::to_vec(status).unwrap_or_default().hash(&mut hasher);
    hasher.finish()
}

impl Reconciler {
    /// Returns the Application as it is stored now. After an error the pass must end, and do nothing that it planned.
    pub(super) async fn store(
        &mut self,
        stored: &Stored,
        mut update: Update,
        mut events: Vec<Event>,
    ) -> Result<Arc<Application>, Requeue> {
        let (store, task, old) = (self.controller.store.clone(), self.task.clone(), &*stored.application);
        let (now, is_urgent, writes) = (Time::from(Timestamp::now()), update.is_urgent(old), &mut self.writes);
        let was_sent = |(version, sent): &(String, u64)| {
            *version == old.metadata.resource_version && *sent == digest(&update.status)
        };
        let is_same = || update.status == old.status || writes.last.as_ref().is_some_and(was_sent);
        if !is_urgent && !writes.reconciled_at.is_due(now) && is_same() {
            writes.postponed_since = None;
            self.note_stored(old, &events);
            return self.current(&old.metadata.resource_version);
        }
        let may_wait =
            !is_urgent && writes.postponed_since.get_or_insert_with(Instant::now).elapsed() < MAX_POSTPONEMENT;
        let _turn = tokio::select! {
            biased;
            turn = store.writer.turn(), if may_wait => turn,
            () = task.wake.notified(), if may_wait => return Err(Requeue::Now),
            else => None,
        };
        writes.postponed_since = None;
        update.status.reconciled_at = Some(now);
        *task.sent_at.lock() = Some(now);
        let api = store.api.observed(Counts::observer(&task.counts, IN_CLUSTER_SERVER));
        let write = async {
            let mut outcome = store.writer.write(&api, stored, &update).await;
            // The history is the one part that nothing needs to go on, so it gives way first.
            while outcome.as_ref().is_err_and(ApiError::is_too_large) && update.status.history.len() > 1 {
                let history = &mut update.status.history;
                history.drain(..history.len() / 2);
                outcome = store.writer.write(&api, stored, &update).await;
            }
            Ok(store.applications.read(outcome?.get())?)
        };
        let written = match task.storing(&old.metadata.resource_version, write).await {
            Ok(written) => written,
            Err(error) => return Err(self.catch_up(old, &error).await),
        };
        let application = written.application.clone();
        let version = application.metadata.resource_version.clone();
        writes.count += 1;
        writes.reconciled_at.written(now);
        writes.last = (application.status != update.status).then(|| (version.clone(), digest(&update.status)));
        events.extend(Event::between(old, &application));
        self.note_stored(&application, &events);
        store.applications.replied(written, Author::Task);
        self.current(&version)
    }

    fn note_stored(&mut self, application: &Application, events: &[Event]) {
        self.memory.note_stored(events);
        self.emit(application, events);
    }

    /// The Application, unless someone has changed it since this resource version.
    fn current(&self, version: &str) -> Result<Arc<Application>, Requeue> {
        let application = self.task.stored().map(|stored| stored.application);
        application.filter(|application| application.metadata.resource_version == version).ok_or(Requeue::Now)
    }

    /// A write usually fails because someone else changed the Application, which the watch is about to report.
    async fn catch_up(&self, stored: &Application, error: &ApiError) -> Requeue {
        let (store, key) = (&self.controller.store, &self.task.key);
        if error.is_not_found() {
            store.applications.deleted_if(key, &stored.metadata.uid);
            return Requeue::Backoff;
        }
        if matches!(error.code(), Some(409 | 422))
            && let Ok(Some(found)) = store.api.get(&applications_in(&key.namespace), &key.name).await
            && let Ok(found) = serde_json::from_value::<Application>(found)
            && found.metadata.resource_version != stored.metadata.resource_version
        {
            store.applications.written(found, Author::Other);
            return Requeue::Now;
        }
        tracing::warn!(application = key.name, namespace = key.namespace, %error, "cannot store the status; trying again");
        if error.is_too_large() || matches!(error.code(), Some(400 | 403 | 422)) {
            let message = format!("the status cannot be stored, so nothing is synced: {error}");
            failures::report_failure(store, stored, &message).await;
        }
        Requeue::Backoff
    }
}
