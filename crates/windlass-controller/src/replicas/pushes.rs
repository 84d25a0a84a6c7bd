//! Carries the news of a push from the process that heard it to every controller.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use windlass_cluster::ApiError;
use windlass_core::repo_url;

use super::lease::{self, Kind, Lease, Notes};
use crate::Context;

/// Anyone may send a webhook, so what it can cost the API server is bounded. What is dropped waits for the next poll.
const MIN_INTERVAL: Duration = Duration::from_millis(100);
const MAX_PENDING: usize = 256;
const MAX_ADDRESS_BYTES: usize = 512;
const NAME: &str = "windlass-pushes";

#[derive(Default)]
pub struct Pushes {
    pending: Mutex<BTreeSet<String>>,
    due: Notify,
}

impl Context {
    /// Has every controller poll the repositories at these addresses. Returns how many of them this process reads.
    pub fn pushed(&self, urls: &[String]) -> usize {
        self.tell_other_controllers(urls.iter().map(String::as_str));
        self.polls.fire(urls)
    }

    pub(crate) fn tell_other_controllers<'a>(&self, urls: impl Iterator<Item = &'a str>) {
        let (replicas, own) = (&self.replicas, self.identity());
        if replicas.leases.lock().of(Kind::Controller).all(|lease| lease.identity.is_empty() || lease.identity == own) {
            return;
        }
        let mut pending = replicas.pushes.pending.lock();
        let room = MAX_PENDING.saturating_sub(pending.len());
        pending.extend(urls.filter(|url| url.len() <= MAX_ADDRESS_BYTES).map(repo_url::identity).take(room));
        replicas.pushes.due.notify_one();
    }
}

pub fn receive(context: &Context, lease: &Lease) {
    if lease.identity != context.identity() {
        context.polls.fire(&lease.notes.pushed);
    }
}

pub async fn send(context: Arc<Context>) {
    let pushes = &context.replicas.pushes;
    loop {
        pushes.due.notified().await;
        let pushed = Vec::from_iter(std::mem::take(&mut *pushes.pending.lock()));
        if !pushed.is_empty()
            && let Err(error) = write(&context, Notes { pushed, ..Notes::default() }).await
        {
            tracing::warn!(%error, "cannot tell the controllers of a push; they will find it at their next poll");
        }
        tokio::time::sleep(MIN_INTERVAL).await;
    }
}

/// It needs no precondition: a watch reports every version.
async fn write(context: &Context, notes: Notes) -> Result<(), ApiError> {
    let (api, leases) = (context.api.unqueued(lease::TIMEOUT), lease::resource(context));
    let lease = Kind::Pushes.object(NAME, context.identity(), &notes);
    match api.merge_patch(&leases, NAME, &lease).await {
        Err(error) if error.is_not_found() => match api.create(&leases, &lease).await {
            Err(error) if error.is_conflict() => api.merge_patch(&leases, NAME, &lease).await,
            outcome => outcome,
        },
        outcome => outcome,
    }
    .map(drop)
}
