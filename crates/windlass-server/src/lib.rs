//! The API over the controller's in-memory state: protocols, login, RBAC and webhooks. It does not know how a sync works.
//!
//! `windlass-wire` names every call of Argo CD's API, with its messages and REST routes. A service gives a call its one
//! handler in the [`Registry`], which then serves gRPC, gRPC-web and REST. A call without a handler is Unimplemented.

mod admission;
mod auth;
mod badge;
mod caller;
mod config;
mod config_sync;
mod decode;
mod error;
mod extensions;
mod links;
mod rbac;
mod registry;
mod review;
mod server;
mod services;
mod transport;
mod webhook;

pub use auth::dex::DexServer;
pub use caller::{Caller, Filter};
pub use error::{Code, Error};
pub use registry::{Access, Registry};
pub use review::setting_problems;
pub use server::Server;
pub use transport::{Body, ListenError, Port, Site, SubPath, UiFiles};
use windlass_wire::messages::Empty;
