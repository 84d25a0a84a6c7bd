//! The deletion of an ApplicationSet. Kubernetes deletes its Applications, unless they are let go or taken in order
//! first.

use serde_json::{Value, json};
use windlass_api::{Application, ApplicationSet, names};
use windlass_cluster::Resource;
use windlass_core::applicationset::plan;
use windlass_core::applicationset::rollout::Steps;
use windlass_core::applicationset::status::{Fault, Stage};

use super::{Converger, Unwritten, all};
use crate::stored::Stored;

impl Converger {
    /// Does what can be done now. The deletion of an Application brings the next call.
    pub async fn finalize(&self, set: &ApplicationSet) -> Result<(), Fault> {
        match self.try_to_finalize(set).await {
            Ok(()) => {}
            Err(Unwritten::Outdated) => self.inbox.wake(),
            Err(Unwritten::Failed(fault)) => return Err(fault),
        }
        Ok(())
    }

    async fn try_to_finalize(&self, set: &ApplicationSet) -> Result<(), Unwritten> {
        let invalid = |error| Unwritten::Failed(Fault::new(Stage::Validate, error));
        let owned = self.owned(set);
        let is_orphaning = set.metadata.finalizers.iter().any(|name| name == "orphan");
        if is_orphaning || !self.shared.options.rules.policy(&set.spec).map_err(invalid)?.delete {
            let patches: Vec<_> = owned.iter().map(|(name, found)| (name, plan::release(set, found))).collect();
            let writes = patches.iter().map(|(name, patch)| self.patch(set, name, Stage::Update, patch));
            all(writes.collect()).await.into_iter().collect::<Result<(), _>>()?;
        } else if let Some(steps) = Steps::of(&set.spec).map_err(invalid)?.filter(|steps| steps.reverse_deletion)
            && let Some(last) = owned.values().filter_map(|found| steps.position(&found.metadata.labels)).max()
        {
            let is_next = |metadata: &windlass_api::ObjectMeta| {
                steps.position(&metadata.labels) == Some(last) && metadata.deletion_timestamp.is_none()
            };
            let next: Vec<_> = owned.values().filter(|found| is_next(&found.metadata)).collect();
            return all(next.iter().map(|found| self.delete_if_owned(set, found)).collect())
                .await
                .into_iter()
                .collect();
        }
        match plan::without_cascade(&set.metadata) {
            Some(patch) => self.patch_set(set, &patch).await,
            None => Ok(()),
        }
    }

    /// The garbage collector drops the finalizer `orphan` once it has let the Applications go, which the store may
    /// not show yet.
    async fn delete_if_owned(&self, set: &ApplicationSet, application: &Application) -> Result<(), Unwritten> {
        let unchanged = plan::guarded(json!({}), &application.metadata);
        self.patch(set, &application.metadata.name, Stage::Delete, &unchanged).await?;
        self.delete(set, application).await
    }

    /// Without it, Kubernetes would delete all the Applications at once.
    pub(super) async fn add_finalizer(&self) -> Result<(), Unwritten> {
        let stored = self.inbox.stored();
        let mut finalizers = stored.set.metadata.finalizers.clone();
        if finalizers.iter().any(|name| name == names::finalizer::RESOURCES)
            || stored.set.metadata.deletion_timestamp.is_some()
        {
            return Ok(());
        }
        finalizers.push(names::finalizer::RESOURCES.into());
        self.patch_set(
            &stored.set,
            &plan::guarded(json!({"metadata": {"finalizers": finalizers}}), &stored.set.metadata),
        )
        .await
    }

    async fn patch_set(&self, set: &ApplicationSet, patch: &Value) -> Result<(), Unwritten> {
        let sets = Resource::argo("applicationsets", &set.metadata.namespace);
        match self.shared.context.store.api.merge_patch(&sets, &set.metadata.name, patch).await {
            Ok(reply) => {
                self.inbox.offer(Stored::read(&reply));
                Ok(())
            }
            Err(error) if error.is_not_found() => Ok(()),
            Err(error) if error.is_conflict() => Err(Unwritten::Outdated),
            Err(error) => Err(Unwritten::Failed(Fault::new(Stage::Update, format!("its finalizers: {error}")))),
        }
    }
}
