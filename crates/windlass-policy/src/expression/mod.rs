//! CEL under a cost limit.
//!
//! The `cel` crate parses, and supplies the functions on text, numbers and times. Its interpreter has no cost limit,
//! copies each object that a loop visits, and quotes values in errors, so the tree is walked here: over borrowed JSON,
//! counting steps, and with errors that name only types and what the expression itself spells.

mod functions;
mod library;
mod lists;
mod lower;
mod machine;
mod quantity;
#[cfg(test)]
mod tests;
mod tree;
mod value;

pub use machine::{Inputs, Machine, Subject};
pub use tree::{Program, Variable};

#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    Cost,
    /// Never holds a value from the input, which may be a Secret's.
    Error(String),
}

type Outcome<T> = Result<T, Failure>;

fn fail<T>(why: impl Into<String>) -> Outcome<T> {
    Err(Failure::Error(why.into()))
}

fn mismatch<T>(function: &str, arguments: &[value::Val<'_>]) -> Outcome<T> {
    let types: Vec<&str> = arguments.iter().map(value::Val::type_name).collect();
    fail(format!("{} does not take ({})", spelled(function), types.join(", ")))
}

/// The parser calls an operator `_+_`.
fn spelled(function: &str) -> String {
    format!("'{}'", function.trim_matches('_'))
}

/// The steps that are left. Once spent, every further step fails, so `||` cannot hide it.
pub struct Budget(u64);

impl Budget {
    const BYTES_PER_STEP: usize = 32;

    fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.0 = self.0.saturating_sub(steps as u64);
        if self.0 == 0 { Err(Failure::Cost) } else { Ok(()) }
    }

    fn spend_on_bytes(&mut self, bytes: usize) -> Outcome<()> {
        self.spend(bytes / Self::BYTES_PER_STEP)
    }
}
