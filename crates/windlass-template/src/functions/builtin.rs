//! Go's own functions, and Sprig's for defaults and types.

use std::cmp::Ordering;

use super::Arity::{AtLeast, Exactly};
use super::{Call, Function, ok};
use crate::Result;
use crate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    ("not empty", Exactly(1), |c| ok(!c.value(0).is_true())),
    ("eq", AtLeast(2), |c| equals_any(c).map(Value::Bool)),
    ("ne", Exactly(2), |c| ok(!equals_any(c)?)),
    ("lt", Exactly(2), |c| ok(order(c)?.is_lt())),
    ("le", Exactly(2), |c| ok(order(c)?.is_le())),
    ("gt", Exactly(2), |c| ok(order(c)?.is_gt())),
    ("ge", Exactly(2), |c| ok(order(c)?.is_ge())),
    ("len", Exactly(1), |c| ok(c.value(0).length().ok_or_else(|| c.wrong(0, "a string, list or map"))? as i64)),
    ("index", AtLeast(1), |c| c.from(1).iter().try_fold(c.value(0), index)),
    ("call", AtLeast(1), |c| match c.value(0) {
        Value::Function(function) => function(c.from(1), c.budget),
        _ => Err(c.wrong(0, "a function")),
    }),
    ("print", AtLeast(0), |c| ok(print(c.values))),
    ("println", AtLeast(0), |c| ok(c.values.iter().map(Value::to_string).collect::<Vec<_>>().join(" ") + "\n")),
    ("printf", AtLeast(1), |c| {
        // One verb can repeat an argument, or pad it to 65,535 characters.
        let format = c.text(0)?;
        let longest = c.from(1).iter().map(|value| value.to_string().len()).max().unwrap_or_default();
        let widths = format.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse::<u16>().ok());
        let widest = if format.contains('*') { u16::MAX } else { widths.max().unwrap_or_default() };
        c.budget.text(format.matches('%').count(), longest.max(widest.into()))?;
        ok(printf(format, c.from(1))?)
    }),
    ("html", AtLeast(0), |c| ok(gotmpl::html_escape(&print(c.values)).to_string())),
    ("js", AtLeast(0), |c| ok(gotmpl::js_escape(&print(c.values)).to_string())),
    ("urlquery", AtLeast(0), |c| ok(gotmpl::url_encode(&print(c.values)).to_string())),
    ("default", AtLeast(1), |c| ok(c.value(usize::from(c.value(1).is_true())))),
    ("coalesce", AtLeast(0), |c| ok(c.values.iter().find(|value| value.is_true()).cloned().unwrap_or_default())),
    ("all", AtLeast(0), |c| ok(c.values.iter().all(Value::is_true))),
    ("any", AtLeast(0), |c| ok(c.values.iter().any(Value::is_true))),
    ("ternary", Exactly(3), |c| ok(c.value(usize::from(!c.truth(2)?)))),
    ("fail", Exactly(1), |c| Err(c.text(0)?.to_owned())),
    ("kindOf", Exactly(1), |c| ok(c.value(0).kind())),
    ("kindIs", Exactly(2), |c| ok(c.text(0)? == c.value(1).kind())),
    ("typeOf", Exactly(1), |c| ok(c.value(0).type_name())),
    ("typeIs typeIsLike", Exactly(2), |c| ok(c.text(0)? == c.value(1).type_name())),
    ("deepEqual", Exactly(2), |c| ok(c.value(0) == c.value(1))),
];

fn incompatible(a: &Value, b: &Value) -> String {
    let hint = match (a, b) {
        (Value::Int(_), Value::Float(_)) | (Value::Float(_), Value::Int(_)) => "; convert the float64 with int",
        _ => "",
    };
    format!("incompatible types for comparison: {} and {}{hint}", a.type_name(), b.type_name())
}

fn equals_any(call: &Call) -> Result<bool> {
    let first = call.value(0);
    for other in call.from(1) {
        let comparable = first.kind() == other.kind() && !matches!(first, Value::List(_) | Value::Map(_));
        if !(comparable || first.is_nil() || other.is_nil()) {
            return Err(incompatible(&first, other));
        }
        if first == *other {
            return Ok(true);
        }
    }
    Ok(false)
}

fn order(call: &Call) -> Result<Ordering> {
    let (a, b) = (call.value(0), call.value(1));
    let order = match (&a, &b) {
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Float(a), Value::Float(b)) => a.partial_cmp(b),
        (a, b) => a.as_text().zip(b.as_text()).map(|(a, b)| a.cmp(b)),
    };
    order.ok_or_else(|| incompatible(&a, &b))
}

fn index(within: Value, key: &Value) -> Result<Value> {
    let place = |index: i64| usize::try_from(index).ok();
    let (found, index) = match (&within, key, key.as_text()) {
        (Value::Map(dict), _, Some(key)) => return Ok(dict.get(key).unwrap_or_else(|| dict.zero())),
        (Value::List(items), Value::Int(index), _) => (place(*index).and_then(|at| items.get(at)).cloned(), index),
        (Value::Text(text) | Value::Markup(text), Value::Int(index), _) => {
            (place(*index).and_then(|at| text.as_bytes().get(at)).map(|byte| Value::Int((*byte).into())), index)
        }
        _ => return Err(format!("can't index {} with {}", within.type_name(), key.type_name())),
    };
    found.ok_or_else(|| format!("index out of range: {index}"))
}

/// Go puts a space between two operands when neither is a string.
fn print(values: &[Value]) -> String {
    let mut printed = String::new();
    for (place, value) in values.iter().enumerate() {
        if place > 0 && value.as_text().is_none() && values[place - 1].as_text().is_none() {
            printed.push(' ');
        }
        printed += &value.to_string();
    }
    printed
}

/// gotmpl has Go's `fmt`, but lends it only to templates.
pub fn printf(format: &str, values: &[Value]) -> Result<String> {
    let arguments: String = (0..=values.len()).map(|place| format!(" (index . {place})")).collect();
    // Its `%v` never gives a float an exponent, so such a float is handed over as text.
    let plain = format.replace("%%", "");
    let mut verbs = plain.split('%').skip(1).map(|rest| rest.chars().find(char::is_ascii_alphabetic));
    let convert = |value: &Value| match (value, verbs.next().flatten()) {
        (Value::Float(_), Some('v')) if !format.contains(['[', '*']) => value.to_string().into(),
        _ => for_gotmpl(value),
    };
    let data: Vec<_> = [format.into()].into_iter().chain(values.iter().map(convert)).collect();
    gotmpl::execute(&format!("{{{{printf{arguments}}}}}"), &data.into()).map_err(|error| error.to_string())
}

fn for_gotmpl(value: &Value) -> gotmpl::Value {
    match value {
        Value::Nil => gotmpl::Value::Nil,
        Value::Bool(truth) => gotmpl::Value::Bool(*truth),
        Value::Int(number) => gotmpl::Value::Int(*number),
        Value::Float(number) => gotmpl::Value::Float(*number),
        Value::List(items) => items.iter().map(for_gotmpl).collect::<Vec<_>>().into(),
        other => other.to_string().into(),
    }
}
