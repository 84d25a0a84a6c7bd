//! One worker process, seen from outside: it is fed, watched and, when dropped, killed.

use std::ffi::OsString;
use std::process::Stdio;
use std::time::Duration;

use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::{Instant, sleep_until};

use crate::SandboxError;
use crate::protocol::Reply;

const MAX_REPLY_BYTES: u64 = 32 << 20;
const WATCH_INTERVAL: Duration = Duration::from_millis(20);
/// The limit is on processor time, so that a busy machine fails no script. This many times as much may pass in all.
const WALL_TIME_FACTOR: u32 = 20;

/// What one job may use, and has used.
pub(crate) struct Budget {
    time: Duration,
    memory: u64,
    started: Instant,
    /// Kept across exchanges, so that a job of many short ones is looked at too.
    next_look: Instant,
    processor_time_before: Option<Duration>,
}

impl Budget {
    pub fn new(time: Duration, memory: u64) -> Self {
        let started = Instant::now();
        Self { time, memory, started, next_look: started + WATCH_INTERVAL, processor_time_before: None }
    }

    /// Ends when the process has overspent. Nearly every job is over before the first look.
    async fn overspent(&mut self, pid: Option<u32>) -> SandboxError {
        loop {
            sleep_until(self.next_look).await;
            self.next_look = Instant::now() + WATCH_INTERVAL;
            let elapsed = self.started.elapsed();
            let usage = pid.and_then(Usage::of);
            let spent = usage.as_ref().map_or(elapsed, |usage| {
                usage.processor_time.saturating_sub(*self.processor_time_before.get_or_insert(usage.processor_time))
            });
            if usage.is_some_and(|usage| usage.resident_bytes > self.memory) {
                return SandboxError::MemoryLimit(self.memory);
            }
            if spent > self.time || elapsed > self.time * WALL_TIME_FACTOR {
                return SandboxError::TimeLimit(self.time);
            }
        }
    }
}

struct Usage {
    processor_time: Duration,
    resident_bytes: u64,
}

impl Usage {
    /// None where the system has no `/proc`.
    fn of(pid: u32) -> Option<Self> {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        // proc(5) numbers the fields from 1, and the second, the name, may hold spaces.
        let after_name = stat.rsplit_once(')')?.1;
        let field = |number: usize| after_name.split_whitespace().nth(number - 3)?.parse::<u64>().ok();
        let milliseconds = ((field(14)? + field(15)?) * 1000).checked_div(rustix::param::clock_ticks_per_second())?;
        let resident_bytes = field(24)? * rustix::param::page_size() as u64;
        Some(Self { processor_time: Duration::from_millis(milliseconds), resident_bytes })
    }
}

pub(crate) struct Process {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Process {
    pub async fn start(command: &[OsString]) -> Result<Self, SandboxError> {
        let fail = |cause: &str| SandboxError::Start(cause.to_owned());
        let (program, arguments) = command.split_first().ok_or_else(|| fail("no command is set"))?;
        let mut child = Command::new(program)
            .args(arguments)
            .env_clear()
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .map_err(|error| fail(&format!("{}: {error}", program.display())))?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or_else(|| fail("it has no pipes"))?;
        let mut process = Self { child, input, output: BufReader::new(output) };
        // A worker speaks first, so that neither a slow nor a failed start is blamed on a script.
        match tokio::time::timeout(Duration::from_secs(30), receive(&mut process.output)).await {
            Ok(Ok(Reply::Done(_))) => Ok(process),
            _ => Err(fail("it did not report ready")),
        }
    }

    /// After an error the process is in an unknown state, and must be dropped.
    pub async fn exchange(&mut self, message: &impl Serialize, budget: &mut Budget) -> Result<Reply, SandboxError> {
        let mut line = serde_json::to_vec(message).map_err(|error| SandboxError::Script(error.to_string()))?;
        line.push(b'\n');
        let pid = self.child.id();
        let talk = async {
            self.input.write_all(&line).await.map_err(|_| SandboxError::Crashed)?;
            receive(&mut self.output).await
        };
        tokio::select! {
            biased;
            reply = talk => reply,
            overspent = budget.overspent(pid) => Err(overspent),
        }
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }
}

async fn receive(output: &mut BufReader<ChildStdout>) -> Result<Reply, SandboxError> {
    let mut line = Vec::new();
    let length = output.take(MAX_REPLY_BYTES).read_until(b'\n', &mut line).await.map_err(|_| SandboxError::Crashed)?;
    if length as u64 == MAX_REPLY_BYTES {
        return Err(SandboxError::OutputLimit(MAX_REPLY_BYTES));
    }
    serde_json::from_slice(&line).map_err(|_| SandboxError::Crashed)
}
