//! Requests that leave the process, and the TLS under every connection to a server.
//!
//! Each caller says whom it trusts and how long it waits. The rules that must be the same everywhere are here: which
//! certificates are valid, which addresses are refused, how large an answer may be, and when to try again.

mod client;
mod curves;
mod error;
pub mod link_local;
pub mod oauth;
pub mod retry;
pub mod tls;
mod verifier;

pub use client::{Client, Options, Proxy, Request, Response};
pub use error::{Error, innermost};

#[cfg(test)]
mod tests;
