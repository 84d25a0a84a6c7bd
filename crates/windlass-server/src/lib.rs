//! The API over the controller's in-memory state: protocols, log-in, RBAC and webhooks. It does not know how a sync works.
//!
//! `wire/` names every call of Argo CD's API, with its messages and REST routes. A service gives a call its one
//! handler in the [`Registry`], which then serves gRPC, gRPC-web and REST. A call without a handler is Unimplemented.

mod caller;
mod error;
mod registry;
mod server;
mod services;

pub use caller::{Caller, Filter};
pub use error::{Code, Error};
pub use registry::{Access, Empty, Registry};
pub use server::Server;
