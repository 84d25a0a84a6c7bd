//! The reasons that single objects give.

use std::collections::{BTreeMap, BTreeSet};

use windlass_api::{
    Application, FieldDifference, Health, HealthCode, OperationPhase, OperationState, ResourceNode, ResourceStatus,
    ResultCode, SyncCode, names,
};

use super::{Reason, Topic};
use crate::namespace;
use crate::object::ObjectKey;

/// Past this many objects with one kind of fault, the rest are only counted.
const MAX_OBJECTS: usize = 10;
const MAX_DETAILS: usize = 5;

pub(super) struct Tree<'a> {
    children: BTreeMap<ObjectKey, Vec<&'a ResourceNode>>,
    nodes: BTreeMap<ObjectKey, &'a ResourceNode>,
}

impl<'a> Tree<'a> {
    pub fn new(nodes: &'a [ResourceNode]) -> Self {
        let mut children: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for node in nodes {
            for parent in &node.parent_refs {
                let key = ObjectKey::new(&parent.group, &parent.kind, &parent.namespace, &parent.name);
                children.entry(key).or_default().push(node);
            }
        }
        Self { children, nodes: nodes.iter().map(|node| (crate::tree::key(node), node)).collect() }
    }

    /// What is wrong with the object, if it is a Pod, and with the Pods under it. Like faults are told once.
    fn pod_troubles(&self, root: &ObjectKey) -> Vec<String> {
        let (mut seen, mut pending) = (BTreeSet::from([root.clone()]), vec![root.clone()]);
        let mut troubles: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        while let Some(key) = pending.pop() {
            if let Some(pod) = self.nodes.get(&key).filter(|_| key.is("", "Pod"))
                && let Some(trouble) = pod_trouble(pod)
            {
                troubles.entry(trouble).or_default().push(&pod.name);
            }
            let children = self.children.get(&key).into_iter().flatten().map(|child| crate::tree::key(child));
            pending.extend(children.filter(|child| seen.insert(child.clone())));
        }
        let describe = |(trouble, pods): (String, Vec<&str>)| {
            let first = pods.iter().min().copied().unwrap_or_default();
            match pods.len() {
                1 => format!("the Pod {first} {trouble}"),
                count => format!("the Pod {first}, like {} more, {trouble}", count - 1),
            }
        };
        troubles.into_iter().map(describe).take(MAX_DETAILS).collect()
    }
}

fn pod_trouble(pod: &ResourceNode) -> Option<String> {
    let note = |name: &str| pod.info.iter().find(|note| note.name == name).map_or("", |note| note.value.as_str());
    let health = pod.health.as_ref().filter(|health| health.status != HealthCode::Healthy)?;
    let reason = note("Status Reason");
    let said = if health.message.is_empty() { String::new() } else { format!(": {}", health.message) };
    Some(match reason.trim_start_matches("Init:") {
        "ImagePullBackOff" | "ErrImagePull" | "ErrImageNeverPull" | "InvalidImageName" => {
            format!("can't pull its image {} ({reason}){said}", pod.images.join(" or "))
        }
        "CrashLoopBackOff" => format!("keeps crashing ({reason})"),
        "OOMKilled" => "ran out of memory (OOMKilled)".to_owned(),
        "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
            format!("can't start ({reason}){said}")
        }
        _ if !note("Scheduling").is_empty() => format!("finds no node: {}", note("Scheduling")),
        "Running" if health.status == HealthCode::Progressing => "is running, and is not ready or done yet".to_owned(),
        "" => format!("is {}{said}", health.status),
        _ if health.status == HealthCode::Degraded => format!("has failed ({reason}){said}"),
        _ => format!("is in the state {reason}{said}"),
    })
}

fn key(resource: &ResourceStatus) -> ObjectKey {
    ObjectKey::new(&resource.group, &resource.kind, &resource.namespace, &resource.name)
}

fn about(resource: &ResourceStatus, topic: Topic, predicate: &str) -> Reason {
    let key = key(resource);
    Reason { object: Some(key.clone()), ..Reason::new(topic, format!("{key} {predicate}")) }
}

fn capped<T>(found: Vec<T>, topic: Topic, fault: &str, tell: impl FnMut(T) -> Reason) -> Vec<Reason> {
    let rest = found.len().checked_sub(MAX_OBJECTS).filter(|rest| *rest > 0);
    let rest = rest.map(|rest| Reason::new(topic, format!("And {rest} more {fault}")));
    found.into_iter().take(MAX_OBJECTS).map(tell).chain(rest).collect()
}

/// The worst first. An object that is missing is a difference.
pub(super) fn unhealthy(application: &Application, tree: &Tree<'_>) -> Vec<Reason> {
    let status = &application.status;
    if status.health_code() == HealthCode::Healthy {
        return Vec::new();
    }
    let resources = status.resources.iter().filter(|resource| !resource.hook);
    let mut found: Vec<(&ResourceStatus, &Health)> =
        resources.filter_map(|resource| Some((resource, resource.health.as_ref()?))).collect();
    found.retain(|(_, health)| !matches!(health.status, HealthCode::Healthy | HealthCode::Missing));
    found.sort_by_key(|(_, health)| health.status);
    capped(found, Topic::Health, "not Healthy", |(resource, health)| {
        let colon = if health.message.is_empty() { "" } else { ": " };
        let reason = about(resource, Topic::Health, &format!("is {}{colon}{}", health.status, health.message));
        if key(resource).is(names::GROUP, "Application") {
            return reason
                .advising(format!("Ask it in turn: windlass app why {}/{}", resource.namespace, resource.name));
        }
        Reason { details: tree.pod_troubles(&key(resource)), ..reason }
    })
}

pub(super) fn differing(application: &Application) -> Vec<Reason> {
    let status = &application.status;
    let results = status.operation_state.iter().filter_map(|state| state.sync_result.as_ref());
    let skipped: BTreeMap<ObjectKey, &str> = (results.flat_map(|result| &result.resources))
        .filter(|result| result.status == Some(ResultCode::PruneSkipped))
        .map(|result| (ObjectKey::new(&result.group, &result.kind, &result.namespace, &result.name), &*result.message))
        .collect();
    let resources = status.resources.iter().filter(|resource| !resource.hook);
    let found = resources.filter(|resource| resource.status != Some(SyncCode::Synced)).collect();
    let mut reasons = capped(found, Topic::Difference, "not Synced", |resource| {
        let tell = |predicate| about(resource, Topic::Difference, predicate);
        if resource.requires_pruning {
            let details = skipped.get(&key(resource)).map(|why| format!("the last sync kept it: {why}"));
            Reason { details: Vec::from_iter(details), ..tell("is in the cluster, and no longer declared") }
        } else if resource.status != Some(SyncCode::OutOfSync) {
            tell("cannot be compared or synced; the project may not permit it")
        } else if resource.health.as_ref().is_some_and(|health| health.status == HealthCode::Missing) {
            tell("is declared, and not in the cluster")
        } else {
            Reason {
                details: resource.differences.iter().map(field).collect(),
                ..tell("differs from what is declared")
            }
        }
    });
    // The Namespace has no entry in the status, and is what remains when no entry differs.
    let is_unexplained = reasons.is_empty() && namespace::is_written_by_syncs(&application.spec);
    if is_unexplained || namespace::has_new_metadata(application) {
        reasons.push(Reason::new(Topic::Difference, "The Namespace differs from managedNamespaceMetadata"));
    }
    reasons
}

fn field(FieldDifference { path, manager }: &FieldDifference) -> String {
    match manager.as_str() {
        "" => format!("{path} differs"),
        names::FIELD_MANAGER => format!("{path} has changed in the sources"),
        manager => format!("{path} was changed in the cluster by {manager}"),
    }
}

/// The hooks that an operation waits on or failed on, with what their Pods are doing.
pub(super) fn hooks(state: &OperationState, tree: &Tree<'_>) -> Vec<String> {
    let mut details = Vec::new();
    for result in state.sync_result.iter().flat_map(|result| &result.resources) {
        let key = ObjectKey::new(&result.group, &result.kind, &result.namespace, &result.name);
        let (Some(hook), Some(phase)) = (result.hook_type, result.hook_phase) else { continue };
        let progress = match phase {
            OperationPhase::Succeeded => continue,
            OperationPhase::Running | OperationPhase::Terminating => "has not finished",
            OperationPhase::Failed | OperationPhase::Error => "failed",
        };
        details.push(format!("the {hook} hook {key} {progress}"));
        details.extend(tree.pod_troubles(&key));
        if details.len() >= MAX_OBJECTS {
            break;
        }
    }
    details
}
