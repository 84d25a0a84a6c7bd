//! The loop for Applications: one task each, over shared watches of settings, projects and clusters. It knows no HTTP.

mod applications;
mod bootstrap;
mod borrowed;
mod context;
mod events;
mod failures;
mod head_start;
mod metrics;
mod policies;
mod polls;
mod projects;
mod reconcile;
mod replicas;
pub mod seen;
mod settings;
mod siblings;
mod writer;

pub use applications::{ApplicationKey, Applications};
pub use bootstrap::StartError;
pub use context::{Context, Options};
pub use polls::{PollSubscription, Polls};
pub use projects::Projects;
pub use reconcile::changes::Planned;
pub use reconcile::foresee::{Foreseen, Foresight, HIDDEN};
pub use reconcile::inspect::{InspectError, Inspected, Inspector, Render, Version};
pub use reconcile::quota::{Holdings, Usage};
pub use reconcile::reader::Visible;
pub use replicas::{HOME_SHARE, Part, Replicas, Share};
pub use settings::update as mirror;
pub use siblings::{Generator, Served, Siblings};
