//! Recognises a list that has the declared items in another order, which may be the server's doing.

use serde_json::Value;

use super::scalar::{self, is_zero};
use super::schema::Type;

/// The search takes a time that grows with the square of the length.
const MAX_ITEMS: usize = 256;

pub fn is_permutation(item: Type<'_>, desired: &[Value], live: &[Value]) -> bool {
    if desired.len() != live.len() || desired.len() > MAX_ITEMS {
        return false;
    }
    let (mut unmatched, mut is_moved): (Vec<&Value>, _) = (live.iter().collect(), false);
    for wanted in desired {
        let Some(position) = unmatched.iter().position(|found| holds(item, wanted, found)) else { return false };
        unmatched.remove(position);
        is_moved |= position > 0;
    }
    is_moved
}

/// Whether `live` has all that is declared. It may have more, such as defaults.
fn holds(kind: Type<'_>, desired: &Value, live: &Value) -> bool {
    match (desired, live) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().all(|(name, inner)| holds(kind.field(name), inner, &live[name]))
        }
        (Value::Array(wanted), Value::Array(found)) => {
            wanted.len() == found.len() && wanted.iter().zip(found).all(|(one, other)| holds(kind.item(), one, other))
        }
        (_, Value::Null) => is_zero(desired),
        _ => scalar::equal(kind.scalar(), desired, live),
    }
}
