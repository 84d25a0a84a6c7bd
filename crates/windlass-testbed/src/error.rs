//! What can go wrong in the test bed.

use std::io;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "`{program}` was not found. `cargo xtask test` installs the programs that tests need and puts them on PATH"
    )]
    MissingProgram { program: String },
    #[error("`{program}` failed:\n{output}")]
    Failed { program: String, output: String },
    #[error("`{program}` was not ready in time. Its log ends:\n{output}")]
    NotReady { program: String, output: String },
    #[error("{request} was answered with {code}: {message}")]
    Refused { request: String, code: u16, message: String },
    #[error("no loopback port is free")]
    NoFreePort,
    #[error("cannot make a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error(transparent)]
    Http(#[from] ureq::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Fails the calling test, at its own line, with the error's message.
#[track_caller]
#[expect(clippy::panic, reason = "a step of a test that fails is a failed assertion")]
pub(crate) fn must<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
