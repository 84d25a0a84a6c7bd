//! This process among the others of its installation. They talk through Leases alone; `windlass_core::shares` has the rules.

mod coordinator;
mod inquiries;
mod lease;
mod membership;
mod pushes;
mod rival;

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot, watch as channel};
use windlass_api::{Application, names};
use windlass_cluster::watch::{self, Event, Watch};
use windlass_cluster::{ApiError, ClusterInfo, Fence};
use windlass_core::cluster;
use windlass_core::settings::Settings;

pub(crate) use self::inquiries::{Findings, Inquiries};
use self::lease::{Kind, Lease, Leases};
use self::membership::Membership;
use self::pushes::Pushes;
pub(crate) use self::rival::Rival;
use crate::Context;

/// The share whose holder also runs the ApplicationSets, and the Applications that name no known cluster.
pub const HOME_SHARE: &str = names::IN_CLUSTER_SERVER;

/// What a process does with the Applications.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// Reconciles its share of them. No other running controller may have its identity.
    Controller {
        identity: String,
        /// Whether it may work as the only controller where it has no right to Leases.
        may_be_alone: bool,
    },
    /// Answers for them.
    Server,
    /// Looks at them once.
    Command,
}

#[derive(Default)]
pub struct Replicas {
    /// By the cluster's address.
    shares: Mutex<HashMap<String, Weak<Share>>>,
    leases: Mutex<Leases>,
    /// Wakes the coordinator.
    changed: Arc<Notify>,
    is_alone: AtomicBool,
    is_member: AtomicBool,
    membership: Membership,
    pushes: Pushes,
    pub(crate) inquiries: Inquiries,
    pub(crate) rival: Rival,
}

/// One cluster's Applications. Some controller takes it on for as long as anyone holds this value.
pub struct Share {
    pub server: String,
    is_leased: AtomicBool,
    fence: channel::Sender<Option<Fence>>,
}

impl Share {
    /// Present while it is this process that works on the share.
    pub fn fence(&self) -> Option<Fence> {
        self.fence.borrow().clone().filter(|fence| !fence.is_revoked())
    }

    pub async fn turn(&self) -> Fence {
        let mut changes = self.fence.subscribe();
        loop {
            if let Some(fence) = self.fence() {
                return fence;
            }
            let _ = changes.changed().await;
        }
    }
}

pub(crate) fn share_of<'a>(application: &Application, settings: &'a Settings) -> &'a str {
    cluster::resolve(&settings.clusters, &application.spec.destination, &application.metadata.namespace)
        .map_or(HOME_SHARE, |cluster| &cluster.server)
}

impl Replicas {
    pub fn share(&self, server: &str) -> Arc<Share> {
        let mut shares = self.shares.lock();
        shares.get(server).and_then(Weak::upgrade).unwrap_or_else(|| {
            let share = Share { server: server.to_owned(), is_leased: false.into(), fence: channel::Sender::new(None) };
            let share = Arc::new(share);
            shares.insert(server.to_owned(), Arc::downgrade(&share));
            self.changed.notify_one();
            share
        })
    }

    fn needed(&self, server: &str) -> Option<Arc<Share>> {
        self.shares.lock().get(server)?.upgrade()
    }

    /// By the names of their Leases.
    fn all_needed(&self) -> BTreeMap<String, Arc<Share>> {
        let mut shares = self.shares.lock();
        shares.retain(|_, share| share.strong_count() > 0);
        shares.values().filter_map(Weak::upgrade).map(|share| (Kind::Cluster.name(&share.server), share)).collect()
    }

    pub(crate) fn works_on(&self, server: &str) -> bool {
        self.needed(server).is_some_and(|share| share.fence().is_some())
    }

    /// Whether Applications use the cluster, and none of their tasks runs here.
    pub(crate) fn is_elsewhere(&self, server: &str) -> bool {
        self.needed(server).is_some_and(|share| share.fence().is_none())
    }

    /// What the controllers say of the clusters that they work on.
    pub(crate) fn reported_clusters(&self) -> Vec<ClusterInfo> {
        let leases = self.leases.lock();
        let own = self.membership.term();
        let in_force = leases.of(Kind::Cluster).filter(|lease| {
            own.as_ref().is_none_or(|own| own.id != lease.notes.term)
                && leases.of(Kind::Controller).any(|member| member.holder() == lease.holder())
        });
        in_force.flat_map(|lease| lease.notes.clusters.iter().map(|report| report.info())).collect()
    }

    pub(crate) async fn leave(&self) {
        if self.is_member.load(Ordering::Relaxed) {
            self.membership.resign().await;
        }
    }
}

/// Returns once the Leases are known.
pub(crate) async fn start(context: &Arc<Context>) {
    if context.part == Part::Command {
        return;
    }
    let (listed, is_listed) = oneshot::channel();
    if !context.replicas.is_alone.load(Ordering::Relaxed) {
        tokio::spawn(follow(context.clone(), listed));
        tokio::spawn(pushes::send(context.clone()));
        let _ = is_listed.await;
    }
}

/// Begins to take shares. The Applications must have been listed.
pub(crate) fn take_part(context: &Arc<Context>) {
    let Part::Controller { identity, .. } = &context.part else { return };
    // Before the first renewal, which would hide when a controller was last at work.
    rival::start(context);
    if context.replicas.is_alone.load(Ordering::Relaxed) {
        tokio::spawn(coordinator::run_alone(context.clone()));
    } else {
        context.replicas.is_member.store(true, Ordering::Relaxed);
        tokio::spawn(membership::keep(context.clone(), identity.clone()));
        tokio::spawn(coordinator::run(context.clone(), identity.clone()));
    }
}

/// Fails where the process needs Leases and may not list them.
pub(crate) async fn check_rights(context: &Context) -> Result<(), ApiError> {
    match context.api.probe(&lease::resource(context), lease::TIMEOUT * 5).await {
        Err(error)
            if error.code() == Some(403) && matches!(context.part, Part::Controller { may_be_alone: true, .. }) =>
        {
            tracing::warn!(
                "this account may not use Leases, so nothing keeps a second Windlass from reconciling the same Applications; \
                 allow it every verb on leases.coordination.k8s.io in its namespace, and restart"
            );
            context.replicas.is_alone.store(true, Ordering::Relaxed);
            Ok(())
        }
        outcome => outcome,
    }
}

async fn follow(context: Arc<Context>, listed: oneshot::Sender<()>) {
    let (replicas, mut listed) = (&context.replicas, Some(listed));
    let watch = Watch { selector: lease::SELECTOR.into(), ..lease::resource(&context).into() };
    let parse = |json: &str| watch::value(json).map(|object| Lease::read(&object));
    watch::follow(&context.api.unqueued(lease::TIMEOUT * 5), &watch, parse, |event| {
        let mut leases = replicas.leases.lock();
        let before = leases.of(Kind::Pushes).next().map(|lease| lease.version);
        match event {
            Event::Listed(all, version) => {
                leases.replace(all, version);
                listed.take().map(|listed| listed.send(()));
            }
            Event::Applied(lease) => leases.insert(lease),
            Event::Deleted(lease) => leases.remove(&lease.name, lease.version),
            Event::Failed(error) => return tracing::warn!(%error, "cannot watch the Leases; trying again"),
            Event::Listing | Event::Resumed => return,
        }
        if let Some(lease) = leases.of(Kind::Pushes).find(|lease| Some(lease.version) != before) {
            pushes::receive(&context, lease);
        }
        replicas.inquiries.hear(&leases);
        replicas.changed.notify_one();
    })
    .await;
}
