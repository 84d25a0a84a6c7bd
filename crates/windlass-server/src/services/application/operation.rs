//! Asking for a sync or a rollback, and ending one.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use windlass_api::{
    Application, ApplicationSource, Initiator, NameValue, Operation, OperationPhase, RetryStrategy, SyncOperation,
    SyncOperationResource, SyncStrategy, SyncStrategyOptions,
};
use windlass_core::object::{remove_field, set_field};
use windlass_core::project::{Bounds, windows};
use windlass_core::status::one_or_many;
use windlass_core::sync::lifecycle;

use super::{Named, audit, chosen_revisions, known, require};
use crate::services::stored;
use crate::{Caller, Code, Empty, Error};

const OVERRIDE_SETTING: &str = "application.sync.requireOverridePrivilegeForRevisionSync";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncRequest {
    #[serde(flatten)]
    named: Named,
    revision: String,
    source_positions: Vec<i64>,
    revisions: Vec<String>,
    dry_run: bool,
    prune: bool,
    strategy: Option<SyncStrategy>,
    resources: Vec<SyncOperationResource>,
    manifests: Vec<String>,
    infos: Vec<NameValue>,
    retry_strategy: Option<RetryStrategy>,
    sync_options: Option<SyncOptions>,
    /// The entry of the history to roll back to.
    id: i64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SyncOptions {
    items: Vec<String>,
}

pub async fn sync(caller: Caller, request: SyncRequest) -> Result<Application, Error> {
    let application = request.named.fetch(&caller, "get").await?;
    require(&caller, "sync", &application)?;
    let (spec, is_local) = (&application.spec, !request.manifests.is_empty());
    let chosen = chosen_revisions(&application, &request.revision, (&request.source_positions, &request.revisions))?;
    let is_other = |(source, revision): (&ApplicationSource, &String)| {
        let target = if source.target_revision.is_empty() { "HEAD" } else { &source.target_revision };
        !revision.is_empty() && revision != target
    };
    let has_other_revision = spec.all_sources().iter().zip(&chosen).any(is_other);
    if is_local || (has_other_revision && stored::switch(caller.context(), OVERRIDE_SETTING) == Some(true)) {
        require(&caller, "override", &application)?;
    }
    if (is_local || has_other_revision) && spec.automated().is_some() && !request.dry_run {
        let what = if is_local { "local manifests" } else { "a revision other than the target revision" };
        return Err(Error::precondition(format!("cannot sync to {what} while sync is automated, except in a dry run")));
    }
    check_may_start(&caller, &application).await?;

    let mut revisions = Vec::new();
    for (source, chosen) in spec.all_sources().iter().zip(chosen).filter(|_| !is_local) {
        let target_revision = if chosen.is_empty() { source.target_revision.clone() } else { chosen };
        let source = ApplicationSource { target_revision, ..source.clone() };
        revisions
            .push(caller.context().sources.resolve(source, spec.project_name()).await.map_err(Error::precondition)?);
    }
    let action = format!(
        "initiated {}sync {}",
        if request.resources.is_empty() { "" } else { "partial " },
        if is_local { "locally".to_owned() } else { format!("to {}", revisions.join(", ")) },
    );
    let (revision, revisions) = one_or_many(revisions, !spec.sources.is_empty());
    let sync = SyncOperation {
        revision,
        revisions,
        source: spec.source.clone().filter(|_| spec.sources.is_empty()),
        sources: spec.sources.clone(),
        manifests: request.manifests,
        resources: request.resources,
        prune: request.prune,
        dry_run: request.dry_run,
        sync_strategy: request.strategy,
        sync_options: request.sync_options.map_or_else(|| spec.sync_options().to_vec(), |options| options.items),
        ..SyncOperation::default()
    };
    let retry = request.retry_strategy.or_else(|| spec.sync_policy.as_ref()?.retry.clone()).unwrap_or_default();
    let operation = Operation { sync: Some(sync), info: request.infos, retry, ..Operation::default() };
    start(&caller, &application, operation, &action).await
}

pub async fn rollback(caller: Caller, request: SyncRequest) -> Result<Application, Error> {
    let application = request.named.fetch(&caller, "sync").await?;
    if application.spec.automated().is_some() {
        return Err(Error::precondition("cannot roll back while sync is automated, since that would undo it at once"));
    }
    let entry = application.status.history.iter().find(|entry| entry.id == request.id);
    let entry = entry.ok_or_else(|| Error::invalid(format!("the history has no entry {}", request.id)))?;
    if entry.all_sources().is_empty() || entry.all_revisions().is_empty() {
        return Err(Error::precondition("that entry of the history does not say which revision it deployed"));
    }
    check_may_start(&caller, &application).await?;
    let sync = SyncOperation {
        revision: entry.revision.clone(),
        revisions: entry.revisions.clone(),
        source: entry.source.clone(),
        sources: entry.sources.clone(),
        prune: request.prune,
        dry_run: request.dry_run,
        sync_strategy: Some(SyncStrategy { apply: Some(SyncStrategyOptions::default()), hook: None }),
        sync_options: application.spec.sync_options().to_vec(),
        ..SyncOperation::default()
    };
    let operation = Operation { sync: Some(sync), ..Operation::default() };
    start(&caller, &application, operation, &format!("initiated rollback to {}", request.id)).await
}

async fn check_may_start(caller: &Caller, application: &Application) -> Result<(), Error> {
    check_idle(application)?;
    let (project, cluster) = caller.context().admit(application).await?;
    let is_open = windows::check(Bounds { project: &project, cluster: &cluster }, application, true, Timestamp::now());
    is_open
        .map_err(|closed| Error::new(Code::PermissionDenied, format!("cannot sync: blocked by sync window: {closed}")))
}

fn check_idle(application: &Application) -> Result<(), Error> {
    if application.metadata.deletion_timestamp.is_some() {
        Err(Error::precondition("the Application is being deleted"))
    } else if lifecycle::current(application, None, Timestamp::now()).is_some() {
        Err(Error::precondition("another operation is already in progress"))
    } else {
        Ok(())
    }
}

async fn start(
    caller: &Caller,
    checked: &Application,
    mut operation: Operation,
    action: &str,
) -> Result<Application, Error> {
    operation.initiated_by = Initiator { username: caller.name().to_owned(), automated: false };
    let started = change(caller, checked, |object, current| {
        check_idle(current)?;
        if current.spec != checked.spec {
            return Err(Error::new(Code::Aborted, "the Application's spec changed meanwhile; try again"));
        }
        set_field(object, &["operation"], json!(operation));
        // A client that polls must not take the last operation's result for this one's.
        remove_field(object, &["status", "operationState"]);
        Ok(())
    });
    let started = started.await?;
    audit(caller, &started, "OperationStarted", action).await;
    Ok(started)
}

pub(super) async fn terminate(caller: Caller, named: Named) -> Result<Empty, Error> {
    let application = named.fetch(&caller, "sync").await?;
    let terminating = change(&caller, &application, |object, current| {
        let state = lifecycle::current(current, None, Timestamp::now());
        let state = state.ok_or_else(|| Error::invalid("cannot terminate: no operation is in progress"))?;
        // The controller may not have taken up the request yet.
        if current.status.operation_state.as_ref().is_none_or(|stored| stored.phase.is_finished()) {
            set_field(object, &["status", "operationState"], json!(state));
        }
        set_field(object, &["status", "operationState", "phase"], json!(OperationPhase::Terminating));
        Ok(())
    });
    audit(&caller, &terminating.await?, "ResourceUpdated", "terminated running operation").await;
    Ok(Empty {})
}

/// Changes the operation of the Application that the caller was checked for, and of no namesake.
async fn change(
    caller: &Caller,
    checked: &Application,
    edit: impl Fn(&mut Value, &Application) -> Result<(), Error>,
) -> Result<Application, Error> {
    let (context, key) = (caller.context(), windlass_controller::ApplicationKey::of(&checked.metadata));
    let guarded = |object: &mut Value| {
        let is_same = |current: &Application| {
            current.metadata.uid == checked.metadata.uid && current.spec.project == checked.spec.project
        };
        let current = known(object).ok().filter(is_same).ok_or_else(Error::denied)?;
        edit(object, &current)
    };
    let changed = known(&stored::modify(&context.api, &key.resource(), &key.name, guarded).await?)?;
    context.applications.written(changed.clone());
    Ok(changed)
}
