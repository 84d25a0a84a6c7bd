//! Both ends of the protocol of config management plugins, as Argo CD speaks it: gRPC over a Unix socket for each plugin.

mod authority;
mod client;
mod config;
mod protocol;
mod server;
mod workspace;

use std::path::PathBuf;

pub use self::client::{Call, CallError, Plugin, Sockets};
pub use self::config::{Config, ConfigError};
pub use self::protocol::{Announcement, Capabilities};
pub use self::server::Server;

/// A repository's archive, packed or unpacked.
pub const MAX_ARCHIVE_BYTES: usize = 1 << 30;

/// The directory of the sockets, as the environment names it.
pub fn socket_directory() -> PathBuf {
    let named = std::env::var_os("ARGOCD_PLUGINSOCKFILEPATH").filter(|directory| !directory.is_empty());
    named.map_or_else(|| "/home/argocd/cmp-server/plugins".into(), PathBuf::from)
}
