//! A panic in one Application's task ends neither the task nor the truth of its status.

use std::panic::AssertUnwindSafe;
use std::time::{Duration, Instant};

use futures::FutureExt;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(300);

/// What the task does after a panic: it starts anew from what is stored, so nothing that the panic left half done is used.
#[derive(Debug, PartialEq)]
pub struct Restart {
    pub message: String,
    pub after: Duration,
}

#[derive(Default)]
pub struct Supervisor {
    last_pause: Duration,
}

impl Supervisor {
    pub async fn run(&mut self, work: impl Future) -> Option<Restart> {
        let started = Instant::now();
        AssertUnwindSafe(work).catch_unwind().await.err()?;
        let is_in_a_row = started.elapsed() < MAX_PAUSE;
        self.last_pause = if is_in_a_row { self.last_pause * 2 } else { Duration::ZERO }.clamp(FIRST_PAUSE, MAX_PAUSE);
        // The panic's own text may quote an object, so it goes only to the log.
        let message =
            "the controller panicked on this Application, and tries again; report this with the controller's log";
        Some(Restart { message: message.into(), after: self.last_pause })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_is_caught_and_restarts_back_off() {
        let (mut supervisor, mut pauses) = (Supervisor::default(), Vec::new());
        assert_eq!(supervisor.run(async {}).await, None);
        for _ in 0..11 {
            let restart = supervisor.run(async { panic!("hunter2") }).await.unwrap();
            assert!(!restart.message.contains("hunter2"));
            pauses.push(restart.after.as_secs());
        }
        assert_eq!(pauses, [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
    }
}
