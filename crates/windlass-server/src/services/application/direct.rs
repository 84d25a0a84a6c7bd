//! The one way in which the API writes to a destination cluster.

use serde_json::{Value, json};
use windlass_api::names::annotation::NEVER_DECLARED;
use windlass_cluster::{Api, ApiError, Patch, PatchType, Resource};
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::mask::{self, MASK};
use windlass_core::object::{ObjectKey, annotation, set_field, split_api_version, text};
use windlass_core::options::Propagation;
use windlass_core::yaml;
use windlass_inspect::Inspector;
use windlass_policy::PolicyAction;

use crate::services::stored::{MAX_TRIES, too_many_conflicts};
use crate::{Caller, Code, Error};

/// An object that exists in an Application's tree.
#[derive(Clone)]
pub struct Subject {
    pub key: ObjectKey,
    pub version: String,
    pub uid: String,
}

pub enum Edit {
    Create(Value),
    Patch(Subject, Patch),
    Delete(Subject, Deletion),
}

#[derive(Clone, Copy)]
pub enum Deletion {
    Foreground,
    /// Leaves what the object owns.
    Orphaning,
    AtOnce,
}

impl Subject {
    /// An object that was recreated since the tree was read may be someone else's.
    pub async fn read(&self, inspector: &Inspector) -> Result<Value, Error> {
        let cluster = inspector.cluster();
        let found = cluster.api().get(&cluster.resource(&self.key, &self.version)?, &self.key.name).await?;
        let found = found.filter(|found| found["metadata"]["uid"] == self.uid);
        found.ok_or_else(|| Error::not_found(format!("{} no longer exists", self.key)))
    }
}

/// Checks all the edits before it makes the first, and one again if its object changes meanwhile. Returns the server's replies.
pub async fn write(caller: &Caller, inspector: &Inspector, edits: &[Edit]) -> Result<Vec<Value>, Error> {
    let account = inspector
        .placement()
        .settings
        .impersonates
        .then(|| inspector.bounds().service_account(inspector.application()));
    let account = account.transpose().map_err(refused)?;
    let writer = Writer { caller, inspector, api: inspector.cluster().api().impersonating(account.as_deref()) };
    let mut plan = Vec::new();
    for edit in edits {
        plan.push(writer.predict(edit).await?);
    }
    plan.iter().try_for_each(|change| writer.check(change, &plan))?;
    let mut replies = Vec::new();
    for (edit, change) in edits.iter().zip(&plan) {
        replies.push(writer.carry_out(edit, change.clone(), &plan).await?);
    }
    Ok(replies)
}

/// `written` is an object or a patch, for one that replies show masked.
pub fn refuse_mask(key: &ObjectKey, written: &Value) -> Result<(), Error> {
    let cause = format!("it holds the mask {MASK}, which would be stored in place of the value; give the value itself");
    mask::find(written).map_or(Ok(()), |field| Err(Error::in_field(&format!("the change to {key}"), field, cause)))
}

/// For the manifests of a local sync, which may have been copied from a reply. What cannot be read fails the sync later.
pub fn refuse_masked_manifests(manifests: &[String]) -> Result<(), Error> {
    let documents = manifests.iter().flat_map(|text| yaml::parse_documents(text.as_bytes()).unwrap_or_default());
    let mut secrets = documents.map(|document| document.value).filter(|object| ObjectKey::of(object).is_secret());
    secrets.try_for_each(|secret| refuse_mask(&ObjectKey::of(&secret), &secret))
}

fn refused(cause: impl ToString) -> Error {
    Error::new(Code::PermissionDenied, cause)
}

struct Writer<'a> {
    caller: &'a Caller,
    inspector: &'a Inspector,
    /// The identity that writes.
    api: Api,
}

impl Writer<'_> {
    /// Where the edit goes, if the project and the cluster's Secret permit that.
    fn target(&self, edit: &Edit) -> Result<(ObjectKey, Resource), Error> {
        let (mut key, version) = match edit {
            Edit::Create(object) => (ObjectKey::of(object), split_api_version(text(&object["apiVersion"])).1),
            Edit::Patch(subject, _) | Edit::Delete(subject, _) => (subject.key.clone(), &*subject.version),
        };
        let (resource, bounds) = (self.inspector.cluster().resource(&key, version)?, self.inspector.bounds());
        let is_namespaced =
            self.inspector.catalog().kinds.get(&key.group_kind()).is_some_and(|kind| kind.is_namespaced);
        key.namespace.clone_from(&resource.namespace);
        bounds.check_object(&key, is_namespaced).map_err(refused)?;
        if !bounds.cluster.covers(&key.namespace) {
            return Err(refused(format!("{key} is outside what may be managed in {}", bounds.cluster.server)));
        }
        Ok((key, resource))
    }

    /// The new object is the answer to a dry run, so that it is judged as it would be stored.
    async fn predict(&self, edit: &Edit) -> Result<Change, Error> {
        let (key, resource) = self.target(edit)?;
        if let (true, Edit::Create(written) | Edit::Patch(_, Patch { body: written, .. })) = (key.is_secret(), edit) {
            refuse_mask(&key, written)?;
        }
        let (verb, old_object, object) = match edit {
            Edit::Create(object) => (ChangeVerb::Create, None, Some(self.api.post(&resource, object, true).await)),
            Edit::Patch(subject, patch) => {
                let old = subject.read(self.inspector).await?;
                (ChangeVerb::Update, Some(old), Some(self.api.patch(&resource, &key.name, patch, true).await))
            }
            Edit::Delete(subject, _) => (ChangeVerb::Delete, Some(subject.read(self.inspector).await?), None),
        };
        Ok(Change {
            verb,
            uid: old_object.as_ref().map_or("", |old| text(&old["metadata"]["uid"])).to_owned(),
            reason: format!("asked for by {}", self.caller.name()),
            is_hook: false,
            object: object.transpose().map_err(|error| failure(&key, error))?,
            old_object,
            key,
        })
    }

    fn check(&self, change: &Change, plan: &[Change]) -> Result<(), Error> {
        let is_changed = |name| {
            let [old, new] = [&change.old_object, &change.object].map(|side| annotation(side.as_ref()?, name));
            change.object.is_some() && old != new
        };
        if change.key.is(windlass_api::names::GROUP, "Application") && NEVER_DECLARED.into_iter().any(is_changed) {
            return Err(refused(format!(
                "a plan of {} is approved on that Application, not through its parent",
                change.key
            )));
        }
        if let (true, Some(new)) = (change.key.is(windlass_api::names::GROUP, "Application"), &change.object) {
            let old = change.old_object.as_ref();
            let is_changed = |pointer| old.is_some_and(|old| old.pointer(pointer) != new.pointer(pointer));
            if ["/operation", "/spec/project", "/status/history"].into_iter().any(is_changed) {
                return Err(refused(format!(
                    "{} is synced or moved on that Application, not through its parent",
                    change.key
                )));
            }
            super::save::check_policies(self.caller, old.map(super::known).transpose()?.as_ref(), &super::known(new)?)?;
        }
        let (context, application) = (self.caller.context(), self.inspector.application());
        let policies = context.store.policies.borrow().clone();
        let exits = self.inspector.exits(&policies, change);
        if let Some(exit) = exits.iter().find(|exit| !super::may(self.caller, "approve", &exit.application)) {
            return Err(refused(format!(
                "this takes an Application out of the policy {}, which needs the action approve on that Application",
                exit.policy
            )));
        }
        if let Some(verdict) = self.inspector.danger_to_installation(change)
            && !super::may(self.caller, "approve", application)
        {
            return Err(refused(format!("{verdict}; that needs the action approve on the Application")));
        }
        let mut verdicts = policies.select(application, self.inspector.bounds().cluster).check_change(change, plan);
        context.store.report_verdicts(application, &verdicts);
        verdicts.retain(|verdict| verdict.action != PolicyAction::Warn);
        super::refuse(&verdicts)
    }

    async fn carry_out(&self, edit: &Edit, mut change: Change, plan: &[Change]) -> Result<Value, Error> {
        let (key, resource) = self.target(edit)?;
        let (api, name) = (&self.api, &key.name);
        for _ in 0..MAX_TRIES {
            let written = match edit {
                Edit::Create(object) => api.post(&resource, object, false).await,
                Edit::Patch(_, patch) => api.patch(&resource, name, &guarded(patch, &change), false).await,
                Edit::Delete(_, Deletion::AtOnce) => api.delete_at_once(&resource, name, &change.uid).await,
                Edit::Delete(_, Deletion::Orphaning) => {
                    api.delete(&resource, name, &change.uid, Propagation::Orphan).await
                }
                Edit::Delete(..) => api.delete(&resource, name, &change.uid, Propagation::Foreground).await,
            };
            match written {
                Err(error) if error.is_conflict() && matches!(edit, Edit::Patch(..)) => {
                    change = self.predict(edit).await?;
                    self.check(&change, plan)?;
                }
                written => return written.map_err(|error| failure(&key, error)),
            }
        }
        Err(too_many_conflicts(&key.to_string()))
    }
}

/// The patch, such that it applies only to the version of the object that was checked.
fn guarded(patch: &Patch, change: &Change) -> Patch {
    let version = change.old_object.as_ref().map(|old| old["metadata"]["resourceVersion"].clone()).unwrap_or_default();
    let mut patch = patch.clone();
    match patch.body.as_array_mut().filter(|_| patch.kind == PatchType::Json) {
        Some(steps) => steps.push(json!({"op": "add", "path": "/metadata/resourceVersion", "value": version})),
        None => set_field(&mut patch.body, &["metadata", "resourceVersion"], version),
    }
    patch
}

/// The API server may quote a Secret whole, in spellings that nobody can list, so only its reason is passed on.
fn failure(key: &ObjectKey, error: ApiError) -> Error {
    match &error {
        ApiError::Status { code, reason, .. } if key.is_secret() => {
            let message = format!("the API server refused the change to {key}, with status {code} {reason}");
            Error { message, ..error.into() }
        }
        _ => error.into(),
    }
}
