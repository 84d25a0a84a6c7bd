//! Temporary directories that go even when no destructor runs.

use std::io::{self, PipeWriter};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use crate::Result;

/// When this variable is set, directories stay, with their logs.
const KEEP: &str = "TESTBED_KEEP";

/// `read` returns once every holder of the pipe has ended. A process that was just killed may still finish a write,
/// hence the second try.
const JANITOR: &str = r#"trap '' HUP INT TERM; read -r _; rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;

/// A private temporary directory. It goes after its last clone and every process started in it, or with this process.
#[derive(Clone)]
pub struct Scratch(Arc<Directory>);

struct Directory {
    path: PathBuf,
    janitor: Option<(Child, PipeWriter)>,
}

impl Scratch {
    pub fn new(purpose: &str) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        let prefix = format!("windlass-{purpose}-");
        let directory =
            builder.prefix(&prefix).permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700)).tempdir()?;
        if std::env::var_os(KEEP).is_some() {
            return Ok(Self(Arc::new(Directory { path: directory.keep(), janitor: None })));
        }
        let (reader, writer) = io::pipe()?;
        let janitor = Command::new("sh")
            .args(["-c", JANITOR, "janitor"])
            .arg(directory.path())
            .stdin(reader)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        Ok(Self(Arc::new(Directory { path: directory.keep(), janitor: Some((janitor, writer)) })))
    }

    pub fn path(&self) -> &Path {
        &self.0.path
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path.join(name)
    }

    /// Writes a file in the directory and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.join(name);
        std::fs::write(&path, content)?;
        Ok(path)
    }

    /// A stream that keeps the directory for as long as some process has it open.
    pub(crate) fn lease(&self) -> io::Result<Stdio> {
        match &self.0.janitor {
            Some((_, pipe)) => pipe.try_clone().map(Stdio::from),
            None => Ok(Stdio::null()),
        }
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        if let Some((mut janitor, pipe)) = self.janitor.take() {
            drop(pipe);
            let _ = janitor.wait();
        }
    }
}
