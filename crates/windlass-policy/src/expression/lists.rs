//! The list and set functions of Kubernetes and of CEL's extensions.

use std::cmp::Ordering;
use std::collections::HashSet;

use super::value::{List, Val};
use super::{Budget, Outcome, fail, library, mismatch, quantity};

/// `None` where the call is none of these.
pub fn call<'a>(name: &str, arguments: &[Val<'a>], budget: &mut Budget) -> Outcome<Option<Val<'a>>> {
    match (name, arguments) {
        ("lists.range", [Val::Int(count)]) => {
            budget.spend(usize::try_from(*count).unwrap_or(0))?;
            Ok(Some((0..*count).map(Val::Int).collect::<Vec<_>>().into()))
        }
        ("first", [Val::List(list)]) => Ok(Some(Val::optional(list.get(0)))),
        ("last", [Val::List(list)]) => Ok(Some(Val::optional(list.iter().next_back()))),
        (_, [Val::List(list), rest @ ..]) => {
            budget.spend(list.len())?;
            on_list(name, list, rest, budget)
        }
        ("math.least" | "math.greatest", _) => on_list(name, &List::Made(arguments.into()), &[], budget),
        _ => Ok(None),
    }
}

fn on_list<'a>(name: &str, list: &List<'a>, arguments: &[Val<'a>], budget: &mut Budget) -> Outcome<Option<Val<'a>>> {
    Ok(Some(match (name, arguments) {
        ("_+_", [Val::List(other)]) => {
            budget.spend(other.len())?;
            list.iter().chain(other.iter()).collect::<Vec<_>>().into()
        }
        ("sum", []) => sum(list, budget)?,
        ("min" | "math.least", []) => extreme(name, list, Ordering::Less, budget)?,
        ("max" | "math.greatest", []) => extreme(name, list, Ordering::Greater, budget)?,
        ("isSorted", []) => {
            let mut is_sorted = true;
            for (left, right) in list.iter().zip(list.iter().skip(1)) {
                is_sorted &= order(name, &left, &right, budget)?.is_le();
            }
            Val::Bool(is_sorted)
        }
        ("indexOf" | "lastIndexOf", [wanted]) => {
            let mut found = None;
            for (at, item) in list.iter().enumerate() {
                if (found.is_none() || name == "lastIndexOf") && item.equals(wanted, budget)? {
                    found = Some(at);
                }
            }
            found.map_or(Val::Int(-1), Val::count)
        }
        ("reverse", []) => list.iter().rev().collect::<Vec<_>>().into(),
        ("sort", []) => sort(list.iter().map(|item| (item.clone(), item)).collect(), budget)?,
        ("slice", [Val::Int(start), Val::Int(end)]) => match (usize::try_from(*start), usize::try_from(*end)) {
            (Ok(start), Ok(end)) if start <= end && end <= list.len() => {
                list.iter().take(end).skip(start).collect::<Vec<_>>().into()
            }
            _ => return fail("a slice is out of range"),
        },
        ("flatten", []) => flatten(list, 1, budget)?.into(),
        ("flatten", [Val::Int(depth @ 0..)]) => flatten(list, *depth, budget)?.into(),
        ("distinct", []) => distinct(list, budget)?,
        ("sets.contains", [Val::List(other)]) => Val::Bool(count_in(other, list, budget)? == other.len()),
        ("sets.intersects", [Val::List(other)]) => Val::Bool(count_in(other, list, budget)? > 0),
        ("sets.equivalent", [Val::List(other)]) => {
            Val::Bool(count_in(other, list, budget)? == other.len() && count_in(list, other, budget)? == list.len())
        }
        _ => return Ok(None),
    }))
}

fn order<'a>(name: &str, left: &Val<'a>, right: &Val<'a>, budget: &mut Budget) -> Outcome<Ordering> {
    left.order(right, budget)?.map_or_else(|| mismatch(name, &[left.clone(), right.clone()]), Ok)
}

/// The sum of nothing is the int 0, which compares with numbers of every type.
fn sum<'a>(list: &List<'a>, budget: &mut Budget) -> Outcome<Val<'a>> {
    let mut items = list.iter();
    let mut total = items.next().unwrap_or(Val::Int(0));
    if !matches!(total.type_name(), "int" | "uint" | "double" | "duration" | "quantity") {
        return fail(format!("'sum' does not take items of type {}", total.type_name()));
    }
    for item in items {
        total = match (total, item) {
            (Val::Int(left), Val::Int(right)) => {
                left.checked_add(right).map_or_else(|| fail("'sum' overflows"), |sum| Ok(Val::Int(sum)))?
            }
            (Val::Double(left), Val::Double(right)) => Val::Double(left + right),
            (Val::Int(0), other @ Val::Double(_)) | (other @ Val::Double(_), Val::Int(0)) => other,
            (left, right) => {
                let pair = [left, right];
                quantity::call("add", &pair, budget)?.map_or_else(|| library::call("_+_", false, &pair, budget), Ok)?
            }
        };
    }
    Ok(total)
}

fn extreme<'a>(name: &str, list: &List<'a>, wanted: Ordering, budget: &mut Budget) -> Outcome<Val<'a>> {
    let Some(mut best) = list.get(0) else { return fail(format!("'{name}' is called on an empty list")) };
    for item in list.iter() {
        if order(name, &item, &best, budget)? == wanted {
            best = item;
        }
    }
    Ok(best)
}

/// Takes pairs of a key and an item.
pub fn sort<'a>(mut pairs: Vec<(Val<'a>, Val<'a>)>, budget: &mut Budget) -> Outcome<Val<'a>> {
    // Sorting needs a total order, and cannot be broken off: check and pay first.
    let rounds = pairs.len().max(2).ilog2() as usize;
    for ((key, _), (next, _)) in pairs.iter().zip(pairs.iter().cycle().skip(1)) {
        if key.type_name() != next.type_name() {
            return mismatch("sort", &[key.clone(), next.clone()]);
        }
        order("sort", key, next, budget)?;
        budget.spend_on_bytes((key.byte_length() + Budget::BYTES_PER_STEP).saturating_mul(rounds))?;
    }
    pairs.sort_by(|(left, _), (right, _)| {
        left.order(right, &mut Budget(u64::MAX)).ok().flatten().unwrap_or(Ordering::Equal)
    });
    Ok(pairs.into_iter().map(|(_, item)| item).collect::<Vec<_>>().into())
}

fn flatten<'a>(list: &List<'a>, depth: i64, budget: &mut Budget) -> Outcome<Vec<Val<'a>>> {
    let mut flat = Vec::new();
    for item in list.iter() {
        budget.spend(1)?;
        match item {
            Val::List(inner) if depth > 0 => flat.extend(flatten(&inner, depth - 1, budget)?),
            item => flat.push(item),
        }
    }
    Ok(flat)
}

fn distinct<'a>(list: &List<'a>, budget: &mut Budget) -> Outcome<Val<'a>> {
    let (mut texts, mut kept) = (HashSet::new(), Vec::<Val<'a>>::new());
    for item in list.iter() {
        budget.spend_on_bytes(item.byte_length())?;
        let is_new = match &item {
            Val::Text(text) => texts.insert(text.clone()),
            _ => {
                kept.iter().try_fold(true, |is_new, earlier| Outcome::Ok(!earlier.equals(&item, budget)? && is_new))?
            }
        };
        kept.extend(is_new.then_some(item));
    }
    Ok(kept.into())
}

fn count_in<'a>(items: &List<'a>, list: &List<'a>, budget: &mut Budget) -> Outcome<usize> {
    budget.spend(items.len())?;
    items.iter().try_fold(0, |count, item| Ok(count + usize::from(list.contains(&item, budget)?)))
}
