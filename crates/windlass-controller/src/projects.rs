//! The finalizer of projects.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use windlass_api::AppProject;
use windlass_api::names::finalizer::RESOURCES;
use windlass_cluster::Resource;
use windlass_store::Store;

const FINALIZER_RECHECK: Duration = Duration::from_secs(1);

/// Lets a deleted project go once no Application names it. The Applications must have been listed.
pub async fn finalize(store: Arc<Store>) {
    let mut changes = store.projects.subscribe();
    loop {
        let is_held = |project: &Arc<AppProject>| {
            project.metadata.deletion_timestamp.is_some()
                && project.metadata.finalizers.iter().any(|name| name == RESOURCES)
        };
        let held: Vec<Arc<AppProject>> = store.projects.all().into_iter().filter(is_held).collect();
        for metadata in held.iter().map(|project| &project.metadata) {
            if store.applications.all().iter().all(|application| application.spec.project_name() != metadata.name) {
                let rest: Vec<&String> = metadata.finalizers.iter().filter(|name| *name != RESOURCES).collect();
                let patch = json!({"metadata": {"finalizers": rest, "resourceVersion": metadata.resource_version}});
                if let Err(error) = store
                    .api
                    .merge_patch(&Resource::argo("appprojects", &metadata.namespace), &metadata.name, &patch)
                    .await
                {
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
