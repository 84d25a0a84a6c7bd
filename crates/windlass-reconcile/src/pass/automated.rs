//! An Application with no operation: whether one starts by itself.

use jiff::SignedDuration;
use windlass_api::{Application, Operation, SyncCode};
use windlass_core::autosync::{self, Decision};
use windlass_core::conditions::{self, ConditionType};
use windlass_core::dependencies::{self, Unmet};
use windlass_core::item::Item;
use windlass_core::object::ApplicationKey;
use windlass_core::record::EndReason;
use windlass_core::release::Phase;
use windlass_core::status::Comparison;
use windlass_core::sync::lifecycle;

use super::{Checked, Pass};
use crate::{ReconcileError, Request, Requeue, Version, plan};

/// How often the time that is left of a soak is brought up to date.
const SOAK_REPORT_INTERVAL: SignedDuration = SignedDuration::from_mins(1);

/// The revisions of the last sync, if automated sync depends on whether they render the same as the newest.
pub fn revisions_to_compare<'a>(
    application: &'a Application,
    ended: Option<EndReason>,
    comparison: &Comparison,
) -> Option<&'a [String]> {
    let earlier = autosync::revisions_to_compare(application, ended, &comparison.rendered.as_ref()?.revisions)?;
    let differs = |item: &Item| item.is_resource() && item.sync_code() != SyncCode::Synced;
    (comparison.namespace_differs || comparison.items.iter().flatten().any(differs)).then_some(earlier)
}

impl Pass<'_> {
    pub(super) fn automate(&mut self, checked: Result<&Checked<'_>, &ReconcileError>) -> Result<Requeue, Request> {
        let decision = match checked {
            Ok(checked) => self.decide(checked)?,
            Err(_) => Decision::Nothing,
        };
        self.claim(Some(checked), matches!(decision, Decision::Start(_)));
        match (decision, checked) {
            // The items of the deployed revision are gathered for it by the next pass.
            (Decision::Start(operation), Ok(checked)) if !self.is_of(&operation, checked.version) => {
                self.update.operation = Some(Some(*operation));
                Ok(Requeue::Now)
            }
            // The plan depends on what the others declare, and is checked before an automated operation starts.
            (Decision::Start(_), Ok(found)) if found.clearance.is_catching_up() => {
                Ok(self.idle(checked, Requeue::Never))
            }
            (Decision::Start(operation), _) => {
                self.update.operation = Some(Some((*operation).clone()));
                self.operate(checked, lifecycle::begin(*operation, self.snapshot.taken_at))
            }
            (decision, _) => {
                self.use_up_approvals();
                if let Decision::Refuse(message) = &decision {
                    self.update.status.conditions.push(conditions::new(ConditionType::SyncError, message));
                }
                let requeue =
                    if let Decision::WaitUntil(moment) = decision { Requeue::At(moment) } else { Requeue::Never };
                Ok(self.idle(checked, requeue))
            }
        }
    }

    fn is_of(&self, operation: &Operation, head: &Version) -> bool {
        operation.sync.as_ref().is_some_and(|sync| {
            sync.all_revisions() == head.revisions() && sync.all_sources() == self.application.spec.all_sources()
        })
    }

    /// Whether to start an automated sync, given the policies and the Applications that this one depends on.
    fn decide(&mut self, checked: &Checked<'_>) -> Result<Decision, Request> {
        let (application, head, ended) = (self.application, checked.version, self.update.record.end_reason());
        if self.is_paused() {
            return Ok(Decision::Nothing);
        }
        if self.is_held_by(self.update.record.releases.rollback.as_ref(), head) {
            return self.keep_to_earlier(checked, ended);
        }
        if !self.snapshot.answers.has_same_manifests
            && let Some(earlier) = revisions_to_compare(application, ended, &head.comparison)
        {
            return Err(Request::SameManifests(earlier.to_vec()));
        }
        let unmet = self.unmet_dependency(head)?;
        let decision = autosync::decide(
            application,
            &self.update.status,
            &head.comparison,
            ended,
            &self.snapshot.settings.self_heal(),
            checked.compared.admitted.bounds(),
            self.now.time,
        );
        let is_new_version = matches!(&decision, Decision::Start(operation) if !autosync::is_self_heal(operation));
        let conditions = &mut self.update.status.conditions;
        match &unmet {
            Some(unmet) if unmet.is_error() => conditions.push(conditions::new(ConditionType::DependencyError, unmet)),
            Some(unmet) if is_new_version => {
                conditions.push(conditions::new(ConditionType::DependencyWarning, unmet));
                self.refresh_both(unmet);
                if let Unmet::Soaking { until, .. } = unmet {
                    self.recheck_at(
                        self.now.time.checked_add(SOAK_REPORT_INTERVAL).map_or(*until, |next| next.min(*until)),
                    );
                }
            }
            _ => {}
        }
        if is_new_version && unmet.is_some() {
            return self.keep_to_earlier(checked, ended);
        }
        let is_denied = matches!(decision, Decision::Start(_)) && plan::denial(&checked.verdicts).is_some();
        // A newer render that can be synced at once takes the place of a rollback that is due.
        if (is_denied || !is_new_version)
            && let Some(rollback) = self.roll_back(checked)
        {
            return Ok(rollback);
        }
        Ok(if is_denied { Decision::Nothing } else { decision })
    }

    /// What to do while the newest render may not be synced.
    fn keep_to_earlier(&mut self, checked: &Checked<'_>, ended: Option<EndReason>) -> Result<Decision, Request> {
        match (self.roll_back(checked), &self.update.record.releases.rollback) {
            (Some(rollback), _) => Ok(rollback),
            (None, Some(rollback)) if rollback.phase != Phase::Succeeded => Ok(Decision::Nothing),
            (None, _) => self.heal_deployed(checked, ended),
        }
    }

    /// The first dependency that holds automated sync.
    pub(super) fn unmet_dependency(&self, head: &Version) -> Result<Option<Unmet>, Request> {
        if dependencies::of(self.application).is_empty() {
            return Ok(None);
        }
        let found = self.snapshot.answers.dependencies.as_ref().ok_or(Request::Dependencies)?;
        Ok(dependencies::check(self.application, head.revisions(), |key| found.get(key).cloned(), self.now.time).err())
    }

    /// Where a dependency is at another commit, has both fetch, once.
    fn refresh_both(&mut self, unmet: &Unmet) {
        let lagging = &mut self.decision.memory.lagging;
        if matches!(unmet, Unmet::OtherCommit { .. }) && lagging.replace(unmet.clone()).as_ref() != Some(unmet) {
            self.decision.refreshes = dependencies::of(self.application);
            self.decision.refreshes.push(ApplicationKey::of(&self.application.metadata));
        }
    }
}
