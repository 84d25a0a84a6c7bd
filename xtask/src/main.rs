//! `cargo xtask`: the repository's own commands.

mod bench;
mod cargo;
mod client;
mod debian;
mod demo;
mod differential;
mod dist;
mod error;
mod files;
mod fuzz;
mod image;
mod lab;
#[cfg(test)]
mod layers;
mod programs;
mod progress;
mod soak;
mod ui;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use crate::error::Result;

/// The tests on a cluster mostly wait, so more of them run at once than there are cores.
const TEST_THREADS: &str = "12";

/// Any other argument chooses among the Rust tests, so the UI's are then left out.
const WHOLE_RUN_FLAGS: [&str; 6] =
    ["--all-features", "--locked", "--no-fail-fast", "--offline", "--release", "--workspace"];

/// Each command installs the programs it needs into a cache directory on first use.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure Windlass, and Argo CD beside it
    Bench(bench::Options),
    /// Watch Windlass deploy an example from Git to a control plane on this machine
    Demo(demo::Options),
    /// Check the dependencies' licences, sources and bans
    Deny,
    /// Run random scenarios on Argo CD and Windlass, and fail where Windlass alone deletes an object
    Differential(differential::Options),
    /// Feed the parsers generated input, guided by coverage
    Fuzz(fuzz::Options),
    /// Make the files of a release: the archive, the chart, its index, install.yaml and their checksums
    Dist(dist::Options),
    /// Build the container image without a registry, or test it
    Image(image::Options),
    /// Keep a Windlass, a control plane and a Git server running, for work on the UI
    Lab(lab::Options),
    /// Make random changes among random faults, and check that nothing is lost and all converges
    Soak(soak::Options),
    /// Check the workflows for GitHub Actions
    Workflows,
    /// Run the UI's tests alone
    TestUi {
        /// Passed to `playwright test`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Run every test, those on a real control plane and in a browser too
    Test {
        /// Passed to `cargo test`. Any that chooses among the tests leaves out the UI's
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Demo(options) => demo::run(&options),
        Task::Deny => deny(),
        Task::Differential(options) => differential::run(&options),
        Task::Fuzz(options) => fuzz::run(&options),
        Task::Dist(options) => programs::with_helm().and_then(|programs| dist::run(&options, &programs)),
        Task::Image(options) => image::run(&options),
        Task::Workflows => workflows(),
        Task::Lab(options) => lab::run(&options, Path::new(".")),
        Task::Soak(options) => soak::run(&options),
        Task::TestUi { arguments } => ui::test(None, &arguments),
        // clap drops a leading `--`, which means something to cargo, so the arguments are taken as they were typed.
        Task::Test { .. } => test(&std::env::args_os().skip(2).collect::<Vec<_>>()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn deny() -> Result<()> {
    let mut command = cargo::command(&programs::install()?.programs());
    ui::succeed(command.args(["deny", "--workspace", "--locked", "check", "licenses", "bans", "sources"]))
}

fn workflows() -> Result<()> {
    ui::succeed(programs::install()?.programs().command("actionlint").current_dir(cargo::root()))
}

fn test(arguments: &[OsString]) -> Result<()> {
    let installation = programs::install()?;
    debian::provide(&installation.bin);
    let cargo_test = || {
        let mut command = cargo::command(&installation.programs());
        if std::env::var_os("RUST_TEST_THREADS").is_none() {
            command.env("RUST_TEST_THREADS", TEST_THREADS);
        }
        command.arg("test").args(arguments);
        command
    };
    let rust = ui::succeed(&mut cargo_test());
    let is_whole = arguments.iter().all(|argument| WHOLE_RUN_FLAGS.iter().any(|flag| argument == flag));
    if !is_whole || (rust.is_err() && !arguments.iter().any(|argument| argument == "--no-fail-fast")) {
        return rust;
    }
    // The program that the tests ran. A plain build has other features, and would compile much of it again.
    let binary = cargo::windlass_of(cargo_test().arg("--no-run"))?;
    ui::test(Some(binary), &[]).and(rust)
}
