//! What one pass leaves for the next. Losing it, as in a restart, costs time and may repeat an Event, but is safe.

use std::collections::HashSet;
use std::time::Instant;

use jiff::Timestamp;
use windlass_api::{OperationState, Time};
use windlass_core::dependencies::Unmet;
use windlass_core::heal::Streak;
use windlass_core::sync::{self, Action, OperationResult, Outcome, Wait};
use windlass_policy::Verdict;

use crate::{Drift, Event, Purpose, Requeue};

#[derive(Clone, Default)]
pub struct Memory {
    /// Whether what an earlier format stored has been converted.
    pub(crate) is_migrated: bool,
    pub(crate) has_stored: bool,
    pub(crate) is_at_rest: bool,
    /// The running operation, with the progress since it was last stored.
    pub(crate) operation: Option<Box<OperationState>>,
    /// How it ends once its hooks have been cleaned up.
    pub(crate) result: Option<OperationResult>,
    /// What it waited for at its last step.
    pub(crate) wait: Option<Wait>,
    /// When it last wrote a wave.
    pub(crate) last_wave_at: Option<Timestamp>,
    /// The self-heals during it.
    pub(crate) heals: Streak,
    /// The start of the last operation that was seen to sync to the newest commit.
    pub(crate) began_at_newest: Option<Time>,
    /// Why the last step of a deletion failed.
    pub(crate) deletion_failure: Option<String>,
    /// Since when its deletions have waited for other Applications.
    pub(crate) catching_up_since: Option<Instant>,
    /// Since when its sources could not be read.
    pub(crate) unread_since: Option<Instant>,
    /// The last difference in commits with a dependency, for which both were asked to fetch.
    pub(crate) lagging: Option<Unmet>,
    /// The verdicts that have had their Event since the last operation ended.
    pub(crate) reported: HashSet<Verdict>,
    pub(crate) releases: Vec<Action>,
    /// What the work of this pass puts back.
    pub(crate) drift: Vec<Drift>,
}

impl Memory {
    /// Whether the last pass found nothing to do, and would at any commit with the same manifests.
    pub fn is_at_rest(&self) -> bool {
        self.is_at_rest
    }

    /// The actions that remove the finalizers of running hooks, should the Application vanish under them.
    pub fn releases(&self) -> &[Action] {
        &self.releases
    }

    /// Notes that a decision's update is stored, and that these events have been emitted.
    pub fn note_stored(&mut self, events: &[Event]) {
        self.has_stored = true;
        for event in events {
            match event {
                Event::Verdict(verdict) => drop(self.reported.insert(verdict.clone())),
                Event::OperationCompleted { .. } => self.reported.clear(),
                _ => {}
            }
        }
    }

    /// Takes in what came of some work. Returns the events to emit, and a requeue that replaces the decision's.
    pub fn record(
        &mut self,
        purpose: Purpose,
        outcomes: Vec<(&Action, Outcome)>,
        now: Timestamp,
    ) -> (Vec<Event>, Option<Requeue>) {
        let mut failures = outcomes.iter().filter_map(|(action, outcome)| match outcome {
            Outcome::Failed(cause) => Some((action.subject.key.clone(), cause.clone())),
            Outcome::Done(_) | Outcome::Outdated => None,
        });
        let done = outcomes.iter().filter(|(_, outcome)| matches!(outcome, Outcome::Done(_)));
        let written: HashSet<_> = done.clone().map(|(action, _)| &action.subject.key).collect();
        let healed: Vec<Drift> = self.drift.extract_if(.., |drift| written.contains(&drift.key)).collect();
        let healed = (!healed.is_empty()).then_some(Event::SelfHealed(healed)).into_iter();
        let again_if = |has_progressed| Some(if has_progressed { Requeue::Now } else { Requeue::Backoff });
        match purpose {
            Purpose::StrayHooks => (Vec::new(), None),
            Purpose::HookCleanup => {
                let events: Vec<Event> = failures.map(|(key, cause)| Event::HookCleanupFailed { key, cause }).collect();
                let requeue = (!events.is_empty()).then_some(Requeue::Backoff);
                (events, requeue)
            }
            Purpose::SelfHeal => {
                (healed.chain(failures.map(|(key, cause)| Event::SelfHealFailed { key, cause })).collect(), None)
            }
            Purpose::Deletion => {
                self.deletion_failure = failures.next().map(|(key, cause)| format!("{key}: {cause}"));
                (Vec::new(), again_if(done.count() == outcomes.len()))
            }
            Purpose::Sync { .. } => {
                let has_progressed = outcomes.iter().any(|(_, outcome)| *outcome != Outcome::Outdated);
                self.last_wave_at = Some(now);
                if let Some(state) = &mut self.operation {
                    sync::record(state, outcomes);
                }
                (healed.collect(), again_if(has_progressed))
            }
        }
    }
}
