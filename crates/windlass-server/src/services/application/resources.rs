//! The objects of an Application's tree: reading, patching and deleting them, and their Events.

use serde::Deserialize;
use serde_json::Value;
use windlass_api::ApplicationTree;
use windlass_cluster::{Patch, PatchType};
use windlass_core::object::{ObjectKey, items};
use windlass_inspect::{Inspector, Masks};
use windlass_wire::messages::List;
use windlass_wire::messages::application::ApplicationResourceResponse;

use super::direct::{self, Deletion, Edit, Subject};
use super::{Named, audit};
use crate::services::stored;
use crate::{Caller, Empty, Error};

const NO_INHERITANCE_SETTING: &str = "server.rbac.disableApplicationFineGrainedRBACInheritance";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TreeQuery {
    application_name: String,
    app_namespace: String,
    project: String,
    group: String,
    kind: String,
    namespace: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EventQuery {
    #[serde(flatten)]
    named: Named,
    resource_namespace: String,
    resource_name: String,
    #[serde(rename = "resourceUID")]
    resource_uid: String,
}

/// Names one object of an Application.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ObjectQuery {
    #[serde(flatten)]
    named: Named,
    pub group: String,
    version: String,
    pub kind: String,
    namespace: String,
    resource_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ChangeRequest {
    #[serde(flatten)]
    object: ObjectQuery,
    patch: String,
    patch_type: String,
    force: bool,
    orphan: bool,
    plan: String,
}

impl TreeQuery {
    pub(super) fn named(&self) -> Named {
        let Self { application_name: name, app_namespace, project, .. } = self;
        Named { name: name.clone(), app_namespace: app_namespace.clone(), project: project.clone() }
    }

    pub fn selects(&self, key: &ObjectKey) -> bool {
        selects([&self.group, &self.kind, &self.namespace, &self.name], key)
    }
}

/// Each of the group, kind, namespace and name that is given must match.
pub fn selects(wanted: [&String; 4], key: &ObjectKey) -> bool {
    let parts = [&key.group, &key.kind, &key.namespace, &key.name];
    wanted.into_iter().zip(parts).all(|(wanted, part)| wanted.is_empty() || wanted == part)
}

impl ObjectQuery {
    /// The object, if the caller may do `action` to the Application and the object is in its tree.
    pub async fn find(&self, caller: &Caller, action: &str) -> Result<(Inspector, Subject), Error> {
        let inspector = self.named.inspect(caller, action).await?;
        let key = ObjectKey::new(&self.group, &self.kind, &self.namespace, &self.resource_name);
        let Some(live) = inspector.reachable().await?.remove(&key) else {
            return Err(Error::invalid(format!("{key} not found as part of application {}", self.named.name)));
        };
        let preferred = || inspector.catalog().kinds.get(&key.group_kind()).map_or("", |kind| kind.preferred_version());
        let version = if self.version.is_empty() { preferred() } else { &self.version }.to_owned();
        Ok((inspector, Subject { key, version, uid: live.uid.to_string() }))
    }

    /// The right is `VERB/GROUP/KIND/NAMESPACE/NAME`. The one on the Application itself counts only by a setting.
    async fn find_to(&self, caller: &Caller, verb: &str) -> Result<(Inspector, Subject), Error> {
        if inherits_rights(caller) && self.named.find(caller, verb).await.is_ok() {
            return self.find(caller, verb).await;
        }
        let Self { group, kind, namespace, resource_name, .. } = self;
        self.find(caller, &format!("{verb}/{group}/{kind}/{namespace}/{resource_name}")).await
    }
}

/// Whether the right to update or delete an Application counts for each of its objects.
pub fn inherits_rights(caller: &Caller) -> bool {
    stored::switch(caller.context(), NO_INHERITANCE_SETTING) == Some(false)
}

pub async fn tree(caller: Caller, query: TreeQuery) -> Result<ApplicationTree, Error> {
    Ok(query.named().inspect(&caller, "get").await?.tree().await?)
}

pub async fn events(caller: Caller, query: EventQuery) -> Result<List<Value>, Error> {
    if query.resource_name.is_empty() && query.resource_uid.is_empty() {
        let metadata = &query.named.find(&caller, "get").await?.metadata;
        return stored::events(&caller.store().api, &metadata.namespace, &metadata.uid).await;
    }
    let inspector = query.named.inspect(&caller, "get").await?;
    let asked = (&*query.resource_namespace, &*query.resource_name, &*query.resource_uid);
    if !inspector.reachable().await?.iter().any(|(key, live)| (&*key.namespace, &*key.name, &*live.uid) == asked) {
        return Err(Error::invalid(format!("{} not found as part of application {}", asked.1, query.named.name)));
    }
    let (masks, mut events) =
        (inspector.masks(None).await?, stored::events(inspector.cluster().api(), asked.0, asked.2).await?);
    for message in events.items.iter_mut().filter_map(|event| event.get_mut("message")) {
        *message = masks.decrypted.text(message.as_str().unwrap_or_default()).into();
    }
    Ok(events)
}

fn manifest(masks: &Masks<'_>, mut object: Value) -> ApplicationResourceResponse {
    masks.objects(&ObjectKey::of(&object), [&mut object]);
    ApplicationResourceResponse { manifest: object.to_string() }
}

pub async fn get(caller: Caller, query: ObjectQuery) -> Result<ApplicationResourceResponse, Error> {
    let (inspector, subject) = query.find(&caller, "get").await?;
    Ok(manifest(&inspector.masks(None).await?, subject.read(&inspector).await?))
}

pub async fn patch(caller: Caller, request: ChangeRequest) -> Result<ApplicationResourceResponse, Error> {
    let (inspector, subject) = request.object.find_to(&caller, "update").await?;
    let types = [PatchType::Merge, PatchType::Json, PatchType::Strategic];
    // A `+` that is not escaped in a query arrives as a space.
    let kind = types.into_iter().find(|kind| kind.content_type() == request.patch_type.replace(' ', "+"));
    let unknown =
        || Error::invalid(format!("patchType must be one of {}", types.map(PatchType::content_type).join(", ")));
    let kind = kind.ok_or_else(unknown)?;
    let unreadable =
        |error: serde_json::Error| Error::invalid(format!("the patch is no JSON, at column {}", error.column()));
    let body: Value = serde_json::from_str(&request.patch).map_err(unreadable)?;
    if body.is_array() != (kind == PatchType::Json) || !(body.is_array() || body.is_object()) {
        return Err(Error::invalid("a JSON patch is a list, and any other patch is an object"));
    }
    // The others could put a value where it is not masked, or test a guess.
    let only_writes = |step: &Value| ["add", "remove", "replace"].iter().any(|name| step["op"] == *name);
    let masks = inspector.masks(None).await?;
    let is_masked = masks.conceals(&subject.key, &subject.read(&inspector).await?);
    if is_masked && !items(&body).iter().all(only_writes) {
        return Err(Error::invalid(
            "a JSON patch of a Secret, or of a decrypted value, may only add, remove and replace",
        ));
    }
    if is_masked {
        direct::refuse_mask(&subject.key, &body)?;
    }
    let action = format!("patched resource {}", subject.key);
    let edit = Edit::Patch(subject, Patch { kind, body, is_of_status: false });
    let written = direct::write(&caller, &inspector, &[edit]).await;
    let patched = written
        .map_err(|error| Error { message: masks.decrypted.text(&error.message), ..error })?
        .pop()
        .unwrap_or_default();
    audit(&caller, inspector.application(), "ResourceUpdated", &action).await;
    Ok(manifest(&masks, patched))
}

pub async fn delete(caller: Caller, request: ChangeRequest) -> Result<Empty, Error> {
    let (inspector, subject) = request.object.find_to(&caller, "delete").await?;
    let deletion = match (request.orphan, request.force) {
        (true, _) => Deletion::Orphaning,
        (_, true) => Deletion::AtOnce,
        _ => Deletion::Foreground,
    };
    super::deletion::check_object(&caller, inspector.application(), &subject, request.orphan, &request.plan).await?;
    let action = format!("deleted resource {}", subject.key);
    direct::write(&caller, &inspector, &[Edit::Delete(subject, deletion)]).await?;
    audit(&caller, inspector.application(), "ResourceDeleted", &action).await;
    Ok(Empty {})
}
