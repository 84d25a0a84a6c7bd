//! This controller among the others. They talk through Leases alone; `windlass_core::shards` has the rules.

mod conflicting;
mod coordinator;
mod membership;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use self::conflicting::ConflictingController;
use self::membership::Membership;
use crate::Controller;

#[derive(Default)]
pub struct Replicas {
    is_member: AtomicBool,
    membership: Membership,
    pub conflicting: ConflictingController,
}

impl Replicas {
    pub async fn leave(&self) {
        if self.is_member.load(Ordering::Relaxed) {
            self.membership.resign().await;
        }
    }
}

/// Begins to take shards. The Applications must have been listed.
pub fn take_part(controller: &Arc<Controller>) {
    // Before the first renewal, which would hide when a controller was last at work.
    conflicting::start(controller);
    if controller.store.leases.is_watched {
        let identity = controller.store.identity();
        controller.replicas.is_member.store(true, Ordering::Relaxed);
        tokio::spawn(membership::keep(controller.clone(), identity.to_owned()));
        tokio::spawn(coordinator::run(controller.clone(), identity.to_owned()));
    } else {
        tokio::spawn(coordinator::run_alone(controller.clone()));
    }
}
