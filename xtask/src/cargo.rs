//! Runs cargo from inside `cargo run`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use windlass_testbed::Programs;

use crate::error::{Error, Result};

/// The root of the checkout.
pub fn root() -> PathBuf {
    // Read at run time first, since a build may be reused from a checkout in another place.
    let package = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    Path::new(&package).join("..")
}

pub fn command(programs: &Programs) -> Command {
    let mut command = programs.command(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(root());
    // Build scripts such as ring's watch these, so leaving them set would rebuild what a plain `cargo` has built.
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

/// Builds the `windlass` program, with cargo's own progress on the terminal, and returns its path.
pub fn build_windlass(programs: &Programs) -> Result<PathBuf> {
    windlass_of(command(programs).args(["build", "--package=windlass"]))
}

/// Runs a cargo command that builds the `windlass` program among other things, and returns that program's path.
pub fn windlass_of(command: &mut Command) -> Result<PathBuf> {
    let output = command
        .arg("--message-format=json-render-diagnostics")
        .stderr(Stdio::inherit())
        .output()
        .map_err(|cause| Error::Start { program: "cargo".into(), cause })?;
    let mut messages =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().map_while(|line| line.ok());
    let program = messages.find(|built| built["target"]["kind"][0] == "bin" && built["profile"]["test"] == false);
    let executable = program.and_then(|built| built["executable"].as_str().map(PathBuf::from));
    executable.filter(|_| output.status.success()).ok_or(Error::Build)
}
