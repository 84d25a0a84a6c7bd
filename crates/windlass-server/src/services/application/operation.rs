//! Asking for a sync or a rollback, and ending one.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use windlass_api::{
    Application, ApplicationSource, Initiator, NameValue, Operation, OperationPhase, OperationState, RetryStrategy,
    SyncOperation, SyncOperationResource, SyncResult, SyncStrategy, Time,
};
use windlass_core::diff::Method;
use windlass_core::namespace;
use windlass_core::object::{remove_field, set_field};
use windlass_core::options;
use windlass_core::project::{Bounds, windows};
use windlass_core::release::{self, Rollback};
use windlass_core::spec::InvalidSpec;
use windlass_core::status::one_or_many;
use windlass_core::sync::{Shown, lifecycle};
use windlass_store::{Author, applications_in};

use super::{Named, audit, chosen_revisions, known, preview, require};
use crate::services::stored;
use crate::{Caller, Code, Empty, Error};

const OVERRIDE_SETTING: &str = "application.sync.requireOverridePrivilegeForRevisionSync";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncRequest {
    #[serde(flatten)]
    pub(super) named: Named,
    revision: String,
    source_positions: Vec<i64>,
    revisions: Vec<String>,
    dry_run: bool,
    prune: bool,
    strategy: Option<SyncStrategy>,
    resources: Vec<SyncOperationResource>,
    pub manifests: Vec<String>,
    infos: Vec<NameValue>,
    retry_strategy: Option<RetryStrategy>,
    sync_options: Option<SyncOptions>,
    /// The entry of the history to roll back to.
    pub(super) id: i64,
    /// The id of the plan that was shown.
    plan: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TerminateRequest {
    #[serde(flatten)]
    named: Named,
    /// When the operation that was shown began.
    started_at: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SyncOptions {
    items: Vec<String>,
}

impl SyncRequest {
    pub fn chosen_revisions(&self, application: &Application) -> Result<Vec<String>, Error> {
        chosen_revisions(application, &self.revision, (&self.source_positions, &self.revisions))
    }

    /// Automated sync would undo at once whatever is not the target revision.
    pub fn check_revisions(&self, application: &Application, chosen: &[String]) -> Result<(), Error> {
        let is_local = !self.manifests.is_empty();
        if (is_local || has_other_revision(application, chosen))
            && application.spec.automated().is_some()
            && !self.dry_run
        {
            let what = if is_local { "local manifests" } else { "a revision other than the target revision" };
            return Err(Error::precondition(format!(
                "cannot sync to {what} while sync is automated, except in a dry run"
            )));
        }
        Ok(())
    }

    /// Fails if the request names a plan, and this sync has another. The sync has its revisions resolved, so starting
    /// that same sync lets no newer commit in. Returns the entry of `operation.info` that keeps its prunes to the plan.
    pub(super) async fn check_plan(
        &self,
        caller: &Caller,
        application: &Arc<Application>,
        sync: &SyncOperation,
    ) -> Result<Option<NameValue>, Error> {
        if self.plan.is_empty() {
            return Ok(None);
        }
        let plan = preview::plan_of_sync(caller, application.clone(), sync.clone()).await?;
        preview::check_shown(&self.plan, &plan)?;
        Ok(sync.prune.then(|| Shown::entry(plan.deleted().iter().map(|deleted| deleted.uid.as_str()))))
    }

    /// The sync, with the commit or version that each revision means now.
    pub async fn resolve(
        &self,
        caller: &Caller,
        Application { spec, .. }: &Application,
        chosen: Vec<String>,
    ) -> Result<SyncOperation, Error> {
        let (sources, mut revisions) = (&caller.context().sources, Vec::new());
        for (source, chosen) in spec.all_sources().iter().zip(chosen).filter(|_| self.manifests.is_empty()) {
            let target_revision = if chosen.is_empty() { source.target_revision.clone() } else { chosen };
            let source = ApplicationSource { target_revision, ..source.clone() };
            revisions.push(sources.resolve(source, spec.project_name()).await.map_err(Error::precondition)?);
        }
        let (revision, revisions) = one_or_many(revisions, !spec.sources.is_empty());
        Ok(SyncOperation {
            revision,
            revisions,
            source: spec.source.clone().filter(|_| spec.sources.is_empty()),
            sources: spec.sources.clone(),
            manifests: self.manifests.clone(),
            resources: self.resources.clone(),
            prune: self.prune,
            dry_run: self.dry_run,
            sync_strategy: self.strategy.clone(),
            sync_options: self.sync_options.as_ref().map_or(spec.sync_options(), |options| &options.items).to_vec(),
            ..SyncOperation::default()
        })
    }
}

fn has_other_revision(application: &Application, chosen: &[String]) -> bool {
    application.spec.all_sources().iter().zip(chosen).any(|(source, revision)| {
        let target = if source.target_revision.is_empty() { "HEAD" } else { &source.target_revision };
        !revision.is_empty() && revision != target
    })
}

pub async fn sync(caller: Caller, mut request: SyncRequest) -> Result<Application, Error> {
    let application = request.named.fetch(&caller, "get").await?;
    require(&caller, "sync", &application)?;
    let (chosen, is_local) = (request.chosen_revisions(&application)?, !request.manifests.is_empty());
    let guards_revisions = stored::switch(caller.context(), OVERRIDE_SETTING) == Some(true);
    if is_local || (guards_revisions && has_other_revision(&application, &chosen)) {
        require(&caller, "override", &application)?;
    }
    if is_local && !caller.context().admit(&application).await?.0.spec.signature_keys.is_empty() {
        return Err(Error::precondition(InvalidSpec::UnsignedManifests(application.spec.project_name().to_owned())));
    }
    super::direct::refuse_masked_manifests(&request.manifests)?;
    request.check_revisions(&application, &chosen)?;
    check_may_start(&caller, &application).await?;

    let own_retry = || application.spec.sync_policy.as_ref()?.retry.clone();
    let mut retry = request.retry_strategy.take().or_else(own_retry).unwrap_or_default();
    // A retry that took the newest commit would do what nobody was shown.
    retry.refresh &= request.plan.is_empty();
    let mut info = std::mem::take(&mut request.infos);
    let sync = request.resolve(&caller, &application, chosen).await?;
    let replaces = options::SyncOptions::of_application(&sync.sync_options).method(None) == Method::Replace;
    if replaces && !caller.store().settings.borrow().allows_replace() {
        return Err(Error::precondition("Replace=true is turned off by server.sync.replace.allowed"));
    }
    info.extend(request.check_plan(&caller, &application, &sync).await?);
    let action = format!(
        "initiated {}sync {}",
        if sync.resources.is_empty() { "" } else { "partial " },
        if is_local { "locally".to_owned() } else { format!("to {}", sync.all_revisions().join(", ")) },
    );
    start(&caller, &application, Operation { sync: Some(sync), info, retry, ..Operation::default() }, &action).await
}

pub fn check_may_roll_back(application: &Application) -> Result<(), Error> {
    if application.spec.automated().is_some() {
        return Err(Error::precondition(
            "cannot roll back while sync is automated, since that would undo it at once; use windlass app rollback --hold",
        ));
    }
    check_idle(application)
}

/// The sync that deploys an entry of the history again.
pub fn rollback_to(id: i64, application: &Application, request: &SyncRequest) -> Result<SyncOperation, Error> {
    let entry = application.status.history.iter().find(|entry| entry.id == id);
    let entry = entry.ok_or_else(|| Error::invalid(format!("the history has no entry {id}")))?;
    if entry.all_sources().is_empty() || entry.all_revisions().is_empty() {
        return Err(Error::precondition("that entry of the history does not say which revision it deployed"));
    }
    Ok(SyncOperation { prune: request.prune, dry_run: request.dry_run, ..Rollback::sync(application, entry) })
}

pub async fn rollback(caller: Caller, request: SyncRequest) -> Result<Application, Error> {
    let application = request.named.fetch(&caller, "sync").await?;
    check_may_roll_back(&application)?;
    let sync = rollback_to(request.id, &application, &request)?;
    check_may_start(&caller, &application).await?;
    let info = Vec::from_iter(request.check_plan(&caller, &application, &sync).await?);
    let mut operation = Operation { sync: Some(sync), info, ..Operation::default() };
    release::mark_rollback(&mut operation);
    start(&caller, &application, operation, &format!("initiated rollback to {}", request.id)).await
}

pub async fn check_may_start(caller: &Caller, application: &Application) -> Result<(), Error> {
    check_idle(application)?;
    check_windows(caller, application).await
}

pub(super) async fn check_windows(caller: &Caller, application: &Application) -> Result<(), Error> {
    let (project, cluster) = caller.context().admit(application).await?;
    let is_open = windows::check(Bounds { project: &project, cluster: &cluster }, application, true, Timestamp::now());
    is_open
        .map_err(|closed| Error::new(Code::PermissionDenied, format!("cannot sync: blocked by sync window: {closed}")))
}

pub(super) fn check_idle(application: &Application) -> Result<(), Error> {
    if application.metadata.deletion_timestamp.is_some() {
        Err(Error::precondition("the Application is being deleted"))
    } else if lifecycle::current(application, None, Timestamp::now()).is_some() {
        Err(Error::precondition("another operation is already in progress"))
    } else {
        Ok(())
    }
}

pub(super) async fn start(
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
        super::activity::note_start(object, current, &operation);
        set_field(object, &["operation"], json!(operation));
        // A client that polls must not take the last operation's result for this one's.
        remove_field(object, &["status", "operationState"]);
        if let Some(state) = dry_run_owing_metadata(current, &operation) {
            set_field(object, &["status", "operationState"], json!(state));
        }
        Ok(())
    });
    let started = started.await?;
    audit(caller, &started, "OperationStarted", action).await;
    Ok(started)
}

/// The last result is the only record of what the namespace was given. While that is out of date, a dry run begins
/// with it, or the change would count as made.
fn dry_run_owing_metadata(application: &Application, operation: &Operation) -> Option<OperationState> {
    operation.sync.as_ref().filter(|sync| sync.dry_run && namespace::has_new_metadata(application))?;
    let last = application.status.operation_state.as_ref()?.sync_result.as_ref()?;
    let record =
        SyncResult { managed_namespace_metadata: last.managed_namespace_metadata.clone(), ..SyncResult::default() };
    Some(OperationState { sync_result: Some(record), ..lifecycle::begin(operation.clone(), Timestamp::now()) })
}

impl TerminateRequest {
    /// For the operation that this Application has, and no later one.
    pub(super) fn of_running(named: Named, application: &Application) -> Self {
        let state = application.status.operation_state.as_ref().filter(|state| !state.phase.is_finished());
        Self { named, started_at: state.map(|state| state.started_at.to_string()).unwrap_or_default() }
    }
}

pub(super) async fn terminate(caller: Caller, request: TerminateRequest) -> Result<Empty, Error> {
    let application = request.named.fetch(&caller, "sync").await?;
    let shown = (!request.started_at.is_empty()).then(|| request.started_at.parse::<Timestamp>().map(Time::from));
    let shown =
        shown.transpose().map_err(|_| Error::invalid("startedAt must be a time such as 2026-03-01T10:00:00Z"))?;
    let terminating = change(&caller, &application, |object, current| {
        let running = current.status.operation_state.as_ref().filter(|state| !state.phase.is_finished());
        if shown.is_some() && shown != running.map(|state| state.started_at) {
            return Err(Error::new(Code::Aborted, "the sync that was shown has ended, so nothing was terminated"));
        }
        set_terminating(&caller, object, current)
    });
    audit(&caller, &terminating.await?, "ResourceUpdated", "terminated running operation").await;
    Ok(Empty {})
}

/// Asks for the end of the operation in `object`, which is `current` as it is stored, and records who did.
pub(super) fn set_terminating(caller: &Caller, object: &mut Value, current: &Application) -> Result<(), Error> {
    let state = lifecycle::current(current, None, Timestamp::now());
    let mut state = state.ok_or_else(|| Error::invalid("cannot terminate: no operation is in progress"))?;
    // The controller may not have taken up the request yet.
    if current.status.operation_state.as_ref().is_none_or(|stored| stored.phase.is_finished()) {
        set_field(object, &["status", "operationState"], json!(state));
    }
    lifecycle::note_termination(&mut state, caller.name());
    set_field(object, &["status", "operationState", "operation", "info"], json!(state.operation.info));
    set_field(object, &["status", "operationState", "phase"], json!(OperationPhase::Terminating));
    Ok(())
}

/// Changes the Application that the caller was checked for, and of no recreated one.
pub(super) async fn change(
    caller: &Caller,
    checked: &Application,
    edit: impl Fn(&mut Value, &Application) -> Result<(), Error>,
) -> Result<Application, Error> {
    let (context, key) = (caller.context(), windlass_core::object::ApplicationKey::of(&checked.metadata));
    let guarded = |object: &mut Value| {
        let is_same = |current: &Application| {
            current.metadata.uid == checked.metadata.uid && current.spec.project == checked.spec.project
        };
        let current = known(object).ok().filter(is_same).ok_or_else(Error::denied)?;
        edit(object, &current)
    };
    let changed =
        known(&stored::modify(&context.store.api, &applications_in(&key.namespace), &key.name, guarded).await?)?;
    context.store.applications.written(changed.clone(), Author::Other);
    Ok(changed)
}
