//! The resources that Windlass reads and writes, in Argo CD's JSON shape. The CRDs derive from these types.
//!
//! A field is an `Option` only where presence has a meaning (`automated: {}`, `enabled: false`). Elsewhere the empty
//! value means "unset" and is left out of the JSON, as Argo CD leaves it out.

#[macro_use]
mod shape;

pub mod any_case;
pub mod application;
pub mod applicationset;
pub mod applicationset_generator;
pub mod applicationset_provider;
pub mod crd;
pub mod meta;
pub mod names;
pub mod operation;
pub mod policy;
pub mod project;
pub mod source;
pub mod status;
pub mod tree;

pub use application::*;
pub use applicationset::*;
pub use applicationset_generator::*;
pub use applicationset_provider::*;
pub use meta::*;
pub use operation::*;
pub use policy::*;
pub use project::*;
pub use source::*;
pub use status::*;
pub use tree::*;
