//! Foresees what a revision of a repository would change in every cluster. It stores nothing.
//!
//! Each Application's plan is the controller's own. What this crate adds is the whole: which Applications there would
//! be, and which objects would pass from one to another.

mod application;
mod claims;
mod planner;
mod proposal;
mod quota;
mod rename;
mod report;
mod request;
mod set;

pub use planner::{Permits, PlanError, plan};
pub use report::{ChangeEntry, Finding, Owner, Report, VerdictEntry, without_bookkeeping};
pub use request::Request;
