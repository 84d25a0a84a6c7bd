//! The calls that run users' code, and the limits that each runs under.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::hash::Hash;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use windlass_api::Health;
use windlass_core::health::Script;

use crate::circuit_breaker::{BreakerState, CircuitBreakers};
use crate::jsonnet::path_inside;
use crate::pool::Pool;
use crate::process::Budget;
use crate::protocol::{Failure, FileAnswer, LuaJob, Reply, Request};
use crate::worker::LUA_MEMORY;
use crate::{Action, ActionEffect, JsonnetProgram, SandboxError, results};

const SCRIPT_TIME: Duration = Duration::from_secs(1);
const SCRIPT_MEMORY: u64 = 256 << 20;
const SCRIPT_WORKERS: usize = 8;
const JSONNET_TIME: Duration = Duration::from_secs(30);
const JSONNET_MEMORY: u64 = 1 << 30;

/// Runs Lua, jq and Jsonnet in child processes that have no environment, files or network. Cheap to clone.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    scripts: Pool,
    /// Apart, so that long renders never keep a health check waiting.
    renders: Pool,
    breakers: CircuitBreakers,
}

impl Sandbox {
    /// `worker_command` runs a program that calls [`crate::serve_worker`]. Nothing is started yet.
    pub fn new(worker_command: Vec<OsString>) -> Sandbox {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self(Arc::new(Shared {
            scripts: Pool::new(worker_command.clone(), SCRIPT_WORKERS),
            renders: Pool::new(worker_command, cores.clamp(3, 8)),
            breakers: CircuitBreakers::default(),
        }))
    }

    /// None where the script returns nothing, which means that the object has no health.
    pub async fn health(&self, script: &Script, object: &Value) -> Result<Option<Health>, SandboxError> {
        results::health(self.lua(script, object, &BTreeMap::new()).await?)
    }

    /// Fails for a script with a syntax error.
    pub async fn compile(&self, script: &Script) -> Result<(), SandboxError> {
        let request = |_| {
            Request::Lua(LuaJob {
                source: Cow::Borrowed(&script.source),
                use_open_libs: script.use_open_libs,
                object: Cow::default(),
                parameters: Cow::default(),
                has_small_allowance: false,
                only_compiles: true,
            })
        };
        self.run(script, (), request).await.map(drop)
    }

    /// The actions that the object offers, by name. `scripts` come from `Checks::action_discovery`.
    pub async fn discover_actions(&self, scripts: &[Script], object: &Value) -> Result<Vec<Action>, SandboxError> {
        let mut found = BTreeMap::new();
        for script in scripts {
            for action in results::actions(self.lua(script, object, &BTreeMap::new()).await?)? {
                found.entry(action.name.clone()).or_insert(action);
            }
        }
        Ok(found.into_values().collect())
    }

    /// What the action wants done. The caller checks that it may be, and does it.
    pub async fn run_action(
        &self,
        script: &Script,
        object: &Value,
        parameters: &BTreeMap<String, String>,
    ) -> Result<Vec<ActionEffect>, SandboxError> {
        results::effects(self.lua(script, object, parameters).await?, object)
    }

    /// For each document, the paths that the expressions select and that exist, as keys and indexes. They are sorted
    /// and distinct, so deleting them last first shifts no index. An expression that fails on a document, as by
    /// iterating over null, selects nothing there; one that does not compile is an error.
    pub async fn jq_paths(
        &self,
        expressions: &[String],
        documents: &[&Value],
    ) -> Result<Vec<Vec<Vec<Value>>>, SandboxError> {
        if expressions.is_empty() {
            return Ok(vec![Vec::new(); documents.len()]);
        }
        let request = |_| Request::Jq {
            expressions: expressions.into(),
            documents: documents.iter().copied().map(Cow::Borrowed).collect(),
        };
        serde_json::from_value(self.run(expressions, documents, request).await?).map_err(|_| SandboxError::Crashed)
    }

    /// Evaluates a Jsonnet file. The worker has no files: `read` is asked for the program itself and for every place
    /// where an import is looked for, each once, by a path from the repository's root with no `.` or `..` in it.
    /// It answers `None` where there is no such file. Its error ends the evaluation.
    pub async fn jsonnet<Answer>(
        &self,
        program: &JsonnetProgram,
        mut read: impl FnMut(String) -> Answer,
    ) -> Result<Value, SandboxError>
    where
        Answer: Future<Output = Result<Option<Vec<u8>>, String>>,
    {
        let mut lease = self.0.renders.lease().await?;
        let mut budget = Budget::new(JSONNET_TIME, JSONNET_MEMORY);
        let mut reply = lease.process.exchange(&Request::Jsonnet(Cow::Borrowed(program)), &mut budget).await?;
        while let Reply::Read(path) = reply {
            let path = path_inside("", &path).ok_or(SandboxError::Crashed)?;
            let content = read(path).await.map_err(SandboxError::Script)?;
            let answer: FileAnswer = content.map(|bytes| STANDARD.encode(bytes));
            reply = lease.process.exchange(&answer, &mut budget).await?;
        }
        // The process is not kept: it has seen one repository's files, and may have grown large.
        outcome(reply)
    }

    async fn lua(
        &self,
        script: &Script,
        object: &Value,
        parameters: &BTreeMap<String, String>,
    ) -> Result<Value, SandboxError> {
        let request = |standing| {
            Request::Lua(LuaJob {
                source: Cow::Borrowed(&script.source),
                use_open_libs: script.use_open_libs,
                object: Cow::Borrowed(object),
                parameters: Cow::Borrowed(parameters),
                has_small_allowance: standing == BreakerState::HalfOpen,
                only_compiles: false,
            })
        };
        self.run(script, (object, parameters), request).await
    }

    async fn run<'a>(
        &self,
        script: impl Hash,
        input: impl Hash,
        request: impl FnOnce(BreakerState) -> Request<'a>,
    ) -> Result<Value, SandboxError> {
        let Shared { scripts, breakers, .. } = &*self.0;
        let record = breakers.record(script, Instant::now());
        let _turn = record.share.acquire().await;
        let standing = record.standing(|| breakers.fingerprint(&input), Instant::now())?;
        let mut lease = scripts.lease().await?;
        let mut budget = Budget::new(SCRIPT_TIME, SCRIPT_MEMORY);
        let result = lease.process.exchange(&request(standing), &mut budget).await.and_then(outcome);
        match &result {
            Ok(_) | Err(SandboxError::Script(_) | SandboxError::HeldBack) => lease.give_back(),
            Err(overrun) => record.note_overrun(breakers.fingerprint(&input), overrun.clone(), Instant::now()),
        }
        result
    }
}

fn outcome(reply: Reply) -> Result<Value, SandboxError> {
    match reply {
        Reply::Done(value) => Ok(value),
        Reply::Failed(Failure::Script(message)) => Err(SandboxError::Script(results::shortened(&message))),
        Reply::Failed(Failure::OutOfMemory) => Err(SandboxError::MemoryLimit(LUA_MEMORY as u64)),
        Reply::Failed(Failure::OutOfAllowance) => Err(SandboxError::HeldBack),
        Reply::Read(_) => Err(SandboxError::Crashed),
    }
}
