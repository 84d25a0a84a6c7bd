//! The task of one Application. Each pass gathers, lets core decide, stores the result and then acts.

mod act;
mod assess;
pub mod changes;
mod claim;
mod compare;
mod delete;
mod exits;
mod findings;
pub mod foresee;
mod gather;
mod guard;
mod heal;
pub mod inspect;
mod operate;
mod pass;
pub mod quota;
pub mod reader;
mod scene;
mod store;
mod supervise;
mod timestamp;
mod track;
mod tree;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use tracing::Instrument;
use windlass_api::{Application, OperationState, Time};
use windlass_cluster::{Executor, Subscription};
use windlass_core::dependencies::Unmet;
use windlass_core::heal::Streak;
use windlass_core::sync::{Action, Verb, Wait};
use windlass_core::tracking::instance_name;

use windlass_policy::Verdict;

use self::store::Stored;
use self::supervise::{Restart, Supervisor};
use self::track::Track;
pub(crate) use self::track::is_outage;
use crate::applications::{Seen, Slot};
use crate::replicas::share_of;
use crate::siblings::Round;
use crate::{Context, PollSubscription};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const MAX_RETRY: Duration = Duration::from_secs(15);

/// When passes in a row change nothing, as under an operator that rewrites a status all the time, they are spaced out.
const IDLE_PASSES_BEFORE_PAUSE: u32 = 5;
const IDLE_PAUSE: Duration = Duration::from_millis(200);

/// Not every end of a wait for other Applications wakes the task: an ApplicationSet may never turn up.
const SIBLINGS_RECHECK: Duration = Duration::from_secs(2);

/// In a large fleet that is stretched, so that thousands which wait leave the time to those that they wait for.
const RECHECK_PER_APPLICATION: Duration = Duration::from_millis(5);

struct Reconciler {
    context: Arc<Context>,
    slot: Arc<Slot>,
    uid: String,
    instance: String,
    subscription: Option<Subscription>,
    polls: PollSubscription,
    /// When a poll fell due that has not been served.
    poll_due: Option<Instant>,
    /// What the spec's sources hold.
    head: Track,
    /// What the running operation syncs to, where that is something else.
    pinned: Option<Track>,
    /// What was last deployed, while something newer waits and self-heal needs it.
    deployed: Option<Box<Track>>,
    /// The self-heals during the running operation.
    heals: Streak,
    /// What the running operation waited for at its last step.
    wait: Option<Wait>,
    /// Whether what an earlier format stored has been converted.
    is_migrated: bool,
    /// The operation's progress since it was last stored.
    unsaved: Option<OperationState>,
    /// When the running operation last wrote a wave.
    last_wave_at: Option<Timestamp>,
    /// Why the last step of a deletion failed.
    deletion_failure: Option<String>,
    /// Removes the finalizers of running hooks, should the Application vanish under them.
    releases: Vec<Action>,
    /// The commits that its deletions are for, and the round in which the others catch up with them.
    round: Option<(Vec<String>, Round)>,
    is_held_by_siblings: bool,
    /// Since when its deletions have waited for other Applications.
    catching_up_since: Option<Instant>,
    /// The start of the last operation that was seen to sync to the newest commit.
    began_at_newest: Option<Time>,
    /// The last difference in commits with a dependency, for which both were asked to fetch.
    lagging: Option<Unmet>,
    /// The verdicts that have had their Event since the last operation ended.
    reported: Mutex<HashSet<Verdict>>,
    stored: Stored,
}

/// What follows a pass.
enum Then {
    /// It changed something, which the next pass builds on.
    Again,
    /// Waits to be woken, or for this moment.
    Wait(Option<Timestamp>),
    /// A request failed, and is tried again after a growing pause.
    Retry,
}

pub async fn run(context: Arc<Context>, slot: Arc<Slot>) {
    // Kept from one turn to the next, so that the share never looks unused.
    let (mut share, mut supervisor) = (None, Supervisor::default());
    while !context.stop.is_cancelled() {
        let Some(Seen { application, .. }) = slot.seen() else {
            if context.applications.retire(&slot) {
                return;
            }
            continue;
        };
        let share = share.insert(context.replicas.share(share_of(&application, &context.settings.borrow().clone())));
        let Some(fence) = share.fence() else {
            drop(application);
            tokio::select! {
                _ = share.turn() => {}
                () = slot.wake.notified() => {}
                () = context.stop.cancelled() => {}
            }
            continue;
        };
        let mut reconciler = Reconciler::new(&context, &slot, &application);
        drop(application);
        slot.is_here.store(true, Ordering::Relaxed);
        let restart = supervisor.run(fence.guard(reconciler.follow(&share.server))).await;
        *slot.writing_since.lock() = None;
        if let (Some(Restart { message, after }), Some(seen)) = (restart, slot.seen()) {
            context.metrics.panics.inc();
            Box::pin(fence.guard(crate::failures::report_failure(&context, &seen.application, &message))).await;
            context.stop.run_until_cancelled(tokio::time::sleep(after)).await;
        }
        slot.is_here.store(false, Ordering::Relaxed);
        context.applications.roster.update(&slot, || *slot.claim.lock() = None);
        if slot.seen().is_none_or(|seen| seen.application.metadata.uid != reconciler.uid) {
            Box::pin(fence.guard(reconciler.release_hooks())).await;
        }
    }
}

impl Reconciler {
    fn new(context: &Arc<Context>, slot: &Arc<Slot>, application: &Application) -> Self {
        Self {
            instance: instance_name(&slot.key.namespace, &slot.key.name, &context.options.namespace),
            context: context.clone(),
            slot: slot.clone(),
            uid: application.metadata.uid.clone(),
            subscription: None,
            polls: PollSubscription::default(),
            poll_due: None,
            head: Track::default(),
            pinned: None,
            deployed: None,
            heals: Streak::default(),
            wait: None,
            is_migrated: false,
            catching_up_since: None,
            unsaved: None,
            last_wave_at: None,
            deletion_failure: None,
            releases: Vec::new(),
            round: None,
            is_held_by_siblings: false,
            began_at_newest: None,
            lagging: None,
            reported: Mutex::default(),
            stored: Stored::default(),
        }
    }

    /// Returns when the Application is gone or has passed to another share, or the controller stops.
    async fn follow(&mut self, share: &str) {
        let (mut retry, mut idle_passes) = (FIRST_RETRY, 0);
        while let Some(seen) = self
            .slot
            .seen()
            .filter(|seen| seen.application.metadata.uid == self.uid && !self.context.stop.is_cancelled())
            .filter(|seen| share_of(&seen.application, &self.context.settings.borrow().clone()) == share)
        {
            let (started, writes) = (Instant::now(), self.stored.count);
            let key = &self.slot.key;
            let span = tracing::info_span!(target: "traces", parent: None, "pass", application = key.name, namespace = key.namespace);
            // Boxed, so that an idle Application does not hold the memory of a pass.
            let then = Box::pin(self.pass(seen)).instrument(span).await;
            let server = self.slot.counts.lock().server.clone();
            self.context.metrics.reconciled(&self.slot.key.namespace, &server, started.elapsed());
            let timeout = match then {
                Then::Again => {
                    tokio::task::yield_now().await;
                    continue;
                }
                Then::Retry => Some(retry),
                Then::Wait(moment) => {
                    moment.map(|moment| Duration::try_from(moment.duration_since(Timestamp::now())).unwrap_or_default())
                }
            };
            let recheck =
                self.head.memos.next_retry().map(|due| due.saturating_duration_since(Instant::now()).max(MAX_RETRY));
            let timeout = timeout
                .into_iter()
                .chain(recheck)
                .chain(self.stored.timestamp.retry_after())
                .chain(std::mem::take(&mut self.is_held_by_siblings).then(|| self.siblings_recheck()))
                .min();
            retry = if matches!(then, Then::Retry) { MAX_RETRY.min(retry * 2) } else { FIRST_RETRY };
            idle_passes = if self.stored.count == writes { idle_passes + 1 } else { 0 };
            let (ended, pause) = (Instant::now(), IDLE_PAUSE.max(started.elapsed().min(IDLE_PAUSE) * 10));
            self.sleep(timeout).await;
            match pause.checked_sub(ended.elapsed()) {
                None => idle_passes = 0,
                Some(rest) if idle_passes >= IDLE_PASSES_BEFORE_PAUSE => tokio::time::sleep(rest).await,
                Some(_) => {}
            }
        }
    }

    /// Returns when a pass is called for.
    async fn sleep(&mut self, timeout: Option<Duration>) {
        tokio::select! {
            due = self.polls.next() => self.poll_due = self.poll_due.max(Some(due)),
            () = self.slot.wake.notified() => {}
            () = tokio::time::sleep(timeout.unwrap_or_default()), if timeout.is_some() => {}
            () = self.context.stop.cancelled() => {}
        }
    }

    fn siblings_recheck(&self) -> Duration {
        SIBLINGS_RECHECK.max(RECHECK_PER_APPLICATION.mul_f64(self.context.applications.count() as f64))
    }

    async fn release_hooks(&self) {
        let Some(cluster) = self.subscription.as_ref().map(|subscription| &*subscription.cluster) else { return };
        let executor = Executor { cluster, api: cluster.api().clone(), is_dry_run: false };
        for Action { subject, verb } in &self.releases {
            if let Verb::Release { uid } = verb {
                executor.release(&subject.key, &subject.version, uid).await;
            }
        }
    }
}
