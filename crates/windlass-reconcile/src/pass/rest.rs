//! An Application at rest needs no pass for a commit that leaves its manifests alone. It only reports the commit.

use windlass_api::{Application, SyncCode};
use windlass_core::dependencies;
use windlass_core::record::Record;
use windlass_core::status::one_or_many;
use windlass_policy::Stage;

use crate::{Decision, Requeue, Snapshot, Update};

/// Whether the decision would be the same at any other commit with these manifests, but for the revision in its status.
pub(super) fn is_at_rest(snapshot: &Snapshot, decision: &Decision) -> bool {
    let (application, answers) = (&*snapshot.application, &snapshot.answers);
    let (Some(update), Some(Ok(compared))) = (&decision.update, &answers.compared) else { return false };
    let (status, Record { ended, releases, .. }) = (&update.status, &update.record);
    let is_idle = decision.requeue == Requeue::Never
        && decision.work.is_empty()
        && application.metadata.deletion_timestamp.is_none()
        && update.operation.as_ref().map_or(application.operation.is_none(), Option::is_none)
        && status.operation_state.as_ref().is_none_or(|state| state.phase.is_finished());
    let is_well = status.sync_code() == SyncCode::Synced && status.conditions.is_empty() && answers.ruling.is_none();
    let follows_commits = ended.is_some()
        || releases.rollback.is_some()
        || releases.trial.is_some()
        || releases.healthy_id.is_some()
        || !dependencies::of(application).is_empty();
    // A rule may read the status, or what the project's other Applications request.
    let rules = snapshot.policies.select(application, &compared.admitted.cluster);
    let is_judged = rules.has(Stage::Application)
        || rules.has(Stage::Manifest)
        || snapshot.policies.counts_requests(application.spec.project_name());
    is_idle && is_well && !follows_commits && !is_judged
}

impl Update {
    /// What a pass would store for an Application that is [at rest](crate::Memory::is_at_rest) at these revisions.
    pub fn at_rest(stored: &Application, revisions: Vec<String>) -> Self {
        let mut update = Self::keeping(stored);
        if let Some(sync) = &mut update.status.sync {
            (sync.revision, sync.revisions) = one_or_many(revisions, !stored.spec.sources.is_empty());
        }
        update
    }
}
