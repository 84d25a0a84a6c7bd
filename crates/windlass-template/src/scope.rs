//! Variables, with the templates and expressions that are run over them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde_json::Value as Json;

use crate::budget::Budget;
use crate::expr::{self, Expression, Fault};
use crate::helpers::{self, Answers, Question};
use crate::program::Program;
use crate::value::{Dict, Value};
use crate::{Ambient, Engine, MissingKey, execute};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// It is to be run again with the answer.
    #[error("the repository has not been asked")]
    Needs(Question),
    /// An expression has used a field that the object does not have, or not yet.
    #[error("{0}")]
    Absent(String),
    #[error("{0}")]
    Invalid(String),
}

/// What a run has drawn on besides the variables.
#[derive(Default)]
pub struct Trace {
    pub question: RefCell<Option<Question>>,
    pub has_read_clock: Cell<bool>,
}

pub struct Scope {
    pub(crate) engine: Engine,
    pub(crate) variables: Rc<Dict>,
    pub(crate) budget: Budget,
    pub(crate) trace: Rc<Trace>,
}

/// Says what is wrong with a template, if that shows without running it.
pub fn check_template(text: &str) -> Result<(), String> {
    Program::parse(text).map(drop)
}

impl Scope {
    pub fn new(ambient: Ambient) -> Self {
        let (variables, budget, trace) = Default::default();
        Self { engine: Engine::with(MissingKey::Invalid, ambient), variables, budget, trace }
    }

    pub fn set(&self, name: &str, value: &Json) {
        self.variables.entries.borrow_mut().insert(name.into(), Value::from_object(value));
    }

    /// A map in which an expression finds empty text under a missing key.
    pub fn set_texts<'a>(&self, name: &str, texts: impl IntoIterator<Item = (&'a String, &'a String)>) {
        let entries = texts.into_iter().map(|(key, text)| (key.as_str().into(), text.as_str().into())).collect();
        let dict = Dict { entries: RefCell::new(entries), of_text: true };
        self.variables.entries.borrow_mut().insert(name.into(), Value::Map(Rc::new(dict)));
    }

    /// Adds `repo`, `time`, `strings` and `sync`.
    pub fn add_helpers(&self, answers: &Answers) {
        let helpers = helpers::all(self.engine.ambient.now, answers, &self.trace);
        self.variables.entries.borrow_mut().extend(helpers.map(|(name, helper)| (name.into(), helper)));
    }

    /// Whether an expression may give something else later, with the same variables.
    pub fn has_read_clock(&self) -> bool {
        self.trace.has_read_clock.get()
    }

    pub fn render(&self, text: &str) -> Result<String, Failure> {
        self.budget.restart();
        let root = Value::Map(self.variables.clone());
        let run = |program| execute::run(&self.engine, &program, &root, &self.budget, None);
        Program::parse(text).and_then(run).map_err(|reason| self.failure(Fault::Invalid(reason)))
    }

    /// Anything but `true` and `false` is an error.
    pub fn is_true(&self, expression: &Expression) -> Result<bool, Failure> {
        match self.evaluate(expression)? {
            Value::Bool(truth) => Ok(truth),
            Value::Nil => Err(Failure::Absent("it gives nil".into())),
            other => Err(Failure::Invalid(format!("it gives a {}, where true or false is needed", other.type_name()))),
        }
    }

    /// The value, as Go prints it.
    pub fn text(&self, expression: &Expression) -> Result<String, Failure> {
        let value = self.evaluate(expression)?;
        self.budget.walk(&value).map_err(Failure::Invalid)?;
        Ok(value.to_string())
    }

    fn evaluate(&self, expression: &Expression) -> Result<Value, Failure> {
        self.budget.restart();
        expr::evaluate(expression, self).map_err(|fault| self.failure(fault))
    }

    fn failure(&self, fault: Fault) -> Failure {
        match (self.trace.question.take(), fault) {
            (Some(question), _) => Failure::Needs(question),
            (None, Fault::Absent(reason)) => Failure::Absent(reason),
            (None, Fault::Invalid(reason)) => Failure::Invalid(reason),
        }
    }
}
