//! One pass over an Application: its status, and then the next step of its sync or its deletion.

mod automated;
mod deletion;
mod incidents;
mod moves;
mod operation;
mod policies;
mod rest;
mod self_heal;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use windlass_api::names::annotation;
use windlass_api::{Application, OperationState};
use windlass_core::approval;
use windlass_core::conditions::{self, ConditionType};
use windlass_core::moves::Clearance;
use windlass_core::project::Refusal;
use windlass_core::record::{self, Record};
use windlass_core::spec;
use windlass_core::status::{self, Comparison};
use windlass_core::sync::{self, Action, lifecycle, stray_releases};
use windlass_policy::Verdict;

pub use self::automated::revisions_to_compare;
use crate::plan::Gate;
use crate::{
    Compared, Decision, Memory, Now, OperationSources, Purpose, ReconcileError, Refresh, Request, Requeue, Snapshot,
    Update, Version, Work,
};

/// Decides what to store and what to do. Where that depends on something that the snapshot lacks, it returns a request
/// for it, and is called again once [`Snapshot::add`] has the answer.
pub fn reconcile(snapshot: &Snapshot, memory: &Memory, now: Now) -> Result<Decision, Request> {
    let application = &*snapshot.application;
    let mut pass = Pass {
        snapshot,
        application,
        stored: Record::of(application),
        now,
        update: Update::default(),
        decision: Decision {
            memory: Memory { is_at_rest: false, ..memory.clone() },
            claim: None,
            refreshes: Vec::new(),
            update: None,
            events: Vec::new(),
            work: Vec::new(),
            requeue: Requeue::Never,
        },
        recheck_after: None,
    };
    if spec::is_skipped(application, &snapshot.settings.clusters) {
        pass.claim(None, false);
        return Ok(pass.decision);
    }
    let requeue = pass.run()?;
    pass.report_incidents();
    let mut decision = pass.conclude(requeue);
    decision.memory.is_at_rest = rest::is_at_rest(snapshot, &decision);
    Ok(decision)
}

struct Pass<'a> {
    snapshot: &'a Snapshot,
    application: &'a Application,
    /// The record as it is stored.
    stored: Record,
    now: Now,
    update: Update,
    decision: Decision,
    /// Set by a wait whose end may not wake the Application.
    recheck_after: Option<Duration>,
}

/// The version that the pass acts on, with what the policies and the other Applications say of it.
struct Checked<'a> {
    compared: &'a Compared,
    version: &'a Version,
    is_pinned: bool,
    /// Of the Application and Manifest rules.
    verdicts: Vec<Verdict>,
    clearance: Clearance,
}

/// Who writes, and how.
#[derive(Clone, Default)]
struct Writer {
    user: Option<String>,
    is_dry_run: bool,
    gate: Arc<Gate>,
}

impl<'a> Pass<'a> {
    fn run(&mut self) -> Result<Requeue, Request> {
        let (application, memory) = (self.application, &mut self.decision.memory);
        if !memory.is_migrated
            && let Some(record) = record::migrate(application)
        {
            self.update = Update { record, ..Update::keeping(application) };
            return Ok(Requeue::Now);
        }
        (memory.is_migrated, memory.drift) = (true, Vec::new());

        let unsaved = memory.operation.take().map(|state| *state);
        let result = memory
            .result
            .take()
            .filter(|_| unsaved.as_ref().is_some_and(|state| lifecycle::is_stored(application, state)));
        let mut operation = lifecycle::current(application, unsaved, self.snapshot.taken_at);
        if let Some(result) = result
            && let Some(state) = operation.take()
        {
            self.update = Update::keeping(application);
            return Ok(self.finish(state, result));
        }
        let was_waiting = operation.as_ref().is_some_and(|state| state.finished_at.is_some());
        let retry_at = operation
            .as_mut()
            .and_then(|state| lifecycle::advance(state, self.deadline(state), self.snapshot.taken_at));
        let compared = self.compared(operation.as_ref(), was_waiting && retry_at.is_none())?;

        let mut superseded = None;
        if let (Some(state), Ok(compared)) = (&operation, compared) {
            superseded = self.superseded(compared, state, self.stored.hold.as_ref())?;
        }
        let ended = superseded.and_then(|result| Some((operation.take()?, result)));
        let checked = match compared {
            Ok(compared) => Ok(self.check(compared, operation.as_ref())?),
            Err(error) => Err(error),
        };
        let checked = checked.as_ref().map_err(|error| *error);
        self.report(checked);
        if let Some((state, result)) = ended {
            self.abandon(state, result);
            // Its approvals must be gone before another plan is reviewed. Otherwise its successor starts in the same
            // write, so that nobody sees an Application with a failed sync and no other.
            if !self.update.annotations.is_empty() {
                return Ok(Requeue::Now);
            }
        }

        if let Ok(checked) = checked {
            self.follow_releases(checked, operation.as_ref());
        }
        if let Some(state) = operation.as_ref().filter(|state| !lifecycle::runs_hook(state))
            && let Some(result) = self.stop(state)
        {
            self.abandon(state.clone(), result);
            return Ok(Requeue::Now);
        }

        match (operation, retry_at) {
            (Some(state), Some(retry_at)) => {
                self.claim(Some(checked), true);
                Ok(self.idle(checked, Requeue::at([Some(retry_at), self.deadline(&state)])))
            }
            (Some(state), None) => {
                self.claim(Some(checked), true);
                self.operate(checked, state)
            }
            (None, _) if application.metadata.deletion_timestamp.is_some() => {
                self.claim(Some(checked), false);
                self.delete(checked)
            }
            (None, _) => self.automate(checked),
        }
    }

    fn compared(
        &self,
        operation: Option<&OperationState>,
        is_retrying: bool,
    ) -> Result<Result<&'a Compared, &'a ReconcileError>, Request> {
        let (snapshot, application) = (self.snapshot, self.application);
        if let Some(compared) = &snapshot.answers.compared {
            return Ok(compared.as_ref());
        }
        let asked = application.metadata.annotation(annotation::REFRESH);
        let is_new_request = operation.is_some()
            && application.status.operation_state.as_ref().is_none_or(|stored| stored.phase.is_finished());
        let requested_at = (asked.is_some() || is_new_request).then_some(snapshot.changed_at);
        let retry_fetches =
            is_retrying && (snapshot.sources.has_error || operation.is_some_and(lifecycle::follows_head));
        let since = requested_at.max(snapshot.sources.poll_due).max(retry_fetches.then_some(self.now.instant));
        let sources = |state: &OperationState| {
            let target = lifecycle::target(application, state);
            Box::new(OperationSources {
                sources: target.sources.to_vec(),
                revisions: target.revisions.to_vec(),
                manifests: state.operation.sync.as_ref().map(|sync| sync.manifests.clone()).unwrap_or_default(),
                is_unresolved: state.sync_result.is_none(),
                has_begun: lifecycle::has_begun(state),
                regenerates: lifecycle::regenerates(application, &state.operation),
            })
        };
        Err(Request::Compared {
            refresh: since.map(|since| Refresh {
                since,
                is_requested: requested_at.is_some(),
                is_hard: asked == Some("hard"),
            }),
            operation: operation.map(sources),
        })
    }

    fn check(&mut self, compared: &'a Compared, operation: Option<&OperationState>) -> Result<Checked<'a>, Request> {
        let pinned = compared.pinned.as_ref().filter(|_| operation.is_some());
        let version = pinned.unwrap_or(&compared.head);
        let (verdicts, clearance) = Default::default();
        let mut checked = Checked { compared, version, is_pinned: pinned.is_some(), verdicts, clearance };
        checked.clearance = self.clearance(&checked, operation)?;
        checked.verdicts = self.verdicts(&checked, operation)?;
        self.decision.memory.releases = stray_releases(version.items());
        Ok(checked)
    }

    /// Begins the update with the status that the comparison gives.
    fn report(&mut self, checked: Result<&Checked<'_>, &ReconcileError>) {
        let (application, sources) = (self.application, &self.snapshot.sources);
        let failed;
        let comparison = match checked {
            Ok(checked) => &checked.compared.head.comparison,
            Err(error) => {
                failed = Comparison { conditions: error.conditions(), ..Comparison::default() };
                &failed
            }
        };
        let control_namespace = &self.snapshot.installation.namespaces.control_plane;
        let broke_at = if checked.is_ok() { &sources.broke_at } else { &self.stored.broke_at };
        let plugins = comparison.rendered.as_ref().map_or(&self.stored.plugins, |rendered| &rendered.plugins).clone();
        let versions =
            checked.into_iter().flat_map(|checked| [&checked.compared.head.desired, &checked.version.desired]);
        let has_decrypted =
            self.stored.has_decrypted || versions.flatten().any(|desired| !desired.decrypted.is_empty());
        let left_at = match &self.snapshot.answers.ruling {
            Some(ruling) => ruling.left_at.clone(),
            None if comparison.is_current && checked.is_ok_and(|checked| !checked.is_pinned) => Vec::new(),
            None => self.stored.left_at.clone(),
        };
        self.update = Update {
            status: status::report(application, comparison, control_namespace, self.now.time.into()),
            serves_refresh: application.metadata.annotation(annotation::REFRESH).is_some(),
            record: Record {
                ended: self.stored.ended,
                broke_at: broke_at.clone(),
                left_at,
                plugins,
                has_decrypted,
                releases: self.stored.releases.clone(),
                journal: self.stored.journal.clone(),
                ..Record::default()
            },
            ..Update::default()
        };
        let Ok(checked) = checked else { return };
        self.report_verdicts(checked);
        if comparison.is_current
            && application.metadata.deletion_timestamp.is_none()
            && let Some(desired) = &checked.compared.head.desired
        {
            let wanted = sync::deletion::finalizers(application, desired);
            self.update.finalizers = (wanted != application.metadata.finalizers).then_some(wanted);
        }
    }

    /// Ends a pass that has nothing to write but the release of stray hooks.
    fn idle(&mut self, checked: Result<&Checked<'_>, &ReconcileError>, requeue: Requeue) -> Requeue {
        match checked {
            Err(ReconcileError::Cluster { is_watched: false, .. }) => return Requeue::Backoff,
            Err(_) => {}
            Ok(_) => {
                self.add_work(Purpose::StrayHooks, &Writer::default(), vec![self.decision.memory.releases.clone()])
            }
        }
        requeue
    }

    /// Has a pass follow at this moment at the latest.
    fn recheck_at(&mut self, moment: Timestamp) {
        let pause = moment.duration_since(self.now.time).try_into().unwrap_or_default();
        self.recheck_after = Some(self.recheck_after.map_or(pause, |sooner| sooner.min(pause)));
    }

    fn use_up_approvals(&mut self) {
        self.update.annotations = approval::use_up(self.application);
    }

    fn writer(&self, checked: &Checked<'_>, is_dry_run: bool) -> Result<Writer, Refusal> {
        let bounds = checked.compared.admitted.bounds();
        let user = self.snapshot.settings.impersonates.then(|| bounds.service_account(self.application)).transpose()?;
        Ok(Writer { user, is_dry_run, gate: Arc::default() })
    }

    fn add_work(&mut self, purpose: Purpose, writer: &Writer, mut batches: Vec<Vec<Action>>) {
        batches.retain(|batch| !batch.is_empty());
        if !batches.is_empty() {
            let Writer { user, is_dry_run, gate } = writer.clone();
            self.decision.work.push(Work { purpose, batches, user, is_dry_run, gate });
        }
    }

    fn conclude(self, requeue: Requeue) -> Decision {
        let Self { snapshot, application, now, mut update, decision, recheck_after, .. } = self;
        let mut found = std::mem::take(&mut update.status.conditions);
        let kind = ConditionType::NotificationWarning;
        found.retain(|condition| condition.kind != kind);
        match &snapshot.notification_warnings {
            Some(warnings) => found.extend(warnings.iter().map(|warning| conditions::new(kind, warning))),
            None => found.extend(application.status.conditions.iter().filter(|stored| stored.kind == kind).cloned()),
        }
        update.status.conditions = conditions::settle(found, &application.status.conditions, now.time.into());
        let warnings = &mut update.record.plan_warnings;
        warnings.sort();
        warnings.dedup();
        warnings.retain(|warning| update.status.conditions.iter().any(|shown| record::fingerprint(shown) == *warning));
        update.record.journal.follow(&application.status, &update.status);
        update.annotations.extend(update.record.edit(application));

        let recheck_at = recheck_after.and_then(|pause| now.time.checked_add(pause).ok());
        let requeue = match requeue {
            Requeue::At(moment) => Requeue::at([Some(moment), recheck_at]),
            Requeue::Never => Requeue::at([recheck_at]),
            Requeue::IfUpdated(_) => Requeue::IfUpdated(recheck_at),
            other => other,
        };
        Decision { update: Some(update), requeue, ..decision }
    }
}
