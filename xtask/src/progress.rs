//! Says what is being done, so that a long step does not look like a hang.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

const REMINDER: Duration = Duration::from_secs(15);

pub fn announce(step: &str) {
    println!("==> {step}");
}

/// Announces a step that prints little by itself, and reports now and then that it is still running.
pub fn step<T>(step: &str, work: impl FnOnce() -> T) -> T {
    announce(step);
    let start = Instant::now();
    let (_running, ended) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        while ended.recv_timeout(REMINDER) == Err(RecvTimeoutError::Timeout) {
            println!("    still at it, after {} s", start.elapsed().as_secs());
        }
    });
    work()
}
