//! The application service.

mod actions;
mod activity;
mod approvals;
mod deletion;
mod direct;
mod edit;
mod effects;
pub mod extension;
mod facets;
mod incident;
mod insight;
mod links;
mod list;
mod logs;
mod manifests;
mod operation;
mod preview;
mod promotion;
mod read;
mod resources;
mod save;
mod tasks;
pub mod terminal;
mod upload;
mod watch;

use std::sync::Arc;

use serde::Deserialize;
use windlass_api::Application;
use windlass_api::names::annotation::LAST_APPLIED;
use windlass_core::object::ApplicationKey;
use windlass_inspect::{InspectError, Inspector};
use windlass_policy::{PolicyAction, Verdict};
use windlass_store::applications_in;

pub use self::deletion::{plan_of_deletion, refuse_denied};
pub use self::resources::inherits_rights;
pub use self::watch::TreeTurns;
use super::stored;
use crate::{Caller, Code, Error, Registry};

const APPLICATIONS: &str = "applications";

pub fn register(registry: &mut Registry) {
    registry.unary("application.List", list::list);
    registry.stream("application.Watch", watch::watch);
    registry.unary("application.Get", read::get);
    registry.unary("application.GetApplicationSyncWindows", read::sync_windows);
    registry.unary("application.RevisionMetadata", read::revision_metadata);
    registry.unary("application.RevisionChartDetails", read::chart_details);
    registry.unary("application.GetOCIMetadata", read::oci_metadata);
    registry.unary("application.Create", edit::create);
    registry.unary("application.Update", edit::update);
    registry.unary("application.UpdateSpec", edit::update_spec);
    registry.unary("application.Patch", edit::patch);
    registry.unary("application.Delete", deletion::delete);
    registry.unary("application.Sync", operation::sync);
    registry.unary("application.Rollback", operation::rollback);
    registry.unary("application.TerminateOperation", operation::terminate);
    registry.unary("application.GetManifests", manifests::manifests);
    registry.unary("application.GetManifestsWithFiles", upload::manifests);
    registry.unary("application.ManagedResources", manifests::managed_resources);
    registry.unary("application.ServerSideDiff", manifests::server_side_diff);
    registry.unary("application.ResourceTree", resources::tree);
    registry.stream("application.WatchResourceTree", watch::watch_tree);
    registry.unary("application.ListResourceEvents", resources::events);
    registry.unary("application.GetResource", resources::get);
    registry.unary("application.PatchResource", resources::patch);
    registry.unary("application.DeleteResource", resources::delete);
    registry.unary("application.ListResourceActions", actions::list);
    registry.unary("application.RunResourceAction", actions::run);
    registry.unary("application.RunResourceActionV2", actions::run);
    registry.stream("application.PodLogs", logs::logs);
    registry.unary("application.ListLinks", links::of_application);
    registry.unary("application.ListResourceLinks", links::of_resource);
    registry.unary("approval.List", approvals::list);
    registry.unary("approval.Get", approvals::get);
    registry.unary("approval.Approve", approvals::approve);
    registry.unary("approval.Decline", approvals::decline);
    registry.unary("incident.Pause", incident::pause);
    registry.unary("incident.Resume", incident::resume);
    registry.unary("incident.Rollback", incident::rollback);
    registry.unary("insight.Why", insight::why);
    registry.unary("insight.History", insight::history);
    registry.unary("insight.Promotion", promotion::chain);
    registry.unary("insight.SyncTasks", tasks::list);
    registry.unary("insight.SyncPlan", preview::sync_plan);
    registry.unary("insight.DeletionPlan", deletion::plan);
    registry.unary("insight.ObjectDeletionPlan", deletion::object_plan);
}

/// How most requests name their Application.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Named {
    name: String,
    app_namespace: String,
    /// Where it is given, a missing Application is NotFound, to those who may read that project.
    project: String,
}

impl Named {
    fn key(&self, caller: &Caller) -> ApplicationKey {
        let namespace = stored::namespace_or_own(caller.context(), &self.app_namespace).to_owned();
        ApplicationKey { namespace, name: self.name.clone() }
    }

    /// The Application from memory, if the caller may do `action` to it.
    async fn find(&self, caller: &Caller, action: &str) -> Result<Arc<Application>, Error> {
        match caller.store().applications.get(&self.key(caller)) {
            Some(application) => self.admit(caller, action, Some(&application)).map(|()| application),
            None => self.fetch(caller, action).await,
        }
    }

    /// As [`Self::find`], from the API server.
    async fn fetch(&self, caller: &Caller, action: &str) -> Result<Arc<Application>, Error> {
        let (context, key) = (caller.context(), self.key(caller));
        let mut found = None;
        if context.store.namespaces.reconciles(&key.namespace) {
            found = match context.store.api.get(&applications_in(&key.namespace), &key.name).await {
                Err(windlass_cluster::ApiError::InvalidName(_)) => None,
                found => found?.and_then(|object| known(&object).ok()),
            };
        }
        self.admit(caller, action, found.as_ref())?;
        found.map(Arc::new).ok_or_else(Error::denied)
    }

    /// One that is missing and one that is forbidden give the same error.
    fn admit(&self, caller: &Caller, action: &str, found: Option<&Application>) -> Result<(), Error> {
        let is_allowed = found.is_some_and(|application| may(caller, action, application));
        if self.project.is_empty() {
            return is_allowed.then_some(()).ok_or_else(Error::denied);
        }
        let asked = stored::rbac_name(caller.context(), &self.project, &self.key(caller).namespace, &self.name);
        if !caller.can(APPLICATIONS, action, &asked) {
            return Err(Error::denied());
        }
        let is_there = is_allowed && found.is_some_and(|application| application.spec.project_name() == self.project);
        let missing = || Error::not_found(format!("applications.argoproj.io {:?} not found", self.name));
        is_there.then_some(()).ok_or_else(missing)
    }

    async fn inspect(&self, caller: &Caller, action: &str) -> Result<Inspector, Error> {
        Ok(Inspector::open(caller.context(), self.find(caller, action).await?).await?)
    }
}

fn rbac_name(caller: &Caller, application: &Application) -> String {
    let metadata = &application.metadata;
    stored::rbac_name(caller.context(), &application.spec.project, &metadata.namespace, &metadata.name)
}

pub fn may(caller: &Caller, action: &str, application: &Application) -> bool {
    caller.can(APPLICATIONS, action, &rbac_name(caller, application))
}

/// For an Application that the caller has named in full, or may see.
fn require(caller: &Caller, action: &str, application: &Application) -> Result<(), Error> {
    caller.require(APPLICATIONS, action, &rbac_name(caller, application))
}

/// A stored Application as clients see it.
fn known(object: &serde_json::Value) -> Result<Application, Error> {
    let mut application: Application = stored::parse(object)?;
    application.metadata.annotations.remove(LAST_APPLIED);
    Ok(application)
}

async fn audit(caller: &Caller, application: &Application, reason: &str, action: &str) {
    let labels = caller.store().events.labels(application);
    caller.audit_with_labels("Application", &application.metadata, labels, reason, action).await;
}

/// Fails with the first few verdicts, if there are any.
fn refuse(verdicts: &[Verdict]) -> Result<(), Error> {
    const MAX_SHOWN: usize = 10;
    let reason = |verdict: &Verdict| match verdict.action {
        PolicyAction::Confirm => format!("{verdict} (this needs approval, which only a sync can get)"),
        _ => verdict.to_string(),
    };
    let reasons: Vec<String> = verdicts.iter().take(MAX_SHOWN).map(reason).collect();
    if reasons.is_empty() {
        Ok(())
    } else {
        Err(Error::new(Code::PermissionDenied, format!("refused by {}", reasons.join("; "))))
    }
}

/// For each source, the revision that a request gives in place of its own, or the empty text.
fn chosen_revisions(
    application: &Application,
    revision: &str,
    (positions, revisions): (&[i64], &[String]),
) -> Result<Vec<String>, Error> {
    let sources = &application.spec.sources;
    if positions.len() != revisions.len() {
        return Err(Error::invalid("sourcePositions and revisions must be equally long"));
    } else if sources.len() > 1 && !revision.is_empty() {
        return Err(Error::invalid("the Application has several sources; give revisions with sourcePositions"));
    }
    let mut chosen = vec![revision.to_owned(); application.spec.all_sources().len()];
    for (position, revision) in positions.iter().zip(revisions) {
        let slot = usize::try_from(*position).ok().and_then(|position| chosen.get_mut(position.checked_sub(1)?));
        slot.ok_or_else(|| Error::invalid(format!("there is no source at position {position}; the first is 1")))?
            .clone_from(revision);
    }
    Ok(chosen)
}

impl From<InspectError> for Error {
    fn from(error: InspectError) -> Self {
        match error {
            InspectError::Cluster(error) => error.into(),
            error => Self::precondition(error),
        }
    }
}
