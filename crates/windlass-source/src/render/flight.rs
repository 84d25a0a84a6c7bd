//! Renders each set of inputs once: from the cache if it can, together with an identical render if there is one.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tracing::Instrument;
use tracing::field::Empty;
use windlass_api::SourceType;

use super::Output;
use crate::cache;
use crate::digest::{Digest, Key};
use crate::error::Result;
use crate::job::Job;

/// Raise the number whenever the same inputs would render differently within one version.
const FORMAT: &str = concat!("render 1 ", env!("CARGO_PKG_VERSION"));

type Flight = Arc<OnceCell<Result<Output>>>;

/// The renders in progress. A hard refresh joins only another hard refresh.
#[derive(Default)]
pub(crate) struct Flights(Mutex<HashMap<(Digest, bool), Flight>>);

/// Ends a flight when it has an outcome, or when nobody waits for it any more.
struct Seat<'a> {
    flights: &'a Flights,
    key: (Digest, bool),
    flight: Flight,
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut flights = self.flights.0.lock();
        let flight = std::mem::take(&mut self.flight);
        let is_current = flights.get(&self.key).is_some_and(|current| Arc::ptr_eq(current, &flight));
        if is_current && (flight.initialized() || Arc::strong_count(&flight) == 2) {
            flights.remove(&self.key);
        }
    }
}

pub(super) async fn load(job: &Job, inputs: Key) -> Option<Output> {
    serde_json::from_slice(&cache::get_shared(job, &inputs.with(FORMAT).finish()).await?).ok()
}

pub(super) fn store(job: &Job, inputs: Key, output: &Output) {
    if let Ok(bytes) = serde_json::to_vec(output) {
        cache::put_shared(job, &inputs.with(FORMAT).finish(), bytes);
    }
}

/// For a render whose inputs are known beforehand. `inputs` must cover everything that `render` reads.
pub(super) async fn once(
    job: &Job,
    source_type: SourceType,
    inputs: Key,
    render: impl Future<Output = Result<Output>>,
) -> Result<Output> {
    let look_up = load(job, inputs.clone());
    let render = async { render.await.inspect(|output| store(job, inputs.clone(), output)) };
    share(job, source_type, inputs.clone(), look_up, Box::pin(render)).await
}

/// Runs `look_up`, and `render` if that finds nothing, once for all who ask with this key meanwhile. If the request
/// that runs them is dropped, the next one takes over. A failure is shared with those who wait, but not kept.
pub(super) async fn share(
    job: &Job,
    source_type: SourceType,
    key: Key,
    look_up: impl Future<Output = Option<Output>>,
    render: impl Future<Output = Result<Output>>,
) -> Result<Output> {
    let (shared, key) = (&job.shared, (key.finish(), job.hard));
    let flight = shared.flights.0.lock().entry(key).or_default().clone();
    let seat = Seat { flights: &shared.flights, key, flight };
    let mut has_rendered = false;
    let produce = Box::pin(async {
        if !job.hard
            && let Some(output) = look_up.await
        {
            return Ok(output);
        }
        has_rendered = true;
        let began = Instant::now();
        let outcome = render.await;
        shared.metrics.rendered(source_type, began.elapsed());
        outcome
    });
    let span = tracing::info_span!(target: "traces", "render", tool = source_type.as_str(), cached = Empty, "error.type" = Empty);
    let outcome = seat.flight.get_or_init(|| produce).instrument(span.clone()).await.clone();
    span.record("cached", !has_rendered).record("error.type", outcome.is_err().then_some("render"));
    if !has_rendered && outcome.is_ok() {
        shared.metrics.hit(source_type);
    }
    outcome
}
