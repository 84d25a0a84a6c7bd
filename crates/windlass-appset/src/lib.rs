//! The generators of ApplicationSets, and the loop that keeps their Applications.
//!
//! Each ApplicationSet has one task. It runs the generators only when something that they read may have changed, and
//! keeps what they gave. Any change to an Application is then judged against that, with no request to anyone.

mod converge;
mod generate;
mod inbox;
mod metrics;
mod options;
mod preview;
mod providers;
mod set_planner;
mod stored;
mod supervisor;
mod web;
mod worker;

pub use metrics::Metrics;
pub use options::{GeneratorOptions, Options};
pub use preview::{Installation, Preview};
pub use set_planner::SetPlanner;
pub use supervisor::run;
