//! What Kubernetes deletes with a Namespace or a CRD, as far as the project and the reader may know of it.

use windlass_core::object::{ObjectKey, text};
use windlass_reconcile::plan::Deleted;

use crate::{InspectError, Inspector};

impl Inspector {
    /// The objects in a Namespace that have no owner. The others go with theirs.
    pub async fn contents_of_namespace(&self, namespace: &str) -> Result<Vec<Deleted>, InspectError> {
        let snapshot = self.snapshot(Vec::new(), Some(namespace)).await?;
        let mut keys = Vec::from_iter(snapshot.unmanaged.into_iter().chain(snapshot.objects.into_keys()));
        // The cache counts what other Applications manage as theirs.
        for other in self.app.context.store.applications.all().iter() {
            let inside = other.status.resources.iter().filter(|resource| resource.namespace == namespace);
            keys.extend(inside.map(ObjectKey::from));
        }
        keys.retain(|key| key.namespace == namespace && !is_in_every_namespace(key));
        let found = self.subscriber.family(&keys, |key| self.may_list(key));
        let tops = found.into_iter().filter(|(_, live)| live.parent().is_none());
        Ok(tops.map(|(key, live)| Deleted::new(key, &live.uid)).collect())
    }

    /// The custom resources of the CRD with this name.
    pub async fn contents_of_crd(&self, name: &str) -> Result<Vec<Deleted>, InspectError> {
        let is_defined = |group: &str, plural: &str| name.split_once('.') == Some((plural, group));
        let mut kinds = self.app.catalog.kinds.iter();
        let Some((kind, served)) = kinds.find(|(kind, served)| is_defined(&kind.group, &served.plural)) else {
            return Ok(Vec::new());
        };
        let key = |namespace: &str, name: &str| ObjectKey::new(&kind.group, &kind.kind, namespace, name);
        let everywhere = self.app.cluster.resource(&key("", ""), served.preferred_version())?;
        let objects = self.app.cluster.api().list(&everywhere, "").await;
        let objects = objects.map_err(windlass_cluster::ClusterError::Request)?;
        let found = objects.iter().map(|object| &object["metadata"]).map(|metadata| {
            Deleted::new(key(text(&metadata["namespace"]), text(&metadata["name"])), text(&metadata["uid"]))
        });
        Ok(found.filter(|found| self.may_list(&found.key)).collect())
    }
}

/// Kubernetes makes these by itself, and nobody would miss them.
fn is_in_every_namespace(key: &ObjectKey) -> bool {
    matches!(
        (&*key.group, &*key.kind, &*key.name),
        ("", "ServiceAccount", "default") | ("", "ConfigMap", "kube-root-ca.crt") | ("", "Endpoints" | "Event", _)
    )
}
