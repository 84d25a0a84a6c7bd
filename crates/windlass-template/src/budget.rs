//! The limits of one rendering. Work is counted, not timed, so a template passes or fails alike on every machine.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::Result;
use crate::value::{Dict, Value};

/// A step is one node of the template, one value looked at or made, or this many bytes of text.
const BYTES_PER_STEP: usize = 16;
const MAX_STEPS: usize = 2_000_000;
pub const MAX_DEPTH: usize = 100;

#[derive(Default)]
pub struct Budget {
    used: Cell<usize>,
    changed: RefCell<Vec<Rc<Dict>>>,
}

impl Budget {
    pub fn used(&self) -> usize {
        self.used.get().min(MAX_STEPS)
    }

    /// Gives the next piece of work its own allowance.
    pub fn restart(&self) {
        self.used.set(0);
    }

    pub fn steps(&self, steps: usize) -> Result<()> {
        self.used.set(self.used.get().saturating_add(steps));
        if self.used.get() > MAX_STEPS {
            return Err(format!("the template takes more than {MAX_STEPS} steps, or builds too much text"));
        }
        Ok(())
    }

    /// To be called before `count` pieces of `bytes` each are made.
    pub fn text(&self, count: usize, bytes: usize) -> Result<()> {
        self.steps(count.saturating_mul(bytes) / BYTES_PER_STEP)
    }

    /// Pays for a walk through the whole value. Once that has passed, the value is known to be finite and shallow.
    pub fn walk(&self, value: &Value) -> Result<()> {
        self.walk_from(value, 0)
    }

    fn walk_from(&self, value: &Value, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(format!("a value is nested more than {MAX_DEPTH} deep, or contains itself"));
        }
        self.steps(1)?;
        match value {
            Value::List(items) => items.iter().try_for_each(|item| self.walk_from(item, depth + 1)),
            Value::Map(dict) => dict.entries.borrow().iter().try_for_each(|(key, field)| {
                self.text(1, key.len())?;
                self.walk_from(field, depth + 1)
            }),
            other => self.text(1, other.as_text().map_or(0, str::len)),
        }
    }

    /// To be called before a map is changed in place.
    pub fn will_change(&self, dict: &Rc<Dict>) {
        self.changed.borrow_mut().push(dict.clone());
    }
}

/// Only changed maps can form a cycle, or a chain too long to drop by recursion, so they are emptied one by one.
impl Drop for Budget {
    fn drop(&mut self) {
        self.changed.get_mut().iter().for_each(|dict| drop(dict.entries.take()));
    }
}
