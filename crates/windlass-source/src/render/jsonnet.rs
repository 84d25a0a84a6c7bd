//! Jsonnet programs, whose imports are known only once they have been evaluated.
//!
//! An output is cached under the contents of every path that was looked at, those with no file too. The lists of those
//! paths are cached beside it. A later render tries each list against its own tree: where all is the same, so would the
//! evaluation be.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use windlass_api::{JsonnetSource, JsonnetVar};
use windlass_core::manifest::{self, Manifest, Origin};
use windlass_sandbox::{JsonnetProgram, JsonnetVariable, SandboxError};

use super::{Output, Subject, flight};
use crate::cache;
use crate::digest::{Digest, Key};
use crate::error::{Result, SourceError};
use crate::limits;
use crate::tree::path;

/// Applications at different revisions of one program may import different files.
const KEPT_LISTS: usize = 4;

type Paths = BTreeSet<String>;

pub(super) struct Evaluator<'a> {
    subject: &'a Subject<'a>,
    /// All but the file.
    settings: JsonnetProgram,
    /// The directory's own files and the settings.
    known_inputs: Key,
    looked_at: Mutex<Paths>,
}

impl<'a> Evaluator<'a> {
    pub fn new(subject: &'a Subject<'a>, options: &JsonnetSource, files: Key) -> Result<Self> {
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
        let known_inputs = files.with("jsonnet").with(serde_json::json!(settings).to_string());
        Ok(Self { subject, settings, known_inputs, looked_at: Mutex::default() })
    }

    /// Before the imports are known, only renders of the very same tree are sure to be identical.
    pub fn flight_key(&self) -> Key {
        let tree = self.subject.tree;
        let identity = tree.remote.as_ref().map(|remote| remote.identity()).unwrap_or_default();
        self.known_inputs.clone().with(&tree.name).with(&tree.revision).with(identity)
    }

    pub async fn evaluate(&self, file: &str) -> Result<Vec<Manifest>> {
        let program = JsonnetProgram { file: file.to_owned(), ..self.settings.clone() };
        let (size, failure) = (&Mutex::new(0), &Mutex::new(None));
        let read = |path: String| async move {
            self.read(path, size).await.map_err(|error| failure.lock().insert(error).to_string())
        };
        let value = self.subject.job.shared.sandbox.jsonnet(&program, read).await;
        let value = value.map_err(|error| match (failure.lock().take(), error) {
            (Some(unreadable), _) => unreadable,
            (None, SandboxError::Script(message)) => SourceError::Manifest(message),
            (None, error) => SourceError::file(file, error),
        })?;
        let origin = Origin { file: file.into(), line: None };
        manifest::from_value(value, origin).map_err(|error| SourceError::Manifest(error.to_string()))
    }

    async fn read(&self, path: String, size: &Mutex<usize>) -> Result<Option<Vec<u8>>> {
        let file = self.subject.tree.optional_file(&path).await?;
        self.looked_at.lock().insert(path);
        let Some(file) = file else { return Ok(None) };
        let contents = file.read().await?;
        let mut size = size.lock();
        *size += contents.len();
        if *size > limits::INPUT_BYTES {
            return Err(SourceError::too_large("what this program imports", limits::INPUT_BYTES));
        }
        Ok(Some(contents.into()))
    }

    pub async fn look_up(&self) -> Option<Output> {
        for paths in self.lists().await {
            // A path that fails now may be one that the program no longer imports.
            if let Ok(inputs) = self.inputs(&paths).await
                && let Some(output) = flight::load(self.subject.job, inputs).await
            {
                return Some(output);
            }
        }
        None
    }

    pub async fn store(&self, output: &Output) -> Result<()> {
        let paths = self.looked_at.lock().clone();
        flight::store(self.subject.job, self.inputs(&paths).await?, output);
        let others = self.lists().await.into_iter().filter(|list| *list != paths);
        let lists: Vec<Paths> = [paths.clone()].into_iter().chain(others).take(KEPT_LISTS).collect();
        cache::put_shared(self.subject.job, &self.lists_key(), serde_json::json!(lists).to_string().into());
        Ok(())
    }

    fn lists_key(&self) -> Digest {
        self.known_inputs.clone().with("lists").finish()
    }

    async fn lists(&self) -> Vec<Paths> {
        let stored = cache::get_shared(self.subject.job, &self.lists_key()).await;
        stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    async fn inputs(&self, paths: &Paths) -> Result<Key> {
        let mut key = self.known_inputs.clone();
        for path in paths {
            key.add(path);
            match self.subject.tree.optional_file(path).await? {
                Some(file) => file.identify(&mut key).await?,
                None => key.add("absent"),
            }
        }
        Ok(key)
    }
}
