//! Sprig's arithmetic. What is not a number counts as 0, and integers wrap around, as they do in Go.

use super::Arity::{AtLeast, Exactly};
use super::{Call, Function, ok};
use crate::Result;
use crate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    ("int int64", Exactly(1), |c| ok(to_int(&c.value(0)))),
    ("float64", Exactly(1), |c| ok(to_float(&c.value(0)))),
    ("atoi", Exactly(1), |c| ok(c.text(0)?.parse::<i64>().unwrap_or(0))),
    ("toDecimal", Exactly(1), |c| ok(i64::from_str_radix(&c.value(0).to_string(), 8).unwrap_or(0))),
    ("add1", Exactly(1), |c| ok(to_int(&c.value(0)).wrapping_add(1))),
    ("add", AtLeast(0), |c| integers(c, i64::wrapping_add)),
    ("sub", Exactly(2), |c| integers(c, i64::wrapping_sub)),
    ("mul", AtLeast(1), |c| integers(c, i64::wrapping_mul)),
    ("div", Exactly(2), |c| refuse_zero(to_int(&c.value(1)) == 0).and_then(|()| integers(c, i64::wrapping_div))),
    ("mod", Exactly(2), |c| refuse_zero(to_int(&c.value(1)) == 0).and_then(|()| integers(c, i64::wrapping_rem))),
    ("max biggest", AtLeast(1), |c| integers(c, i64::max)),
    ("min", AtLeast(1), |c| integers(c, i64::min)),
    ("add1f", Exactly(1), |c| ok(decimal(to_float(&c.value(0)) + 1.0))),
    ("addf", AtLeast(0), |c| floats(c, |a, b| decimal(a + b))),
    ("subf", AtLeast(1), |c| floats(c, |a, b| decimal(a - b))),
    ("mulf", AtLeast(1), |c| floats(c, |a, b| decimal(a * b))),
    ("divf", AtLeast(1), |c| {
        refuse_zero(c.from(1).iter().any(|divisor| to_float(divisor) == 0.0))?;
        floats(c, |a, b| a / b)
    }),
    ("maxf", AtLeast(1), |c| floats(c, f64::max)),
    ("minf", AtLeast(1), |c| floats(c, f64::min)),
    ("floor", Exactly(1), |c| ok(to_float(&c.value(0)).floor())),
    ("ceil", Exactly(1), |c| ok(to_float(&c.value(0)).ceil())),
    ("round", AtLeast(2), |c| {
        let scale = 10_f64.powf(c.int(1)? as f64);
        let (scaled, up_from) = (to_float(&c.value(0)) * scale, c.values.get(2).map_or(0.5, to_float));
        ok(if scaled.fract() >= up_from { scaled.ceil() } else { scaled.floor() } / scale)
    }),
    ("until", Exactly(1), |c| ok(Value::list(steps(c, 0, c.int(0)?, c.int(0)?.signum())?))),
    ("untilStep", Exactly(3), |c| ok(Value::list(steps(c, c.int(0)?, c.int(1)?, c.int(2)?)?))),
    ("seq", AtLeast(1), |c| {
        let (start, end) = (if c.last() > 0 { c.int(0)? } else { 1 }, c.int(c.last())?);
        let direction = if end < start { -1 } else { 1 };
        let step = if c.last() == 2 { c.int(1)? } else { direction };
        ok(steps(c, start, end.saturating_add(direction), step)?.map(|n| n.to_string()).collect::<Vec<_>>().join(" "))
    }),
];

pub fn to_int(value: &Value) -> i64 {
    match value {
        Value::Int(number) => *number,
        Value::Float(number) => *number as i64,
        Value::Bool(truth) => (*truth).into(),
        other => other.as_text().and_then(parse_int).unwrap_or(0),
    }
}

/// A Go integer literal, which may end in `.0`.
fn parse_int(text: &str) -> Option<i64> {
    let whole = text.split_once('.').filter(|(_, zeros)| zeros.bytes().all(|digit| digit == b'0'));
    let text = whole.map_or(text, |(whole, _)| whole).to_ascii_lowercase().replace('_', "");
    let (sign, digits) = text.strip_prefix('-').map_or((1, &*text), |digits| (-1, digits));
    let prefixed = [("0x", 16), ("0b", 2), ("0o", 8), ("0", 8), ("", 10)];
    let (digits, radix) = prefixed.iter().find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix)?, *radix)))?;
    i64::from_str_radix(digits, radix).ok()?.checked_mul(sign)
}

fn to_float(value: &Value) -> f64 {
    match (value, value.as_text()) {
        (Value::Float(number), _) => *number,
        (_, Some(text)) => text.parse().unwrap_or(0.0),
        (other, None) => to_int(other) as f64,
    }
}

/// Sprig computes in decimal, where 0.1 + 0.2 is 0.3. Fifteen digits are what a float holds exactly.
fn decimal(number: f64) -> f64 {
    format!("{number:.14e}").parse().unwrap_or(number)
}

fn refuse_zero(is_zero: bool) -> Result<()> {
    if is_zero { Err("division by zero".into()) } else { Ok(()) }
}

fn integers(call: &Call, combine: fn(i64, i64) -> i64) -> Result<Value> {
    ok(call.values.iter().map(to_int).reduce(combine).unwrap_or(0))
}

fn floats(call: &Call, combine: fn(f64, f64) -> f64) -> Result<Value> {
    ok(call.values.iter().map(to_float).reduce(combine).unwrap_or(0.0))
}

/// From `start` up to but without `stop`; nothing if `step` leads away from it.
fn steps(call: &Call, start: i64, stop: i64, step: i64) -> Result<impl Iterator<Item = i64>> {
    let leads_there = step != 0 && (stop > start) == (step > 0);
    let count = if leads_there { stop.abs_diff(start).div_ceil(step.unsigned_abs()) } else { 0 };
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    call.budget.steps(count)?;
    Ok(std::iter::successors(Some(start), move |number| number.checked_add(step)).take(count))
}
