//! What the operators do to values.

use std::cmp::Ordering;

use super::{Fault, Outcome};
use crate::scope::Scope;
use crate::value::Value;
use crate::{functions, methods};

const MAX_QUOTED_BYTES: usize = 64;

pub fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        _ => None,
    }
}

pub fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Time(a), Value::Time(b)) => Some(a.cmp(b)),
        (Value::Duration(a), Value::Duration(b)) => Some(a.cmp(b)),
        _ if let Some((a, b)) = left.as_text().zip(right.as_text()) => Some(a.cmp(b)),
        _ => number(left)?.partial_cmp(&number(right)?),
    }
}

pub fn is_equal(left: &Value, right: &Value) -> bool {
    order(left, right).map_or_else(|| left == right, Ordering::is_eq)
}

pub fn apply(operator: &str, left: &Value, right: &Value, scope: &Scope) -> Outcome {
    let budget = &scope.budget;
    // A comparison with nil, which is the usual one, looks at nothing of the other side.
    if !left.is_nil() && !right.is_nil() || operator == "in" {
        budget.walk(left).and_then(|()| budget.walk(right))?;
    }
    let texts = left.as_text().zip(right.as_text());
    let result = match (operator, left, right) {
        ("==" | "!=", ..) => Some((is_equal(left, right) == (operator == "==")).into()),
        ("<", ..) => order(left, right).map(|order| order.is_lt().into()),
        (">", ..) => order(left, right).map(|order| order.is_gt().into()),
        ("<=", ..) => order(left, right).map(|order| order.is_le().into()),
        (">=", ..) => order(left, right).map(|order| order.is_ge().into()),
        ("in", _, Value::List(items)) => Some(items.iter().any(|item| is_equal(left, item)).into()),
        ("in", _, Value::Map(dict)) => Some(left.as_text().and_then(|key| dict.get(key)).is_some().into()),
        ("in", _, Value::Nil) => Some(false.into()),
        ("matches" | "contains" | "startsWith" | "endsWith", ..) if left.is_nil() || right.is_nil() => {
            Some(false.into())
        }
        ("matches", ..) if texts.is_some() => {
            Some(functions::call("mustRegexMatch", &[right.clone(), left.clone()], &scope.engine, budget, false)?)
        }
        ("contains", ..) => texts.map(|(text, part)| text.contains(part).into()),
        ("startsWith", ..) => texts.map(|(text, part)| text.starts_with(part).into()),
        ("endsWith", ..) => texts.map(|(text, part)| text.ends_with(part).into()),
        ("..", Value::Int(from), Value::Int(to)) => {
            budget.steps(usize::try_from(to.saturating_sub(*from)).unwrap_or_default())?;
            Some(Value::list(*from..=*to))
        }
        ("+", ..) if let Some((a, b)) = texts => Some(format!("{a}{b}").into()),
        ("+", Value::Time(time), Value::Duration(by)) | ("+", Value::Duration(by), Value::Time(time)) => {
            Some(methods::moment(time.checked_add(*by))?)
        }
        ("-", Value::Time(time), Value::Duration(by)) => Some(methods::moment(time.checked_sub(*by))?),
        ("-", Value::Time(a), Value::Time(b)) => Some(methods::duration(a.duration_since(b).as_nanos())),
        ("+", Value::Duration(a), Value::Duration(b)) => Some(methods::duration(a.as_nanos() + b.as_nanos())),
        ("-", Value::Duration(a), Value::Duration(b)) => Some(methods::duration(a.as_nanos() - b.as_nanos())),
        ("*", Value::Duration(length), Value::Int(times)) | ("*", Value::Int(times), Value::Duration(length)) => {
            Some(methods::duration(length.as_nanos().saturating_mul((*times).into())))
        }
        ("*", Value::Duration(length), Value::Float(times)) | ("*", Value::Float(times), Value::Duration(length)) => {
            Some((length.as_nanos() as f64 * times).into())
        }
        ("+", Value::Int(a), Value::Int(b)) => Some(a.wrapping_add(*b).into()),
        ("-", Value::Int(a), Value::Int(b)) => Some(a.wrapping_sub(*b).into()),
        ("*", Value::Int(a), Value::Int(b)) => Some(a.wrapping_mul(*b).into()),
        ("%", Value::Int(a), Value::Int(b)) => a.checked_rem(*b).map(Value::Int),
        _ => number(left).zip(number(right)).and_then(|(a, b)| match operator {
            "+" => Some((a + b).into()),
            "-" => Some((a - b).into()),
            "*" => Some((a * b).into()),
            "/" => Some((a / b).into()),
            "**" | "^" => Some(a.powf(b).into()),
            _ => None,
        }),
    };
    let invalid = || format!("invalid operation: {} {operator} {}", left.type_name(), right.type_name());
    result.ok_or_else(|| Fault::about([left, right], invalid()))
}

/// A negative index counts from the end.
fn place(index: i64, length: usize) -> i64 {
    if index < 0 { index.saturating_add(length as i64) } else { index }
}

pub fn member(within: &Value, key: &Value) -> Outcome {
    let out_of_range = |index: &i64| Fault::Absent(format!("index out of range: {index}"));
    match (within, key) {
        // The keys that `groupBy` makes need not be text.
        (Value::Map(dict), Value::Int(_) | Value::Bool(_)) => Ok(dict.get(&key.to_string()).unwrap_or_default()),
        (Value::Map(dict), _) => Ok(key.as_text().and_then(|key| dict.get(key)).unwrap_or_else(|| dict.zero())),
        (_, Value::Int(index)) if let Some(text) = within.as_text() => {
            let found = usize::try_from(place(*index, text.len())).ok().and_then(|place| text.as_bytes().get(place));
            found.map(|byte| Value::Int((*byte).into())).ok_or_else(|| out_of_range(index))
        }
        (Value::List(items), Value::Int(index)) => {
            let found = usize::try_from(place(*index, items.len())).ok().and_then(|place| items.get(place));
            found.cloned().ok_or_else(|| out_of_range(index))
        }
        _ => {
            // A key may be a secret, which could not be masked once it is cut.
            let key = key.as_text().filter(|key| key.len() <= MAX_QUOTED_BYTES).unwrap_or(key.type_name());
            Err(Fault::about([within], format!("cannot fetch {key} from {}", within.type_name())))
        }
    }
}

pub fn slice(within: &Value, from: &Value, to: &Value) -> Outcome {
    let (Value::Int(from), Value::Int(to), Some(length), false) =
        (from, to, within.length(), matches!(within, Value::Map(_)))
    else {
        return Err(Fault::about([within, from, to], format!("cannot slice {}", within.type_name())));
    };
    let [from, to] = [from, to].map(|index| place(*index, length).clamp(0, length as i64) as usize);
    Ok(match within {
        Value::List(items) => Value::list(&items[from.min(to)..to]),
        text => String::from_utf8_lossy(&text.as_text().unwrap_or_default().as_bytes()[from.min(to)..to])
            .into_owned()
            .into(),
    })
}
