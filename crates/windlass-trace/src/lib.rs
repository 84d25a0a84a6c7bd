//! Traces, exported by OTLP over gRPC.
//!
//! A span is any `tracing` span with the target `traces`. No log takes that target, so without a collector such a span
//! is never made. Its fields become attributes and must hold no secret. Beside the `otel.*` fields of
//! tracing-opentelemetry, `error.type` has a meaning: it marks the span as failed. It is a word and not the message,
//! which may quote a user's values.

mod export;
mod flags;

use std::collections::HashMap;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

pub use crate::export::Exporter;
pub use crate::flags::{FlagError, TraceFlags};

pub const TARGET: &str = "traces";
const TRACEPARENT: &str = "traceparent";

/// The header that makes another process's span a child of the current one. `None` outside a trace.
pub fn traceparent() -> Option<String> {
    let mut headers = HashMap::new();
    TraceContextPropagator::new().inject_context(&opentelemetry::Context::current(), &mut headers);
    headers.remove(TRACEPARENT)
}

/// Makes a span that has not been entered a child of the one that [`traceparent`] named.
pub fn continue_from(span: &Span, traceparent: &str) {
    let headers = HashMap::from([(TRACEPARENT.to_owned(), traceparent.to_owned())]);
    // This fails only where there is no collector.
    let _ = span.set_parent(TraceContextPropagator::new().extract(&headers));
}
