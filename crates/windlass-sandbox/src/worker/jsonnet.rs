//! Evaluates Jsonnet, with every file coming from the caller.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use rsjsonnet_lang::arena::Arena;
use rsjsonnet_lang::interner::InternedStr;
use rsjsonnet_lang::program::{
    Callbacks, EvalError, EvalStackTraceItem, ImportError, NativeError, Program, Thunk, Value as JsonnetValue,
};
use rsjsonnet_lang::span::{SpanContextId, SpanId};
use serde_json::Value;
use windlass_core::yaml;

use super::jsonnet_errors::{explain_evaluation, explain_load};
use crate::jsonnet::path_inside;
use crate::protocol::Failure;
use crate::{JsonnetProgram, JsonnetVariable};

type Read<'a> = dyn FnMut(&str) -> Option<Vec<u8>> + 'a;

pub(super) fn evaluate(job: &JsonnetProgram, read: &mut Read<'_>) -> Result<Value, Failure> {
    let arena = Arena::new();
    let mut program = Program::new(&arena);
    let mut files = Files {
        job,
        read,
        contents: HashMap::new(),
        loaded: HashMap::new(),
        sources: HashMap::new(),
        import_failure: None,
    };
    let json = files.evaluate(&mut program).map_err(Failure::Script)?;
    serde_json::from_str(&json).map_err(|_| Failure::Script(format!("{}: {}", job.file, yaml::YamlCause::TooDeep)))
}

struct Files<'a, 'r, 'p> {
    job: &'a JsonnetProgram,
    read: &'a mut Read<'r>,
    contents: HashMap<String, Option<Rc<[u8]>>>,
    loaded: HashMap<String, Thunk<'p>>,
    /// The name and text behind each span.
    sources: HashMap<SpanContextId, (String, Rc<str>)>,
    /// The library's own error for a failed import can't carry the cause.
    import_failure: Option<String>,
}

impl<'p> Files<'_, '_, 'p> {
    fn evaluate(&mut self, program: &mut Program<'p>) -> Result<String, String> {
        let job = self.job;
        for (name, thunk) in self.variables(program, &job.ext_vars, "extVars")? {
            program.add_ext_var(name, &thunk);
        }
        let content = path_inside("", &job.file).and_then(|path| Some((self.content(&path)?, path)));
        let (content, path) = content.ok_or_else(|| format!("{}: no such file", job.file))?;
        let main = self.load_file(program, &path, &content)?;
        let mut value = program.eval_value(&main, self).map_err(|error| self.describe(program, &error))?;
        if value.is_function() {
            let arguments = self.variables(program, &job.tlas, "tlas")?;
            value = program.eval_call(&main, &[], &arguments, self).map_err(|error| self.describe(program, &error))?;
        }
        program.manifest_json(&value, false).map_err(|error| self.describe(program, &error))
    }

    /// Of two with one name, the last counts.
    fn variables(
        &mut self,
        program: &mut Program<'p>,
        variables: &[JsonnetVariable],
        list: &str,
    ) -> Result<Vec<(InternedStr<'p>, Thunk<'p>)>, String> {
        let by_name: BTreeMap<_, _> = variables.iter().map(|variable| (&variable.name, variable)).collect();
        let bound = by_name.into_values().map(|JsonnetVariable { name, value, code }| {
            let thunk = if *code {
                self.load(program, &format!("<{list} {name}>"), value)?
            } else {
                program.value_to_thunk(&JsonnetValue::string(value))
            };
            Ok((program.intern_str(name), thunk))
        });
        bound.collect()
    }

    fn content(&mut self, path: &str) -> Option<Rc<[u8]>> {
        self.contents.entry(path.to_owned()).or_insert_with(|| (self.read)(path).map(Rc::from)).clone()
    }

    fn load_file(&mut self, program: &mut Program<'p>, path: &str, content: &[u8]) -> Result<Thunk<'p>, String> {
        if let Some(thunk) = self.loaded.get(path) {
            return Ok(thunk.clone());
        }
        let text = yaml::decode(content).map_err(|error| format!("{path}, {error}"))?;
        let thunk = self.load(program, path, &text)?;
        self.loaded.insert(path.to_owned(), thunk.clone());
        Ok(thunk)
    }

    fn load(&mut self, program: &mut Program<'p>, name: &str, text: &str) -> Result<Thunk<'p>, String> {
        let (context, _) = program.span_manager_mut().insert_source_context(text.len());
        self.sources.insert(context, (name.to_owned(), text.into()));
        program.load_source(context, text.as_bytes(), true, name).map_err(|error| {
            let (span, words) = explain_load(&error);
            self.located(program, &[span], &words)
        })
    }

    fn find(&mut self, program: &Program<'p>, from: SpanId, path: &str) -> Result<(String, Rc<[u8]>), ImportError> {
        let importer = self.sources.get(&program.span_manager().get_span(from).0).map_or("", |(name, _)| name);
        let beside = importer.rsplit_once('/').map_or("", |(directory, _)| directory);
        let directories = [beside].into_iter().chain(self.job.library_paths.iter().rev().map(String::as_str));
        let candidates: Vec<_> = directories.filter_map(|directory| path_inside(directory, path)).collect();
        let cause = if candidates.is_empty() { "it is outside the repository" } else { "there is no such file" };
        let found = candidates.into_iter().find_map(|path| self.content(&path).map(|content| (path, content)));
        found.ok_or_else(|| self.fail(self.located(program, &[from], &format!("cannot import {path:?}: {cause}"))))
    }

    fn fail(&mut self, message: String) -> ImportError {
        self.import_failure = Some(message);
        ImportError
    }

    fn describe(&mut self, program: &Program<'p>, error: &EvalError) -> String {
        let (spans, words) = explain_evaluation(error);
        self.import_failure.take().unwrap_or_else(|| self.located(program, &spans, &words))
    }

    /// Puts the first of `spans` that is in the user's code before `words`.
    fn located(&self, program: &Program<'p>, spans: &[SpanId], words: &str) -> String {
        let place = spans.iter().find_map(|span| {
            let (context, start, _) = program.span_manager().get_span(*span);
            let (name, text) = self.sources.get(&context)?;
            Some(format!("{name}, line {}", text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1))
        });
        format!("{}: {words}", place.as_ref().unwrap_or(&self.job.file))
    }
}

impl<'p> Callbacks<'p> for Files<'_, '_, 'p> {
    fn import(&mut self, program: &mut Program<'p>, from: SpanId, path: &str) -> Result<Thunk<'p>, ImportError> {
        let (path, content) = self.find(program, from, path)?;
        self.load_file(program, &path, &content).map_err(|message| self.fail(message))
    }

    fn import_str(&mut self, program: &mut Program<'p>, from: SpanId, path: &str) -> Result<String, ImportError> {
        Ok(String::from_utf8_lossy(&self.find(program, from, path)?.1).into_owned())
    }

    fn import_bin(&mut self, program: &mut Program<'p>, from: SpanId, path: &str) -> Result<Vec<u8>, ImportError> {
        Ok(self.find(program, from, path)?.1.to_vec())
    }

    fn trace(&mut self, _: &mut Program<'p>, _: &str, _: &[EvalStackTraceItem]) {}

    fn native_call(
        &mut self,
        _: &mut Program<'p>,
        _: InternedStr<'p>,
        _: &[JsonnetValue<'p>],
    ) -> Result<JsonnetValue<'p>, NativeError> {
        Err(NativeError)
    }
}
