//! The `windlass` program.

mod client;
mod commands;
mod probes;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    commands::Cli::parse().run().unwrap_or_else(|error| {
        eprintln!("windlass: {error}");
        ExitCode::FAILURE
    })
}
