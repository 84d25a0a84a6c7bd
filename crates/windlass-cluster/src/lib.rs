//! Connections, discovery, schemas, the live cache and writes to clusters. It knows nothing of Git.

mod api;
mod cache;
mod cluster;
mod connection;
mod credential_command;
mod error;
mod execute;
mod registry;
mod schemas;
mod supervise;
pub mod watch;

pub use api::{Api, RequestObserver, RequestRecord, Resource};
pub use cache::{Live, Snapshot};
pub use cluster::{Cluster, ClusterInfo, Interest, Subscription};
pub use error::{ApiError, ClusterError};
pub use execute::{Applying, Executor};
pub use registry::Clusters;
