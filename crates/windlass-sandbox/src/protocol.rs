//! What passes between the pool and a worker: one JSON value a line.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::JsonnetProgram;

#[derive(Serialize, Deserialize)]
pub(crate) enum Request<'a> {
    Lua(LuaJob<'a>),
    Jq { expressions: Cow<'a, [String]>, documents: Vec<Cow<'a, Value>> },
    Jsonnet(Cow<'a, JsonnetProgram>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct LuaJob<'a> {
    pub source: Cow<'a, str>,
    pub use_open_libs: bool,
    pub object: Cow<'a, Value>,
    pub parameters: Cow<'a, BTreeMap<String, String>>,
    /// The script has overrun lately, and gets only a small allowance.
    pub has_small_allowance: bool,
    /// The script is not run, and the answer is null.
    pub only_compiles: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Reply {
    Done(Value),
    Failed(Failure),
    /// The worker waits for a [`FileAnswer`].
    Read(String),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Failure {
    Script(String),
    OutOfMemory,
    OutOfAllowance,
}

/// The file in base64, or none if it does not exist.
pub(crate) type FileAnswer = Option<String>;
