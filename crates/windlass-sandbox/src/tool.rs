//! Runs other programs: under limits, in a process group of their own, and with none of this process's environment.

mod confine;

use std::ffi::{OsStr, OsString};
use std::io;
use std::num::NonZero;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use rustix::process::{Pid, Signal};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::sync::{Semaphore, SemaphorePermit};

pub use confine::{Confinement, kernel_confines};

/// The end of a program's error output is kept, since the cause comes last.
const KEPT_ERROR_BYTES: usize = 8 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("the program '{0}' was not found: install it, and put it on PATH")]
    NotFound(String),
    #[error("could not run {program}: {cause}")]
    Io { program: String, cause: io::Error },
    #[error("{program} was stopped after the limit of {} seconds", .limit.as_secs())]
    TimedOut { program: String, limit: Duration },
    #[error("{program} was stopped because its output passed the limit of {} MiB", .limit >> 20)]
    TooMuchOutput { program: String, limit: usize },
    #[error("{program} failed ({status}): {stderr}")]
    Failed { program: String, status: ExitStatus, stderr: String },
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    pub output_bytes: usize,
    /// The heap of each process. Enforced on Linux.
    pub memory_bytes: u64,
    /// The size of each file that is written. Enforced on Linux.
    pub file_bytes: u64,
}

/// A Pod with no CPU limit sees every core of its node, while its memory is sized for a few renders.
const MOST_CORES_BY_DEFAULT: usize = 4;

static CORES: OnceLock<Semaphore> = OnceLock::new();

/// The right to keep one core busy.
pub struct Core {
    _permit: Option<SemaphorePermit<'static>>,
}

impl Core {
    /// Sets how many there are, unless one has been acquired already.
    pub fn provide(count: NonZero<u16>) {
        CORES.get_or_init(|| Semaphore::new(count.get().into()));
    }

    pub async fn acquire() -> Self {
        let available = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let cores = CORES.get_or_init(|| Semaphore::new(available().min(MOST_CORES_BY_DEFAULT)));
        Self { _permit: cores.acquire().await.ok() }
    }
}

/// The real path of a program that is given by its name on PATH, or by a path.
pub fn locate(program: &str) -> Result<PathBuf, ToolError> {
    let candidates = if program.contains('/') {
        vec![PathBuf::from(program)]
    } else {
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).map(|dir| dir.join(program)).collect()
    };
    let is_program =
        |path: &&PathBuf| path.metadata().is_ok_and(|m| m.is_file() && m.permissions().mode() & 0o111 != 0);
    let found = candidates.iter().find(is_program).and_then(|path| path.canonicalize().ok());
    found.ok_or_else(|| ToolError::NotFound(program.to_owned()))
}

/// One run of a program. It has no `Debug`, because its environment may hold credentials.
pub struct Tool {
    name: String,
    command: Command,
    input: Vec<u8>,
    limits: Limits,
    grace: Duration,
}

impl Tool {
    pub fn new(program: &Path, directory: &Path, limits: Limits) -> Self {
        let mut command = Command::new(program);
        command.env_clear().current_dir(directory).process_group(0).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let name = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { name, command, input: Vec::new(), limits, grace: Duration::ZERO }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn envs(mut self, variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl Into<OsString>)>) -> Self {
        self.command.envs(variables.into_iter().map(|(name, value)| (name, value.into())));
        self
    }

    pub fn input(mut self, input: Vec<u8>) -> Self {
        self.input = input;
        self
    }

    /// A program that must stop is then sent SIGTERM, and has this long to clean up.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.grace = grace;
        self
    }

    /// Runs a trusted program, and returns its output. Dropping the future kills the program and its children.
    pub async fn run(mut self) -> Result<Vec<u8>, ToolError> {
        let child = self.command.spawn();
        supervise(child, self.name, self.input, self.limits, self.grace).await
    }

    /// As [`Tool::run`], for a program that reads users' files. Where the kernel can enforce it, the program and its
    /// children reach only what `confinement` lists.
    pub async fn run_confined(self, confinement: Confinement, _core: &Core) -> Result<Vec<u8>, ToolError> {
        supervise(confine::spawn(self.command, confinement), self.name, self.input, self.limits, self.grace).await
    }
}

/// Kills a process group, unless its leader has been waited for: from then on its number may be another's.
struct Group {
    child: Option<Child>,
    grace: Duration,
}

fn leader(child: &Child) -> Option<Pid> {
    Pid::from_raw(i32::try_from(child.id()?).ok()?)
}

impl Drop for Group {
    fn drop(&mut self) {
        let Some((leader, child)) = self.child.take().and_then(|child| Some((leader(&child)?, child))) else { return };
        let signal = if self.grace.is_zero() { Signal::KILL } else { Signal::TERM };
        let _ = rustix::process::kill_process_group(leader, signal);
        if let Some(runtime) = tokio::runtime::Handle::try_current().ok().filter(|_| signal == Signal::TERM) {
            let (grace, killed) = (self.grace, Self { child: Some(child), grace: Duration::ZERO });
            runtime.spawn(async move {
                tokio::time::sleep(grace).await;
                drop(killed);
            });
        }
    }
}

async fn supervise(
    child: io::Result<Child>,
    name: String,
    input: Vec<u8>,
    limits: Limits,
    grace: Duration,
) -> Result<Vec<u8>, ToolError> {
    let io_error = |cause| ToolError::Io { program: name.clone(), cause };
    let mut group = Group { child: None, grace };
    let child = group.child.insert(child.map_err(io_error)?);
    if let Some(leader) = leader(child) {
        confine::limit_resources(leader, limits);
    }
    let (Some(mut stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io_error(io::ErrorKind::BrokenPipe.into()));
    };
    let write = async move {
        // A program may end without reading its input. Its exit status tells whether that matters.
        let _ = stdin.write_all(&input).await;
        Ok(())
    };
    let read = async {
        let mut output = Vec::new();
        stdout.take(limits.output_bytes as u64 + 1).read_to_end(&mut output).await.map_err(io_error)?;
        if output.len() > limits.output_bytes {
            return Err(ToolError::TooMuchOutput { program: name.clone(), limit: limits.output_bytes });
        }
        Ok(output)
    };
    let finish = async {
        let ((), output, stderr) = tokio::try_join!(write, read, async { read_tail(stderr).await.map_err(io_error) })?;
        let status = child.wait().await.map_err(io_error)?;
        if status.success() { Ok(output) } else { Err(ToolError::Failed { program: name.clone(), status, stderr }) }
    };
    let outcome = tokio::time::timeout(limits.time, finish).await;
    outcome.unwrap_or_else(|_| Err(ToolError::TimedOut { program: name.clone(), limit: limits.time }))
}

async fn read_tail(mut stream: impl AsyncRead + Unpin) -> io::Result<String> {
    let mut tail = Vec::new();
    while stream.read_buf(&mut tail).await? > 0 {
        tail.drain(..tail.len().saturating_sub(KEPT_ERROR_BYTES));
    }
    Ok(String::from_utf8_lossy(&tail).trim().to_owned())
}

#[cfg(test)]
mod tests;
