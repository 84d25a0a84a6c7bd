//! `windlass.dev/paused-until`: no automated sync and no self-heal, for a reason and until a time.

use std::fmt;

use jiff::Timestamp;
use windlass_api::Application;
use windlass_api::names::annotation::{PAUSE_REASON, PAUSED_BY, PAUSED_UNTIL};

/// The value of a pause that has no end.
pub const UNTIL_RESUMED: &str = "resumed";
pub const MAX_REASON_CHARS: usize = 500;

#[derive(Debug, PartialEq)]
pub struct Pause<'a> {
    end: End<'a>,
    reason: &'a str,
    user: &'a str,
}

#[derive(Debug, PartialEq)]
enum End<'a> {
    At(Timestamp),
    Resumed,
    /// Whoever wrote it meant to pause.
    Unreadable(&'a str),
}

impl<'a> Pause<'a> {
    /// The pause that is in force, if any.
    pub fn of(application: &'a Application, now: Timestamp) -> Option<Self> {
        let given = |name| application.metadata.annotation(name).map(str::trim);
        let end = match given(PAUSED_UNTIL)? {
            UNTIL_RESUMED => End::Resumed,
            text => text.parse().map_or(End::Unreadable(text), End::At),
        };
        let pause =
            Self { end, reason: given(PAUSE_REASON).unwrap_or_default(), user: given(PAUSED_BY).unwrap_or_default() };
        pause.ends_at().is_none_or(|end| now < end).then_some(pause)
    }

    pub fn ends_at(&self) -> Option<Timestamp> {
        if let End::At(end) = self.end { Some(end) } else { None }
    }

    /// Empty unless it came through the API.
    pub fn user(&self) -> String {
        format!("{:.MAX_REASON_CHARS$}", self.user)
    }

    pub fn reason(&self) -> String {
        format!("{:.MAX_REASON_CHARS$}", self.reason)
    }

    pub fn unreadable_end(&self) -> Option<String> {
        if let End::Unreadable(text) = self.end { Some(format!("{text:.40}")) } else { None }
    }
}

impl fmt::Display for Pause<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("automated sync and self-heal are paused")?;
        if !self.user.is_empty() {
            write!(out, " by {:.MAX_REASON_CHARS$}", self.user)?;
        }
        match self.end {
            End::At(end) => write!(out, " until {end}")?,
            End::Resumed => out.write_str(" until they are resumed")?,
            End::Unreadable(text) => write!(
                out,
                " with no end, since {PAUSED_UNTIL} is \"{text:.40}\", and neither a time such as 2030-01-31T18:00:00Z nor {UNTIL_RESUMED}"
            )?,
        }
        if self.reason.is_empty() { Ok(()) } else { write!(out, ": {:.MAX_REASON_CHARS$}", self.reason) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pause_ends_at_its_time_and_one_that_cannot_be_read_does_not() {
        let shown = |until: &str| {
            let annotations = json!({PAUSED_UNTIL: until, PAUSE_REASON: "disk is full", PAUSED_BY: "admin"});
            let application = serde_json::from_value(json!({"metadata": {"annotations": annotations}})).unwrap();
            Pause::of(&application, "2030-01-01T12:00:00Z".parse().unwrap()).map(|pause| pause.to_string())
        };
        assert_eq!([shown("2030-01-01T12:00:00Z"), shown("2030-01-01T13:00:00+02:00")], [None, None]);
        assert_eq!(
            shown(" 2030-01-01T15:00:00+02:00\n").unwrap(),
            "automated sync and self-heal are paused by admin until 2030-01-01T13:00:00Z: disk is full"
        );
        assert!(shown("resumed").unwrap().contains("until they are resumed"));
        for unreadable in ["2h", "2020-01-01", ""] {
            assert!(shown(unreadable).unwrap().contains("with no end"), "{unreadable}");
        }
    }
}
