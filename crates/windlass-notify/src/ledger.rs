//! What has been sent of one Application, and what waits to be. It reads no clock and sends nothing.

use std::collections::{BTreeMap, HashMap, VecDeque};

use jiff::{SignedDuration, Timestamp};
use windlass_api::Application;
use windlass_api::names::annotation::NOTIFIED;
use windlass_cluster::watch::ordinal;

use crate::evaluate::{Findings, Letter};
use crate::services::{Pacing, SendError};
use crate::{Destination, Subscriptions};

/// Argo CD keeps as many.
const MAX_RECORDED: usize = 100;
/// For one destination that is down. The oldest give way.
const MAX_WAITING: usize = 50;
/// After this a message is made anew, if its condition still holds.
const MAX_AGE: SignedDuration = SignedDuration::from_hours(24);
const RETRY_REFUSED_AFTER: SignedDuration = SignedDuration::from_mins(1);
/// How long Argo CD's notifications controller is given to show itself, where it may be running.
pub const DEFERENCE: SignedDuration = SignedDuration::from_secs(3);
/// One failure is nothing to tell anyone about.
const FAILURES_BEFORE_WARNING: u32 = 3;

/// Each key with the second at which it was sent.
pub type Record = BTreeMap<String, i64>;

pub struct Ledger {
    /// The annotation as it is stored, and the resource version at which it was.
    stored: (Record, u64),
    sent: Record,
    /// The keys that have fired, and are not in `sent`.
    open: HashMap<String, Open>,
    queues: BTreeMap<Destination, Queue>,
    last_id: u64,
    /// The messages that were given up since this was last taken.
    pub dropped: u64,
}

enum Open {
    Queued(u64),
    Refused { until: Timestamp, warning: String },
}

/// One destination's messages go out in order.
#[derive(Default)]
struct Queue {
    waiting: VecDeque<Queued>,
    sending: Option<Queued>,
    failures: u32,
    not_before: Option<Timestamp>,
    warning: Option<String>,
}

struct Queued {
    id: u64,
    since: Timestamp,
    is_deferred: bool,
    letter: Letter,
}

fn later(moment: Timestamp, by: SignedDuration) -> Timestamp {
    moment.checked_add(by).unwrap_or(Timestamp::MAX)
}

fn stored_in(application: &Application) -> (Record, u64) {
    let record = application.metadata.annotation(NOTIFIED).and_then(|text| serde_json::from_str(text).ok());
    (record.unwrap_or_default(), ordinal(&application.metadata.resource_version))
}

impl Queue {
    fn due_at(&self) -> Option<Timestamp> {
        let next = self.waiting.front().filter(|_| self.sending.is_none())?;
        let ready = if next.is_deferred { later(next.since, DEFERENCE) } else { next.since };
        Some(self.not_before.map_or(ready, |not_before| not_before.max(ready)))
    }
}

impl Ledger {
    pub fn of(application: &Application) -> Self {
        let (stored, (open, queues, last_id, dropped)) = (stored_in(application), Default::default());
        Self { sent: stored.0.clone(), stored, open, queues, last_id, dropped }
    }

    /// Takes in what others have done to the annotation: a key that is removed is sent again, and one that is added is
    /// not sent. Returns whether someone else has just recorded a message.
    pub fn observe(&mut self, application: &Application) -> bool {
        let (record, version) = stored_in(application);
        if version <= self.stored.1 {
            return false;
        }
        let mut is_foreign = false;
        for (key, second) in &record {
            if self.stored.0.get(key) == Some(second) || self.sent.get(key) == Some(second) {
                continue;
            }
            is_foreign = true;
            self.sent.insert(key.clone(), *second);
            self.open.remove(key);
            self.queues.values_mut().for_each(|queue| queue.waiting.retain(|queued| queued.letter.key != *key));
        }
        self.sent.retain(|key, _| record.contains_key(key) || !self.stored.0.contains_key(key));
        self.stored = (record, version);
        is_foreign
    }

    pub fn is_wanted(&self, key: &str, now: Timestamp) -> bool {
        match self.open.get(key) {
            Some(Open::Queued(_)) => false,
            Some(Open::Refused { until, .. }) => *until <= now,
            None => !self.sent.contains_key(key),
        }
    }

    /// A message whose condition has ended still goes out, but is not recorded. With `defers`, those that Argo CD would
    /// send wait for it.
    pub fn take_in(&mut self, findings: &mut Findings, subscriptions: &Subscriptions, defers: bool, now: Timestamp) {
        for key in &findings.reset {
            self.sent.remove(key);
            self.open.remove(key);
        }
        self.open.retain(|key, open| matches!(open, Open::Queued(_)) || findings.firing.contains(key));
        for letter in findings.letters.drain(..) {
            self.last_id += 1;
            self.open.insert(letter.key.clone(), Open::Queued(self.last_id));
            let queue = self.queues.entry(letter.destination.clone()).or_default();
            queue.waiting.push_back(Queued {
                id: self.last_id,
                since: now,
                is_deferred: defers && letter.is_known_to_argo_cd,
                letter,
            });
        }
        self.discard(|queued| !subscriptions.has(&queued.letter.trigger, &queued.letter.destination));
        let excess =
            |queue: &Queue| queue.waiting.iter().rev().skip(MAX_WAITING).map(|queued| queued.id).collect::<Vec<_>>();
        let excess: Vec<u64> = self.queues.values().flat_map(excess).collect();
        self.dropped += self.discard(|queued| excess.contains(&queued.id));
        // Trimming a key that still fires would have it sent again and again.
        while self.sent.len() > MAX_RECORDED {
            let idle = self.sent.iter().filter(|(key, _)| !findings.firing.contains(*key));
            let Some(oldest) = idle.min_by_key(|(_, second)| **second).map(|(key, _)| key.clone()) else { break };
            self.sent.remove(&oldest);
        }
    }

    /// Returns how many messages were meant.
    fn discard(&mut self, is_meant: impl Fn(&Queued) -> bool) -> u64 {
        let mut gone = Vec::new();
        for queue in self.queues.values_mut() {
            queue.waiting.retain(|queued| {
                gone.extend(is_meant(queued).then_some(queued.id));
                !is_meant(queued)
            });
        }
        self.queues.retain(|_, queue| queue.sending.is_some() || !queue.waiting.is_empty());
        self.open.retain(|_, open| !matches!(open, Open::Queued(id) if gone.contains(id)));
        gone.len() as u64
    }

    /// After a change of the configuration, which may be the cure.
    pub fn retry_now(&mut self) {
        self.open.retain(|_, open| matches!(open, Open::Queued(_)));
        self.queues.values_mut().for_each(|queue| queue.not_before = None);
    }

    /// The messages to send now. Each comes with whether it shows that Argo CD's controller is not running, because
    /// that has had its time and left it alone.
    pub fn begin(&mut self, now: Timestamp) -> Vec<(Letter, bool)> {
        self.dropped += self.discard(|queued| later(queued.since, MAX_AGE) < now);
        let due = self.queues.values_mut().filter(|queue| queue.due_at().is_some_and(|at| at <= now));
        let begin = |queue: &mut Queue| {
            let queued = queue.sending.insert(queue.waiting.pop_front()?);
            let still_fires = matches!(self.open.get(&queued.letter.key), Some(Open::Queued(id)) if *id == queued.id);
            Some((queued.letter.clone(), std::mem::take(&mut queued.is_deferred) && still_fires))
        };
        due.filter_map(begin).collect()
    }

    pub fn finish(
        &mut self,
        destination: &Destination,
        outcome: &Result<(), SendError>,
        pacing: Pacing,
        now: Timestamp,
    ) {
        let Some(queue) = self.queues.get_mut(destination) else { return };
        let Some(queued) = queue.sending.take() else { return };
        let (key, trigger) = (queued.letter.key.clone(), &queued.letter.trigger);
        let still_fires = matches!(self.open.get(&key), Some(Open::Queued(id)) if *id == queued.id);
        let warning = |error| format!("{destination} did not take the message of {trigger}: {error}");
        match outcome {
            Err(error) if error.is_temporary() => {
                queue.failures += 1;
                queue.not_before = Some(later(now, pacing.wait(queue.failures).max(error.retry_after())));
                queue.warning = (queue.failures >= FAILURES_BEFORE_WARNING).then(|| warning(error));
                queue.waiting.push_front(queued);
                return;
            }
            _ if !still_fires => self.dropped += u64::from(outcome.is_err()),
            Err(error) => drop(
                self.open
                    .insert(key, Open::Refused { until: later(now, RETRY_REFUSED_AFTER), warning: warning(error) }),
            ),
            Ok(()) => {
                self.open.remove(&key);
                self.sent.insert(key, now.as_second());
            }
        }
        (queue.failures, queue.not_before, queue.warning) = (0, None, None);
    }

    /// The record, if it differs from what is stored.
    pub fn unstored(&self) -> Option<&Record> {
        (self.sent != self.stored.0).then_some(&self.sent)
    }

    pub fn note_stored(&mut self, version: u64) {
        self.stored = (self.sent.clone(), version);
    }

    pub fn has_messages(&self) -> bool {
        self.queues.values().any(|queue| queue.sending.is_some() || !queue.waiting.is_empty())
    }

    pub fn next_attempt(&self) -> Option<Timestamp> {
        self.queues.values().filter_map(Queue::due_at).min()
    }

    pub fn has_refused(&self) -> bool {
        self.open.values().any(|open| matches!(open, Open::Refused { .. }))
    }

    pub fn warnings(&self) -> impl Iterator<Item = &String> {
        let refused = self.open.values().filter_map(|open| match open {
            Open::Refused { warning, .. } => Some(warning),
            Open::Queued(_) => None,
        });
        refused.chain(self.queues.values().filter_map(|queue| queue.warning.as_ref()))
    }
}
