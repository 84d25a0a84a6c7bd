//! Sprig's functions on lists and maps.

use std::rc::Rc;

use super::Arity::{AtLeast, Exactly};
use super::numbers::to_int;
use super::{Call, Function, ok, text};
use crate::Result;
use crate::budget::{Budget, MAX_DEPTH};
use crate::value::{Dict, Value};

pub const FUNCTIONS: &[Function] = &[
    ("list tuple", AtLeast(0), |c| ok(Value::list(c.values))),
    ("first mustFirst", Exactly(1), |c| ok(c.list(0)?.first().cloned().unwrap_or_default())),
    ("last mustLast", Exactly(1), |c| ok(c.list(0)?.last().cloned().unwrap_or_default())),
    ("rest mustRest", Exactly(1), |c| ok(Value::list(c.list(0)?.iter().skip(1)))),
    ("initial mustInitial", Exactly(1), |c| ok(Value::list(c.list(0)?.iter().rev().skip(1).rev()))),
    ("append mustAppend push mustPush", Exactly(2), |c| {
        c.budget.steps(c.list(0)?.len())?;
        c.budget.walk(&c.value(1))?;
        ok(Value::list(c.list(0)?.iter().chain(c.from(1))))
    }),
    ("prepend mustPrepend", Exactly(2), |c| ok(Value::list(c.from(1).iter().chain(c.list(0)?)))),
    ("concat", AtLeast(0), |c| {
        let lists = (0..c.values.len()).map(|place| c.list(place)).collect::<Result<Vec<_>>>()?;
        ok(Value::list(lists.into_iter().flatten()))
    }),
    ("reverse mustReverse", Exactly(1), |c| ok(Value::list(c.list(0)?.iter().rev()))),
    ("compact mustCompact", Exactly(1), |c| ok(Value::list(c.list(0)?.iter().filter(|item| item.is_true())))),
    ("uniq mustUniq", Exactly(1), |c| {
        let mut seen = std::collections::HashSet::new();
        ok(Value::list(c.list(0)?.iter().filter(|item| seen.insert((item.kind(), item.to_json().to_string())))))
    }),
    ("without mustWithout", AtLeast(1), |c| {
        c.budget.steps(c.list(0)?.len().saturating_mul(c.last()))?;
        ok(Value::list(c.list(0)?.iter().filter(|item| !c.from(1).contains(item))))
    }),
    ("has mustHas", Exactly(2), |c| ok(!c.value(1).is_nil() && c.list(1)?.contains(&c.value(0)))),
    ("slice mustSlice", AtLeast(1), slice),
    ("chunk mustChunk", Exactly(2), |c| match c.count(0)? {
        0 => Err("the size must be at least 1".into()),
        size => ok(Value::list(c.list(1)?.chunks(size).map(Value::list))),
    }),
    ("dict", AtLeast(0), |c| {
        ok(Value::map(c.values.chunks(2).map(|pair| (pair[0].to_string(), pair.get(1).cloned().unwrap_or("".into())))))
    }),
    ("get", Exactly(2), |c| ok(c.dict(0)?.get(c.text(1)?).unwrap_or("".into()))),
    ("hasKey", Exactly(2), |c| ok(c.dict(0)?.get(c.text(1)?).is_some())),
    ("set", Exactly(3), |c| {
        let dict = c.dict(0)?;
        c.budget.will_change(&dict);
        dict.entries.borrow_mut().insert(c.text(1)?.into(), c.value(2));
        ok(Value::Map(dict))
    }),
    ("unset", Exactly(2), |c| {
        let dict = c.dict(0)?;
        dict.entries.borrow_mut().remove(c.text(1)?);
        ok(Value::Map(dict))
    }),
    ("pluck", AtLeast(1), |c| {
        let key = c.text(0)?;
        ok(Value::list(dicts(c, 1)?.iter().filter_map(|dict| dict.get(key))))
    }),
    ("keys", AtLeast(0), |c| {
        ok(Value::list(dicts(c, 0)?.iter().flat_map(|dict| dict.pairs()).map(|(key, _)| Value::Text(key))))
    }),
    ("values", Exactly(1), |c| ok(Value::list(c.dict(0)?.pairs().into_iter().map(|(_, value)| value)))),
    ("pick", AtLeast(1), |c| select(c, true)),
    ("omit", AtLeast(1), |c| select(c, false)),
    ("dig", AtLeast(3), dig),
    ("merge mustMerge", AtLeast(1), |c| merge_all(c, false)),
    ("mergeOverwrite mustMergeOverwrite", AtLeast(1), |c| merge_all(c, true)),
    ("deepCopy mustDeepCopy", Exactly(1), |c| ok(deep_copy(&c.value(0)))),
];

fn dicts(call: &Call, from: usize) -> Result<Vec<Rc<Dict>>> {
    (from..call.values.len()).map(|place| call.dict(place)).collect()
}

fn slice(call: &Call) -> Result<Value> {
    let whole = call.value(0);
    let length = whole.length().unwrap_or_default();
    let bound =
        |place, absent| call.values.get(place).map_or(Some(absent), |bound| usize::try_from(to_int(bound)).ok());
    match (bound(1, 0), bound(2, length), whole.as_text()) {
        (Some(start), Some(end), Some(whole)) if start <= end && end <= length => ok(text::bytes(whole, start, end)),
        (Some(start), Some(end), None) if start <= end && end <= length => ok(Value::list(&call.list(0)?[start..end])),
        _ => Err(format!("slice index out of range for a length of {length}")),
    }
}

fn select(call: &Call, listed: bool) -> Result<Value> {
    let keys =
        (1..call.values.len()).map(|place| call.text(place)).collect::<Result<std::collections::HashSet<_>>>()?;
    ok(Value::map(call.dict(0)?.pairs().into_iter().filter(|(key, _)| keys.contains(&**key) == listed)))
}

/// The arguments are the keys, a default and the map.
fn dig(call: &Call) -> Result<Value> {
    let (default, mut found) = (call.last() - 1, Value::Map(call.dict(call.last())?));
    for place in 0..default {
        let key = call.text(place)?;
        let Value::Map(dict) = &found else { return Err(format!("can't look for {key:?} in {}", found.type_name())) };
        let Some(next) = dict.get(key) else { return ok(call.value(default)) };
        found = next;
    }
    Ok(found)
}

fn merge_all(call: &Call, overwrite: bool) -> Result<Value> {
    let into = call.dict(0)?;
    dicts(call, 1)?.iter().try_for_each(|from| merge(&into, from, overwrite, call.budget, 0))?;
    ok(Value::Map(into))
}

/// Without `overwrite`, a value that is there but empty, such as `false`, still gives way.
fn merge(into: &Rc<Dict>, from: &Dict, overwrite: bool, budget: &Budget, depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err("a map contains itself".into());
    }
    budget.will_change(into);
    for (key, new) in from.pairs() {
        budget.steps(1)?;
        match (into.get(&key), &new) {
            (Some(Value::Map(old)), Value::Map(new)) => merge(&old, new, overwrite, budget, depth + 1)?,
            (old, _) if !overwrite && (new.is_nil() || old.as_ref().is_some_and(Value::is_true)) => {}
            _ => drop(into.entries.borrow_mut().insert(key, new)),
        }
    }
    Ok(())
}

fn deep_copy(value: &Value) -> Value {
    match value {
        Value::List(items) => Value::list(items.iter().map(deep_copy)),
        Value::Map(dict) => Value::map(dict.pairs().into_iter().map(|(key, field)| (key, deep_copy(&field)))),
        other => other.clone(),
    }
}
