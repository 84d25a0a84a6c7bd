//! Follows the AppProjects.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;
use windlass_api::AppProject;
use windlass_cluster::{ApiError, Resource, watch};
use windlass_core::project;

use crate::{Change, Store};

#[derive(Default)]
pub struct Projects {
    by_name: Mutex<Option<BTreeMap<String, Arc<AppProject>>>>,
    listed: Notify,
    changes: tokio::sync::watch::Sender<()>,
}

/// Returns once the projects are known.
pub async fn start(store: &Arc<Store>) {
    tokio::spawn(follow(store.clone()));
    store.projects.listed.notified().await;
}

async fn follow(store: Arc<Store>) {
    let parse = |json: &str| {
        serde_json::from_str(json).map(|project: AppProject| Some((project.metadata.name.clone(), Arc::new(project))))
    };
    watch::follow(&store.api, &resource(&store).into(), parse, |event| {
        let has_globals = !store.settings.borrow().global_projects.is_empty();
        let only = match &event {
            watch::Event::Applied(Some((name, _))) | watch::Event::Deleted(Some((name, _))) if !has_globals => {
                Some(name.clone())
            }
            _ => None,
        };
        let has_changed = crate::mirror(&mut store.projects.by_name.lock(), event, "AppProjects");
        if has_changed {
            store.projects.listed.notify_one();
            store.projects.changes.send_replace(());
            store.observers.notify(Change::Rules { project: only.as_deref() });
        }
    })
    .await;
}

fn resource(store: &Store) -> Resource {
    Resource::argo("appprojects", &store.namespaces.control_plane)
}

impl Projects {
    /// By name.
    pub fn all(&self) -> Vec<Arc<AppProject>> {
        self.by_name.lock().iter().flat_map(BTreeMap::values).cloned().collect()
    }

    pub fn get(&self, name: &str) -> Option<Arc<AppProject>> {
        self.by_name.lock().as_ref()?.get(name).cloned()
    }

    /// Tells of each project that is added, changed or deleted.
    pub fn subscribe(&self) -> tokio::sync::watch::Receiver<()> {
        self.changes.subscribe()
    }
}

impl Store {
    /// The project as it is stored, looked up live if the watch has not delivered it.
    pub async fn find_project(&self, name: &str) -> Result<Option<Arc<AppProject>>, ApiError> {
        if let Some(project) = self.projects.get(name) {
            return Ok(Some(project));
        }
        match self.api.get(&resource(self), name).await {
            Err(ApiError::InvalidName(_)) => Ok(None),
            found => Ok(found?.map(serde_json::from_value).transpose()?),
        }
    }

    /// The project with its scoped repositories and clusters, and the rules of its global projects.
    pub fn effective_project(&self, project: &AppProject) -> AppProject {
        project::effective(project, |name| self.projects.get(name), &self.settings.borrow().clone())
    }
}
