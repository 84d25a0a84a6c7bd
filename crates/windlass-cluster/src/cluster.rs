//! One watched cluster, as the Applications that use it see it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{Notify, Semaphore, watch};
use tokio_util::task::AbortOnDropHandle;
use windlass_core::catalog::{Catalog, Readability};
use windlass_core::cluster::ClusterSpec;
use windlass_core::diff::{KindSchema, PossibleDefault, Schemas};
use windlass_core::object::{GroupKind, ObjectKey};
use windlass_core::settings::KindFilter;
use windlass_core::tracking::Tracking;

use crate::api::{Call, Reply, Target};
use crate::cache::{Arrival, Cache, LiveState};
use crate::definitions::{self, Definitions};
use crate::schemas::SchemaCache;
use crate::supervise::{self, Informer, InformerState};
use crate::{Api, ApiError, ClusterError, Resource};

/// How long a pass waits for the kinds that it needs, before it reports them as unknown.
pub(crate) const LOAD_TIMEOUT: Duration = Duration::from_secs(60);

/// How long after connecting every kind is waited for, since any may hold an object to prune. After that, a slow kind
/// delays only the Applications known to use it.
const FIRST_LOAD: Duration = Duration::from_secs(10);
const SHARED_LANES: usize = 24;
const MAX_HARMLESS_DOUBTS: usize = 100_000;

/// Dropping the last handle stops the cluster's watches.
pub struct Cluster {
    pub(crate) shared: Arc<Shared>,
    _supervisor: AbortOnDropHandle<()>,
}

pub(crate) struct Shared {
    pub api: Api,
    pub spec: Arc<ClusterSpec>,
    pub tracking: Tracking,
    pub filter: KindFilter,
    pub state: Mutex<State>,
    pub schemas: SchemaCache,
    /// Is signalled whenever the connection or an informer changes its state.
    pub changed: watch::Sender<()>,
    /// Asks the supervisor to look at the cluster again.
    pub rediscover: Notify,
    /// Each with the name of the CRD, if there is one, under whose schema it was learnt.
    pub harmless: Mutex<HashMap<PossibleDefault, Box<str>>>,
    lanes: Semaphore,
}

#[derive(Default)]
pub(crate) struct State {
    pub cache: Cache,
    pub informers: HashMap<GroupKind, Informer>,
    pub definitions: Definitions,
    pub catalog: Arc<Catalog>,
    pub version: String,
    /// Why the cluster cannot be reached.
    pub failure: Option<ApiError>,
    /// When the last finished look at the cluster began.
    pub checked_from: Option<Instant>,
    /// When the CRDs or APIServices were last listed. No event tells what changed before that.
    pub kinds_listed_at: Option<Instant>,
    pub connected_at: Option<Instant>,
}

/// A cluster's state, for metrics.
pub struct ClusterInfo {
    pub name: String,
    pub server: String,
    pub version: String,
    pub failure: Option<ApiError>,
    pub connected_for: Option<Duration>,
    pub kind_count: usize,
    pub object_count: usize,
    pub event_counts: Vec<(GroupKind, u64)>,
}

/// What an Application needs to know of its cluster, besides the objects that it tracks.
#[derive(Default)]
pub struct Interest<'a> {
    pub declared: Vec<ObjectKey>,
    /// Kinds that must be readable, though none is declared: those that the Application had before.
    pub kinds: BTreeSet<GroupKind>,
    /// A namespace whose unmanaged objects to list.
    pub namespace: Option<&'a str>,
    /// Kinds that cannot be watched are listed again, unless they have been since this moment.
    pub polled_since: Option<Instant>,
}

/// One Application's use of a cluster. It is woken when something that it sees changes.
pub struct Subscription {
    pub cluster: Arc<Cluster>,
    instance: Arc<str>,
    wake: Arc<Notify>,
}

impl Cluster {
    pub(crate) fn start(api: Api, spec: Arc<ClusterSpec>, tracking: Tracking, filter: KindFilter) -> Self {
        let shared = Arc::new(Shared {
            api,
            spec,
            tracking,
            filter,
            state: Mutex::default(),
            schemas: SchemaCache::default(),
            changed: watch::Sender::new(()),
            rediscover: Notify::new(),
            harmless: Mutex::default(),
            lanes: Semaphore::new(SHARED_LANES),
        });
        Self { _supervisor: AbortOnDropHandle::new(tokio::spawn(supervise::run(shared.clone()))), shared }
    }

    pub fn api(&self) -> &Api {
        &self.shared.api
    }

    /// The writes that syncs may have in flight beyond one each.
    pub fn shared_lanes(&self) -> &Semaphore {
        &self.shared.lanes
    }

    /// The cluster's kinds and version. With `since`, as found by a look that began after that moment.
    pub async fn catalog(&self, since: Option<Instant>) -> Result<(Arc<Catalog>, String), ClusterError> {
        let mut changes = self.shared.changed.subscribe();
        let mut has_asked = since.is_none();
        loop {
            {
                let state = self.shared.state.lock();
                // An unreachable cluster is tried again and again anyway; waiting for that would only delay the answer.
                if state.failure.is_some() || (state.checked_from.is_some() && state.checked_from >= since) {
                    return self
                        .shared
                        .check_connection(&state)
                        .map(|()| (state.catalog.clone(), state.version.clone()));
                }
            }
            if !std::mem::replace(&mut has_asked, true) {
                self.shared.rediscover.notify_one();
            }
            let _ = changes.changed().await;
        }
    }

    pub fn resource(&self, key: &ObjectKey, version: &str) -> Result<Resource, ClusterError> {
        let (kind, state) = (key.group_kind(), self.shared.state.lock());
        match state.catalog.served(&kind, version) {
            Some((served, _)) => Ok(Resource::new(
                &key.group,
                version,
                &served.plural,
                if served.is_namespaced { &key.namespace } else { "" },
            )),
            None => Err(ClusterError::UnknownKind { kind, version: version.to_owned() }),
        }
    }

    /// What a chart may be told of the cluster's APIs, as last seen.
    pub fn api_versions(&self) -> Vec<String> {
        self.shared.state.lock().catalog.api_versions()
    }

    pub async fn schema(&self, key: &ObjectKey, version: &str) -> Result<KindSchema, ClusterError> {
        Ok(self.schemas(key, version).await?.kind(&key.kind))
    }

    /// Changes whenever a schema that was handed out becomes stale.
    pub fn schema_generation(&self) -> u64 {
        self.shared.schemas.generation()
    }

    /// All the types that come with this object's kind. Just after its CRD changed, it gives the server time to follow.
    pub async fn schemas(&self, key: &ObjectKey, version: &str) -> Result<Arc<Schemas>, ClusterError> {
        let resource = self.resource(key, version)?;
        let served_at = self.shared.state.lock().definitions.usually_served_at(&resource);
        if let Some(moment) = served_at {
            tokio::time::sleep_until(moment).await;
        }
        let found = self.shared.schemas.get(self.api(), &resource).await;
        found.map_err(|cause| ClusterError::Schema { kind: key.group_kind(), cause: Box::new(cause) })
    }

    /// The whole object: from the cache or, where that has no body in this version, from the server.
    pub async fn read(&self, key: &ObjectKey, version: &str) -> Result<Option<Value>, ClusterError> {
        let Some(live) = self.cached(key) else { return Ok(None) };
        match live.object(key, version) {
            Some(object) => Ok(Some(object)),
            None => self.fetch(key, version).await,
        }
    }

    pub fn uid(&self, key: &ObjectKey) -> Option<Arc<str>> {
        Some(self.shared.state.lock().cache.get(key)?.uid.clone())
    }

    /// Whether the cache follows this object's kind, and is allowed to.
    pub fn is_watched(&self, key: &ObjectKey) -> bool {
        let state = self.shared.state.lock();
        state
            .informers
            .get(&key.group_kind())
            .is_some_and(|informer| !matches!(informer.state(), InformerState::Failed(_)))
    }

    /// The other keys under which the cluster serves this object. One that is known beforehand counts even if its
    /// watch is behind, or forbidden.
    pub fn aliases(&self, key: &ObjectKey, uid: &str) -> Vec<ObjectKey> {
        let mut aliases = self.shared.state.lock().cache.aliases(key, uid);
        aliases.extend(key.known_alias());
        aliases.sort();
        aliases.dedup();
        aliases
    }

    pub(crate) fn cached(&self, key: &ObjectKey) -> Option<crate::Live> {
        self.shared.state.lock().cache.get(key).cloned()
    }

    /// Asks the server, and brings the cache up to date with its answer.
    pub async fn fetch(&self, key: &ObjectKey, version: &str) -> Result<Option<Value>, ClusterError> {
        let known = self.shared.state.lock().cache.get(key).map(|live| live.uid.clone());
        match self.api().send(Call::get(Target::Object(&self.resource(key, version)?, &key.name))).await {
            Err(error) if error.is_not_found() => {
                known.inspect(|uid| self.forget(key, uid));
                Ok(None)
            }
            reply => Ok(Some(self.accept(key, version, &reply?)?)),
        }
    }

    pub(crate) fn accept(&self, key: &ObjectKey, version: &str, reply: &Reply) -> Result<Value, ApiError> {
        let kind = key.group_kind();
        let arrival =
            Arrival::parse(&String::from_utf8_lossy(&reply.body), &kind, Some(version), &self.shared.tracking, |_| {
                true
            })?;
        let mut state = self.shared.state.lock();
        definitions::observe(&self.shared, &mut state, &arrival);
        // What no watch covers would never be updated.
        if state.informers.contains_key(&kind) && self.shared.spec.covers(&key.namespace) {
            state.cache.replied(arrival);
        }
        reply.value()
    }

    pub(crate) fn forget(&self, key: &ObjectKey, uid: &str) {
        self.shared.state.lock().cache.forget(key, uid);
    }

    /// Whether a dry run has shown that this difference is the server's own doing.
    pub fn is_harmless(&self, possible_default: PossibleDefault) -> bool {
        self.shared.harmless.lock().contains_key(&possible_default)
    }

    /// `key` and `version` are those of the object on which the dry run was made.
    pub fn note_harmless(&self, key: &ObjectKey, version: &str, possible_default: PossibleDefault) {
        let Ok(resource) = self.resource(key, version) else { return };
        let state = self.shared.state.lock();
        if state.definitions.is_in_doubt(&resource) {
            return;
        }
        let mut harmless = self.shared.harmless.lock();
        if harmless.len() >= MAX_HARMLESS_DOUBTS {
            harmless.clear();
        }
        harmless.insert(possible_default, resource.crd_name().into());
    }

    pub fn info(&self) -> ClusterInfo {
        let (spec, state) = (&self.shared.spec, self.shared.state.lock());
        ClusterInfo {
            name: spec.name.clone(),
            server: spec.server.clone(),
            version: state.version.clone(),
            failure: state.failure.clone(),
            connected_for: state.connected_at.filter(|_| state.failure.is_none()).map(|since| since.elapsed()),
            kind_count: state.informers.len(),
            object_count: state.cache.object_count(),
            event_counts: state.cache.event_counts(),
        }
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // The informers' tasks hold the state that holds them.
        self.shared.state.lock().informers.clear();
    }
}

impl Shared {
    pub(crate) fn check_connection(&self, state: &State) -> Result<(), ClusterError> {
        state
            .failure
            .clone()
            .map_or(Ok(()), |cause| Err(ClusterError::Down { server: self.spec.server.clone(), cause }))
    }

    /// Until when a look at the cache must wait, if it must: for a kind that it needs, or for the first lists of all.
    pub(crate) fn wait_for_lists(
        &self,
        state: &State,
        loading: Option<&GroupKind>,
        deadline: Instant,
    ) -> Result<Option<Instant>, ClusterError> {
        let is_any_loading = || state.informers.values().any(|informer| informer.state() == InformerState::Loading);
        match loading {
            Some(kind) if Instant::now() >= deadline => {
                Err(self.list_error(kind, ApiError::Timeout(LOAD_TIMEOUT.as_secs())))
            }
            Some(_) => Ok(Some(deadline)),
            None => Ok(state
                .connected_at
                .map(|since| since + FIRST_LOAD)
                .filter(|end| Instant::now() < *end && is_any_loading())),
        }
    }

    pub(crate) fn list_error(&self, kind: &GroupKind, cause: impl ToString) -> ClusterError {
        ClusterError::List { server: self.spec.server.clone(), kind: kind.clone(), cause: cause.to_string() }
    }
}

impl Subscription {
    pub fn new(cluster: Arc<Cluster>, instance: &str, wake: Arc<Notify>) -> Self {
        let instance = Arc::from(instance);
        cluster.shared.state.lock().cache.subscribe(&instance, &wake, Vec::new(), None);
        Self { cluster, instance, wake }
    }

    /// A complete view or an error, so that an object which is not in it does not exist.
    pub async fn snapshot(&self, interest: Interest<'_>) -> Result<LiveState, ClusterError> {
        let shared = &self.cluster.shared;
        let mut kinds = interest.kinds;
        kinds.extend(interest.declared.iter().map(ObjectKey::group_kind));
        let mut changes = shared.changed.subscribe();
        shared.state.lock().cache.subscribe(&self.instance, &self.wake, interest.declared, interest.namespace);
        let deadline = Instant::now() + LOAD_TIMEOUT;
        loop {
            let wait_until = {
                let mut state = shared.state.lock();
                shared.check_connection(&state)?;
                kinds.extend(state.cache.tracked_by(&self.instance).map(ObjectKey::group_kind));

                kinds.iter().for_each(|kind| supervise::poll(shared, &mut state, kind, interest.polled_since));
                let loading = self.loading(&mut state, &kinds);
                state.cache.set_blocked(&self.instance, loading != Ok(None));
                match shared.wait_for_lists(&state, loading?, deadline)? {
                    Some(end) => end,
                    None => return Ok(state.cache.snapshot(&self.instance)),
                }
            };
            let _ = tokio::time::timeout_at(wait_until.into(), changes.changed()).await;
        }
    }

    /// Has these kinds watched whole, and returns one that is not listed yet.
    fn loading<'k>(
        &self,
        state: &mut State,
        kinds: &'k BTreeSet<GroupKind>,
    ) -> Result<Option<&'k GroupKind>, ClusterError> {
        let shared = &self.cluster.shared;
        let mut loading = None;
        for kind in kinds {
            if state.catalog.failing_groups.contains(&kind.group) {
                return Err(shared.list_error(kind, "its aggregated API server does not answer"));
            }
            if state.catalog.kinds.get(kind).is_some_and(|served| served.readability == Readability::Unlistable) {
                return Err(shared.list_error(kind, "this kind cannot be listed"));
            }
            let Some(informer) = state.informers.get_mut(kind) else { continue };
            informer.make_whole(shared);
            match informer.state() {
                InformerState::Ready => {}
                InformerState::Loading => loading = Some(kind),
                InformerState::Failed(cause) => return Err(shared.list_error(kind, cause)),
            }
        }
        Ok(loading)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.cluster.shared.state.lock().cache.unsubscribe(&self.instance);
    }
}
