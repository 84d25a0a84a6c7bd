//! An object is drawn from a list of numbers, so that changing a few numbers is a small edit of the object.

use fastrand::Rng;

use super::kinds::Draw;
use crate::harness::{Value, json};

const LENGTH: usize = 96;

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    /// As someone might write it in Git.
    Typed,
    /// As the API server stores it. An empty list or map means that there is no such content.
    Stored,
}

pub struct Genes(Vec<u8>);

impl Genes {
    pub fn random(random: &mut Rng) -> Self {
        Self((0..LENGTH).map(|_| random.u8(..)).collect())
    }

    pub fn mutated(&self, random: &mut Rng) -> Self {
        Self(self.0.iter().map(|&gene| if random.u8(..5) == 0 { random.u8(..) } else { gene }).collect())
    }

    pub fn express(&self, draw: Draw, spelling: Spelling) -> Value {
        let mut choices = Choices { genes: self.0.iter(), spelling };
        let drops_empty_fields = choices.flag();
        let mut object = draw(&mut choices);
        if spelling == Spelling::Typed && drops_empty_fields {
            drop_empty_fields(&mut object);
        }
        object
    }
}

/// Each choice uses the same genes whatever was chosen before it.
pub struct Choices<'a> {
    genes: std::slice::Iter<'a, u8>,
    pub spelling: Spelling,
}

impl Choices<'_> {
    pub fn flag(&mut self) -> bool {
        self.pick(&[false, true])
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[usize::from(*self.genes.next().expect("too few genes")) % options.len()].clone()
    }

    /// One of several values, each given as typed and as stored.
    pub fn spelled(&mut self, options: &[(Value, &str)]) -> Value {
        let (typed, stored) = self.pick(options);
        if self.spelling == Spelling::Typed { typed } else { json!(stored) }
    }

    /// Each item with a chance of two in three, forwards or backwards.
    pub fn some_of(&mut self, items: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let mut chosen: Vec<_> = items.into_iter().filter(|_| self.pick(&[true, true, false])).collect();
        if self.pick(&[false, false, true]) {
            chosen.reverse();
        }
        chosen
    }

    /// Some of the keys, each with one of the values.
    pub fn map(&mut self, keys: &[&str], values: &[&str]) -> Value {
        let entries = keys.iter().filter_map(|&key| {
            let (value, is_present) = (self.pick(values), self.pick(&[true, true, false]));
            is_present.then(|| (key.to_owned(), json!(value)))
        });
        Value::Object(entries.collect())
    }
}

fn drop_empty_fields(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_empty_fields),
        Value::Object(fields) => {
            fields.retain(|_, field| *field != json!([]) && *field != json!({}));
            fields.values_mut().for_each(drop_empty_fields);
        }
        _ => {}
    }
}
