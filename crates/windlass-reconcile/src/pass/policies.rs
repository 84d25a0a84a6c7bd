//! Puts an Application, its manifests and its plan before the policies, and reports what they say.

use std::collections::HashSet;
use std::time::Duration;

use windlass_api::{ApplicationSource, Condition, OperationState, SyncCode, Time};
use windlass_core::approval::{Approvals, Hold};
use windlass_core::conditions::{self, ConditionType};
use windlass_core::object::ObjectKey;
use windlass_core::record::{self, EndReason};
use windlass_core::status::one_or_many;
use windlass_core::sync::{Guardrails, Pending, lifecycle};
use windlass_policy::{PolicyAction, Selected, Stage, Verdict};

use super::{Checked, Pass};
use crate::plan::{self, Changes, Gate};
use crate::{Event, PlanError, Request};

/// Begins the warnings about a plan. They stay until the next operation starts.
const ABOUT_LAST_PLAN: &str = "in the last sync: ";
const QUOTA_RECHECK: Duration = Duration::from_secs(2);

impl<'a> Pass<'a> {
    pub(super) fn selected(&self, checked: &Checked<'_>) -> Selected<'a> {
        self.snapshot.policies.select(self.application, &checked.compared.admitted.cluster)
    }

    pub(super) fn may_meet_safeguard(&self, key: &ObjectKey) -> bool {
        plan::may_meet_safeguard(&self.snapshot.installation.namespaces, &self.snapshot.policies, key)
    }

    /// An operation may bring its own sources and manifests, and those are what the rules must see.
    pub(super) fn verdicts(
        &mut self,
        checked: &Checked<'_>,
        operation: Option<&OperationState>,
    ) -> Result<Vec<Verdict>, Request> {
        let (application, policies) = (self.application, &*self.snapshot.policies);
        if policies.is_empty() {
            return Ok(Vec::new());
        }
        let cluster = &checked.compared.admitted.cluster;
        let mut verdicts = plan::application_verdicts(policies, cluster, application, application);
        if let Some(sources) = operation.map(|state| self.chosen_sources(checked, state))
            && sources != application.spec.all_sources()
        {
            let mut overridden = application.clone();
            let is_multi = sources.len() > 1 || !application.spec.sources.is_empty();
            let (source, sources) = one_or_many(sources, is_multi);
            (overridden.spec.source, overridden.spec.sources) = ((!is_multi).then_some(source), sources);
            verdicts.extend(plan::application_verdicts(policies, cluster, application, &overridden));
        }
        let Some((of_manifests, awaits_quota)) = &self.snapshot.answers.manifest_verdicts else {
            return Err(Request::ManifestVerdicts {
                of_pinned: checked.is_pinned,
                sync: operation.map(|state| lifecycle::request(application, state).into()),
                is_denied: plan::denial(&verdicts).is_some(),
            });
        };
        if *awaits_quota {
            self.recheck_after.get_or_insert(QUOTA_RECHECK);
        }
        verdicts.extend_from_slice(of_manifests);
        Ok(verdicts)
    }

    /// The operation's sources, each at the revision that a person chose in place of the newest, if any.
    fn chosen_sources(&self, checked: &Checked<'_>, state: &OperationState) -> Vec<ApplicationSource> {
        let mut sources = lifecycle::target(self.application, state).sources.to_vec();
        let is_chosen = !state.operation.initiated_by.automated
            && checked.is_pinned
            && !lifecycle::has_begun(state)
            && self.decision.memory.began_at_newest != Some(state.started_at);
        if let Some(sync) = state.operation.sync.as_ref().filter(|_| is_chosen) {
            for (source, revision) in
                sources.iter_mut().zip(sync.all_revisions()).filter(|(_, revision)| !revision.is_empty())
            {
                source.target_revision.clone_from(revision);
            }
        }
        sources
    }

    /// Also keeps what the last operation's plan met, which no later pass would find again.
    pub(super) fn report_verdicts(&mut self, checked: &Checked<'_>) {
        let noted = self.note(&checked.verdicts, "");
        self.update.status.conditions.extend(noted);
        if !self.selected(checked).has(Stage::Change) {
            return;
        }
        let (stored, status) = (&self.application.status, &mut self.update.status);
        let is_about_plan =
            |condition: &&Condition| self.stored.plan_warnings.contains(&record::fingerprint(condition));
        status.conditions.extend(stored.conditions.iter().filter(is_about_plan).cloned());
        self.update.record.plan_warnings.clone_from(&self.stored.plan_warnings);

        let revisions = status.sync.as_ref().map(|sync| sync.all_revisions());
        let is_current =
            |state: &&OperationState| state.sync_result.as_ref().map(|result| result.all_revisions()) == revisions;
        let is_open = self.stored.end_reason() == Some(EndReason::Denied)
            && status.sync_code() != SyncCode::Synced
            && !status.conditions.iter().any(|found| found.kind == ConditionType::PolicyError);
        if is_open && let Some(denied) = stored.operation_state.as_ref().filter(is_current) {
            status.conditions.push(conditions::new(ConditionType::PolicyError, &denied.message));
        }
    }

    pub(super) fn drop_plan_warnings(&mut self) {
        let warnings = std::mem::take(&mut self.update.record.plan_warnings);
        self.update.status.conditions.retain(|condition| !warnings.contains(&record::fingerprint(condition)));
    }

    pub(super) fn show_hold(&mut self, hold: Option<Hold>) {
        let (shown, kind) = (&mut self.update.status.conditions, ConditionType::ApprovalPendingWarning);
        shown.retain(|condition| condition.kind != kind);
        shown.extend(hold.iter().map(|hold| conditions::new(kind, hold.message(self.application))));
        self.update.record.hold = hold;
    }

    /// The conditions for these verdicts. Those that are new also become events.
    fn note(&mut self, verdicts: &[Verdict], warning_prefix: &str) -> Vec<Condition> {
        let (mut found, mut seen, memory) = (Vec::new(), HashSet::new(), &mut self.decision.memory);
        for verdict in verdicts {
            let condition = match verdict.action {
                PolicyAction::Deny => Some(conditions::new(ConditionType::PolicyError, verdict)),
                PolicyAction::Warn => {
                    Some(conditions::new(ConditionType::PolicyWarning, format!("{warning_prefix}{verdict}")))
                }
                PolicyAction::Confirm => None,
            };
            let is_stored = match &condition {
                Some(found) => self.application.status.conditions.iter().any(|stored| stored.message == found.message),
                // A hold that is stored when the task starts has had its events.
                None => !memory.has_stored && self.stored.hold.is_some(),
            };
            if is_stored {
                memory.reported.insert(verdict.clone());
            } else if !memory.reported.contains(verdict) && seen.insert(verdict) {
                self.decision.events.push(Event::Verdict(verdict.clone()));
            }
            found.extend(condition);
        }
        found
    }

    /// Adds to `guardrails` what the Change rules and the approvals say of the actions that are still to come.
    pub(super) fn review(
        &mut self,
        checked: &Checked<'_>,
        actions: Vec<Pending>,
        began: Time,
        drift: &mut HashSet<ObjectKey>,
        guardrails: &mut Guardrails,
    ) -> Result<Result<Gate, PlanError>, Request> {
        let selected = self.selected(checked);
        let (changes, safeguards) = match self.changes(actions, selected.has(Stage::Change))? {
            Ok(found) => found,
            Err(error) => return Ok(Err(error)),
        };
        let approvals = Approvals::new(&self.snapshot.installation.approval_key, self.application, began);
        let review =
            plan::review(&changes, safeguards, &selected, approvals, self.stored.hold.as_ref(), drift, self.now.time);
        let noted = self.note(&review.verdicts, ABOUT_LAST_PLAN);
        let warnings = noted.iter().filter(|condition| condition.kind == ConditionType::PolicyWarning);
        self.update.record.plan_warnings.extend(warnings.map(record::fingerprint));
        self.update.status.conditions.extend(noted);
        guardrails.denial = plan::denial(&review.verdicts);
        if guardrails.denial.is_none() {
            self.update.annotations.extend(review.approvals);
            self.show_hold(review.hold.clone());
            guardrails.hold = review.hold;
        }
        Ok(Ok(Gate::new(&self.snapshot.policies, changes, began)))
    }

    /// What the actions would change, as far as a rule or an option may care, with the holds of the safeguards.
    fn changes(
        &self,
        mut actions: Vec<Pending>,
        has_rules: bool,
    ) -> Result<Result<(Changes, Vec<Verdict>), PlanError>, Request> {
        let answers = &self.snapshot.answers;
        let suspects: Vec<Pending> =
            actions.iter().filter(|pending| self.may_meet_safeguard(&pending.action.subject.key)).cloned().collect();
        let safeguards = match &answers.safeguards {
            _ if suspects.is_empty() => Vec::new(),
            None => return Err(Request::Safeguards(suspects)),
            Some(Ok(safeguards)) => safeguards.clone(),
            Some(Err(error)) => return Ok(Err(error.clone())),
        };
        if !has_rules && safeguards.is_empty() {
            actions.retain(|pending| pending.is_guarded);
        }
        match &answers.changes {
            _ if actions.is_empty() => Ok(Ok((Changes::default(), safeguards))),
            None => Err(Request::Changes(actions)),
            Some(changes) => Ok(changes.clone().map(|changes| (changes, safeguards))),
        }
    }
}
