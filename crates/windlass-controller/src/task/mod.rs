//! The task of one Application. Each pass gathers what `reconcile` asks for, stores the decision and then acts on it.

mod act;
mod gather;
mod reconciled_at;
mod store;
mod supervise;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures::FutureExt;
use jiff::Timestamp;
use tracing::{Instrument, Span};
use windlass_api::Application;
use windlass_cluster::Executor;
use windlass_core::push::Push;
use windlass_core::shards::shard_of;
use windlass_core::sync::{Action, Verb};
use windlass_core::{cluster, spec};
use windlass_inspect::AppContext;
use windlass_reconcile::ownership::Event::{Advanced, Claimed, Unclaimed, Writing};
use windlass_reconcile::{Decision, Event, Memory, Now, Purpose, Requeue, Snapshot, Update, Work, reconcile};
use windlass_store::{PollSubscription, Stored};

use self::act::Actor;
use self::gather::Gatherer;
use self::store::Writes;
use self::supervise::{Restart, Supervisor};
use crate::metrics::Counts;
use crate::tasks::Task;
use crate::{Controller, failures};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(15);

/// How far one watch of the control plane is taken to be behind another.
const WATCH_LAG: Duration = Duration::from_secs(3);

/// When passes in a row change nothing, as under an operator that rewrites a status all the time, they are spaced out.
const IDLE_PASSES_BEFORE_PAUSE: u32 = 5;
const IDLE_PAUSE: Duration = Duration::from_millis(200);

/// What the task keeps for one Application while its shard is this controller's.
struct Reconciler {
    controller: Arc<Controller>,
    task: Arc<Task>,
    uid: String,
    polls: PollSubscription,
    gatherer: Gatherer,
    memory: Memory,
    writes: Writes,
}

/// What ended a task's sleep.
#[derive(PartialEq)]
enum Wake {
    /// A poll or a push, and nothing else.
    Poll,
    Other,
}

fn now() -> Now {
    Now { time: Timestamp::now(), instant: Instant::now() }
}

pub async fn run(controller: Arc<Controller>, task: Arc<Task>) {
    // The shard is kept from one turn to the next, so that it never looks unused.
    let (store, mut shard, mut supervisor) = (&controller.store, None, Supervisor::default());
    while !store.stop.is_cancelled() {
        let Some(Stored { application, .. }) = task.stored() else {
            if controller.tasks.retire(&task) {
                return;
            }
            continue;
        };
        let shard = shard.insert(store.shards.join(shard_of(&application, &store.settings.borrow().clone())));
        let uid = application.metadata.uid.clone();
        drop(application);
        let Some(fence) = shard.fence() else {
            tokio::select! {
                _ = shard.turn() => {}
                () = task.wake.notified() => {}
                () = store.stop.cancelled() => {}
            }
            continue;
        };
        let (polls, gatherer, memory, writes) = Default::default();
        let mut reconciler =
            Reconciler { controller: controller.clone(), task: task.clone(), uid, polls, gatherer, memory, writes };
        task.is_here.store(true, Ordering::Relaxed);
        // Boxed, since each wrapper of a future has room for two of it.
        let restart = supervisor.run(fence.guard(Box::pin(reconciler.follow(&shard.server)))).await;
        if let (Some(Restart { message, after }), Some(stored)) = (restart, task.stored()) {
            controller.metrics.panics.inc();
            Box::pin(fence.guard(failures::report_failure(store, &stored.application, &message))).await;
            store.stop.run_until_cancelled(tokio::time::sleep(after)).await;
        }
        task.is_here.store(false, Ordering::Relaxed);
        // A pass that was cut short may have been in the middle of a write.
        task.is_storing.store(false, Ordering::SeqCst);
        controller.tell(Unclaimed(task.key.clone()));
        if task.stored().is_none_or(|stored| stored.application.metadata.uid != reconciler.uid) {
            Box::pin(fence.guard(reconciler.release_hooks())).await;
        }
    }
}

impl Reconciler {
    /// Returns when the Application is gone or has passed to another shard, or the controller stops.
    async fn follow(&mut self, shard: &str) {
        let (store, mut backoff, mut idle_passes) = (self.controller.store.clone(), FIRST_BACKOFF, 0);
        let mut only_polls = false;
        let is_ours = |stored: &Stored, uid: &str| {
            stored.application.metadata.uid == uid
                && shard_of(&stored.application, &store.settings.borrow().clone()) == shard
        };
        while !store.stop.is_cancelled()
            && let Some(stored) = self.task.stored().filter(|stored| is_ours(stored, &self.uid))
        {
            let (started, writes) = (Instant::now(), self.writes.count);
            // Both are boxed, so that an idle Application does not hold their memory.
            let reported =
                if std::mem::take(&mut only_polls) { Box::pin(self.report_commit(&stored)).await } else { None };
            let requeue = match reported {
                Some(requeue) => requeue,
                None => Box::pin(self.measured_pass(stored)).await,
            };
            let timeout = match requeue {
                Requeue::Now => {
                    tokio::task::yield_now().await;
                    continue;
                }
                Requeue::Backoff => Some(backoff),
                Requeue::At(moment) => Some(moment.duration_since(Timestamp::now()).try_into().unwrap_or_default()),
                Requeue::Never | Requeue::IfUpdated(_) => None,
            };
            let recheck =
                self.gatherer.next_retry().map(|due| due.saturating_duration_since(Instant::now()).max(MAX_BACKOFF));
            let timeout = [timeout, recheck, self.writes.reconciled_at.retry_after()].into_iter().flatten().min();
            backoff = if requeue == Requeue::Backoff { MAX_BACKOFF.min(backoff * 2) } else { FIRST_BACKOFF };
            idle_passes = if self.writes.count == writes { idle_passes + 1 } else { 0 };
            let (ended, pause) = (Instant::now(), IDLE_PAUSE.max(started.elapsed().min(IDLE_PAUSE) * 10));
            only_polls = self.sleep(timeout).await == Wake::Poll && timeout.is_none() && self.memory.is_at_rest();
            match pause.checked_sub(ended.elapsed()) {
                None => idle_passes = 0,
                Some(rest) if idle_passes >= IDLE_PASSES_BEFORE_PAUSE => tokio::time::sleep(rest).await,
                Some(_) => {}
            }
        }
    }

    async fn sleep(&mut self, timeout: Option<Duration>) -> Wake {
        let other = async {
            tokio::select! {
                () = self.task.wake.notified() => {}
                () = tokio::time::sleep(timeout.unwrap_or_default()), if timeout.is_some() => {}
                () = self.controller.store.stop.cancelled() => {}
            }
        };
        tokio::select! {
            due = self.polls.next() => {
                self.gatherer.poll_due = self.gatherer.poll_due.max(Some(due));
                if self.task.wake.notified().now_or_never().is_none() { Wake::Poll } else { Wake::Other }
            }
            () = other => Wake::Other,
        }
    }

    /// Reports a commit that leaves the manifests alone, with no pass. None where it takes one after all.
    async fn report_commit(&mut self, stored: &Stored) -> Option<Requeue> {
        let as_of = self.gatherer.poll_due.filter(|_| !self.task.is_left_alone.load(Ordering::Relaxed))?;
        let (snapshot, application) = (self.snapshot(stored), &stored.application);
        let commits = self.gatherer.begin(&self.controller, &self.task).advance(&snapshot, as_of).await?;
        self.writes.reconciled_at.observe_poll(application, Timestamp::now().into());
        let update = Update::at_rest(application, commits.clone());
        self.controller.tell(Advanced { key: self.task.key.clone(), as_of, commits });
        Some(self.store(stored, update, Vec::new()).await.err().unwrap_or(Requeue::Never))
    }

    async fn measured_pass(&mut self, stored: Stored) -> Requeue {
        let (started, key) = (Instant::now(), &self.task.key);
        let span = tracing::info_span!(target: "traces", parent: None, "pass", application = key.name, namespace = key.namespace);
        let requeue = self.pass(stored).instrument(span).await;
        let server = self.task.counts.lock().server.clone();
        self.controller.metrics.reconciled(&self.task.key.namespace, &server, started.elapsed());
        requeue
    }

    fn snapshot(&self, Stored { application, changed_at, .. }: &Stored) -> Snapshot {
        let (installation, store) = (self.controller.installation.clone(), &self.controller.store);
        let (settings, policies) = (store.settings.borrow().clone(), store.policies.borrow().clone());
        let mut snapshot = Snapshot::new(installation, settings, policies, application.clone(), now());
        (snapshot.changed_at, snapshot.nonce) = (*changed_at, fastrand::u64(..));
        snapshot
    }

    async fn pass(&mut self, stored: Stored) -> Requeue {
        if self.task.is_left_alone.load(Ordering::Relaxed) {
            return Requeue::Never;
        }
        self.await_registration(&stored).await;
        let (controller, application) = (self.controller.clone(), &*stored.application);
        let (Decision { memory, claim, refreshes, update, events, work, mut requeue }, app) =
            self.decide(&stored).await;
        self.memory = memory;
        claim.into_iter().for_each(|claim| controller.tell(Claimed(claim)));
        if !refreshes.is_empty() {
            let since = Instant::now();
            refreshes.iter().filter_map(|key| controller.tasks.get(key)).for_each(|task| task.ask_to_fetch(since));
            controller.store.tell_other_controllers(&Push::new(repositories(application), []));
        }
        let Some(update) = update else { return requeue };
        let written = match self.store(&stored, update, events).await {
            Ok(written) => written,
            Err(requeue) => return requeue,
        };
        requeue = requeue.after_update(application, &written);
        if let Some(app) = &app {
            for work in &work {
                requeue = self.carry_out(app, &written, work).await.unwrap_or(requeue);
            }
        }
        requeue
    }

    /// A sync fails where its cluster is not registered. But a Secret that was created just before it comes through
    /// another watch, which may be a moment behind.
    async fn await_registration(&self, Stored { application, changed_at, .. }: &Stored) {
        if application.operation.is_some() {
            let (destination, namespace) = (&application.spec.destination, &application.metadata.namespace);
            let mut settings = self.controller.store.settings.subscribe();
            let registered = settings.wait_for(|now| cluster::resolve(&now.clusters, destination, namespace).is_ok());
            let _ = tokio::time::timeout_at((*changed_at + WATCH_LAG).into(), registered).await;
        }
    }

    /// Also returns the Application's context, unless its cluster was not looked at.
    async fn decide(&mut self, stored: &Stored) -> (Decision, Option<AppContext>) {
        let (controller, application) = (&self.controller, &stored.application);
        let mut snapshot = self.snapshot(stored);
        self.gatherer.poll_due = self.gatherer.poll_due.max(self.task.take_fetch_request());
        if spec::is_skipped(application, &snapshot.settings.clusters) {
            (self.gatherer.subscription, self.writes.reconciled_at) = Default::default();
        } else {
            controller.store.polls.follow(&mut self.polls, repositories(application));
            self.writes.reconciled_at.observe(application, self.gatherer.poll_due.is_some(), Timestamp::now().into());
        }
        snapshot.sources = self.gatherer.sources();
        snapshot.notification_warnings = controller.store.notification_warnings(&self.task.key);
        let mut reads = self.gatherer.begin(controller, &self.task);
        loop {
            match reconcile(&snapshot, &self.memory, now()) {
                Ok(decision) => return (decision, reads.finish()),
                Err(request) => reads.serve(request, &mut snapshot).await,
            }
        }
    }

    /// Returns a requeue that replaces the decision's. `stored` holds the approvals.
    async fn carry_out(&mut self, app: &AppContext, stored: &Application, work: &Work) -> Option<Requeue> {
        let (controller, task) = (self.controller.clone(), self.task.clone());
        let actor = Actor::new(&controller, app, work, Counts::observer(&task.counts, &app.spec.server));
        let is_called_off =
            || work.is_called_off(task.stored().as_ref().map(|stored| &*stored.application), Timestamp::now());
        let is_sync = matches!(work.purpose, Purpose::Sync { .. });
        let span = if is_sync { tracing::info_span!(target: "traces", "sync") } else { Span::none() };
        controller.tell(Writing { key: task.key.clone(), is_writing: true });
        let outcomes = actor.run(stored, is_called_off).instrument(span).await;
        controller.tell(Writing { key: task.key.clone(), is_writing: false });
        let (events, requeue) = self.memory.record(work.purpose, outcomes, Timestamp::now());
        self.emit(stored, &events);
        requeue
    }

    fn emit(&self, application: &Application, events: &[Event]) {
        self.controller.store.events.emit(application, events);
        events.iter().for_each(|event| self.task.counts.lock().count(event));
    }

    async fn release_hooks(&self) {
        let Some(cluster) = self.gatherer.subscription.as_ref().map(|subscription| &*subscription.cluster) else {
            return;
        };
        let executor = Executor { cluster, api: cluster.api().clone(), is_dry_run: false };
        for Action { subject, verb } in self.memory.releases() {
            if let Verb::Release { uid } = verb {
                executor.release(&subject.key, &subject.version, uid).await;
            }
        }
    }
}

fn repositories(application: &Application) -> impl Iterator<Item = &str> {
    application.spec.all_sources().iter().map(|source| source.repo_url.as_str())
}
