//! What an Application is going to declare, rendered on its behalf. A deletion then need not wait for a sibling to finish
//! a slow sync, or for a parent to get to the wave that applies a child.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use windlass_api::{Application, SyncCode};
use windlass_core::directives::Role;
use windlass_core::object::ObjectKey;
use windlass_source::Freshness;

use crate::{ApplicationKey, Context, InspectError, Inspector, Version};

/// How many levels of children are followed.
const MAX_DEPTH: usize = 8;
const CONCURRENCY: usize = 4;
const KEPT_UNUSED: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(crate) struct Lookahead {
    /// The Application itself, and the children that it has yet to create or change, with theirs.
    pub declarers: Vec<Declarer>,
    /// Those among them whose objects cannot be worked out.
    pub unknown: Vec<Unknown>,
}

pub(crate) struct Declarer {
    pub application: Arc<Application>,
    pub server: String,
    pub keys: Vec<ObjectKey>,
    pub commits: Vec<String>,
}

pub(crate) struct Unknown {
    pub key: ObjectKey,
    /// The project of an Application whose sources were read and are faulty. Only that project waits for it.
    pub broken_in: Option<String>,
}

/// The deleters of one round share each.
#[derive(Default)]
pub(crate) struct Lookaheads(Mutex<HashMap<(ApplicationKey, Instant), Entry>>);

struct Entry {
    /// The version that was looked at.
    application: Arc<Application>,
    found: Option<Arc<Lookahead>>,
    waiters: Vec<Arc<Notify>>,
    used_at: Instant,
}

impl Lookaheads {
    /// From the repositories as they are after `since`. Until that is known it gives none, and then has `wake` notified.
    pub fn get(
        &self,
        context: &Arc<Context>,
        application: &Arc<Application>,
        since: Instant,
        wake: &Arc<Notify>,
    ) -> Option<Arc<Lookahead>> {
        let (mut entries, key) = (self.0.lock(), (ApplicationKey::of(&application.metadata), since));
        if entries.get(&key).is_none_or(|entry| entry.application.spec != application.spec) {
            entries.retain(|_, entry| entry.used_at.elapsed() < KEPT_UNUSED);
            let entry =
                Entry { application: application.clone(), found: None, waiters: Vec::new(), used_at: Instant::now() };
            entries.insert(key.clone(), entry);
            tokio::spawn(fill(context.clone(), application.clone(), key.clone()));
        }
        let entry = entries.get_mut(&key)?;
        entry.used_at = Instant::now();
        if entry.found.is_none() && !entry.waiters.iter().any(|other| Arc::ptr_eq(other, wake)) {
            entry.waiters.push(wake.clone());
        }
        entry.found.clone()
    }
}

async fn fill(context: Arc<Context>, application: Arc<Application>, key: (ApplicationKey, Instant)) {
    let found = Arc::new(look(&context, application.clone(), key.1).await);
    let mut entries = context.siblings.lookaheads.0.lock();
    if let Some(entry) = entries.get_mut(&key).filter(|entry| Arc::ptr_eq(&entry.application, &application)) {
        entry.found = Some(found);
        entry.waiters.drain(..).for_each(|waiter| waiter.notify_one());
    }
}

async fn look(context: &Arc<Context>, top: Arc<Application>, since: Instant) -> Lookahead {
    let (mut found, mut level) = (Lookahead::default(), vec![top]);
    let mut visited = HashSet::new();
    for _ in 0..MAX_DEPTH {
        level.retain(|application| visited.insert(key_of(application)));
        let renders: Vec<_> = level.iter().map(|application| render(context, application.clone(), since)).collect();
        let renders: Vec<_> = futures::stream::iter(renders).buffered(CONCURRENCY).collect().await;
        for (application, outcome) in std::mem::take(&mut level).into_iter().zip(renders) {
            match outcome {
                Ok((declarer, children)) => {
                    found.declarers.push(declarer);
                    for (key, child) in children {
                        match child {
                            Some(child) => level.push(child),
                            None => found.unknown.push(Unknown { key, broken_in: None }),
                        }
                    }
                }
                Err(error) => {
                    let is_broken = match &error {
                        InspectError::Source(error) => !crate::reconcile::is_outage(error),
                        error => matches!(error, InspectError::Manifests(_)),
                    };
                    let broken_in = is_broken.then(|| application.spec.project_name().to_owned());
                    found.unknown.push(Unknown { key: key_of(&application), broken_in });
                }
            }
        }
    }
    found.unknown.extend(level.iter().map(|application| Unknown { key: key_of(application), broken_in: None }));
    found
}

/// A child that differs from what is live. An ApplicationSet has no Application: only its own task can generate them.
type Child = (ObjectKey, Option<Arc<Application>>);

async fn render(
    context: &Arc<Context>,
    application: Arc<Application>,
    since: Instant,
) -> Result<(Declarer, Vec<Child>), InspectError> {
    let inspector = Inspector::open(context, application.clone()).await?;
    let render =
        inspector.render(&Version { freshness: Freshness::Since(since), ..Version::newest(Vec::new()) }).await?;
    let applied = render.desired.objects.iter().filter(|declared| declared.directives.role != Role::Skipped);
    let is_permitted = |key: &ObjectKey| inspector.bounds().check_object(key, !key.namespace.is_empty()).is_ok();
    let keys: Vec<ObjectKey> = applied.map(|declared| declared.key.clone()).filter(is_permitted).collect();
    let is_child = |key: &ObjectKey| key.makes_applications() && context.options.reconciles(&key.namespace);
    let mut children = Vec::new();
    if keys.iter().any(is_child) {
        for item in inspector.items(Some(&render.desired)).await? {
            let is_unapplied = is_child(&item.key) && item.is_resource() && item.sync_code() == SyncCode::OutOfSync;
            let Some(declared) = item.declared.as_ref().filter(|_| is_unapplied) else { continue };
            let object =
                (item.key.kind == "Application").then(|| declared.object(&item.key.name, inspector.placement()));
            children.push((item.key, object.and_then(|object| serde_json::from_value(object).ok())));
        }
    }
    let server = inspector.bounds().cluster.server.clone();
    Ok((Declarer { application, server, keys, commits: render.rendered.revisions }, children))
}

fn key_of(application: &Application) -> ObjectKey {
    let metadata = &application.metadata;
    ObjectKey::new(windlass_api::names::GROUP, "Application", &metadata.namespace, &metadata.name)
}
