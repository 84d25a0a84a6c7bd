//! One step of an Application's deletion.

use std::collections::HashSet;

use windlass_api::Application;
use windlass_core::cluster::UnknownDestination;
use windlass_core::conditions::{self, ConditionType};
use windlass_core::spec::InvalidSpec;
use windlass_core::sync::Guardrails;
use windlass_core::sync::deletion::{self, FINALIZERS, Next};

use super::{Checked, Pass, Writer};
use crate::plan::{self, Gate};
use crate::{Event, PlanError, Purpose, ReconcileError, Request, Requeue};

impl Pass<'_> {
    pub(super) fn delete(&mut self, checked: Result<&Checked<'_>, &ReconcileError>) -> Result<Requeue, Request> {
        let finalizers = &self.application.metadata.finalizers;
        let without = |dropped: &[&str]| {
            Some(finalizers.iter().filter(|name| !dropped.contains(&name.as_str())).cloned().collect())
        };
        let (next, writer) = match checked {
            _ if !finalizers.iter().any(|name| FINALIZERS.contains(&name.as_str())) => (Next::Done, Writer::default()),
            Ok(checked) => self.plan_deletion(checked)?,
            Err(error) if is_out_of_reach(error, self.application) => {
                self.decision.events.push(Event::ResourcesOrphaned { cause: error.message() });
                self.update.finalizers = without(&FINALIZERS);
                (Next::Done, Writer::default())
            }
            Err(error) => (Next::Blocked(error.message()), Writer::default()),
        };
        let condition = match (&next, self.decision.memory.deletion_failure.take()) {
            (Next::Wait(message), _) => Some(conditions::new(ConditionType::DeletionPendingWarning, message)),
            (Next::Blocked(message), _) => Some(conditions::new(ConditionType::DeletionError, message)),
            (_, failure) => failure.map(|failure| conditions::new(ConditionType::DeletionError, failure)),
        };
        self.update.status.conditions.extend(condition);
        Ok(match next {
            Next::Act(batches) => {
                self.add_work(Purpose::Deletion, &writer, batches);
                Requeue::Now
            }
            Next::Remove(finalizer) => {
                self.update.finalizers = without(&[finalizer]);
                Requeue::IfUpdated(None)
            }
            // The plan heeds what the stored status says needs confirmation.
            Next::Wait(_) if self.update.status.resources != self.application.status.resources => {
                Requeue::IfUpdated(None)
            }
            Next::Blocked(_) => Requeue::Backoff,
            Next::Wait(_) | Next::Done => Requeue::Never,
        })
    }

    fn plan_deletion(&mut self, checked: &Checked<'_>) -> Result<(Next, Writer), Request> {
        let (application, items) = (self.application, checked.version.items());
        let blocked = |cause| Ok((Next::Blocked(cause), Writer::default()));
        let actions = deletion::pending_actions(application, items);
        let mut guardrails = Guardrails {
            clearance: checked.clearance.clone(),
            denial: plan::denial(&plan::about_delete_hooks(&checked.verdicts, &actions)),
            ..Guardrails::default()
        };
        let mut gate = Gate::default();
        if guardrails.denial.is_none() && !guardrails.clearance.is_catching_up() {
            let began = application.metadata.deletion_timestamp.unwrap_or_default();
            gate = match self.review(checked, actions, began, &mut HashSet::new(), &mut guardrails)? {
                Ok(gate) => gate,
                Err(PlanError::Cluster(cause) | PlanError::Object(cause)) => return blocked(cause),
            };
        }
        let next = deletion::plan(application, items, checked.version.comparison.rendered.is_some(), &guardrails);
        self.decision
            .events
            .extend(deletion::skipped_hooks(application, items, &next).into_iter().map(Event::HookSkipped));
        match self.writer(checked, false) {
            Err(refusal) if matches!(next, Next::Act(_)) => blocked(refusal.to_string()),
            writer => Ok((next, Writer { gate: gate.into(), ..writer.unwrap_or_default() })),
        }
    }
}

/// Whether the Application has no objects that it may delete, so that waiting would only keep it forever.
fn is_out_of_reach(error: &ReconcileError, application: &Application) -> bool {
    match error {
        ReconcileError::Refused(_) | ReconcileError::Destination(UnknownDestination::Unregistered(_)) => true,
        ReconcileError::Destination(_) | ReconcileError::Spec(InvalidSpec::UnknownProject(_)) => {
            application.status.resources.is_empty()
        }
        ReconcileError::Spec(_) | ReconcileError::Settings(_) | ReconcileError::Cluster { .. } => false,
    }
}
