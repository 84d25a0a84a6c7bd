//! The one guard that every deletion passes: a prune, a cascade, the replacement of a hook, and Force.
//!
//! Only the guard makes a [`Permit`], and no action deletes without one.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use windlass_api::Application;

use super::Shown;
use crate::directives::{Directives, Role};
use crate::item::{Item, Observed, Ownership};
use crate::object::{ObjectKey, text};
use crate::options::{Propagation, Protection, SyncOptions};
use crate::owners;

/// Why an object would be deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// It is no longer declared.
    Prune,
    /// Its Application is deleted.
    Cascade,
    /// It is created anew, because a sync forces that, or it is a binding with another role.
    Force,
    /// Its own annotations ask to have it deleted or created anew in each sync, as a hook's do.
    Rerun,
}

/// Why an object stays.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Kept {
    #[error("it does not exist, or is not this Application's")]
    Foreign,
    #[error("kept, because every object of its kind would go with it")]
    Crd,
    #[error("kept, because every object in it would go with it")]
    Namespace,
    #[error("kept, because its data would go with it")]
    Volume,
    #[error("kept, because it has an owner, which decides when it goes")]
    Owned,
    #[error("kept, because the Application {0} declares it")]
    Claimed(String),
    #[error("kept, because the Application {0} declares it or something in it")]
    ClaimedNamespace(String),
    #[error("kept by Prune=false")]
    PruneFalse,
    #[error("kept by Delete=false, or by Helm's resource-policy: keep")]
    DeleteFalse,
    #[error("kept, because it holds objects that are declared or protected")]
    Occupied,
    #[error("kept, because an object of an unknown kind has its name; check that one's apiVersion and kind")]
    UnknownKind,
    #[error("kept, because the plan that was confirmed did not show it")]
    Unshown,
    #[error("it is this Application itself")]
    Itself,
}

/// Leave to delete one live object, as it was when the guard looked at it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permit {
    uid: String,
    route: Route,
    propagation: Propagation,
    needs_approval: bool,
    directives: Directives,
    tracker: Option<Arc<str>>,
}

impl Permit {
    pub fn uid(&self) -> &str {
        &self.uid
    }

    pub fn propagation(&self) -> Propagation {
        self.propagation
    }

    /// Whether a confirm option holds the deletion.
    pub fn needs_approval(&self) -> bool {
        self.needs_approval
    }

    /// Whether the guard would still give it for the object as it is just before the request. `tracker` is the
    /// Application whose mark it has then.
    pub fn holds_for(&self, live: &Value, tracker: Option<&str>) -> bool {
        let minds_owners = matches!(self.route, Route::Prune | Route::Cascade);
        text(&live["metadata"]["uid"]) == self.uid
            && tracker == self.tracker.as_deref()
            && Directives::read(live).0 == self.directives
            && !(minds_owners && owners::has_owner(live))
    }
}

fn is_volume(key: &ObjectKey) -> bool {
    key.is("", "PersistentVolumeClaim") || key.is("", "PersistentVolume")
}

pub struct DeletionGuard<'a> {
    application_options: &'a [String],
    /// The Application, if it is being deleted.
    deleted: Option<&'a Application>,
    /// The items that the cluster also serves under another key.
    aliased: HashMap<&'a ObjectKey, Vec<&'a Item>>,
    /// What the stored status says needs confirmation. It stands in for a declaration that cannot be rendered.
    flagged: HashSet<ObjectKey>,
    /// The namespaces that hold an object that must stay. Deleting one would take that object with it.
    occupied: HashSet<&'a str>,
    /// The namespaces that hold an object whose deletion needs approval.
    awaiting: HashSet<&'a str>,
    /// The namespaces and names of declared objects whose kind the cluster does not know.
    unplaced: HashSet<(&'a str, &'a str)>,
    shown: Option<Shown>,
}

impl<'a> DeletionGuard<'a> {
    /// For a sync with these options.
    pub fn new(items: &'a [Item], application_options: &'a [String]) -> Self {
        Self::bound(items, application_options, None)
    }

    /// For a sync that may be bound to a plan.
    pub(super) fn bound(items: &'a [Item], application_options: &'a [String], shown: Option<Shown>) -> Self {
        let mut guard = Self { shown, ..Self::of(items, application_options, None) };
        let declared = items.iter().filter_map(|item| item.declared.as_deref());
        let applied = declared.clone().filter(|declared| declared.directives.role != Role::Skipped);
        guard.occupied.extend(applied.map(|declared| declared.key.namespace.as_str()));
        let unknown = declared.filter(|declared| !declared.is_served && !declared.has_declared_kind);
        guard.unplaced.extend(unknown.map(|declared| (declared.key.namespace.as_str(), declared.key.name.as_str())));
        guard.note_contents(items, Route::Prune)
    }

    /// For the deletion of the Application.
    pub fn of_deletion(items: &'a [Item], application: &'a Application) -> Self {
        let mut guard = Self::of(items, application.spec.sync_options(), Some(application));
        let flagged = application.status.resources.iter().filter(|resource| resource.requires_deletion_confirmation);
        guard.flagged.extend(flagged.map(ObjectKey::from));
        guard.note_contents(items, Route::Cascade)
    }

    fn of(items: &'a [Item], application_options: &'a [String], deleted: Option<&'a Application>) -> Self {
        let mut aliased: HashMap<_, Vec<_>> = HashMap::new();
        for item in items {
            item.aliases().iter().for_each(|alias| aliased.entry(alias).or_default().push(item));
        }
        let (flagged, occupied, awaiting, unplaced) = Default::default();
        Self { application_options, deleted, aliased, flagged, occupied, awaiting, unplaced, shown: None }
    }

    fn note_contents(mut self, items: &'a [Item], route: Route) -> Self {
        for item in items.iter().filter(|item| !item.key.namespace.is_empty()) {
            match self.check(item, route) {
                Ok(permit) if permit.needs_approval => self.awaiting.insert(&item.key.namespace),
                // What has an owner goes with that owner, and so is not meant to stay.
                Ok(_) | Err(Kept::Foreign | Kept::Owned) => continue,
                Err(_) => self.occupied.insert(&item.key.namespace),
            };
        }
        self
    }

    pub fn check(&self, item: &Item, route: Route) -> Result<Permit, Kept> {
        let live = item.live.as_deref().ok_or(Kept::Foreign)?;
        match route {
            Route::Prune if item.extraneous().is_none() => Err(Kept::Foreign),
            Route::Cascade if live.ownership != Ownership::Ours => Err(Kept::Foreign),
            _ if item.keys().any(ObjectKey::is_crd) => Err(Kept::Crd),
            Route::Force | Route::Rerun if item.as_namespace().is_some() => Err(Kept::Namespace),
            // Whoever forces a sync for one object does not mean the claim beside it that has grown since.
            Route::Force | Route::Rerun if item.is_resource() && is_volume(&item.key) => Err(Kept::Volume),
            Route::Rerun if let Some(kept) = self.protection_of_former_resource(item, live) => Err(kept),
            Route::Force | Route::Rerun => Ok(()),
            Route::Prune | Route::Cascade => self.check_removal(item, live, route),
        }?;
        let options = SyncOptions::of_application(self.application_options).with(&live.directives.sync_options);
        let propagation = match (route, options.propagation()) {
            (Route::Cascade, _) => self.deleted.and_then(super::deletion::propagation).ok_or(Kept::Foreign)?,
            (Route::Prune, chosen) | (Route::Rerun, chosen @ Propagation::Orphan) => chosen,
            (Route::Force | Route::Rerun, _) => Propagation::Background,
        };
        Ok(Permit {
            uid: live.uid.clone(),
            route,
            propagation,
            needs_approval: !live.is_deleting && self.needs_approval(item, route),
            directives: live.directives.clone(),
            tracker: live.tracker.clone(),
        })
    }

    /// Why an object that is no longer declared is kept all the same.
    pub fn protection(&self, item: &Item) -> Option<String> {
        self.check(item, Route::Prune).err().map(|kept| kept.to_string())
    }

    /// An object that was deployed as a resource keeps its protection when a commit turns it into a hook.
    fn protection_of_former_resource(&self, item: &Item, live: &Observed) -> Option<Kept> {
        let was_resource = live.directives.role == Role::Resource && !item.is_resource();
        let options = SyncOptions::of_application(self.application_options).with(&live.directives.sync_options);
        match () {
            () if !was_resource => None,
            () if options.prune() == Protection::Never => Some(Kept::PruneFalse),
            () => (live.directives.is_kept || options.delete() == Protection::Never).then_some(Kept::DeleteFalse),
        }
    }

    fn check_removal(&self, item: &Item, live: &Observed, route: Route) -> Result<(), Kept> {
        let options = SyncOptions::of_application(self.application_options);
        let forbids = |directives: &Directives| match route {
            Route::Cascade => {
                directives.is_kept || options.with(&directives.sync_options).delete() == Protection::Never
            }
            _ => options.with(&directives.sync_options).prune() == Protection::Never,
        };
        let (key, namespace) = (&item.key, item.as_namespace());
        match &item.claimed_by {
            Some(other) if namespace.is_some() => Err(Kept::ClaimedNamespace(other.clone())),
            Some(other) => Err(Kept::Claimed(other.clone())),
            None if self.views(item).flat_map(Item::all_directives).any(forbids) => {
                Err(if route == Route::Cascade { Kept::DeleteFalse } else { Kept::PruneFalse })
            }
            None if live.has_owner => Err(Kept::Owned),
            None if namespace.is_some_and(|name| self.occupied.contains(name)) => Err(Kept::Occupied),
            None if self.unplaced.contains(&(key.namespace.as_str(), key.name.as_str())) => Err(Kept::UnknownKind),
            None if self.deleted.is_some_and(|application| application.metadata.uid == live.uid) => Err(Kept::Itself),
            None if !live.is_deleting && self.shown.as_ref().is_some_and(|shown| !shown.has(&live.uid)) => {
                Err(Kept::Unshown)
            }
            None => Ok(()),
        }
    }

    fn needs_approval(&self, item: &Item, route: Route) -> bool {
        // An Application's confirm option would otherwise hold every sync that has a hook.
        let options = if route == Route::Rerun { &[] } else { self.application_options };
        self.views(item).any(|view| view.needs_confirmation(options))
            || (route == Route::Cascade && item.declared.is_none() && self.flagged.contains(&item.key))
            || item.as_namespace().is_some_and(|name| self.awaiting.contains(name))
    }

    /// The item, and the others that are the same object.
    fn views<'i>(&'i self, item: &'i Item) -> impl Iterator<Item = &'i Item> {
        self.aliased.get(&item.key).into_iter().flatten().copied().chain([item])
    }
}
