//! Carries the news of a push from the process that heard it to every controller.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use windlass_core::push::Push;

use crate::leases::{Kind, Lease, Notes};
use crate::{Change, Store};

/// Anyone may send a webhook, so what it can cost the API server is bounded.
const MIN_INTERVAL: Duration = Duration::from_millis(100);
const NAME: &str = "windlass-pushes";

#[derive(Default)]
pub struct Pushes {
    pending: Mutex<Option<Push>>,
    due: Notify,
}

impl Store {
    /// Has every controller poll the push's repositories.
    pub fn pushed(&self, push: &Push) {
        self.tell_other_controllers(push);
        self.observers.notify(Change::Push(push));
    }

    pub fn tell_other_controllers(&self, push: &Push) {
        let is_other = |lease: &Lease| !lease.identity.is_empty() && lease.identity != self.identity();
        if !push.repositories.is_empty() && self.leases.known().of(Kind::Controller).any(is_other) {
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
