//! Hands every stored version of a subscribed Application to that Application's worker.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};
use prometheus_client::registry::Registry;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::{Semaphore, watch};
use tokio_util::task::TaskTracker;
use windlass_api::names::NOTIFICATIONS_CONFIG_MAP;
use windlass_api::{AppProject, Application, StringMap};
use windlass_core::conditions::ConditionType;
use windlass_core::object::ApplicationKey;
use windlass_core::project::matches_namespace;
use windlass_inspect::Context;
use windlass_reconcile::{Drift, Event};
use windlass_store::seen::{CONFIG, TLS_CERTS};
use windlass_store::{Change, SettingsObjects, Store};

use crate::metrics::Metrics;
use crate::services::Shared;
use crate::worker::{self, Input};
use crate::{Config, Destination, Subject, Subscriptions, conflicting};

pub struct Notifier {
    pub(crate) context: Arc<Context>,
    pub(crate) metrics: Metrics,
    /// Whether no Pod of Argo CD's notifications controller runs.
    pub(crate) is_clear: watch::Sender<bool>,
    /// Whether that controller may be running elsewhere. It may, until it has left a message alone.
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

/// What a [`Config`] was read from: the ConfigMap, the authorities, the Secret's resource version and the address.
type Origin = ([StringMap; 2], Option<String>, String);

struct Dispatcher {
    notifier: Arc<Notifier>,
    applications: HashMap<ApplicationKey, (Arc<Application>, Option<UnboundedSender<Input>>)>,
    origin: Option<Origin>,
    shared: Shared,
    follows_pods: bool,
}

impl Config {
    pub fn of(objects: &SettingsObjects) -> Self {
        Self::with_data(objects, &data_of(objects, NOTIFICATIONS_CONFIG_MAP))
    }

    /// With `data` in place of the ConfigMap's.
    pub fn with_data(objects: &SettingsObjects, data: &StringMap) -> Self {
        read(objects, data, &Shared::default())
    }
}

impl Subject {
    pub fn of(store: &Store, application: Arc<Application>, drift: Vec<Drift>) -> Self {
        Self { project: project_of(store, &application), application, drift, is_resumed: false }
    }
}

/// None where the project does not admit the Application, which must then get neither its recipients nor its repositories.
fn project_of(store: &Store, application: &Application) -> Option<Arc<AppProject>> {
    let project = store.projects.get(application.spec.project_name());
    project.filter(|project| admits(project, &application.metadata.namespace, &store.namespaces.control_plane))
}

pub(crate) fn admits(project: &AppProject, namespace: &str, control_namespace: &str) -> bool {
    namespace == control_namespace
        || project.spec.source_namespaces.iter().any(|rule| matches_namespace(rule, namespace))
}

fn data_of(objects: &SettingsObjects, name: &str) -> StringMap {
    objects.config_maps.get(name).cloned().unwrap_or_default()
}

fn url(objects: &SettingsObjects) -> String {
    objects.config_maps.get(CONFIG.name).and_then(|data| data.get("url")).cloned().unwrap_or_default()
}

fn read(objects: &SettingsObjects, data: &StringMap, shared: &Shared) -> Config {
    let secrets = objects.notifications_secret.as_ref().map_or_else(BTreeMap::new, |secret| secret.data.clone());
    let shared = Shared { authorities: data_of(objects, TLS_CERTS.name).into(), ..shared.clone() };
    Config::read_with(data, secrets, &url(objects), &shared)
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
        let (metrics, is_clear, config, lanes, workers) = Default::default();
        Arc::new(Self {
            context,
            metrics,
            is_clear,
            defers: true.into(),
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
        let (applications, origin, shared, follows_pods) = Default::default();
        tokio::spawn(Dispatcher { notifier: self.clone(), applications, origin, shared, follows_pods }.run(notices));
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
        let config_maps = [NOTIFICATIONS_CONFIG_MAP, TLS_CERTS.name].map(|name| data_of(objects, name));
        let origin = Some((config_maps.clone(), version, url(objects)));
        if std::mem::replace(&mut self.origin, origin) == self.origin {
            return;
        }
        let (config, known) = (read(objects, &config_maps[0], &self.shared), self.notifier.config().warnings());
        config
            .warnings()
            .iter()
            .filter(|warning| !known.contains(warning))
            .for_each(|warning| tracing::warn!("{warning}"));
        // The first Application would otherwise pass through its first states while the Pods are listed.
        if config.service_names().next().is_some() {
            self.follow_pods();
        }
        *self.notifier.config.write() = Arc::new(config);
        self.take_in(Notice::Rules(None));
    }

    fn follow_pods(&mut self) {
        if !std::mem::replace(&mut self.follows_pods, true) {
            let notifier = self.notifier.clone();
            tokio::spawn(async move { conflicting::follow_pods(&notifier.context.store, &notifier.is_clear).await });
        }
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
        let project = project_of(&notifier.context.store, application);
        let has_warning =
            application.status.conditions.iter().any(|found| found.kind == ConditionType::NotificationWarning);
        if !has_warning && Subscriptions::of(&notifier.config(), application, project.as_deref()).is_empty() {
            return;
        }
        let (sender, inputs) = mpsc::unbounded_channel();
        notifier.workers.spawn(worker::run(notifier.clone(), application.clone(), inputs));
        *worker = Some(sender);
        self.follow_pods();
    }
}
