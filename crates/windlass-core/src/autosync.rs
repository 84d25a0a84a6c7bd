//! Whether to start a sync without being asked.

use jiff::Timestamp;
use windlass_api::names::annotation::MANIFEST_GENERATE_PATHS;
use windlass_api::{
    Application, ApplicationStatus, Initiator, Operation, OperationPhase, OperationState, RetryStrategy,
    RevisionHistory, SyncCode, SyncOperation, SyncOperationResource,
};

use crate::heal::{self, Streak};
use crate::item::{Item, Ownership};
use crate::namespace;
use crate::object::ObjectKey;
use crate::project::{Bounds, windows};
use crate::record::EndReason;
use crate::release::{self, Rollback};
use crate::settings::SelfHeal;
use crate::status::{Comparison, one_or_many};
use crate::sync::DeletionGuard;

const DEFAULT_RETRIES: i64 = 5;

#[derive(Debug, PartialEq)]
pub enum Decision {
    Nothing,
    Start(Box<Operation>),
    WaitUntil(Timestamp),
    /// The message of a `SyncError` condition.
    Refuse(String),
}

/// `status` is what this pass reports; `application` still holds the stored one. `ended` is about its last operation.
pub fn decide(
    application: &Application,
    status: &ApplicationStatus,
    comparison: &Comparison,
    ended: Option<EndReason>,
    self_heal: &SelfHeal,
    bounds: Bounds<'_>,
    now: Timestamp,
) -> Decision {
    let (Some(policy), Some(items), Some(rendered)) =
        (application.spec.automated(), &comparison.items, &comparison.rendered)
    else {
        return Decision::Nothing;
    };
    // Another controller, or a person, may have acted on the newer commit since.
    if comparison.is_outdated {
        return Decision::Nothing;
    }
    let has_predecessor = ended == Some(EndReason::Superseded) && status.sync_code() != SyncCode::Unknown;
    if comparison.is_current && status.sync_code() != SyncCode::OutOfSync && !has_predecessor {
        return Decision::Nothing;
    }
    // While the sources cannot be read, drift is healed from the last good render, and nothing is pruned.
    let prunes = policy.prune == Some(true) && comparison.is_current;
    let is_drifted = |item: &&Item| {
        item.is_resource()
            && item.declared.is_some()
            && (item.sync_code() == SyncCode::OutOfSync || item.refusal.is_some())
    };
    let is_owed = has_predecessor || comparison.namespace_differs;
    if !is_owed && !items.iter().any(|item| is_drifted(&item) || (prunes && item.extraneous().is_some())) {
        return Decision::Nothing;
    }

    let is_multi = !application.spec.sources.is_empty();
    let (revision, revisions) = one_or_many(rendered.revisions.clone(), is_multi);
    let mut sync = SyncOperation {
        revision,
        revisions,
        source: application.spec.source.clone().filter(|_| !is_multi),
        sources: application.spec.sources.clone(),
        prune: prunes,
        sync_options: application.spec.sync_options().to_vec(),
        ..SyncOperation::default()
    };
    let named = rendered.revisions.join(", ");
    let last = last_attempt(status, ended);
    let is_same_version = !has_predecessor
        && attempted_revisions(application, last)
            .is_some_and(|revisions| comparison.is_as_last_synced || revisions == rendered.revisions);
    let heals = heals(application);
    // Only a new commit or self-heal makes Argo CD prune, and a new destination or namespace label is neither.
    sync.prune &= heals || !is_same_version;
    let failed = last.filter(|state| state.phase.is_failure());
    let has_new_metadata = comparison.namespace_differs && namespace::has_new_metadata(application);
    if is_same_version && !has_new_destination(application) && !(has_new_metadata && failed.is_some()) {
        if let Some(failed) = failed {
            return Decision::Refuse(format!(
                "the sync to {named} failed, and is not tried again until something changes: {}",
                failed.message
            ));
        }
        let guard = DeletionGuard::new(items, application.spec.sync_options());
        let is_prunable = |item: &&Item| {
            prunes && item.extraneous().is_some_and(|live| !live.is_deleting) && guard.protection(item).is_none()
        };
        let drifted = items.iter().filter(|item| heals && (is_drifted(item) || is_prunable(item)));
        sync.resources = drifted.map(|item| selection(item.key.clone())).collect();
        if has_new_metadata || (heals && comparison.namespace_differs) {
            sync.resources.push(selection(namespace::key(&application.spec)));
        }
        match Streak::of(last, &sync.resources).next(self_heal, now) {
            _ if sync.resources.is_empty() => return Decision::Nothing,
            _ if has_new_metadata => {}
            Ok(streak) => sync.auto_heal_attempts_count = streak.count,
            Err(due) => return Decision::WaitUntil(due),
        }
    } else if !comparison.is_current {
        return Decision::Nothing;
    }

    let declares_nothing = !items.iter().any(|item| item.is_resource() && item.declared.is_some());
    if sync.prune && declares_nothing && policy.allow_empty != Some(true) {
        return Decision::Refuse(format!(
            "the sync to {named} is skipped, because it would prune every object; set allowEmpty if that is meant"
        ));
    }
    start(application, sync, bounds, now)
}

/// The history entry to heal drift from while a newer version may not be synced yet. There is none after a sync that
/// failed or was of other revisions, since healing would then undo a part of that one.
pub fn deployed(application: &Application, ended: Option<EndReason>) -> Option<&RevisionHistory> {
    last_deployed(application).filter(|_| heals(application) && ended.is_none() && !has_new_destination(application))
}

/// The last entry of the history, unless a later sync may have written something else.
pub fn last_deployed(application: &Application) -> Option<&RevisionHistory> {
    let entry = application.status.history.last().filter(|entry| !entry.all_revisions().is_empty())?;
    let is_of_entry = |state: &OperationState| {
        let result = state.sync_result.as_ref().map(|result| (result.all_revisions(), result.all_sources()));
        state.phase == OperationPhase::Succeeded && result == Some((entry.all_revisions(), entry.all_sources()))
    };
    last_attempt(&application.status, None).is_none_or(is_of_entry).then_some(entry)
}

/// Self-heal at the [`deployed`] entry, whose declarations `items` have.
pub fn heal_deployed(
    application: &Application,
    entry: &RevisionHistory,
    items: &[Item],
    self_heal: &SelfHeal,
    bounds: Bounds<'_>,
    now: Timestamp,
) -> Decision {
    // An object that has moved on to another Application is not fought over.
    let is_taken = |item: &Item| {
        item.live.as_ref().is_some_and(|live| live.tracker.is_some() && live.ownership != Ownership::Ours)
    };
    let drifted = items.iter().filter(|item| heal::differs(item) && !is_taken(item));
    let resources: Vec<_> = drifted.map(|item| selection(item.key.clone())).collect();
    let count = match Streak::of(last_attempt(&application.status, None), &resources).next(self_heal, now) {
        _ if resources.is_empty() => return Decision::Nothing,
        Ok(streak) => streak.count,
        Err(due) => return Decision::WaitUntil(due),
    };
    let sync = SyncOperation { resources, auto_heal_attempts_count: count, ..Rollback::sync(application, entry) };
    start_earlier(application, sync, bounds, now)
}

/// The automatic rollback to this entry.
pub fn roll_back(application: &Application, entry: &RevisionHistory, bounds: Bounds<'_>, now: Timestamp) -> Decision {
    let mut decision = start_earlier(application, Rollback::sync(application, entry), bounds, now);
    if let Decision::Start(operation) = &mut decision {
        release::mark(operation);
    }
    decision
}

/// For a sync to an earlier version, whose retry must not take the newest.
fn start_earlier(application: &Application, sync: SyncOperation, bounds: Bounds<'_>, now: Timestamp) -> Decision {
    let mut decision = start(application, sync, bounds, now);
    if let Decision::Start(operation) = &mut decision {
        operation.retry.refresh = false;
    }
    decision
}

pub fn heals(application: &Application) -> bool {
    application.spec.automated().is_some_and(|policy| policy.self_heal == Some(true))
}

/// Whether it only puts back what the last sync deployed.
pub fn is_self_heal(operation: &Operation) -> bool {
    operation.initiated_by.automated && operation.sync.as_ref().is_some_and(|sync| sync.auto_heal_attempts_count > 0)
}

fn start(application: &Application, sync: SyncOperation, bounds: Bounds<'_>, now: Timestamp) -> Decision {
    match windows::check(bounds, application, false, now) {
        Ok(()) => {}
        Err(invalid @ windows::Closed::Invalid { .. }) => return Decision::Refuse(invalid.to_string()),
        Err(_) => return Decision::WaitUntil(windows::next_check(now)),
    }
    let retry = application.spec.sync_policy.as_ref().and_then(|policy| policy.retry.clone());
    Decision::Start(Box::new(Operation {
        sync: Some(sync),
        initiated_by: Initiator { automated: true, username: String::new() },
        retry: retry.unwrap_or(RetryStrategy { limit: DEFAULT_RETRIES, ..RetryStrategy::default() }),
        info: Vec::new(),
    }))
}

/// A dry run is no attempt, and what a policy stopped may go ahead as soon as the policy allows it.
fn last_attempt(status: &ApplicationStatus, ended: Option<EndReason>) -> Option<&OperationState> {
    status.operation_state.as_ref().filter(|state| {
        state.operation.sync.as_ref().is_none_or(|sync| !sync.dry_run) && ended != Some(EndReason::Denied)
    })
}

/// The revisions of the last attempt, if it was of the spec's sources.
fn attempted_revisions<'a>(application: &'a Application, last: Option<&'a OperationState>) -> Option<&'a [String]> {
    let (revisions, sources) = match last {
        Some(state) => state.sync_result.as_ref().map(|result| (result.all_revisions(), result.all_sources())),
        None => application.status.history.last().map(|entry| (entry.all_revisions(), entry.all_sources())),
    }?;
    (sources == application.spec.all_sources()).then_some(revisions)
}

fn has_new_destination(application: &Application) -> bool {
    let compared = application.status.sync.as_ref().and_then(|sync| sync.compared_to.as_ref());
    compared.is_some_and(|compared| compared.destination != application.spec.destination)
}

/// Whether a commit is a reason to sync only if it changes the manifests.
pub fn ignores_unrelated_commits(application: &Application) -> bool {
    application.metadata.annotation(MANIFEST_GENERATE_PATHS).is_some_and(|paths| !paths.is_empty())
}

/// The revisions whose manifests [`Comparison::is_as_last_synced`] is about, where the decision depends on it.
pub fn revisions_to_compare<'a>(
    application: &'a Application,
    ended: Option<EndReason>,
    newest: &[String],
) -> Option<&'a [String]> {
    if application.spec.automated().is_none() || !ignores_unrelated_commits(application) {
        return None;
    }
    attempted_revisions(application, last_attempt(&application.status, ended))
        .filter(|revisions| !revisions.is_empty() && *revisions != newest)
}

pub(crate) fn selection(key: ObjectKey) -> SyncOperationResource {
    SyncOperationResource { group: key.group, kind: key.kind, name: key.name, namespace: key.namespace }
}
