//! The sync planner. From an operation's stored state and the items, it says what to do next; it remembers nothing.
//!
//! The caller stores the state, carries out the step, [`record`]s each outcome, and plans again. A restart at any
//! point is therefore an ordinary pass.

mod action;
mod delete_hooks;
pub mod deletion;
mod guard;
mod hooks;
pub mod lifecycle;
mod plan;
mod results;
mod shown;
pub mod supersede;
mod tasks;
#[cfg(test)]
mod tests;

pub use self::action::{Action, Apply, Force, Subject, Verb};
pub use self::guard::{DeletionGuard, Kept, Permit, Route};
pub use self::hooks::stray_releases;
pub use self::plan::{Guardrails, OperationResult, Pending, Step, SyncSnapshot, Wait, pending_actions, plan};
pub use self::results::{Outcome, record};
pub use self::shown::Shown;
pub use self::tasks::is_chosen;
