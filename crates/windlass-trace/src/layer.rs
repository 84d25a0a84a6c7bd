//! Collects spans as they end.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Instant, UNIX_EPOCH};

use tokio::sync::mpsc;
use tracing::Subscriber;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing_subscriber::Registry;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::{LookupSpan, SpanRef};

use crate::context::Position;
use crate::encode::{Kind, Span, Value};

const MAX_TEXT_BYTES: usize = 512;

/// To be given a filter that lets only [`crate::TARGET`] through.
pub struct TraceLayer {
    pub(crate) ended: mpsc::Sender<Span>,
    /// How many found the queue full.
    pub(crate) dropped: Arc<AtomicU64>,
    pub(crate) sample_ratio: f64,
}

struct Open {
    span: Span,
    began: Instant,
}

/// The header that makes another process's span a child of the current one. `None` outside a trace.
pub fn traceparent() -> Option<String> {
    let current = tracing::Span::current();
    current.with_subscriber(|(id, all)| position(&all.downcast_ref::<Registry>()?.span(id)?))?.map(Position::header)
}

/// That of the nearest span which belongs to a trace.
fn position<'a, S: LookupSpan<'a>>(span: &SpanRef<'a, S>) -> Option<Position> {
    span.scope().find_map(|span| Some(span.extensions().get::<Open>()?.span.position))
}

/// From the system, so that no two processes can draw the same ids.
fn random() -> u64 {
    getrandom::u64().unwrap_or_default().max(1)
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for TraceLayer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(entry) = context.span(id) else { return };
        let parent = position(&entry);
        let place = parent.unwrap_or_else(|| Position {
            trace: u128::from(random()) << 64 | u128::from(random()),
            span: 0,
            is_sampled: fastrand::f64() < self.sample_ratio,
        });
        let mut span = Span {
            position: Position { span: random(), ..place },
            parent: parent.map(|parent| parent.span),
            name: entry.name().to_owned(),
            kind: Kind::Internal,
            start: UNIX_EPOCH.elapsed().unwrap_or_default(),
            length: Default::default(),
            attributes: Vec::new(),
        };
        attributes.record(&mut span);
        entry.extensions_mut().insert(Open { span, began: Instant::now() });
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        if let Some(entry) = context.span(id)
            && let Some(open) = entry.extensions_mut().get_mut::<Open>()
        {
            values.record(&mut open.span);
        }
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        if let Some(Open { span, began }) = context.span(&id).and_then(|entry| entry.extensions_mut().remove())
            && span.position.is_sampled
            && self.ended.try_send(Span { length: began.elapsed(), ..span }).is_err()
        {
            self.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }
}

impl Span {
    fn set(&mut self, field: &Field, value: Value) {
        self.attributes.retain(|(key, _)| *key != field.name());
        self.attributes.push((field.name(), value));
    }
}

impl Visit for Span {
    fn record_str(&mut self, field: &Field, text: &str) {
        let text = text.split_at(text.floor_char_boundary(MAX_TEXT_BYTES)).0;
        match (field.name(), text) {
            ("otel.name", _) => self.name = text.to_owned(),
            ("otel.kind", "server") => self.kind = Kind::Server,
            ("otel.kind", "client") => self.kind = Kind::Client,
            ("traceparent", _) => {
                if let Some(parent) = Position::parse(text) {
                    (self.position, self.parent) = (Position { span: self.position.span, ..parent }, Some(parent.span));
                }
            }
            _ => self.set(field, Value::Text(text.to_owned())),
        }
    }

    fn record_bool(&mut self, field: &Field, flag: bool) {
        self.set(field, Value::Flag(flag));
    }

    fn record_i64(&mut self, field: &Field, number: i64) {
        self.set(field, Value::Number(number));
    }

    fn record_u64(&mut self, field: &Field, number: u64) {
        self.record_i64(field, i64::try_from(number).unwrap_or(i64::MAX));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

#[cfg(test)]
mod tests {
    use tracing::info_span;
    use tracing_subscriber::layer::SubscriberExt;

    use super::*;

    fn collect(sample_ratio: f64, work: impl FnOnce()) -> (Vec<Span>, u64) {
        let ((ended, mut queue), dropped) = (mpsc::channel(2), Arc::<AtomicU64>::default());
        let layer = TraceLayer { ended, dropped: dropped.clone(), sample_ratio };
        tracing::subscriber::with_default(Registry::default().with(layer), work);
        (std::iter::from_fn(|| queue.try_recv().ok()).collect(), dropped.load(Ordering::Relaxed))
    }

    #[test]
    fn the_root_decides_for_the_whole_trace_in_every_process() {
        for (caller_ratio, server_ratio, kept) in [(1.0, 0.0, 1), (0.0, 1.0, 0)] {
            let mut header = None;
            let (near, _) = collect(caller_ratio, || header = info_span!("call").in_scope(traceparent));
            let (far, _) = collect(server_ratio, || {
                info_span!("serve", traceparent = header).in_scope(|| drop(info_span!("render")));
            });
            assert_eq!((near.len(), far.len()), (kept, kept * 2));
            if let ([call], [render, serve]) = (&near[..], &far[..]) {
                assert_eq!((call.parent, serve.parent), (None, Some(call.position.span)));
                assert_eq!((render.parent, render.position.trace), (Some(serve.position.span), call.position.trace));
            }
        }
    }

    #[test]
    fn a_full_queue_drops_spans_and_holds_up_nobody() {
        let (kept, dropped) = collect(1.0, || (0..5).for_each(|_| drop(info_span!("pass", text = "é".repeat(999)))));
        assert_eq!((kept.len(), dropped), (2, 3));
        assert_eq!(kept[0].attributes, [("text", Value::Text("é".repeat(256)))]);
    }
}
