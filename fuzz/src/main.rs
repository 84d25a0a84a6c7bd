//! What must hold of the project's parsers for any input. `FUZZ_TARGET` names the one to check.
//!
//! `cargo xtask fuzz` builds this around libFuzzer. Built in the usual way, it checks the files that it is given.

#![cfg_attr(fuzzing, no_main)]

mod cel;
mod input;
mod patches;
mod protobuf;
mod roles;
mod templates;
mod versions;
mod yaml;

// This is private to the server, and pure. Compiling it here spares the build the server's network libraries.
#[path = "../../crates/windlass-server/src/rbac/mod.rs"]
#[allow(dead_code)]
mod rbac;

use std::sync::LazyLock;

use crate::input::Input;

type Check = fn(&mut Input<'_>);

static CHECK: LazyLock<Check> = LazyLock::new(|| match std::env::var("FUZZ_TARGET").unwrap_or_default().as_str() {
    "yaml-read" => yaml::read,
    "yaml-write" => yaml::write,
    "versions" => versions::check,
    "rbac" => roles::check,
    "protobuf" => protobuf::check,
    "patches" => patches::check,
    "cel" => cel::check,
    "templates" => templates::check,
    other => panic!("FUZZ_TARGET is {other:?}; `cargo xtask fuzz --help` lists the targets"),
});

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| CHECK(&mut Input::new(bytes)));

#[cfg(not(fuzzing))]
fn main() -> std::io::Result<()> {
    for file in std::env::args_os().skip(1) {
        CHECK(&mut Input::new(&std::fs::read(file)?));
    }
    Ok(())
}
