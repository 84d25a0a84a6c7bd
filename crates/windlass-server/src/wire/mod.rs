//! The API's calls and messages, and their forms on the wire. Everything here is pure.

mod bind;
mod calls;
mod decode;
mod encode;
mod openapi;
mod schema;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod typescript;

pub use bind::rest_request;
pub use calls::{Call, Routed, calls, route};
pub use decode::decode;
pub use encode::encode;
pub use openapi::openapi;

/// The wire types of protobuf.
const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;
