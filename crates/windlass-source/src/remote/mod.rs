//! The repo role: sources that one process fetches and renders for others, over gRPC under mutual TLS.
//!
//! A caller opens one connection to each replica, and introduces itself there with its settings, repository Secrets and
//! cache key. The replica holds them for that connection alone, so it needs no cluster.

mod channel;
mod client;
mod ledger;
mod replicas;
mod service;
mod timeline;
pub(crate) mod wire;

pub(crate) use self::client::Client;
pub use self::client::RepoServer;
pub(crate) use self::ledger::ResolvedRefs;
