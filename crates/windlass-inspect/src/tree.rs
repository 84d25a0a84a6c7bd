//! The resource tree, from the live cache. It needs no render, so it is there when Git is not.

use std::collections::{BTreeMap, HashMap};

use futures::StreamExt;
use serde_json::Value;
use windlass_api::{ApplicationTree, Health, HealthCode, ResourceNode, ResourceRef, ResourceStatus};
use windlass_cluster::{ClusterError, Family, Live};
use windlass_core::health::Verdict;
use windlass_core::object::ObjectKey;
use windlass_core::tree;

use crate::diff_cache::judge;
use crate::inspector::{CONCURRENCY, InspectError, Inspector};
use windlass_core::object::ApplicationKey;

struct Members {
    own: Family,
    orphaned: Family,
}

impl Inspector {
    /// The Application's objects and their descendants, sorted by key, as far as the project permits them.
    pub async fn tree(&self) -> Result<ApplicationTree, InspectError> {
        let Members { own, orphaned } = self.members().await?;
        let (mut nodes, mut orphaned_nodes) = (self.nodes(&own).await, self.nodes(&orphaned).await);
        let masks = self.masks(None).await;
        for node in nodes.iter_mut().chain(&mut orphaned_nodes) {
            match &masks {
                Ok(masks) if masks.decrypted.is_empty() => {}
                Ok(masks) => masks.node(node),
                // What is where, and how healthy, is still worth showing.
                Err(_) => {
                    (node.images, node.info, node.networking_info) = Default::default();
                    node.health.iter_mut().for_each(|health| health.message.clear());
                }
            }
        }
        let is_missing = |key: &ObjectKey| !own.contains_key(key) && self.permits(key);
        for (key, resource) in self.reported_resources().into_iter().filter(|(key, _)| is_missing(key)) {
            let ObjectKey { group, kind, namespace, name } = key;
            let (version, health) = (resource.version.clone(), Some(Health::new(HealthCode::Missing, "")));
            nodes.push(ResourceNode { group, kind, namespace, name, version, health, ..ResourceNode::default() });
        }
        nodes.sort_by_cached_key(tree::key);
        Ok(ApplicationTree { nodes, orphaned_nodes })
    }

    /// The objects of the tree that exist, orphans included, without their details.
    pub async fn reachable(&self) -> Result<Family, InspectError> {
        let Members { mut own, mut orphaned } = self.members().await?;
        own.append(&mut orphaned);
        Ok(own)
    }

    fn reported_resources(&self) -> BTreeMap<ObjectKey, &ResourceStatus> {
        let key = |found: &ResourceStatus| ObjectKey::new(&found.group, &found.kind, &found.namespace, &found.name);
        self.app.application.status.resources.iter().map(|resource| (key(resource), resource)).collect()
    }

    async fn members(&self) -> Result<Members, ClusterError> {
        let namespace = self.app.application.spec.destination.namespace.as_str();
        let has_orphans = self.app.project.spec.orphaned_resources.is_some() && !namespace.is_empty();
        let declared = self.reported_resources().into_keys().collect();
        let snapshot = self.snapshot(declared, has_orphans.then_some(namespace)).await?;
        let own = self.subscriber.family(&snapshot.objects.into_keys().collect::<Vec<_>>(), |key| self.permits(key));
        let mut loose = self.subscriber.family(&snapshot.unmanaged, |key| self.bounds().reports_orphan(key));
        loose.retain(|_, live| live.parent().is_none() && !live.owner.as_deref().is_some_and(|name| self.exists(name)));
        let orphaned = self.subscriber.family(&loose.into_keys().collect::<Vec<_>>(), |key| self.permits(key));
        Ok(Members { own, orphaned })
    }

    fn exists(&self, instance: &str) -> bool {
        let context = &self.app.context;
        let (namespace, name) = instance.split_once('_').unwrap_or((&context.store.namespaces.control_plane, instance));
        context.store.applications.get(&ApplicationKey { namespace: namespace.into(), name: name.into() }).is_some()
    }

    async fn nodes(&self, family: &Family) -> Vec<ResourceNode> {
        let reported = self.reported_resources();
        // Each look takes kilobytes, so they are made only as they are needed.
        let looks =
            futures::stream::iter(family).map(|(key, live)| self.node(key, live, reported.get(key).copied())).boxed();
        let mut nodes: Vec<ResourceNode> = looks.buffered(CONCURRENCY).collect().await;
        let by_uid: HashMap<String, ResourceRef> =
            nodes.iter().map(|node| (node.uid.clone(), node.reference())).collect();
        for (node, live) in nodes.iter_mut().zip(family.values()) {
            node.parent_refs.extend(live.parent().and_then(|uid| by_uid.get(uid)).cloned());
        }
        nodes
    }

    async fn node(&self, key: &ObjectKey, live: &Live, reported: Option<&ResourceStatus>) -> ResourceNode {
        tokio::task::coop::consume_budget().await;
        let (checks, kind) = (&self.app.settings.checks, self.app.catalog.kinds.get(&key.group_kind()));
        let version = reported.map(|reported| &*reported.version).or(kind.map(|kind| kind.preferred_version()));
        let version = version.unwrap_or_default();
        let mut node = live.described(checks).unwrap_or_else(|| live.node(key, version));
        if live.described(checks).is_none() {
            match self.object(key, live, version).await {
                Ok(Some((object, was_fetched))) => {
                    tree::describe(&mut node, &object);
                    node.health = judge(&self.app, &object).await.0;
                    if was_fetched {
                        self.subscriber.remember(key, live.serial, checks, node.clone());
                    }
                }
                Ok(None) => {}
                Err(error) => node.health = Some(Health::new(HealthCode::Unknown, error.to_string())),
            }
        }
        // The Application may have a check of its own, and the tree must not contradict its status.
        let is_current = |health: &Health| health.status != HealthCode::Missing;
        if let Some(reported) = reported.filter(|_| self.app.context.store.role != windlass_store::Role::Command) {
            node.health = reported.health.clone().filter(is_current).or(node.health);
        }
        node
    }

    /// As much of the object as its node needs, and whether that took a request.
    async fn object(&self, key: &ObjectKey, live: &Live, version: &str) -> Result<Option<(Value, bool)>, ClusterError> {
        let (checks, cluster) = (&self.app.settings.checks, &self.app.cluster);
        let is_enough = |pod: &Value| !matches!(checks.judge(pod), Verdict::RunScript(_));
        if let Some(object) = live.object(key, version).or_else(|| live.reduced_pod(key).filter(is_enough)) {
            return Ok(Some((object, false)));
        }
        if !checks.covers(&key.group, &key.kind) {
            return Ok(None);
        }
        Ok(cluster.api().get(&cluster.resource(key, version)?, &key.name).await?.map(|object| (object, true)))
    }
}
