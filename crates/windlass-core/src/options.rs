//! Sync options, as an Application lists them and as an object's annotation does.

use crate::diff::Method;

/// Every option, with the values that it takes.
const KNOWN: &[(&str, &[&str])] = &[
    ("ApplyOutOfSyncOnly", FLAG),
    ("ClientSideApplyMigration", FLAG),
    ("CreateNamespace", FLAG),
    ("Delete", GUARD),
    ("FailOnSharedResource", FLAG),
    ("Force", FLAG),
    ("Prune", GUARD),
    ("PruneLast", FLAG),
    ("PrunePropagationPolicy", &["foreground", "background", "orphan"]),
    ("Replace", FLAG),
    ("RespectIgnoreDifferences", FLAG),
    ("ServerSideApply", FLAG),
    ("SkipDryRunOnMissingResource", FLAG),
    ("Validate", FLAG),
];
const FLAG: &[&str] = &["true", "false"];
const GUARD: &[&str] = &["true", "false", "confirm"];

/// The manager that `kubectl apply` writes as.
const KUBECTL_MANAGER: &str = "kubectl-client-side-apply";

/// What `Prune` or `Delete` says about deleting an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    Allowed,
    Confirm,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Propagation {
    Foreground,
    Background,
    Orphan,
}

/// The options in force for one object: its own, then the Application's.
#[derive(Clone, Copy, Default)]
pub struct SyncOptions<'a> {
    pub object: &'a [String],
    pub application: &'a [String],
}

impl<'a> SyncOptions<'a> {
    pub fn of_application(application: &'a [String]) -> Self {
        Self { object: &[], application }
    }

    pub fn with(self, object: &'a [String]) -> Self {
        Self { object, ..self }
    }

    /// Case and spaces do not count: `prune = False` must protect as well as `Prune=false`.
    fn is(self, name: &str, value: &str) -> bool {
        let mut options = self.object.iter().chain(self.application).filter_map(|option| split(option));
        options
            .find(|(found, _)| found.eq_ignore_ascii_case(name))
            .is_some_and(|(_, found)| found.eq_ignore_ascii_case(value))
    }

    fn guard(self, name: &str) -> Guard {
        let is_set = self
            .object
            .iter()
            .chain(self.application)
            .filter_map(|option| split(option))
            .any(|(found, _)| found.eq_ignore_ascii_case(name));
        match () {
            () if !is_set || self.is(name, "true") => Guard::Allowed,
            () if self.is(name, "confirm") => Guard::Confirm,
            // A misspelt value was meant to protect.
            () => Guard::Never,
        }
    }

    pub fn prune(self) -> Guard {
        self.guard("Prune")
    }

    pub fn delete(self) -> Guard {
        self.guard("Delete")
    }

    pub fn propagation(self) -> Propagation {
        match () {
            () if self.is("PrunePropagationPolicy", "background") => Propagation::Background,
            () if self.is("PrunePropagationPolicy", "orphan") => Propagation::Orphan,
            () => Propagation::Foreground,
        }
    }

    /// `migration_manager` is the Application's choice of a manager whose fields to take over.
    pub fn method(self, migration_manager: Option<&str>) -> Method {
        if self.is("Replace", "true") {
            Method::Replace
        } else if self.is("ServerSideApply", "true") {
            let migrates = !self.is("ClientSideApplyMigration", "false");
            Method::ServerSide {
                migrate_from: migrates.then(|| migration_manager.unwrap_or(KUBECTL_MANAGER).to_owned()),
            }
        } else {
            Method::ClientSide
        }
    }

    pub fn validates(self) -> bool {
        !self.is("Validate", "false")
    }

    pub fn forces(self) -> bool {
        self.is("Force", "true")
    }

    pub fn prunes_last(self) -> bool {
        self.is("PruneLast", "true")
    }

    pub fn creates_namespace(self) -> bool {
        self.is("CreateNamespace", "true")
    }

    pub fn applies_out_of_sync_only(self) -> bool {
        self.is("ApplyOutOfSyncOnly", "true")
    }

    pub fn fails_on_shared(self) -> bool {
        self.is("FailOnSharedResource", "true")
    }

    pub fn respects_ignored(self) -> bool {
        self.is("RespectIgnoreDifferences", "true")
    }

    pub fn tolerates_missing_kind(self) -> bool {
        self.is("SkipDryRunOnMissingResource", "true")
    }
}

fn split(option: &str) -> Option<(&str, &str)> {
    option.split_once('=').map(|(name, value)| (name.trim(), value.trim()))
}

/// Whether this option of an Application holds even for a sync that does not name it.
pub fn is_standing(option: &str) -> bool {
    let standing = ["Prune", "ServerSideApply", "ClientSideApplyMigration"];
    split(option).is_some_and(|(name, _)| standing.iter().any(|known| known.eq_ignore_ascii_case(name)))
}

/// The options that mean nothing to Windlass.
pub fn unknown(options: &[String]) -> impl Iterator<Item = &String> {
    let is_known = |(name, value): (&str, &str)| {
        KNOWN.iter().any(|(known, values)| {
            known.eq_ignore_ascii_case(name) && values.iter().any(|v| v.eq_ignore_ascii_case(value))
        })
    };
    options.iter().filter(move |option| !split(option).is_some_and(is_known))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_objects_option_beats_the_applications_and_a_typo_protects() {
        let application = ["Prune=false".to_owned(), "ServerSideApply=true".to_owned()];
        let options = SyncOptions::of_application(&application);
        assert_eq!(options.prune(), Guard::Never);
        assert_eq!(options.with(&["Prune=confirm".into()]).prune(), Guard::Confirm);
        assert_eq!(options.with(&["ServerSideApply=false".into()]).method(None), Method::ClientSide);
        assert_eq!(options.with(&["delete = False".into()]).delete(), Guard::Never);
        assert_eq!(options.with(&["Delete=no".into()]).delete(), Guard::Never);
        assert_eq!(options.delete(), Guard::Allowed);
        assert_eq!(unknown(&["Delete=no".into(), "Validate=false".into(), "Turbo".into()]).count(), 2);
    }
}
