//! Follows the AppProjects.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Notify;
use windlass_api::AppProject;
use windlass_api::names::finalizer::RESOURCES;
use windlass_cluster::{ApiError, Resource, watch};

use crate::Context;

const FINALIZER_RECHECK: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Projects {
    by_name: Mutex<Option<BTreeMap<String, Arc<AppProject>>>>,
    listed: Notify,
    changes: tokio::sync::watch::Sender<()>,
}

/// Returns once the projects are known.
pub async fn start(context: &Arc<Context>) {
    tokio::spawn(follow(context.clone()));
    context.projects.listed.notified().await;
}

/// Lets a deleted project go once no Application names it. The Applications must have been listed.
pub async fn finalize(context: Arc<Context>) {
    let mut changes = context.project_changes();
    loop {
        let is_held = |project: &Arc<AppProject>| {
            project.metadata.deletion_timestamp.is_some()
                && project.metadata.finalizers.iter().any(|name| name == RESOURCES)
        };
        let held: Vec<Arc<AppProject>> = context.projects.all().into_iter().filter(is_held).collect();
        for metadata in held.iter().map(|project| &project.metadata) {
            if context.applications.all().iter().all(|application| application.spec.project_name() != metadata.name) {
                let rest: Vec<&String> = metadata.finalizers.iter().filter(|name| *name != RESOURCES).collect();
                let patch = json!({"metadata": {"finalizers": rest, "resourceVersion": metadata.resource_version}});
                if let Err(error) = context.api.merge_patch(&resource(&context), &metadata.name, &patch).await {
                    tracing::warn!(project = metadata.name, %error, "cannot remove the project's finalizer; trying again");
                }
            }
        }
        tokio::select! {
            _ = changes.changed() => {}
            () = tokio::time::sleep(FINALIZER_RECHECK), if !held.is_empty() => {}
        }
    }
}

async fn follow(context: Arc<Context>) {
    let parse = |json: &str| {
        serde_json::from_str(json).map(|project: AppProject| Some((project.metadata.name.clone(), Arc::new(project))))
    };
    watch::follow(&context.api, &resource(&context).into(), parse, |event| {
        let has_globals = !context.settings.borrow().global_projects.is_empty();
        let only = match &event {
            watch::Event::Applied(Some((name, _))) | watch::Event::Deleted(Some((name, _))) if !has_globals => {
                Some(name.clone())
            }
            _ => None,
        };
        if crate::settings::update(&mut context.projects.by_name.lock(), event, "AppProjects") {
            context.projects.listed.notify_one();
            context.projects.changes.send_replace(());
            context
                .applications
                .wake(|application| only.as_deref().is_none_or(|name| application.spec.project_name() == name));
        }
    })
    .await;
}

fn resource(context: &Context) -> Resource {
    Resource::argo("appprojects", &context.options.namespace)
}

impl Context {
    pub fn project(&self, name: &str) -> Option<Arc<AppProject>> {
        self.projects.get(name)
    }

    /// Tells of each project that is added, changed or deleted.
    pub fn project_changes(&self) -> tokio::sync::watch::Receiver<()> {
        self.projects.changes.subscribe()
    }
}

impl Projects {
    /// By name.
    pub fn all(&self) -> Vec<Arc<AppProject>> {
        self.by_name.lock().iter().flat_map(BTreeMap::values).cloned().collect()
    }

    pub fn get(&self, name: &str) -> Option<Arc<AppProject>> {
        self.by_name.lock().as_ref()?.get(name).cloned()
    }
}

/// Asks the API server for a project that the watch may not have delivered yet.
pub async fn look_up(context: &Context, name: &str) -> Result<Option<Arc<AppProject>>, ApiError> {
    match context.api.get(&resource(context), name).await {
        Err(ApiError::InvalidName(_)) => Ok(None),
        found => Ok(found?.map(serde_json::from_value).transpose()?),
    }
}
