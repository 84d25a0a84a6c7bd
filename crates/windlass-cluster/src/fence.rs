//! The right to write, which a controller has for as long as its Lease holds.
//!
//! It is attached to a task and not to a client, so that no write which the task makes can go around it.

use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

tokio::task_local! {
    static FENCE: Fence;
}

#[derive(Clone)]
pub struct Fence {
    open_until: watch::Receiver<Instant>,
    revoked: CancellationToken,
}

impl Fence {
    /// Once `open_until` has passed, writes wait for it to move on.
    pub fn new(open_until: watch::Receiver<Instant>, revoked: CancellationToken) -> Self {
        Self { open_until, revoked }
    }

    /// A fence that ends with this one, and may be revoked before.
    pub fn child(&self) -> Self {
        Self { open_until: self.open_until.clone(), revoked: self.revoked.child_token() }
    }

    pub fn revoke(&self) {
        self.revoked.cancel();
    }

    pub fn is_revoked(&self) -> bool {
        self.revoked.is_cancelled()
    }

    pub fn is_open(&self) -> bool {
        !self.is_revoked() && Instant::now() < *self.open_until.borrow()
    }

    /// Runs `work` with its writes behind this fence, and drops it if the fence is revoked.
    pub async fn guard<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.revoked.cancelled() => None,
            outcome = FENCE.scope(self.clone(), work) => Some(outcome),
        }
    }

    pub(crate) fn of_this_task() -> Option<Self> {
        FENCE.try_with(Self::clone).ok()
    }

    pub(crate) async fn opened(&mut self) {
        while !self.is_open() {
            if self.open_until.changed().await.is_err() {
                std::future::pending().await
            }
        }
    }

    /// Sends a write while the fence is open. None where it closed first: the request is then withdrawn, since one that
    /// still waits for a connection must not arrive after another controller has begun.
    pub(crate) async fn pass<T>(&mut self, send: impl Future<Output = T>) -> Option<T> {
        self.opened().await;
        let closed = async {
            while self.is_open() {
                let deadline = *self.open_until.borrow();
                tokio::time::sleep_until(deadline).await;
            }
        };
        tokio::select! {
            biased;
            () = closed => None,
            outcome = send => Some(outcome),
        }
    }
}
