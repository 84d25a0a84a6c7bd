//! The methods of Go's times and durations, and calls of the functions that a map holds.

use std::rc::Rc;

use jiff::fmt::temporal::Pieces;
use jiff::{SignedDuration, Span, Timestamp, Zoned};

use crate::Result;
use crate::budget::Budget;
use crate::functions::time::{in_utc, laid_out};
use crate::value::Value;

pub const NO_FUNCTION: &str = "can't give an argument to something that is not a function";

pub fn call(receiver: &Value, name: &str, arguments: &[Value], budget: &Budget) -> Result<Value> {
    arguments.iter().try_for_each(|argument| budget.walk(argument))?;
    let found = match receiver {
        Value::Map(dict) if let Some(Value::Function(function)) = dict.get(name) => Some(function(arguments, budget)),
        Value::Time(time) => of_time(time, name, arguments),
        Value::Duration(length) => of_duration(*length, name, arguments),
        Value::Named(_, own) => (name == "String" && arguments.is_empty()).then(|| Ok(Value::Text(own.clone()))),
        _ => return Err(format!("{name}: {NO_FUNCTION}")),
    };
    let unknown = || {
        let types: Vec<&str> = arguments.iter().map(Value::type_name).collect();
        format!("a {} has no method {name}({})", receiver.type_name(), types.join(", "))
    };
    found.ok_or_else(unknown)?.map_err(|reason| format!("{name}: {reason}"))
}

/// A bare number is nanoseconds.
fn length(value: &Value) -> Option<SignedDuration> {
    match value {
        Value::Duration(length) => Some(*length),
        Value::Int(nanos) => Some(SignedDuration::from_nanos(*nanos)),
        _ => None,
    }
}

pub fn moment(time: std::result::Result<Zoned, jiff::Error>) -> Result<Value> {
    time.map(|time| Value::Time(Rc::new(time))).map_err(|error| error.to_string())
}

/// A time in RFC 3339. It keeps its offset.
pub fn parse_time(text: &str) -> Option<Value> {
    let offset = Pieces::parse(text).ok()?.to_numeric_offset()?;
    Some(Value::Time(Rc::new(text.parse::<Timestamp>().ok()?.to_zoned(offset.to_time_zone()))))
}

/// Durations stay within what Go's can hold, so that no sum of two overflows here.
pub fn duration(nanos: i128) -> Value {
    Value::Duration(SignedDuration::from_nanos(nanos.clamp(i64::MIN.into(), i64::MAX.into()) as i64))
}

fn to_multiple(name: &str, nanos: i128, unit: SignedDuration) -> i128 {
    let unit = unit.as_nanos().max(1);
    let half = if name == "Round" { unit / 2 * nanos.signum() } else { 0 };
    (nanos + half) / unit * unit
}

fn of_time(time: &Zoned, name: &str, arguments: &[Value]) -> Option<Result<Value>> {
    let at = time.timestamp();
    Some(Ok(match (name, arguments) {
        ("Add", [by]) => return Some(moment(time.checked_add(length(by)?))),
        ("AddDate", [Value::Int(years), Value::Int(months), Value::Int(days)]) => {
            let add = |span: std::result::Result<Span, jiff::Error>, to: Zoned| to.checked_add(span?);
            // As in Go, the days that the new month lacks spill into the next.
            let days = days.saturating_add(i64::from(time.day()) - 1);
            let moved = (time.first_of_month())
                .and_then(|time| add(Span::new().try_years(*years), time))
                .and_then(|time| add(Span::new().try_months(*months), time))
                .and_then(|time| add(Span::new().try_days(days), time));
            return Some(moment(moved));
        }
        ("Round" | "Truncate", [unit]) => {
            let nanos = to_multiple(name, at.as_nanosecond(), length(unit)?);
            return Some(moment(Timestamp::from_nanosecond(nanos).map(|at| at.to_zoned(time.time_zone().clone()))));
        }
        ("In", [zone]) => return Some(moment(time.in_tz(zone.as_text()?))),
        ("Format", [layout]) => return Some(laid_out(layout.as_text()?, time)),
        ("Sub", [Value::Time(other)]) => duration(at.duration_since(other.timestamp()).as_nanos()),
        ("Before", [Value::Time(other)]) => (at < other.timestamp()).into(),
        ("After", [Value::Time(other)]) => (at > other.timestamp()).into(),
        ("Equal", [Value::Time(other)]) => (at == other.timestamp()).into(),
        ("Compare", [Value::Time(other)]) => Value::Int(at.cmp(&other.timestamp()) as i64),
        ("UTC" | "Local", []) => in_utc(at),
        ("IsZero", []) => (time.year() == 1 && time.day_of_year() == 1).into(),
        ("String", []) => Value::Time(Rc::new(time.clone())).to_string().into(),
        ("Month", []) => Value::Named(time.month().into(), time.strftime("%B").to_string().into()),
        ("Weekday", []) => {
            Value::Named(time.weekday().to_sunday_zero_offset().into(), time.strftime("%A").to_string().into())
        }
        (_, []) => Value::Int(match name {
            "Unix" => at.as_second(),
            "UnixMilli" => at.as_millisecond(),
            "UnixMicro" => at.as_microsecond(),
            "UnixNano" => at.as_nanosecond() as i64,
            "Year" => time.year().into(),
            "YearDay" => time.day_of_year().into(),
            "Day" => time.day().into(),
            "Hour" => time.hour().into(),
            "Minute" => time.minute().into(),
            "Second" => time.second().into(),
            "Nanosecond" => time.subsec_nanosecond().into(),
            _ => return None,
        }),
        _ => return None,
    }))
}

fn of_duration(own: SignedDuration, name: &str, arguments: &[Value]) -> Option<Result<Value>> {
    Some(Ok(match (name, arguments) {
        ("Hours", []) => (own.as_secs_f64() / 3600.0).into(),
        ("Minutes", []) => (own.as_secs_f64() / 60.0).into(),
        ("Seconds", []) => own.as_secs_f64().into(),
        ("Milliseconds", []) => Value::Int(own.as_millis() as i64),
        ("Microseconds", []) => Value::Int(own.as_micros() as i64),
        ("Nanoseconds", []) => Value::Int(own.as_nanos() as i64),
        ("Abs", []) => duration(own.as_nanos().abs()),
        ("String", []) => Value::Duration(own).to_string().into(),
        ("Round" | "Truncate", [unit]) => duration(to_multiple(name, own.as_nanos(), length(unit)?)),
        _ => return None,
    }))
}
