//! Carries the news of a push from the process that heard it to every controller.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use windlass_cluster::ApiError;
use windlass_core::push::Push;

use super::lease::{self, Kind, Lease, Notes};
use crate::Context;

/// Anyone may send a webhook, so what it can cost the API server is bounded.
const MIN_INTERVAL: Duration = Duration::from_millis(100);
const NAME: &str = "windlass-pushes";

#[derive(Default)]
pub struct Pushes {
    pending: Mutex<Option<Push>>,
    due: Notify,
}

impl Context {
    /// Has every controller poll the push's repositories.
    pub fn pushed(self: &Arc<Self>, push: Push) {
        self.relay(&push);
        crate::head_start::serve(self, push);
    }

    pub(crate) fn tell_other_controllers<'a>(&self, urls: impl Iterator<Item = &'a str>) {
        self.relay(&Push::new(urls, []));
    }

    fn relay(&self, push: &Push) {
        let (replicas, own) = (&self.replicas, self.identity());
        let is_other = |lease: &Lease| !lease.identity.is_empty() && lease.identity != own;
        if !push.repositories.is_empty() && replicas.leases.lock().of(Kind::Controller).any(is_other) {
            replicas.pushes.pending.lock().get_or_insert_default().merge(push);
            replicas.pushes.due.notify_one();
        }
    }
}

pub fn receive(context: &Arc<Context>, lease: &Lease) {
    if let Some(push) = lease.notes.push.clone().filter(|_| lease.identity != context.identity()) {
        crate::head_start::serve(context, push);
    }
}

pub async fn send(context: Arc<Context>) {
    let pushes = &context.replicas.pushes;
    loop {
        pushes.due.notified().await;
        let push = pushes.pending.lock().take();
        if push.is_some()
            && let Err(error) = write(&context, Notes { push, ..Notes::default() }).await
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
