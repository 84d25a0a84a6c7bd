//! Hands every stored version of a subscribed Application to that Application's worker.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};
use prometheus_client::registry::Registry;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::{Semaphore, watch};
use tokio_util::task::TaskTracker;
use windlass_api::names::NOTIFICATIONS_CONFIG_MAP;
use windlass_api::names::annotation::NOTIFIED;
use windlass_api::{Application, StringMap};
use windlass_core::conditions::ConditionType;
use windlass_core::object::ApplicationKey;
use windlass_inspect::Context;
use windlass_reconcile::{Drift, Event};
use windlass_store::{Change, SettingsObjects};

use crate::metrics::Metrics;
use crate::services::Threads;
use crate::worker::{self, Input};
use crate::{Config, Destination, Subscriptions, conflicting};

pub struct Notifier {
    pub(crate) context: Arc<Context>,
    pub(crate) metrics: Metrics,
    /// Whether no Pod of Argo CD's notifications controller runs.
    pub(crate) is_clear: watch::Sender<bool>,
    /// Whether that controller may be running elsewhere.
    pub(crate) defers: AtomicBool,
    config: RwLock<Arc<Config>>,
    lanes: Mutex<HashMap<Destination, Weak<Semaphore>>>,
    notices: Mutex<Option<UnboundedReceiver<Notice>>>,
    workers: TaskTracker,
}

enum Notice {
    Stored(ApplicationKey, Option<Arc<Application>>),
    Healed(ApplicationKey, Vec<Drift>),
    /// A name says that only that project has changed.
    Rules(Option<String>),
}

/// What a [`Config`] was read from: the ConfigMap, the Secret's resource version and the address.
type Origin = (Option<StringMap>, Option<String>, String);

struct Dispatcher {
    notifier: Arc<Notifier>,
    applications: HashMap<ApplicationKey, (Arc<Application>, Option<UnboundedSender<Input>>)>,
    origin: Option<Origin>,
    threads: Threads,
    follows_pods: bool,
}

impl Config {
    pub fn of(objects: &SettingsObjects) -> Self {
        read(objects, &Threads::default())
    }
}

fn url(objects: &SettingsObjects) -> String {
    objects
        .config_maps
        .get(windlass_store::seen::CONFIG.name)
        .and_then(|data| data.get("url"))
        .cloned()
        .unwrap_or_default()
}

fn read(objects: &SettingsObjects, threads: &Threads) -> Config {
    let secrets = objects.notifications_secret.as_ref().map_or_else(BTreeMap::new, |secret| secret.data.clone());
    let data = objects.config_maps.get(NOTIFICATIONS_CONFIG_MAP).cloned().unwrap_or_default();
    Config::read_with(&data, secrets, &url(objects), threads)
}

impl Notifier {
    /// The store must not have been started.
    pub fn new(context: Arc<Context>) -> Arc<Self> {
        let (sender, notices) = mpsc::unbounded_channel();
        context.store.observe(move |change| {
            let notice = match change {
                Change::Application { key, new, .. } => {
                    Notice::Stored((*key).clone(), new.map(|new| new.application.clone()))
                }
                Change::Event(application, Event::SelfHealed(drift)) => {
                    Notice::Healed(ApplicationKey::of(&application.metadata), drift.clone())
                }
                Change::Rules { project } => Notice::Rules(project.map(Into::into)),
                _ => return,
            };
            let _ = sender.send(notice);
        });
        let (metrics, is_clear, defers, config, lanes, workers) = Default::default();
        Arc::new(Self {
            context,
            metrics,
            is_clear,
            defers,
            config,
            lanes,
            notices: Mutex::new(Some(notices)),
            workers,
        })
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        self.metrics.register(registry);
    }

    /// The store must have been started.
    pub fn start(self: &Arc<Self>) {
        let Some(notices) = self.notices.lock().take() else { return };
        let has_record = |application: &Arc<Application>| application.metadata.annotation(NOTIFIED).is_some();
        self.defers.store(self.context.store.applications.all().iter().any(has_record), Ordering::Relaxed);
        let (applications, origin, threads, follows_pods) = Default::default();
        tokio::spawn(Dispatcher { notifier: self.clone(), applications, origin, threads, follows_pods }.run(notices));
    }

    /// Returns once the messages that are on their way have been recorded. The store must have been told to stop.
    pub async fn finish(&self) {
        self.workers.close();
        self.workers.wait().await;
    }

    pub(crate) fn config(&self) -> Arc<Config> {
        self.config.read().clone()
    }

    /// Limits how many messages are on their way to one destination, of all Applications together.
    pub(crate) fn lane(&self, destination: &Destination, width: usize) -> Arc<Semaphore> {
        let mut lanes = self.lanes.lock();
        lanes.get(destination).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lane = Arc::new(Semaphore::new(width));
            lanes.retain(|_, lane| lane.strong_count() > 0);
            lanes.insert(destination.clone(), Arc::downgrade(&lane));
            lane
        })
    }
}

impl Dispatcher {
    async fn run(mut self, mut notices: UnboundedReceiver<Notice>) {
        let mut objects = self.notifier.context.store.settings_objects.subscribe();
        objects.mark_changed();
        loop {
            tokio::select! {
                biased;
                Ok(()) = objects.changed() => {
                    let current = objects.borrow_and_update().clone();
                    current.inspect(|current| self.configure(current));
                }
                Some(notice) = notices.recv() => self.take_in(notice),
                else => return,
            }
        }
    }

    fn configure(&mut self, objects: &SettingsObjects) {
        let version = objects.notifications_secret.as_ref().map(|secret| secret.metadata.resource_version.clone());
        let origin = Some((objects.config_maps.get(NOTIFICATIONS_CONFIG_MAP).cloned(), version, url(objects)));
        if std::mem::replace(&mut self.origin, origin) == self.origin {
            return;
        }
        let (config, known) = (read(objects, &self.threads), self.notifier.config().warnings());
        config
            .warnings()
            .iter()
            .filter(|warning| !known.contains(warning))
            .for_each(|warning| tracing::warn!("{warning}"));
        *self.notifier.config.write() = Arc::new(config);
        self.take_in(Notice::Rules(None));
    }

    fn take_in(&mut self, notice: Notice) {
        match notice {
            Notice::Stored(key, None) => drop(self.applications.remove(&key)),
            Notice::Stored(key, Some(application)) => {
                let is_same = |(old, _): &(Arc<Application>, _)| old.metadata.uid == application.metadata.uid;
                let worker = self.applications.remove(&key).filter(is_same).and_then(|(_, worker)| worker);
                self.applications.insert(key.clone(), (application.clone(), worker));
                self.tell(&key, Input::Stored(application));
            }
            Notice::Healed(key, drift) => self.tell(&key, Input::Healed(drift)),
            Notice::Rules(project) => {
                let is_concerned = |application: &Application| {
                    project.as_ref().is_none_or(|name| application.spec.project_name() == name)
                };
                let concerned = self.applications.iter().filter(|(_, (application, _))| is_concerned(application));
                Vec::from_iter(concerned.map(|(key, _)| key.clone()))
                    .iter()
                    .for_each(|key| self.tell(key, Input::Rules));
            }
        }
    }

    /// Starts the worker if the Application has come to need one.
    fn tell(&mut self, key: &ApplicationKey, input: Input) {
        let (notifier, Some((application, worker))) = (&self.notifier, self.applications.get_mut(key)) else { return };
        if worker.as_ref().is_some_and(|worker| worker.send(input).is_ok()) {
            return;
        }
        let store = &notifier.context.store;
        let project = store.projects.get(application.spec.project_name());
        let has_warning =
            application.status.conditions.iter().any(|found| found.kind == ConditionType::NotificationWarning);
        if !has_warning && Subscriptions::of(&notifier.config(), application, project.as_deref()).is_empty() {
            return;
        }
        if !std::mem::replace(&mut self.follows_pods, true) {
            let notifier = notifier.clone();
            tokio::spawn(async move { conflicting::follow_pods(&notifier.context.store, &notifier.is_clear).await });
        }
        let (sender, inputs) = mpsc::unbounded_channel();
        notifier.workers.spawn(worker::run(notifier.clone(), application.clone(), inputs));
        *worker = Some(sender);
    }
}
