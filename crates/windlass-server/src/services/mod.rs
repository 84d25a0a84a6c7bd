//! The handlers, a module for each service.

mod version;

use crate::Registry;

pub fn registry() -> Registry {
    let mut registry = Registry::default();
    version::register(&mut registry);
    registry
}
