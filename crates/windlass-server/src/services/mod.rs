//! The handlers, a module for each service.

mod account;
mod session;
mod settings;
mod version;

use crate::Registry;

pub fn registry() -> Registry {
    let mut registry = Registry::default();
    account::register(&mut registry);
    session::register(&mut registry);
    settings::register(&mut registry);
    version::register(&mut registry);
    registry
}
