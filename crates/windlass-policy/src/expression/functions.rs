//! The functions and operators that an expression may call.

use std::cmp::Ordering;
use std::collections::HashMap;

use cel::common::ast::operators;
use regex::{Regex, RegexBuilder};

use super::value::Val;
use super::{Budget, Outcome, fail, library, lists, mismatch, quantity};

const MAX_PATTERN_BYTES: usize = 1024;
const MAX_COMPILED_PATTERN_BYTES: usize = 4 << 20;
const STEPS_TO_COMPILE_A_PATTERN: usize = 10_000;

const GLOBAL: &str = "!_ -_ _+_ _-_ _*_ _/_ _%_ bool bytes double duration dyn int matches size string timestamp type uint \
    base64.decode base64.encode strings.quote optional.none optional.of optional.ofNonZeroValue \
    math.abs math.ceil math.floor math.greatest math.least math.round math.sign math.sqrt math.trunc \
    isQuantity quantity sign lists.range sets.contains sets.equivalent sets.intersects";
const METHODS: &str = "size hasValue value \
    charAt contains endsWith find findAll format indexOf join lastIndexOf lowerAscii matches replace reverse split \
    startsWith substring trim upperAscii \
    distinct first flatten isSorted last max min slice sort sum \
    add asApproximateFloat asInteger compareTo isGreaterThan isInteger isLessThan sign sub \
    getDate getDayOfMonth getDayOfWeek getDayOfYear getFullYear getHours getMilliseconds getMinutes getMonth getSeconds";

#[derive(Clone, Copy)]
pub enum Function {
    /// `==`, or with `false`, `!=`.
    Equals(bool),
    Compare(&'static str, fn(Ordering) -> bool),
    /// A method's receiver is its first argument.
    Named {
        name: &'static str,
        is_method: bool,
    },
}

#[derive(Default)]
pub struct Patterns(HashMap<String, Regex>);

impl Function {
    pub fn named(name: &str, is_method: bool) -> Option<Self> {
        Some(match name {
            operators::EQUALS => Self::Equals(true),
            operators::NOT_EQUALS => Self::Equals(false),
            operators::LESS => Self::Compare("<", Ordering::is_lt),
            operators::LESS_EQUALS => Self::Compare("<=", Ordering::is_le),
            operators::GREATER => Self::Compare(">", Ordering::is_gt),
            operators::GREATER_EQUALS => Self::Compare(">=", Ordering::is_ge),
            _ => {
                let known = if is_method { METHODS } else { GLOBAL };
                Self::Named { name: known.split_whitespace().find(|known| *known == name)?, is_method }
            }
        })
    }

    pub fn call<'a>(self, arguments: &[Val<'a>], budget: &mut Budget, patterns: &mut Patterns) -> Outcome<Val<'a>> {
        let (name, is_method) = match (self, arguments) {
            (Self::Equals(wanted), [left, right]) => return Ok(Val::Bool(left.equals(right, budget)? == wanted)),
            (Self::Compare(name, accepts), [left, right]) => {
                return left
                    .order(right, budget)?
                    .map_or_else(|| mismatch(name, arguments), |order| Ok(Val::Bool(accepts(order))));
            }
            (Self::Named { name, is_method }, _) => (name, is_method),
            _ => return mismatch("==", arguments),
        };
        if let Some(result) = general(name, arguments, budget, patterns)? {
            return Ok(result);
        }
        if let Some(result) = lists::call(name, arguments, budget)? {
            return Ok(result);
        }
        quantity::call(name, arguments, budget)?.map_or_else(|| library::call(name, is_method, arguments, budget), Ok)
    }
}

/// `None` where the call is none of these.
fn general<'a>(
    name: &str,
    arguments: &[Val<'a>],
    budget: &mut Budget,
    patterns: &mut Patterns,
) -> Outcome<Option<Val<'a>>> {
    use Val::{Bool, Int, List, Map, Optional, Text};
    Ok(Some(match (name, arguments) {
        ("!_", [Bool(truth)]) => Bool(!truth),
        ("dyn", [value]) | ("string", [value @ Text(_)]) | ("int", [value @ Int(_)]) => value.clone(),
        ("type", [value]) => Val::Type(value.type_name()),
        ("size", [List(list)]) => Val::count(list.len()),
        ("size", [Map(map)]) => Val::count(map.len()),
        ("size", [Text(text)]) => {
            budget.spend_on_bytes(text.len())?;
            Val::count(text.chars().count())
        }
        ("_+_", [Text(left), Text(right)]) => {
            budget.spend_on_bytes(left.len() + right.len())?;
            Val::made(&[&**left, &**right].concat())
        }
        ("startsWith" | "endsWith", [Text(text), Text(part)]) => {
            budget.spend_on_bytes(part.len())?;
            Bool(if name == "startsWith" { text.starts_with(&**part) } else { text.ends_with(&**part) })
        }
        ("contains", [Text(text), Text(part)]) => {
            budget.spend_on_bytes(text.len() + part.len())?;
            Bool(text.contains(&**part))
        }
        ("matches", [Text(text), Text(pattern)]) => Bool(patterns.prepare(pattern, text, budget)?.is_match(text)),
        ("find", [Text(text), Text(pattern)]) => {
            Val::made(patterns.prepare(pattern, text, budget)?.find(text).map_or("", |found| found.as_str()))
        }
        ("findAll", [Text(text), Text(pattern), limit @ ..]) => {
            let limit = match limit {
                [] => usize::MAX,
                [Int(limit)] => usize::try_from(*limit).unwrap_or(usize::MAX),
                _ => return Ok(None),
            };
            let mut all = Vec::new();
            for found in patterns.prepare(pattern, text, budget)?.find_iter(text).take(limit) {
                // Each search may read the rest of the text.
                budget.spend(1)?;
                budget.spend_on_bytes(text.len() - found.start())?;
                all.push(Val::made(found.as_str()));
            }
            all.into()
        }
        ("optional.none", []) => Optional(None),
        ("optional.of", [value]) => Val::optional(Some(value.clone())),
        ("optional.ofNonZeroValue", [value]) => Val::optional(Some(value.clone()).filter(|value| !is_zero(value))),
        ("hasValue", [Optional(value)]) => Bool(value.is_some()),
        ("value", [Optional(Some(value))]) => (**value).clone(),
        ("value", [Optional(None)]) => return fail("'value' is called on an optional that has none"),
        _ => return Ok(None),
    }))
}

fn is_zero(value: &Val<'_>) -> bool {
    match value {
        Val::Null | Val::Bool(false) | Val::Int(0) | Val::Uint(0) | Val::Double(0.0) | Val::Quantity(0) => true,
        Val::Text(text) => text.is_empty(),
        Val::List(list) => list.len() == 0,
        Val::Map(map) => map.len() == 0,
        _ => false,
    }
}

impl Patterns {
    /// Compiles `pattern` unless it is known, and pays for one search of `text`.
    fn prepare(&mut self, pattern: &str, text: &str, budget: &mut Budget) -> Outcome<&Regex> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return fail(format!("a regular expression is longer than {MAX_PATTERN_BYTES} bytes"));
        }
        budget.spend_on_bytes((text.len() + Budget::BYTES_PER_STEP).saturating_mul(1 + pattern.len() / 8))?;
        if !self.0.contains_key(pattern) {
            budget.spend(STEPS_TO_COMPILE_A_PATTERN)?;
            let Ok(compiled) = RegexBuilder::new(pattern).size_limit(MAX_COMPILED_PATTERN_BYTES).build() else {
                return fail("a regular expression is invalid or too large");
            };
            self.0.insert(pattern.to_owned(), compiled);
        }
        Ok(&self.0[pattern])
    }
}
