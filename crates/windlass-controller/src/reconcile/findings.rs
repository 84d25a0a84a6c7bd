//! The findings that the items alone do not give, for a pass and for a look from outside.

use windlass_api::SyncCode;
use windlass_cluster::ClusterError;
use windlass_core::item::Item;
use windlass_core::manifest::Manifest;
use windlass_core::record::Record;
use windlass_core::status::{Findings, RenderedAt};
use windlass_core::{autosync, namespace};
use windlass_source::{Freshness, Rendered};

use super::scene::Scene;
use super::track;
use crate::{InspectError, Inspector, Render};

/// Whether the Application compares its destination namespace, and so must be woken when that changes.
pub fn follows_namespace(scene: &Scene) -> bool {
    let spec = &scene.application.spec;
    namespace::is_written_by_syncs(spec) && scene.cluster.is_watched(&namespace::key(spec))
}

pub async fn namespace_differs(scene: &Scene, items: &[Item]) -> Result<bool, ClusterError> {
    let spec = &scene.application.spec;
    if !namespace::is_written_by_syncs(spec) || namespace::is_declared(spec, items) {
        Ok(false)
    } else if follows_namespace(scene) {
        Ok(namespace::differs(spec, scene.cluster.read(&namespace::key(spec), "v1").await?.as_ref()))
    } else {
        Ok(namespace::is_unwritten(&scene.application))
    }
}

/// The revisions of the last sync, if automated sync depends on whether they rendered the same as `newest`.
pub fn revisions_to_compare<'a>(scene: &'a Scene, findings: &Findings) -> Option<&'a [String]> {
    let application = &*scene.application;
    let earlier = autosync::revisions_to_compare(
        application,
        Record::of(application).end_reason(),
        &findings.rendered.as_ref()?.revisions,
    )?;
    let differs = |item: &Item| item.is_resource() && item.sync_code() != SyncCode::Synced;
    (findings.namespace_differs || findings.items.iter().flatten().any(differs)).then_some(earlier)
}

/// None while the earlier revisions cannot be read.
pub async fn renders_the_same(scene: &Scene, newest: &Rendered, earlier: &[String]) -> Option<bool> {
    match track::render(scene, scene.application.spec.all_sources(), earlier, Freshness::Cached, false).await {
        Ok(old) => Some(old.manifests.iter().map(Manifest::json).eq(newest.manifests.iter().map(Manifest::json))),
        Err(error) if track::is_outage(&error) => None,
        Err(_) => Some(false),
    }
}

impl Inspector {
    /// What a pass would find with this render.
    pub async fn findings(
        &self,
        Render { rendered, desired }: &Render,
        items: &[Item],
    ) -> Result<Findings, InspectError> {
        let mut findings = Findings {
            items: Some(items.to_vec()),
            rendered: Some(RenderedAt {
                revisions: rendered.revisions.clone(),
                source_types: rendered.source_types.clone(),
            }),
            is_current: true,
            namespace_differs: namespace_differs(&self.scene, items).await?,
            conditions: desired.warnings.clone(),
            ..Findings::default()
        };
        if let Some(earlier) = revisions_to_compare(&self.scene, &findings) {
            findings.is_as_last_synced = renders_the_same(&self.scene, rendered, earlier).await != Some(false);
        }
        Ok(findings)
    }
}
