//! Connections, discovery, schemas, the live cache and writes to clusters. It knows nothing of Git.

mod api;
mod cache;
mod cluster;
mod connection;
mod credential_command;
mod definitions;
mod direct;
mod error;
mod exec;
mod execute;
mod fence;
mod kube_context;
mod list;
mod registry;
mod schemas;
mod subscriber;
mod supervise;
mod transport;
mod tunnels;
pub mod watch;

pub use api::{Api, RequestObserver, RequestRecord, Resource};
pub use cache::{Family, Live, LiveState};
pub use cluster::{Cluster, ClusterInfo, Interest, Subscription};
pub use connection::Passage;
pub use direct::{LogRequest, Patch, PatchType};
pub use error::{ApiError, ClusterError};
pub use exec::{Shell, ShellInput, ShellOutput};
pub use execute::{Applying, Executor};
pub use fence::Fence;
pub use kube_context::KubeContext;
pub use registry::Clusters;
pub use subscriber::Subscriber;
pub use tunnels::{BoxError, ReplyBody, Tunnels};
