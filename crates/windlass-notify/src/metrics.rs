//! The counters, under Argo CD's names where it has them.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

#[derive(Default)]
pub struct Metrics {
    deliveries: Family<[(&'static str, String); 3], Counter>,
    runs: Family<[(&'static str, String); 2], Counter>,
    pub dropped: Counter,
}

impl Metrics {
    pub fn register(&self, registry: &mut Registry) {
        registry.register(
            "argocd_notifications_deliveries",
            "Attempts to send a notification",
            self.deliveries.clone(),
        );
        registry.register("argocd_notifications_trigger_eval", "Runs of a trigger's conditions", self.runs.clone());
        registry.register("windlass_notifications_dropped", "Notifications that were given up", self.dropped.clone());
    }

    pub fn attempted(&self, trigger: String, service: String, has_succeeded: bool) {
        self.deliveries
            .get_or_create(&[("trigger", trigger), ("service", service), ("succeeded", has_succeeded.to_string())])
            .inc();
    }

    pub fn ran(&self, trigger: String, has_fired: bool) {
        self.runs.get_or_create(&[("name", trigger), ("triggered", has_fired.to_string())]).inc();
    }
}
