//! Runs a renderer once for each set of inputs: from the cache if it can, together with an identical render if there is
//! one. The key and the cache are handled here alone.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tracing::Instrument;
use tracing::field::Empty;
use windlass_api::SourceType;

use super::imports::{self, Imports};
use super::{Output, Subject};
use crate::cache;
use crate::digest::{Digest, Key};
use crate::error::Result;
use crate::job::Job;

/// Raise the number whenever the same inputs would render differently within one version.
const FORMAT: &str = concat!("render 4 ", env!("CARGO_PKG_VERSION"));

/// One way to turn files into manifests.
pub(super) trait Renderer: Sized {
    const TYPE: SourceType;
    /// What was decided when it was chosen.
    type Choice;

    /// Gathers what it will read, and adds all of that to `key`.
    async fn inputs(subject: &Subject<'_>, choice: Self::Choice, key: &mut Key) -> Result<Self>;

    async fn run(&self, subject: &Subject<'_>) -> Result<Output>;

    /// For a renderer that learns of more inputs while it runs.
    fn imports(&self) -> Option<&Imports> {
        None
    }
}

type Flight = Arc<OnceCell<Result<Arc<Output>>>>;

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

pub(super) async fn render<R: Renderer>(subject: &Subject<'_>, choice: R::Choice) -> Result<Arc<Output>> {
    let (job, mut key) = (subject.job, Key::new(FORMAT).with(R::TYPE.as_str()));
    // A chart may make up passwords. Whoever uploads the files of another Application must not be handed its render.
    if job.uploader.is_some() {
        key.add("upload");
    }
    let renderer = R::inputs(subject, choice, &mut key).await?;
    // What took a key is stored under the project's keys. Nothing else is, so that a new key renders nothing else anew.
    let sops_keys = job.settings.sops_keys.digest(&job.project_name);
    let with_keys = |key: Key| key.with("keys").with(sops_keys.unwrap_or_default());
    let mut flight_key = with_keys(key.clone()).with(&job.project_name);
    let look_up = async {
        let candidates = match renderer.imports() {
            None => vec![key.clone()],
            Some(_) => Box::pin(imports::candidates(subject, &key)).await,
        };
        for candidate in candidates {
            if let Some(output) = load(job, candidate.clone()).await {
                return Some(output);
            }
            if sops_keys.is_some()
                && let Some(output) = load(job, with_keys(candidate)).await
            {
                return Some(output);
            }
        }
        None
    };
    let run = async {
        let output = renderer.run(subject).await?;
        let whole = match renderer.imports() {
            None => key.clone(),
            Some(imports) => imports.record(subject, &key).await?,
        };
        let whole = if output.took_keys { with_keys(whole) } else { whole }.finish();
        if let Ok(bytes) = serde_json::to_vec(&output) {
            cache::put_shared(job, &whole, bytes);
        }
        Ok(job.shared.renders_in_use.add(job.seal.name(&whole), output))
    };
    if renderer.imports().is_some() {
        // Before the imports are known, only renders of the very same tree are sure to be identical.
        let tree = subject.tree;
        let identity = tree.remote.as_ref().map(|remote| remote.identity()).unwrap_or_default();
        flight_key = flight_key.with(&tree.name).with(&tree.revision).with(identity);
    }
    share(job, R::TYPE, flight_key, look_up, Box::pin(run)).await
}

async fn load(job: &Job, key: Key) -> Option<Arc<Output>> {
    let (key, in_use) = (key.finish(), &job.shared.renders_in_use);
    let is_valid = |output: &Arc<Output>| output.expires_at.is_none_or(|end| Timestamp::now() < end);
    let name = job.seal.name(&key);
    if let Some(output) = in_use.get(&name).filter(is_valid) {
        return Some(output);
    }
    Some(in_use.add(name, serde_json::from_slice(&cache::get_shared(job, &key).await?).ok()?)).filter(is_valid)
}

/// Runs `look_up`, and `render` if that finds nothing, once for all who ask with this key meanwhile. If the request
/// that runs them is dropped, the next one takes over. A failure is shared with those who wait, but not kept.
async fn share(
    job: &Job,
    source_type: SourceType,
    key: Key,
    look_up: impl Future<Output = Option<Arc<Output>>>,
    render: impl Future<Output = Result<Arc<Output>>>,
) -> Result<Arc<Output>> {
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
