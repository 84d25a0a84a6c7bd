//! The controller's decisions. Like `windlass-core` it has no async, no clients, no files and no clock.
//!
//! [`reconcile`] decides one pass over an Application, [`plan`] reviews what that would change, and [`ownership`] knows
//! which Application declares which object.

mod admit;
mod decision;
mod event;
mod memory;
pub mod ownership;
mod pass;
pub mod plan;
mod request;
mod snapshot;

pub use admit::{Admitted, ReconcileError, admit};
pub use decision::{Decision, Purpose, Requeue, Update, Work};
pub use event::{Drift, Event, Hold};
pub use memory::Memory;
pub use pass::{reconcile, revisions_to_compare};
pub use request::{Answer, OperationSources, PlanError, Refresh, Request};
pub use snapshot::{Compared, Installation, Now, Snapshot, SourceState, Version};
