//! The schedule of a sync window, in the dialect that Argo CD reads: <https://pkg.go.dev/github.com/robfig/cron/v3>
//!
//! Cron libraries disagree on steps, on `?` and on when a day field counts as unrestricted. So each field is spelt out as
//! a plain list before it is parsed.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use jiff::tz::TimeZone;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

/// The values of each field, and their names from the lowest on.
const FIELDS: [(RangeInclusive<usize>, &[&str]); 5] =
    [(0..=59, &[]), (0..=23, &[]), (1..=31, &[]), (1..=12, &MONTHS), (0..=6, &WEEKDAYS)];

pub struct Schedule {
    pub cron: Cron,
    /// Named by the prefix `CRON_TZ=` or `TZ=`.
    pub zone: Option<TimeZone>,
}

/// An error says what is wrong with the schedule.
pub fn parse(schedule: &str) -> Result<Schedule, String> {
    let (zone, fields) = match ["CRON_TZ=", "TZ="].iter().find_map(|prefix| schedule.strip_prefix(prefix)) {
        Some(rest) => {
            let (name, fields) = rest.split_once(' ').unwrap_or((rest, ""));
            (Some(time_zone(name)?), fields)
        }
        None => (None, schedule),
    };
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true).build();
    // What Argo CD refuses may still have a usual meaning, as `@daily` has, or 7 for Sunday.
    let cron = parser.parse(spell_out(fields).as_deref().unwrap_or(fields)).map_err(|error| error.to_string())?;
    Ok(Schedule { cron, zone })
}

pub fn time_zone(name: &str) -> Result<TimeZone, String> {
    match name {
        // Argo CD's image has no zone of its own.
        "" | "Local" => Ok(TimeZone::UTC),
        _ => TimeZone::get(name).map_err(|_| format!("{name:?} is no IANA time zone")),
    }
}

/// None for a schedule that is not in the dialect.
fn spell_out(schedule: &str) -> Option<String> {
    let fields: Vec<&str> = schedule.split_whitespace().collect();
    if fields.len() != FIELDS.len() {
        return None;
    }
    let lists = fields.iter().zip(&FIELDS).map(|(field, (range, names))| spell_out_field(field, range, names));
    Some(lists.collect::<Option<Vec<_>>>()?.join(" "))
}

fn spell_out_field(field: &str, range: &RangeInclusive<usize>, names: &[&str]) -> Option<String> {
    let value = |text: &str| {
        let named = names.iter().position(|name| name.eq_ignore_ascii_case(text)).map(|at| at + range.start());
        named.or_else(|| text.parse().ok()).filter(|value| range.contains(value))
    };
    let (mut values, mut is_unrestricted) = (BTreeSet::new(), false);
    for part in field.split(',').filter(|part| !part.is_empty()) {
        let (span, step) = match part.split_once('/') {
            Some((span, step)) => (span, Some(step.parse::<usize>().ok().filter(|step| *step > 0)?)),
            None => (part, None),
        };
        let (first, last) = span.split_once('-').map_or((span, None), |(first, last)| (first, Some(last)));
        let is_wildcard = matches!(first, "*" | "?");
        let span = match last {
            _ if is_wildcard => range.clone(),
            Some(last) => value(first)?..=value(last)?,
            None if step.is_some() => value(first)?..=*range.end(),
            None => value(first)?..=value(first)?,
        };
        if span.is_empty() {
            return None;
        }
        let step = step.unwrap_or(1);
        is_unrestricted |= is_wildcard && step == 1;
        values.extend(span.step_by(step));
    }
    let listed: Vec<String> = values.iter().map(usize::to_string).collect();
    (!listed.is_empty()).then(|| if is_unrestricted { "*".to_owned() } else { listed.join(",") })
}
