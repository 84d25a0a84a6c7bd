//! This controller's own Lease: beginning a term, renewing it, and noticing that it is over.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use windlass_cluster::{ApiError, Fence};
use windlass_core::shards::{self, LEASE_DURATION, RENEWAL_DEADLINE, RENEWAL_INTERVAL};

use crate::Controller;
use windlass_store::leases::{self, Kind, Lease, Notes};

const RETRY: Duration = Duration::from_millis(500);

/// However often its notes change, the Lease is written no more often than this.
const MIN_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct Membership {
    term: Mutex<Option<Term>>,
    notes: Mutex<Notes>,
    due: Notify,
    resigning: CancellationToken,
    resigned: CancellationToken,
}

#[derive(Clone)]
pub struct Term {
    pub id: String,
    pub fence: Fence,
    /// Since when the fence has been open without a gap.
    pub open_since: Instant,
}

impl Membership {
    pub fn term(&self) -> Option<Term> {
        self.term.lock().clone()
    }

    /// Has the notes stored with a renewal, at once if they differ from the last.
    pub fn publish(&self, notes: Notes) {
        if std::mem::replace(&mut *self.notes.lock(), notes.clone()) != notes {
            self.renew_now();
        }
    }

    pub fn renew_now(&self) {
        self.due.notify_one();
    }

    pub async fn resign(&self) {
        self.resigning.cancel();
        let _ = tokio::time::timeout(leases::TIMEOUT, self.resigned.cancelled()).await;
    }
}

pub async fn keep(controller: Arc<Controller>, identity: String) {
    let (membership, name) = (&controller.replicas.membership, shards::controller_lease(&identity));
    let mut is_first = true;
    while !membership.resigning.is_cancelled() {
        let known = controller.store.leases.known().get(&name).cloned();
        // At the start, a Lease in this name is that of the process before. Later, it is that of another process of the same name.
        let is_taken = |lease: &Lease| !lease.identity.is_empty() && lease.seen_at.elapsed() < LEASE_DURATION;
        if is_first || !known.as_ref().is_some_and(is_taken) {
            let keeper = Keeper {
                controller: &controller,
                name: &name,
                identity: &identity,
                term: format!("{:016x}", fastrand::u64(..)),
            };
            is_first &= !keeper.serve(known.map(|lease| lease.version)).await;
        }
        let _ = tokio::time::timeout(RETRY, membership.resigning.cancelled()).await;
    }
    membership.resigned.cancel();
}

struct Keeper<'a> {
    controller: &'a Controller,
    name: &'a str,
    identity: &'a str,
    term: String,
}

impl Keeper<'_> {
    /// Returns when the term is over, and says whether it ever began.
    async fn serve(&self, mut version: Option<u64>) -> bool {
        let replicas = &self.controller.replicas;
        let (membership, open_until) = (&replicas.membership, watch::Sender::new(Instant::now()));
        let fence = Fence::new(open_until.subscribe(), CancellationToken::new());
        let (mut open_since, mut has_failed) = (None, false);
        while !membership.resigning.is_cancelled() {
            let sent = Instant::now();
            let pause = match self.renew(&mut version).await {
                Ok(false) => break,
                Ok(true) => {
                    let since = *open_since.insert(open_since.filter(|_| fence.is_open()).unwrap_or_else(Instant::now));
                    open_until.send_replace(sent + RENEWAL_DEADLINE);
                    *membership.term.lock() =
                        Some(Term { id: self.term.clone(), fence: fence.clone(), open_since: since });
                    self.controller.store.shards.changed.notify_one();
                    has_failed = false;
                    RENEWAL_INTERVAL
                }
                Err(error) => {
                    if !std::mem::replace(&mut has_failed, true) {
                        let seconds = RENEWAL_DEADLINE.as_secs();
                        tracing::warn!(%error, "cannot renew this controller's Lease; writes wait once it is {seconds} s old");
                    }
                    RETRY
                }
            };
            sleep(MIN_INTERVAL).await;
            tokio::select! {
                () = tokio::time::sleep_until(sent + pause) => {}
                () = membership.due.notified() => {}
                () = membership.resigning.cancelled() => {}
            }
        }
        fence.revoke();
        if membership.resigning.is_cancelled() {
            // It stays, without a holder, to show when a controller was last at work.
            let notes = Notes { is_wary: membership.notes.lock().is_wary, ..Notes::default() };
            let _ = self.controller.store.leases.write(Kind::Controller, self.name, version, "", &notes).await;
        } else if open_since.is_some() {
            tracing::warn!(
                identity = self.identity,
                "this controller has lost its Lease, and its clusters with it: it was silent for too long, or another has the same WINDLASS_IDENTITY"
            );
        }
        *membership.term.lock() = None;
        self.controller.store.shards.changed.notify_one();
        open_since.is_some()
    }

    /// False where the Lease has become someone else's, or is gone.
    async fn renew(&self, version: &mut Option<u64>) -> Result<bool, ApiError> {
        let controller = self.controller;
        let notes = Notes { term: self.term.clone(), ..controller.replicas.membership.notes.lock().clone() };
        loop {
            match controller.store.leases.write(Kind::Controller, self.name, *version, self.identity, &notes).await {
                Ok(written) => {
                    *version = Some(written.version);
                    return Ok(true);
                }
                Err(error) if error.is_not_found() && version.is_some() => return Ok(false),
                Err(error) if error.is_conflict() => {}
                Err(error) => return Err(error),
            }
            // A renewal whose reply was lost may have been stored.
            let Some(found) = controller.store.leases.fetch(self.name).await? else { return Ok(false) };
            *version = Some(found.version);
            if found.notes.term != self.term {
                return Ok(false);
            }
        }
    }
}
