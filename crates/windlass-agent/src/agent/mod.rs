//! Keeps a tunnel open, and hands what comes through it to the gate.

mod dial;

use std::sync::Arc;
use std::time::{Duration, Instant};

use prometheus_client::registry::Registry;

pub use self::dial::{DialError, Dialer};
use crate::{Gate, tunnel};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(15);
/// A tunnel that ends sooner than this counts as a failed attempt.
const STEADY: Duration = Duration::from_secs(30);

pub struct Agent {
    pub dialer: Dialer,
    pub gate: Arc<Gate>,
}

impl Agent {
    pub fn register_metrics(&self, registry: &mut Registry) {
        self.gate.metrics.register(registry);
    }

    /// Whether the control plane can write to the cluster.
    pub fn is_ready(&self) -> bool {
        self.gate.metrics.connected.get() == 1 && self.gate.metrics.policies_loaded.get() == 1
    }

    /// Never returns.
    pub async fn run(&self) {
        tokio::join!(self.gate.rules.report(), self.stay_connected());
    }

    async fn stay_connected(&self) {
        let (metrics, server) = (&self.gate.metrics, self.dialer.server.as_str());
        let mut backoff = FIRST_BACKOFF;
        loop {
            match self.dialer.dial().await {
                Ok(stream) => {
                    tracing::info!(server, "connected");
                    metrics.dial("connected");
                    metrics.connected.set(1);
                    let (started, gate) = (Instant::now(), self.gate.clone());
                    let ended = tunnel::serve(stream, move |request| Box::pin(gate.clone().answer(request))).await;
                    metrics.connected.set(0);
                    let cause = ended
                        .map_or_else(|error| windlass_http::innermost(&error).to_string(), |()| "it was closed".into());
                    tracing::warn!(server, cause, "the tunnel has ended");
                    if started.elapsed() > STEADY {
                        backoff = FIRST_BACKOFF;
                    }
                }
                Err(error) => {
                    metrics.dial(if matches!(error, DialError::Refused) { "refused" } else { "failed" });
                    tracing::warn!(server, %error, "cannot connect; trying again");
                }
            }
            // Without the jitter, every agent would come back to a restarted server in the same instant.
            tokio::time::sleep(backoff.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            backoff = MAX_BACKOFF.min(backoff * 2);
        }
    }
}
