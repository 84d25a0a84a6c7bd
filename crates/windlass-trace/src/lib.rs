//! Traces, exported by OTLP over gRPC.
//!
//! A span is any `tracing` span with the target `traces`. No log takes that target, so without a collector such a span
//! is never made. Its fields become attributes and must hold no secret. These have a meaning of their own:
//!
//! | field | meaning |
//! |---|---|
//! | `otel.name` | In place of the span's name. |
//! | `otel.kind` | `server` or `client`. |
//! | `traceparent` | The parent in another process, from [`traceparent`]. |
//! | `error.type` | Marks the span as failed. It is a word and not the message, which may quote a user's values. |

mod context;
mod encode;
mod export;
mod flags;
mod layer;

pub use crate::export::Exporter;
pub use crate::flags::{FlagError, TraceFlags};
pub use crate::layer::{TraceLayer, traceparent};

pub const TARGET: &str = "traces";
