//! Sources against real `git`, `helm`, `kustomize`, `sshd` and servers on loopback.
//!
//! With `SOURCES_THROUGH_REPO_ROLE=1`, every test asks through the repo role.
//!
//! Jsonnet needs the `windlass` program as its worker, so its tests are with that program's.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod cache;
mod confinement;
mod credentials;
mod directory;
mod git;
mod helm;
mod hosted;
mod kustomize;
mod oci;
mod parameters;
#[cfg(feature = "docker-registry-tests")]
mod registry;
mod repo_role;
mod shared;
mod signatures;
mod sops;
mod support;
mod upload;
