//! Which Applications deploy Argo CD itself, and what would undo an edit of them.

use std::sync::Arc;

use serde_json::Value;
use windlass_api::{Application, names};

use super::gaps::Inventory;
use super::{Gap, Topic};
use crate::autosync;
use crate::object::{ApplicationKey, ObjectKey, annotation};
use crate::tracking::instance_name;

/// Whether it deploys the application controller of the installation in `namespace`, whose live workloads these are.
pub fn deploys_argo_cd(application: &Application, namespace: &str, workloads: &[Value]) -> bool {
    let (metadata, destination) = (&application.metadata, &application.spec.destination);
    let instance = instance_name(&metadata.namespace, &metadata.name, namespace);
    let has_its_mark = |workload: &Value| {
        let tracker = annotation(workload, names::annotation::TRACKING_ID).and_then(|id| id.split(':').next());
        tracker.or(workload["metadata"]["labels"][names::label::INSTANCE].as_str()) == Some(&instance)
    };
    // A hub may deploy another Argo CD to the same namespace of another cluster, and its own under any name.
    let is_at_home = |name: &str| {
        destination.server.trim_end_matches('/') == names::IN_CLUSTER_SERVER
            || destination.name == "in-cluster"
            || workloads.iter().any(|workload| workload["metadata"]["name"] == name && has_its_mark(workload))
    };
    application.status.resources.iter().any(|one| {
        matches!(&*one.kind, "StatefulSet" | "Deployment")
            && one.namespace == namespace
            && one.name.ends_with("application-controller")
            && is_at_home(&one.name)
    })
}

pub(super) fn gaps(inventory: &Inventory<'_>) -> impl Iterator<Item = Gap> {
    let deploying =
        inventory.applications.iter().filter(|one| deploys_argo_cd(one, inventory.namespace, inventory.workloads));
    deploying.map(|application| {
        let (name, makers) = (inventory.describe(application), makers(inventory, application));
        let message = match makers.as_slice() {
            [] => format!("the {name} deploys Argo CD itself; switch by changing its source, since a sync would undo a step taken by hand"),
            _ => format!(
                "the {name} deploys Argo CD itself; switch by changing its source in Git, since an edit in the cluster would be undone by: {}",
                makers.join(", ")
            ),
        };
        Gap { used_by: [vec![name], makers].concat(), ..Gap::new(Topic::SelfManagement, message) }
    })
}

/// The parents and ApplicationSets above an Application, the nearest first.
fn makers(inventory: &Inventory<'_>, application: &Arc<Application>) -> Vec<String> {
    let (mut names, mut keys) = (Vec::new(), vec![ApplicationKey::of(&application.metadata).object_key()]);
    let mut next = 0;
    while let Some(key) = keys.get(next).cloned() {
        next += 1;
        let mut add = |key: ObjectKey, name: String| {
            if !keys.contains(&key) {
                keys.push(key);
                names.push(name);
            }
        };
        for other in inventory.applications {
            let own = ApplicationKey::of(&other.metadata).object_key();
            let sets =
                other.metadata.owner_references.iter().filter(|owner| own == key && owner.kind == "ApplicationSet");
            for set in sets {
                add(
                    ObjectKey::new(names::GROUP, "ApplicationSet", &own.namespace, &set.name),
                    format!("ApplicationSet {}", set.name),
                );
            }
            if other.status.resources.iter().any(|resource| ObjectKey::from(resource) == key) {
                let when = if autosync::heals(other) { "" } else { " (at its next sync)" };
                add(own, format!("{}{when}", inventory.describe(other)));
            }
        }
    }
    names
}
