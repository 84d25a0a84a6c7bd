//! The chart and the release archive.
