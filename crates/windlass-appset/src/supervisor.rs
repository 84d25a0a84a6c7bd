//! Watches the ApplicationSets, gives each a task, and passes on what concerns it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{broadcast, mpsc};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;
use windlass_cluster::watch::{self, Event};
use windlass_cluster::{Fence, Resource};
use windlass_core::applicationset::plan;
use windlass_core::object::ApplicationKey;
use windlass_core::project::matches_namespace;
use windlass_core::shards::HOME_SHARD;
use windlass_inspect::Context;
use windlass_store::Generator;

use crate::generate::Generators;
use crate::inbox::Inbox;
use crate::options::Options;
use crate::stored::Stored;
use crate::worker::Worker;

pub struct Shared {
    pub context: Arc<Context>,
    pub options: Options,
    pub generators: Generators,
}

struct Task {
    inbox: Arc<Inbox>,
    _handle: AbortOnDropHandle<Option<()>>,
}

struct Supervisor {
    shared: Arc<Shared>,
    fence: Fence,
    /// By the ApplicationSet's UID.
    tasks: HashMap<String, Task>,
    /// Absent while there is no ApplicationSet, so that Applications then cost nothing here.
    changes: Option<broadcast::Receiver<ApplicationKey>>,
    last_failure: Option<String>,
}

/// Runs until the controller stops. The controller must have started, so that its stores are filled. `stand_in` must be
/// from before that: it holds back prunes until every ApplicationSet speaks for itself.
pub async fn run(context: Arc<Context>, options: Options, stand_in: Generator) {
    let (shard, mut stand_in) = (context.store.shards.join(HOME_SHARD), Some(stand_in));
    while !context.store.stop.is_cancelled() {
        let fence = shard.turn().await;
        fence.guard(supervise(context.clone(), options.clone(), fence.clone(), &mut stand_in)).await;
        stand_in.get_or_insert_with(|| context.store.generators.add());
    }
}

/// Runs for as long as this controller has the shard of the home cluster.
async fn supervise(context: Arc<Context>, options: Options, fence: Fence, stand_in: &mut Option<Generator>) {
    let namespace = &context.store.namespaces.control_plane;
    let watch = Resource::argo("applicationsets", if options.namespaces.is_empty() { namespace } else { "" }).into();
    let (sender, mut events) = mpsc::unbounded_channel();
    let parse = |json: &str| watch::value(json).map(|object| Stored::read(&object));
    let mut watching =
        std::pin::pin!(watch::follow(&context.store.api, &watch, parse, |event| drop(sender.send(event))));

    let (api, sources) = (Some(context.store.api.clone()), context.sources.clone());
    let generators = Generators::new(api, sources, namespace.clone(), options.generators.clone());
    let shared = Arc::new(Shared { context: context.clone(), options, generators });
    let mut supervisor = Supervisor { shared, fence, tasks: HashMap::new(), changes: None, last_failure: None };
    let (mut settings, mut projects) = (context.store.settings.subscribe(), context.store.projects.subscribe());
    let mut pull_requests = context.store.subscribe_to_pull_requests();
    loop {
        tokio::select! {
            () = &mut watching => return,
            () = context.store.stop.cancelled() => return,
            Some(event) = events.recv() => {
                // Where the CRD is missing or forbidden, no ApplicationSet will be served.
                let is_known = matches!(&event, Event::Listed(..)) || matches!(&event, Event::Failed(error) if matches!(error.code(), Some(403 | 404)));
                supervisor.handle(event);
                stand_in.take_if(|_| is_known);
            }
            heard = pull_requests.recv() => {
                let repositories = heard.as_ref().ok().map(|push| &push.pull_requests);
                supervisor.tasks.values().for_each(|task| task.inbox.note_pull_requests(repositories));
            }
            Ok(()) = settings.changed() => supervisor.wake_all(),
            Ok(()) = projects.changed() => supervisor.wake_all(),
            Some(change) = async { Some(supervisor.changes.as_mut()?.recv().await) } => match change {
                Ok(key) => supervisor.application_changed(&key),
                Err(_) => supervisor.wake_all(),
            },
        }
    }
}

impl Supervisor {
    fn handle(&mut self, event: Event<Stored>) {
        let now = Instant::now();
        match event {
            Event::Listed(all, _) => {
                self.last_failure = None;
                let mut earlier = std::mem::take(&mut self.tasks);
                self.tasks.extend(all.iter().filter_map(|stored| earlier.remove_entry(&stored.set.metadata.uid)));
                all.into_iter().for_each(|stored| self.applied(stored, now));
            }
            Event::Applied(stored) => self.applied(stored, now),
            Event::Deleted(stored) => drop(self.tasks.remove(&stored.set.metadata.uid)),
            Event::Failed(error) => {
                let failure = if error.is_not_found() {
                    "the ApplicationSet CRD is not installed; ApplicationSets are served once `windlass crds` is applied".into()
                } else {
                    format!("cannot watch ApplicationSets; trying again: {error}")
                };
                if self.last_failure.as_ref() != Some(&failure) {
                    tracing::warn!("{}", self.last_failure.insert(failure));
                }
            }
            Event::Resumed => self.last_failure = None,
            Event::Listing => {}
        }
        self.changes.take_if(|_| self.tasks.is_empty());
    }

    fn applied(&mut self, stored: Stored, now: Instant) {
        let (Shared { context, options, .. }, metadata) = (&*self.shared, &stored.set.metadata);
        if let Some(task) = self.tasks.get(&metadata.uid) {
            return task.inbox.offer(stored);
        }
        let (namespace, uid) = (&metadata.namespace, metadata.uid.clone());
        if *namespace != context.store.namespaces.control_plane
            && !options.namespaces.iter().any(|rule| matches_namespace(rule, namespace))
        {
            return;
        }
        let span = tracing::error_span!("applicationset", applicationset = metadata.name, namespace);
        if !context.store.namespaces.reconciles(namespace) {
            let advice = "add its namespace to WINDLASS_APPLICATION_NAMESPACES";
            return tracing::warn!(parent: &span, "the ApplicationSet is left alone, as its Applications would be; {advice}");
        }
        self.changes.get_or_insert_with(|| context.store.applications.subscribe());
        let inbox = Arc::new(Inbox::new(stored));
        let (worker, fence) = (Worker::new(self.shared.clone(), inbox.clone(), now), self.fence.clone());
        let task = tokio::spawn(async move { fence.guard(worker.run()).await }.instrument(span));
        self.tasks.insert(uid, Task { inbox, _handle: AbortOnDropHandle::new(task) });
    }

    fn application_changed(&self, key: &ApplicationKey) {
        let application = self.shared.context.store.applications.get(key);
        for Task { inbox, .. } in self.tasks.values() {
            let set = &inbox.stored().set;
            let is_owned = || application.as_ref().is_some_and(|application| plan::owns(set, application));
            if set.metadata.namespace == key.namespace && (inbox.is_following(&key.name) || is_owned()) {
                inbox.wake();
            }
        }
    }

    fn wake_all(&self) {
        self.tasks.values().for_each(|task| task.inbox.wake());
    }
}
