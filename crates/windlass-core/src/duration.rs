//! Durations as settings and specs spell them.

use jiff::SignedDuration;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is no duration; write one such as 90s, 5m or 1h30m")]
pub struct InvalidDuration(String);

/// Reads `1h30m`, `500ms` or a bare number of seconds.
pub fn parse(text: &str) -> Result<SignedDuration, InvalidDuration> {
    let trimmed = text.trim();
    let parsed = trimmed.parse().map(SignedDuration::from_secs).ok().or_else(|| trimmed.parse().ok());
    parsed.filter(|duration| !duration.is_negative()).ok_or_else(|| InvalidDuration(text.to_owned()))
}
