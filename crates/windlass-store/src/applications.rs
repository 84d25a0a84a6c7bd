//! The Applications in memory.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Deserialize;
use tokio::sync::{Notify, broadcast};
use windlass_api::{Application, names};
use windlass_cluster::watch::{self, Event, ordinal};
use windlass_core::object::ApplicationKey;

use crate::{Author, Change, Observers, Store, applications_in};

/// How many changes a subscriber may fall behind before it is told that it has lagged.
const CHANGE_BACKLOG: usize = 1024;

/// How many deleted Applications are remembered, and for how long.
const MAX_DEPARTED: usize = 256;
const DEPARTED_FOR: Duration = Duration::from_secs(60);

pub struct Applications {
    stored: Mutex<HashMap<ApplicationKey, Stored>>,
    observers: Observers,
    changes: broadcast::Sender<ApplicationKey>,
    departed: Mutex<VecDeque<(Instant, Arc<Application>)>>,
    is_current: AtomicBool,
    listed: Notify,
}

#[derive(Clone)]
pub struct Stored {
    pub application: Arc<Application>,
    /// When someone else's last change arrived. A fetch that began after this serves whatever that change asked for.
    pub changed_at: Instant,
    /// Whether the object in Kubernetes has any, since `application` lacks kubectl's.
    pub has_annotations: bool,
}

#[derive(Deserialize)]
struct Identified {
    metadata: Identity,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Identity {
    namespace: String,
    name: String,
    uid: String,
    resource_version: String,
}

impl Identity {
    fn key(&self) -> ApplicationKey {
        ApplicationKey { namespace: self.namespace.clone(), name: self.name.clone() }
    }
}

impl Stored {
    fn new(mut application: Application, changed_at: Instant) -> Self {
        let has_annotations = !application.metadata.annotations.is_empty();
        application.metadata.annotations.remove(names::annotation::LAST_APPLIED);
        Self { application: Arc::new(application), changed_at, has_annotations }
    }

    fn is_older_than(&self, other: &Self) -> bool {
        self.version() < other.version()
    }

    fn version(&self) -> u64 {
        ordinal(&self.application.metadata.resource_version)
    }
}

impl Applications {
    pub(crate) fn new(observers: Observers) -> Self {
        let (stored, departed, is_current, listed) = Default::default();
        Self { stored, observers, changes: broadcast::Sender::new(CHANGE_BACKLOG), departed, is_current, listed }
    }

    pub fn get(&self, key: &ApplicationKey) -> Option<Arc<Application>> {
        Some(self.stored.lock().get(key)?.application.clone())
    }

    pub fn all(&self) -> Vec<Arc<Application>> {
        self.stored.lock().values().map(|stored| stored.application.clone()).collect()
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

    /// Whether they have been listed, and their watch has not failed since it last worked.
    pub fn is_current(&self) -> bool {
        self.is_current.load(Ordering::Relaxed)
    }

    /// Takes in the reply to a request ahead of the watch, so that the next read sees it. A new Application is left to
    /// the watch, since it may be deleted again before its reply is here.
    pub fn written(&self, application: Application, author: Author) {
        self.replied(Stored::new(application, Instant::now()), author);
    }

    /// As [`Self::written`], for what [`Self::read`] has returned.
    pub fn replied(&self, new: Stored, author: Author) {
        let (key, mut all) = (ApplicationKey::of(&new.application.metadata), self.stored.lock());
        if let Some(old) = all.get(&key).filter(|old| old.is_older_than(&new)) {
            let changed_at = if author == Author::Task { old.changed_at } else { new.changed_at };
            self.put(&mut all, key, Stored { changed_at, ..new }, author);
        }
    }

    /// Each write comes back twice, in its reply and in the watch. Only the first to arrive is parsed.
    pub fn read(&self, json: &str) -> Result<Stored, serde_json::Error> {
        let Identified { metadata } = serde_json::from_str(json)?;
        let is_it = |known: &&Stored| {
            let known = &known.application.metadata;
            (&known.uid, &known.resource_version) == (&metadata.uid, &metadata.resource_version)
        };
        let known = self.stored.lock().get(&metadata.key()).filter(is_it).cloned();
        known.map_or_else(|| Ok(Stored::new(serde_json::from_str(json)?, Instant::now())), Ok)
    }

    /// Takes in an Application that exists, whether or not it is known.
    pub fn applied(&self, application: Application, at: Instant) {
        self.found(Stored::new(application, at));
    }

    fn found(&self, new: Stored) {
        let (metadata, mut all) = (&new.application.metadata, self.stored.lock());
        let key = ApplicationKey::of(metadata);
        if all.get(&key).is_none_or(|old| old.application.metadata.uid != metadata.uid || old.is_older_than(&new)) {
            self.put(&mut all, key, new, Author::Other);
        }
    }

    fn put(&self, all: &mut HashMap<ApplicationKey, Stored>, key: ApplicationKey, new: Stored, author: Author) {
        self.observers.notify(Change::Application { key: &key, old: all.get(&key), new: Some(&new), author });
        all.insert(key.clone(), new);
        let _ = self.changes.send(key);
    }

    /// For an Application that the server no longer has, and that the watch may never have reported.
    pub fn deleted_if(&self, key: &ApplicationKey, uid: &str) {
        self.delete(key, |old| old.application.metadata.uid == uid);
    }

    fn delete(&self, key: &ApplicationKey, is_meant: impl Fn(&Stored) -> bool) {
        let mut all = self.stored.lock();
        let Some(old) = all.get(key).is_some_and(is_meant).then(|| all.remove(key)).flatten() else { return };
        self.observers.notify(Change::Application { key, old: Some(&old), new: None, author: Author::Other });
        let mut departed = self.departed.lock();
        departed.retain(|(at, _)| at.elapsed() < DEPARTED_FOR);
        departed.truncate(MAX_DEPARTED - 1);
        departed.push_front((Instant::now(), old.application));
        let _ = self.changes.send(key.clone());
    }

    fn replace(&self, listed: Vec<(ApplicationKey, Option<Stored>)>) {
        let present: HashSet<&ApplicationKey> =
            listed.iter().filter(|(_, found)| found.is_some()).map(|(key, _)| key).collect();
        let gone: Vec<ApplicationKey> =
            self.stored.lock().keys().filter(|key| !present.contains(key)).cloned().collect();
        gone.iter().for_each(|key| self.delete(key, |_| true));
        let now = Instant::now();
        listed.into_iter().filter_map(|(_, found)| found).for_each(|new| self.found(Stored { changed_at: now, ..new }));
        self.is_current.store(true, Ordering::Relaxed);
        self.listed.notify_one();
    }
}

/// Returns once the Applications are known.
pub(crate) async fn start(store: &Arc<Store>) {
    tokio::spawn(follow(store.clone()));
    store.applications.listed.notified().await;
}

async fn follow(store: Arc<Store>) {
    let (applications, watch) = (&store.applications, applications_in(store.namespaces.application_scope()).into());
    let on_event = |event: Event<(ApplicationKey, Option<Stored>)>| {
        let version = match &event {
            Event::Listed(_, version) => *version,
            Event::Applied((_, Some(stored))) | Event::Deleted((_, Some(stored))) => stored.version(),
            _ => 0,
        };
        let is_stale = matches!(event, Event::Failed(_) | Event::Listing);
        match event {
            Event::Listed(listed, _) => applications.replace(listed),
            Event::Applied((_, Some(stored))) => applications.found(stored),
            Event::Applied((key, None)) | Event::Deleted((key, _)) => applications.delete(&key, |_| true),
            Event::Failed(error) => {
                applications.is_current.store(false, Ordering::Relaxed);
                tracing::warn!(%error, "cannot watch Applications; trying again");
            }
            Event::Resumed => applications.is_current.store(true, Ordering::Relaxed),
            Event::Listing => {}
        }
        store.observers.notify(Change::Watched { version, is_stale });
    };
    watch::follow(&store.api, &watch, |json| parse(&store, json), on_event).await;
}

/// One Application that cannot be read must not stop the watch of the others.
fn parse(store: &Store, json: &str) -> Result<(ApplicationKey, Option<Stored>), serde_json::Error> {
    match store.applications.read(json) {
        Ok(stored) => {
            let key = ApplicationKey::of(&stored.application.metadata);
            let is_ours = store.namespaces.reconciles(&key.namespace);
            Ok((key, is_ours.then_some(stored)))
        }
        Err(error) => {
            let key = serde_json::from_str::<Identified>(json)?.metadata.key();
            if store.namespaces.reconciles(&key.namespace) {
                tracing::error!(application = key.name, namespace = key.namespace, %error, "the Application cannot be read, and is left alone");
                store.observers.notify(Change::Unreadable { key: &key, json });
            }
            Ok((key, None))
        }
    }
}
