//! A pause, a held rollback and the trial of a release: what they stop, what they start, and how they show.

use windlass_api::names::annotation::{AUTO_ROLLBACK, PAUSED_BY, SOAK};
use windlass_api::{OperationPhase, OperationState, SyncCode};
use windlass_core::autosync::{self, Decision};
use windlass_core::conditions::{self, ConditionType};
use windlass_core::dependencies;
use windlass_core::options::SyncOptions;
use windlass_core::pause::Pause;
use windlass_core::record::EndReason;
use windlass_core::release::{self, Facts, Kind, Phase, Render, Rollback, Start, Trial};
use windlass_core::status::last_revisions;
use windlass_core::sync::{OperationResult, Wait, lifecycle};

use super::{Checked, Pass};
use crate::Version;

impl Pass<'_> {
    pub(super) fn is_paused(&self) -> bool {
        Pause::of(self.application, self.now.time).is_some()
    }

    /// Whether an automated sync would start, but for a pause, a rollback or a dependency.
    pub(super) fn is_held_back(&self) -> bool {
        let awaits_dependency =
            self.update.status.conditions.iter().any(|shown| shown.kind == ConditionType::DependencyWarning);
        self.application.spec.automated().is_some()
            && (self.is_paused() || self.update.record.releases.rollback.is_some() || awaits_dependency)
    }

    /// What the spec's sources hold, as far as that is known.
    fn newest(&self, head: &Version) -> Render {
        let revisions =
            Some(head.revisions()).filter(|known| !known.is_empty()).unwrap_or(last_revisions(self.application));
        let key = &self.snapshot.installation.approval_key;
        Render::new(self.application.spec.all_sources(), revisions, head.desired.as_deref(), key)
    }

    /// Whether the sources still hold what was rolled back from. Sources that cannot be read have not changed.
    pub(super) fn is_held_by(&self, rollback: Option<&Rollback>, head: &Version) -> bool {
        rollback.is_some_and(|rollback| !head.comparison.is_current || rollback.from.is_same_as(&self.newest(head)))
    }

    /// Ends the rollback that a fix has followed, and decides the trial.
    pub(super) fn follow_releases(&mut self, checked: &Checked<'_>, running: Option<&OperationState>) {
        let mut releases = std::mem::take(&mut self.update.record.releases);
        // One that is under way goes on, since the newer render may have to wait.
        let is_under_way = |rollback: &Rollback| {
            rollback.phase == Phase::Due || (rollback.phase == Phase::Running && running.is_some())
        };
        releases
            .rollback
            .take_if(|rollback| !is_under_way(rollback) && !self.is_held_by(Some(rollback), &checked.compared.head));
        let waits = matches!(self.decision.memory.wait, Some(Wait::SyncWindow | Wait::OtherApplications))
            || self.stored.hold.is_some();
        let until = releases.judge(&Facts {
            application: self.application,
            status: &self.update.status,
            running,
            ended: self.update.record.end_reason(),
            is_waiting: self.is_paused() || (running.is_some() && waits),
            now: self.now.time,
        });
        until.into_iter().for_each(|until| self.recheck_at(until));
        self.update.record.releases = releases;
    }

    pub(super) fn begin_release(&mut self, checked: &Checked<'_>, state: &OperationState) {
        let (application, version, key) = (self.application, checked.version, &self.snapshot.installation.approval_key);
        let mut releases = std::mem::take(&mut self.update.record.releases);
        let sources = lifecycle::target(application, state).sources;
        let start = Start {
            state,
            changes_nothing: version
                .items()
                .iter()
                .all(|item| !item.is_resource() || item.sync_code() == SyncCode::Synced),
            target: &|| Render::new(sources, version.revisions(), version.desired.as_deref(), key),
            newest: &|| self.newest(&checked.compared.head),
        };
        releases.begin(application, &self.update.status, &start);
        self.update.record.releases = releases;
    }

    /// How an automated operation ends that may write no more.
    pub(super) fn stop(&self, state: &OperationState) -> Option<OperationResult> {
        let (operation, rollback) = (&state.operation, self.update.record.releases.rollback.as_ref());
        if !operation.initiated_by.automated || state.phase != OperationPhase::Running {
            None
        } else if self.is_paused() {
            // After the pause, a whole sync is owed in full, and a self-heal only if something still differs.
            let reason = if Kind::of(operation) == Kind::Partial { EndReason::Denied } else { EndReason::Superseded };
            Some(OperationResult { reason: Some(reason), ..OperationResult::failed("stopped by a pause".into()) })
        } else {
            let is_against = |rollback: &&Rollback| match Kind::of(operation) {
                Kind::Automated => true,
                kind => kind == Kind::Partial && rollback.phase == Phase::Due,
            };
            rollback
                .filter(is_against)
                .map(|rollback| OperationResult::failed(format!("stopped, because {}", rollback.cause)))
        }
    }

    /// The automatic rollback, if one is due.
    pub(super) fn roll_back(&mut self, checked: &Checked<'_>) -> Option<Decision> {
        let rollback = self.update.record.releases.rollback.as_mut().filter(|rollback| rollback.phase == Phase::Due)?;
        let Some(entry) = self.application.status.history.iter().find(|entry| Some(entry.id) == rollback.history_id)
        else {
            rollback.phase = Phase::Failed;
            return Some(Decision::Nothing);
        };
        Some(autosync::roll_back(self.application, entry, checked.compared.admitted.bounds(), self.now.time))
    }

    /// Runs last, so that it sees how the operation has ended in this pass.
    pub(super) fn report_incidents(&mut self) {
        use ConditionType::{PausedWarning, RolledBackWarning, UnsupportedSettingWarning};

        let (application, ended) = (self.application, self.update.record.end_reason());
        let pause = Pause::of(application, self.now.time);
        pause.iter().filter_map(Pause::ends_at).for_each(|end| self.recheck_at(end));
        if pause.is_none() && application.metadata.annotation(PAUSED_BY).is_some() {
            self.update.annotations.push((PAUSED_BY, None));
        }
        let (status, releases) = (&mut self.update.status, &mut self.update.record.releases);
        if let Some((rollback, state)) = releases.rollback.as_mut().zip(status.operation_state.as_ref()) {
            rollback.follow(state, ended);
        }
        let rolled_back = releases
            .rollback
            .as_ref()
            .map(Rollback::to_string)
            .or_else(|| releases.trial.as_ref().and_then(Trial::warning));
        status.conditions.retain(|shown| shown.kind != PausedWarning && shown.kind != RolledBackWarning);
        status.conditions.extend(pause.map(|pause| conditions::new(PausedWarning, pause)));
        status.conditions.extend(rolled_back.map(|message| conditions::new(RolledBackWarning, message)));

        let soaks_nothing = application.metadata.annotation(SOAK).is_some() && dependencies::of(application).is_empty();
        let without_effect = [
            (
                release::trial_time(application).is_err(),
                format_args!("{AUTO_ROLLBACK} has no effect: it must be a duration such as 5m"),
            ),
            (soaks_nothing, format_args!("{SOAK} has no effect without windlass.dev/depends-on")),
            (
                SyncOptions::of_application(application.spec.sync_options()).regenerates(),
                format_args!("Regenerate=true has no effect in the spec, or while it is there; give it to one sync"),
            ),
        ];
        for (_, message) in without_effect.into_iter().filter(|(applies, _)| *applies) {
            let warning = conditions::new(UnsupportedSettingWarning, message);
            status.conditions.retain(|shown| shown.message != warning.message);
            status.conditions.push(warning);
        }
    }
}
