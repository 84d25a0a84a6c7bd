//! A bounded set of worker processes, started when needed and ended when idle.

use std::ffi::OsString;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep};

use crate::SandboxError;
use crate::process::Process;

const IDLE_TIME: Duration = Duration::from_secs(30);

pub(crate) struct Pool {
    command: Vec<OsString>,
    slots: Semaphore,
    idle: Arc<Mutex<Idle>>,
}

#[derive(Default)]
struct Idle {
    /// The most recently used is last, and is taken first, so that the others age.
    processes: Vec<(Process, Instant)>,
    has_reaper: bool,
}

/// Dropping this kills the process, which is what a failed or cancelled job needs.
pub(crate) struct Lease<'a> {
    pub process: Process,
    idle: &'a Arc<Mutex<Idle>>,
    _slot: SemaphorePermit<'a>,
}

impl Pool {
    pub fn new(command: Vec<OsString>, size: usize) -> Self {
        Self { command, slots: Semaphore::new(size), idle: Arc::default() }
    }

    pub async fn lease(&self) -> Result<Lease<'_>, SandboxError> {
        let slot = self.slots.acquire().await.map_err(|error| SandboxError::Start(error.to_string()))?;
        let mut waiting = std::iter::from_fn(|| self.idle.lock().processes.pop());
        let process = match waiting.find_map(|(mut process, _)| process.is_alive().then_some(process)) {
            Some(process) => process,
            None => Process::start(&self.command).await?,
        };
        Ok(Lease { process, idle: &self.idle, _slot: slot })
    }
}

impl Lease<'_> {
    /// Keeps the process, which has finished its job, for the next one.
    pub fn give_back(self) {
        let mut idle = self.idle.lock();
        idle.processes.push((self.process, Instant::now()));
        if !std::mem::replace(&mut idle.has_reaper, true) {
            tokio::spawn(reap(Arc::downgrade(self.idle)));
        }
    }
}

async fn reap(idle: Weak<Mutex<Idle>>) {
    loop {
        sleep(IDLE_TIME / 2).await;
        let Some(idle) = idle.upgrade() else { return };
        let mut idle = idle.lock();
        idle.processes.retain(|(_, since)| since.elapsed() < IDLE_TIME);
        if idle.processes.is_empty() {
            idle.has_reaper = false;
            return;
        }
    }
}
