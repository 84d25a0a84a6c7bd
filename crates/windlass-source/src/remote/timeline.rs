//! Carries "a fetch that began after this instant" from one process to another.
//!
//! No clock is compared with another, and none is assumed to run at the right speed. All that is used is that a request
//! arrives after it was sent.

use std::collections::VecDeque;
use std::time::Instant;

const MOST_STEPS: usize = 4096;

/// A reading of the caller's monotonic clock, in nanoseconds from any origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub u64);

impl Moment {
    /// What lies before the origin counts as the origin. That is later, which asks for more and never for less.
    pub fn of(instant: Instant, origin: Instant) -> Self {
        Self(u64::try_from(instant.saturating_duration_since(origin).as_nanos()).unwrap_or(u64::MAX))
    }
}

/// When some of one caller's requests were sent, and when they arrived. Both rise.
#[derive(Default)]
pub(super) struct Timeline(VecDeque<(Moment, Instant)>);

impl Timeline {
    /// An instant here that is not before the caller's `since`. All requests with one `since` get the same, however
    /// long each was on its way, so that they share a fetch.
    pub fn translate(&mut self, since: Moment, sent: Moment, now: Instant) -> Instant {
        if let Some((_, arrived)) = self.0.get(self.0.partition_point(|(sent, _)| *sent < since)) {
            return *arrived;
        }
        if self.0.len() == MOST_STEPS {
            self.0.pop_front();
        }
        self.0.push_back((sent.max(since), now));
        now
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::time::Duration;

    use super::*;

    #[test]
    fn no_translation_is_early_or_changes_whatever_the_callers_clock_and_the_delays() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (origin, offset, speed) = (Instant::now(), random.u64(..1 << 40), random.u64(1..1000));
            let (here, there) = (|time| origin + Duration::from_millis(time), |time| Moment(offset + time * speed));
            let mut requests: Vec<_> = (0..300)
                .map(|_| {
                    let since = random.u64(..20) * 50;
                    let sent = since + random.u64(..200);
                    (sent + random.u64(..200), sent, since)
                })
                .collect();
            requests.sort_unstable();
            let (mut timeline, mut earlier) = (Timeline::default(), HashMap::new());
            for (arrived, sent, since) in requests {
                let translated = timeline.translate(there(since), there(sent), here(arrived));
                assert!((here(since)..=here(arrived)).contains(&translated), "seed {seed}");
                assert_eq!(*earlier.entry(since).or_insert(translated), translated, "seed {seed}");
            }
        }
    }
}
