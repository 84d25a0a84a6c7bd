//! Turns the fuzzer's bytes into choices, texts and JSON values. Past their end, every choice is the first.

use std::fmt::Debug;
use std::sync::LazyLock;

use serde_json::{Number, Value};

static IS_SHOWN: LazyLock<bool> = LazyLock::new(|| std::env::var_os("FUZZ_SHOW").is_some());

/// Ends a text.
const END: u8 = 0xff;

/// Prints what the bytes came to mean, when a finding is run again.
pub fn show(case: impl Debug) {
    if *IS_SHOWN {
        eprintln!("input: {case:?}");
    }
}

pub fn words(list: &'static str) -> Vec<&'static str> {
    list.split_ascii_whitespace().collect()
}

pub struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or_default()
    }

    pub fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        let high = if limit > 256 { usize::from(self.byte()) << 8 } else { 0 };
        (high | usize::from(self.byte())) % limit
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// ASCII stands for itself, and any other byte begins the choice of a word, which the fuzzer would be slow to guess.
    pub fn text(&mut self, words: &[&str]) -> String {
        let mut text = String::new();
        while let Some(&byte) = self.0.split_off_first().filter(|byte| **byte != END) {
            match byte.is_ascii() {
                true => text.push(byte.into()),
                false => text.push_str(self.pick(words)),
            }
        }
        text
    }

    pub fn list<T>(&mut self, most: usize, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(most + 1)).map(|_| item(self)).collect()
    }

    pub fn json(&mut self, words: &[&str], depth: usize) -> Value {
        match self.below(if depth == 0 { 5 } else { 7 }) {
            0 => Value::Null,
            1 => self.pick(&[false, true]).into(),
            2 => i64::from_le_bytes(std::array::from_fn(|_| self.byte())).into(),
            3 => Number::from_f64(f64::from_le_bytes(std::array::from_fn(|_| self.byte()))).into(),
            4 => self.text(words).into(),
            5 => self.list(4, |input| input.json(words, depth - 1)).into(),
            _ => self.list(4, |input| (input.text(words), input.json(words, depth - 1))).into_iter().collect(),
        }
    }
}
