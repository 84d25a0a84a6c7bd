//! The `windlass` program.

mod client;
mod commands;
mod memory;
mod probes;
mod terminal;

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::Cli::from_arguments().run().unwrap_or_else(|error| {
        eprintln!("windlass: {error}");
        ExitCode::FAILURE
    })
}
