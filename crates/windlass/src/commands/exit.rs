//! The exit codes of the commands that scripts call. Success is 0.

use std::process::ExitCode;

use super::Outcome;
use crate::terminal::{BAD, Line, PLAIN, Page};

/// The command worked, and its answer is no: there is a difference, the sync failed, something is unhealthy.
pub const NO: u8 = 1;
/// The command could not do its work. A mistake in its arguments gives the same code.
pub const ERROR: u8 = 2;
pub const TIMED_OUT: u8 = 3;

pub fn answer(is_yes: bool) -> Outcome {
    Ok(if is_yes { ExitCode::SUCCESS } else { NO.into() })
}

/// Reports an error, which may quote the cluster, and keeps its code apart from [`NO`].
pub fn reporting(outcome: Outcome) -> Outcome {
    outcome.or_else(|error| {
        let mut page = Page::default();
        page.paragraph(Line::styled(BAD, "windlass: "), PLAIN, &error.to_string());
        page.tell();
        Ok(ERROR.into())
    })
}
