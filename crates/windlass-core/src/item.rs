//! One object of an Application, with its declared and its live side. Every later decision is made from these.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use windlass_api::names::{FIELD_MANAGER, annotation as names, finalizer};
use windlass_api::{FieldDifference, Health, SyncCode};

use crate::decrypted::Decrypted;
use crate::desired::Declared;
use crate::directives::{Directives, Role};
use crate::object::{ObjectKey, annotation, items, split_api_version, text};
use crate::options::SyncOptions;

#[derive(Clone, Debug)]
pub struct Item {
    pub key: ObjectKey,
    pub declared: Option<Arc<Declared>>,
    /// Present without a declaration only if the object is this Application's, and the project permits it.
    pub live: Option<Arc<Observed>>,
    /// Why the project does not permit the declared object. Its live side is then never looked at.
    pub refusal: Option<String>,
    /// Another Application that declares the object, or something in this Namespace. It is then never deleted.
    pub claimed_by: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub uid: String,
    pub version: String,
    pub ownership: Ownership,
    /// The instance name in its mark.
    pub tracker: Option<Arc<str>>,
    pub is_deleting: bool,
    /// Whether an operator or another object owns it. See [`crate::owners`].
    pub has_owner: bool,
    /// The other keys under which the cluster serves it. They are looked up only where a deletion may need them.
    pub aliases: Vec<ObjectKey>,
    pub directives: Directives,
    /// The run of a hook that created it.
    pub run: Option<String>,
    /// Of the delete hooks as they were declared when this one started.
    pub hook_digest: Option<Box<str>>,
    pub has_hook_finalizer: bool,
    /// The role of a binding, as `KIND/NAME`.
    pub role: Option<Box<str>>,
    pub health: Option<Health>,
    pub comparison: DiffResult,
    pub urls: Vec<String>,
    /// When a sync last wrote it, if its status cannot tell whether it is about that write.
    pub written_at: Option<Timestamp>,
    /// Why its health check failed.
    pub health_error: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Ownership {
    #[default]
    Untracked,
    Ours,
    /// Tracked by the Application with this instance name.
    Other(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum DiffResult {
    #[default]
    Equal,
    Differs(Vec<FieldDifference>),
    Failed(String),
}

/// How long an operator is given to react to a write. The server notes writes in whole seconds, so it is 2 s at least.
const REACTION_TIME: SignedDuration = SignedDuration::from_secs(3);

fn unacknowledged_write(object: &Value) -> Option<Timestamp> {
    let is_custom = !ObjectKey::of(object).is_built_in();
    let status = object.get("status").filter(|status| is_custom && status["observedGeneration"].is_null());
    let ours = items(&object["metadata"]["managedFields"])
        .iter()
        .filter(|entry| status.is_some() && entry["manager"] == FIELD_MANAGER);
    ours.filter_map(|entry| text(&entry["time"]).parse().ok()).max()
}

fn bound_role(object: &Value) -> Option<Box<str>> {
    let role = object.get("roleRef").filter(|_| ObjectKey::of(object).is_binding())?;
    Some(format!("{}/{}", text(&role["kind"]), text(&role["name"])).into())
}

impl Observed {
    /// Until when its health may still be that of the version before the last write.
    pub fn settling_until(&self, now: Timestamp) -> Option<Timestamp> {
        let end = self.written_at.filter(|_| self.health.is_some())?.checked_add(REACTION_TIME).ok()?;
        // A cluster whose clock is far ahead must not hold up every wave.
        (now < end && end.duration_since(now) <= REACTION_TIME * 2).then_some(end)
    }

    /// Takes decrypted values out of what goes into the status.
    pub fn mask(&mut self, decrypted: &Decrypted) {
        if decrypted.is_empty() {
            return;
        }
        let masker = decrypted.masker();
        self.urls.retain(|url| masker.text(url) == *url);
        let mut texts =
            Vec::from_iter(self.health.iter_mut().map(|health| &mut health.message).chain(&mut self.health_error));
        match &mut self.comparison {
            DiffResult::Equal => {}
            DiffResult::Differs(fields) => texts.extend(fields.iter_mut().map(|field| &mut field.path)),
            DiffResult::Failed(cause) => texts.push(cause),
        }
        texts.into_iter().for_each(|text| *text = masker.text(text));
    }

    /// Reads what needs no check or comparison.
    pub fn read(object: &Value, owner: Option<&str>, instance: &str) -> Self {
        let metadata = &object["metadata"];
        Self {
            uid: text(&metadata["uid"]).to_owned(),
            version: split_api_version(text(&object["apiVersion"])).1.to_owned(),
            ownership: match owner {
                None => Ownership::Untracked,
                Some(owner) if owner == instance => Ownership::Ours,
                Some(owner) => Ownership::Other(owner.to_owned()),
            },
            tracker: owner.map(Arc::from),
            is_deleting: metadata["deletionTimestamp"].is_string(),
            has_owner: crate::owners::has_owner(object),
            directives: Directives::read(object).0,
            run: annotation(object, names::HOOK_RUN).map(str::to_owned),
            hook_digest: annotation(object, names::HOOK_DIGEST).map(Box::from),
            role: bound_role(object),
            has_hook_finalizer: items(&metadata["finalizers"]).iter().any(|name| name == finalizer::HOOK),
            written_at: unacknowledged_write(object),
            urls: crate::links::external_urls(object),
            ..Self::default()
        }
    }
}

impl Item {
    /// The annotations that count: the declared ones, or those left on an object that is no longer declared.
    pub fn directives(&self) -> Option<&Directives> {
        self.declared.as_ref().map(|declared| &declared.directives).or(self.live.as_ref().map(|live| &live.directives))
    }

    /// The annotations of both sides. A protection counts as soon as either has it.
    pub fn all_directives(&self) -> impl Iterator<Item = &Directives> {
        let declared = self.declared.iter().map(|declared| &declared.directives);
        declared.chain(self.live.iter().map(|live| &live.directives))
    }

    /// Whether its deletion waits for an approval, given the Application's sync options.
    pub fn needs_confirmation(&self, application_options: &[String]) -> bool {
        let options = SyncOptions::of_application(application_options);
        self.all_directives().any(|directives| options.with(&directives.sync_options).needs_confirmation())
    }

    /// Whether it is a binding that is declared with another role than it has.
    pub fn changes_role(&self) -> bool {
        let role = self.live.as_ref().and_then(|live| live.role.as_ref());
        role.zip(self.declared.as_ref()).is_some_and(|(role, declared)| {
            bound_role(&declared.manifest.object()).is_some_and(|wanted| wanted != *role)
        })
    }

    pub fn aliases(&self) -> &[ObjectKey] {
        self.live.as_ref().map_or(&[], |live| &live.aliases)
    }

    /// Its own key, and then its aliases.
    pub fn keys(&self) -> impl Iterator<Item = &ObjectKey> {
        std::iter::once(&self.key).chain(self.aliases())
    }

    /// `claimant` names another Application that declares a key.
    pub fn note_claims(&mut self, claimant: impl FnMut(&ObjectKey) -> Option<String>) {
        let claimed_by = self.keys().find_map(claimant);
        self.claimed_by = claimed_by;
    }

    /// The name of the Namespace that it is, under whichever key.
    pub fn as_namespace(&self) -> Option<&str> {
        self.keys().find(|key| key.is_namespace()).map(|key| key.name.as_str())
    }

    /// Whether it was the Application's until an owner took it over, and is no longer declared. The Application then
    /// forgets it. A hook with a generated name is never declared, and is followed to its end all the same.
    pub fn is_adopted(&self) -> bool {
        self.declared.is_none() && self.live.as_ref().is_some_and(|live| live.has_owner && live.run.is_none())
    }

    /// Whether it is declared, not skipped, and permitted by its project.
    pub fn is_applied(&self) -> bool {
        self.refusal.is_none()
            && self.declared.as_ref().is_some_and(|declared| declared.directives.role != Role::Skipped)
    }

    /// Whether it counts in the sync status and health. Hooks and skipped objects do not.
    pub fn is_resource(&self) -> bool {
        self.directives().is_some_and(|directives| directives.role == Role::Resource)
    }

    pub fn version(&self) -> &str {
        self.declared
            .as_ref()
            .map(|declared| &*declared.version)
            .or(self.live.as_ref().map(|live| &*live.version))
            .unwrap_or_default()
    }

    /// The live object, if it is ours and no longer declared.
    pub fn extraneous(&self) -> Option<&Observed> {
        self.live
            .as_deref()
            .filter(|live| self.declared.is_none() && self.is_resource() && live.ownership == Ownership::Ours)
    }

    pub fn sync_code(&self) -> SyncCode {
        match (&self.declared, self.live.as_ref().map(|live| &live.comparison)) {
            _ if self.refusal.is_some() => SyncCode::Unknown,
            (Some(_), Some(DiffResult::Equal)) => SyncCode::Synced,
            (Some(_), Some(DiffResult::Failed(_))) => SyncCode::Unknown,
            _ => SyncCode::OutOfSync,
        }
    }

    /// The object and, where it is declared, its file.
    pub fn describe(&self) -> String {
        match &self.declared {
            Some(declared) => format!("{} ({})", self.key, declared.manifest.origin),
            None => self.key.to_string(),
        }
    }
}
