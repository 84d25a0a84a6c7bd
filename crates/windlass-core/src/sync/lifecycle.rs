//! An operation from its request to its end: its id, retries, timeout and history entry.

use jiff::{SignedDuration, Timestamp};
use windlass_api::{
    Application, ApplicationSource, NameValue, Operation, OperationPhase, OperationState, RetryStrategy,
    RevisionHistory, SyncOperation, SyncResult, Time,
};

use super::plan::OperationResult;
use super::tasks::runs_hooks;
use crate::desired::Desired;
use crate::duration::{self, InvalidDuration};
use crate::options;
use crate::status::one_or_many;

/// The entry of `operation.info` that holds the id. Argo CD's CRD has no other place for it.
const ID_ENTRY: &str = "windlass.dev/operation-id";
/// The entry of the stored operation's `info` that names who asked for its end.
const TERMINATED_BY_ENTRY: &str = "windlass.dev/terminated-by";

const DEFAULT_HISTORY_LIMIT: usize = 10;
const DEFAULT_BACKOFF: SignedDuration = SignedDuration::from_secs(5);
const DEFAULT_MAX_BACKOFF: SignedDuration = SignedDuration::from_secs(180);
const DEFAULT_BACKOFF_FACTOR: i64 = 2;

/// What an operation syncs to.
pub struct Target<'a> {
    pub sources: &'a [ApplicationSource],
    /// Empty, or for each source a revision in place of its `targetRevision`.
    pub revisions: &'a [String],
}

/// The operation to work on, if any: the one that is running, or else the one that is requested.
/// `unsaved` is progress that was made since the stored state was read, and could not be stored yet.
pub fn current(application: &Application, unsaved: Option<OperationState>, now: Timestamp) -> Option<OperationState> {
    let Some(stored) = application.status.operation_state.as_ref().filter(|state| !state.phase.is_finished()) else {
        return application.operation.as_deref().map(|request| begin(request.clone(), now));
    };
    let mut state = unsaved.filter(|state| is_stored(application, state)).unwrap_or_else(|| stored.clone());
    if is_withdrawn(application) {
        state.phase = OperationPhase::Terminating;
    }
    if let Some(user) = terminated_by(stored) {
        note_termination(&mut state, user);
    }
    Some(state)
}

/// Who asked through the API for the operation's end.
pub fn terminated_by(state: &OperationState) -> Option<&str> {
    state.operation.info.iter().find(|entry| entry.name == TERMINATED_BY_ENTRY).map(|entry| &*entry.value)
}

/// The first to ask counts.
pub fn note_termination(state: &mut OperationState, user: &str) {
    if !user.is_empty() && terminated_by(state).is_none() {
        state.operation.info.push(NameValue { name: TERMINATED_BY_ENTRY.into(), value: user.into() });
    }
}

/// Whether they are equal, but for who terminated them. That must not void the progress which is yet to be stored.
fn is_same(one: &Operation, other: &Operation) -> bool {
    one == other || without(one.clone(), &[TERMINATED_BY_ENTRY]) == without(other.clone(), &[TERMINATED_BY_ENTRY])
}

/// Whether this is the attempt that the status has as running.
pub fn is_stored(application: &Application, state: &OperationState) -> bool {
    application.status.operation_state.as_ref().is_some_and(|stored| {
        !stored.phase.is_finished()
            && (state.started_at, state.retry_count) == (stored.started_at, stored.retry_count)
            && is_same(&state.operation, &stored.operation)
    })
}

pub fn begin(operation: Operation, now: Timestamp) -> OperationState {
    // A request copied from an earlier operation must not inherit its hooks, or who terminated it.
    let operation = as_requested(operation);
    OperationState { operation, phase: OperationPhase::Running, started_at: now.into(), ..OperationState::default() }
}

/// The sync as it is carried out. Options that protect objects, or that decide who owns their fields, fall back on the
/// Application's, so that a request which omits them does no harm.
pub fn request(application: &Application, state: &OperationState) -> SyncOperation {
    let mut sync = state.operation.sync.clone().unwrap_or_default();
    sync.sync_options
        .extend(application.spec.sync_options().iter().filter(|option| options::is_standing(option)).cloned());
    sync
}

/// Gives an operation with hooks the id that marks and names them. It must be stored before the first write.
pub fn identify(state: &mut OperationState, desired: &Desired, nonce: u64) {
    let has_hooks = desired.objects.iter().any(|declared| declared.directives.hook().is_some());
    let operation = &mut state.operation;
    if has_hooks
        && operation.sync.as_ref().is_some_and(runs_hooks)
        && !operation.info.iter().any(|entry| entry.name == ID_ENTRY)
    {
        operation.info.push(NameValue { name: ID_ENTRY.into(), value: format!("{nonce:016x}") });
    }
}

/// Unique to this attempt of this operation.
pub(super) fn attempt(state: &OperationState) -> String {
    let id = state.operation.info.iter().find(|entry| entry.name == ID_ENTRY).map_or("", |entry| &entry.value);
    format!("{id}-{}", state.retry_count)
}

/// Once pinned, an operation keeps its sources and revisions, whatever the spec and the repository do meanwhile.
pub fn target<'a>(application: &'a Application, state: &'a OperationState) -> Target<'a> {
    let (spec, sync) = (application.spec.all_sources(), state.operation.sync.as_ref());
    match state.sync_result.as_ref().filter(|result| !result.all_revisions().is_empty()) {
        Some(pinned) => Target { sources: pinned.all_sources(), revisions: pinned.all_revisions() },
        None => Target {
            sources: sync.map(|sync| sync.all_sources()).filter(|sources| !sources.is_empty()).unwrap_or(spec),
            revisions: sync.filter(|_| !follows_head(state)).map_or(&[], |sync| sync.all_revisions()),
        },
    }
}

/// Whether the operation has written anything, or tried to.
pub fn has_begun(state: &OperationState) -> bool {
    state.sync_result.as_ref().is_some_and(|result| !result.resources.is_empty())
}

/// Whether this attempt is a retry that takes the newest revision.
pub fn follows_head(state: &OperationState) -> bool {
    state.operation.retry.refresh && state.retry_count > 0
}

/// Whether `request` is what started this operation, and not a new one written over it.
pub fn is_request_of(state: &OperationState, request: &Operation) -> bool {
    as_requested(state.operation.clone()) == as_requested(request.clone())
}

fn as_requested(operation: Operation) -> Operation {
    without(operation, &[ID_ENTRY, TERMINATED_BY_ENTRY])
}

fn without(mut operation: Operation, entries: &[&str]) -> Operation {
    operation.info.retain(|entry| !entries.contains(&entry.name.as_str()));
    operation
}

/// Stores what the operation syncs to, unless that is stored already.
pub fn pin(state: &mut OperationState, application: &Application, revisions: &[String]) {
    if state.sync_result.as_ref().is_some_and(|result| !result.all_revisions().is_empty()) {
        return;
    }
    let sources = target(application, state).sources.to_vec();
    let is_multi = sources.len() > 1 || !application.spec.sources.is_empty();
    let (revision, revisions) = one_or_many(revisions.to_vec(), is_multi);
    let (source, sources) = one_or_many(sources, is_multi);
    let wanted = application.spec.sync_policy.as_ref().and_then(|policy| policy.managed_namespace_metadata.clone());
    // This is the record of what the namespace was given, and a dry run gives it nothing.
    let is_dry_run = state.operation.sync.as_ref().is_some_and(|sync| sync.dry_run);
    let earlier = application
        .status
        .operation_state
        .as_ref()
        .and_then(|stored| stored.sync_result.as_ref())
        .filter(|_| is_dry_run);
    let managed_namespace_metadata = earlier.map_or(wanted, |earlier| earlier.managed_namespace_metadata.clone());
    let resources = state.sync_result.take().map(|result| result.resources).unwrap_or_default();
    state.sync_result = Some(SyncResult {
        resources,
        revision,
        revisions,
        source: (!is_multi).then_some(source),
        sources,
        managed_namespace_metadata,
    });
}

/// Moves a running operation on in time. Returns when its next attempt is due, if it is waiting for that.
pub fn advance(state: &mut OperationState, deadline: Option<Timestamp>, now: Timestamp) -> Option<Timestamp> {
    if state.phase == OperationPhase::Running && deadline.is_some_and(|deadline| now >= deadline) {
        state.phase = OperationPhase::Terminating;
        state.message = TIMED_OUT.into();
    }
    let failed_at = state.finished_at.filter(|_| state.phase == OperationPhase::Running)?;
    let wait = backoff(&state.operation.retry, state.retry_count).unwrap_or_default();
    let due = failed_at.timestamp().checked_add(wait).unwrap_or(Timestamp::MAX);
    if now < due {
        return Some(due);
    }
    state.finished_at = None;
    state.message = format!("retrying, attempt #{}", state.retry_count);
    if state.operation.retry.refresh {
        state.sync_result = None;
    } else if let Some(result) = &mut state.sync_result {
        result.resources.clear();
    }
    None
}

/// Ends an operation for good, whatever its retry strategy.
pub fn abandon(state: &mut OperationState, OperationResult { phase, message, .. }: OperationResult, now: Timestamp) {
    (state.phase, state.message, state.finished_at) = (phase, message, Some(now.into()));
}

const TIMED_OUT: &str = "the sync timeout has passed";

/// When the sync timeout ends this operation.
pub fn deadline(state: &OperationState, timeout: Option<SignedDuration>) -> Option<Timestamp> {
    state.started_at.timestamp().checked_add(timeout?).ok()
}

/// Says so in the result of an operation that its deadline has terminated.
pub fn note_timeout(result: &mut OperationResult, state: &OperationState, deadline: Option<Timestamp>, now: Timestamp) {
    if state.phase == OperationPhase::Terminating && deadline.is_some_and(|deadline| now >= deadline) {
        result.message = format!("{}: {TIMED_OUT}", result.message);
    }
}

/// Whether someone has asked to end the running operation.
pub fn is_withdrawn(application: &Application) -> bool {
    application.operation.is_none()
        || application.metadata.deletion_timestamp.is_some()
        || application.status.operation_state.as_ref().is_some_and(|state| state.phase == OperationPhase::Terminating)
}

/// Ends the attempt. The operation stays `Running` if another attempt follows.
pub fn finish(state: &mut OperationState, result: OperationResult, now: Timestamp) {
    if result.reason.is_some() {
        return abandon(state, result, now);
    }
    let OperationResult { phase, mut message, .. } = result;
    let retry = &state.operation.retry;
    let may_retry = phase.is_failure()
        && state.phase == OperationPhase::Running
        && (retry.limit < 0 || state.retry_count < retry.limit);
    state.finished_at = Some(now.into());
    match may_retry.then(|| backoff(retry, state.retry_count.saturating_add(1))) {
        Some(Ok(wait)) => {
            state.retry_count = state.retry_count.saturating_add(1);
            state.message = format!("{message}. Retrying attempt #{} in {wait:#}.", state.retry_count);
            return;
        }
        Some(Err(invalid)) => message = format!("{message} (no retry: in retry.backoff, {invalid})"),

        None if phase.is_failure() && state.retry_count > 0 => {
            message = format!("{message} (retried {} times)", state.retry_count)
        }
        None => {}
    }
    (state.phase, state.message) = (phase, message);
}

/// The wait before retry number `retry`, counted from 1.
fn backoff(strategy: &RetryStrategy, retry: i64) -> Result<SignedDuration, InvalidDuration> {
    let backoff = strategy.backoff.clone().unwrap_or_default();
    let read = |text: &str, default| if text.is_empty() { Ok(default) } else { duration::parse(text) };
    let (first, longest) =
        (read(&backoff.duration, DEFAULT_BACKOFF)?, read(&backoff.max_duration, DEFAULT_MAX_BACKOFF)?);
    let growth = backoff
        .factor
        .unwrap_or(DEFAULT_BACKOFF_FACTOR)
        .max(1)
        .saturating_pow(u32::try_from(retry.saturating_sub(1).max(0)).unwrap_or(u32::MAX));
    let wait = first.saturating_mul(i32::try_from(growth).unwrap_or(i32::MAX));
    // Times are stored in whole seconds, so a shorter wait would be none at all.
    Ok(if longest.is_zero() { wait } else { wait.min(longest) }.max(SignedDuration::from_secs(1)))
}

/// Adds a finished operation to the history, if it deployed the whole Application.
pub fn add_to_history(history: &mut Vec<RevisionHistory>, state: &OperationState, limit: Option<i64>) {
    let is_whole = state.operation.sync.as_ref().is_some_and(|sync| !sync.dry_run && sync.resources.is_empty());
    let Some(result) = state.sync_result.as_ref().filter(|_| is_whole && state.phase == OperationPhase::Succeeded)
    else {
        return;
    };
    history.push(RevisionHistory {
        id: history.last().map_or(0, |last| last.id.saturating_add(1)),
        revision: result.revision.clone(),
        revisions: result.revisions.clone(),
        source: result.source.clone(),
        sources: result.sources.clone(),
        deploy_started_at: Some(state.started_at),
        deployed_at: state.finished_at.unwrap_or(state.started_at),
        initiated_by: state.operation.initiated_by.clone(),
    });
    let limit = limit.map_or(DEFAULT_HISTORY_LIMIT, |limit| usize::try_from(limit).unwrap_or(0));
    history.drain(..history.len().saturating_sub(limit));
}

/// When so long has surely passed since a stored time, which has lost its fraction of a second.
pub fn end_of(start: Time, duration: SignedDuration) -> Timestamp {
    start.timestamp().checked_add(duration.saturating_add(SignedDuration::from_secs(1))).unwrap_or(Timestamp::MAX)
}

/// Whether one of its hooks runs, which only a person may cut short.
pub fn runs_hook(state: &OperationState) -> bool {
    let mut results = state.sync_result.iter().flat_map(|result| &result.resources);
    results.any(|result| result.hook_type.is_some() && result.hook_phase == Some(OperationPhase::Running))
}

/// Whether it writes new generated values. In the spec's options that would be every sync, so there it has no effect.
pub fn regenerates(application: &Application, operation: &Operation) -> bool {
    let asks = |list: &[String]| options::SyncOptions::of_application(list).regenerates();
    operation.sync.as_ref().is_some_and(|sync| asks(&sync.sync_options))
        && !operation.initiated_by.automated
        && !asks(application.spec.sync_options())
}
