//! The handlers, a module for each service.

mod account;
mod application;
mod applicationset;
mod certificate;
mod cluster;
mod fields;
mod gpgkey;
mod plan;
mod project;
mod repository;
mod secrets;
mod session;
mod settings;
mod stored;
mod version;

use crate::Registry;

pub fn registry() -> Registry {
    let mut registry = Registry::default();
    account::register(&mut registry);
    application::register(&mut registry);
    applicationset::register(&mut registry);
    certificate::register(&mut registry);
    cluster::register(&mut registry);
    gpgkey::register(&mut registry);
    project::register(&mut registry);
    repository::register(&mut registry);
    session::register(&mut registry);
    plan::register(&mut registry);
    settings::register(&mut registry);
    version::register(&mut registry);
    registry
}
