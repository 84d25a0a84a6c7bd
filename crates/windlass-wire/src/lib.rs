//! The API's calls and messages, as `proto/` defines them, and their forms on the wire. Everything here is pure.

mod bind;
mod calls;
mod decode;
mod encode;
pub mod messages;
mod openapi;
mod schema;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod typescript;
pub mod weight;

pub use bind::{BindError, rest_request};
pub use calls::{Call, NoRoute, Routed, calls, route};
pub use decode::decode;
pub use encode::encode;
pub use openapi::openapi;
