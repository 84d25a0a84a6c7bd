//! `windlass sandbox-worker`: the child process in which users' scripts run.

use std::io;
use std::process::ExitCode;

use windlass_sandbox::Sandbox;

use super::Outcome;

pub fn run() -> Outcome {
    windlass_sandbox::serve_worker()?;
    Ok(ExitCode::SUCCESS)
}

/// A sandbox whose workers are this program.
pub fn sandbox() -> io::Result<Sandbox> {
    // The link still leads to this very program after an upgrade has replaced its file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    Ok(Sandbox::new(vec![program.into(), "sandbox-worker".into()]))
}
