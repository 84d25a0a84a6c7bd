//! The shell around `windlass_reconcile`: one task for each Application, which reads what a pass asks for, stores its
//! decision and carries that out. It chooses nothing, and knows no HTTP.

mod controller;
mod failures;
mod head_start;
mod lookahead;
mod metrics;
mod ownership;
mod projects;
mod replicas;
mod task;
mod tasks;

pub use controller::{Controller, Options};
