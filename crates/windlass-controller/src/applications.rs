//! The Applications in memory, each with the task that reconciles it.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::{Notify, broadcast};
use windlass_api::{Application, ObjectMeta, Time, names};
use windlass_cluster::Resource;
use windlass_cluster::watch::{self, Event, ordinal};

use crate::metrics::Counts;
use crate::siblings::{Claim, Roster};
use crate::{Context, reconcile};

/// How many changes a subscriber may fall behind before it is told that it has lagged.
const CHANGE_BACKLOG: usize = 1024;

/// How many deleted Applications are remembered, and for how long.
const MAX_DEPARTED: usize = 256;
const DEPARTED_FOR: Duration = Duration::from_secs(60);

const BUSY_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ApplicationKey {
    pub namespace: String,
    pub name: String,
}

pub struct Applications {
    slots: Mutex<HashMap<ApplicationKey, Arc<Slot>>>,
    pub(crate) roster: Roster,
    changes: broadcast::Sender<ApplicationKey>,
    /// The tasks to wake, once, when an Application changes or ends a pass.
    waiters: Mutex<HashMap<ApplicationKey, Vec<Arc<Notify>>>>,
    departed: Mutex<VecDeque<(Instant, Arc<Application>)>>,
    /// The resource version up to which the watch has reported everything.
    watched_version: AtomicU64,
    is_listed: AtomicBool,
    /// Whether the watch is broken, so that there may be Applications that are not known here.
    is_stale: AtomicBool,
    listed: Notify,
}

/// The place of one name. It outlives its Application until the task has tidied up, so a name never has two tasks.
pub(crate) struct Slot {
    pub key: ApplicationKey,
    /// This and `claim` change only within [`Roster::update`].
    pub current: Mutex<Option<Seen>>,
    pub wake: Arc<Notify>,
    pub counts: Arc<Mutex<Counts>>,
    pub claim: Mutex<Option<Claim>>,
    fetch_request: Mutex<Option<Instant>>,
    has_task: bool,
    /// Whether it is this process that reconciles it.
    pub is_here: AtomicBool,
    /// Set while Windlass waits to see whether another controller serves it.
    pub is_left_alone: AtomicBool,
    /// The `reconciledAt` of the last status that was sent from here.
    pub sent_at: Mutex<Option<Time>>,
    /// Since when its task has been writing to the cluster.
    pub writing_since: Mutex<Option<Instant>>,
}

#[derive(Clone)]
pub(crate) struct Seen {
    pub application: Arc<Application>,
    /// When someone else's last change arrived. A fetch that began after this serves whatever that change asked for.
    pub at: Instant,
    /// Whether the stored object has any, since `application` lacks kubectl's.
    pub has_annotations: bool,
}

impl Seen {
    pub fn new(mut application: Application, at: Instant) -> Self {
        let has_annotations = !application.metadata.annotations.is_empty();
        application.metadata.annotations.remove(names::annotation::LAST_APPLIED);
        Self { application: Arc::new(application), at, has_annotations }
    }
}

impl ApplicationKey {
    pub fn of(metadata: &ObjectMeta) -> Self {
        Self { namespace: metadata.namespace.clone(), name: metadata.name.clone() }
    }

    pub fn resource(&self) -> Resource {
        Resource::argo("applications", &self.namespace)
    }
}

impl Default for Applications {
    fn default() -> Self {
        Self {
            slots: Mutex::default(),
            roster: Roster::default(),
            changes: broadcast::Sender::new(CHANGE_BACKLOG),
            waiters: Mutex::default(),
            departed: Mutex::default(),
            watched_version: AtomicU64::new(0),
            is_listed: AtomicBool::new(false),
            is_stale: AtomicBool::new(false),
            listed: Notify::new(),
        }
    }
}

impl Slot {
    pub fn new(key: ApplicationKey, has_task: bool) -> Self {
        Self {
            key,
            current: Mutex::default(),
            wake: Arc::default(),
            counts: Arc::default(),
            claim: Mutex::default(),
            fetch_request: Mutex::default(),
            has_task,
            is_here: false.into(),
            is_left_alone: false.into(),
            sent_at: Mutex::default(),
            writing_since: Mutex::default(),
        }
    }

    /// Has the task look at its repositories as they are after this moment.
    pub fn ask_to_fetch(&self, since: Instant) {
        let mut request = self.fetch_request.lock();
        *request = request.max(Some(since));
        self.wake.notify_one();
    }

    pub fn take_fetch_request(&self) -> Option<Instant> {
        self.fetch_request.lock().take()
    }

    /// Whether its task is held up by slow writes, and so answers nobody.
    pub fn is_busy(&self) -> bool {
        self.writing_since.lock().is_some_and(|since| since.elapsed() > BUSY_AFTER)
    }

    pub fn is_here(&self) -> bool {
        self.is_here.load(Ordering::Relaxed)
    }

    /// Raises a suspicion if someone else has compared an Application that is reconciled here.
    pub fn check_author(&self, context: &Context, old: &Application, new: &Application) {
        if self.is_here() && windlass_core::rival::has_compared(old, new, *self.sent_at.lock()) {
            context.replicas.rival.suspect(&self.key);
        }
    }

    pub fn seen(&self) -> Option<Seen> {
        self.current.lock().clone()
    }
}

impl Applications {
    pub fn get(&self, key: &ApplicationKey) -> Option<Arc<Application>> {
        Some(self.slots.lock().get(key)?.seen()?.application)
    }

    pub fn all(&self) -> Vec<Arc<Application>> {
        self.slots().iter().filter_map(|slot| Some(slot.seen()?.application)).collect()
    }

    /// The last state of an Application that was deleted a moment ago, for a watch that comes just too late.
    pub fn just_deleted(&self, key: &ApplicationKey) -> Option<Arc<Application>> {
        let departed = self.departed.lock();
        let mut recent = departed.iter().filter(|(at, _)| at.elapsed() < DEPARTED_FOR).map(|(_, last)| last);
        recent.find(|last| ApplicationKey::of(&last.metadata) == *key).cloned()
    }

    /// Yields the key of each Application that is added, changed or deleted.
    pub fn subscribe(&self) -> broadcast::Receiver<ApplicationKey> {
        self.changes.subscribe()
    }

    /// Whether the first list has arrived.
    pub fn is_listed(&self) -> bool {
        self.is_listed.load(Ordering::Relaxed)
    }

    pub(crate) fn is_stale(&self) -> bool {
        self.is_stale.load(Ordering::Acquire)
    }

    pub(crate) fn watched_version(&self) -> u64 {
        self.watched_version.load(Ordering::Acquire)
    }

    pub(crate) fn newest_version(&self) -> u64 {
        self.all().iter().map(|application| ordinal(&application.metadata.resource_version)).max().unwrap_or_default()
    }

    pub(crate) fn count(&self) -> usize {
        self.slots.lock().len()
    }

    pub(crate) fn slots(&self) -> Vec<Arc<Slot>> {
        self.slots.lock().values().cloned().collect()
    }

    pub(crate) fn ask_to_fetch(&self, key: &ApplicationKey, since: Instant) {
        self.slots.lock().get(key).inspect(|slot| slot.ask_to_fetch(since));
    }

    pub(crate) fn wake_on_change(&self, key: &ApplicationKey, wake: &Arc<Notify>) {
        let mut waiters = self.waiters.lock();
        let waiting = waiters.entry(key.clone()).or_default();
        if !waiting.iter().any(|other| Arc::ptr_eq(other, wake)) {
            waiting.push(wake.clone());
        }
    }

    pub(crate) fn wake_waiters(&self, key: &ApplicationKey) {
        self.waiters.lock().remove(key).into_iter().flatten().for_each(|waiter| waiter.notify_one());
    }

    fn announce(&self, key: &ApplicationKey) {
        self.wake_waiters(key);
        let _ = self.changes.send(key.clone());
    }

    pub(crate) fn wake(&self, is_concerned: impl Fn(&Application) -> bool) {
        let concerned =
            self.slots().into_iter().filter(|slot| slot.seen().is_some_and(|seen| is_concerned(&seen.application)));
        concerned.for_each(|slot| slot.wake.notify_one());
    }

    /// Takes in the reply to a request of the slot's own task, ahead of the watch. `changed_at` is absent for its own write.
    pub(crate) fn replied(&self, slot: &Arc<Slot>, application: Application, changed_at: Option<Instant>) {
        self.roster.update(slot, || {
            let mut current = slot.current.lock();
            if let Some(seen) = current.as_mut().filter(|seen| is_newer(&application, &seen.application)) {
                *seen = Seen::new(application, changed_at.unwrap_or(seen.at));
                self.announce(&slot.key);
            }
        });
    }

    /// Frees the slot of a deleted Application, unless a namesake has come meanwhile.
    pub(crate) fn retire(&self, slot: &Slot) -> bool {
        let mut slots = self.slots.lock();
        slot.seen().is_none() && slots.remove(&slot.key).is_some()
    }

    /// Takes in the reply to a write made through the API, so that the next read sees it. A new Application is left
    /// to the watch, since it may be deleted again before its reply is here.
    pub fn written(&self, application: Application) {
        let Some(slot) = self.slots.lock().get(&ApplicationKey::of(&application.metadata)).cloned() else { return };
        self.replied(&slot, application, Some(Instant::now()));
        slot.wake.notify_one();
    }

    pub(crate) fn applied(&self, context: &Arc<Context>, application: Application, at: Instant) {
        let key = ApplicationKey::of(&application.metadata);
        let mut slots = self.slots.lock();
        let slot = slots.entry(key.clone()).or_insert_with(|| {
            let slot = Arc::new(Slot::new(key.clone(), context.is_reconciling()));
            if slot.has_task {
                context.passes.spawn(reconcile::run(context.clone(), slot.clone()));
            }
            slot
        });
        self.roster.update(slot, || {
            let mut current = slot.current.lock();
            if current.as_ref().is_none_or(|seen| {
                seen.application.metadata.uid != application.metadata.uid || is_newer(&application, &seen.application)
            }) {
                current.iter().for_each(|seen| slot.check_author(context, &seen.application, &application));
                *current = Some(Seen::new(application, at));
                slot.wake.notify_one();
                self.announce(&key);
            }
        });
    }

    /// For an Application that the server no longer has, and that the watch may never have reported.
    pub(crate) fn deleted_if(&self, key: &ApplicationKey, uid: &str) {
        if self.get(key).is_some_and(|application| application.metadata.uid == uid) {
            self.deleted(key);
        }
    }

    fn deleted(&self, key: &ApplicationKey) {
        let mut slots = self.slots.lock();
        if let Some(slot) = slots.get(key).cloned() {
            if !slot.has_task {
                slots.remove(key);
            }
            let last = self.roster.update(&slot, || slot.current.lock().take());
            let mut departed = self.departed.lock();
            departed.retain(|(at, _)| at.elapsed() < DEPARTED_FOR);
            departed.truncate(MAX_DEPARTED - 1);
            last.into_iter().for_each(|last| departed.push_front((Instant::now(), last.application)));
            slot.wake.notify_one();
            self.announce(key);
        }
    }
}

fn is_newer(new: &Application, old: &Application) -> bool {
    ordinal(&new.metadata.resource_version) > ordinal(&old.metadata.resource_version)
}

/// Returns once every Application has its task.
pub(crate) async fn start(context: &Arc<Context>) {
    tokio::spawn(follow(context.clone()));
    context.applications.listed.notified().await;
}

async fn follow(context: Arc<Context>) {
    let applications = &context.applications;
    let watch = Resource::argo("applications", context.options.application_scope()).into();
    let parse = |json: &str| parse(&context, json);
    watch::follow(&context.api, &watch, parse, |event| {
        let version = match &event {
            Event::Listed(_, version) => *version,
            Event::Applied((_, Some(application))) | Event::Deleted((_, Some(application))) => {
                ordinal(&application.metadata.resource_version)
            }
            _ => 0,
        };
        let is_stale = matches!(event, Event::Failed(_) | Event::Listing);
        match event {
            Event::Listed(listed, _) => replace(&context, listed),
            Event::Applied((_, Some(application))) => applications.applied(&context, application, Instant::now()),
            Event::Applied((key, None)) | Event::Deleted((key, _)) => applications.deleted(&key),
            Event::Failed(error) => tracing::warn!(%error, "cannot watch Applications; trying again"),
            Event::Listing | Event::Resumed => {}
        }
        applications.is_stale.store(is_stale, Ordering::Release);
        applications.watched_version.fetch_max(version, Ordering::Release);
    })
    .await;
}

fn replace(context: &Arc<Context>, listed: Vec<(ApplicationKey, Option<Application>)>) {
    let (applications, now) = (&context.applications, Instant::now());
    let present: HashSet<&ApplicationKey> =
        listed.iter().filter(|(_, found)| found.is_some()).map(|(key, _)| key).collect();
    for slot in applications.slots().iter().filter(|slot| !present.contains(&slot.key)) {
        applications.deleted(&slot.key);
    }
    for application in listed.into_iter().filter_map(|(_, found)| found) {
        applications.applied(context, application, now);
    }
    applications.is_listed.store(true, Ordering::Relaxed);
    applications.listed.notify_one();
}

/// One Application that cannot be read must not stop the watch of the others.
fn parse(context: &Arc<Context>, json: &str) -> Result<(ApplicationKey, Option<Application>), serde_json::Error> {
    #[derive(Deserialize)]
    struct Named {
        metadata: ObjectMeta,
    }

    match serde_json::from_str::<Application>(json) {
        Ok(application) => {
            let key = ApplicationKey::of(&application.metadata);
            let is_ours = context.options.reconciles(&key.namespace);
            Ok((key, is_ours.then_some(application)))
        }
        Err(error) => {
            let key = ApplicationKey::of(&serde_json::from_str::<Named>(json)?.metadata);
            tracing::error!(application = key.name, namespace = key.namespace, %error, "the Application cannot be read, and is left alone");
            if context.is_reconciling() && context.options.reconciles(&key.namespace) {
                tokio::spawn(crate::failures::report_unreadable(
                    context.clone(),
                    key.clone(),
                    serde_json::from_str(json)?,
                ));
            }
            Ok((key, None))
        }
    }
}
