//! Keeps one bad script from using up the pool, however many objects it is run for.
//!
//! A script has only a share of the workers. Once it has overrun, that input is refused for a while, and its other
//! inputs run with a small allowance that an honest run stays within and a loop uses up in milliseconds.
//! If it keeps costing workers all the same, it is refused altogether for that while.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::SandboxError;

const WORKERS_PER_SCRIPT: usize = 2;
const MEMORY_OF_OVERRUN: Duration = Duration::from_secs(30);
const MAX_OVERRUNS: usize = 4;
/// Above this many, the records that say nothing are dropped.
const RECORDS_KEPT: usize = 1024;

#[derive(Default)]
pub(crate) struct CircuitBreakers {
    hasher: RandomState,
    records: Mutex<HashMap<u64, Arc<Record>>>,
}

pub(crate) struct Record {
    pub share: Semaphore,
    overruns: Mutex<Vec<Overrun>>,
}

struct Overrun {
    at: Instant,
    input: u64,
    error: SandboxError,
}

#[derive(Debug, PartialEq)]
pub(crate) enum BreakerState {
    Closed,
    HalfOpen,
}

impl CircuitBreakers {
    pub fn fingerprint(&self, value: impl Hash) -> u64 {
        self.hasher.hash_one(value)
    }

    pub fn record(&self, script: impl Hash, now: Instant) -> Arc<Record> {
        let key = self.fingerprint(script);
        let mut records = self.records.lock();
        if records.len() >= RECORDS_KEPT && !records.contains_key(&key) {
            records.retain(|_, record| Arc::strong_count(record) > 1 || !record.recent(now).is_empty());
        }
        let new = || Arc::new(Record { share: Semaphore::new(WORKERS_PER_SCRIPT), overruns: Mutex::default() });
        records.entry(key).or_insert_with(new).clone()
    }
}

impl Record {
    fn recent(&self, now: Instant) -> parking_lot::MutexGuard<'_, Vec<Overrun>> {
        let mut overruns = self.overruns.lock();
        overruns.retain(|overrun| now.saturating_duration_since(overrun.at) < MEMORY_OF_OVERRUN);
        overruns
    }

    /// `input` gives the input's fingerprint, which only a script with a past needs.
    pub fn standing(&self, input: impl FnOnce() -> u64, now: Instant) -> Result<BreakerState, SandboxError> {
        let overruns = self.recent(now);
        if overruns.is_empty() {
            return Ok(BreakerState::Closed);
        }
        let input = input();
        match overruns.iter().find(|overrun| overrun.input == input) {
            Some(same) => Err(same.error.clone()),
            None if overruns.len() >= MAX_OVERRUNS => Err(SandboxError::HeldBack),
            None => Ok(BreakerState::HalfOpen),
        }
    }

    pub fn note_overrun(&self, input: u64, error: SandboxError, now: Instant) {
        self.overruns.lock().push(Overrun { at: now, input, error });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overruns_lead_to_a_small_allowance_then_refusal_and_are_forgotten() {
        let (breakers, start) = (CircuitBreakers::default(), Instant::now());
        let standing = |script: &str, input, now| breakers.record(script, now).standing(|| input, now);
        breakers.record("bad", start).note_overrun(0, SandboxError::Crashed, start);
        assert_eq!(standing("bad", 0, start), Err(SandboxError::Crashed));
        assert_eq!(standing("bad", 99, start), Ok(BreakerState::HalfOpen));
        for input in 1..MAX_OVERRUNS as u64 {
            breakers.record("bad", start).note_overrun(input, SandboxError::Crashed, start);
        }
        for other in 0..2 * RECORDS_KEPT {
            assert_eq!(standing(&other.to_string(), 0, start), Ok(BreakerState::Closed));
        }
        assert!(breakers.records.lock().len() <= RECORDS_KEPT);
        assert_eq!(standing("bad", 99, start), Err(SandboxError::HeldBack));
        assert_eq!(standing("bad", 0, start + MEMORY_OF_OVERRUN), Ok(BreakerState::Closed));
    }
}
