//! Waiting for what happens in other processes.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// How long a test waits. Only a failing test waits this long, so it is set for a machine under heavy load.
pub const PATIENCE: Duration = Duration::from_secs(120);

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(400);

/// The first value that `check` gives within `timeout`.
pub fn poll<T>(timeout: Duration, mut check: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    let mut pause = FIRST_PAUSE;
    loop {
        let is_last_try = start.elapsed() >= timeout;
        match check() {
            None if !is_last_try => sleep(pause),
            outcome => return outcome,
        }
        pause = LONGEST_PAUSE.min(pause * 3 / 2);
    }
}

/// The first value that `check` gives. Fails the test if there is none in time.
#[track_caller]
#[expect(clippy::panic, reason = "this is an assertion")]
pub fn until_some<T>(what: &str, check: impl FnMut() -> Option<T>) -> T {
    match poll(PATIENCE, check) {
        Some(value) => value,
        None => panic!("timed out waiting for {what}"),
    }
}

/// Fails the test unless `check` comes to hold in time.
#[track_caller]
pub fn until(what: &str, mut check: impl FnMut() -> bool) {
    until_some(what, || check().then_some(()));
}

/// Fails the test if `check` stops holding in the next two seconds.
///
/// This proves little by itself on a slow machine: first wait for a sign that Windlass has seen the change.
#[track_caller]
pub fn stays(what: &str, mut check: impl FnMut() -> bool) {
    let broke = poll(Duration::from_secs(2), || (!check()).then_some(()));
    assert!(broke.is_none(), "it stopped being true that {what}");
}
