//! Clusters that the control plane can't reach. It knows nothing of Git, or of how a sync works.
//!
//! ```text
//! any process ── mutual TLS ──► the server with the tunnel ◄── WebSocket ── Agent ──► Gate ──► its API server
//!     Hub                                 Hub
//! ```
//! The [`Agent`] dials, but then serves: inside the WebSocket the [`Hub`] is an HTTP/2 client. The [`Gate`] trusts
//! nothing that comes through it.

mod agent;
mod gate;
mod hub;
mod install;
mod metrics;
mod tunnel;

pub use agent::{Agent, DialError, Dialer};
pub use gate::Gate;
pub use hub::{Hub, Relay, RelayError, UpgradeError};
pub use install::Installation;
pub use tunnel::{PATH, acceptance};
