//! What needs the real program, or kubectl, but no cluster.

mod kubectl_yaml;
mod render;
mod sandbox;
mod trials;
