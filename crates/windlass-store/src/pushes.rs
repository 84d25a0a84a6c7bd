//! Carries the news of a push from the process that heard it to every controller.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast};
use windlass_core::push::Push;

use crate::leases::{Kind, Lease, Notes};
use crate::{Change, Store};

/// Anyone may send a webhook, so what it can cost the API server is bounded.
const MIN_INTERVAL: Duration = Duration::from_millis(100);
const NAME: &str = "windlass-pushes";

const BACKLOG: usize = 64;

pub struct Pushes {
    pending: Mutex<Option<Push>>,
    due: Notify,
    pull_requests: broadcast::Sender<Arc<Push>>,
}

impl Default for Pushes {
    fn default() -> Self {
        Self { pending: Mutex::default(), due: Notify::new(), pull_requests: broadcast::Sender::new(BACKLOG) }
    }
}

impl Store {
    /// Has every controller poll the push's repositories.
    pub fn pushed(&self, push: &Push) {
        self.tell_other_controllers(push);
        self.hear(push);
    }

    pub(crate) fn hear(&self, push: &Push) {
        self.observers.notify(Change::Push(push));
        if !push.pull_requests.is_empty() {
            let _ = self.pushes.pull_requests.send(Arc::new(push.clone()));
        }
    }

    /// Yields each webhook about pull requests, whichever process received it.
    pub fn subscribe_to_pull_requests(&self) -> broadcast::Receiver<Arc<Push>> {
        self.pushes.pull_requests.subscribe()
    }

    pub fn tell_other_controllers(&self, push: &Push) {
        let is_other = |lease: &Lease| !lease.identity.is_empty() && lease.identity != self.identity();
        if !push.is_empty() && self.leases.known().of(Kind::Controller).any(is_other) {
            self.pushes.pending.lock().get_or_insert_default().merge(push);
            self.pushes.due.notify_one();
        }
    }
}

pub async fn send(store: Arc<Store>) {
    loop {
        store.pushes.due.notified().await;
        let notes = Notes { push: store.pushes.pending.lock().take(), ..Notes::default() };
        if notes.push.is_some()
            && let Err(error) = store.leases.overwrite(Kind::Pushes, NAME, store.identity(), &notes).await
        {
            tracing::warn!(%error, "cannot tell the controllers of a push; they will find it at their next poll");
        }
        tokio::time::sleep(MIN_INTERVAL).await;
    }
}
