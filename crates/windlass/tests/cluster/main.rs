//! The `windlass` program against real control planes. `docs/development.md` says how to write such a test.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

pub mod harness;
mod offline;
