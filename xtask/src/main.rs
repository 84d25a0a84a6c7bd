//! `cargo xtask`: the repository's own commands.

mod cargo;
mod debian;
mod demo;
mod error;
mod programs;
mod progress;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

use clap::Parser;

use crate::error::{Error, Result};

/// The tests on a cluster mostly wait, so more of them run at once than there are cores.
const TEST_THREADS: &str = "12";

/// Both commands install the programs they need into a cache folder on first use.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Watch Windlass deploy an example from Git to a control plane on this machine
    Demo(demo::Options),
    /// Run every test, those on a real control plane too
    Test {
        /// Passed to `cargo test`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Demo(options) => demo::run(&options),
        // clap drops a leading `--`, which means something to cargo, so the arguments are taken as they were typed.
        Task::Test { .. } => test(std::env::args_os().skip(2)),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Becomes `cargo test`, so this returns only if that cannot start.
fn test(arguments: impl Iterator<Item = OsString>) -> Result<()> {
    let installation = programs::install()?;
    debian::provide(&installation.bin);
    let mut command = cargo::command(&installation.programs());
    if std::env::var_os("RUST_TEST_THREADS").is_none() {
        command.env("RUST_TEST_THREADS", TEST_THREADS);
    }
    Err(Error::Start { program: "cargo", cause: command.arg("test").args(arguments).exec() })
}
