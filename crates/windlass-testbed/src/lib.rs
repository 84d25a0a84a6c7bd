//! A real Kubernetes control plane, a Git server and a running `windlass`, all on loopback.
//!
//! Whatever starts something returns a [`Result`], so that the demo can explain a failure. What a test does afterwards,
//! such as [`Kube::create`] or [`Repo::commit`], panics at the caller's line instead, as an assertion would.
//!
//! No process or directory outlives the process that made it, even when that one is killed or never runs a destructor.

mod argo_cd;
mod audit;
mod control_plane;
mod error;
mod git_server;
mod kube;
mod kubectl;
pub mod kubelet;
pub mod node;
mod pki;
mod ports;
mod process;
mod repo;
mod scratch;
mod shell;
pub mod wait;
mod web_server;
mod windlass;

pub use argo_cd::{ArgoCd, ArgoCdComponents};
pub use audit::{AuditLog, Request};
pub use control_plane::{ControlPlane, WINDLASS_USER};
pub use error::{Error, Result};
pub use git_server::{GitServer, HttpRequest};
pub use kube::Kube;
pub use kubectl::Kubectl;
pub use pki::{Authority, Identity};
pub use ports::{ClosedPort, free_port};
pub use process::{Process, Programs};
pub use repo::Repo;
pub use scratch::Scratch;
pub use web_server::{JsonReply, WebServer};
pub use windlass::Windlass;
