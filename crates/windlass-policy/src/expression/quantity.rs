//! Kubernetes' quantity functions.

use windlass_core::diff::parse_quantity;

use super::value::Val;
use super::{Budget, Outcome, fail};

const BILLION: i128 = 1_000_000_000;

/// `None` where the call is none of these.
pub fn call<'a>(name: &str, arguments: &[Val<'a>], budget: &mut Budget) -> Outcome<Option<Val<'a>>> {
    let checked =
        |amount: Option<i128>| amount.map_or_else(|| fail("a quantity overflows"), |amount| Ok(Val::Quantity(amount)));
    Ok(Some(match (name, arguments) {
        ("isQuantity", [value]) => Val::Bool(read(value, budget)?.is_some()),
        ("quantity", [value]) => match read(value, budget)? {
            Some(amount) => Val::Quantity(amount),
            None => {
                return fail(format!("a value of type {} is no quantity; test with isQuantity()", value.type_name()));
            }
        },
        ("sign", [Val::Quantity(amount)]) => Val::Int(amount.signum() as i64),
        ("isInteger", [Val::Quantity(amount)]) => Val::Bool(whole(*amount).is_some()),
        ("asInteger", [Val::Quantity(amount)]) => match whole(*amount) {
            Some(number) => Val::Int(number),
            None => return fail("a quantity is no integer; use asApproximateFloat()"),
        },
        ("asApproximateFloat", [Val::Quantity(amount)]) => Val::Double(*amount as f64 / BILLION as f64),
        ("_*_", [Val::Quantity(amount), Val::Int(factor)] | [Val::Int(factor), Val::Quantity(amount)]) => {
            checked(amount.checked_mul((*factor).into()))?
        }
        // An int counts as a quantity here, so that the sum of an empty list does too.
        (_, [left, right]) => match (name, amount(left), amount(right)) {
            ("add", Some(left), Some(right)) => checked(left.checked_add(right))?,
            ("sub", Some(left), Some(right)) => checked(left.checked_sub(right))?,
            ("compareTo", Some(left), Some(right)) => Val::Int(left.cmp(&right) as i64),
            ("isGreaterThan", Some(left), Some(right)) => Val::Bool(left > right),
            ("isLessThan", Some(left), Some(right)) => Val::Bool(left < right),
            _ => return Ok(None),
        },
        _ => return Ok(None),
    }))
}

fn amount(value: &Val<'_>) -> Option<i128> {
    match *value {
        Val::Quantity(amount) => Some(amount),
        Val::Int(number) => Some(i128::from(number) * BILLION),
        _ => None,
    }
}

/// Manifests say `cpu: 1` and `cpu: 0.5` as often as `cpu: 500m`.
fn read(value: &Val<'_>, budget: &mut Budget) -> Outcome<Option<i128>> {
    budget.spend_on_bytes(value.byte_length())?;
    Ok(match value {
        Val::Text(text) => parse_quantity(text.trim()),
        Val::Double(number) => parse_quantity(&number.to_string()),
        other => amount(other),
    })
}

fn whole(amount: i128) -> Option<i64> {
    i64::try_from(amount / BILLION).ok().filter(|_| amount % BILLION == 0)
}
