//! When to ask a busy or failing server again.

use std::time::Duration;

use jiff::Timestamp;

const MAX_RETRIES: u32 = 3;
const FIRST_WAIT: Duration = Duration::from_millis(200);
/// For all the waits of one request. A server that wants longer is asked again at the next poll.
const MAX_WAITING: Duration = Duration::from_secs(30);

/// The retries of one request so far.
#[derive(Default)]
pub struct Retries {
    count: u32,
    waited: Duration,
}

impl Retries {
    /// How long to wait before the next attempt. None where there is to be none.
    pub fn after_answer(&mut self, status: u16, retry_after: &str, now: Timestamp) -> Option<Duration> {
        let is_passing = matches!(status, 408 | 429 | 500 | 502..=504 | 520..=524);
        is_passing.then(|| self.next(wanted_wait(retry_after, now).unwrap_or_default())).flatten()
    }

    pub fn after_broken_connection(&mut self) -> Option<Duration> {
        self.next(Duration::ZERO)
    }

    fn next(&mut self, at_least: Duration) -> Option<Duration> {
        // Clients that failed together must not come back together.
        let wait = at_least.max((FIRST_WAIT * 2u32.pow(self.count)).mul_f64(1.0 + fastrand::f64() / 4.0));
        self.waited = self.waited.saturating_add(wait);
        self.count += 1;
        (self.count <= MAX_RETRIES && self.waited <= MAX_WAITING).then_some(wait)
    }
}

/// `Retry-After` holds seconds or a date: <https://www.rfc-editor.org/rfc/rfc9110#name-retry-after>
pub fn wanted_wait(retry_after: &str, now: Timestamp) -> Option<Duration> {
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(retry_after.trim()).ok()?;
        Some(date.timestamp().duration_since(now).try_into().unwrap_or_default())
    };
    retry_after.trim().parse().ok().map(Duration::from_secs).or_else(until_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_passing_failure_is_tried_again_no_sooner_than_asked_and_not_for_ever() {
        let now = "2026-03-02T10:00:00Z".parse().unwrap();
        let waits = |status, header| {
            let mut retries = Retries::default();
            std::iter::from_fn(|| retries.after_answer(status, header, now))
                .map(|wait| wait.as_secs())
                .collect::<Vec<_>>()
        };
        assert_eq!(waits(503, "").len(), 3);
        assert_eq!(waits(429, "12"), [12, 12]);
        assert_eq!(waits(429, "Mon, 02 Mar 2026 10:00:20 GMT"), [20]);
        for (status, header) in [(429, "21600"), (429, "18446744073709551615"), (404, ""), (501, ""), (401, "1")] {
            assert!(waits(status, header).is_empty(), "{status} {header}");
        }
    }
}
