//! Go templates with Sprig's functions and Argo CD's, and expressions in the expr language, under limits.
//!
//! The syntax is gotmpl's. Its executor is not used: its maps can't be changed, which `set` and `merge` need, and it
//! bounds neither memory nor the calls between named templates.

mod blocks;
mod budget;
mod execute;
mod expr;
mod functions;
mod helpers;
mod methods;
mod program;
mod scope;
mod value;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::Timestamp;
use parking_lot::Mutex;
use regex::Regex;
use windlass_core::applicationset::Parameters;
use windlass_core::applicationset::shield::Shield;
use windlass_core::applicationset::template::GoTemplates;

use crate::budget::Budget;
pub use crate::expr::Expression;
pub use crate::functions::slug;
pub use crate::helpers::{Answers, Question, full_name, to_https};
use crate::program::Program;
pub use crate::scope::{Failure, Scope, check_template};
use crate::value::Value;

/// The work that all templates of one engine may do together.
const STEPS_PER_ENGINE: usize = 100_000_000;

/// A failure, as a sentence for the template's author.
type Result<T> = std::result::Result<T, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum MissingKey {
    Invalid,
    Zero,
    Error,
}

/// What `now` and the random functions draw on, so that this crate reads no clock and no generator itself.
#[derive(Clone, Copy)]
pub struct Ambient {
    pub now: Timestamp,
    /// Fills the buffer with random bytes. Templates make passwords from them.
    pub fill_random: fn(&mut [u8]) -> Result<()>,
}

/// Renders the templates of one generation of one ApplicationSet. Each is parsed once.
pub struct Engine {
    missing_key: MissingKey,
    ambient: Ambient,
    programs: Mutex<HashMap<String, Arc<Program>>>,
    patterns: Mutex<HashMap<String, Regex>>,
    steps_used: AtomicUsize,
}

impl Engine {
    /// `options` are the ApplicationSet's `goTemplateOptions`.
    pub fn new(options: &[String], ambient: Ambient) -> Result<Self> {
        let mut missing_key = MissingKey::Invalid;
        for option in options {
            missing_key = match option.as_str() {
                "missingkey=invalid" | "missingkey=default" => MissingKey::Invalid,
                "missingkey=zero" => MissingKey::Zero,
                "missingkey=error" => MissingKey::Error,
                _ => return Err(format!("goTemplateOptions has {option:?}: use missingkey=error, =zero or =invalid")),
            };
        }
        Ok(Self::with(missing_key, ambient))
    }

    fn with(missing_key: MissingKey, ambient: Ambient) -> Self {
        let (programs, patterns, steps_used) = Default::default();
        Self { missing_key, ambient, programs, patterns, steps_used }
    }

    fn program(&self, text: &str) -> Result<Arc<Program>> {
        if let Some(program) = self.programs.lock().get(text) {
            return Ok(program.clone());
        }
        let program = Arc::new(Program::parse(text)?);
        self.programs.lock().insert(text.to_owned(), program.clone());
        Ok(program)
    }
}

impl GoTemplates for Engine {
    fn render(&self, text: &str, parameters: &Parameters, shield: Option<&mut Shield>) -> Result<String> {
        if self.steps_used.load(Ordering::Relaxed) > STEPS_PER_ENGINE {
            return Err(format!("the templates together take more than {STEPS_PER_ENGINE} steps"));
        }
        let budget = Budget::default();
        let program = self.program(text)?;
        let read = parameters.iter().filter(|(name, _)| program.may_read(name));
        let root = Value::map(read.map(|(name, value)| (name.as_str(), Value::from_json(name, value))));
        let result = execute::run(self, &program, &root, &budget, shield);
        self.steps_used.fetch_add(budget.used(), Ordering::Relaxed);
        result
    }
}
