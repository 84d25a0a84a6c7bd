//! What needs the real program, or kubectl, but no cluster.

mod kubectl_yaml;
mod policy;
mod render;
mod sandbox;
mod trials;
