//! What protects an object from being deleted.

use std::collections::HashSet;

use windlass_api::Application;

use crate::directives::Role;
use crate::item::Item;
use crate::object::ObjectKey;
use crate::options::{Guard, SyncOptions};

pub struct Pruner<'a> {
    options: SyncOptions<'a>,
    /// The namespaces that hold an object that must stay. Deleting one would take that object with it.
    occupied: HashSet<&'a str>,
    /// The namespaces that hold an object whose deletion needs approval.
    awaiting: HashSet<&'a str>,
    /// The namespaces and names of declared objects whose kind the cluster does not know.
    unplaced: HashSet<(&'a str, &'a str)>,
}

impl<'a> Pruner<'a> {
    pub fn new(items: &'a [Item], application_options: &'a [String]) -> Self {
        let mut pruner = Self {
            options: SyncOptions::of_application(application_options),
            occupied: HashSet::new(),
            awaiting: HashSet::new(),
            unplaced: HashSet::new(),
        };
        let is_declared =
            |item: &Item| item.declared.as_ref().is_some_and(|declared| declared.directives.role != Role::Skipped);
        let staying = items
            .iter()
            .filter(|item| is_declared(item) || (item.extraneous().is_some() && pruner.guard(item) == Guard::Never));
        pruner.occupied = staying.map(|item| item.key.namespace.as_str()).collect();
        let held = items.iter().filter(|item| item.extraneous().is_some() && pruner.guard(item) == Guard::Confirm);
        pruner.awaiting = held.map(|item| item.key.namespace.as_str()).collect();
        let declared = items.iter().filter_map(|item| item.declared.as_deref());
        let unknown = declared.filter(|declared| !declared.is_served && !declared.has_declared_kind);
        pruner.unplaced =
            unknown.map(|declared| (declared.key.namespace.as_str(), declared.key.name.as_str())).collect();
        pruner
    }

    fn guard(&self, item: &Item) -> Guard {
        self.options.with(item.directives().map_or(&[], |directives| &directives.sync_options)).prune()
    }

    pub fn needs_approval(&self, item: &Item) -> bool {
        self.guard(item) == Guard::Confirm
            || (item.key.is_namespace() && self.awaiting.contains(item.key.name.as_str()))
    }

    /// Why an object that is no longer declared is kept all the same.
    pub fn protection(&self, item: &Item) -> Option<String> {
        if let Some(other) = &item.claimed_by {
            Some(format!(
                "kept, because the Application {other} declares it{}",
                if item.key.is_namespace() { " or something in it" } else { "" }
            ))
        } else if self.guard(item) == Guard::Never {
            Some("kept by Prune=false".into())
        } else if item.key.is_namespace() && self.occupied.contains(item.key.name.as_str()) {
            Some("kept, because it holds objects that are declared or protected".into())
        } else if self.unplaced.contains(&(item.key.namespace.as_str(), item.key.name.as_str())) {
            Some("kept, because an object of an unknown kind has its name; check that one's apiVersion and kind".into())
        } else {
            None
        }
    }
}

/// Whether this is the namespace that `managedNamespaceMetadata` describes, which is declared by the spec itself.
pub fn is_managed_namespace(application: &Application, key: &ObjectKey) -> bool {
    let spec = &application.spec;
    let is_managed = spec.sync_policy.as_ref().is_some_and(|policy| policy.managed_namespace_metadata.is_some());
    is_managed && key.is_namespace() && key.name == spec.destination.namespace
}
