//! Runs users' scripts and child tools under limits.

mod checks_dir;
mod circuit_breaker;
mod error;
mod jsonnet;
mod pool;
mod process;
mod protocol;
mod results;
mod sandbox;
pub mod tool;
mod worker;

pub use checks_dir::{ChecksDirError, load_checks_dir};
pub use error::SandboxError;
pub use jsonnet::{JsonnetProgram, JsonnetVariable};
pub use results::{Action, ActionEffect, ActionOperation};
pub use sandbox::Sandbox;
pub use worker::serve_worker;
