//! What all calls share.

use std::sync::Arc;

use windlass_controller::Context;

use crate::{Registry, services};

pub struct Server {
    pub context: Arc<Context>,
    pub registry: Registry,
}

impl Server {
    pub fn new(context: Arc<Context>) -> Arc<Self> {
        Arc::new(Self { context, registry: services::registry() })
    }
}
