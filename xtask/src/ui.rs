//! The tests of the web UI: Vitest, then Playwright against a real Windlass.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use crate::error::{Error, Result};
use crate::{cargo, lab, progress};

const BROWSERS: [&str; 3] = ["chromium", "chromium-browser", "google-chrome"];

/// Without a `binary`, one is built. `arguments` go to Playwright.
pub fn test(binary: Option<PathBuf>, arguments: &[OsString]) -> Result<()> {
    let directory = cargo::root().join("ui");
    let npm = |arguments: &[&str]| succeed(Command::new("npm").args(arguments).current_dir(&directory));
    chromium()?;
    let changed_at = |file: &str| directory.join(file).metadata().and_then(|file| file.modified()).ok();
    if changed_at("node_modules/.package-lock.json") < changed_at("package-lock.json") {
        progress::step("Installing the UI's packages", || npm(&["ci", "--no-audit", "--no-fund"]))?;
    }
    npm(&["test"])?;
    let command = ["npm", "run", "e2e", "--"].map(OsString::from).into_iter().chain(arguments.iter().cloned());
    // What works under a root path works without one.
    lab::run(
        &lab::Options { binary, root_path: "/cd".into(), command: command.collect(), ..lab::Options::default() },
        &directory,
    )
}

pub fn chromium() -> Result<PathBuf> {
    let directories: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let mut candidates = BROWSERS.iter().flat_map(|name| directories.iter().map(move |directory| directory.join(name)));
    let chosen = std::env::var_os("E2E_CHROMIUM").map(PathBuf::from);
    chosen.or_else(|| candidates.find(|path| path.exists())).ok_or(Error::NoBrowser)
}

/// Runs a command on the terminal.
pub fn succeed(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = command.status().map_err(|cause| Error::Start { program: program.clone(), cause })?;
    let words: Vec<_> = command.get_args().map(|word| word.to_string_lossy()).collect();
    status.success().then_some(()).ok_or_else(|| Error::Failed(format!("{program} {}", words.join(" "))))
}
