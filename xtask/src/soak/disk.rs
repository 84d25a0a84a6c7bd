//! A small file system for the data directories, which can really run out of space.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

const MOUNT_THEN_RUN: &str = r#"mount -t tmpfs -o size=96m soak "$0" && exec "$@""#;

pub struct Disk(pub PathBuf);

/// Replaces this process with one that has a tmpfs of its own at `directory`, and is told so by `--disk`. That takes a
/// user namespace, but no root. It returns only where the machine does not allow it, and says why.
pub fn restart_with_own(directory: &Path) -> String {
    let inside = || {
        let mut command = Command::new("unshare");
        command.args(["--user", "--map-root-user", "--mount", "sh", "-c", MOUNT_THEN_RUN]).arg(directory);
        command
    };
    match inside().arg("true").output().and_then(|trial| Ok((trial, std::env::current_exe()?))) {
        Ok((trial, program)) if trial.status.success() => {
            inside().arg(program).args(std::env::args_os().skip(1)).arg("--disk").arg(directory).exec().to_string()
        }
        Ok((trial, _)) => String::from_utf8_lossy(&trial.stderr).trim().to_owned(),
        Err(error) => format!("cannot run unshare: {error}"),
    }
}

impl Disk {
    /// Leaves `spare` bytes, so that some writes begin and cannot finish.
    pub fn fill(&self, spare: u64) -> io::Result<()> {
        let mut filler = File::create(self.0.join("filler"))?;
        loop {
            match filler.write_all(&[0; 1 << 16]) {
                Ok(()) => {}
                Err(error) if error.kind() == ErrorKind::StorageFull => break,
                Err(error) => return Err(error),
            }
        }
        filler.set_len(filler.metadata()?.len().saturating_sub(spare))
    }

    pub fn free(&self) -> io::Result<()> {
        fs::remove_file(self.0.join("filler"))
    }
}

/// Removes a directory that is in use, so that what is being written meanwhile may stay.
pub fn wipe(directory: &Path) -> io::Result<()> {
    match fs::remove_dir_all(directory) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::DirectoryNotEmpty) => Ok(()),
        outcome => outcome,
    }
}
