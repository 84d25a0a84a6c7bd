//! The handlers, a module for each service.

mod account;
mod application;
mod applicationset;
mod certificate;
mod cluster;
mod fields;
mod gpgkey;
mod health;
pub mod listing;
mod notification;
mod permission;
mod plan;
mod policy;
mod project;
mod repository;
mod secrets;
mod session;
mod settings;
mod stored;
mod version;

pub use self::application::{TreeTurns, extension, terminal};
pub use self::repository::ConnectionChecks;
use crate::Registry;

pub fn registry() -> Registry {
    let mut registry = Registry::default();
    account::register(&mut registry);
    application::register(&mut registry);
    applicationset::register(&mut registry);
    certificate::register(&mut registry);
    cluster::register(&mut registry);
    gpgkey::register(&mut registry);
    health::register(&mut registry);
    notification::register(&mut registry);
    project::register(&mut registry);
    repository::register(&mut registry);
    session::register(&mut registry);
    permission::register(&mut registry);
    plan::register(&mut registry);
    policy::register(&mut registry);
    settings::register(&mut registry);
    version::register(&mut registry);
    registry.page("applicationset.List", &["metadata.name", "metadata.namespace"]);
    registry.page("cluster.List", &["name", "server"]);
    registry.page("policy.List", &["metadata.name"]);
    registry.page("project.List", &["metadata.name"]);
    registry.page("repository.List", &["repo", "name", "project"]);
    registry.page("repository.ListRepositories", &["repo", "name", "project"]);
    registry
}
