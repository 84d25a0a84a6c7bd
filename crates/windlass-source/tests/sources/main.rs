//! Sources against real `git`, `helm`, `kustomize`, `sshd` and servers on loopback.
//!
//! Jsonnet needs the `windlass` program as its worker, so its tests are with that program's.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod cache;
mod confinement;
mod credentials;
mod directory;
mod git;
mod helm;
mod kustomize;
mod oci;
#[cfg(feature = "docker-registry-tests")]
mod registry;
mod support;
