//! Equality of values by their type.

use jiff::Timestamp;
use serde_json::Value;

use super::schema::Scalar;

pub fn equal(scalar: Scalar, left: &Value, right: &Value) -> bool {
    if left == right {
        return true;
    }
    match (scalar, left, right) {
        (Scalar::Quantity, ..) => quantity(left).is_some_and(|left| Some(left) == quantity(right)),
        // The server's base64 decoder skips line breaks.
        (Scalar::Bytes, Value::String(left), Value::String(right)) => {
            let is_digit = |byte: &u8| !matches!(byte, b'\r' | b'\n');
            left.bytes().filter(is_digit).eq(right.bytes().filter(is_digit))
        }
        (Scalar::Time, Value::String(left), Value::String(right)) => {
            left.parse::<Timestamp>().is_ok_and(|left| right.parse().is_ok_and(|right: Timestamp| left == right))
        }
        // Two integers that differ are never compared as floats, which hold only 53 bits.
        (_, Value::Number(left), Value::Number(right)) => {
            (left.is_f64() || right.is_f64()) && left.as_f64() == right.as_f64()
        }
        _ => false,
    }
}

/// A Kubernetes quantity in billionths, rounded away from zero as the API server rounds it.
pub fn quantity(value: &Value) -> Option<i128> {
    match value {
        Value::String(text) => parse_quantity(text.trim()),
        Value::Number(number) => parse_quantity(&number.to_string()),
        _ => None,
    }
}

/// As `quantity`, from text.
pub fn parse_quantity(text: &str) -> Option<i128> {
    let (sign, unsigned) =
        text.strip_prefix('-').map_or((1, text.strip_prefix('+').unwrap_or(text)), |rest| (-1, rest));
    let number_end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
    let (number, suffix) = unsigned.split_at(number_end);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix).map(|at| at as u32);
    let (binary, decimal) = if let Some(at) = position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        (at + 1, 0)
    } else if let Some(at) = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        (0, i64::from(at) * 3 - 9)
    } else {
        (0, i64::from(suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?))
    };
    let scaled = digits.checked_mul(1024u128.pow(binary))?;
    let exponent = decimal + 9 - i64::try_from(fraction.len()).ok()?;
    let power = 10u128.checked_pow(u32::try_from(exponent.abs()).ok()?)?;
    let billionths = if exponent < 0 { scaled.div_ceil(power) } else { scaled.checked_mul(power)? };
    Some(sign * i128::try_from(billionths).ok()?)
}

/// Whether this is a value that Go's encoder may leave out.
pub fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_zero),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn quantities_are_equal_by_value() {
        for (left, right, same) in [
            (json!(0.5), json!("500m"), true),
            (json!("0.5Gi"), json!("512Mi"), true),
            (json!(1073741824), json!("1Gi"), true),
            (json!("1e3"), json!("1k"), true),
            (json!("1E"), json!("1e18"), true),
            (json!("+.1"), json!("100m"), true),
            (json!("1001m"), json!("1"), false),
            (json!("1G"), json!("1Gi"), false),
            (json!("-1"), json!("1"), false),
            (json!("lots"), json!("many"), false),
            (json!("1e999999999"), json!("2e999999999"), false),
        ] {
            assert_eq!(equal(Scalar::Quantity, &left, &right), same, "{left} and {right}");
        }
    }

    #[test]
    fn integers_keep_all_their_bits_and_text_is_no_number() {
        assert!(!equal(Scalar::Plain, &json!(1i64 << 62), &json!((1i64 << 62) + 1)));
        assert!(equal(Scalar::Plain, &json!(2), &json!(2.0)));
        assert!(!equal(Scalar::Plain, &json!("80"), &json!(80)));
    }

    #[test]
    fn any_spelling_of_a_quantity_has_the_same_value() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let n = random.u64(..1_000_000);
            assert_eq!(parse_quantity(&format!("{n}m")), parse_quantity(&format!("{}.{:03}", n / 1000, n % 1000)));
            assert_eq!(parse_quantity(&format!("{n}Mi")), parse_quantity(&format!("{}Ki", n * 1024)));
            assert_eq!(parse_quantity(&format!("{n}e3")), Some(i128::from(n) * 1_000_000_000_000));
        }
    }
}
