//! Puts an Application, its manifests and its plan before the policies, and its plan before the approvals.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

use serde_json::Value;
use windlass_api::{Application, Condition, Time};
use windlass_core::approval::{Approvals, Hold};
use windlass_core::change::{Change, ChangeVerb};
use windlass_core::conditions::{self, APPROVAL_PENDING_WARNING, POLICY_ERROR, POLICY_WARNING};
use windlass_core::desired::Desired;
use windlass_core::directives::Role;
use windlass_core::object::ObjectKey;
use windlass_core::record::{self, EndReason, Record};
use windlass_core::sync::{Outcome, Pending, Restraint};
use windlass_policy::{Policies, PolicyAction, Requests, Stage, Verdict};

use super::Reconciler;
use super::changes::{self, Planned};
use super::compare::CompareError;
use super::scene::Scene;
use crate::writer::Update;

/// Begins the warnings about a plan. They stay until the next operation starts.
const ABOUT_LAST_PLAN: &str = "in the last sync: ";
const MAX_NAMED_DENIALS: usize = 5;

/// The verdicts of the Manifest rules, kept while nothing that they can see changes.
#[derive(Default)]
pub struct ManifestVerdicts {
    basis: Option<(Weak<Policies>, Weak<Desired>, Arc<Application>)>,
    requests: Option<Requests>,
    verdicts: Vec<Verdict>,
}

/// The plan as it was reviewed, for the check just before each write.
#[derive(Default)]
pub struct Gate {
    policies: Weak<Policies>,
    plan: Vec<Change>,
    positions: HashMap<ObjectKey, usize>,
    began: Time,
}

impl ManifestVerdicts {
    pub fn check(&mut self, scene: &Scene, desired: Option<Arc<Desired>>) -> &[Verdict] {
        self.check_with(scene, desired, None)
    }

    pub fn check_with(
        &mut self,
        scene: &Scene,
        desired: Option<Arc<Desired>>,
        requests: Option<&Requests>,
    ) -> &[Verdict] {
        let (application, selected) = (&scene.application, scene.policies.select(&scene.application, &scene.spec));
        let Some(desired) = desired.filter(|_| selected.has(Stage::Manifest)) else {
            *self = Self::default();
            return &[];
        };
        let holds = |(policies, known, old): &(Weak<Policies>, Weak<Desired>, Arc<Application>)| {
            let (before, now) = (&old.metadata, &application.metadata);
            policies.as_ptr() == Arc::as_ptr(&scene.policies)
                && known.as_ptr() == Arc::as_ptr(&desired)
                && (&old.spec, &before.labels, &before.annotations)
                    == (&application.spec, &now.labels, &now.annotations)
        };
        if !self.basis.as_ref().is_some_and(holds) || self.requests.as_ref() != requests {
            let applied = desired.objects.iter().filter(|declared| declared.directives.role != Role::Skipped);
            let name = |declared: &windlass_core::desired::Declared| {
                [&declared.key.name, &declared.generate_name]
                    .into_iter()
                    .find(|name| !name.is_empty())
                    .cloned()
                    .unwrap_or_default()
            };
            let objects: Vec<Value> =
                applied.map(|declared| declared.object(&name(declared), scene.placement())).collect();
            self.verdicts = selected.with_requests(requests).check_manifests(&objects);
            self.requests = requests.cloned();
            self.basis = Some((Arc::downgrade(&scene.policies), Arc::downgrade(&desired), application.clone()));
        }
        &self.verdicts
    }
}

/// The verdicts of the Application rules. Here `oldApp` is null until the first sync, and the Application itself after it.
pub fn application_verdicts(scene: &Scene, application: &Application) -> Vec<Verdict> {
    let old = Some(&*scene.application).filter(|stored| !stored.status.history.is_empty());
    scene.policies.select(application, &scene.spec).check_application(old)
}

/// Why these verdicts forbid going on, if they do.
pub fn denial(verdicts: &[Verdict]) -> Option<String> {
    let denials = verdicts.iter().filter(|verdict| verdict.action == PolicyAction::Deny);
    Some(denials.take(MAX_NAMED_DENIALS).map(ToString::to_string).collect::<Vec<_>>().join("; "))
        .filter(|text| !text.is_empty())
}

/// Keeps what the last operation's plan met, which no later pass would find again.
pub fn remember(scene: &Scene, stored: &Record, update: &mut Update) {
    let status = &scene.application.status;
    if !scene.policies.select(&scene.application, &scene.spec).has(Stage::Change) {
        return;
    }
    let is_about_plan = |condition: &&Condition| stored.plan_warnings.contains(&record::fingerprint(condition));
    update.status.conditions.extend(status.conditions.iter().filter(is_about_plan).cloned());
    update.record.plan_warnings.clone_from(&stored.plan_warnings);
    let revisions = update.status.sync.as_ref().map(|sync| sync.all_revisions());
    let is_current = |state: &&windlass_api::OperationState| {
        state.sync_result.as_ref().map(|result| result.all_revisions()) == revisions
    };
    let is_open = stored.end_reason() == Some(EndReason::Denied)
        && update.status.sync_code() != windlass_api::SyncCode::Synced
        && !update.status.conditions.iter().any(|found| found.kind == POLICY_ERROR);
    if is_open && let Some(denied) = status.operation_state.as_ref().filter(is_current) {
        update.status.conditions.push(conditions::new(POLICY_ERROR, &denied.message));
    }
}

/// Drops the warnings that [`remember`] kept, because a new operation starts.
pub fn forget(update: &mut Update) {
    let warnings = std::mem::take(&mut update.record.plan_warnings);
    update.status.conditions.retain(|condition| !warnings.contains(&record::fingerprint(condition)));
}

pub fn show_hold(application: &Application, hold: Option<Hold>, update: &mut Update) {
    update.status.conditions.retain(|condition| condition.kind != APPROVAL_PENDING_WARNING);
    update
        .status
        .conditions
        .extend(hold.iter().map(|hold| conditions::new(APPROVAL_PENDING_WARNING, hold.message(application))));
    update.record.hold = hold;
}

impl Reconciler {
    /// The conditions for these verdicts. Those that are new also become an Event and a count.
    pub(super) fn note_verdicts(
        &self,
        application: &Application,
        verdicts: &[Verdict],
        warning_prefix: &str,
    ) -> Vec<Condition> {
        let (mut found, mut new) = (Vec::new(), Vec::new());
        for verdict in verdicts {
            let condition = match verdict.action {
                PolicyAction::Warn => Some(conditions::new(POLICY_WARNING, format!("{warning_prefix}{verdict}"))),
                PolicyAction::Confirm => None,
                _ => Some(conditions::new(POLICY_ERROR, verdict)),
            };
            let is_same = |stored: &Condition| condition.as_ref().is_some_and(|found| found.message == stored.message);
            // A hold that is stored when the task starts has had its Events.
            let is_stored = application.status.conditions.iter().any(is_same)
                || (condition.is_none() && self.stored.count == 0 && Record::of(application).hold.is_some());
            if self.reported.lock().insert(verdict.clone()) && !is_stored {
                new.push(verdict.clone());
            }
            found.extend(condition);
        }
        self.context.report_verdicts(application, &new);
        found
    }

    /// Adds to `restraint` what the Change rules and the approvals say of the actions that are still to come.
    /// `drift` is what self-heal puts back. It needs no approval, unless a rule or an option names it, and those are taken out of it.
    pub(super) async fn review(
        &self,
        scene: &Scene,
        mut outline: Vec<Pending>,
        began: Time,
        drift: &mut HashSet<ObjectKey>,
        restraint: &mut Restraint,
        update: &mut Update,
    ) -> Result<Gate, CompareError> {
        let application = &*scene.application;
        let selected = scene.policies.select(application, &scene.spec);
        let exits = changes::exit_verdicts(scene, &outline).await?;
        if !selected.has(Stage::Change) && exits.is_empty() {
            outline.retain(|pending| pending.is_guarded);
        }
        let (plan, guards): (Vec<Change>, Vec<bool>) = changes::plan(scene, &outline)
            .await?
            .into_iter()
            .map(|Planned { change, is_guarded }| (change, is_guarded))
            .unzip();
        let verdicts = [selected.check_changes(&plan), exits].concat();
        let noted = self.note_verdicts(application, &verdicts, ABOUT_LAST_PLAN);
        let warnings = noted.iter().filter(|condition| condition.kind == POLICY_WARNING);
        update.record.plan_warnings.extend(warnings.map(record::fingerprint));
        update.status.conditions.extend(noted);
        restraint.denial = denial(&verdicts);
        if restraint.denial.is_none() {
            let mut candidates = super::foresee::candidates(&plan, guards, &verdicts);
            for named in candidates.iter().filter(|candidate| candidate.rule.is_some() || candidate.is_guarded) {
                drift.remove(&named.change.key);
            }
            candidates.retain(|candidate| !drift.contains(&candidate.change.key));
            let mut approvals = Approvals::new(&self.context.approval_key, application, began);
            restraint.hold =
                approvals.review(&candidates, Record::of(application).hold.as_ref(), jiff::Timestamp::now());
            update.annotations.extend(approvals.edit());
            show_hold(application, restraint.hold.clone(), update);
        }
        let positions =
            plan.iter().enumerate().rev().map(|(position, change)| (change.key.clone(), position)).collect();
        Ok(Gate { policies: Arc::downgrade(&scene.policies), plan, positions, began })
    }
}

impl Gate {
    /// From now on every change meets the rules again, whether or not it was reviewed.
    pub fn distrust(&mut self) {
        self.policies = Weak::new();
    }

    /// What stops this change, by the policies in force at this moment. `application` holds the stored approvals.
    pub fn check(
        &self,
        scene: &Scene,
        application: &Application,
        policies: &Arc<Policies>,
        change: &Change,
        is_guarded: bool,
        exits: Vec<Verdict>,
    ) -> Option<Outcome> {
        let is_as_reviewed =
            self.positions.get(&change.key).and_then(|position| self.plan.get(*position)) == Some(change);
        if is_as_reviewed && exits.is_empty() && self.policies.as_ptr() == Arc::as_ptr(policies) {
            return None;
        }
        let verdicts = [policies.select(application, &scene.spec).check_change(change, &self.plan), exits].concat();
        let approvals = Approvals::new(&scene.context.approval_key, application, self.began);
        let needs_approval = if verdicts.iter().any(|verdict| verdict.action == PolicyAction::Confirm) {
            !approvals.covers(change)
        } else {
            is_guarded && change.verb == ChangeVerb::Replace && !approvals.covers_deletion(change)
        };
        match denial(&verdicts) {
            None if !needs_approval => None,
            // The next pass has it in its plan, and denies or holds that. A finished hook's deletion is in no plan.
            _ if !(change.is_hook && change.verb == ChangeVerb::Delete) => Some(Outcome::Outdated),
            denial => Some(Outcome::Failed(
                denial.unwrap_or_else(|| "a policy asks for an approval that was not given".into()),
            )),
        }
    }
}
