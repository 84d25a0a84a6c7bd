//! `cargo xtask fuzz`: libFuzzer on the checks in `fuzz/`, with stable Rust.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use windlass_testbed::Programs;

use crate::error::{Error, Result};
use crate::{cargo, progress};

const TARGETS: [&str; 8] = ["yaml-read", "yaml-write", "versions", "rbac", "protobuf", "patches", "cel", "templates"];

/// The counters that tell libFuzzer which branches an input took, and the values that it compared.
const RUST_FLAGS: &str = "--cfg=fuzzing -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";

#[derive(clap::Args)]
pub struct Options {
    /// What to fuzz [default: all, one after the other]
    #[arg(value_parser = TARGETS)]
    targets: Vec<String>,
    /// How long to fuzz each
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
}

pub fn run(options: &Options) -> Result<()> {
    progress::announce("Building the fuzzer. The first build takes some minutes, and needs a C++ compiler");
    let fuzzer = build()?;
    let mut failed = Vec::new();
    for target in TARGETS {
        if options.targets.is_empty() || options.targets.iter().any(|chosen| chosen == target) {
            progress::announce(&format!("Fuzzing {target} for {} s", options.seconds));
            if !fuzz(&fuzzer, target, options.seconds)? {
                failed.push(target);
            }
        }
    }
    if failed.is_empty() { Ok(()) } else { Err(Error::Failed(format!("cargo xtask fuzz {}", failed.join(" ")))) }
}

fn build() -> Result<PathBuf> {
    let output = cargo::command(&Programs::on_path())
        .args(["build", "--package=windlass-fuzz", "--example=fuzz", "--profile=fuzz"])
        // With a target named, the flags stay away from build scripts and macros.
        .args(["--target=host-tuple", "--message-format=json-render-diagnostics"])
        .env("RUSTFLAGS", RUST_FLAGS)
        .stderr(Stdio::inherit())
        .output()?;
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let built = messages.map_while(|line| line.ok()).find_map(|line| line["executable"].as_str().map(PathBuf::from));
    built.filter(|_| output.status.success()).ok_or_else(|| Error::Failed("cargo build -p windlass-fuzz".into()))
}

/// Returns whether the checks held. The inputs that reached new code are kept, and the next run begins with them.
fn fuzz(fuzzer: &Path, target: &str, seconds: u32) -> Result<bool> {
    let directory = cargo::root().canonicalize()?.join("target/fuzzing").join(target);
    std::fs::create_dir_all(directory.join("corpus"))?;
    let command = || {
        let mut command = Command::new("nice");
        command.args(["-n", "19"]).arg(fuzzer).current_dir(&directory).env("FUZZ_TARGET", target);
        command.args([
            "-timeout=20",
            "-rss_limit_mb=2048",
            "-len_control=0",
            "-max_len=512",
            "-exact_artifact_path=finding",
        ]);
        command
    };
    // An earlier finding must have been fixed before a new one takes its place.
    if !directory.join("finding").exists() || command().arg("finding").output()?.status.success() {
        let output = command().arg(format!("-max_total_time={seconds}")).arg("corpus").output()?;
        if output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            println!("    {}", log.lines().rfind(|line| line.contains("DONE")).unwrap_or_default());
            return Ok(true);
        }
    }
    command().arg("finding").env("FUZZ_SHOW", "1").status()?;
    println!("    {target} failed on the bytes in {}", directory.join("finding").display());
    Ok(false)
}
