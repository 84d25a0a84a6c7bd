//! Keeps a cluster's watches in step with the kinds that it serves, and knows whether it can be reached.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use windlass_core::catalog::{Catalog, Kind, Readability};
use windlass_core::object::{GroupKind, text};

use crate::api::{Call, Target};
use crate::cache::Arrival;
use crate::cluster::{Shared, State};
use crate::watch::{self, Event, Watch};
use crate::{ApiError, Resource, definitions};

const CHECK_INTERVAL: Duration = Duration::from_secs(30);

/// An aggregated API may gain a kind without any event.
const DISCOVERY_INTERVAL: Duration = Duration::from_secs(300);
const CHECK_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_RECONNECT_WAIT: Duration = Duration::from_secs(5);

/// Discovery lags a little behind a CRD's events, so a change is followed by a few more looks, from this soon.
const FIRST_FOLLOW_UP: Duration = Duration::from_millis(100);

/// A burst of new CRDs costs one discovery in this time.
const MIN_CHECK_GAP: Duration = Duration::from_millis(50);

const DEFINING_KINDS: [(&str, &str); 2] =
    [("apiextensions.k8s.io", "CustomResourceDefinition"), ("apiregistration.k8s.io", "APIService")];

const AGGREGATED_DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

/// The watches of one kind: one, or one for each namespace of a cluster that is limited to some.
pub struct Informer {
    /// Tells these watches' events from those of the ones that they replaced.
    id: u64,
    kind: GroupKind,
    resource: Resource,
    scopes: Vec<(String, InformerState)>,
    /// Whether bodies are watched, and not metadata alone.
    is_whole: bool,
    /// For a kind that cannot be watched: when its latest list began.
    polled_at: Option<Instant>,
    _tasks: Vec<AbortOnDropHandle<()>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InformerState {
    Ready,
    Loading,
    Failed(ApiError),
}

pub async fn run(shared: Arc<Shared>) {
    let (mut wait, mut has_lost_answer) = (CHECK_INTERVAL, false);
    loop {
        let started = Instant::now();
        let was_up = {
            let state = shared.state.lock();
            state.connected_at.is_some() && state.failure.is_none()
        };
        let found = match discover(&shared).await {
            // One lost answer is no outage, and treating it as one would cost a list of everything.
            Err(_) if was_up && !has_lost_answer => discover(&shared).await,
            found => found,
        };
        if found.is_err() {
            wait = if was_up { FIRST_FOLLOW_UP } else { wait.min(MAX_RECONNECT_WAIT) };
        }
        adopt(&shared, found, started);
        sleep(MIN_CHECK_GAP).await;
        let is_asked;
        (is_asked, has_lost_answer) = loop {
            let is_asked = timeout(wait, shared.rediscover.notified()).await.is_ok();
            if is_asked || wait < CHECK_INTERVAL {
                break (is_asked, false);
            }
            match is_unchanged(&shared).await {
                Ok(true) => {}
                other => break (false, other.is_err()),
            }
        };
        wait = if is_asked && was_up { FIRST_FOLLOW_UP } else { CHECK_INTERVAL.min(wait * 4) };
    }
}

/// Whether the cluster still answers, and must have the kinds that it had. That takes one small request.
async fn is_unchanged(shared: &Shared) -> Result<bool, ApiError> {
    let known = {
        let state = shared.state.lock();
        knows_kinds(&state, Instant::now()).then(|| state.version.clone())
    };
    Ok(known.is_some() && Some(version(shared).await?) == known)
}

/// Whether any change of the cluster's kinds since the last discovery would have been heard of.
fn knows_kinds(state: &State, now: Instant) -> bool {
    let watches = state.informers.values().filter(|informer| defines_kinds(&informer.kind));
    let is_recent = |since: Instant| now < since + DISCOVERY_INTERVAL && Some(since) > state.kinds_listed_at;
    watches.filter(|informer| informer.state() == InformerState::Ready).count() == DEFINING_KINDS.len()
        && state.failure.is_none()
        && state.catalog.failing_groups.is_empty()
        && state.checked_from.is_some_and(is_recent)
}

fn defines_kinds(kind: &GroupKind) -> bool {
    DEFINING_KINDS.iter().any(|(group, name)| kind.is(group, name))
}

async fn get(shared: &Shared, path: &str, accept: &str) -> Result<Value, ApiError> {
    shared.api.send_at_once(Call { accept, ..Call::get(Target::Path(path)) }, CHECK_TIMEOUT).await?.value()
}

async fn version(shared: &Shared) -> Result<String, ApiError> {
    let version = get(shared, "/version", "application/json").await?;
    // Managed clusters add their own suffix, which a chart would take for a pre-release.
    Ok(text(&version["gitVersion"]).split(['-', '+']).next().unwrap_or_default().to_owned())
}

async fn discover(shared: &Shared) -> Result<(Catalog, String), ApiError> {
    let [core, groups] = ["/api", "/apis"].map(|path| get(shared, path, AGGREGATED_DISCOVERY));
    // Of several failures, always the same is reported, so that an outage has one message.
    let (version, core, groups) = tokio::join!(version(shared), core, groups);
    let (version, catalog) = (version?, Catalog::from_discovery(&[core?, groups?]));
    if !catalog.kinds.contains_key(&GroupKind::new("", "Namespace")) {
        return Err(ApiError::Malformed("no aggregated discovery, which Kubernetes has from 1.30".into()));
    }
    Ok((catalog, version))
}

fn adopt(shared: &Arc<Shared>, found: Result<(Catalog, String), ApiError>, started: Instant) {
    let server = &shared.spec.server;
    let mut state = shared.state.lock();
    state.checked_from = Some(started);
    match found {
        Err(failure) if state.failure.as_ref() == Some(&failure) => {}
        Err(failure) => {
            tracing::warn!(server, %failure, "the cluster cannot be reached");
            state.failure = Some(failure);
            state.cache.wake_all();
        }
        Ok((catalog, version)) => {
            let is_reconnected = state.failure.take().is_some() || state.connected_at.is_none();
            if is_reconnected {
                tracing::info!(server, version, "connected to the cluster");
                state.connected_at = Some(Instant::now());
                // Its watches may hang on connections that died without notice.
                state.informers.values_mut().for_each(|informer| informer.restart(shared));
            }
            if state.version != version {
                shared.schemas.clear();
            }
            if is_reconnected || *state.catalog != catalog || state.version != version {
                (state.catalog, state.version) = (Arc::new(catalog), version);
                align_informers(shared, &mut state);
                state.cache.wake_all();
            }
        }
    }
    shared.changed.send_replace(());
}

fn align_informers(shared: &Arc<Shared>, state: &mut State) {
    let State { informers, catalog, cache, .. } = state;
    for (kind, _) in informers
        .extract_if(|kind, _| !catalog.kinds.contains_key(kind) && !catalog.failing_groups.contains(&kind.group))
    {
        cache.drop_kind(&kind);
    }
    for (kind, served) in &catalog.kinds {
        let is_wanted = served.readability == Readability::Watchable || informers.contains_key(kind);
        if is_wanted && informers.get(kind).is_none_or(|informer| !informer.reads(kind, served)) {
            // A Pod's images are not in its metadata.
            let is_whole = kind.is("", "Pod") || informers.get(kind).is_some_and(|informer| informer.is_whole);
            informers.extend(Informer::start(shared, kind, served, is_whole).map(|informer| (kind.clone(), informer)));
        }
    }
}

/// Has a kind that cannot be watched listed, unless it has been since that moment. Such kinds are listed only for the
/// Applications that use them, since some are computed for each request, at a great cost.
pub fn poll(shared: &Arc<Shared>, state: &mut State, kind: &GroupKind, since: Option<Instant>) {
    let served = state.catalog.kinds.get(kind).filter(|served| served.readability == Readability::Listable);
    match (served, state.informers.get_mut(kind)) {
        (Some(served), None) => {
            state
                .informers
                .extend(Informer::start(shared, kind, served, true).map(|informer| (kind.clone(), informer)));
        }
        (Some(_), Some(informer)) if informer.polled_at < since => informer.restart(shared),
        _ => {}
    }
}

/// Has the bodies of the kind that this CRD defines read anew, and watched from there.
pub fn list_again(shared: &Arc<Shared>, state: &mut State, crd_name: &str) {
    let is_concerned = |informer: &&mut Informer| informer.is_whole && informer.resource.crd_name() == crd_name;
    state.informers.values_mut().filter(is_concerned).for_each(|informer| informer.restart(shared));
}

fn scopes(shared: &Shared, kind: &GroupKind, served: &Kind) -> Vec<String> {
    let spec = &shared.spec;
    if served.readability == Readability::Unlistable || shared.filter.excludes(&kind.group, &kind.kind, &spec.server) {
        Vec::new()
    } else if served.is_namespaced && !spec.namespaces.is_empty() {
        spec.namespaces.clone()
    } else {
        spec.covers("").then(String::new).into_iter().collect()
    }
}

fn resource(kind: &GroupKind, served: &Kind) -> Resource {
    Resource::new(&kind.group, served.preferred_version(), &served.plural, "")
}

impl Informer {
    /// None for a kind that is not to be read.
    fn start(shared: &Arc<Shared>, kind: &GroupKind, served: &Kind, is_whole: bool) -> Option<Self> {
        let scopes: Vec<_> =
            scopes(shared, kind, served).into_iter().map(|scope| (scope, InformerState::Loading)).collect();
        if scopes.is_empty() {
            return None;
        }
        let (resource, polled_at) =
            (resource(kind, served), (served.readability == Readability::Listable).then(Instant::now));
        let mut informer =
            Self { id: 0, kind: kind.clone(), resource, scopes, is_whole, polled_at, _tasks: Vec::new() };
        informer.restart(shared);
        Some(informer)
    }

    fn reads(&self, kind: &GroupKind, served: &Kind) -> bool {
        self.resource == resource(kind, served)
            && self.polled_at.is_some() == (served.readability == Readability::Listable)
    }

    pub fn state(&self) -> InformerState {
        let mut states = self.scopes.iter().map(|(_, state)| state);
        let failure = states.clone().find(|state| matches!(state, InformerState::Failed(_)));
        failure
            .or_else(|| states.find(|state| **state == InformerState::Loading))
            .cloned()
            .unwrap_or(InformerState::Ready)
    }

    pub fn make_whole(&mut self, shared: &Arc<Shared>) {
        if !std::mem::replace(&mut self.is_whole, true) {
            self.restart(shared);
        }
    }

    fn restart(&mut self, shared: &Arc<Shared>) {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        self.id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        self._tasks.clear();
        self.polled_at = self.polled_at.map(|_| Instant::now());
        for (scope, state) in &mut self.scopes {
            *state = InformerState::Loading;
            let resource = Resource { namespace: scope.clone(), ..self.resource.clone() };
            let watch = Watch { is_metadata_only: !self.is_whole, ..resource.into() };
            self._tasks.push(AbortOnDropHandle::new(tokio::spawn(run_informer(
                shared.clone(),
                self.kind.clone(),
                watch,
                self.id,
                self.polled_at.is_none(),
            ))));
        }
    }
}

async fn run_informer(shared: Arc<Shared>, kind: GroupKind, watch: Watch, id: u64, is_watchable: bool) {
    let (scope, version) = (&watch.resource.namespace, (!watch.is_metadata_only).then_some(&*watch.resource.version));
    let parse = |json: &str| {
        Arrival::parse(json, &kind, version, &shared.tracking, |key| shared.state.lock().cache.is_wanted(key))
    };
    let defines_kinds = defines_kinds(&kind);
    let mut listed_since = 0;
    let on_event = |event: Event<Arrival>| {
        let mut state = shared.state.lock();
        match &event {
            Event::Applied(arrival) => definitions::observe(&shared, &mut state, arrival),
            Event::Deleted(arrival) => definitions::observe_deletion(&shared, &mut state, arrival),
            Event::Listed(all, _) => all.iter().for_each(|arrival| definitions::observe(&shared, &mut state, arrival)),
            Event::Listing | Event::Failed(_) | Event::Resumed => {}
        }
        let State { informers, cache, kinds_listed_at, .. } = &mut *state;
        let informer = informers.get_mut(&kind).filter(|informer| informer.id == id);
        let Some((_, scope_state)) =
            informer.and_then(|informer| informer.scopes.iter_mut().find(|(name, _)| name == scope))
        else {
            return;
        };
        let is_deletion = matches!(event, Event::Deleted(_));
        let new_state = match event {
            Event::Applied(arrival) | Event::Deleted(arrival) => {
                if defines_kinds {
                    shared.rediscover.notify_one();
                    if shared.schemas.forget_crd(&arrival.key.name) {
                        cache.wake_all();
                    }
                }
                return cache.watched(scope, arrival, is_deletion);
            }
            Event::Listing => return listed_since = cache.serial(),
            Event::Listed(arrivals, position) => {
                cache.listed(&kind, scope, arrivals, position, listed_since);
                if defines_kinds {
                    *kinds_listed_at = Some(Instant::now());
                }
                InformerState::Ready
            }
            Event::Resumed => InformerState::Ready,
            Event::Failed(failure) => InformerState::Failed(failure),
        };
        let old_state = std::mem::replace(scope_state, new_state.clone());
        if let InformerState::Failed(failure) = &new_state
            && !matches!(old_state, InformerState::Failed(_))
        {
            match failure.code() {
                // The cluster is unreachable, or the kind is gone.
                None | Some(401 | 404) => shared.rediscover.notify_one(),
                Some(403) => tracing::debug!(server = shared.spec.server, %kind, "not allowed to watch this kind"),
                Some(_) => tracing::warn!(server = shared.spec.server, %kind, %failure, "cannot watch this kind"),
            }
        }
        if std::mem::discriminant(&old_state) != std::mem::discriminant(&new_state) {
            cache.wake_users_of(&kind);
            shared.changed.send_replace(());
        }
    };
    if is_watchable {
        watch::follow(&shared.api, &watch, parse, on_event).await;
    } else {
        Box::pin(watch::list_once(&shared.api, &watch, parse, on_event)).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn discovery_is_spared_only_while_every_change_of_the_kinds_would_be_heard_of() {
        let (start, second) = (Instant::now(), Duration::from_secs(1));
        let state = |watch: InformerState| {
            let informers = DEFINING_KINDS.map(|(group, name)| {
                let (kind, scopes) = (GroupKind::new(group, name), vec![(String::new(), watch.clone())]);
                let (id, resource, is_whole, polled_at, _tasks) = Default::default();
                (kind.clone(), Informer { id, kind, resource, scopes, is_whole, polled_at, _tasks })
            });
            let (kinds_listed_at, checked_from) = (Some(start), Some(start + second));
            State { informers: informers.into(), kinds_listed_at, checked_from, ..State::default() }
        };
        let (ready, soon) = (|| state(InformerState::Ready), start + CHECK_INTERVAL);
        assert!(knows_kinds(&ready(), soon));
        assert!(!knows_kinds(&ready(), soon + DISCOVERY_INTERVAL));
        for doubtful in [
            state(InformerState::Loading),
            state(InformerState::Failed(ApiError::Timeout(1))),
            State { informers: Default::default(), ..ready() },
            State { kinds_listed_at: Some(start + second * 2), ..ready() },
            State { failure: Some(ApiError::Timeout(1)), ..ready() },
        ] {
            assert!(!knows_kinds(&doubtful, soon));
        }
    }
}
