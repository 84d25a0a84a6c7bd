//! The agent's metrics.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

type Counters<const LABELS: usize> = Family<[(&'static str, String); LABELS], Counter>;

#[derive(Clone, Default)]
pub struct Metrics {
    pub connected: Gauge,
    pub policies_loaded: Gauge,
    dials: Counters<1>,
    requests: Counters<2>,
    verdicts: Counters<3>,
}

impl Metrics {
    pub fn register(&self, registry: &mut Registry) {
        let Self { connected, policies_loaded, dials, requests, verdicts } = self.clone();
        registry.register("windlass_agent_connected", "Whether the tunnel is open", connected);
        registry.register("windlass_agent_policies_loaded", "Whether the ChangePolicies can be read", policies_loaded);
        registry.register("windlass_agent_dials", "Attempts to open the tunnel", dials);
        registry.register("windlass_agent_requests", "Requests from the control plane", requests);
        registry.register("windlass_policy_verdicts", "Verdicts of ChangePolicy rules", verdicts);
    }

    pub fn dial(&self, outcome: &str) {
        self.dials.get_or_create(&[("outcome", outcome.into())]).inc();
    }

    pub fn request(&self, access: &str, outcome: &str) {
        self.requests.get_or_create(&[("access", access.into()), ("outcome", outcome.into())]).inc();
    }

    pub fn verdict(&self, verdict: &windlass_policy::Verdict) {
        let labels = [
            ("policy", verdict.policy.clone()),
            ("rule", verdict.rule.clone()),
            ("action", verdict.action.as_str().into()),
        ];
        self.verdicts.get_or_create(&labels).inc();
    }
}
