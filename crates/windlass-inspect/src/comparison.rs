//! The parts of a comparison that the items alone do not give.

use std::collections::BTreeSet;

use windlass_cluster::ClusterError;
use windlass_core::desired::Desired;
use windlass_core::item::Item;
use windlass_core::manifest::Manifest;
use windlass_core::namespace;
use windlass_core::record::Record;
use windlass_core::status::Comparison;
use windlass_reconcile::revisions_to_compare;
use windlass_source::{Freshness, Rendered};

use crate::AppContext;
use crate::render_state;
use crate::{InspectError, Inspector, Render};

/// Whether the Application compares its destination namespace, and so must be woken when that changes.
pub fn follows_namespace(app: &AppContext) -> bool {
    let spec = &app.application.spec;
    namespace::is_written_by_syncs(spec) && app.cluster.is_watched(&namespace::key(spec))
}

pub async fn namespace_differs(app: &AppContext, items: &[Item]) -> Result<bool, ClusterError> {
    let spec = &app.application.spec;
    if !namespace::is_written_by_syncs(spec) || namespace::is_declared(spec, items) {
        Ok(false)
    } else if follows_namespace(app) {
        Ok(namespace::differs(spec, app.cluster.read(&namespace::key(spec), "v1").await?.as_ref()))
    } else {
        Ok(namespace::is_unwritten(&app.application))
    }
}

/// Of the images that Pods run, those for the status. One that is no longer declared may hold a decrypted value that is
/// no longer known.
pub fn shown_images(app: &AppContext, desired: Option<&Desired>, running: Vec<String>) -> Vec<String> {
    let masker = desired.map(|desired| desired.decrypted.masker()).unwrap_or_default();
    if masker.is_empty() && !Record::of(&app.application).has_decrypted {
        return running;
    }
    let declared: BTreeSet<&String> =
        desired.iter().flat_map(|desired| &desired.objects).flat_map(|one| &one.images).collect();
    running.iter().map(|image| masker.text(image)).filter(|image| declared.contains(image)).collect()
}

/// None while the earlier revisions cannot be read.
pub(crate) async fn renders_the_same(app: &AppContext, newest: &Rendered, earlier: &[String]) -> Option<bool> {
    match render_state::render(app, app.application.spec.all_sources(), earlier, Freshness::Cached, false).await {
        Ok(old) => {
            Some(old.manifests.iter().map(Manifest::stable_json).eq(newest.manifests.iter().map(Manifest::stable_json)))
        }
        Err(error) if render_state::is_outage(&error) => None,
        Err(_) => Some(false),
    }
}

impl Inspector {
    /// What a pass would find with this render.
    pub async fn comparison(
        &self,
        Render { rendered, desired }: &Render,
        items: &[Item],
    ) -> Result<Comparison, InspectError> {
        let mut comparison = Comparison {
            items: Some(items.to_vec()),
            rendered: Some(render_state::rendered_at(rendered)),
            is_current: true,
            namespace_differs: namespace_differs(&self.app, items).await?,
            conditions: desired.warnings.clone(),
            ..Comparison::default()
        };
        let application = &*self.app.application;
        if let Some(earlier) = revisions_to_compare(application, Record::of(application).end_reason(), &comparison) {
            comparison.is_as_last_synced = renders_the_same(&self.app, rendered, earlier).await != Some(false);
        }
        Ok(comparison)
    }
}
