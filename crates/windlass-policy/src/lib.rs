//! Compiles ChangePolicies, and checks Applications, manifests and changes against them. Pure: no I/O and no clock.
//!
//! Whatever cannot be understood or evaluated denies.

mod check;
mod compile;
mod exits;
mod expression;
pub mod installation;
mod requests;
#[cfg(test)]
mod tests;
mod verdict;

pub use check::Selected;
pub use compile::{Policies, problems, status};
pub use exits::{Exit, Fleet, exit_verdicts};
pub use requests::{Amounts, Requests, is_counted, is_workload};
pub use verdict::Verdict;
pub use windlass_api::{PolicyAction, Stage};
