//! Takes and gives up shards, and lets the tasks of those that it holds run.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures::StreamExt;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use windlass_cluster::{ApiError, Fence};
use windlass_core::redact;
use windlass_core::shards::{self, Holder, Member, Step, View};

use super::membership::Term;
use crate::Controller;
use windlass_store::Shard;
use windlass_store::leases::{ClusterReport, Kind, Lease, Notes};

const TICK: Duration = Duration::from_millis(500);

/// Between the end of the work on a shard and the deletion of its Lease, for requests on their way.
const DRAIN: Duration = Duration::from_secs(1);
const WRITES_IN_FLIGHT: usize = 8;

/// How old the counts in a cluster's report may get.
const REPORT_INTERVAL: Duration = Duration::from_secs(300);

struct Held {
    needed_at: Instant,
    given_at: Option<Instant>,
}

enum Write {
    Claim { name: String, version: Option<u64>, clusters: Vec<ClusterReport> },
    Delete { name: String, version: u64 },
}

struct Coordinator {
    controller: Arc<Controller>,
    identity: String,
    /// By the names of their Leases.
    held: BTreeMap<String, Held>,
    last_failure: Option<String>,
}

pub async fn run(controller: Arc<Controller>, identity: String) {
    let mut coordinator =
        Coordinator { controller: controller.clone(), identity, held: BTreeMap::new(), last_failure: None };
    let replicas = &controller.replicas;
    while !controller.store.stop.is_cancelled() {
        let (term, needed) = (replicas.membership.term(), needed_shards(&controller));
        let writes = coordinator.plan(term.as_ref(), &needed);
        for (name, shard) in &needed {
            let is_held = coordinator.held.get(name).is_some_and(|held| held.given_at.is_none());
            admit(&controller, shard, term.as_ref().filter(|_| is_held).map(|term| &term.fence));
        }
        let notes = Notes {
            is_wary: !replicas.conflicting.is_ruled_out(),
            exchange: controller.exchange(),
            ..Notes::default()
        };
        replicas.membership.publish(notes);
        drop(needed);
        match term.filter(|term| term.fence.is_open() && !writes.is_empty()) {
            Some(term) if coordinator.write(&term, writes).await => {}
            Some(_) => tokio::time::sleep(TICK / 5).await,
            None => drop(tokio::time::timeout(TICK, controller.store.shards.changed.notified()).await),
        }
    }
}

/// By their names.
fn needed_shards(controller: &Controller) -> BTreeMap<String, Arc<Shard>> {
    controller.store.shards.all().into_iter().map(|shard| (shards::name(&shard.server), shard)).collect()
}

/// Without Leases, every shard is this controller's.
pub async fn run_alone(controller: Arc<Controller>) {
    let forever = watch::Sender::new(tokio::time::Instant::now() + Duration::from_secs(u32::MAX.into()));
    let fence = Fence::new(forever.subscribe(), CancellationToken::new());
    loop {
        controller.store.shards.all().iter().for_each(|shard| admit(&controller, shard, Some(&fence)));
        controller.store.shards.changed.notified().await;
    }
}

/// `leased` is the term's fence, if the shard is this controller's.
fn admit(controller: &Controller, shard: &Shard, leased: Option<&Fence>) {
    shard.is_leased.store(leased.is_some(), Ordering::Relaxed);
    let cluster = redact::url(&shard.server);
    match (shard.fence(), leased.filter(|term| !term.is_revoked() && controller.replicas.conflicting.is_ruled_out())) {
        (None, Some(term)) => {
            tracing::info!(%cluster, "this controller now reconciles the cluster's Applications");
            shard.open(term.child());
        }
        (Some(fence), None) => {
            tracing::info!(%cluster, "this controller no longer reconciles the cluster's Applications");
            fence.revoke();
        }
        _ => {}
    }
}

impl Coordinator {
    fn plan(&mut self, term: Option<&Term>, needed: &BTreeMap<String, Arc<Shard>>) -> Vec<Write> {
        let Some(term) = term else {
            self.held.clear();
            return Vec::new();
        };
        let (replicas, now) = (&self.controller.replicas, Instant::now());
        let watched: Vec<_> = self.controller.context.clusters.in_use().iter().map(|cluster| cluster.info()).collect();
        self.held.iter_mut().filter(|(name, _)| needed.contains_key(*name)).for_each(|(_, held)| held.needed_at = now);
        let unused: Vec<_> = self.held.iter().map(|(name, held)| (name.clone(), now - held.needed_at)).collect();
        let leases = self.controller.store.leases.known();
        let view = View {
            me: Holder { identity: &self.identity, term: &term.id },
            valid_for: term.open_since.elapsed(),
            members: leases.of(Kind::Controller).map(member).collect(),
            leases: leases.of(Kind::Cluster).map(|lease| (lease.name.as_str(), lease.holder())).collect(),
            needed: needed.keys().map(String::as_str).collect(),
            held: unused.iter().map(|(name, span)| (name.as_str(), *span)).collect(),
        };
        if !view.members.iter().any(|member| member.holder == view.me) {
            replicas.membership.renew_now();
        }
        let version = |name: &str| leases.get(name).map(|lease| lease.version);
        let delete = |name: &str| Some(Write::Delete { name: name.to_owned(), version: version(name)? });
        let (steps, mut writes) = (shards::steps(&view), Vec::new());
        for step in &steps {
            match *step {
                Step::Forget(name) => _ = self.held.remove(name),
                Step::Expel(name) => writes.extend(delete(name)),
                Step::Take(name) => {
                    writes.push(Write::Claim { name: name.to_owned(), version: version(name), clusters: Vec::new() });
                }
                Step::Give(name) => match self.held.get_mut(name).map(|held| *held.given_at.get_or_insert(now)) {
                    Some(given_at) if now - given_at < DRAIN => {}
                    // Forgotten first: a deletion whose reply is lost must be undone by a write, should the shard stay.
                    _ => writes.extend(delete(name).inspect(|_| _ = self.held.remove(name))),
                },
            }
        }
        for (name, held) in self.held.iter_mut().filter(|(name, _)| !steps.contains(&Step::Give(name))) {
            held.given_at = None;
            let Some((shard, lease)) = needed.get(name).zip(leases.get(name)) else { continue };
            let clusters: Vec<ClusterReport> =
                watched.iter().filter(|info| info.server == shard.server).map(ClusterReport::of).collect();
            let is_same =
                clusters.iter().map(ClusterReport::state).eq(lease.notes.clusters.iter().map(ClusterReport::state));
            if lease.seen_at.elapsed() > if is_same { REPORT_INTERVAL } else { TICK } {
                writes.push(Write::Claim { name: name.clone(), version: Some(lease.version), clusters });
            }
        }
        writes
    }

    /// Returns whether all succeeded.
    async fn write(&mut self, term: &Term, writes: Vec<Write>) -> bool {
        let (controller, identity) = (&*self.controller, self.identity.as_str());
        let send = |write| async move {
            match write {
                Write::Delete { name, version } => controller.store.leases.delete(&name, version).await.map(|()| None),
                Write::Claim { name, version, clusters } => {
                    let notes = Notes { term: term.id.clone(), clusters, ..Notes::default() };
                    controller
                        .store
                        .leases
                        .write(Kind::Cluster, &name, version, identity, &notes)
                        .await
                        .map(|_| Some(name))
                }
            }
        };
        let sending: Vec<_> = writes.into_iter().map(send).collect();
        let outcomes: Vec<Result<Option<String>, ApiError>> =
            futures::stream::iter(sending).buffer_unordered(WRITES_IN_FLIGHT).collect().await;
        for name in outcomes.iter().flatten().flatten() {
            self.held.entry(name.clone()).or_insert(Held { needed_at: Instant::now(), given_at: None });
        }
        let mut errors = outcomes.iter().filter_map(|outcome| outcome.as_ref().err());
        let failure = errors.find(|error| !error.is_conflict() && !error.is_not_found()).map(ToString::to_string);
        if let Some(error) = failure.as_ref().filter(|_| failure != self.last_failure) {
            tracing::warn!(error, "cannot write a cluster's Lease; trying again");
        }
        self.last_failure = failure;
        outcomes.iter().all(Result::is_ok)
    }
}

fn member(lease: &Lease) -> Member<'_> {
    Member { lease: &lease.name, holder: lease.holder(), silent_for: lease.seen_at.elapsed() }
}
