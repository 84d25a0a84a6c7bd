//! Reads how long a service wants to be left alone, from GitHub's `x-ratelimit-*`, GitLab's `RateLimit-*` and
//! `Retry-After`.

use std::time::{Duration, Instant};

use http::StatusCode;
use jiff::Timestamp;

use super::Reply;

/// GitHub asks for at least this where it names no time.
const DEFAULT_SECONDS: i64 = 60;
/// No service's window is longer, so a greater number is a fault of its clock or ours.
const MOST_SECONDS: i64 = 3660;

#[derive(Clone, Copy)]
pub struct Pause {
    pub until: Instant,
    pub shown: Timestamp,
}

impl Pause {
    pub fn lasting(length: Duration) -> Self {
        let shown = windlass_api::Time::from(Timestamp::now() + length).timestamp();
        Self { until: Instant::now() + length, shown }
    }

    pub fn is_over(&self) -> bool {
        self.until <= Instant::now()
    }
}

pub fn is_refusal(reply: &Reply) -> bool {
    matches!(reply.status, StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS)
}

/// How long to wait before the next request. Even a successful reply may have used up the allowance.
pub fn read(reply: &Reply, now: Timestamp) -> Option<Duration> {
    let number = |name: &str| reply.header(&format!("x-{name}")).or(reply.header(name))?.parse::<i64>().ok();
    let retry_after = reply.header("retry-after").filter(|_| is_refusal(reply));
    let retry_after =
        retry_after.and_then(|value| windlass_http::retry::wanted_wait(value, now)?.as_secs().try_into().ok());
    let is_used_up = number("ratelimit-remaining") == Some(0);
    let reset = number("ratelimit-reset").filter(|_| is_used_up).map(|reset| reset.saturating_sub(now.as_second()));
    let says_so = || String::from_utf8_lossy(&reply.body).contains("rate limit");
    let unexplained = reply.status == StatusCode::TOO_MANY_REQUESTS || (is_refusal(reply) && (is_used_up || says_so()));
    let seconds = retry_after.or(reset).or(unexplained.then_some(DEFAULT_SECONDS))?;
    Some(Duration::from_secs(seconds.clamp(1, MOST_SECONDS).unsigned_abs()))
}
