//! What is counted, and the state of each repository's connection.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use serde::{Deserialize, Serialize};
use windlass_api::SourceType;

use crate::error::Result;

/// A repository that nothing has used in this long is no longer reported.
const FORGET_AFTER: SignedDuration = SignedDuration::from_hours(24);

/// How the latest attempt to reach a repository went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConnectionState {
    pub url: String,
    pub successful: bool,
    /// Why it failed.
    pub message: String,
    pub attempted_at: Timestamp,
}

type Labels = Vec<(&'static str, String)>;

pub(crate) struct Metrics {
    git_requests: Family<Labels, Counter>,
    git_request_seconds: Family<Labels, Histogram, fn() -> Histogram>,
    git_fetch_failures: Family<Labels, Counter>,
    renders: Family<Labels, Counter>,
    render_seconds: Family<Labels, Histogram, fn() -> Histogram>,
    cache_hits: Family<Labels, Counter>,
    connected: Family<Labels, Gauge>,
    served: Family<Labels, Counter>,
    connections: Mutex<BTreeMap<String, ConnectionState>>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            git_requests: Family::default(),
            git_request_seconds: Family::new_with_constructor(|| {
                Histogram::new([0.1, 0.25, 0.5, 1., 2., 4., 10., 20.])
            }),
            git_fetch_failures: Family::default(),
            renders: Family::default(),
            render_seconds: Family::new_with_constructor(|| Histogram::new([0.01, 0.05, 0.25, 1., 5., 30.])),
            cache_hits: Family::default(),
            connected: Family::default(),
            served: Family::default(),
            connections: Mutex::default(),
        }
    }
}

impl Metrics {
    pub fn register(&self, registry: &mut Registry) {
        registry.register("argocd_git_request", "Fetches from Git repositories", self.git_requests.clone());
        registry.register(
            "argocd_git_request_duration_seconds",
            "How long fetches take",
            self.git_request_seconds.clone(),
        );
        registry.register("argocd_git_fetch_fail", "Fetches that failed", self.git_fetch_failures.clone());
        registry.register("windlass_render", "Renders that were carried out", self.renders.clone());
        registry.register("windlass_render_duration_seconds", "How long renders take", self.render_seconds.clone());
        let help = "Renders that were answered from the cache or by an identical one in flight";
        registry.register("windlass_render_cache_hit", help, self.cache_hits.clone());
        let help = "Whether the latest attempt to reach a repository succeeded";
        registry.register("windlass_repository_connected", help, self.connected.clone());
        registry.register("windlass_repo_served", "Calls that other processes made to this one", self.served.clone());
    }

    pub fn served(&self, call: &str) {
        self.served.get_or_create(&vec![("call", call.to_owned())]).inc();
    }

    pub fn fetched(&self, url: &str, began: Instant, successful: bool) {
        let labels = vec![("repo", label(url)), ("request_type", "fetch".to_owned())];
        self.git_requests.get_or_create(&labels).inc();
        self.git_request_seconds.get_or_create(&labels).observe(began.elapsed().as_secs_f64());
        if !successful {
            self.git_fetch_failures.get_or_create(&vec![("repo", label(url))]).inc();
        }
    }

    pub fn rendered(&self, source_type: SourceType, took: Duration) {
        let labels = vec![("source_type", source_type.to_string())];
        self.renders.get_or_create(&labels).inc();
        self.render_seconds.get_or_create(&labels).observe(took.as_secs_f64());
    }

    pub fn hit(&self, source_type: SourceType) {
        self.cache_hits.get_or_create(&vec![("source_type", source_type.to_string())]).inc();
    }

    pub fn attempted<T>(&self, url: &str, outcome: &Result<T>) {
        let message = outcome.as_ref().err().map(ToString::to_string).unwrap_or_default();
        let (successful, now) = (outcome.is_ok(), Timestamp::now());
        self.connected.get_or_create(&vec![("repo", label(url))]).set(successful.into());
        let mut connections = self.connections.lock();
        let state = ConnectionState { url: url.to_owned(), successful, message, attempted_at: now };
        if connections.insert(url.to_owned(), state).is_none() {
            for (url, _) in connections.extract_if(.., |_, state| now.duration_since(state.attempted_at) > FORGET_AFTER)
            {
                self.connected.remove(&vec![("repo", label(&url))]);
            }
        }
    }

    pub fn connection_state(&self, url: &str) -> Option<ConnectionState> {
        self.connections.lock().get(url).cloned()
    }
}

/// The encoder writes label values as they are, and an address is a user's text.
fn label(url: &str) -> String {
    url.replace(['"', '\\', '\n'], "_")
}
