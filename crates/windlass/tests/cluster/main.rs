//! The `windlass` program against real control planes. `docs/contributing/development.md` says how to write such a test.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod access;
mod agents;
mod aliases;
mod applicationsets;
mod clusters;
mod command_line;
mod convergence;
mod deletion;
mod differences;
mod guardrails;
pub mod harness;
mod incidents;
mod install;
mod manual;
mod neighbours;
mod notifications;
mod offline;
mod outages;
mod plugins;
mod policies;
mod program;
mod projects;
mod protections;
mod reconcile;
mod reference;
mod replicas;
mod repo_role;
mod reporting;
mod resume;
mod server_side;
mod settings;
mod sops;
mod sync;
mod takeover;
mod throttling;
mod true_status;
mod unsettled;
mod upgrades;
mod web;
