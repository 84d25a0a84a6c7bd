//! Jsonnet programs, whose imports are known only once they have been evaluated.

use parking_lot::Mutex;
use windlass_api::{JsonnetSource, JsonnetVar};
use windlass_core::manifest::{self, Manifest, Origin};
use windlass_sandbox::{JsonnetProgram, JsonnetVariable, SandboxError};

use super::Subject;
use super::imports::Imports;
use crate::digest::Key;
use crate::error::{Result, SourceError};
use crate::limits;
use crate::tree::path;

pub(super) struct Evaluator {
    /// All but the file.
    settings: JsonnetProgram,
    pub imports: Imports,
}

impl Evaluator {
    pub fn new(subject: &Subject<'_>, options: &JsonnetSource, key: &mut Key) -> Result<Self> {
        let expand = |JsonnetVar { name, value, code }: &JsonnetVar| JsonnetVariable {
            name: name.clone(),
            value: subject.environment.expand(value),
            code: *code,
        };
        let libraries = options.libs.iter().map(|library| path::resolve("", library.trim_start_matches('/')));
        let settings = JsonnetProgram {
            file: String::new(),
            ext_vars: options.ext_vars.iter().map(expand).collect(),
            tlas: options.tlas.iter().map(expand).collect(),
            library_paths: [Ok(subject.directory.clone())].into_iter().chain(libraries).collect::<Result<_>>()?,
        };
        key.add(serde_json::json!(settings).to_string());
        Ok(Self { settings, imports: Imports::default() })
    }

    pub async fn evaluate(&self, subject: &Subject<'_>, file: &str) -> Result<Vec<Manifest>> {
        let program = JsonnetProgram { file: file.to_owned(), ..self.settings.clone() };
        let (size, failure) = (&Mutex::new(0), &Mutex::new(None));
        let read = |path: String| async move {
            self.read(subject, path, size).await.map_err(|error| failure.lock().insert(error).to_string())
        };
        let value = subject.job.shared.sandbox.jsonnet(&program, read).await;
        let value = value.map_err(|error| match (failure.lock().take(), error) {
            (Some(unreadable), _) => unreadable,
            (None, SandboxError::Script(message)) => SourceError::Manifest(message),
            (None, error) => SourceError::file(file, error),
        })?;
        let origin = Origin { file: file.into(), line: None };
        Ok(manifest::from_value(value, origin)?)
    }

    async fn read(&self, subject: &Subject<'_>, path: String, size: &Mutex<usize>) -> Result<Option<Vec<u8>>> {
        let Some(file) = self.imports.open(subject, path).await? else { return Ok(None) };
        let contents = file.read().await?;
        let mut size = size.lock();
        *size += contents.len();
        if *size > limits::INPUT_BYTES {
            return Err(SourceError::too_large("what this program imports", limits::INPUT_BYTES));
        }
        Ok(Some(contents.into()))
    }
}
