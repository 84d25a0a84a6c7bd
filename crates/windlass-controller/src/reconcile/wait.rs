//! Between two passes.
//!
//! Most pushes to a large repository change nothing for most of its Applications. Each makes sure of that by its
//! render, and then leaves the new commit for its next pass to report, so that a busy repository does not have
//! thousands of statuses rewritten for every commit.

use std::time::Duration;

use tokio::time::Instant;
use windlass_core::push;

use super::Reconciler;
use crate::polls::Due;

/// The longest wait for a poll by default. It matters where polls are rarer, or off.
const MAX_UNREPORTED: Duration = Duration::from_secs(180);

impl Reconciler {
    /// Returns when a pass is called for.
    pub(super) async fn wait(&mut self, timeout: Option<Duration>) {
        let mut deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            let due = tokio::select! {
                due = self.polls.next_due() => due,
                () = self.slot.wake.notified() => return,
                () = tokio::time::sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => return,
                () = self.context.stop.cancelled() => return,
            };
            self.poll_due = self.poll_due.max(Some(due.since));
            // Boxed, so that an idle Application does not hold the memory of a render.
            if !Box::pin(self.is_unaffected_by(due)).await {
                return;
            }
            deadline = deadline.into_iter().chain([Instant::now() + MAX_UNREPORTED]).min();
        }
    }

    async fn is_unaffected_by(&mut self, due: Due) -> bool {
        let only_pushes_are_new = due.for_all < Some(due.since) && due.for_all <= self.head.fetched_since();
        let is_reconciled = self.subscription.is_some();
        let application = self.slot.seen().map(|seen| seen.application);
        match application.filter(|application| only_pushes_are_new && is_reconciled && push::is_settled(application)) {
            Some(application) => match self.scene(&application, None).await {
                Ok(scene) => scene.may_render && self.head.renders_the_same(&scene, due.since).await,
                Err(_) => false,
            },
            None => false,
        }
    }
}
