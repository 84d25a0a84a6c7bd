//! Sync options, as an Application lists them and as an object's annotation does.

use crate::diff::Method;

/// Every option, with the values that it takes and its meaning, from which the reference is made.
pub const KNOWN: &[(&str, &[&str], &str)] = &[
    ("ApplyOutOfSyncOnly", FLAG, "Leaves Synced objects out of the sync, so their health is not waited for."),
    (
        "ClientSideApplyMigration",
        FLAG,
        "With `false`, a server-side apply does not first take over the fields of `kubectl apply` and of client-side syncs.",
    ),
    (
        "CreateNamespace",
        FLAG,
        "Creates the destination namespace, and gives it `managedNamespaceMetadata`. The Application is OutOfSync while the live Namespace differs from that. A Namespace in the sources takes its place.",
    ),
    (
        "Delete",
        GUARD,
        "Whether the object goes with its Application. `confirm` holds every kind of deletion for an approval.",
    ),
    ("FailOnSharedResource", FLAG, "Fails the sync if an object belongs to another Application."),
    (
        "Force",
        FLAG,
        "Counts only on an object. Deletes and creates it when the server refuses the update as invalid and a dry run of its creation passes, unless it is applied server-side. With `Replace=true` it does so in every sync, which reruns a Job. Namespaces, CRDs, volumes and their claims are never forced.",
    ),
    (
        "Prune",
        GUARD,
        "Whether the object is deleted once it is no longer declared. `confirm` holds every kind of deletion for an approval.",
    ),
    ("PruneLast", FLAG, "Prunes after all other waves are Healthy."),
    (
        "PrunePropagationPolicy",
        &["foreground", "background", "orphan"],
        "What a prune does to dependants; by default `foreground`. No object overrides the Application's `orphan`, which also holds for hooks.",
    ),
    (
        "Regenerate",
        FLAG,
        "On one sync, and not in the spec: writes new values for the passwords and certificates that a chart makes up.",
    ),
    (
        "Replace",
        FLAG,
        "Writes the whole object, which drops what others added. It keeps the UID, a workload's replicas, the binding of a claim to its volume, and an injected `caBundle`. An unchanged object stays as it is if the server refuses to drop what was added.",
    ),
    ("RespectIgnoreDifferences", FLAG, "Leaves the fields of `ignoreDifferences` as they are."),
    ("ServerSideApply", FLAG, "Writes by server-side apply."),
    ("SkipDryRunOnMissingResource", FLAG, "Lets the sync start although the kind is not served yet."),
    (
        "Validate",
        FLAG,
        "With `false`, unknown fields are dropped without a word. Otherwise the result names them, and the object stays OutOfSync.",
    ),
];
const FLAG: &[&str] = &["true", "false"];
const GUARD: &[&str] = &["true", "false", "confirm"];

/// The manager that `kubectl apply` writes as.
const KUBECTL_MANAGER: &str = "kubectl-client-side-apply";

/// These count in any letter case, and with spaces around the `=`. No other does, so that an option which Argo CD
/// passes over never comes to life here and destroys something.
pub const PROTECTIVE: &[(&str, &str)] = &[
    ("Delete", "confirm"),
    ("Delete", "false"),
    ("FailOnSharedResource", "true"),
    ("Force", "false"),
    ("Prune", "confirm"),
    ("Prune", "false"),
    ("PruneLast", "true"),
    ("PrunePropagationPolicy", "orphan"),
    ("Replace", "false"),
];

/// What `Prune` or `Delete` says about deleting an object, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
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

    /// Whether the first option of this name has this value.
    fn is(self, name: &str, value: &str) -> bool {
        let mut options = self.object.iter().chain(self.application).filter_map(|option| known(option));
        options.find(|(found, _)| *found == name).is_some_and(|(_, found)| found == value)
    }

    fn protection(self, name: &str) -> Protection {
        let mut strongest = Protection::Allowed;
        for option in self.object.iter().chain(self.application) {
            let Some((_, value)) = split(option).filter(|(found, _)| found.eq_ignore_ascii_case(name)) else {
                continue;
            };
            strongest = strongest.max(match value.to_ascii_lowercase().as_str() {
                "true" => Protection::Allowed,
                "confirm" => Protection::Confirm,
                // A misspelt value was meant to protect.
                _ => Protection::Never,
            });
            // Only an option whose name is spelt right overrides those behind it.
            if option.split_once('=').is_some_and(|(found, _)| found == name) {
                break;
            }
        }
        strongest
    }

    pub fn regenerates(self) -> bool {
        self.is("Regenerate", "true")
    }

    pub fn prune(self) -> Protection {
        self.protection("Prune")
    }

    pub fn delete(self) -> Protection {
        self.protection("Delete")
    }

    /// Either confirm option holds every kind of deletion.
    pub fn needs_confirmation(self) -> bool {
        self.confirm_option().is_some()
    }

    pub fn confirm_option(self) -> Option<&'static str> {
        let options = [(self.prune(), "Prune=confirm"), (self.delete(), "Delete=confirm")];
        options.into_iter().find(|(protection, _)| *protection == Protection::Confirm).map(|(_, option)| option)
    }

    /// Argo CD reads this option only on the Application, so an object cannot override `orphan`.
    pub fn propagation(self) -> Propagation {
        let orphans = |options: Self| options.is("PrunePropagationPolicy", "orphan");
        match () {
            () if orphans(self) || orphans(self.with(&[])) => Propagation::Orphan,
            () if self.is("PrunePropagationPolicy", "background") => Propagation::Background,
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

    /// Argo CD passes over `Force=true` among an Application's options, so many have it and have never felt it.
    pub fn forces(self) -> bool {
        Self::default().with(self.object).is("Force", "true")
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

/// The option's name and value, if it has an effect.
fn known(option: &str) -> Option<(&str, &str)> {
    let is_known = |(name, value): &(&str, &str)| KNOWN.iter().any(|known| known.0 == *name && known.1.contains(value));
    option.split_once('=').filter(is_known).or_else(|| {
        let (name, value) = split(option)?;
        PROTECTIVE.iter().copied().find(|(a, b)| a.eq_ignore_ascii_case(name) && b.eq_ignore_ascii_case(value))
    })
}

/// Whether this option of an Application holds even for a sync that does not name it.
pub fn is_standing(option: &str) -> bool {
    let standing = ["Prune", "Delete", "ServerSideApply", "ClientSideApplyMigration"];
    split(option).is_some_and(|(name, _)| standing.iter().any(|known| known.eq_ignore_ascii_case(name)))
}

/// The options that mean nothing to Windlass.
pub fn unknown(options: &[String]) -> impl Iterator<Item = &String> {
    options.iter().filter(|option| known(option).is_none())
}

/// A warning about each of an Application's options that has no effect.
pub fn warnings(options: &[String]) -> impl Iterator<Item = String> {
    let warning = |option: &String| match known(option) {
        None => Some("is no sync option, and has no effect; letter case counts"),
        Some(("Force", "true")) => Some("has no effect there; put it on the object, or sync with --force"),
        Some(_) => None,
    };
    options
        .iter()
        .filter_map(move |option| Some(format!("{option:?} in spec.syncPolicy.syncOptions {}", warning(option)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_objects_option_beats_the_applications_and_a_typo_protects() {
        let application = ["Prune=false".to_owned(), "ServerSideApply=true".to_owned()];
        let options = SyncOptions::of_application(&application);
        assert_eq!(options.prune(), Protection::Never);
        assert_eq!(options.with(&["Prune=confirm".into()]).prune(), Protection::Confirm);
        assert_eq!(options.with(&["ServerSideApply=false".into()]).method(None), Method::ClientSide);
        assert_eq!(options.with(&["delete = False".into()]).delete(), Protection::Never);
        assert_eq!(options.with(&["Delete=no".into()]).delete(), Protection::Never);
        assert_eq!(options.delete(), Protection::Allowed);
        assert_eq!(unknown(&["Delete=no".into(), "Validate=false".into(), "Turbo".into()]).count(), 2);
    }

    #[test]
    fn only_an_option_that_protects_counts_in_any_letter_case() {
        let application = ["Prune=false".to_owned(), "Replace=true".to_owned()];
        let options = SyncOptions::of_application(&application);
        for object in ["force=true", "Force=True", "Force = true"].map(|option| [option.to_owned()]) {
            assert!(!options.with(&object).forces() && unknown(&object).count() == 1, "{object:?}");
        }
        assert_eq!(SyncOptions::of_application(&["replace=true".into()]).method(None), Method::ClientSide);
        assert_eq!(options.with(&["replace=False".into()]).method(None), Method::ClientSide);
        assert_eq!(options.with(&["prune=true".into()]).prune(), Protection::Never);
        assert_eq!(options.with(&["prune=confirm".into()]).prune(), Protection::Never);
        assert_eq!(options.with(&["Prune=true".into()]).prune(), Protection::Allowed);
    }

    #[test]
    fn force_counts_only_on_an_object_and_orphan_wherever_it_stands() {
        let application = ["Force=true".to_owned(), "PrunePropagationPolicy=orphan".to_owned()];
        let options = SyncOptions::of_application(&application);
        assert!(!options.forces() && options.with(&["Force=true".into()]).forces());
        assert_eq!(warnings(&application).count(), 1);
        assert_eq!(options.with(&["PrunePropagationPolicy=foreground".into()]).propagation(), Propagation::Orphan);
    }
}
