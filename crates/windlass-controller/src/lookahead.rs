//! Renders what an Application is going to declare, on its behalf, with the children that it has yet to apply.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use futures::StreamExt;
use windlass_api::{Application, SyncCode};
use windlass_core::directives::Role;
use windlass_core::object::{ApplicationKey, ObjectKey};
use windlass_inspect::{Context, InspectError, Inspector, Version, is_outage};
use windlass_reconcile::ownership::{Declarer, Lookahead, UnknownChild};
use windlass_source::Freshness;

/// How many levels of children are followed.
const MAX_DEPTH: usize = 8;
const CONCURRENCY: usize = 4;

/// From the repositories as they are after `since`.
pub async fn look(context: &Arc<Context>, top: Arc<Application>, since: Instant) -> Lookahead {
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
                            None => found.unknown.push(UnknownChild { key, broken_in: None }),
                        }
                    }
                }
                Err(error) => {
                    let is_broken = match &error {
                        InspectError::Source(error) => !is_outage(error),
                        error => matches!(error, InspectError::Manifests(_)),
                    };
                    let broken_in = is_broken.then(|| application.spec.project_name().to_owned());
                    found.unknown.push(UnknownChild { key: key_of(&application), broken_in });
                }
            }
        }
    }
    found.unknown.extend(level.iter().map(|application| UnknownChild { key: key_of(application), broken_in: None }));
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
    let is_child = |key: &ObjectKey| key.makes_applications() && context.store.namespaces.reconciles(&key.namespace);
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
    ApplicationKey::of(&application.metadata).object_key()
}
