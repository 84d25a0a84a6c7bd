//! What an Application declares, and how that differs from its cluster.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use windlass_api::SyncCode;
use windlass_api::names::annotation::{COMPARE_OPTIONS, LAST_APPLIED};
use windlass_core::desired::Desired;
use windlass_core::item::{DiffResult, Item};
use windlass_core::object::{ObjectKey, remove_field, text};
use windlass_core::why::authors::{ChangedField, changed_fields};
use windlass_core::{mask, redact};
use windlass_inspect::{Inspected, Inspector, Render, Version};
use windlass_wire::messages::source::ManifestResponse;

use super::resources::TreeQuery;
use super::{Named, chosen_revisions};
use crate::{Caller, Error};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ManifestQuery {
    #[serde(flatten)]
    named: Named,
    revision: String,
    source_positions: Vec<i64>,
    revisions: Vec<String>,
    no_cache: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DiffQuery {
    app_name: String,
    app_namespace: String,
    project: String,
    /// Only their names count: the live objects are read from the cluster.
    live_resources: Vec<ResourceDiff>,
    target_manifests: Vec<String>,
}

/// Each state is a JSON text, which is `null` for a side that does not exist.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceDiff {
    group: String,
    kind: String,
    namespace: String,
    name: String,
    target_state: String,
    live_state: String,
    normalized_live_state: String,
    predicted_live_state: String,
    resource_version: String,
    modified: bool,
    #[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]
    changed_fields: Vec<ChangedField>,
}

#[derive(Serialize)]
pub struct Diffs {
    items: Vec<ResourceDiff>,
    #[serde(skip_serializing_if = "Option::is_none")]
    modified: Option<bool>,
}

pub async fn manifests(caller: Caller, query: ManifestQuery) -> Result<ManifestResponse, Error> {
    let inspector = query.named.inspect(&caller, "get").await?;
    let revisions =
        chosen_revisions(inspector.application(), &query.revision, (&query.source_positions, &query.revisions))?;
    let render = inspector.render(&Version { bypasses_cache: query.no_cache, ..Version::newest(revisions) }).await?;
    let masks = inspector.masks(Some(&render.desired)).await?;
    Ok(reply(&inspector, &render, |key, object| masks.objects(key, [object])))
}

pub fn reply(inspector: &Inspector, render: &Render, mask: impl Fn(&ObjectKey, &mut Value)) -> ManifestResponse {
    let (placement, mut manifests) = (inspector.placement(), Vec::new());
    for declared in &render.desired.objects {
        let mut object = declared.object(&declared.key.name, placement);
        if declared.key.name.is_empty() {
            remove_field(&mut object, &["metadata", "name"]);
        }
        mask(&declared.key, &mut object);
        manifests.push(object.to_string());
    }
    let mut reply = ManifestResponse {
        manifests,
        namespace: placement.namespace.to_string(),
        server: redact::url(&placement.cluster.server),
        ..ManifestResponse::default()
    };
    if let ([revision], [source_type]) = (&render.rendered.revisions[..], &render.rendered.source_types[..]) {
        (reply.revision, reply.source_type) = (revision.clone(), source_type.to_string());
    }
    reply
}

/// Fails where the sources cannot be rendered, since an empty target would show every object as about to be deleted.
pub async fn managed_resources(caller: Caller, query: TreeQuery) -> Result<Diffs, Error> {
    let inspector = query.named().inspect(&caller, "get").await?;
    let render = inspector.render(&inspector.reported()).await?;
    let mut items = compared(&inspector, &render.desired, |item| query.selects(&item.key)).await?;
    let masks = inspector.masks(Some(&render.desired)).await?;
    items.iter_mut().for_each(|item| masks.inspected(item));
    Ok(Diffs { items: items.into_iter().map(ResourceDiff::of).collect(), modified: None })
}

async fn compared(
    inspector: &Inspector,
    desired: &Desired,
    is_wanted: impl Fn(&Item) -> bool,
) -> Result<Vec<Inspected>, Error> {
    let mut items = inspector.items(Some(desired)).await?;
    items.retain(|item| item.is_resource() && is_wanted(item));
    let mut inspected = inspector.objects(items).await?;
    for one in &mut inspected {
        inspector.shape_for_clients(one).await;
    }
    Ok(inspected)
}

impl ResourceDiff {
    fn of(Inspected { item, desired, live, preview }: Inspected) -> Self {
        let (modified, live) = (item.sync_code() != SyncCode::Synced, live.unwrap_or_default());
        let ObjectKey { group, kind, namespace, name } = item.key;
        Self {
            group,
            kind,
            namespace,
            name,
            target_state: desired.unwrap_or_default().to_string(),
            live_state: live.to_string(),
            normalized_live_state: preview.live.to_string(),
            predicted_live_state: preview.predicted.to_string(),
            resource_version: text(&live["metadata"]["resourceVersion"]).to_owned(),
            changed_fields: if modified {
                changed_fields(&live, &preview.live, &preview.predicted)
            } else {
                Vec::new()
            },
            modified,
        }
    }

    fn key(&self) -> ObjectKey {
        ObjectKey::new(&self.group, &self.kind, &self.namespace, &self.name)
    }
}

/// Compares the client's manifests as the controller does under `ServerSideDiff=true`.
///
/// An object outside the Application counts as new, and is not looked at. A Secret, or an object with a decrypted value,
/// is compared with what the sources declare: the client has only masks, and a reader must not be able to try guesses
/// against the real values.
pub async fn server_side_diff(caller: Caller, query: DiffQuery) -> Result<Diffs, Error> {
    let named = Named { name: query.app_name, app_namespace: query.app_namespace, project: query.project };
    let mut application = Arc::unwrap_or_clone(named.find(&caller, "get").await?);
    *application.metadata.annotations.entry(COMPARE_OPTIONS.into()).or_default() += ",ServerSideDiff=true";
    let inspector = Inspector::open(caller.context(), Arc::new(application)).await?;
    let mut manifests = query.target_manifests;
    manifests.retain(|text| !matches!(text.trim(), "" | "null"));
    let (given, reachable) = (inspector.read(&manifests)?.desired, inspector.reachable().await?);
    let mut asked: std::collections::HashSet<ObjectKey> = query.live_resources.iter().map(ResourceDiff::key).collect();
    asked.extend(given.objects.iter().map(|declared| declared.key.clone()));

    let (mut objects, new): (Vec<_>, Vec<_>) =
        given.objects.iter().cloned().partition(|declared| reachable.contains_key(&declared.key));
    let (masks, mut concealed) = (inspector.masks(None).await?, std::collections::HashSet::new());
    let mut live_items = inspector.items(None).await?;
    live_items.retain(|item| asked.contains(&item.key) && !masks.decrypted.is_empty());
    for Inspected { item, live, .. } in inspector.objects(live_items).await? {
        concealed.extend(masks.conceals(&item.key, &live.unwrap_or_default()).then_some(item.key));
    }
    let is_concealed = |key: &ObjectKey| masks.conceals(key, &Value::Null) || concealed.contains(key);
    let secrets: Vec<_> = objects.extract_if(.., |declared| is_concealed(&declared.key)).collect();
    if !secrets.is_empty() {
        let own = inspector.render(&inspector.reported()).await?.desired;
        let is_asked = |key: &ObjectKey| secrets.iter().any(|secret| secret.key == *key);
        objects.extend(own.objects.iter().filter(|declared| is_asked(&declared.key)).cloned());
    }
    let desired = Desired::of_objects(objects);
    let mut inspected = compared(&inspector, &desired, |item| asked.contains(&item.key)).await?;
    let as_new = |declared: Arc<windlass_core::desired::Declared>| Item {
        key: declared.key.clone(),
        declared: Some(declared),
        live: None,
        refusal: None,
        claimed_by: None,
    };
    inspected.iter_mut().filter(|one| is_concealed(&one.item.key)).for_each(|one| masks.inspected(one));
    for mut new in inspector.objects(new.into_iter().map(as_new).filter(Item::is_resource).collect()).await? {
        let sides = new.desired.iter_mut().chain([&mut new.preview.live, &mut new.preview.predicted]);
        mask::secrets(sides, &inspector.placement().settings.argocd_cm);
        inspected.push(new);
    }

    let mut items = Vec::new();
    for mut one in inspected {
        if let Some(DiffResult::Failed(cause)) = one.item.live.as_ref().map(|live| &live.comparison) {
            return Err(Error::precondition(format!("cannot compare {}: {cause}", one.item.key)));
        }
        for side in [&mut one.preview.live, &mut one.preview.predicted] {
            remove_field(side, &["metadata", "annotations", LAST_APPLIED]);
        }
        let diff = ResourceDiff::of(one);
        let (live_state, target_state) = (diff.normalized_live_state.clone(), diff.predicted_live_state.clone());
        items.push(ResourceDiff { live_state, target_state, ..diff });
    }
    Ok(Diffs { modified: Some(items.iter().any(|item| item.modified)), items })
}
