//! The task that sends one Application's notifications, in the controller that has its shard.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinSet;
use windlass_api::names::annotation::NOTIFIED;
use windlass_api::{Application, OperationPhase};
use windlass_cluster::Fence;
use windlass_cluster::watch::ordinal;
use windlass_core::object::{ApplicationKey, text};
use windlass_core::shards::shard_of;
use windlass_reconcile::{Drift, Event, Hold};
use windlass_store::applications_in;

use crate::evaluate::Letter;
use crate::ledger::Ledger;
use crate::services::{Pacing, SendError};
use crate::{Config, Notifier, Repository, Subject, Subscriptions};

/// How often a trigger that reads the clock is run, as in Argo CD.
const RESYNC: SignedDuration = SignedDuration::from_mins(1);
const RETRY_RECORD_AFTER: SignedDuration = SignedDuration::from_secs(2);

pub enum Input {
    Stored(Arc<Application>),
    Healed(Vec<Drift>),
    /// The configuration or the project has changed.
    Rules,
}

struct Worker {
    notifier: Arc<Notifier>,
    key: ApplicationKey,
    application: Arc<Application>,
    inputs: UnboundedReceiver<Input>,
    /// Its last messages are still sent.
    is_deleted: bool,
}

/// What lasts for as long as it is this process that sends.
struct Turn {
    fence: Fence,
    config: Arc<Config>,
    ledger: Ledger,
    repository: Repository,
    attempts: JoinSet<(Letter, Pacing, Result<(), SendError>)>,
    warnings: BTreeSet<String>,
    resync_at: Option<Timestamp>,
    record_at: Option<Timestamp>,
}

pub async fn run(notifier: Arc<Notifier>, application: Arc<Application>, inputs: UnboundedReceiver<Input>) {
    let (store, mut is_clear) = (notifier.context.store.clone(), notifier.is_clear.subscribe());
    let mut worker =
        Worker { key: ApplicationKey::of(&application.metadata), notifier, application, inputs, is_deleted: false };
    while !worker.is_deleted {
        let shard = store.shards.join(&worker.shard());
        let may_send = async {
            let _ = is_clear.wait_for(|is_clear| *is_clear).await;
            shard.turn().await
        };
        let fence = tokio::select! {
            biased;
            () = store.stop.cancelled() => return,
            fence = may_send => fence,
            input = worker.inputs.recv() => {
                match input {
                    Some(Input::Stored(application)) => worker.application = application,
                    Some(_) => {}
                    None => break,
                }
                continue;
            }
        };
        tokio::select! {
            _ = fence.guard(Box::pin(worker.take_turn(fence.clone(), &shard.server))) => {}
            _ = is_clear.wait_for(|is_clear| !is_clear) => {}
        }
        store.set_notification_warnings(&worker.key, None);
    }
}

/// The version with its operation still running, where one has begun and ended without being stored in between.
pub fn skipped_start(old: &Application, new: &Application) -> Option<Application> {
    let events = Event::between(old, new);
    let is_whole = events.iter().any(|event| matches!(event, Event::OperationStarted { .. }))
        && events.iter().any(|event| matches!(event, Event::OperationCompleted { .. }));
    let mut running = is_whole.then(|| new.clone())?;
    let state = running.status.operation_state.as_mut()?;
    (state.phase, state.finished_at, state.message) = (OperationPhase::Running, None, String::new());
    running.operation = Some(state.operation.clone().into());
    Some(running)
}

impl Worker {
    fn shard(&self) -> String {
        shard_of(&self.application, &self.notifier.context.store.settings.borrow().clone()).to_owned()
    }

    async fn take_turn(&mut self, fence: Fence, shard: &str) {
        let (store, config) = (self.notifier.context.store.clone(), self.notifier.config());
        let (repository, attempts, warnings, resync_at, record_at) = Default::default();
        let ledger = Ledger::of(&self.application);
        let turn = &mut Turn { fence, config, ledger, repository, attempts, warnings, resync_at, record_at };
        self.evaluate(turn, self.subject()).await;
        while self.shard() == shard && (!self.is_deleted || turn.ledger.has_messages()) {
            // What is queued may show that someone else has sent a message, or make a write needless.
            if self.inputs.is_empty() {
                self.begin_attempts(turn);
                self.record(turn).await;
                self.report(turn);
            }
            let wake_at = [turn.ledger.next_attempt(), turn.resync_at, turn.record_at].into_iter().flatten().min();
            let rest = wake_at.and_then(|at| Duration::try_from(at.duration_since(Timestamp::now())).ok());
            tokio::select! {
                biased;
                () = store.stop.cancelled() => break,
                Some(Ok(attempt)) = turn.attempts.join_next() => self.conclude(turn, attempt).await,
                input = self.inputs.recv(), if !self.is_deleted => self.take_in(turn, input).await,
                () = tokio::time::sleep(rest.unwrap_or_default()), if wake_at.is_some() => {
                    if turn.resync_at.is_some_and(|at| at <= Timestamp::now()) {
                        turn.repository = Repository::default();
                        self.evaluate(turn, self.subject()).await; }


                }
            }
        }
        turn.record_at = None;
        self.record(turn).await;
        while let Some(Ok(attempt)) = turn.attempts.join_next().await {
            self.conclude(turn, attempt).await;
        }
    }

    async fn take_in(&mut self, turn: &mut Turn, input: Option<Input>) {
        match input {
            None => self.is_deleted = true,
            Some(Input::Rules) => {}
            Some(Input::Healed(drift)) => self.evaluate(turn, Subject { drift, ..self.subject() }).await,
            Some(Input::Stored(new)) => {
                let old = std::mem::replace(&mut self.application, new.clone());
                if turn.ledger.observe(&new) {
                    self.notifier.defers.store(true, Ordering::Relaxed);
                }
                if old.spec != new.spec || old.status.sync != new.status.sync {
                    turn.repository = Repository::default();
                }
                if let Some(running) = skipped_start(&old, &new) {
                    self.evaluate(turn, Subject { application: running.into(), ..self.subject() }).await;
                }
                let is_held = |application| Hold::ALL.iter().any(|hold| hold.message(application).is_some());
                if is_held(&old) && !is_held(&new) {
                    self.evaluate(turn, Subject { is_resumed: true, ..self.subject() }).await;
                }
            }
        }
        self.evaluate(turn, self.subject()).await;
    }

    fn subject(&self) -> Subject {
        Subject::of(&self.notifier.context.store, self.application.clone(), Vec::new())
    }

    async fn evaluate(&self, turn: &mut Turn, subject: Subject) {
        let (context, config) = (&self.notifier.context, self.notifier.config());
        if !Arc::ptr_eq(&std::mem::replace(&mut turn.config, config.clone()), &config) {
            turn.ledger.retry_now();
        }
        turn.resync_at = None;
        if self.is_deleted {
            return;
        }

        let (subscriptions, ledger) =
            (Subscriptions::of(&config, &subject.application, subject.project.as_deref()), &turn.ledger);
        let found = turn.repository.evaluate(context, (&config, &subject), |evaluator| {
            evaluator.findings(&subscriptions, |key| ledger.is_wanted(key, Timestamp::now()))
        });
        let (found, now) = (found.await, Timestamp::now());
        let Ok(mut findings) = found.map_err(|problem| turn.warnings = [problem].into()) else { return };
        turn.ledger.take_in(&mut findings, &subscriptions, self.notifier.defers.load(Ordering::Relaxed), now);
        findings.runs.into_iter().for_each(|(trigger, has_fired)| self.notifier.metrics.ran(trigger, has_fired));
        turn.warnings = findings.warnings;
        turn.resync_at = now.checked_add(RESYNC).ok().filter(|_| findings.may_change || turn.ledger.has_refused());
    }

    fn begin_attempts(&self, turn: &mut Turn) {
        for (letter, proves_absence) in turn.ledger.begin(Timestamp::now()) {
            if proves_absence {
                self.notifier.defers.store(false, Ordering::Relaxed);
            }
            let service = turn.config.service(&letter.destination.service).cloned();
            let pacing = service.as_ref().map(|service| service.pacing).unwrap_or_default();
            let (lane, fence) = (self.notifier.lane(&letter.destination, pacing.lanes), turn.fence.clone());
            let stop = self.notifier.context.store.stop.clone();
            turn.attempts.spawn(async move {
                let _lane = lane.acquire().await;
                let outcome = match service {
                    // Another controller may have taken over while this one waited.
                    _ if stop.is_cancelled() || !fence.is_open() => {
                        Err(SendError::Unreachable("the controller is stepping down".into()))
                    }
                    Ok(service) => service.send(&letter.destination.recipient, &letter.notification).await,
                    Err(problem) => Err(SendError::Invalid(problem)),
                };
                (letter, pacing, outcome)
            });
        }
    }

    async fn conclude(&self, turn: &mut Turn, (letter, pacing, outcome): (Letter, Pacing, Result<(), SendError>)) {
        let (Letter { trigger, destination, .. }, ApplicationKey { name, namespace }) = (letter, &self.key);
        let now = Timestamp::now();
        turn.ledger.finish(&destination, &outcome, pacing, now);
        match &outcome {
            Ok(()) => tracing::info!(application = name, namespace, trigger, to = %destination, "sent a notification"),
            Err(error) => {
                let error = turn.config.mask(&error.to_string());
                tracing::warn!(application = name, namespace, trigger, to = %destination, error, "cannot send a notification");
            }
        }
        self.notifier.metrics.attempted(trigger, destination.service, outcome.is_ok());
        if turn.ledger.has_refused() && turn.resync_at.is_none() {
            turn.resync_at = now.checked_add(RESYNC).ok();
        }
        self.record(turn).await;
    }

    async fn record(&self, turn: &mut Turn) {
        if turn.record_at.is_some_and(|at| Timestamp::now() < at) {
            return;
        }
        turn.record_at = None;
        let Some(record) = turn.ledger.unstored().filter(|_| !self.is_deleted) else { return };
        let annotation = (!record.is_empty()).then(|| json!(record).to_string());
        let patch = json!({"metadata": {"uid": self.application.metadata.uid, "annotations": {NOTIFIED: annotation}}});
        match self
            .notifier
            .context
            .store
            .api
            .merge_patch(&applications_in(&self.key.namespace), &self.key.name, &patch)
            .await
        {
            Ok(written) => turn.ledger.note_stored(ordinal(text(&written["metadata"]["resourceVersion"]))),
            Err(error) => {
                if !error.is_not_found() {
                    tracing::warn!(application = self.key.name, %error, "cannot record the notifications; trying again");
                }
                turn.record_at = Timestamp::now().checked_add(RETRY_RECORD_AFTER).ok();
            }
        }
    }

    fn report(&self, turn: &mut Turn) {
        self.notifier.metrics.dropped.inc_by(std::mem::take(&mut turn.ledger.dropped));
        if !self.is_deleted {
            let warnings: BTreeSet<_> =
                turn.warnings.iter().chain(turn.ledger.warnings()).map(|one| turn.config.mask(one)).collect();
            self.notifier.context.store.set_notification_warnings(&self.key, Some(Vec::from_iter(warnings)));
        }
    }
}
