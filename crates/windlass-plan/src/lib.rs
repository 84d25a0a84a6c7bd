//! Works out what a revision of a repository would change in every cluster. It stores nothing.
//!
//! Each Application's plan is the controller's own. What this crate adds is the whole: which Applications there would
//! be, and which objects would pass from one to another.

mod application;
mod baseline;
mod planner;
mod proposal;
mod quota;
mod rename;
mod report;
mod request;
mod set;

pub use planner::{Permits, PlanError, plan};
pub use report::{ChangeEntry, Drift, Finding, Owner, Report, VerdictEntry};
pub use request::Request;
