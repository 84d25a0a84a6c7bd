//! The real `reconcile` and the real ownership index, on a model of Git, clusters and controllers, with a fake clock.
//!
//! The model stands in for the controller's shell alone: it fetches, compares, stores and writes, each with a delay.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod cluster;
mod controller;
mod fleets;
mod git;
mod reads;
mod releases;
mod stories;
mod world;
