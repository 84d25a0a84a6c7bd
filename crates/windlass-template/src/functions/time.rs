//! Sprig's dates and durations. The local zone is UTC.

use std::rc::Rc;

use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, Zoned};

use super::Arity::Exactly;
use super::numbers::to_int;
use super::{Call, Function, ok};
use crate::Result;
use crate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    ("now", Exactly(0), |c| ok(in_utc(c.engine.ambient.now))),
    ("date", Exactly(2), |c| format(c.text(0)?, moment(c, 1)?, "UTC")),
    ("dateInZone date_in_zone", Exactly(3), |c| format(c.text(0)?, moment(c, 1)?, c.text(2)?)),
    ("htmlDate", Exactly(1), |c| format("2006-01-02", moment(c, 0)?, "UTC")),
    ("htmlDateInZone", Exactly(2), |c| format("2006-01-02", moment(c, 0)?, c.text(1)?)),
    ("unixEpoch", Exactly(1), |c| ok(moment(c, 0)?.as_second().to_string())),
    ("toDate mustToDate", Exactly(2), |c| {
        let first_day = Timestamp::from_second(-62_135_596_800).unwrap_or_default();
        c.unless_must(parse(c.text(0)?, c.text(1)?).map(in_utc).map_err(|error| error.to_string()), in_utc(first_day))
    }),
    ("dateModify date_modify mustDateModify must_date_modify", Exactly(2), |c| {
        let from = moment(c, 1)?;
        let moved = c.text(0)?.parse().and_then(|by: SignedDuration| from.checked_add(by));
        c.unless_must(moved.map(in_utc).map_err(|error| error.to_string()), c.value(1))
    }),
    ("ago", Exactly(1), |c| ok(duration(c.engine.ambient.now.as_second() - moment(c, 0)?.as_second()))),
    ("duration", Exactly(1), |c| ok(duration(to_int(&c.value(0))))),
    ("durationRound", Exactly(1), |c| {
        let seconds = match c.value(0) {
            Value::Time(time) => c.engine.ambient.now.as_second() - time.timestamp().as_second(),
            Value::Int(nanoseconds) => nanoseconds / 1_000_000_000,
            other => other.to_string().parse().map_or(0, |length: SignedDuration| length.as_secs()),
        };
        let units = [(365 * 86_400, "y"), (30 * 86_400, "mo"), (86_400, "d"), (3600, "h"), (60, "m"), (1, "s")];
        let unit = units.into_iter().find(|(length, _)| seconds.unsigned_abs() > *length);
        ok(unit.map_or("0s".into(), |(length, name)| format!("{}{name}", seconds.unsigned_abs() / length)))
    }),
];

/// The parts of Go's reference time, each before any shorter one that it starts with, and their `strftime` forms.
const LAYOUT: &[(&str, &str)] = &[
    ("January", "%B"),
    ("Jan", "%b"),
    ("Monday", "%A"),
    ("Mon", "%a"),
    ("MST", "%Z"),
    ("2006", "%Y"),
    ("_2006", "_%Y"),
    ("Z07:00", "%:z"),
    ("Z0700", "%z"),
    ("-07:00", "%:z"),
    ("-0700", "%z"),
    (".000000000", ".%9f"),
    (".000000", ".%6f"),
    (".000", ".%3f"),
    (".999999999", "%.f"),
    ("002", "%j"),
    ("01", "%m"),
    ("02", "%d"),
    ("03", "%I"),
    ("04", "%M"),
    ("05", "%S"),
    ("06", "%y"),
    ("15", "%H"),
    ("_2", "%e"),
    ("1", "%-m"),
    ("2", "%-d"),
    ("3", "%-I"),
    ("4", "%-M"),
    ("5", "%-S"),
    ("PM", "%p"),
    ("pm", "%P"),
    ("%", "%%"),
];

/// With `is_zulu`, the zone forms that start with `Z` stand for that letter.
fn strftime_form(mut layout: &str, is_zulu: bool) -> String {
    let mut form = String::new();
    while let Some(first) = layout.chars().next() {
        let plain = &layout[..first.len_utf8()];
        let (part, translation) =
            LAYOUT.iter().copied().find(|(part, _)| layout.starts_with(part)).unwrap_or((plain, plain));
        form += if is_zulu && part.starts_with('Z') { "Z" } else { translation };
        layout = &layout[part.len()..];
    }
    form
}

pub fn in_utc(moment: Timestamp) -> Value {
    Value::Time(Rc::new(moment.to_zoned(TimeZone::UTC)))
}

fn moment(call: &Call, place: usize) -> Result<Timestamp> {
    match call.value(place) {
        Value::Time(time) => Ok(time.timestamp()),
        Value::Int(seconds) => Timestamp::from_second(seconds).map_err(|error| error.to_string()),
        _ => Err(call.wrong(place, "a time, or seconds as an int")),
    }
}

fn format(layout: &str, moment: Timestamp, zone: &str) -> Result<Value> {
    laid_out(layout, &moment.to_zoned(TimeZone::get(zone).unwrap_or(TimeZone::UTC)))
}

pub fn laid_out(layout: &str, time: &Zoned) -> Result<Value> {
    ok(strtime::format(strftime_form(layout, time.offset().is_zero()), time).map_err(|error| error.to_string())?)
}

pub fn parse(layout: &str, text: &str) -> std::result::Result<Timestamp, jiff::Error> {
    let parsed = strtime::parse(strftime_form(layout, text.ends_with('Z')), text)?;
    parsed.offset().unwrap_or(jiff::tz::Offset::UTC).to_timestamp(parsed.to_datetime()?)
}

fn duration(seconds: i64) -> String {
    duration_text(SignedDuration::from_secs(seconds))
}

/// As Go prints it: `1h0m5.5s`, or `250ms`.
pub fn duration_text(length: SignedDuration) -> String {
    let (sign, all, nanos) =
        (if length.is_negative() { "-" } else { "" }, length.as_secs().unsigned_abs(), length.subsec_nanos().abs());
    let seconds = format!("{}.{nanos:09}", all % 60);
    let seconds = seconds.trim_end_matches('0').trim_end_matches('.');
    match (all / 3600, all / 60 % 60, nanos) {
        (_, _, 1..1000) if all == 0 => format!("{sign}{nanos}ns"),
        (_, _, 1000..1_000_000) if all == 0 => format!("{sign}{}µs", f64::from(nanos) / 1e3),
        (_, _, 1_000_000..) if all == 0 => format!("{sign}{}ms", f64::from(nanos) / 1e6),
        (0, 0, _) => format!("{sign}{seconds}s"),
        (0, minutes, _) => format!("{sign}{minutes}m{seconds}s"),
        (hours, minutes, _) => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}
