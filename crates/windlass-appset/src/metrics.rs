//! Metrics under Argo CD's names. They are read from the tasks when scraped, so an ApplicationSet that is deleted, or
//! served by another controller, leaves no series behind.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use windlass_api::ApplicationSet;
use windlass_core::object::ApplicationKey;

use crate::inbox::Inbox;

/// The default of Prometheus's Go client, which Argo CD leaves as it is.
const BUCKETS: [f64; 11] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];

type Labels = Vec<(String, String)>;

/// A cheap handle.
#[derive(Clone, Debug, Default)]
pub struct Metrics {
    /// The labels of ApplicationSets that `argocd_appset_labels` reports.
    labels: Vec<String>,
    sets: Arc<Mutex<BTreeMap<ApplicationKey, Weak<SetMetrics>>>>,
}

/// Those of one ApplicationSet. It is reported for as long as its task holds this.
pub(crate) struct SetMetrics {
    inbox: Arc<Inbox>,
    /// The status may list fewer.
    owned: AtomicUsize,
    passes: Histogram,
}

impl Metrics {
    pub fn new(labels: Vec<String>) -> Self {
        Self { labels, sets: Arc::default() }
    }

    pub fn register(&self, registry: &mut Registry) {
        registry.register_collector(Box::new(self.clone()));
    }

    pub(crate) fn add(&self, inbox: Arc<Inbox>) -> Arc<SetMetrics> {
        let set = &inbox.stored().set;
        let added =
            Arc::new(SetMetrics { inbox, owned: set.status.resources.len().into(), passes: Histogram::new(BUCKETS) });
        let mut sets = self.sets.lock();
        sets.retain(|_, known| known.strong_count() > 0);
        sets.insert(ApplicationKey::of(&set.metadata), Arc::downgrade(&added));
        added
    }

    /// Two keys may come to one name, which a series can't have twice.
    fn chosen_labels(&self, set: &ApplicationSet) -> Labels {
        let label = |key: &String| {
            let name = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            (format!("label_{name}"), set.metadata.labels.get(key).cloned().unwrap_or_default())
        };
        self.labels.iter().map(label).collect::<BTreeMap<_, _>>().into_iter().collect()
    }
}

impl SetMetrics {
    pub fn passed(&self, took: Duration) {
        self.passes.observe(took.as_secs_f64());
    }

    pub fn owns(&self, count: usize) {
        self.owned.store(count, Ordering::Relaxed);
    }
}

fn update_status(set: &ApplicationSet) -> Labels {
    let condition = set.status.conditions.iter().find(|condition| condition.kind == "ResourcesUpToDate");
    let reason = condition.map_or("Unknown", |condition| &condition.reason);
    vec![("resource_update_status".into(), reason.to_owned())]
}

impl Collector for Metrics {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let named = |(key, set): (&ApplicationKey, &Weak<SetMetrics>)| -> Option<(Labels, _)> {
            Some((vec![("namespace".into(), key.namespace.clone()), ("name".into(), key.name.clone())], set.upgrade()?))
        };
        let sets: Vec<_> = self.sets.lock().iter().filter_map(named).collect();
        let mut gauge = |name, help, read: &dyn Fn(&SetMetrics) -> (Labels, usize)| {
            let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            sets.iter().try_for_each(|(common, set)| {
                let (own, value) = read(set);
                family.encode_family(&[common.clone(), own].concat())?.encode_gauge(&(value as i64))
            })
        };
        gauge("argocd_appset_info", "An ApplicationSet and its state", &|set| {
            (update_status(&set.inbox.stored().set), 1)
        })?;
        gauge("argocd_appset_owned_applications", "The Applications that an ApplicationSet owns", &|set| {
            (Vec::new(), set.owned.load(Ordering::Relaxed))
        })?;
        if !self.labels.is_empty() {
            gauge("argocd_appset_labels", "The chosen labels of an ApplicationSet", &|set| {
                (self.chosen_labels(&set.inbox.stored().set), 1)
            })?;
        }
        let help = "Seconds that one pass over an ApplicationSet took";
        let mut family = encoder.encode_descriptor("argocd_appset_reconcile", help, None, MetricType::Histogram)?;
        sets.iter().try_for_each(|(labels, set)| set.passes.encode(family.encode_family(labels)?))
    }
}
