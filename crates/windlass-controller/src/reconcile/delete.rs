//! One step of an Application's deletion.

use windlass_api::Application;
use windlass_core::cluster::UnknownDestination;
use windlass_core::conditions::{self, DELETION_ERROR, DELETION_PENDING_WARNING};
use windlass_core::object::ObjectKey;
use windlass_core::spec::InvalidSpec;
use windlass_core::sync::deletion::{self, FINALIZERS, Next};
use windlass_core::sync::{Outcome, Pending, Restraint, Verb};

use super::act::Actor;
use super::gather::Gathered;
use super::scene::{Obstacle, Scene};
use super::{Reconciler, Then, guard};
use crate::writer::Update;

impl Reconciler {
    pub(super) async fn delete(&mut self, application: &Application, gathered: &Gathered, mut update: Update) -> Then {
        let finalizers = &application.metadata.finalizers;
        let without = |dropped: &[&str]| {
            Some(finalizers.iter().filter(|name| !dropped.contains(&name.as_str())).cloned().collect())
        };
        let (next, actor) = match &gathered.scene {
            _ if !finalizers.iter().any(|name| FINALIZERS.contains(&name.as_str())) => (Next::Done, None),
            Ok(scene) => self
                .plan_deletion(scene, gathered, &mut update)
                .await
                .unwrap_or_else(|cause| (Next::Blocked(cause), None)),
            Err(obstacle) if is_out_of_reach(obstacle, application) => {
                let message = format!("the Application is deleted without its objects, because {}", obstacle.message());
                self.context.events.record(application, true, "ResourcesOrphaned", &message);
                update.finalizers = without(&FINALIZERS);
                (Next::Done, None)
            }
            Err(obstacle) => (Next::Blocked(obstacle.message()), None),
        };
        let condition = match (&next, self.deletion_failure.take()) {
            (Next::Wait(message), _) => Some(conditions::new(DELETION_PENDING_WARNING, message)),
            (Next::Blocked(message), _) => Some(conditions::new(DELETION_ERROR, message)),
            (_, failure) => failure.map(|failure| conditions::new(DELETION_ERROR, failure)),
        };
        update.status.conditions.extend(condition);
        if let Next::Remove(finalizer) = next {
            update.finalizers = without(&[finalizer]);
        }
        let stored = match self.store(application, update).await {
            Ok(stored) => stored,
            Err(then) => return then,
        };
        let (Next::Act(batches), Some(actor)) = (&next, actor) else {
            return match next {
                Next::Blocked(_) => Then::Retry,
                // The reply to the removal of the last finalizer may be the Application as it was.
                Next::Remove(_) if stored.metadata.finalizers != *finalizers => Then::Again,
                // The plan heeds what the stored status says needs confirmation.
                Next::Wait(_) if stored.status.resources != application.status.resources => Then::Again,
                _ => Then::Wait(None),
            };
        };
        let outcomes = self.write(&actor, &stored, batches, || false).await;
        self.deletion_failure = outcomes.iter().find_map(|(action, outcome)| match outcome {
            Outcome::Failed(cause) => Some(format!("{}: {cause}", action.subject.key)),
            Outcome::Done(_) | Outcome::Outdated => None,
        });
        if outcomes.iter().all(|(_, outcome)| matches!(outcome, Outcome::Done(_))) { Then::Again } else { Then::Retry }
    }

    /// An error says what blocks the deletion.
    async fn plan_deletion<'g>(
        &mut self,
        scene: &'g Scene,
        gathered: &Gathered,
        update: &mut Update,
    ) -> Result<(Next, Option<Actor<'g>>), String> {
        let (application, items) = (&*scene.application, gathered.findings.items.as_deref().unwrap_or_default());
        let outline = deletion::outline(application, items);
        // A denied manifest does not keep an Application from going, unless it is a hook that would run now.
        let starts_hook = |pending: &Pending| {
            if let Verb::Apply(apply) = &pending.action.verb { Some(apply.declared.clone()) } else { None }
        };
        let hooks: Vec<_> = outline.iter().filter_map(starts_hook).collect();
        let is_hook = |key: &ObjectKey| {
            hooks.iter().any(|hook| {
                hook.key.group_kind() == key.group_kind() && [&hook.key.name, &hook.generate_name].contains(&&key.name)
            })
        };
        let about_hooks: Vec<_> = gathered
            .verdicts
            .iter()
            .filter(|verdict| verdict.object.as_ref().map_or(!hooks.is_empty(), is_hook))
            .cloned()
            .collect();
        let mut restraint = Restraint {
            clearance: gathered.clearance.clone(),
            denial: guard::denial(&about_hooks),
            ..Restraint::default()
        };
        let mut gate = guard::Gate::default();
        if restraint.denial.is_none() && !restraint.clearance.is_catching_up() {
            let began = application.metadata.deletion_timestamp.unwrap_or_default();
            gate = self
                .review(scene, outline, began, &mut Default::default(), &mut restraint, update)
                .await
                .map_err(|error| error.to_string())?;
        }
        let next = deletion::plan(application, items, gathered.findings.rendered.is_some(), &restraint);
        if !matches!(next, Next::Act(_)) {
            return Ok((next, None));
        }
        let mut actor = Actor::new(scene, self.observer(scene), false).map_err(|refusal| refusal.to_string())?;
        actor.gate = gate;
        Ok((next, Some(actor)))
    }
}

/// Whether the Application has no objects that it may delete, so that waiting would only keep it forever.
fn is_out_of_reach(obstacle: &Obstacle, application: &Application) -> bool {
    match obstacle {
        Obstacle::Refused(_) | Obstacle::Destination(UnknownDestination::Unregistered(_)) => true,
        Obstacle::Destination(_) | Obstacle::Spec(InvalidSpec::UnknownProject(_)) => {
            application.status.resources.is_empty()
        }
        Obstacle::Spec(_) | Obstacle::Settings(_) | Obstacle::Cluster(_) => false,
    }
}
