//! The roles of one process.

use clap::ValueEnum;

use super::Run;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Role {
    /// The API, the UI and webhooks
    Server,
    /// Fetches and renders
    Repo,
    /// Applications and ApplicationSets
    Controller,
}

impl Run {
    pub(super) fn plays(&self, role: Role) -> bool {
        self.roles.contains(&role)
    }

    pub(super) fn store_role(&self) -> windlass_store::Role {
        if !self.plays(Role::Controller) {
            return windlass_store::Role::Server;
        }
        // Two processes on one host cannot both listen there, so whoever has this name now is its only living bearer.
        let listener = || format!("{}/{}", rustix::system::uname().nodename().to_string_lossy(), self.metrics_listen);
        windlass_store::Role::Controller {
            identity: self.identity.clone().unwrap_or_else(listener),
            may_be_alone: self.identity.is_none() && self.plays(Role::Server) && self.plays(Role::Repo),
        }
    }
}
