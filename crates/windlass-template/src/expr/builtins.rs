//! The language's functions.

use std::cmp::Ordering;

use data_encoding::BASE64;
use jiff::tz::TimeZone;
use windlass_core::duration;

use super::operators::{self, is_equal, number, order};
use super::{Fault, Outcome};
use crate::functions::time::{self, in_utc};
use crate::methods;
use crate::scope::Scope;
use crate::value::Value;

const WITH_PREDICATE: &str =
    "all any none one count filter map find findIndex findLast findLastIndex sum groupBy sortBy reduce";
const PLAIN: &str = "len type string int float abs ceil floor round max min mean median trim trimPrefix trimSuffix upper \
    lower split splitAfter replace repeat indexOf lastIndexOf hasPrefix hasSuffix join first last get take reverse uniq \
    concat flatten sort keys values toPairs fromPairs toJSON fromJSON toBase64 fromBase64 now duration date timezone \
    bitand bitor bitxor bitnand bitnot bitshl bitshr bitushr";
const DATE_LAYOUTS: [&str; 2] = ["2006-01-02 15:04:05", "2006-01-02"];

pub fn takes_predicate(name: &str) -> bool {
    WITH_PREDICATE.split(' ').any(|known| known == name)
}

pub fn exists(name: &str) -> bool {
    PLAIN.split(' ').any(|known| known == name)
}

pub fn sum<'a>(values: impl IntoIterator<Item = &'a Value>, scope: &Scope) -> Outcome {
    values.into_iter().try_fold(Value::Int(0), |total, value| operators::apply("+", &total, value, scope))
}

/// The second of each pair, in the order of the first.
pub fn sorted(mut pairs: Vec<(Value, Value)>, direction: Option<&Value>, scope: &Scope) -> Outcome {
    for (key, _) in &pairs {
        scope.budget.walk(key)?;
        if order(&pairs[0].0, key).is_none() {
            return Err(Fault::about([key], format!("cannot sort by a {}", key.type_name())));
        }
    }
    let is_descending = direction.and_then(Value::as_text) == Some("desc");
    // Whole numbers are compared as fractions here, since only one way of comparing gives a total order.
    let compare = |a: &Value, b: &Value| match number(a).zip(number(b)) {
        Some((a, b)) => a.total_cmp(&b),
        None => order(a, b).unwrap_or(Ordering::Equal),
    };
    pairs.sort_by(|(a, _), (b, _)| if is_descending { compare(b, a) } else { compare(a, b) });
    Ok(Value::list(pairs.into_iter().map(|(_, item)| item)))
}

fn flat(values: &[Value]) -> Vec<Value> {
    values
        .iter()
        .flat_map(|value| if let Value::List(items) = value { flat(items) } else { vec![value.clone()] })
        .collect()
}

pub fn call(name: &str, arguments: &[Value], scope: &Scope) -> Outcome {
    if !matches!(name, "len" | "get" | "first" | "last") {
        arguments.iter().try_for_each(|argument| scope.budget.walk(argument))?;
    }
    let texts: Vec<&str> = arguments.iter().map_while(Value::as_text).collect();
    let mut found = of_text(name, &texts, &arguments[texts.len()..], scope)?;
    if found.is_none() {
        found = of_collections(name, arguments, scope)?.or_else(|| of_scalars(name, arguments));
        found = found.or_else(|| of_bits(name, arguments).map(Value::Int));
    }
    found.ok_or_else(|| {
        let types: Vec<&str> = arguments.iter().map(Value::type_name).collect();
        Fault::about(arguments, format!("invalid arguments for {name}({})", types.join(", ")))
    })
}

/// `rest` are the arguments from the first that is no text.
fn of_text(name: &str, texts: &[&str], rest: &[Value], scope: &Scope) -> Outcome<Option<Value>> {
    let budget = &scope.budget;
    let count = match rest {
        [] => usize::MAX,
        [Value::Int(count)] => usize::try_from(*count).unwrap_or(usize::MAX),
        _ => return Ok(None),
    };
    let place = |found: Option<usize>| Value::Int(found.map_or(-1, |place| place as i64));
    let invalid = |what: &str| Fault::Invalid(format!("{name}: the text is no {what}"));
    Ok(Some(match (name, texts) {
        ("len", [text]) => budget.text(1, text.len()).map(|()| Value::Int(text.chars().count() as i64))?,
        ("trim", [text]) => text.trim().into(),
        ("trim", [text, set]) => {
            budget.text(text.len(), set.len()).map(|()| text.trim_matches(|one| set.contains(one)).into())?
        }
        ("trimPrefix", [text, part]) => text.strip_prefix(part).unwrap_or(text).into(),
        ("trimSuffix", [text, part]) => text.strip_suffix(part).unwrap_or(text).into(),
        ("upper", [text]) => text.to_uppercase().into(),
        ("lower", [text]) => text.to_lowercase().into(),
        ("split" | "splitAfter", [text, separator]) => {
            budget.steps(text.matches(separator).count())?;
            match name {
                _ if separator.is_empty() => Value::list(text.chars().map(String::from)),
                "split" => Value::list(text.splitn(count, separator)),
                _ => {
                    let parts = Vec::from_iter(text.splitn(count, separator));
                    let end = |place: usize| if place + 1 < parts.len() { *separator } else { "" };
                    Value::list(parts.iter().enumerate().map(|(place, part)| format!("{part}{}", end(place))))
                }
            }
        }
        ("replace", [text, old, new]) => {
            budget.text(text.matches(old).count(), new.len()).map(|()| text.replacen(old, new, count).into())?
        }
        ("repeat", [text]) => budget.text(count, text.len().max(1)).map(|()| text.repeat(count).into())?,
        ("indexOf", [text, part]) => place(text.find(part)),
        ("lastIndexOf", [text, part]) => place(text.rfind(part)),
        ("hasPrefix", [text, part]) => text.starts_with(part).into(),
        ("hasSuffix", [text, part]) => text.ends_with(part).into(),
        ("int", [text]) => Value::Int(text.parse().map_err(|_| invalid("whole number"))?),
        ("float", [text]) => Value::Float(text.parse().map_err(|_| invalid("number"))?),
        ("fromJSON", [text]) => Value::from_json("", &serde_json::from_str(text).map_err(|_| invalid("JSON"))?),
        ("toBase64", [text]) => BASE64.encode(text.as_bytes()).into(),
        ("fromBase64", [text]) => {
            String::from_utf8_lossy(&BASE64.decode(text.as_bytes()).map_err(|_| invalid("base64"))?).into_owned().into()
        }
        ("now", []) if rest.is_empty() => {
            scope.trace.has_read_clock.set(true);
            in_utc(scope.engine.ambient.now)
        }
        ("duration", [text]) => {
            let (sign, length) = text.strip_prefix('-').map_or((1, *text), |length| (-1, length));
            methods::duration(sign * duration::parse(length).map_err(|_| invalid("duration"))?.as_nanos())
        }
        ("date", [text]) => {
            let laid_out = || DATE_LAYOUTS.iter().find_map(|layout| time::parse(layout, text).ok());
            methods::parse_time(text).or_else(|| laid_out().map(in_utc)).ok_or_else(|| invalid("date"))?
        }
        ("date", [text, layout]) => in_utc(time::parse(layout, text).map_err(|_| invalid("date in that layout"))?),
        ("date", [text, layout, zone]) => {
            let read = time::parse(layout, text).map_err(|_| invalid("date in that layout"))?;
            let has_offset = layout.contains("07");
            methods::moment(if has_offset { read.in_tz(zone) } else { TimeZone::UTC.to_datetime(read).in_tz(zone) })?
        }
        ("timezone", [zone]) => (*zone).into(),
        _ => return Ok(None),
    }))
}

fn of_collections(name: &str, arguments: &[Value], scope: &Scope) -> Outcome<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("len", [value]) => return Ok(value.length().map(|length| Value::Int(length as i64))),
        ("get", [within, key]) => operators::member(within, key).unwrap_or_default(),
        ("first", [within]) => operators::member(within, &Value::Int(0)).unwrap_or_default(),
        ("last", [within]) => operators::member(within, &Value::Int(-1)).unwrap_or_default(),
        ("take", [list @ Value::List(_), count]) => operators::slice(list, &Value::Int(0), count)?,
        ("reverse", [Value::List(items)]) => Value::list(items.iter().rev()),
        ("flatten", [Value::List(items)]) => Value::list(flat(items)),
        ("concat", [Value::List(_), ..]) => Value::list(arguments.iter().flat_map(|list| match list {
            Value::List(items) => &items[..],
            other => std::slice::from_ref(other),
        })),
        ("uniq", [Value::List(items)]) => {
            let mut kept: Vec<&Value> = Vec::new();
            for item in items.iter() {
                kept.iter().try_for_each(|known| scope.budget.walk(known))?;
                kept.extend((!kept.iter().any(|known| is_equal(known, item))).then_some(item));
            }
            Value::list(kept)
        }
        ("sort", [Value::List(items), direction @ ..]) => {
            sorted(items.iter().map(|item| (item.clone(), item.clone())).collect(), direction.first(), scope)?
        }
        ("join", [Value::List(items), separator @ ..]) => {
            let separator = separator.first().and_then(Value::as_text).unwrap_or_default();
            scope.budget.text(items.len(), separator.len())?;
            let texts: Option<Vec<&str>> = items.iter().map(Value::as_text).collect();
            return Ok(texts.map(|texts| texts.join(separator).into()));
        }
        ("max" | "min" | "mean" | "median", _) => {
            let values = flat(arguments);
            let mut numbers: Vec<(f64, &Value)> =
                values.iter().filter_map(|value| Some((number(value)?, value))).collect();
            numbers.sort_by(|(a, _), (b, _)| a.total_cmp(b));
            let count = numbers.len();
            match name {
                _ if count < values.len() => return Ok(None),
                "min" | "max" if count == 0 => Value::Nil,
                _ if count == 0 => Value::Float(0.0),
                "min" => numbers[0].1.clone(),
                "max" => numbers[count - 1].1.clone(),
                "mean" => (numbers.iter().map(|(number, _)| number).sum::<f64>() / count as f64).into(),
                _ => numbers[(count - 1) / 2].0.midpoint(numbers[count / 2].0).into(),
            }
        }
        ("keys", [Value::Map(dict)]) => Value::list(dict.pairs().into_iter().map(|(key, _)| Value::Text(key))),
        ("values", [Value::Map(dict)]) => Value::list(dict.pairs().into_iter().map(|(_, value)| value)),
        ("toPairs", [Value::Map(dict)]) => {
            Value::list(dict.pairs().into_iter().map(|(key, value)| Value::list([Value::Text(key), value])))
        }
        ("fromPairs", [Value::List(pairs)]) => {
            let entry = |pair| {
                Ok((operators::member(pair, &Value::Int(0))?.to_string(), operators::member(pair, &Value::Int(1))?))
            };
            Value::map(pairs.iter().map(entry).collect::<Outcome<Vec<_>>>()?)
        }
        _ => return Ok(None),
    }))
}

fn of_bits(name: &str, arguments: &[Value]) -> Option<i64> {
    let (a, b) = match arguments {
        [Value::Int(a)] if name == "bitnot" => return Some(!a),
        [Value::Int(a), Value::Int(b)] => (*a, *b),
        _ => return None,
    };
    let by = u32::try_from(b.min(64)).ok();
    Some(match name {
        "bitand" => a & b,
        "bitor" => a | b,
        "bitxor" => a ^ b,
        "bitnand" => a & !b,
        "bitshl" => a.unbounded_shl(by?),
        "bitshr" => a.unbounded_shr(by?),
        "bitushr" => a.cast_unsigned().unbounded_shr(by?).cast_signed(),
        _ => return None,
    })
}

fn of_scalars(name: &str, arguments: &[Value]) -> Option<Value> {
    let [value] = arguments else { return None };
    Some(match (name, value) {
        ("string", _) => value.to_string().into(),
        ("toJSON", _) => {
            let escape = |json: String, sign: char| json.replace(sign, &format!("\\u{:04x}", u32::from(sign)));
            ['<', '>', '&'].into_iter().fold(format!("{:#}", value.to_json()), escape).into()
        }
        ("type", Value::Nil) => "nil".into(),
        ("type", Value::Float(_)) => "float".into(),
        ("type", Value::List(_)) => "array".into(),
        ("type", Value::Map(_)) => "map".into(),
        ("type", _) => value.type_name().into(),
        ("int", Value::Int(whole) | Value::Named(whole, _)) => (*whole).into(),
        ("int", Value::Duration(length)) => Value::Int(length.as_nanos() as i64),
        ("abs", Value::Int(whole)) => whole.wrapping_abs().into(),
        ("int", _) => Value::Int(number(value)? as i64),
        ("float", _) => number(value)?.into(),
        ("abs", _) => number(value)?.abs().into(),
        ("ceil", _) => number(value)?.ceil().into(),
        ("floor", _) => number(value)?.floor().into(),
        ("round", _) => number(value)?.round().into(),
        _ => return None,
    })
}
