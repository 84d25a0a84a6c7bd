//! Child processes that cannot outlive their parent.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::time::Duration;

use crate::{Error, Result, Scratch, wait};

/// Leads the process group, and kills all of it once its input closes. The kernel closes that however the parent ends.
const WATCHDOG: &str = "trap '' HUP INT TERM; read -r _; kill -s KILL 0";

const START_TIMEOUT: Duration = Duration::from_secs(240);
const LOG_TAIL_LINES: usize = 20;

/// Where etcd, kubectl and the other programs are found.
#[derive(Clone)]
pub struct Programs {
    path: OsString,
}

impl Programs {
    pub fn on_path() -> Self {
        Self { path: std::env::var_os("PATH").unwrap_or_default() }
    }

    /// Looks in `directory` first, then on `PATH`.
    pub fn in_directory(directory: &Path) -> Self {
        let mut path = directory.as_os_str().to_owned();
        path.push(":");
        path.push(Self::on_path().path);
        Self { path }
    }

    /// A command that is found among these programs, and finds them itself.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env("PATH", &self.path);
        command
    }
}

/// A running program in a process group of its own. Dropping it kills the group.
pub struct Process {
    name: String,
    log: PathBuf,
    child: Child,
    watchdog: Child,
    _directory: Scratch,
}

impl Process {
    /// Starts a program that appends its output to `NAME.log` in `directory`.
    pub fn spawn(command: &mut Command, directory: &Scratch) -> Result<Self> {
        Self::start(command, directory, Stdio::from)
    }

    /// Starts a program whose standard output the caller reads.
    pub fn spawn_piped(command: &mut Command, directory: &Scratch) -> Result<(Self, ChildStdout)> {
        let mut process = Self::start(command, directory, |_| Stdio::piped())?;
        let output = process.child.stdout.take().ok_or_else(|| io::Error::from(io::ErrorKind::BrokenPipe))?;
        Ok((process, output))
    }

    fn start(command: &mut Command, directory: &Scratch, stdout: impl FnOnce(File) -> Stdio) -> Result<Self> {
        let name = name_of(command);
        let log = directory.join(format!("{name}.log"));
        let file = File::options().create(true).append(true).open(&log)?;
        command.stdin(Stdio::null()).stderr(file.try_clone()?).stdout(stdout(file));

        // The watchdog comes first, so the program is never unwatched, and the group's id is never another's.
        let mut watchdog = Command::new("sh")
            .args(["-c", WATCHDOG, "watchdog"])
            .stdin(Stdio::piped())
            .stdout(directory.lease()?)
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        match spawn(command.process_group(watchdog.id().cast_signed())) {
            Ok(child) => Ok(Self { name, log, child, watchdog, _directory: directory.clone() }),
            Err(error) => {
                watchdog.wait()?;
                Err(error)
            }
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Waits until `is_ready` holds. Fails with the end of the log if the program exits first.
    pub fn await_ready(&mut self, mut is_ready: impl FnMut() -> bool) -> Result<()> {
        let outcome = wait::poll(START_TIMEOUT, || match self.check_running() {
            Ok(()) => is_ready().then_some(Ok(())),
            exited => Some(exited),
        });
        outcome.unwrap_or_else(|| Err(Error::NotReady { program: self.name.clone(), output: self.log_tail() }))
    }

    /// Fails with the end of the log if the program has exited.
    pub fn check_running(&mut self) -> Result<()> {
        match self.child.try_wait()? {
            None => Ok(()),
            Some(status) => {
                Err(Error::Failed { program: self.name.clone(), output: format!("{}\n({status})", self.log_tail()) })
            }
        }
    }

    /// Sends SIGTERM, and waits for the program to exit by itself.
    pub fn terminate(mut self) -> Result<ExitStatus> {
        self.check_running()?;
        self.signal("TERM")?;
        self.await_exit()
    }

    /// `name` is such as `STOP`.
    pub fn signal(&self, name: &str) -> Result<()> {
        run(Command::new("sh").args(["-c", r#"kill -s "$1" "$2""#, "signal", name, &self.id().to_string()]), "")
            .map(drop)
    }

    pub fn await_exit(&mut self) -> Result<ExitStatus> {
        match wait::poll(wait::PATIENCE, || self.child.try_wait().transpose()) {
            Some(status) => Ok(status?),
            None => {
                Err(Error::Failed { program: self.name.clone(), output: format!("{}\n(no exit)", self.log_tail()) })
            }
        }
    }

    fn log_tail(&self) -> String {
        let log = read_log(&self.log);
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        // Waiting closes the watchdog's input first.
        let _ = self.watchdog.wait();
        let _ = self.child.wait();
    }
}

/// Runs a short command to its end and returns its output.
pub(crate) fn run(command: &mut Command, input: &str) -> Result<String> {
    Ok(String::from_utf8_lossy(&run_bytes(command, input.as_bytes())?).into_owned())
}

pub(crate) fn run_bytes(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let mut child = spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // A program that stops reading says why through its exit status.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output()
    })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    Err(Error::Failed { program: name_of(command), output: String::from_utf8_lossy(&output.stderr).trim().to_owned() })
}

pub(crate) fn read_log(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::MissingProgram { program: name_of(command) },
        _ => error.into(),
    })
}

pub(crate) fn name_of(command: &Command) -> String {
    Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned()
}
