//! Notifications, from the ConfigMap, Secret and annotations that Argo CD's notifications controller reads.
//!
//! What is due and what it says are decided by pure functions. One task for each subscribed Application delivers it.

mod builtin;
mod config;
mod conflicting;
mod evaluate;
mod ledger;
mod metrics;
mod notifier;
mod repository;
mod services;
mod subscriptions;
#[cfg(test)]
mod tests;
mod worker;

pub use self::config::Config;
pub use self::evaluate::{Evaluator, Subject};
pub use self::notifier::Notifier;
pub use self::repository::Repository;
pub use self::services::{Notification, SendError, is_supported};
pub use self::subscriptions::{Destination, Subscriptions};
