//! Metrics under Argo CD's names. They are read from the controller's state when scraped, so a deleted Application
//! leaves no series behind.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use windlass_api::{Application, OperationPhase};
use windlass_cluster::{ClusterInfo, RequestObserver};
use windlass_core::redact;
use windlass_reconcile::Event;

use crate::Controller;

const RECONCILE_BUCKETS: [f64; 10] = [0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0];

type Labels = Vec<(String, String)>;

pub struct Metrics {
    reconcile: Family<Labels, Histogram>,
    pub panics: Counter,
    /// The labels of Applications that `argocd_app_labels` reports.
    application_labels: Vec<String>,
}

/// The counters of one Application.
#[derive(Default)]
pub struct Counts {
    /// The destination's address, which the spec may give only by name.
    pub server: String,
    pub orphans: Option<usize>,
    syncs: BTreeMap<(OperationPhase, bool), u64>,
    sync_seconds: f64,
    /// By the reason of their Events.
    hold_changes: BTreeMap<String, u64>,
    requests: Vec<(Request, u64)>,
}

#[derive(PartialEq)]
struct Request {
    server: Arc<str>,
    code: Option<u16>,
    verb: &'static str,
    plural: String,
    namespace: String,
    is_dry_run: bool,
}

impl Metrics {
    pub fn new(application_labels: Vec<String>) -> Self {
        let reconcile = Family::<_, _>::new_with_constructor(|| Histogram::new(RECONCILE_BUCKETS));
        Self { reconcile, panics: Counter::default(), application_labels }
    }

    pub fn reconciled(&self, namespace: &str, server: &str, took: Duration) {
        self.reconcile
            .get_or_create(&labels([("namespace", namespace), ("dest_server", server)]))
            .observe(took.as_secs_f64());
    }
}

impl Counts {
    pub fn count(&mut self, event: &Event) {
        if let Event::Held { .. } | Event::Released(_) = event {
            *self.hold_changes.entry(event.reason().to_owned()).or_default() += 1;
        }
        if let Event::OperationCompleted { phase, is_dry_run, took, .. } = event {
            *self.syncs.entry((*phase, *is_dry_run)).or_default() += 1;
            self.sync_seconds += took.as_secs_f64().max(0.0);
        }
    }

    /// Counts the requests that are made to `server` for this Application.
    pub fn observer(counts: &Arc<Mutex<Self>>, server: &str) -> RequestObserver {
        let (counts, server) = (counts.clone(), Arc::<str>::from(server));
        Arc::new(move |record| {
            let (plural, namespace) = (record.resource.plural.clone(), record.resource.namespace.clone());
            let request = Request {
                server: server.clone(),
                code: record.code,
                verb: record.verb,
                plural,
                namespace,
                is_dry_run: record.is_dry_run,
            };
            let requests = &mut counts.lock().requests;
            match requests.iter_mut().find(|(known, _)| *known == request) {
                Some((_, count)) => *count += 1,
                None => requests.push((request, 1)),
            }
        })
    }
}

pub fn register(controller: &Arc<Controller>, registry: &mut Registry) {
    registry.register(
        "argocd_app_reconcile",
        "Seconds that one pass over an Application took",
        controller.metrics.reconcile.clone(),
    );
    registry.register(
        "windlass_reconcile_panics",
        "Panics in the tasks of Applications",
        controller.metrics.panics.clone(),
    );
    registry.register_collector(Box::new(State(Arc::downgrade(controller))));
}

#[derive(Debug)]
struct State(Weak<Controller>);

/// The series of one metric, from one Application or cluster.
type Series = Vec<(Labels, f64)>;
type OfApplication<'a> = dyn Fn(&Application, &Counts) -> Series + 'a;
type OfCluster<'a> = dyn Fn(&ClusterInfo) -> Series + 'a;
type Definition<'a, Reader> = (&'a str, &'a str, MetricType, &'a Reader);

impl Collector for State {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let Some(controller) = self.0.upgrade() else { return Ok(()) };
        encode_applications(&controller, &mut encoder)?;
        let is_found = [(Vec::new(), f64::from(controller.replicas.conflicting.is_found()))].into_iter();
        let help = "Whether nothing is reconciled because Argo CD's controller is running";
        encode(&mut encoder, "windlass_beside_argocd", help, MetricType::Gauge, is_found)?;
        let mut clusters: Vec<ClusterInfo> =
            controller.context.clusters.in_use().iter().map(|cluster| cluster.info()).collect();
        clusters.retain(|cluster| controller.store.shards.is_local(&cluster.server));
        // While a credential is replaced, or where tenants register the same address, one server has several caches.
        clusters.sort_by(|a, b| a.server.cmp(&b.server));
        clusters.dedup_by(|a, b| a.server == b.server);
        encode_clusters(&clusters, &mut encoder)
    }
}

fn encode_applications(controller: &Controller, encoder: &mut DescriptorEncoder<'_>) -> fmt::Result {
    use MetricType::{Counter, Gauge};
    let definitions: [Definition<'_, OfApplication<'_>>; 8] = [
        ("argocd_app_info", "An Application and its state", Gauge, &info),
        ("argocd_app_condition", "The conditions of an Application", Gauge, &|application, _| {
            let conditions = application.status.conditions.chunk_by(|a, b| a.kind == b.kind);
            conditions
                .filter_map(|same| Some((labels([("condition", &same.first()?.kind)]), same.len() as f64)))
                .collect()
        }),
        ("argocd_app_labels", "The chosen labels of an Application", Gauge, &|application, _| {
            let label = |name: &String| {
                let safe = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                (format!("label_{safe}"), application.metadata.labels.get(name).cloned().unwrap_or_default())
            };
            let chosen: Labels = controller.metrics.application_labels.iter().map(label).collect();
            if chosen.is_empty() { Vec::new() } else { vec![(chosen, 1.0)] }
        }),
        (
            "argocd_app_orphaned_resources_count",
            "Unmanaged objects in an Application's namespace",
            Gauge,
            &|_, counts| counts.orphans.map(|count| (Vec::new(), count as f64)).into_iter().collect(),
        ),
        ("argocd_app_sync", "Finished syncs", Counter, &|_, counts| {
            let named = |phase: OperationPhase, dry: bool| {
                labels([("dest_server", &counts.server), ("phase", phase.as_str()), ("dry_run", &dry.to_string())])
            };
            counts.syncs.iter().map(|((phase, dry), count)| (named(*phase, *dry), *count as f64)).collect()
        }),
        ("argocd_app_sync_duration_seconds", "Seconds spent in finished syncs", Counter, &|_, counts| {
            counts
                .syncs
                .iter()
                .take(1)
                .map(|_| (labels([("dest_server", &counts.server)]), counts.sync_seconds))
                .collect()
        }),
        (
            "windlass_app_hold_changes",
            "Changes of a pause, a rollback or a wait for a dependency",
            Counter,
            &|_, counts| {
                counts
                    .hold_changes
                    .iter()
                    .map(|(reason, count)| (labels([("reason", reason)]), *count as f64))
                    .collect()
            },
        ),
        ("argocd_app_k8s_request", "Kubernetes requests made for an Application", Counter, &requests),
    ];
    // Each is reported by one controller, so that sums over all of them are right.
    let mut tasks = controller.tasks.all();
    tasks.retain(|task| task.is_here());
    for (name, help, kind, read) in definitions {
        let series =
            tasks.iter().filter_map(|task| Some((task, task.stored()?.application))).flat_map(|(task, application)| {
                let common = labels([
                    ("namespace", &task.key.namespace),
                    ("name", &task.key.name),
                    ("project", application.spec.project_name()),
                ]);
                prefixed(common, read(&application, &task.counts.lock()))
            });
        encode(encoder, name, help, kind, series)?;
    }
    Ok(())
}

fn info(application: &Application, counts: &Counts) -> Series {
    let spec = &application.spec;
    let repository = spec.all_sources().first().map_or(String::new(), |source| redact::url(&source.repo_url));
    let operation = match () {
        () if application.metadata.deletion_timestamp.is_some() => "delete",
        () if application.operation.is_some() => "sync",
        () => "",
    };
    let state = labels([
        ("autosync_enabled", &spec.automated().is_some().to_string()),
        ("repo", repository.trim_end_matches(".git")),
        ("dest_server", if counts.server.is_empty() { &spec.destination.server } else { &counts.server }),
        ("dest_namespace", &spec.destination.namespace),
        ("sync_status", application.status.sync_code().as_str()),
        ("health_status", application.status.health_code().as_str()),
        ("operation", operation),
    ]);
    vec![(state, 1.0)]
}

fn requests(_: &Application, counts: &Counts) -> Series {
    let named = |request: &Request| {
        labels([
            ("server", &request.server),
            ("response_code", &request.code.unwrap_or(0).to_string()),
            ("verb", request.verb),
            ("resource_kind", &request.plural),
            ("resource_namespace", &request.namespace),
            ("dry_run", &request.is_dry_run.to_string()),
        ])
    };
    counts.requests.iter().map(|(request, count)| (named(request), *count as f64)).collect()
}

fn encode_clusters(clusters: &[ClusterInfo], encoder: &mut DescriptorEncoder<'_>) -> fmt::Result {
    use MetricType::{Counter, Gauge};
    let plain = |value: f64| vec![(Vec::new(), value)];
    let definitions: [Definition<'_, OfCluster<'_>>; 6] = [
        ("argocd_cluster_info", "A cluster in use", Gauge, &|cluster| {
            vec![(labels([("k8s_version", &cluster.version), ("name", &cluster.name)]), 1.0)]
        }),
        ("argocd_cluster_connection_status", "Whether a cluster answers", Gauge, &|cluster| {
            vec![(labels([("k8s_version", &cluster.version)]), f64::from(cluster.connected_for.is_some()))]
        }),
        ("argocd_cluster_api_resources", "Kinds that are watched", Gauge, &|cluster| plain(cluster.kind_count as f64)),
        ("argocd_cluster_api_resource_objects", "Objects in the live cache", Gauge, &|cluster| {
            plain(cluster.object_count as f64)
        }),
        ("argocd_cluster_cache_age_seconds", "Seconds since the live cache was built", Gauge, &|cluster| {
            plain(cluster.connected_for.map_or(-1.0, |age| age.as_secs() as f64))
        }),
        ("argocd_cluster_events", "Watch events", Counter, &|cluster| {
            cluster
                .event_counts
                .iter()
                .map(|(kind, count)| (labels([("group", &kind.group), ("kind", &kind.kind)]), *count as f64))
                .collect()
        }),
    ];
    for (name, help, kind, read) in definitions {
        encode(
            encoder,
            name,
            help,
            kind,
            clusters.iter().flat_map(|cluster| prefixed(labels([("server", &cluster.server)]), read(cluster))),
        )?;
    }
    Ok(())
}

fn labels<const COUNT: usize>(pairs: [(&str, &str); COUNT]) -> Labels {
    pairs.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn prefixed(common: Labels, series: Series) -> impl Iterator<Item = (Labels, f64)> {
    series.into_iter().map(move |(own, value)| ([common.clone(), own].concat(), value))
}

fn encode(
    encoder: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    kind: MetricType,
    series: impl Iterator<Item = (Labels, f64)>,
) -> fmt::Result {
    let mut family = encoder.encode_descriptor(name, help, None, kind)?;
    for (labels, value) in series {
        let mut metric = family.encode_family(&labels)?;
        // Whole numbers are written without a fraction, as Argo CD writes them. All of these are whole.
        match kind {
            MetricType::Counter => metric.encode_counter::<Labels, _, u64>(&(value as u64), None)?,
            _ => metric.encode_gauge(&(value as i64))?,
        }
    }
    Ok(())
}
