//! What a soak has done, step by step and in sum.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::model::Change;
use crate::error::Result;

const LAST_STEPS: usize = 25;

pub struct Journal {
    file: File,
    pub last: VecDeque<String>,
    pub changes: Tally,
    pub faults: Tally,
}

#[derive(Default)]
pub struct Tally(BTreeMap<&'static str, usize>);

impl Journal {
    pub fn new(directory: &Path) -> Result<Self> {
        let file = File::create(directory.join("steps.log"))?;
        Ok(Self { file, last: VecDeque::new(), changes: Tally::default(), faults: Tally::default() })
    }

    /// The time is in UTC, as in the other logs.
    pub fn note(&mut self, step: &str) -> Result<()> {
        let line = format!("{:.3} {step}", jiff::Timestamp::now());
        writeln!(self.file, "{line}")?;
        self.last.push_back(line);
        self.last.drain(..self.last.len().saturating_sub(LAST_STEPS));
        Ok(())
    }

    pub fn change(&mut self, change: &Change, head: &str) -> Result<()> {
        *self.changes.0.entry(change.kind()).or_default() += 1;
        self.note(&format!("{change:?}, at {head:.8}"))
    }

    pub fn fault(&mut self, name: &'static str, detail: &str) -> Result<()> {
        *self.faults.0.entry(name).or_default() += 1;
        self.note(&format!("FAULT {name}{detail}"))
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let each: Vec<_> = self.0.iter().map(|(name, count)| format!("{name} {count}")).collect();
        write!(out, "{} ({})", self.0.values().sum::<usize>(), each.join(", "))
    }
}
