//! Sprig's random values. They change an Application each time it is generated.

use data_encoding::{BASE64, HEXLOWER};

use super::Arity::Exactly;
use super::{Call, Function, ok};
use crate::Result;
use crate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    ("randAlphaNum", Exactly(1), |c| text(c, char::is_ascii_alphanumeric)),
    ("randAlpha", Exactly(1), |c| text(c, char::is_ascii_alphabetic)),
    ("randNumeric", Exactly(1), |c| text(c, char::is_ascii_digit)),
    ("randAscii", Exactly(1), |c| text(c, |_| true)),
    ("randBytes", Exactly(1), |c| ok(BASE64.encode(&bytes(c, c.count(0)?)?))),
    ("randInt", Exactly(2), |c| match (c.int(0)?, c.int(1)?) {
        (low, high) if low < high => ok(low.wrapping_add_unsigned(number(c)? % high.abs_diff(low))),
        _ => Err("the second number must be the greater".into()),
    }),
    ("shuffle", Exactly(1), |c| {
        let mut drawn = c.text(0)?.chars().map(|one| Ok((number(c)?, one))).collect::<Result<Vec<_>>>()?;
        drawn.sort_unstable();
        ok(drawn.into_iter().map(|(_, one)| one).collect::<String>())
    }),
    ("uuidv4", Exactly(0), |c| {
        let mut id = bytes(c, 16)?;
        (id[6], id[8]) = (id[6] & 0x0f | 0x40, id[8] & 0x3f | 0x80);
        ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|group| HEXLOWER.encode(&id[group])).join("-"))
    }),
];

fn bytes(call: &Call, count: usize) -> Result<Vec<u8>> {
    call.budget.steps(count)?;
    let mut bytes = vec![0; count];
    (call.engine.ambient.fill_random)(&mut bytes)?;
    Ok(bytes)
}

fn number(call: &Call) -> Result<u64> {
    Ok(bytes(call, 8)?.into_iter().fold(0, |number, byte| number << 8 | u64::from(byte)))
}

fn text(call: &Call, is_allowed: fn(&char) -> bool) -> Result<Value> {
    let alphabet: Vec<_> = (' '..='~').filter(is_allowed).collect();
    let draw = |_| Ok(alphabet[(number(call)? % alphabet.len() as u64) as usize]);
    ok((0..call.count(0)?).map(draw).collect::<Result<String>>()?)
}
