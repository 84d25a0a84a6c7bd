//! What the controller's tasks share, and how the store's changes reach them.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use jiff::SignedDuration;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use windlass_core::conflicting_controller::has_compared;
use windlass_core::object::ApplicationKey;
use windlass_inspect::Context;
use windlass_reconcile::Installation;
use windlass_reconcile::ownership::{Event, Index};
use windlass_store::leases::Kind;
use windlass_store::{Author, Change, Store, Stored};

use crate::metrics::{self, Metrics};
use crate::replicas::{self, Replicas};
use crate::tasks::Tasks;
use crate::{failures, head_start, projects};

pub struct Options {
    pub sync_timeout: Option<SignedDuration>,
    /// The labels of Applications that `argocd_app_labels` reports.
    pub metric_labels: Vec<String>,
}

pub struct Controller {
    pub(crate) store: Arc<Store>,
    pub(crate) context: Arc<Context>,
    pub(crate) installation: Arc<Installation>,
    pub(crate) tasks: Tasks,
    pub(crate) ownership: Mutex<Index>,
    pub(crate) replicas: Replicas,
    pub(crate) metrics: Metrics,
}

impl Controller {
    /// The store must not have been started. Each Application gets its task as the store comes to know it.
    pub fn new(context: Arc<Context>, Options { sync_timeout, metric_labels }: Options) -> Arc<Self> {
        let (store, approval_key) = (context.store.clone(), context.approval_key.clone());
        let controller = Arc::new(Self {
            installation: Arc::new(Installation { namespaces: store.namespaces.clone(), approval_key, sync_timeout }),
            tasks: Tasks::default(),
            ownership: Mutex::new(Index::new(fastrand::u64(..))),
            replicas: Replicas::default(),
            metrics: Metrics::new(metric_labels),
            store,
            context,
        });
        let observer = controller.clone();
        controller.store.observe(move |change| observer.notify(change));
        controller
    }

    /// Begins to take shards. The store must have been started.
    pub fn start(self: &Arc<Self>) {
        replicas::take_part(self);
        tokio::spawn(projects::finalize(self.store.clone()));
    }

    /// Returns once the passes that are under way have ended. The store must have been told to stop.
    pub async fn finish_passes(&self) {
        self.tasks.wait().await;
    }

    /// Ends whatever pass is left, and lets the other controllers take over at once.
    pub async fn leave(&self) {
        self.replicas.leave().await;
    }

    pub fn register_metrics(self: &Arc<Self>, registry: &mut Registry) {
        metrics::register(self, registry);
    }

    fn notify(self: &Arc<Self>, change: &Change<'_>) {
        match *change {
            Change::Application { key, old, new, author } => self.application_changed(key, old, new, author),
            Change::Unreadable { key, json } => {
                tokio::spawn(failures::report_unreadable(self.store.clone(), key.clone(), json.to_owned()));
            }
            Change::Watched { version, is_stale } => self.tell(Event::Watched { version, is_stale }),
            Change::NewSettings(settings, _) => self.tell(Event::Settings(settings.clone())),
            Change::Rules { project } => {
                let is_concerned =
                    |stored: Stored| project.is_none_or(|name| stored.application.spec.project_name() == name);
                self.tasks
                    .all()
                    .iter()
                    .filter(|task| task.stored().is_some_and(is_concerned))
                    .for_each(|task| task.wake());
            }
            Change::Generator(id, served) => self.tell(Event::Generator(id, served.cloned())),
            Change::GeneratorStopped(id) => self.tell(Event::GeneratorStopped(id)),
            Change::Leases => {
                let others = {
                    let known = self.store.leases.known();
                    let others = known.of(Kind::Controller).filter(|lease| lease.identity != self.store.identity());
                    others.map(|lease| lease.notes.exchange.clone()).collect()
                };
                self.tell(Event::Heard(others));
                self.store.shards.changed.notify_one();
            }
            Change::Event(..) => {}
            Change::NotificationWarnings(key) => self.tasks.get(key).into_iter().for_each(|task| task.wake()),
            Change::Push(push) => head_start::serve(self, push.clone()),
        }
    }

    /// The index hears of it first, so that the task never knows more than the index does.
    fn application_changed(
        self: &Arc<Self>,
        key: &ApplicationKey,
        old: Option<&Stored>,
        new: Option<&Stored>,
        author: Author,
    ) {
        self.tell(match new {
            Some(new) => Event::Applied { application: new.application.clone(), changed_at: new.changed_at },
            None => Event::Deleted(key.clone()),
        });
        let task = self.tasks.set(self, key, new.cloned());
        if author == Author::Other {
            let sent_at = *task.sent_at.lock();
            if task.is_here()
                && old.zip(new).is_some_and(|(old, new)| has_compared(&old.application, &new.application, sent_at))
            {
                self.replicas.conflicting.suspect(key);
            }
            if !task.is_storing.load(Ordering::SeqCst) {
                task.wake();
            }
        }
    }
}
