//! Renders an Application and compares it with its cluster. The controller does that in each pass, with state that it
//! keeps. An [`Inspector`] does it once, for the API and the command line.

mod app_context;
pub mod changes;
mod compare;
pub mod comparison;
mod contents;
mod context;
mod diff_cache;
mod inspector;
mod masks;
mod on_demand;
mod plan;
mod quota;
mod reader;
mod render_state;
pub mod safeguards;
mod tree;
mod verdicts;

pub use crate::masks::Masks;
pub use app_context::AppContext;
pub use compare::CompareError;
pub use context::{Context, OpenError, Options};
pub use inspector::{InspectError, Inspected, Inspector, Render, Version};
pub use plan::HIDDEN;
pub use quota::{Bid, Holdings, Usage};
pub use reader::Visible;
pub use render_state::{RenderState, is_outage};
