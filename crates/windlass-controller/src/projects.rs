//! Follows the AppProjects.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;
use windlass_api::AppProject;
use windlass_cluster::{ApiError, Resource, watch};

use crate::Context;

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
    Ok(context.api.get(&resource(context), name).await?.map(serde_json::from_value).transpose()?)
}
