//! The `windlass` program.

mod client;
mod commands;
mod memory;
mod probes;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    commands::Cli::parse().run().unwrap_or_else(|error| {
        eprintln!("windlass: {error}");
        ExitCode::FAILURE
    })
}
